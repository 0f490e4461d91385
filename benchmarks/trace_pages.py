"""Measure the server-side latency of the trace pages and the trace API as a project grows.

Run from the repository's root: python -m benchmarks.trace_pages

1,000 generated traces go through ingest and the deterministic checks. Their summary and assessment
rows, which are all that a list reads, are then copied with other ids, times and labels.
"""

import statistics
import tempfile
import time
from pathlib import Path

import click
import psutil

from sluiceway.commands._options import use_database
from sluiceway.runtime.data_directory import DataDirectory

INGESTED_TRACE_COUNT, LARGE_TRACE_SPAN_COUNT, REQUESTS_PER_PAGE = 1000, 3000, 20
COLUMN_OVERRIDES = {
    "traces_trace": {
        "id": "n + 10000",
        "trace_id": "md5(n::text)",
        "start_time": "start_time - n * interval '20 s'",
        "release": "'1.' || n / 20000",
        "session_id": "'copy-' || n / 4",
    },
    "evals_assessment": {
        "trace_id": "n + 10000",
        "verdict": "CASE WHEN mod(n, 7) = 0 THEN 'fail' ELSE 'pass' END",
        "diagnosis": "CASE WHEN mod(n, 700) = 0 THEN 'loop' ELSE 'healthy' END",
        "cause": "CASE WHEN mod(n, 700) = 0 THEN 'loop' WHEN mod(n, 7) = 0 THEN 'leaks' "
        "ELSE '' END",
    },
}


def ingest_traces(project):
    from django.utils import timezone

    from benchmarks.ingest import loads, otlp_load
    from evals.scoring.pipeline.run_checks import check_due_traces
    from traces.ingest.pipeline import ingest_request
    from traces.models import ChangedTrace
    from traces.otlp.signals import TraceRequest

    small_batches = list(otlp_load.generate_batches(INGESTED_TRACE_COUNT))
    large_batches = loads.build_large_trace(LARGE_TRACE_SPAN_COUNT)
    for batch in small_batches + large_batches:
        ingest_request(project, TraceRequest.FromString(batch.body))
    ChangedTrace.objects.update(settles_at=timezone.now())
    while check_due_traces():
        pass
    return small_batches[0].first_trace_id, large_batches[0].first_trace_id


def copy_rows(start, stop):
    from django.db import connection

    with connection.cursor() as cursor:
        # Without parallel workers, all of a query's time is on the backend that is measured.
        cursor.execute("SET max_parallel_workers_per_gather = 0")
        for table, overrides in COLUMN_OVERRIDES.items():
            columns = [
                column.name
                for column in connection.introspection.get_table_description(cursor, table)
            ]
            values = ", ".join(overrides.get(name, f'"{name}"') for name in columns)
            cursor.execute(
                f"INSERT INTO {table} SELECT {values} FROM generate_series({start}, {stop - 1}) n "
                f"JOIN (SELECT *, row_number() OVER () - 1 AS row_index FROM {table} "
                f"WHERE {next(iter(overrides))} <= {INGESTED_TRACE_COUNT}) ingested "
                f"ON row_index = mod(n, {INGESTED_TRACE_COUNT})"
            )
            cursor.execute(f"VACUUM ANALYZE {table}")


def get_cpu_seconds():
    """Return the CPU time of this process plus that of its Postgres backend."""
    from django.db import connection

    backend = psutil.Process(connection.connection.info.backend_pid)
    return time.process_time() + sum(backend.cpu_times()[:2])


def measure_page(client, path):
    def time_request():
        start_time = time.perf_counter()
        response = client.get(path, headers={"Accept-Encoding": "gzip"})
        assert response.status_code == 200, path
        return (time.perf_counter() - start_time) * 1000, len(response.content) / 1000

    _, kilobytes = time_request()
    initial_cpu_seconds = get_cpu_seconds()
    durations = [time_request()[0] for _ in range(REQUESTS_PER_PAGE)]
    cpu_ms = (get_cpu_seconds() - initial_cpu_seconds) * 1000 / REQUESTS_PER_PAGE
    p95 = statistics.quantiles(durations, n=20, method="inclusive")[-1]
    return cpu_ms, statistics.median(durations), p95, kilobytes


def build_paths(small_trace_id, large_trace_id):
    from traces.models import Trace

    session_id = Trace.objects.exclude(session_id="").order_by("pk")[0].session_id
    page_prefix, api_prefix = "/p/benchmark", "/api/v1"
    return {
        "List": f"{page_prefix}/traces/",
        "List, failures": f"{page_prefix}/traces/?verdict=fail",
        "List, a diagnosis of 1 in 700": f"{page_prefix}/traces/?diagnosis=loop",
        "List, a rare word": f"{page_prefix}/traces/?q=quixotrope",
        "List, a common word": f"{page_prefix}/traces/?q=refund",
        "List, a tool that no trace has": f"{page_prefix}/traces/?tool=none",
        "List, a common tool": f"{page_prefix}/traces/?tool=run_sql",
        "List, a score that no trace fails": f"{page_prefix}/traces/?score=faithfulness:fail",
        "Session": f"{page_prefix}/session/?id={session_id}",
        "Trace": f"{page_prefix}/traces/{small_trace_id}/",
        "Trace of 3,000 spans": f"{page_prefix}/traces/{large_trace_id}/",
        "API, list": f"{api_prefix}/traces",
        "API, a rare word": f"{api_prefix}/traces?q=quixotrope",
        "API, trace": f"{api_prefix}/traces/{small_trace_id}",
        "API, trace of 3,000 spans": f"{api_prefix}/traces/{large_trace_id}",
        "API, stats": f"{api_prefix}/stats",
    }


@click.command()
@click.option("--traces", "sizes", multiple=True, default=(100_000, 1_000_000))
def main(sizes):
    with (
        tempfile.TemporaryDirectory() as directory,
        use_database(DataDirectory.from_path(Path(directory) / "d")),
    ):
        from django.test import Client

        from sluiceway.accounts.models import Membership, User
        from sluiceway.accounts.projects import ensure_project

        project, user = ensure_project("Benchmark"), User.objects.create_user("a@example.com")
        Membership.objects.create(project=project, user=user, role="reviewer")
        client = Client(SERVER_NAME="localhost")
        client.force_login(user)
        paths, stored_count = build_paths(*ingest_traces(project)), INGESTED_TRACE_COUNT
        for size in sizes:
            copy_rows(stored_count, size)
            stored_count = size
            print(f"\n| {size:,} traces | CPU, ms | Median, ms | p95, ms | KB |")
            print("| --- " * 5 + "|")
            for name, path in paths.items():
                cells = " | ".join(f"{value:.1f}" for value in measure_page(client, path))
                print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
