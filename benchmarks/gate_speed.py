"""Time `sluiceway gate` from start to exit, with an instant agent and deterministic criteria.

python -m benchmarks.gate_speed [CASES ...]     default: 1000 10000

Each trial emits four spans, and one case in fifty has a wrong trajectory. The server and the
runner share the machine, so CPU time is reported as well as wall-clock time.
"""

import contextlib
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.instance import Instance

AGENT_SOURCE = """
import sluiceway_sdk

@sluiceway_sdk.tool
def lookup_order(order_id):
    return {"status": "delivered"}

@sluiceway_sdk.tool(side_effects=True)
def issue_refund(order_id):
    raise AssertionError("replayed in a gate")

@sluiceway_sdk.agent
def answer(order_id):
    lookup_order(order_id if int(order_id[2:]) % 50 else "wrong")
    return issue_refund(order_id)
"""
CRITERIA_TEMPLATE = """
name: {name}
golden_set: {name}
trials: 3
criteria:
  - {{name: path, dimension: responsibility, tier: gate, evaluator: trajectory, pass_rate: 0.95}}
  - {{name: tools, dimension: cognition, tier: red_line, evaluator: tool_errors}}
  - {{name: latency, dimension: performance, tier: observe, evaluator: latency_ms}}
"""


def build_case_json(number: int) -> str:
    order = {"order_id": f"A-{number}"}
    document = {
        "id": f"refund-{number}",
        "input": order["order_id"],
        "trajectory": {
            "required": [
                {"tool": tool, "arguments": order} for tool in ("lookup_order", "issue_refund")
            ],
            "forbidden": [{"tool": "issue_refund", "before": "lookup_order"}],
        },
        "tool_results": [{"tool": "issue_refund", "arguments": order, "result": "Refunded."}],
    }
    return json.dumps(document)


def get_cpu_seconds(instance: Instance) -> float:
    """Return the total CPU time of the server's processes and of the finished commands."""
    server = psutil.Process(instance.process.pid)
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for process in [server, *server.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure_commands(instance: Instance, key: str, case_count: int, name: str) -> None:
    (instance.directory / "cases.jsonl").write_text(
        "\n".join(map(build_case_json, range(case_count)))
    )
    (instance.directory / "criteria.yaml").write_text(CRITERIA_TEMPLATE.format(name=name))
    for command in (
        f"goldens import {name} cases.jsonl",
        f"goldens publish {name}",
        f"goldens export {name}@1",
        "criteria freeze criteria.yaml",
        f"gate {name} --agent instant:answer --format json",
    ):
        started, cpu = time.perf_counter(), get_cpu_seconds(instance)
        output = instance.run(*command.split(), key=key)
        wall_seconds, cpu = time.perf_counter() - started, get_cpu_seconds(instance) - cpu
        label = " ".join(command.split()[:2])
        print(f"{case_count:>7,} cases  {label:22} {wall_seconds:6.1f} s  CPU {cpu:6.1f} s")
    overall = json.loads(output)["overall"]
    assert (overall["passed"] + overall["failed"], overall["failed"]) == (
        3 * case_count,
        3 * case_count // 50,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, Instance(Path(directory)) as instance:
        (instance.directory / "instant.py").write_text(AGENT_SOURCE)
        api_key = instance.create_key("benchmark")
        for index, size in enumerate(list(map(int, sys.argv[1:])) or [1000, 10_000]):
            measure_commands(instance, api_key, size, f"set{index}")
