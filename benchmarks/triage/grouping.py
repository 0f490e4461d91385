"""Purity and fragmentation of failure modes, on a real instance with the local judge.

    python -m benchmarks.triage.grouping [--seed N]

Traces are sent in batches of twenty, so that modes form incrementally as in production.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any

import httpx2
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from benchmarks.triage import set_up_django
from tests.instance import Instance, wait_until

BATCH_SIZE = 20
# A group with less than this fraction of a fault's traces does not count as a fragment of it.
MIN_FRAGMENT_FRACTION = 0.1


def generate_demo_traffic(seed: int) -> list[Any]:
    from benchmarks.triage.oncall_agent import SimulatedTrace
    from sluiceway.demo.faults import Fault
    from sluiceway.demo.traffic import simulate

    def get_fault_name(trace: Any) -> str | None:
        if trace.fault in (Fault.NOT_FOUND, Fault.WRONG_ARTICLE):
            return "RETRIEVAL"
        return trace.fault.name if trace.fault.is_failure else None

    return [
        SimulatedTrace(
            encode_spans(trace.spans), trace.trace_id, get_fault_name(trace), trace.thumb is False
        )
        for trace in simulate(datetime.now(UTC), seed)
    ]


def generate_oncall_traffic(seed: int) -> list[Any]:
    from benchmarks.triage.oncall_agent import simulate_traces

    return simulate_traces(datetime.now(UTC), seed)


def send_traffic(client: httpx2.Client, traffic: list[Any]) -> None:
    def count_pending() -> int:
        return client.get("/api/v1/stats").json()["pending_evaluations"]

    for batch in batched(traffic, BATCH_SIZE, strict=False):
        for trace in batch:
            headers = {"Content-Type": "application/x-protobuf"}
            body = trace.request.SerializeToString()
            client.post("/v1/traces", content=body, headers=headers).raise_for_status()
            if trace.disliked:
                thumb = {"trace_id": trace.trace_id, "name": "thumbs", "value": 0}
                client.post("/api/v1/feedback", json=thumb).raise_for_status()
        wait_until(lambda: count_pending() <= BATCH_SIZE, 900)
    wait_until(lambda: not count_pending(), 900)
    time.sleep(10)  # Wait for the last run of `refine_modes`.


def iterate_pages(client: httpx2.Client, path: str | None) -> Iterator[dict[str, Any]]:
    while path:
        page = client.get(path).raise_for_status().json()
        yield from page["results"]
        path = page["next"]


def format_cluster_metrics(groups: dict[Any, Counter[str | None]]) -> str:
    """Format purity and fragmentation over faulty traces; healthy ones are judge errors."""
    faulty = [Counter({f: n for f, n in group.items() if f}) for group in groups.values()]
    sizes_by_fault: dict[str, list[int]] = defaultdict(list)
    for group in faulty:
        for fault, count in group.items():
            sizes_by_fault[fault].append(count)
    total = sum(group.total() for group in faulty)
    purity = sum(max(group.values(), default=0) for group in faulty) / total
    main_group_fraction = sum(map(max, sizes_by_fault.values())) / total
    fragments = [
        sum(n >= MIN_FRAGMENT_FRACTION * sum(sizes) for n in sizes)
        for sizes in sizes_by_fault.values()
    ]
    return (
        f"{len(groups)} groups, purity {purity:.2f}, "
        f"in their fault's main group {main_group_fraction:.2f}, "
        f"groups a fault {sum(fragments) / len(fragments):.2f} over {len(sizes_by_fault)} faults"
    )


def print_report(client: httpx2.Client, traffic: list[Any]) -> None:
    faults = {trace.trace_id: trace.fault for trace in traffic}
    by_mode: dict[Any, Counter[str | None]] = {}
    by_cause: dict[Any, Counter[str | None]] = defaultdict(Counter)
    by_step: dict[Any, Counter[str | None]] = defaultdict(Counter)
    for mode in iterate_pages(client, "/api/v1/failure-modes"):
        traces = iterate_pages(client, f"/api/v1/failure-modes/{mode['id']}/traces")
        fault_counts = by_mode[mode["id"]] = Counter(faults[trace["trace_id"]] for trace in traces)
        by_cause[mode["cause"]] += fault_counts
        by_step[mode["cause"], mode["step"]] += fault_counts
        print(f"{fault_counts.total():4} {mode['title']}\n     {dict(fault_counts.most_common())}")
    total_counts = sum(by_mode.values(), Counter())
    injected_count = sum(map(bool, faults.values()))
    print(
        f"caught {total_counts.total() - total_counts[None]} of {injected_count} faulty traces; ",
        end="",
    )
    print(
        f"{total_counts[None]} of {len(faults) - injected_count} healthy ones were called failures"
    )
    print(f"failure modes:    {format_cluster_metrics(by_mode)}")
    print(f"by cause and step: {format_cluster_metrics(by_step)}")
    print(f"by cause alone:   {format_cluster_metrics(by_cause)}")


AGENTS: dict[str, Callable[[int], list[Any]]] = {
    "demo": generate_demo_traffic,
    "oncall": generate_oncall_traffic,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--agent", choices=AGENTS, action="append")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as data_directory,
        Instance(Path(data_directory)) as instance,
    ):
        set_up_django(instance)
        for name in options.agent or AGENTS:
            headers = {"Authorization": f"Bearer {instance.create_key(name)}"}
            with httpx2.Client(base_url=instance.url, headers=headers, timeout=60) as client:
                traffic = AGENTS[name](options.seed)
                send_traffic(client, traffic)
                print(f"\n{name}, seed {options.seed}")
                print_report(client, traffic)


if __name__ == "__main__":
    main()
