"""Additive aggregates: merged across buckets, and subtracted when a trace is rescored."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, log2

from evals.core.statistics import WeightedRate

AggregateSums = dict[str, dict[str, float]]

# Six histogram bins per doubling limit a quantile's relative error to 6%.
_BINS_PER_DOUBLING = 6
_ZERO_TOLERANCE = 1e-9


@dataclass(frozen=True, slots=True)
class DistributionSummary:
    """Summary statistics of a quantity. All other fields are None if `count` is 0."""

    count: int
    total: float | None = None
    mean: float | None = None
    variance: float | None = None
    median: float | None = None
    p95: float | None = None


class Aggregates:
    """Named groups of sums. A group's name is `topic` or `topic:item`."""

    def __init__(self, sums: AggregateSums | None = None) -> None:
        self.sums: AggregateSums = sums or {}

    def add_amounts(self, name: str, /, **amounts: float) -> None:
        self.merge_sums({name: amounts})

    def add_outcome(self, name: str, success: bool, weight: float = 1) -> None:
        self.merge_sums({name: {"n": 1, "w": weight, "s": weight * success, "ww": weight * weight}})

    def add_value(self, name: str, value: float, *, quantiles: bool = False) -> None:
        amounts = {"n": 1, "x": value, "xx": value * value}
        if quantiles:
            amounts[str(floor(log2(max(value, 0.125)) * _BINS_PER_DOUBLING))] = 1
        self.merge_sums({name: amounts})

    def merge_sums(self, sums: Mapping[str, Mapping[str, float]], sign: int = 1) -> None:
        for name, amounts in sums.items():
            group = self.sums.setdefault(name, {})
            for key, amount in amounts.items():
                group[key] = group.get(key, 0) + sign * amount

    def get_nonzero_sums(self) -> AggregateSums:
        nonzero = {
            name: {key: amount for key, amount in amounts.items() if abs(amount) > _ZERO_TOLERANCE}
            for name, amounts in self.sums.items()
        }
        return {name: amounts for name, amounts in nonzero.items() if amounts}

    def list_items(self, topic: str) -> list[str]:
        prefix = f"{topic}:"
        return sorted(name.removeprefix(prefix) for name in self.sums if name.startswith(prefix))

    def get_amounts(self, name: str) -> Mapping[str, float]:
        return self.sums.get(name, {})

    def get_amount(self, name: str, key: str) -> float:
        return self.get_amounts(name).get(key, 0)

    def get_count(self, name: str, key: str = "n") -> int:
        return round(self.get_amount(name, key))

    def get_rate(self, name: str) -> WeightedRate:
        return WeightedRate(
            self.get_count(name), *(self.get_amount(name, key) for key in ("w", "s", "ww"))
        )

    def summarise_distribution(self, name: str) -> DistributionSummary:
        if not (count := self.get_count(name)):
            return DistributionSummary(0)
        total = self.get_amount(name, "x")
        mean = total / count
        squared_deviations = max(0.0, self.get_amount(name, "xx") - count * mean * mean)
        bins = sorted(
            (int(key), bin_count) for key, bin_count in self.sums[name].items() if key[-1].isdigit()
        )
        variance = squared_deviations / (count - 1) if count > 1 else None
        return DistributionSummary(
            count,
            total,
            mean,
            variance,
            _estimate_quantile(bins, 0.5),
            _estimate_quantile(bins, 0.95),
        )


def _estimate_quantile(bins: list[tuple[int, float]], quantile: float) -> float | None:
    remaining = quantile * sum(count for _, count in bins)
    for index, count in bins:
        remaining -= count
        if remaining <= 0 < count:
            return float(2 ** ((index + 0.5) / _BINS_PER_DOUBLING))
    return None
