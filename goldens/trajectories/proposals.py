"""Propose trajectory constraints that all of the example traces satisfy."""

from collections.abc import Collection, Sequence
from typing import Any

from goldens.trajectories.arguments import escape_literal
from goldens.trajectories.constraints import (
    MAX_CONSTRAINTS,
    ForbiddenCall,
    RequiredCall,
    Trajectory,
)
from goldens.trajectories.matcher import find_max_weight_assignment, match_trajectory
from sluiceway_sdk.replay import is_json_equal
from traces.dialects.types import ToolCall

FREE_TEXT_ARGUMENT_NAMES = {
    "query",
    "q",
    "question",
    "prompt",
    "text",
    "message",
    "summary",
    "reason",
}
MAX_STABLE_VALUE_WORDS = 3
MAX_STABLE_VALUE_CHARACTERS = 40

Arguments = dict[str, Any]


def propose_trajectory(
    call_sequences: Sequence[Sequence[ToolCall]], side_effects: Collection[str] = ()
) -> Trajectory:
    """Require the calls that all `call_sequences` share.

    Also forbid each tool of `side_effects` before any tool that always preceded it.
    """
    tools = list(
        dict.fromkeys(call.name for call in call_sequences[0] if call.name and not call.error)
    )
    required = [
        RequiredCall(
            tool=tool, arguments={name: escape_literal(value) for name, value in arguments.items()}
        )
        for tool in tools
        for arguments in _intersect_calls(
            [_get_distinct_calls(calls, tool) for calls in call_sequences]
        )
    ]
    shared_tools = list(dict.fromkeys(entry.tool for entry in required))
    order_constraints = [
        ForbiddenCall(tool=tool, before=earlier)
        for tool in shared_tools
        if tool in side_effects
        for earlier in shared_tools
        if earlier != tool
    ]
    forbidden = [
        constraint
        for constraint in order_constraints
        if all(
            match_trajectory(Trajectory(forbidden=[constraint]), calls).passed
            for calls in call_sequences
        )
    ]
    return Trajectory(required=required[:MAX_CONSTRAINTS], forbidden=forbidden[:MAX_CONSTRAINTS])


def _get_distinct_calls(calls: Sequence[ToolCall], tool: str) -> list[Arguments]:
    """Return the distinct arguments of `tool`'s successful calls. Repeats are never required."""
    distinct: dict[str, Arguments] = {}
    for call in calls:
        if call.name == tool and not call.error:
            items = (call.arguments or {}).items()
            stable = {name: value for name, value in items if not _is_free_text(name, value)}
            distinct.setdefault(repr(sorted(stable.items())), stable)
    return list(distinct.values())[:MAX_CONSTRAINTS]


def _is_free_text(name: str, value: Any) -> bool:
    """Return whether `value` is free text, which varies between runs and must not be required."""
    return isinstance(value, str) and (
        name in FREE_TEXT_ARGUMENT_NAMES
        or len(value) > MAX_STABLE_VALUE_CHARACTERS
        or len(value.split()) > MAX_STABLE_VALUE_WORDS
    )


def _intersect_calls(calls_by_trace: list[list[Arguments]]) -> list[Arguments]:
    shared = calls_by_trace[0]
    for calls in calls_by_trace[1:]:
        common = [[_intersect_arguments(first, second) for second in calls] for first in shared]
        pairs = find_max_weight_assignment(
            [[len(arguments) for arguments in row] for row in common]
        )
        shared = [common[row][column] for row, column in sorted(pairs.items())]
    return shared


def _intersect_arguments(first: Arguments, second: Arguments) -> Arguments:
    return {
        name: value
        for name, value in first.items()
        if name in second and is_json_equal(value, second[name])
    }
