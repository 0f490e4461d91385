"""Rate changes from the previous period, attributed to failure causes and traffic segments."""

from dataclasses import dataclass

from evals.core.statistics import IntervalEstimate, RateSummary, WeightedRate, build_subset_rate
from evals.trends.aggregates import Aggregates
from evals.trends.queries import TrafficBreakdown


@dataclass(frozen=True, slots=True)
class RateChange:
    now: RateSummary
    before: RateSummary
    difference: IntervalEstimate | None
    # "up" or "down" if the interval of `difference` excludes zero; otherwise None.
    direction: str | None

    @classmethod
    def from_rates(cls, now: WeightedRate, before: WeightedRate) -> RateChange:
        difference, direction = now.compute_difference(before), None
        if difference and difference.interval.excludes(0):
            direction = "up" if difference.value > 0 else "down"
        return cls(RateSummary.from_rate(now), RateSummary.from_rate(before), difference, direction)


@dataclass(frozen=True, slots=True)
class FailureContributor:
    """A failure cause or traffic segment, with its number of failures above the expected number."""

    kind: str  # "cause", or a filter's name
    value: str
    failures: float
    added_failures: float | None
    failure_rate: RateChange


def get_failure_rate(pass_rate: WeightedRate) -> WeightedRate:
    return build_subset_rate(pass_rate, pass_rate.weight - pass_rate.success_weight)


def _build_contributor(
    kind: str, value: str, now: WeightedRate, before: WeightedRate
) -> FailureContributor:
    """Build a contributor whose expected failures are the `before` rate times `now`'s traffic."""
    added_failures = (
        None if before.value is None else now.success_weight - before.value * now.weight
    )
    return FailureContributor(
        kind, value, now.success_weight, added_failures, RateChange.from_rates(now, before)
    )


def _sort_contributors(contributors: list[FailureContributor]) -> list[FailureContributor]:
    failing = [contributor for contributor in contributors if contributor.failures > 0]
    return sorted(
        failing,
        key=lambda contributor: (
            -max(0, round(contributor.added_failures or 0)),
            -contributor.failures,
        ),
    )


def rank_causes(now: Aggregates, before: Aggregates) -> list[FailureContributor]:
    def get_cause_rate(aggregates: Aggregates, cause: str) -> WeightedRate:
        return build_subset_rate(
            aggregates.get_rate("verdict"), aggregates.get_amount("causes", cause)
        )

    causes = now.get_amounts("causes")
    return _sort_contributors(
        [
            _build_contributor(
                "cause", cause, get_cause_rate(now, cause), get_cause_rate(before, cause)
            )
            for cause in causes
        ]
    )


def rank_traffic_segments(
    now: TrafficBreakdown, before: TrafficBreakdown
) -> list[FailureContributor]:
    """Rank segments, such as releases, by added failures.

    The baseline of a new segment is all of the previous period's traffic.
    """
    contributors = []
    for kind, segments in now.by.items():
        # Skip a dimension that has a single value across both periods.
        if len(segments.keys() | before.by[kind].keys()) < 2:
            continue
        for value, segment in segments.items():
            earlier = before.by[kind].get(value, Aggregates()).get_rate("verdict")
            baseline = earlier if earlier.count else before.total.get_rate("verdict")
            rates = get_failure_rate(segment.get_rate("verdict")), get_failure_rate(baseline)
            contributors.append(_build_contributor(kind, value, *rates))
    return _sort_contributors(contributors)
