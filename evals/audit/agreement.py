"""Estimators of judge-expert agreement and of the pass rate corrected for judge errors.

Rates are estimated separately for the judge's passes and failures, from the labels received, and
weighted by each verdict's frequency. Oversampling failures or labelling only part of the queue
therefore adds no bias.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import ceil, hypot, sqrt
from typing import NamedTuple

from evals.core.statistics import (
    ConfidenceInterval,
    IntervalEstimate,
    WeightedRate,
    compute_beta_interval,
    compute_weighted_rate,
)

MIN_LABELS_FOR_CORRECTION = 10
MIN_RELIABLE_LABELS = 30
MIN_TRUSTED_KAPPA = 0.6
# A verdict class up to this fraction may have no labels; the interval then assumes that all of its
# verdicts may be wrong.
MAX_UNLABELLED_FRACTION = 0.02


class TrustLevel(StrEnum):
    TRUSTED = "trusted"
    NOT_TRUSTED = "not_trusted"
    UNPROVEN = "unproven"


class LabelledVerdict(NamedTuple):
    judge_passed: bool
    expert_passed: bool
    weight: float = 1.0


class ConfusionMatrix(NamedTuple):
    """Verdict counts, or fractions of all verdicts. The positive class is a failure."""

    judge_pass_expert_pass: float
    judge_pass_expert_fail: float
    judge_fail_expert_pass: float
    judge_fail_expert_fail: float


AgreementMetric = Callable[[ConfusionMatrix], float | None]


def _divide_or_none(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator > 0 else None


def compute_kappa(matrix: ConfusionMatrix) -> float | None:
    """Return Cohen's kappa, or None if judge and expert both give one constant label."""
    true_negatives, false_negatives, false_positives, true_positives = matrix
    return _divide_or_none(
        2 * (true_negatives * true_positives - false_negatives * false_positives),
        (true_negatives + false_negatives) * (false_negatives + true_positives)
        + (true_negatives + false_positives) * (false_positives + true_positives),
    )


def compute_precision(matrix: ConfusionMatrix) -> float | None:
    """Return the fraction of the judge's failures that experts also fail."""
    _, _, false_positives, true_positives = matrix
    return _divide_or_none(true_positives, true_positives + false_positives)


def compute_recall(matrix: ConfusionMatrix) -> float | None:
    """Return the fraction of the experts' failures that the judge also fails."""
    _, false_negatives, _, true_positives = matrix
    return _divide_or_none(true_positives, true_positives + false_negatives)


def compute_accuracy(matrix: ConfusionMatrix) -> float | None:
    true_negatives, _, _, true_positives = matrix
    return _divide_or_none(true_negatives + true_positives, sum(matrix))


def compute_expert_pass_rate(matrix: ConfusionMatrix) -> float | None:
    true_negatives, _, false_positives, _ = matrix
    return _divide_or_none(true_negatives + false_positives, sum(matrix))


def build_weighted_matrix(labels: Iterable[LabelledVerdict]) -> ConfusionMatrix:
    cells = [0.0] * 4
    for label in labels:
        cells[2 * (not label.judge_passed) + (not label.expert_passed)] += label.weight
    return ConfusionMatrix(*cells)


@dataclass(frozen=True)
class JudgeAgreement:
    """The judge's pass rate, and the expert pass rate among the judge's passes and failures."""

    judge_rate: WeightedRate
    among_passes: WeightedRate
    among_failures: WeightedRate

    @classmethod
    def from_labels(
        cls, judge_rate: WeightedRate, labels: Iterable[LabelledVerdict]
    ) -> JudgeAgreement:
        labels = list(labels)
        among_passes, among_failures = (
            compute_weighted_rate(
                (label.expert_passed, label.weight)
                for label in labels
                if label.judge_passed == verdict
            )
            for verdict in (True, False)
        )
        return cls(judge_rate, among_passes, among_failures)

    @property
    def label_count(self) -> int:
        return self.among_passes.count + self.among_failures.count

    @property
    def unlabelled_fraction(self) -> float:
        """The fraction of verdicts whose class (pass or fail) has no label yet."""
        pass_rate = self.judge_rate.value
        if pass_rate is None:
            return 1.0
        return pass_rate * (not self.among_passes.count) + (1 - pass_rate) * (
            not self.among_failures.count
        )

    @property
    def normalized_matrix(self) -> ConfusionMatrix | None:
        """The estimated confusion matrix as fractions of all verdicts."""
        return (
            None
            if self.unlabelled_fraction > MAX_UNLABELLED_FRACTION
            else _build_matrix(*self._get_rates())
        )

    def estimate_metric(self, metric: AgreementMetric) -> IntervalEstimate | None:
        """Estimate `metric`, such as kappa. Return None if a verdict class has no label."""
        if self.unlabelled_fraction:
            return None
        rates = self.judge_rate, self.among_passes, self.among_failures
        return self._propagate_uncertainty(
            metric, [_compute_bounds(rate, unlabelled_fraction=1) for rate in rates]
        )

    def estimate_corrected_rate(self) -> IntervalEstimate | None:
        """Estimate the pass rate that experts would give if they labelled every verdict."""
        if self.label_count < MIN_LABELS_FOR_CORRECTION or self.normalized_matrix is None:
            return None
        pass_weight = self.judge_rate.success_weight
        bounds = [
            _compute_bounds(self.judge_rate, unlabelled_fraction=0),
            _compute_bounds(
                self.among_passes, _compute_unlabelled_fraction(self.among_passes, pass_weight)
            ),
            _compute_bounds(
                self.among_failures,
                _compute_unlabelled_fraction(
                    self.among_failures, self.judge_rate.weight - pass_weight
                ),
            ),
        ]
        return self._propagate_uncertainty(compute_expert_pass_rate, bounds)

    def compute_labels_to_halve(self) -> int | None:
        """Return the number of additional labels that would halve the corrected rate's interval.

        The new labels are assumed to have the current ratio of judge passes to judge failures.
        """
        current = self.estimate_corrected_rate()
        if current is None or current.low == current.high:
            return None
        lower_factor, upper_factor = 1.0, 16.0
        for _ in range(10):
            factor = (lower_factor + upper_factor) / 2
            projected = JudgeAgreement(
                self.judge_rate,
                _scale_sample(self.among_passes, factor),
                _scale_sample(self.among_failures, factor),
            ).estimate_corrected_rate()
            if projected and projected.high - projected.low <= (current.high - current.low) / 2:
                upper_factor = factor
            else:
                lower_factor = factor
        return min(
            ceil(self.label_count * (upper_factor - 1)),
            max(0, self.judge_rate.count - self.label_count),
        )

    def _get_rates(self) -> list[float]:
        """Return the three pass rates. A verdict class without labels is assumed to be correct."""
        among_passes = 1.0 if self.among_passes.value is None else self.among_passes.value
        return [self.judge_rate.value or 0.0, among_passes, self.among_failures.value or 0.0]

    def _propagate_uncertainty(
        self, metric: AgreementMetric, bounds: Sequence[ConfidenceInterval]
    ) -> IntervalEstimate | None:
        """Evaluate `metric` at each rate's `bounds` and add the deviations in quadrature."""
        rates = self._get_rates()
        if (value := metric(_build_matrix(*rates))) is None:
            return None
        effects = []
        for index, interval in enumerate(bounds):
            perturbed_values = (
                metric(_build_matrix(*rates[:index], bound, *rates[index + 1 :]))
                for bound in interval
            )
            effects.append(
                [
                    0.0,
                    *(perturbed - value for perturbed in perturbed_values if perturbed is not None),
                ]
            )
        low = value - hypot(*map(min, effects))
        high = value + hypot(*map(max, effects))
        return IntervalEstimate(
            value, max(low, -1.0 if metric is compute_kappa else 0.0), min(high, 1.0)
        )


def _build_matrix(*rates: float) -> ConfusionMatrix:
    judge_pass_rate, among_passes, among_failures = rates
    return ConfusionMatrix(
        judge_pass_rate * among_passes,
        judge_pass_rate * (1 - among_passes),
        (1 - judge_pass_rate) * among_failures,
        (1 - judge_pass_rate) * (1 - among_failures),
    )


def _compute_unlabelled_fraction(labelled_rate: WeightedRate, verdict_count: float) -> float:
    return max(0.0, 1 - labelled_rate.count / verdict_count) if verdict_count > 0 else 0.0


def _compute_bounds(rate: WeightedRate, unlabelled_fraction: float) -> ConfidenceInterval:
    """Return `rate`'s interval with the finite population correction for `unlabelled_fraction`."""
    if rate.value is None:
        return ConfidenceInterval(0.0, 1.0)
    low, high = compute_beta_interval(rate.effective_successes, rate.effective_count)
    return ConfidenceInterval(
        *(rate.value + (bound - rate.value) * sqrt(unlabelled_fraction) for bound in (low, high))
    )


def _scale_sample(rate: WeightedRate, factor: float) -> WeightedRate:
    """Scale `rate`'s sample size by `factor`.

    The rate is smoothed away from 0 and 1, where the projected interval would be too narrow.
    """
    pass_rate = (rate.effective_successes + 0.25) / (rate.effective_count + 0.5)
    weight = rate.weight * factor
    return WeightedRate(
        round(rate.count * factor), weight, pass_rate * weight, rate.squared_weight * factor
    )


def compute_trust_level(kappa_interval: ConfidenceInterval | None, label_count: int) -> TrustLevel:
    if kappa_interval and kappa_interval.low >= MIN_TRUSTED_KAPPA:
        return TrustLevel.TRUSTED
    if (
        kappa_interval
        and label_count >= MIN_RELIABLE_LABELS
        and kappa_interval.high < MIN_TRUSTED_KAPPA
    ):
        return TrustLevel.NOT_TRUSTED
    return TrustLevel.UNPROVEN
