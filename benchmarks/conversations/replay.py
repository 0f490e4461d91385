"""Send conversations to an instance, wait for their verdicts and measure its CPU time."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.conversations import otlp
from benchmarks.conversations.otlp import Row
from benchmarks.conversations.summary import Turn
from benchmarks.ingest.systems import BenchmarkSystem
from sluiceway_sdk.client import Client
from tests.instance import Instance

# No conversation is sent above these limits. Load shedding starts at a lag of 900 seconds.
MAX_PENDING_TURNS, MAX_LAG_SECONDS = 10, 60
POLL_SECONDS, TIMEOUT_SECONDS, IDLE_SECONDS = 1, 3600, 10

# A supported, a contradicted and some borderline answers, so that each stage loads its model.
WARM_UP_POLICY = "Bicycles can be hired from 9 am to 5 pm. Helmets are lent on request."
WARM_UP_ANSWERS = [
    "You can hire a bicycle from 9 am to 5 pm.",
    "You can hire a bicycle at any time of the night.",
    "Most people hire a bicycle in the morning, and a helmet is usually included.",
    "The hire desk closes in the late afternoon. Safety equipment is free.",
]


@dataclass(frozen=True)
class Replay:
    # Row id -> the conversation's turns.
    turns: dict[str, list[Turn]]
    cpu_seconds: float
    # Models whose loading is included in `cpu_seconds`.
    loaded_models: list[str]


def measure_cpu_seconds() -> float:
    while True:
        with suppress(psutil.NoSuchProcess):  # Once reaped, its time is in its parent's total.
            return BenchmarkSystem().get_cpu_seconds()


def measure_idle_cpu() -> float:
    """Return the CPU seconds per second that the instance uses without traffic."""
    start = measure_cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (measure_cpu_seconds() - start) / IDLE_SECONDS


def list_loaded_models() -> set[str]:
    """Return the models of the Hugging Face cache that a child process has mapped into memory."""
    paths = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            paths += [mapping.path for mapping in process.memory_maps()]
    return {name.replace("--", "/") for name in re.findall(r"/models--([^/]+)", "\n".join(paths))}


def wait_until(condition: Callable[[], bool]) -> None:
    """Poll slowly, because the requests count towards the instance's CPU time."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Judging did not catch up within {TIMEOUT_SECONDS} seconds.")
        time.sleep(POLL_SECONDS)


def has_capacity(client: Client) -> bool:
    progress = client.get("judging")
    return bool(
        progress["pending"] <= MAX_PENDING_TURNS and progress["lag_seconds"] <= MAX_LAG_SECONDS
    )


def send_conversation(client: Client, row: Row) -> list[str]:
    """Export each turn in a request of its own, and return the trace ids."""
    start_time = time.time() - len(row["messages"]) * otlp.SECONDS_PER_MESSAGE
    traces = otlp.build_traces(row, start_time)
    for spans in traces:
        client.post("/v1/traces", otlp.build_export_request(spans))
    return [spans[-1]["traceId"] for spans in traces]


def replay_conversations(instance: Instance, project: str, rows: Sequence[Row]) -> Replay:
    """Replay `rows` in a new project with default settings."""
    with instance.create_client(project) as client:
        models_before, cpu_before = list_loaded_models(), measure_cpu_seconds()
        trace_ids = {}
        for row in rows:
            wait_until(lambda: has_capacity(client))
            trace_ids[row["id"]] = send_conversation(client, row)
        wait_until(lambda: client.get("stats")["pending_evaluations"] == 0)
        cpu_seconds = measure_cpu_seconds() - cpu_before
        turns = {
            row_id: [client.get(f"traces/{trace_id}", spans=False) for trace_id in ids]
            for row_id, ids in trace_ids.items()
        }
    return Replay(turns, cpu_seconds, sorted(list_loaded_models() - models_before))


def load_models(instance: Instance) -> Replay:
    """Replay a few short turns, whose CPU time is almost all model loading."""
    call = {"id": "1", "function": {"name": "search_policy", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "When can I hire a bicycle?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": WARM_UP_POLICY},
    ]
    rows = [
        {"id": f"warm-up-{index}", "messages": [*messages, {"role": "assistant", "content": text}]}
        for index, text in enumerate(WARM_UP_ANSWERS)
    ]
    return replay_conversations(instance, "warm-up", rows)
