"""Measure the latency of triage pages and actions, at --traces traces and at ten times as many.

    python -m benchmarks.triage.pages [--traces 100000]

A thousand traces go through ingest and grouping. The rest are copies made in SQL, spread over 30
days, and counted by the product's own code. One trace in five is a failure, in 60 modes. Copies
have no spans, so the traces that pages open are among the first thousand, which are the newest.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx2
from django.db import connection

from benchmarks.triage import set_up_django
from tests.instance import Instance, wait_until

SEED_TRACE_COUNT = 1000
REQUEST_COUNT = 20
ERRORS = ("timed out", "permission denied", "disk is full", "no such column", "rate limit reached")


def create_seed_traces(project: Any) -> None:
    from evals.triage.models import UngroupedTrace
    from tests.failures import store_diagnosed_traces, store_tool_error_traces

    for index, (letter, error) in enumerate(product("abcdefghijkl", ERRORS)):
        # One mode has 40% of the failures, as after a broken release.
        store_tool_error_traces(
            project, *[error] * (2 if index else 82), name=f"tool_{letter}", release="1.3"
        )
    store_diagnosed_traces(project, ["Where is my order?"] * (SEED_TRACE_COUNT - 200), "healthy")
    wait_until(lambda: not UngroupedTrace.objects.exists())


def copy_rows(table: str, key: str, copies: range, **overrides: str) -> None:
    """Copy the seed rows of `table` once per item in `copies`. In SQL, `n` is the copy's key."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT column_name FROM information_schema.columns "
            "WHERE table_name = %s AND is_generated = 'NEVER'",
            [table],
        )
        names = [name for (name,) in cursor.fetchall()]
        values = [(overrides | {key: "n"}).get(name, f'"{name}"') for name in names]
        cursor.execute(
            f"""INSERT INTO {table} ("{'", "'.join(names)}") SELECT {", ".join(values)}
            FROM generate_series({copies.start}, {copies.stop - 1}) AS copy, {table},
            LATERAL (SELECT copy * {SEED_TRACE_COUNT} + {key} AS n) AS numbered
            WHERE {key} <= {SEED_TRACE_COUNT}"""
        )


def add_trace_copies(project: Any, copies: range) -> None:
    from evals.triage.counters import maintain_counters
    from evals.triage.models import FailureMode, Occurrence

    overrides = {
        "start_time": "now() - interval '1 day' - (n * 7919::bigint % 2505600) * interval '1 s'",
        "user_id": "'user-' || n / 7",
        "release": "'1.' || copy % 8",
    }
    trace_id = "md5(n::text)"
    copy_rows("traces_trace", "id", copies, **overrides, trace_id=trace_id, words="NULL")
    copy_rows("evals_assessment", "trace_id", copies, **overrides)
    with maintain_counters(
        project.pk, range(copies.start * SEED_TRACE_COUNT + 1, copies.stop * SEED_TRACE_COUNT + 1)
    ):
        copy_rows("triage_occurrence", "trace_id", copies, **overrides)
        copy_rows("triage_meaning", "occurrence_id", copies)
        FailureMode.objects.update(changes=0)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE triage_occurrence")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    print(f"\n{copies.stop * SEED_TRACE_COUNT:,} traces, {Occurrence.objects.count():,} failures")


def measure_latency(name: str, send_request: Any) -> None:
    for _ in range(3):
        send_request()
    latencies_ms = []
    for _ in range(REQUEST_COUNT):
        start_time = time.perf_counter()
        response = send_request()
        latencies_ms.append((time.perf_counter() - start_time) * 1000)
        assert response.status_code == 200, response.text
    print(
        f"{name:22} median {median(latencies_ms):4.0f} ms   "
        f"p95 {quantiles(latencies_ms, n=20)[-1]:4.0f} ms"
    )


def measure_pages(client: httpx2.Client) -> None:
    base, api = "/p/bench/triage/", "/api/v1/failure-modes"
    largest_mode_id = client.get(f"{api}?project=bench").json()["results"][0]["id"]
    pages = {
        "inbox": base,
        "inbox, filtered": f"{base}?release=1.3&sort=users",
        "largest mode": f"{base}{largest_mode_id}/",
        "start a round": f"{base}queue/",
        "start a mode's round": f"{base}queue/?mode={largest_mode_id}",
        "start a filter's round": f"{base}queue/?release=1.3",
        "alerts": "/p/bench/alerts/",
        "API: modes": f"{api}?project=bench",
        "API: largest mode": f"{api}/{largest_mode_id}?project=bench",
        "API: its traces": f"{api}/{largest_mode_id}/traces?project=bench",
    }
    for name, path in pages.items():
        measure_latency(name, lambda path=path: client.get(path))
    first_trace_url = client.get(f"{base}queue/?mode={largest_mode_id}").url
    headers = {"HX-Request": "true", "X-CSRFToken": client.cookies["sluiceway_csrf"]}
    measure_latency(
        "label and advance",
        lambda: client.post(first_trace_url, data={"action": "confirm"}, headers=headers),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=100_000)
    copies = parser.parse_args().traces // SEED_TRACE_COUNT
    with (
        tempfile.TemporaryDirectory() as data_directory,
        Instance(Path(data_directory)) as instance,
    ):
        set_up_django(instance)
        from sluiceway.accounts.models import Project

        instance.create_key("bench")
        project = Project.objects.get(slug="bench")
        create_seed_traces(project)
        with httpx2.Client(base_url=instance.url, follow_redirects=True, timeout=60) as client:
            client.get(instance.link)
            for copy_range in (range(1, copies), range(copies, copies * 10)):
                add_trace_copies(project, copy_range)
                measure_pages(client)


if __name__ == "__main__":
    main()
