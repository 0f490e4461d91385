"""Measure each service's memory under steady ingest, evaluation and page views.

python -m benchmarks.soak [MINUTES]
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.ingest import otlp_load
from benchmarks.ingest.measurements import post_load
from benchmarks.ingest.systems import Sluiceway

TRACES_PER_SECOND, SECONDS_PER_ROUND = 10, 5
SERVICES = ("web", "grpc", "judge", "worker", "scheduler", "redis")
PAGES = ("", "traces/", "triage/", "cost-and-latency/", "status/")


def get_rss_mib(pids):
    return sum(psutil.Process(pid).memory_info().rss for pid in pids) / 2**20


def run_soak_test(directory, minutes):
    system, round_count = Sluiceway(), minutes * 60 // SECONDS_PER_ROUND
    with system.run_server(directory):
        system.http.get(system.instance.link)
        # Read the pids once, so that a service that crashes and restarts fails the run.
        pids, start_time = system.instance.get_status()["pids"], time.monotonic()
        print(f"| Minute | Spans | {' | '.join(SERVICES)} |\n{'| --- ' * (len(SERVICES) + 2)}|")
        for round_number in range(1, round_count + 1):
            trace_count, now = TRACES_PER_SECOND * SECONDS_PER_ROUND, int(time.time())
            post_load(
                system,
                list(
                    otlp_load.generate_batches(trace_count, seed=round_number, days=0.0001, end=now)
                ),
            )
            system.http.get(f"/p/benchmark/{PAGES[round_number % len(PAGES)]}").raise_for_status()
            time.sleep(max(0, start_time + round_number * SECONDS_PER_ROUND - time.monotonic()))
            if round_number % (round_count // 10) == 0:
                memory = " | ".join(f"{get_rss_mib(pids[name]):.0f}" for name in SERVICES)
                minute = (time.monotonic() - start_time) / 60
                print(f"| {minute:.0f} | {system.count_spans():,} | {memory} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_soak_test(Path(temporary_directory), int(sys.argv[1]) if len(sys.argv) > 1 else 20)
