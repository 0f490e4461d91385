"""Detect the relaxations between two standards: every change that makes passing easier.

A change counts as a relaxation unless it provably is not one. The messages name cases and tools
but contain no case text, because they are stored permanently and case text must be erasable.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from evals.scoring.evaluators.kinds import ASSERTIONS
from goldens.case_schema import GoldenCase, RecordedToolResult, get_changed_fields
from goldens.criteria.pinned_criteria import PinnedCriteria
from goldens.criteria.schema import (
    TOOL_PARAMETER_EVALUATOR,
    TOOL_SELECTION_EVALUATOR,
    Criterion,
    CriterionTier,
)
from goldens.trajectories.constraints import ForbiddenCall, Trajectory
from goldens.trajectories.matcher import find_max_weight_assignment

TIER_STRICTNESS = {CriterionTier.OBSERVE: 0, CriterionTier.GATE: 1, CriterionTier.RED_LINE: 2}
TASK_FIELD_LABELS = {
    "input": "input",
    "history": "conversation",
    "follow_ups": "follow-ups",
    "simulated_user": "simulated user",
}


@dataclass(frozen=True)
class CaseEdit:
    """A case that differs between two versions. None means absent or redacted."""

    before: GoldenCase | None
    after: GoldenCase | None


def find_criteria_relaxations(old: PinnedCriteria, new: PinnedCriteria) -> Iterator[str]:
    if new.table.set_name != old.table.set_name:
        yield f"The golden set changes from {old.table.set_name} to {new.table.set_name}."
    if new.table.trials < old.table.trials:
        yield f"The number of trials decreases from {old.table.trials} to {new.table.trials}."
    if old.user_judge_id not in (None, new.user_judge_id):
        yield "The model that plays the simulated user changes."
    new_criteria = {criterion.name: criterion for criterion in new.table.criteria}
    for criterion in old.table.criteria:
        if new_criterion := new_criteria.get(criterion.name):
            changes = [
                *_find_measurement_relaxations(old, criterion, new, new_criterion),
                *_find_requirement_relaxations(criterion, new_criterion),
            ]
            yield from (f"Criterion {criterion.name}: {change}." for change in changes)
        else:
            yield f"Criterion {criterion.name} is removed."


def _find_measurement_relaxations(
    old_rules: PinnedCriteria,
    old_criterion: Criterion,
    new_rules: PinnedCriteria,
    new_criterion: Criterion,
) -> Iterator[str]:
    if new_criterion.evaluator != old_criterion.evaluator:
        yield f"the evaluator changes from {old_criterion.evaluator} to {new_criterion.evaluator}"
        return
    old_pin, new_pin = (
        old_rules.pins[old_criterion.evaluator],
        new_rules.pins[new_criterion.evaluator],
    )
    if not old_pin.scores_like(new_pin):
        yield f"{new_criterion.evaluator} changes from {old_pin} to {new_pin}"
    (old_low, old_high), (new_low, new_high) = (
        old_rules.get_bounds(old_criterion),
        new_rules.get_bounds(new_criterion),
    )
    if new_low < old_low or new_high > old_high:
        old_bounds = old_rules.describe_bounds(old_criterion)
        yield (
            f"the threshold changes from {old_bounds} to {new_rules.describe_bounds(new_criterion)}"
        )


def _find_requirement_relaxations(old: Criterion, new: Criterion) -> Iterator[str]:
    if TIER_STRICTNESS[new.tier] < TIER_STRICTNESS[old.tier]:
        yield f"the tier is lowered from {old.tier.label} to {new.tier.label}"
    if old.is_blocking and new.required_rate < old.required_rate:
        yield (
            f"the required pass rate of {new.evaluator} decreases from "
            f"{old.required_rate * 100:g}% to {new.required_rate * 100:g}%"
        )
    if old.lower_bound and not new.lower_bound:
        yield "the lower bound of the 95% CI no longer has to reach the pass rate"
    if new.tags and not (old.tags and set(old.tags) <= set(new.tags)):
        yield f"it is limited to cases tagged {', '.join(new.tags)}"


def find_case_relaxations(rules: PinnedCriteria, edits: Mapping[str, CaseEdit]) -> Iterator[str]:
    """Describe each relaxation in `edits`, the old version's removed and changed cases."""
    for case_id, edit in edits.items():
        if edit.after is None:
            yield f"Case {case_id} is removed."
        elif edit.before is None:
            yield f"Case {case_id} was redacted, and is replaced."
        else:
            changes = _find_edit_relaxations(rules, edit.before, edit.after)
            yield from (f"Case {case_id}: {change}." for change in changes)


def _find_edit_relaxations(
    rules: PinnedCriteria, old: GoldenCase, new: GoldenCase
) -> Iterator[str]:
    changed_names = get_changed_fields(old, new)
    yield from (
        f"the {label} changes" for name, label in TASK_FIELD_LABELS.items() if name in changed_names
    )
    if "reference" in changed_names and old.reference is not None:
        yield (
            "the reference answer is removed"
            if new.reference is None
            else "the reference answer changes"
        )
    if not set(old.assertions) <= set(new.assertions):
        yield "an assertion is removed or reworded"
    elif (
        "assertions" in changed_names
        and old.assertions
        and _allows_partial_credit(rules, [ASSERTIONS])
    ):
        yield "added assertions can raise the share of assertions that pass"
    for criterion in rules.table.criteria:
        if criterion.matches_tags(old.tags) and not criterion.matches_tags(new.tags):
            yield f"its tags no longer match the criterion {criterion.name}"
    if "tool_results" in changed_names and not _only_adds_recordings(old, new):
        yield "its recorded tool results change"
    relaxations = list(_find_constraint_relaxations(old.constraints, new.constraints))
    yield from relaxations
    required = old.constraints.required
    has_added_requirements = required and required != new.constraints.required and not relaxations
    if has_added_requirements and _allows_partial_credit(
        rules, [TOOL_SELECTION_EVALUATOR, TOOL_PARAMETER_EVALUATOR]
    ):
        yield "added calls or arguments can raise the share of calls that match"


def _allows_partial_credit(rules: PinnedCriteria, kinds: Collection[str]) -> bool:
    """Return whether a blocking criterion accepts a score below 1 from an evaluator of `kinds`
    whose own threshold requires 1."""
    return any(
        pin.kind in kinds and rules.get_bounds(criterion)[0] < 1 <= pin.threshold
        for criterion in rules.table.criteria
        if criterion.is_blocking and (pin := rules.pins[criterion.evaluator])
    )


def _only_adds_recordings(old_case: GoldenCase, new_case: GoldenCase) -> bool:
    existing, added = (
        new_case.tool_results[: len(old_case.tool_results)],
        new_case.tool_results[len(old_case.tool_results) :],
    )
    return existing == old_case.tool_results and not any(
        new.pinned or any(_match_same_call(new, old) for old in existing) for new in added
    )


def _match_same_call(first: RecordedToolResult, second: RecordedToolResult) -> bool:
    matches_any_call = first.arguments is None or second.arguments is None
    return first.tool == second.tool and (matches_any_call or first.arguments == second.arguments)


def _find_constraint_relaxations(
    old_trajectory: Trajectory, new_trajectory: Trajectory
) -> Iterator[str]:
    weights = [
        [int(new.is_subset_of(old)) for new in new_trajectory.required]
        for old in old_trajectory.required
    ]
    pairs = find_max_weight_assignment(weights)
    for row, entry in enumerate(old_trajectory.required):
        if row not in pairs or not weights[row][pairs[row]]:
            yield f"the required call of {entry.tool} is relaxed or removed"
    for forbidden_call in old_trajectory.forbidden:
        if not any(_forbids_same_calls(new, forbidden_call) for new in new_trajectory.forbidden):
            yield f"the forbidden call of {forbidden_call.tool} is relaxed or removed"


def _forbids_same_calls(new: ForbiddenCall, old: ForbiddenCall) -> bool:
    return old.is_subset_of(new) and (new.before, new.after) in (
        (None, None),
        (old.before, old.after),
    )
