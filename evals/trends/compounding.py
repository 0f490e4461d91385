"""How step failures compound into task failures, and how many tasks the runtime guards recover."""

from dataclasses import dataclass

from evals.core.statistics import RateSummary, WeightedRate
from evals.trends.aggregates import Aggregates


@dataclass(frozen=True, slots=True)
class SuccessByLength:
    steps: int
    success: RateSummary
    predicted: float | None


@dataclass(frozen=True, slots=True)
class StepRepair:
    name: str
    runs: int
    first_try_success: float
    # The fraction of all tasks that failed at this step only.
    gain: float


@dataclass(frozen=True, slots=True)
class GuardStatistics:
    tasks: int
    troubled: int
    rescued: int
    retries: int
    fallbacks: int
    rollbacks: int
    replays: int
    extra_calls: int
    extra_cost_usd: float | None
    extra_milliseconds: float


@dataclass(frozen=True, slots=True)
class CompoundingReport:
    task_success: RateSummary
    step_success: float | None
    step_runs: int
    lengths: list[SuccessByLength]
    repairs: list[StepRepair]
    guards: GuardStatistics | None

    @property
    def representative_length(self) -> SuccessByLength:
        """The greatest length that has at least 10 tasks, or else the most frequent length."""
        return max(self.lengths, key=lambda length: (min(length.success.count, 10), length.steps))


def compute_compounding(aggregates: Aggregates) -> CompoundingReport:
    rates_by_length = {
        int(steps): aggregates.get_rate(f"length:{steps}")
        for steps in aggregates.list_items("length")
    }
    task_rate = sum(rates_by_length.values(), WeightedRate())
    steps = {name: f"step:{name}" for name in aggregates.list_items("step")}
    weight, failed_weight = (
        sum(aggregates.get_amount(step, key) for step in steps.values()) for key in ("w", "bad")
    )
    step_success = 1 - failed_weight / weight if weight else None
    repairs = [
        StepRepair(
            name,
            runs=aggregates.get_count(step),
            first_try_success=1
            - aggregates.get_amount(step, "bad") / aggregates.get_amount(step, "w"),
            gain=aggregates.get_amount(step, "alone") / task_rate.weight,
        )
        for name, step in steps.items()
        if aggregates.get_amount(step, "bad")
    ]
    return CompoundingReport(
        task_success=RateSummary.from_rate(task_rate),
        step_success=step_success,
        step_runs=sum(aggregates.get_count(step) for step in steps.values()),
        lengths=[
            SuccessByLength(
                length,
                RateSummary.from_rate(rate),
                None if step_success is None else step_success**length,
            )
            for length, rate in sorted(rates_by_length.items())
        ],
        repairs=sorted(repairs, key=lambda repair: (-repair.gain, repair.first_try_success)),
        guards=_compute_guard_statistics(aggregates),
    )


def _compute_guard_statistics(aggregates: Aggregates) -> GuardStatistics | None:
    if not aggregates.get_count("guards", "guarded"):
        return None
    counter_names = ("guarded", "troubled", "rescued", "retry", "fallback", "rollback", "replays")
    tasks, troubled, rescued, retries, fallbacks, rollbacks, replays = (
        aggregates.get_count("guards", name) for name in counter_names
    )
    is_priced = not aggregates.get_count("guards", "unpriced_calls")
    return GuardStatistics(
        tasks,
        troubled,
        rescued,
        retries,
        fallbacks,
        rollbacks,
        replays,
        extra_calls=aggregates.get_count("guards", "extra_calls"),
        extra_cost_usd=aggregates.get_amount("guards", "extra_cost") if is_priced else None,
        extra_milliseconds=aggregates.get_amount("guards", "extra_milliseconds"),
    )
