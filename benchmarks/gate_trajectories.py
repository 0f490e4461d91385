"""Compare the trajectory matcher and pass^k with the τ-bench reward, on real agent runs.

python -m benchmarks.gate_trajectories ../shared/judges/tau-airline.jsonl

The constraints are derived from each task's expected actions by a fixed rule. Nothing is fitted.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evals.core.statistics import compute_wilson_interval
from goldens.gate.decision import TrialCounts, compute_pass_k
from goldens.trajectories.constraints import ForbiddenCall, RequiredCall, Trajectory
from goldens.trajectories.matcher import match_trajectory
from traces.dialects.types import ToolCall

AgentRun = dict[str, Any]

# The airline tools that write to its database, whose final state determines the reward.
WRITE_TOOLS = (
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
)


def extract_tool_calls(run: AgentRun) -> list[ToolCall]:
    calls, messages = [], run["messages"]
    for index, message in enumerate(messages):
        for offset, tool_call in enumerate(message.get("tool_calls") or (), start=1):
            result = messages[index + offset]["content"] if index + offset < len(messages) else ""
            name, arguments = (
                tool_call["function"]["name"],
                json.loads(tool_call["function"]["arguments"]),
            )
            failed = (result or "").startswith("Error")
            calls.append(ToolCall(name, arguments, error=failed, start_ns=index, end_ns=index + 1))
    return calls


def matches_exact_sequence(run: AgentRun) -> bool:
    actual_actions = [
        {"name": call.name, "kwargs": call.arguments} for call in extract_tool_calls(run)
    ]
    return actual_actions == run["expected_actions"]


def matches_exact_name_sequence(run: AgentRun) -> bool:
    return [call.name for call in extract_tool_calls(run)] == [
        a["name"] for a in run["expected_actions"]
    ]


def build_required_calls(run: AgentRun) -> list[RequiredCall]:
    return [RequiredCall(tool=a["name"], arguments=a["kwargs"]) for a in run["expected_actions"]]


def has_every_action(run: AgentRun) -> bool:
    return match_trajectory(
        Trajectory(required=build_required_calls(run)), extract_tool_calls(run)
    ).passed


def has_only_expected_writes(run: AgentRun) -> bool:
    writes = [entry for entry in build_required_calls(run) if entry.tool in WRITE_TOOLS]
    forbidden = [
        ForbiddenCall(tool=tool) for tool in WRITE_TOOLS if tool not in {w.tool for w in writes}
    ]
    return match_trajectory(
        Trajectory(required=writes, forbidden=forbidden), extract_tool_calls(run)
    ).passed


def is_rewarded(run: AgentRun) -> bool:
    return bool(run["reward"] == 1)


def print_agreement(runs: list[AgentRun], passes: Callable[[AgentRun], bool]) -> None:
    results = [(passes(run), is_rewarded(run)) for run in runs]
    agreement_count = sum(predicted == expected for predicted, expected in results)
    low, high = compute_wilson_interval(agreement_count, len(runs))
    by_task = defaultdict(list)
    for run, (predicted, _) in zip(runs, results, strict=True):
        by_task[run["task_id"]].append(predicted)
    task_counts = list(map(TrialCounts.from_outcomes, by_task.values()))
    probabilities = " ".join(f"{compute_pass_k(task_counts, k):.2f}" for k in range(1, 5))
    print(
        f"{passes.__name__:34} agrees {agreement_count}/{len(runs)} ({low:.0%} to {high:.0%})  "
        f"fails {results.count((False, True))} successes  "
        f"passes {results.count((True, False))} failures  pass^1..4 {probabilities}"
    )


if __name__ == "__main__":
    runs = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    print(f"{len(runs)} runs, {sum(map(is_rewarded, runs))} of them successful")
    for rule in (
        is_rewarded,
        matches_exact_sequence,
        matches_exact_name_sequence,
        has_every_action,
        has_only_expected_writes,
    ):
        print_agreement(runs, rule)
