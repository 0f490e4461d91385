"""Threshold selection from expert labels, and paired comparison of two sets of verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import NamedTuple

from evals.audit.agreement import (
    MIN_RELIABLE_LABELS,
    ConfusionMatrix,
    LabelledVerdict,
    build_weighted_matrix,
    compute_kappa,
)
from evals.core.statistics import TAIL_PROBABILITY, IntervalEstimate, compute_weighted_rate

FOLD_COUNT = 5
BOOTSTRAP_RESAMPLES = 1000
MIN_KAPPA_GAIN = 0.02


class LabelledScore(NamedTuple):
    value: float
    judge_passed: bool
    expert_passed: bool
    weight: float


@dataclass(frozen=True)
class KappaComparison:
    """Kappa against the experts, before and after a change. `gain` has a paired interval."""

    labels: int
    before: float | None
    after: float | None
    gain: IntervalEstimate | None
    fixed: int
    broken: int


@dataclass(frozen=True)
class ThresholdProposal:
    """`threshold` is None if no change is recommended. `contest` is cross-validated."""

    threshold: float | None
    reason: str
    contest: KappaComparison | None = None


def compare_kappa(points: Sequence[LabelledScore], verdicts: Sequence[bool]) -> KappaComparison:
    old_labels = [
        LabelledVerdict(point.judge_passed, point.expert_passed, point.weight) for point in points
    ]
    new_labels = [
        label._replace(judge_passed=verdict)
        for label, verdict in zip(old_labels, verdicts, strict=True)
    ]
    before, after = (
        compute_kappa(build_weighted_matrix(old_labels)),
        compute_kappa(build_weighted_matrix(new_labels)),
    )
    changed = [
        new_label
        for old_label, new_label in zip(old_labels, new_labels, strict=True)
        if old_label != new_label
    ]
    fixed_count = sum(label.judge_passed == label.expert_passed for label in changed)
    gain = None
    if before is not None and after is not None:
        gain = IntervalEstimate(after - before, *_bootstrap_gain_interval(old_labels, new_labels))
    return KappaComparison(
        len(points), before, after, gain, fixed_count, len(changed) - fixed_count
    )


def _bootstrap_gain_interval(
    old_labels: Sequence[LabelledVerdict], new_labels: Sequence[LabelledVerdict]
) -> list[float]:
    """Return the interval of the kappa gain, from a paired Bayesian bootstrap.

    Identical label pairs are resampled as a group, with one Gamma variate per group.
    """
    import numpy as np

    weights_by_pair = defaultdict(list)
    for old_label, new_label in zip(old_labels, new_labels, strict=True):
        weights_by_pair[old_label._replace(weight=1), new_label._replace(weight=1)].append(
            (True, old_label.weight)
        )
    groups = [compute_weighted_rate(members) for members in weights_by_pair.values()]
    shapes = np.array([group.effective_count for group in groups])
    draws = np.random.default_rng(0).gamma(shapes, size=(BOOTSTRAP_RESAMPLES, len(groups)))
    weights = draws / shapes * [group.weight for group in groups]
    before, after = (
        np.array([compute_kappa(ConfusionMatrix(*cells)) or 0.0 for cells in matrices.tolist()])
        for matrices in (
            weights @ [build_weighted_matrix([pair[side]]) for pair in weights_by_pair]
            for side in (0, 1)
        )
    )
    return [
        float(bound)
        for bound in np.quantile(after - before, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY])
    ]


def find_best_threshold(points: Sequence[LabelledScore], current_threshold: float) -> float:
    """Return the midpoint between adjacent scores that maximises kappa.

    Ties go to the candidate nearest to `current_threshold`.
    """
    sorted_points = sorted(points)
    pass_weight = sum(point.weight for point in points if point.expert_passed)
    fail_weight = sum(point.weight for point in points) - pass_weight
    pass_weight_below = fail_weight_below = 0.0
    candidates = []
    for point, next_point in pairwise(sorted_points):
        pass_weight_below += point.weight * point.expert_passed
        fail_weight_below += point.weight * (not point.expert_passed)
        if point.value < next_point.value:
            candidate_kappa = compute_kappa(
                ConfusionMatrix(
                    pass_weight - pass_weight_below,
                    fail_weight - fail_weight_below,
                    pass_weight_below,
                    fail_weight_below,
                )
            )
            threshold = _round_midpoint(point.value, next_point.value)
            candidates.append(
                (round(candidate_kappa or 0.0, 9), -abs(threshold - current_threshold), threshold)
            )
    return max(candidates)[2] if candidates else current_threshold


def _round_midpoint(below: float, above: float) -> float:
    rounded = (round((below + above) / 2, digits) for digits in range(2, 17))
    return next((threshold for threshold in rounded if below < threshold <= above), above)


def propose_threshold(
    points: Sequence[LabelledScore], current_threshold: float
) -> ThresholdProposal:
    """Propose a threshold, and evaluate it by stratified k-fold cross-validation."""
    minority_count = min(
        sum(point.expert_passed is verdict for point in points) for verdict in (True, False)
    )
    if len(points) < MIN_RELIABLE_LABELS or minority_count < FOLD_COUNT:
        return ThresholdProposal(
            None,
            (
                f"A threshold suggestion requires {MIN_RELIABLE_LABELS} labels, including at "
                f"least {FOLD_COUNT} passes and {FOLD_COUNT} failures."
            ),
        )
    stratified = sorted(
        Random(0).sample(points, len(points)), key=lambda point: point.expert_passed
    )
    fold_thresholds = [
        find_best_threshold(
            [point for index, point in enumerate(stratified) if index % FOLD_COUNT != fold],
            current_threshold,
        )
        for fold in range(FOLD_COUNT)
    ]
    comparison = compare_kappa(
        stratified,
        [
            point.value >= fold_thresholds[index % FOLD_COUNT]
            for index, point in enumerate(stratified)
        ],
    )
    best = find_best_threshold(points, current_threshold)
    if not comparison.gain or comparison.gain.value < MIN_KAPPA_GAIN or best == current_threshold:
        return ThresholdProposal(
            None, "No other threshold performs better on held-out labels.", comparison
        )
    if comparison.gain.low <= 0:
        return ThresholdProposal(
            best,
            ("It performs better on held-out labels, but the difference is not significant."),
            comparison,
        )
    return ThresholdProposal(
        best, "It performs significantly better on held-out labels.", comparison
    )
