"""Rates and their intervals. Every interval is two-sided, at 95%."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum, hypot, sqrt
from statistics import fmean, stdev
from typing import NamedTuple, Self

Z_95 = 1.959963984540054
TAIL_PROBABILITY = 0.025


class ConfidenceInterval(NamedTuple):
    low: float
    high: float

    def excludes(self, value: float) -> bool:
        return not self.low <= value <= self.high


@dataclass(frozen=True, slots=True)
class IntervalEstimate:
    value: float
    low: float
    high: float

    @property
    def interval(self) -> ConfidenceInterval:
        return ConfidenceInterval(self.low, self.high)


@dataclass(frozen=True, slots=True)
class WeightedRate:
    """A proportion of weighted observations, stored as sums so that buckets can be added.

    An observation's weight is 1 / the probability that it was sampled.
    """

    count: int = 0
    weight: float = 0.0
    success_weight: float = 0.0
    squared_weight: float = 0.0

    @classmethod
    def from_counts(cls, successes: int, count: int) -> WeightedRate:
        return cls(count, count, successes, count)

    def __add__(self, other: WeightedRate) -> WeightedRate:
        return WeightedRate(
            self.count + other.count,
            self.weight + other.weight,
            self.success_weight + other.success_weight,
            self.squared_weight + other.squared_weight,
        )

    @property
    def value(self) -> float | None:
        return min(1.0, self.success_weight / self.weight) if self.count else None

    @property
    def effective_count(self) -> float:
        """Kish's effective sample size: the number of unweighted observations as precise."""
        return self.weight**2 / self.squared_weight if self.count else 0.0

    @property
    def effective_successes(self) -> float:
        return (self.value or 0.0) * self.effective_count

    @property
    def interval(self) -> ConfidenceInterval:
        return compute_wilson_interval(self.effective_successes, self.effective_count)

    @property
    def estimate(self) -> IntervalEstimate | None:
        return None if self.value is None else IntervalEstimate(self.value, *self.interval)

    def compute_difference(self, baseline: WeightedRate) -> IntervalEstimate | None:
        """Return this rate minus the independent rate `baseline`; None if either is empty."""
        if self.value is None or baseline.value is None:
            return None
        interval = compute_difference_interval(
            self.effective_successes,
            self.effective_count,
            baseline.effective_successes,
            baseline.effective_count,
        )
        return IntervalEstimate(self.value - baseline.value, *interval)


def compute_weighted_rate(observations: Iterable[tuple[bool, float]]) -> WeightedRate:
    """Return the rate of `observations`, which are (success, weight) pairs."""
    pairs = list(observations)
    return WeightedRate(
        count=len(pairs),
        weight=fsum(weight for _, weight in pairs),
        success_weight=fsum(weight for success, weight in pairs if success),
        squared_weight=fsum(weight * weight for _, weight in pairs),
    )


def compute_wilson_interval(successes: float, count: float) -> ConfidenceInterval:
    """Return the Wilson score interval, or [0, 1] if `count` is 0."""
    if count <= 0:
        return ConfidenceInterval(0.0, 1.0)
    proportion = min(1.0, successes / count)
    center = (successes + Z_95 * Z_95 / 2) / (count + Z_95 * Z_95)
    half_width = (
        Z_95 * sqrt(count * proportion * (1 - proportion) + Z_95 * Z_95 / 4) / (count + Z_95 * Z_95)
    )
    return ConfidenceInterval(
        max(0.0, center - half_width) if proportion > 0 else 0.0,
        min(1.0, center + half_width) if proportion < 1 else 1.0,
    )


def compute_difference_interval(
    successes: float, count: float, other_successes: float, other_count: float
) -> ConfidenceInterval:
    """Return Newcombe's interval for the first rate minus the second, for independent samples."""
    if count <= 0 or other_count <= 0:
        return ConfidenceInterval(-1.0, 1.0)
    first, second = successes / count, other_successes / other_count
    first_low, first_high = compute_wilson_interval(successes, count)
    second_low, second_high = compute_wilson_interval(other_successes, other_count)
    return ConfidenceInterval(
        first - second - hypot(first - first_low, second_high - second),
        first - second + hypot(first_high - first, second - second_low),
    )


def compute_beta_interval(successes: float, count: float) -> ConfidenceInterval:
    """Return an interval that keeps its coverage when few events are expected.

    Its Beta quantiles lie between those of Jeffreys, which undercover when no event is observed,
    and those of Clopper-Pearson, which are wider than needed.
    """
    from scipy.special import betaincinv

    failures = count - successes
    return ConfidenceInterval(
        float(betaincinv(successes + 0.15, failures + 0.85, TAIL_PROBABILITY))
        if successes > 0
        else 0.0,
        float(betaincinv(successes + 0.85, failures + 0.15, 1 - TAIL_PROBABILITY))
        if failures > 0
        else 1.0,
    )


def estimate_mean(values: Sequence[float]) -> IntervalEstimate | None:
    """Return the mean with its Student's t interval; None for fewer than two `values`."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    mean = fmean(values)
    half_width = (
        float(stdtrit(len(values) - 1, 1 - TAIL_PROBABILITY)) * stdev(values) / sqrt(len(values))
    )
    return IntervalEstimate(mean, mean - half_width, mean + half_width)


def sum_costs(costs: Sequence[float | None]) -> float | None:
    """Return the sum of `costs`, or None if any of them is unknown (None)."""
    return None if None in costs else sum(filter(None, costs), 0.0)


@dataclass(frozen=True, slots=True)
class RateSummary:
    """A rate for display, with its 95% interval and its denominator."""

    value: float | None
    low: float
    high: float
    count: int
    # None under sampling, where `value` is weighted and does not equal successes / count.
    successes: int | None

    @classmethod
    def from_rate(cls, rate: WeightedRate) -> Self:
        is_unweighted = abs(rate.weight - rate.count) < 1e-6
        successes = round(rate.success_weight) if is_unweighted else None
        return cls(rate.value, *rate.interval, rate.count, successes)


def build_subset_rate(total: WeightedRate, subset_weight: float) -> WeightedRate:
    """Return the rate of the subset of `total`'s observations that has weight `subset_weight`."""
    return WeightedRate(total.count, total.weight, subset_weight, total.squared_weight)
