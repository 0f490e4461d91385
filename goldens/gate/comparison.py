"""Compare a run with the last released run, case by case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from evals.core.statistics import IntervalEstimate, estimate_mean
from goldens.criteria.schema import Criterion
from goldens.gate.decision import TrialCounts, TrialResult, count_outcomes_by_case


@dataclass(frozen=True)
class RunComparison:
    case_count: int
    regressed: list[str]
    fixed: list[str]
    change: IntervalEstimate | None
    p_value: float


def count_overall_outcomes(
    criteria: Sequence[Criterion], trials: Iterable[TrialResult]
) -> dict[str, TrialCounts]:
    """Count, per case, the trials that passed every applicable blocking criterion."""
    blocking = [criterion for criterion in criteria if criterion.is_blocking]
    return count_outcomes_by_case(
        (trial.case_id, trial.get_outcome(blocking))
        for trial in trials
        if trial.broken or any(map(trial.counts_for_criterion, blocking))
    )


def compare_runs(
    before: Mapping[str, TrialCounts], after: Mapping[str, TrialCounts]
) -> RunComparison:
    """Compare the cases that both runs scored. The largest regressions and fixes sort first."""
    changes = {
        case_id: new_rate - old_rate
        for case_id, counts in sorted(after.items())
        if (new_rate := counts.rate) is not None
        and (old_rate := before.get(case_id, TrialCounts()).rate) is not None
    }
    regressed = sorted(
        (case_id for case_id in changes if changes[case_id] < 0), key=changes.__getitem__
    )
    fixed = sorted(
        (case_id for case_id in changes if changes[case_id] > 0),
        key=changes.__getitem__,
        reverse=True,
    )
    change = _estimate_mean_change(list(changes.values()))
    return RunComparison(
        len(changes),
        regressed,
        fixed,
        change,
        compute_sign_test_p_value(len(regressed), len(fixed)),
    )


def _estimate_mean_change(changes: list[float]) -> IntervalEstimate | None:
    """Return the mean of `changes` with a confidence interval.

    Two pseudo-observations, -1 and +1, widen the interval (after Bonett and Price). Without them
    it would have zero width when every case changed by the same amount.
    """
    adjusted = estimate_mean([*changes, -1.0, 1.0])
    if not changes or adjusted is None:
        return None
    mean = sum(changes) / len(changes)
    return IntervalEstimate(
        mean, max(-1.0, min(mean, adjusted.low)), min(1.0, max(mean, adjusted.high))
    )


def compute_sign_test_p_value(losses: int, gains: int) -> float:
    """Return the exact two-sided p-value. With one trial per case, this is McNemar's test."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(losses, gains), losses + gains, 0.5)))
