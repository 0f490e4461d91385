"""Compare two releases. Holm's correction limits the family-wise error rate to 5%."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import NormalDist

from evals.core.statistics import WeightedRate, build_subset_rate
from evals.trends.aggregates import Aggregates, DistributionSummary

SIGNIFICANCE_LEVEL = 0.05
# Below these sample sizes the normal approximation gives false positives, so no test is run.
MIN_COUNT_FOR_MEAN_TEST = 30
MIN_COUNT_FOR_RATE_TEST = 10


@dataclass(frozen=True, slots=True)
class ReleaseMetric:
    value: float | None
    count: int


@dataclass(frozen=True, slots=True)
class ReleaseDifference:
    group: str  # "verdict", "evaluator", "cause" or "spend"
    name: str
    unit: str  # "share", "milliseconds", "usd" or "tokens"
    baseline: ReleaseMetric
    candidate: ReleaseMetric
    higher_is_better: bool
    p_value: float | None
    # "better" or "worse" if the difference is significant; otherwise None.
    outcome: str | None = None


def compare_release_aggregates(
    baseline: Aggregates, candidate: Aggregates, evaluators: Mapping[str, str]
) -> list[ReleaseDifference]:
    """Test each metric for a difference. `evaluators` maps evaluator keys to display names."""
    rows = [
        row
        for row in _generate_differences(baseline, candidate, evaluators)
        if row.baseline.count or row.candidate.count
    ]
    significant_indices = find_significant_indices([row.p_value for row in rows])
    return [
        replace(row, outcome=_classify_difference(row)) if index in significant_indices else row
        for index, row in enumerate(rows)
    ]


def find_significant_indices(p_values: Sequence[float | None]) -> set[int]:
    tested = sorted(
        (p_value, index) for index, p_value in enumerate(p_values) if p_value is not None
    )
    significant_indices = set()
    for rank, (p_value, index) in enumerate(tested):
        if p_value * (len(tested) - rank) > SIGNIFICANCE_LEVEL:
            break
        significant_indices.add(index)
    return significant_indices


def _classify_difference(row: ReleaseDifference) -> str:
    is_higher = (row.candidate.value or 0) > (row.baseline.value or 0)
    return "better" if is_higher == row.higher_is_better else "worse"


def _generate_differences(
    baseline: Aggregates, candidate: Aggregates, evaluators: Mapping[str, str]
) -> Iterator[ReleaseDifference]:
    yield _compare_rates(
        "verdict", "pass rate", baseline.get_rate("verdict"), candidate.get_rate("verdict")
    )
    for key, name in evaluators.items():
        yield _compare_rates(
            "evaluator",
            name,
            *(aggregates.get_rate(f"evaluator:{key}") for aggregates in (baseline, candidate)),
        )
    for cause in sorted({*baseline.get_amounts("causes"), *candidate.get_amounts("causes")}):
        cause_rates = (
            build_subset_rate(
                aggregates.get_rate("verdict"), aggregates.get_amount("causes", cause)
            )
            for aggregates in (baseline, candidate)
        )
        yield replace(_compare_rates("cause", cause, *cause_rates), higher_is_better=False)
    for name, unit in (("latency", "milliseconds"), ("cost", "usd"), ("tokens", "tokens")):
        first, second = (
            baseline.summarise_distribution(name),
            candidate.summarise_distribution(name),
        )
        metrics = ReleaseMetric(first.mean, first.count), ReleaseMetric(second.mean, second.count)
        yield ReleaseDifference(
            "spend", f"mean {name}", unit, *metrics, False, _compute_mean_p_value(first, second)
        )


def _compare_rates(
    group: str, name: str, baseline: WeightedRate, candidate: WeightedRate
) -> ReleaseDifference:
    metrics = (
        ReleaseMetric(baseline.value, baseline.count),
        ReleaseMetric(candidate.value, candidate.count),
    )
    return ReleaseDifference(
        group, name, "share", *metrics, True, _compute_rate_p_value(baseline, candidate)
    )


def _compute_rate_p_value(first: WeightedRate, second: WeightedRate) -> float | None:
    """Run a pooled z-test, with Yates's correction because failure counts are often small."""
    sizes = first.effective_count, second.effective_count
    if first.value is None or second.value is None or min(sizes) < MIN_COUNT_FOR_RATE_TEST:
        return None
    pooled = (first.effective_successes + second.effective_successes) / sum(sizes)
    inverse_size_sum = 1 / sizes[0] + 1 / sizes[1]
    difference = max(0.0, abs(first.value - second.value) - inverse_size_sum / 2)
    return _compute_two_sided_p_value(difference, pooled * (1 - pooled) * inverse_size_sum)


def _compute_mean_p_value(first: DistributionSummary, second: DistributionSummary) -> float | None:
    if first.mean is None or second.mean is None:
        return None
    if min(first.count, second.count) < MIN_COUNT_FOR_MEAN_TEST:
        return None
    variance = (first.variance or 0) / first.count + (second.variance or 0) / second.count
    # Constant values have zero variance, but their sums still differ by floating-point error.
    rounding_variance = (1e-6 * max(first.mean, second.mean)) ** 2
    return _compute_two_sided_p_value(abs(first.mean - second.mean), variance + rounding_variance)


def _compute_two_sided_p_value(difference: float, variance: float) -> float:
    return 2 * NormalDist().cdf(-difference / sqrt(variance)) if variance > 0 else 1.0
