"""Measure page latency as a project grows, and compare the time to first render with Phoenix.

python -m benchmarks.pages server     p95 over HTTP, at 10,000 and 100,000 traces
python -m benchmarks.pages browser    a cold Chromium, on the same 200 traces in both products
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.ingest import loads, otlp_load
from benchmarks.ingest.measurements import measure_http_ingest, post_load
from benchmarks.ingest.systems import Phoenix, Sluiceway
from benchmarks.isolation import reexec_in_network_namespace
from evals.core.types import Metric
from tests.instance import wait_until

PROJECT_PATH = "/p/benchmark/"
TRACES_PER_LOAD, REQUESTS_PER_PAGE, VISITS_PER_PAGE = 10_000, 40, 5
# Model judges would take hours on every trace. Checks, failure modes and trends still process all.
JUDGE_SAMPLE_RATE = 0.001
TWO_WEEK_QUERY = "?first_day={}&last_day={}".format(
    *(
        time.strftime("%Y-%m-%d", time.gmtime(loads.END_TIMESTAMP - days * 86_400))
        for days in (43, 30)
    )
)
DASHBOARDS = ("", "signatures/", "compounding/", "cost-and-latency/", "releases/")
PAGES = ("traces/", "traces/?verdict=fail", "traces/?q=quixotrope", "triage/", "goldens", "gate")
SETTINGS_PAGES = ("audit/", "audit/queue/", "evaluators/", "judging-cost/", "data/", "status/")


def set_judge_sample_rate(system, sample_rate):
    for metric in Metric:
        payload = {"sample_rate": sample_rate}
        system.http.patch(f"/api/v1/evaluators/{metric}", json=payload).raise_for_status()


def wait_for_evaluations(system):
    wait_until(lambda: system.http.get("/api/v1/stats").json()["pending_evaluations"] == 0, 3000)
    system.database.execute("VACUUM ANALYZE")


def measure_p95_ms(system, path):
    def time_request_ms():
        start_time = time.perf_counter()
        system.http.get(PROJECT_PATH + path, headers={"accept-encoding": "gzip"}).raise_for_status()
        return (time.perf_counter() - start_time) * 1000

    time_request_ms()
    return statistics.quantiles([time_request_ms() for _ in range(REQUESTS_PER_PAGE)], n=20)[-1]


def benchmark_server(data_directory):
    system, columns = Sluiceway(), []
    with system.run_server(data_directory):
        system.http.get(system.instance.link)
        set_judge_sample_rate(system, JUDGE_SAMPLE_RATE)
        for seeds in (range(1, 2), range(2, 11)):
            for seed in seeds:
                post_load(system, loads.generate_load(TRACES_PER_LOAD, seed))
            wait_for_evaluations(system)
            mode_id = system.query_scalar(
                "SELECT id FROM triage_failuremode ORDER BY trace_count DESC"
            )
            paths = {f"/{name}": name + TWO_WEEK_QUERY for name in DASHBOARDS}
            paths |= {f"/{name}": name for name in PAGES + SETTINGS_PAGES}
            paths["a failure mode"] = f"triage/{mode_id}/"
            paths["a trace"] = (
                f"traces/{system.query_scalar('SELECT trace_id FROM traces_trace LIMIT 1')}/"
            )
            columns.append({name: measure_p95_ms(system, path) for name, path in paths.items()})
        print("| Page, p95 in ms | 10,000 traces | 100,000 traces |\n| --- | --- | --- |")
        for name in columns[0]:
            print(f"| {name} | {' | '.join(f'{column[name]:.0f}' for column in columns)} |")
        print(
            f"\n{system.get_database_bytes() / system.count_spans():.0f} bytes a span, "
            "with all derived rows"
        )


def measure_first_render(browser, url, text, cookies=()):
    """Load `url` with an empty cache, and return the measurements as Markdown table cells.

    They are the median seconds until `text` appears, the kilobytes fetched excluding Plotly, and
    Plotly's kilobytes.
    """
    durations = []
    for _ in range(VISITS_PER_PAGE):
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            context.add_cookies(cookies)
            page, requests = context.new_page(), []
            page.on("requestfinished", requests.append)
            start_time = time.perf_counter()
            page.goto(url, wait_until="commit")
            page.wait_for_function("text => document.body?.innerText.includes(text)", arg=text)
            durations.append(time.perf_counter() - start_time)
            page.wait_for_timeout(1500)
            sizes = {
                request.url: request.sizes()["responseBodySize"] / 1000 for request in requests
            }
    plotly_kilobytes = sum(size for request_url, size in sizes.items() if "plotly" in request_url)
    other_kilobytes = sum(sizes.values()) - plotly_kilobytes
    return f"{statistics.median(durations):.2f} | {other_kilobytes:,.0f} | {plotly_kilobytes:,.0f}"


def benchmark_browser(data_directory):
    batches = list(otlp_load.generate_batches(200, days=0.02, end=int(time.time())))
    sluiceway, phoenix = Sluiceway(), Phoenix()
    print("| First screen | Seconds | KB | Plotly, KB |\n| --- | --- | --- | --- |")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with sluiceway.run_server(Path(tempfile.mkdtemp(dir=data_directory))):
            set_judge_sample_rate(sluiceway, 0.1)
            measure_http_ingest(sluiceway, batches)
            wait_for_evaluations(sluiceway)
            session_cookies = sluiceway.http.get(sluiceway.instance.link).cookies
            cookies = [
                {"name": name, "value": session_cookies[name], "url": sluiceway.url}
                for name in session_cookies
            ]
            newest_input = sluiceway.query_scalar(
                "SELECT left(input, 15) FROM traces_trace ORDER BY start_time DESC"
            )
            for name, path, text in (
                ("traces", "traces/", newest_input),
                ("overview", "", "pass rate"),
            ):
                measurements = measure_first_render(
                    chromium, sluiceway.url + PROJECT_PATH + path, text, cookies
                )
                print(f"| Sluiceway, {name} | {measurements} |", flush=True)
        with phoenix.run_server(Path(tempfile.mkdtemp(dir=data_directory))):
            measure_http_ingest(phoenix, batches)
            project_id = phoenix.http.get("/v1/projects").json()["data"][0]["id"]
            measurements = measure_first_render(
                chromium, f"{phoenix.url}/projects/{project_id}/traces", newest_input
            )
            print(f"| Phoenix, traces | {measurements} |")


if __name__ == "__main__":
    reexec_in_network_namespace("benchmarks.pages", Phoenix())
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmarks = {"server": benchmark_server, "browser": benchmark_browser}
        benchmarks[sys.argv[1]](Path(temporary_directory))
