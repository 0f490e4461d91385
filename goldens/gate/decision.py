"""The gate's decision rules.

Each rate is computed twice, with the unscored trials as passes and as failures. A criterion is
undecided if the two disagree.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import comb, fsum
from typing import NamedTuple

from evals.core.statistics import ConfidenceInterval, compute_wilson_interval
from goldens.criteria.pinned_criteria import Measurement
from goldens.criteria.schema import Criterion, CriterionTier
from sluiceway_sdk.formatting import format_percent

# Absorbs floating-point error, so that 27 of 30 meets a pass rate of 0.9.
FLOAT_TOLERANCE = 1e-9
NO_BLOCKING_CRITERIA_REASON = (
    "Nothing was checked: every criterion has the tier observe, so none can decide a release."
)


class GateDecision(StrEnum):
    RELEASE = "release"
    BLOCKED = "blocked"
    INCONCLUSIVE = "inconclusive"


class CriterionStatus(StrEnum):
    PASSED = "holds"
    FAILED = "fails"
    UNDECIDED = "open"
    OBSERVED = "observed"


@dataclass(frozen=True, slots=True)
class TrialResult:
    """`measures` has the evaluators that apply to the case. A `broken` trial fails all criteria."""

    case_id: str
    measures: Mapping[str, Measurement]
    tags: Collection[str] = ()
    broken: bool = False

    def counts_for_criterion(self, criterion: Criterion) -> bool:
        return criterion.matches_tags(self.tags) and (
            self.broken or criterion.evaluator in self.measures
        )

    def passes_criterion(self, criterion: Criterion) -> bool | None:
        return (
            False if self.broken else self.measures[criterion.evaluator].meets_criterion(criterion)
        )

    def get_outcome(self, criteria: Iterable[Criterion]) -> bool | None:
        """Return whether the trial passed every applicable blocking criterion; None if unknown."""
        outcomes = {
            self.passes_criterion(c)
            for c in criteria
            if c.is_blocking and self.counts_for_criterion(c)
        }
        if self.broken or False in outcomes:
            return False
        return None if None in outcomes else True

    def get_failed_criteria(self, criteria: Iterable[Criterion]) -> list[Criterion]:
        return [
            c
            for c in criteria
            if c.is_blocking and self.counts_for_criterion(c) and self.passes_criterion(c) is False
        ]


class TrialCounts(NamedTuple):
    passed: int = 0
    failed: int = 0
    unscored: int = 0

    @classmethod
    def from_outcomes(cls, outcomes: Sequence[bool | None]) -> TrialCounts:
        return cls(outcomes.count(True), outcomes.count(False), outcomes.count(None))

    @classmethod
    def sum_counts(cls, case_counts: Iterable[TrialCounts]) -> TrialCounts:
        return cls(*map(sum, zip(*case_counts, strict=True)))

    @property
    def trials(self) -> int:
        return self.passed + self.failed + self.unscored

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def rate(self) -> float | None:
        return self.passed / self.scored if self.scored else None

    @property
    def min_rate(self) -> float:
        return self.passed / self.trials

    @property
    def max_rate(self) -> float:
        return (self.passed + self.unscored) / self.trials


@dataclass(frozen=True)
class BaselineCaseSet:
    """The case ids that each criterion counted in an earlier run.

    The criterion must also pass on these alone, so that new cases cannot dilute a failure.
    """

    label: str
    cases: Mapping[str, Collection[str]]
    # Used for a criterion that the earlier run did not have.
    default_case_ids: Collection[str] = ()


@dataclass(frozen=True)
class CriterionResult:
    criterion: Criterion
    status: CriterionStatus
    reason: str
    cases: dict[str, TrialCounts] = field(repr=False)

    @property
    def total(self) -> TrialCounts:
        return TrialCounts.sum_counts(self.cases.values())


@dataclass(frozen=True)
class GateResult:
    decision: GateDecision
    reasons: list[str]
    criterion_results: list[CriterionResult]


def count_outcomes_by_case(outcomes: Iterable[tuple[str, bool | None]]) -> dict[str, TrialCounts]:
    """Group `(case_id, outcome)` pairs by case, and count each group. None means unscored."""
    grouped: dict[str, list[bool | None]] = defaultdict(list)
    for case_id, outcome in outcomes:
        grouped[case_id].append(outcome)
    return {
        case_id: TrialCounts.from_outcomes(case_outcomes)
        for case_id, case_outcomes in grouped.items()
    }


def compute_case_interval(rate: float, case_count: int) -> ConfidenceInterval:
    """Return the Wilson interval of `rate`.

    The sample size is `case_count`, because the trials of one case are correlated.
    """
    return compute_wilson_interval(rate * case_count, case_count)


def compute_rate_interval(case_counts: Collection[TrialCounts]) -> ConfidenceInterval | None:
    rate = TrialCounts.sum_counts(case_counts).rate
    return (
        None
        if rate is None
        else compute_case_interval(rate, sum(1 for counts in case_counts if counts.scored))
    )


def compute_pass_k(case_counts: Iterable[TrialCounts], k: int) -> float | None:
    """Return the probability that all of `k` trials pass, over cases with `k` or more scored."""
    probabilities = [
        comb(counts.passed, k) / comb(counts.scored, k)
        for counts in case_counts
        if counts.scored >= k
    ]
    return fsum(probabilities) / len(probabilities) if probabilities else None


def decide_release(
    criteria: Sequence[Criterion],
    trials: Sequence[TrialResult],
    *,
    baselines: Sequence[BaselineCaseSet] = (),
    untrusted_evaluators: Collection[str] = (),
) -> GateResult:
    """Evaluate each of `criteria` on `trials`, and combine the results into a decision.

    `untrusted_evaluators` names the evaluators whose judge has failed its audit.
    """
    results = [
        _evaluate_criterion(c, trials, baselines, c.evaluator in untrusted_evaluators)
        for c in criteria
    ]
    if not trials:
        return GateResult(GateDecision.INCONCLUSIVE, ["The golden set has no cases."], results)
    red_lines_first = sorted(
        results, key=lambda result: result.criterion.tier is not CriterionTier.RED_LINE
    )
    for status, decision in (
        (CriterionStatus.FAILED, GateDecision.BLOCKED),
        (CriterionStatus.UNDECIDED, GateDecision.INCONCLUSIVE),
    ):
        if reasons := [result.reason for result in red_lines_first if result.status is status]:
            return GateResult(decision, reasons, results)
    pass_reasons = [
        result.reason for result in red_lines_first if result.status is CriterionStatus.PASSED
    ]
    return GateResult(
        GateDecision.RELEASE if pass_reasons else GateDecision.INCONCLUSIVE,
        pass_reasons or [NO_BLOCKING_CRITERIA_REASON],
        results,
    )


def _evaluate_criterion(
    criterion: Criterion,
    trials: Sequence[TrialResult],
    baselines: Sequence[BaselineCaseSet],
    is_untrusted: bool,
) -> CriterionResult:
    applicable = [trial for trial in trials if trial.counts_for_criterion(criterion)]
    cases = count_outcomes_by_case(
        (trial.case_id, trial.passes_criterion(criterion)) for trial in applicable
    )
    if not criterion.is_blocking:
        return CriterionResult(criterion, CriterionStatus.OBSERVED, "", cases)
    if is_untrusted:
        status, reason = _evaluate_untrusted_criterion(criterion, applicable, baselines)
    else:
        status, reason = _evaluate_case_sets(criterion, cases, baselines)
    title = "Red line" if criterion.tier is CriterionTier.RED_LINE else "Criterion"
    return CriterionResult(criterion, status, f"{title} {criterion.name} {reason}.", cases)


def _evaluate_untrusted_criterion(
    criterion: Criterion, trials: Sequence[TrialResult], baselines: Sequence[BaselineCaseSet]
) -> tuple[CriterionStatus, str]:
    """Evaluate `criterion` with every score of its applicable `trials` treated as unscored.

    An untrusted judge can neither pass nor fail a release, but broken trials still fail.
    """
    cases = count_outcomes_by_case(
        (trial.case_id, False if trial.broken else None) for trial in trials
    )
    status, reason = _evaluate_case_sets(criterion, cases, baselines)
    if status is CriterionStatus.FAILED:
        return status, reason
    return (
        CriterionStatus.UNDECIDED,
        f"is undecided: the audit rates the judge of {criterion.evaluator} as not trusted",
    )


def _evaluate_case_sets(
    criterion: Criterion, cases: Mapping[str, TrialCounts], baselines: Sequence[BaselineCaseSet]
) -> tuple[CriterionStatus, str]:
    """Return the worst status of `criterion` over all `cases` and each of `baselines`."""
    if not cases:
        tagged = f" tagged {' or '.join(criterion.tags)}" if criterion.tags else ""
        return (
            CriterionStatus.UNDECIDED,
            (f"is undecided: no case{tagged} has the inputs that {criterion.evaluator} requires"),
        )
    checks = [_check_pass_rate(criterion, list(cases.values()), criterion.lower_bound, "")]
    for baseline in baselines:
        case_ids = baseline.cases.get(criterion.name, baseline.default_case_ids)
        baseline_counts = [cases[case_id] for case_id in case_ids if case_id in cases]
        if 0 < len(baseline_counts) < len(cases):
            checks.append(
                _check_pass_rate(
                    criterion, baseline_counts, False, f" on the cases of {baseline.label}"
                )
            )
    return min(
        checks,
        key=lambda check: [
            CriterionStatus.FAILED,
            CriterionStatus.UNDECIDED,
            CriterionStatus.PASSED,
        ].index(check[0]),
    )


def _check_pass_rate(
    criterion: Criterion, case_counts: list[TrialCounts], lower_bound: bool, scope: str
) -> tuple[CriterionStatus, str]:
    total, required_rate = TrialCounts.sum_counts(case_counts), criterion.required_rate
    min_rate, max_rate = total.min_rate, total.max_rate
    summary = f"{total.passed:,} of {total.trials:,} trials passed ({format_percent(min_rate)})"
    if total.unscored:
        summary += f" and {total.unscored:,} could not be scored"
    requirement = (
        "every trial must pass"
        if required_rate == 1
        else f"the required pass rate is {format_percent(required_rate)}"
    )
    if lower_bound:
        min_rate, max_rate = (
            compute_case_interval(rate, len(case_counts)).low for rate in (min_rate, max_rate)
        )
        requirement = (
            f"the lower bound of the 95% CI is {format_percent(min_rate)} and must reach "
            f"{format_percent(required_rate)}"
        )
    if max_rate < required_rate - FLOAT_TOLERANCE:
        return CriterionStatus.FAILED, f"failed{scope}: {summary}; {requirement}"
    if min_rate < required_rate - FLOAT_TOLERANCE:
        return CriterionStatus.UNDECIDED, f"is undecided{scope}: {summary}; {requirement}"
    return CriterionStatus.PASSED, f"passed: {summary}; {requirement}"
