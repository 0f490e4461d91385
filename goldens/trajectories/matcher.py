"""Match tool calls to an expected trajectory. Any sequence that meets the constraints passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from goldens.trajectories.arguments import has_matcher
from goldens.trajectories.constraints import ForbiddenCall, RequiredCall, Trajectory
from sluiceway_sdk.text import truncate_text
from traces.dialects.types import ToolCall
from traces.masking.text import MARKER

UNREADABLE_ARGUMENTS_DETAIL = "its arguments were masked, or not captured by name"


@dataclass(frozen=True, slots=True)
class ConstraintViolation:
    constraint: str
    detail: str
    span_id: str | None = None

    def __str__(self) -> str:
        return f"{self.constraint}: {self.detail}"


@dataclass(slots=True)
class TrajectoryMatch:
    violations: list[ConstraintViolation] = field(default_factory=list)
    extra_calls: list[ToolCall] = field(default_factory=list)
    # Constraints that depend on arguments which the trace does not contain.
    undecided: list[ConstraintViolation] = field(default_factory=list)
    required_calls: int = 0
    matched_calls: int = 0
    required_arguments: int = 0
    matched_arguments: int = 0

    @property
    def passed(self) -> bool:
        return not self.violations and not self.undecided

    @property
    def selection_accuracy(self) -> float | None:
        return self.matched_calls / self.required_calls if self.required_calls else None

    @property
    def parameter_accuracy(self) -> float | None:
        required = self.required_arguments
        return self.matched_arguments / required if required else None


def match_trajectory(trajectory: Trajectory, calls: Sequence[ToolCall]) -> TrajectoryMatch:
    calls_by_tool: dict[str, list[ToolCall]] = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.start_ns):
        calls_by_tool[call.name].append(call)
    entries_by_tool: dict[str, list[RequiredCall]] = defaultdict(list)
    for entry in trajectory.required:
        entries_by_tool[entry.tool].append(entry)

    result = TrajectoryMatch(
        extra_calls=[call for call in calls if call.name not in entries_by_tool]
    )
    for forbidden in trajectory.forbidden:
        _check_forbidden_call(forbidden, calls_by_tool, result)
    for tool, entries in entries_by_tool.items():
        _match_required_calls(entries, calls_by_tool[tool], result)
    return result


def _check_forbidden_call(
    forbidden: ForbiddenCall, calls_by_tool: dict[str, list[ToolCall]], result: TrajectoryMatch
) -> None:
    for call, detail in _find_order_violations(forbidden, calls_by_tool):
        if not (names := forbidden.get_mismatched_arguments(call.arguments)):
            result.violations.append(
                ConstraintViolation(f"forbidden {forbidden}", detail, call.span_id)
            )
            return
        if _is_undecidable(forbidden, call, names):
            result.undecided.append(
                ConstraintViolation(
                    f"forbidden {forbidden}", UNREADABLE_ARGUMENTS_DETAIL, call.span_id
                )
            )


def _is_undecidable(entry: RequiredCall, call: ToolCall, mismatched: Iterable[str]) -> bool:
    """Return whether the trace lacks the data to check the `mismatched` arguments of `call`.

    Exact values can be compared after masking, but patterns and tolerances cannot.
    """
    actual_arguments = call.arguments
    if actual_arguments is None:
        return True
    # The dialects store a bare string under "input", and positional arguments under "args".
    has_unnamed_arguments = actual_arguments.keys() == {"input"} or isinstance(
        actual_arguments.get("args"), list
    )
    return all(
        has_matcher(entry.arguments[name]) and MARKER.search(repr(actual_arguments[name]))
        if name in actual_arguments
        else has_unnamed_arguments
        for name in mismatched
    )


def _find_order_violations(
    forbidden: ForbiddenCall, calls_by_tool: dict[str, list[ToolCall]]
) -> Iterator[tuple[ToolCall, str]]:
    # The two earliest calls suffice, because a call is only compared with calls other than itself.
    if forbidden.before:
        successes = (call for call in calls_by_tool[forbidden.before] if not call.error)
        earliest = sorted(successes, key=lambda call: call.end_ns)[:2]
        for call in calls_by_tool[forbidden.tool]:
            if not any(other is not call and other.end_ns <= call.start_ns for other in earliest):
                yield call, f"called when {forbidden.before} had not succeeded"
    elif forbidden.after:
        earliest = calls_by_tool[forbidden.after][:2]
        for call in calls_by_tool[forbidden.tool]:
            if any(other is not call and other.start_ns <= call.start_ns for other in earliest):
                yield call, f"called once {forbidden.after} had started"
    else:
        for call in calls_by_tool[forbidden.tool]:
            yield call, "it was called"


def _match_required_calls(
    entries: list[RequiredCall], calls: list[ToolCall], result: TrajectoryMatch
) -> None:
    successes = [call for call in calls if not call.error]
    mismatches = [
        [entry.get_mismatched_arguments(call.arguments) for call in successes] for entry in entries
    ]
    match_counts = [
        [len(entry.arguments) - len(names) for names in row]
        for entry, row in zip(entries, mismatches, strict=True)
    ]
    argument_count = sum(len(entry.arguments) for entry in entries)
    result.required_calls += len(entries)
    result.matched_calls += min(len(entries), len(successes))
    result.required_arguments += argument_count
    result.matched_arguments += sum(
        match_counts[row][column]
        for row, column in find_max_weight_assignment(match_counts).items()
    )

    # Maximizing matched arguments and maximizing fully matched entries can need different
    # assignments. This one prefers a full match, then an undecidable call, then a partial match.
    undecidable_weight = argument_count + 1
    full_match_weight = undecidable_weight * (len(entries) + 1)
    pairs = find_max_weight_assignment(
        [
            [
                full_match_weight
                if not names
                else undecidable_weight
                if _is_undecidable(entry, call, names)
                else count
                for call, names, count in zip(successes, row, counts, strict=True)
            ]
            for entry, row, counts in zip(entries, mismatches, match_counts, strict=True)
        ]
    )
    paired = set(pairs.values())
    result.extra_calls += [call for column, call in enumerate(successes) if column not in paired]
    for row, entry in enumerate(entries):
        if row not in pairs:
            result.violations.append(
                _build_missing_call_violation(entry, calls, len(successes), len(entries))
            )
        elif names := mismatches[row][pairs[row]]:
            call = successes[pairs[row]]
            if _is_undecidable(entry, call, names):
                result.undecided.append(
                    ConstraintViolation(
                        f"required {entry}", UNREADABLE_ARGUMENTS_DETAIL, call.span_id
                    )
                )
            else:
                detail = _describe_wrong_arguments(call, names)
                result.violations.append(
                    ConstraintViolation(f"required {entry}", detail, call.span_id)
                )


def _build_missing_call_violation(
    entry: RequiredCall, calls: list[ToolCall], success_count: int, required_count: int
) -> ConstraintViolation:
    failed = next((call for call in calls if call.error), None)
    if failed:
        return ConstraintViolation(f"required {entry}", "the call failed", failed.span_id)
    detail = (
        f"only {success_count} of {required_count} calls were made"
        if success_count
        else "never called"
    )
    return ConstraintViolation(f"required {entry}", detail)


def _describe_wrong_arguments(call: ToolCall, names: Iterable[str]) -> str:
    actual_arguments = call.arguments or {}
    return "called with " + ", ".join(
        f"{name}={truncate_text(repr(actual_arguments[name]), 80)}"
        if name in actual_arguments
        else f"no {name}"
        for name in names
    )


def find_max_weight_assignment(weights: list[list[int]]) -> dict[int, int]:
    """Return the row -> column assignment with the greatest total weight, each used once."""
    if not weights or not weights[0]:
        return {}
    if len(weights) == 1:
        return {0: weights[0].index(max(weights[0]))}
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(weights, maximize=True)
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))
