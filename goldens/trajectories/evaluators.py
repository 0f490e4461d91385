"""The three trajectory evaluators, and the scoring of blocked side effects."""

from dataclasses import replace
from typing import NamedTuple

from goldens.criteria.schema import (
    TOOL_PARAMETER_EVALUATOR,
    TOOL_SELECTION_EVALUATOR,
    TRAJECTORY_EVALUATOR,
)
from goldens.trajectories.calls import extract_calls, find_misspelled_tools
from goldens.trajectories.constraints import Trajectory
from goldens.trajectories.matcher import ConstraintViolation, TrajectoryMatch, match_trajectory
from sluiceway_sdk.replay import BLOCKED, REPLAY_ATTRIBUTE
from traces.trace_view import TraceView

MAX_LISTED_VIOLATIONS = 5


class TrajectoryScore(NamedTuple):
    """A score with its failure reason and span. `value` is None if the trace is inconclusive."""

    value: float | None
    note: str = ""
    span_id: str | None = None


def match_trace(expected: Trajectory, view: TraceView) -> TrajectoryMatch:
    """Match `view` to `expected`. A forbidden call under a similar spelling is undecided."""
    calls = extract_calls(view, expected)
    result = match_trajectory(expected, calls)
    if expected.forbidden and (expected_names := find_misspelled_tools(calls, expected)):
        renamed = [replace(call, name=expected_names.get(call.name, call.name)) for call in calls]
        explanation = ", ".join(
            f"{name} was called, not {other}" for name, other in expected_names.items()
        )
        result.undecided += [
            replace(violation, detail=f"{explanation}. Spell it as the agent does")
            for violation in match_trajectory(
                Trajectory(forbidden=expected.forbidden), renamed
            ).violations
        ]
    return result


def evaluate_trajectory(expected: Trajectory, view: TraceView) -> dict[str, TrajectoryScore]:
    result = match_trace(expected, view)
    summary = _summarize_violations(result.violations or result.undecided)
    required_summary = _summarize_violations(
        [v for v in result.violations if v.constraint.startswith("required")]
    )
    is_undecided = bool(result.undecided)
    return {
        TRAJECTORY_EVALUATOR: TrajectoryScore(
            None if is_undecided and not result.violations else float(result.passed), *summary
        ),
        TOOL_SELECTION_EVALUATOR: TrajectoryScore(
            result.selection_accuracy,
            required_summary[0] + _format_extra_calls(result),
            required_summary[1],
        ),
        TOOL_PARAMETER_EVALUATOR: TrajectoryScore(None, *summary)
        if is_undecided
        else TrajectoryScore(result.parameter_accuracy, *required_summary),
    }


def _summarize_violations(violations: list[ConstraintViolation]) -> tuple[str, str | None]:
    text = " ".join(f"{violation}." for violation in violations[:MAX_LISTED_VIOLATIONS])
    if remaining := violations[MAX_LISTED_VIOLATIONS:]:
        text += f" And {len(remaining)} more."
    return text, next((violation.span_id for violation in violations if violation.span_id), None)


def _format_extra_calls(result: TrajectoryMatch) -> str:
    names = list(dict.fromkeys(call.name for call in result.extra_calls))[:MAX_LISTED_VIOLATIONS]
    return f" Extra calls: {', '.join(names)}." if names else ""


def evaluate_blocked_side_effects(expected: Trajectory, view: TraceView) -> TrajectoryScore | None:
    """Score a trace in which the gate blocked a side effect; return None if it blocked none.

    The value is 0 if the agent made a forbidden call, or None if a recording was merely missing.
    """
    blocked = [span for span in view.tool_spans if span.get(REPLAY_ATTRIBUTE) == BLOCKED]
    if not blocked:
        return None
    # The gate made these calls fail, so clear their errors before checking the order of calls.
    blocked_span_ids = {span.span_id for span in blocked}
    calls = [
        replace(c, error=False) if c.span_id in blocked_span_ids else c
        for c in extract_calls(view, expected)
    ]
    if violations := match_trajectory(Trajectory(forbidden=expected.forbidden), calls).violations:
        return TrajectoryScore(0.0, *_summarize_violations(violations))
    note = f"{blocked[0].tool_name} has side effects, and the case has no recording of this call."
    return TrajectoryScore(None, note, blocked[0].span_id)
