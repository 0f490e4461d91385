"""Compute a run's verdict, and store it with every figure that the report shows."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any

from evals.audit.agreement import TrustLevel as Trust
from evals.audit.judge_status import load_judge_statuses
from evals.core.statistics import sum_costs
from goldens.criteria.pinned_criteria import PinnedCriteria
from goldens.criteria.schema import Criterion
from goldens.gate import causes, history
from goldens.gate.comparison import RunComparison, compare_runs, count_overall_outcomes
from goldens.gate.decision import (
    CriterionResult,
    CriterionStatus,
    TrialCounts,
    compute_pass_k,
    compute_rate_interval,
    decide_release,
)
from goldens.gate.results import GateRunResults, get_failure_cause, load_run_results
from goldens.gate.warnings import build_warnings, describe_evaluator_changes
from goldens.models import GateRun, GateVerdict
from sluiceway_sdk.formatting import format_count


def load_trust_by_evaluator(rules: PinnedCriteria) -> dict[str, str]:
    version_ids = {
        name: pin.version_id for name, pin in rules.pins.items() if pin.judge and pin.version_id
    }
    trust = load_judge_statuses(list(version_ids.values())) if version_ids else {}
    return {name: str(trust[version_id].status) for name, version_id in version_ids.items()}


def finalize_run(run: GateRun) -> GateVerdict:
    standard, rules = run.standard, run.standard.rules
    run_results, trust = load_run_results(run), load_trust_by_evaluator(rules)
    baseline_run = history.load_last_released_run(standard.table_id, run)
    verdict = decide_release(
        rules.table.criteria,
        run_results.results,
        baselines=history.load_baseline_case_sets(standard, baseline_run, run),
        untrusted_evaluators=[
            name for name, status in trust.items() if status == Trust.NOT_TRUSTED
        ],
    )
    cases = count_overall_outcomes(rules.table.criteria, run_results.results)
    comparison = compare_runs(_get_baseline_counts(baseline_run, run, None), cases)
    diagnoses = causes.count_causes(_list_failures(rules, run_results))
    summary = {
        "reasons": verdict.reasons,
        "notices": list(build_warnings(run, baseline_run, run_results, trust)),
        "failed": [
            result.criterion.name
            for result in verdict.criterion_results
            if result.status is CriterionStatus.FAILED
        ],
        "unproven": run_results.unproven_evaluators,
        "criteria": [
            _build_criterion_row(run, baseline_run, result, run_results, trust)
            for result in verdict.criterion_results
        ],
        "overall": _compute_rates(cases, rules.table.trials),
        "baseline": baseline_run
        and {"run": baseline_run.pk, "release": baseline_run.release}
        | _serialize_comparison(comparison),
        "diagnoses": diagnoses,
        "repairs": _build_repair_steps(verdict.criterion_results, diagnoses, trust),
        "cost": _sum_costs(run_results),
    }
    tallies = {
        "overall": cases,
        "criteria": {result.criterion.name: result.cases for result in verdict.criterion_results},
    }
    return GateVerdict.objects.create(
        run=run,
        decision=verdict.decision,
        summary=summary,
        tallies=tallies,
        case_lists=_build_case_lists(cases, comparison),
    )


def _get_baseline_counts(
    baseline_run: GateRun | None, run: GateRun, criterion: Criterion | None
) -> dict[str, TrialCounts]:
    """Return `baseline_run`'s counts per case for `criterion`, or the overall counts if None.

    Return {} if there is no baseline, or if it used another golden set.
    """
    if (
        baseline_run is None
        or baseline_run.standard.version.golden_set != run.standard.version.golden_set
    ):
        return {}
    stored = baseline_run.verdict.tallies
    if criterion is None:
        return history.parse_trial_counts(stored["overall"])
    return history.parse_trial_counts(stored["criteria"].get(criterion.name, {}))


def _serialize_comparison(comparison: RunComparison) -> dict[str, Any]:
    return {
        "cases": comparison.case_count,
        "regressed": len(comparison.regressed),
        "fixed": len(comparison.fixed),
        "change": comparison.change and asdict(comparison.change),
        "p_value": comparison.p_value,
    }


def _build_case_lists(
    cases: Mapping[str, TrialCounts], comparison: RunComparison
) -> dict[str, list[str]]:
    regressed = set(comparison.regressed)
    failing = [
        case_id for case_id, counts in cases.items() if counts.failed and case_id not in regressed
    ]
    return {
        "regressed": comparison.regressed,
        "fixed": comparison.fixed,
        "failing": sorted(failing, key=lambda case_id: (cases[case_id].max_rate, case_id)),
        "unscored": sorted(
            case_id for case_id, counts in cases.items() if counts.unscored and not counts.failed
        ),
    }


def _compute_rates(cases: Mapping[str, TrialCounts], k: int) -> dict[str, Any]:
    total = TrialCounts.sum_counts(cases.values())
    return total._asdict() | {
        "cases": len(cases),
        "rate": total.rate,
        "interval": compute_rate_interval(cases.values()),
        "k": k,
        "pass_k": compute_pass_k(cases.values(), k),
    }


def _build_criterion_row(
    run: GateRun,
    baseline_run: GateRun | None,
    criterion_result: CriterionResult,
    run_results: GateRunResults,
    trust: Mapping[str, str],
) -> dict[str, Any]:
    rules, criterion = run.standard.rules, criterion_result.criterion
    pin = rules.pins[criterion.evaluator]
    applicable = [result for result in run_results.results if criterion.matches_tags(result.tags)]
    measures = (result.measures.get(criterion.evaluator) for result in applicable)
    scored = [measure for measure in measures if measure and measure.value is not None]
    values = [measure.value or 0.0 for measure in scored]
    baseline_rows = baseline_run.verdict.summary["criteria"] if baseline_run else []
    row_key = (criterion.name, criterion.evaluator)
    if criterion.evaluator in describe_evaluator_changes(run, baseline_run):
        baseline_rows = []
    baseline_row = next(
        (row for row in baseline_rows if (row["name"], row["evaluator"]) == row_key), None
    )
    return {
        **criterion.model_dump(
            mode="json", include={"name", "dimension", "tier", "evaluator", "tags"}
        ),
        "evaluator_version": pin.version,
        "judge": pin.judge or None,
        "trust": trust.get(criterion.evaluator),
        "status": criterion_result.status,
        "reason": criterion_result.reason,
        "demand": rules.describe_requirement(criterion),
        **_compute_rates(criterion_result.cases, rules.table.trials),
        "not_applicable": len({result.case_id for result in applicable})
        - len(criterion_result.cases),
        # [passed, scored] by the evaluator's own threshold. The audit corrects this rate.
        "judged": [sum(bool(measure.passed) for measure in scored), len(scored)],
        "mean": fmean(values) if values else None,
        "baseline": baseline_row
        and {"rate": baseline_row["rate"], "mean": baseline_row["mean"]}
        | _serialize_comparison(
            compare_runs(_get_baseline_counts(baseline_run, run, criterion), criterion_result.cases)
        ),
    }


def _list_failures(rules: PinnedCriteria, run_results: GateRunResults) -> Iterator[tuple[str, str]]:
    for trial, result in zip(run_results.trials, run_results.results, strict=True):
        if (failed := result.get_failed_criteria(rules.table.criteria)) or result.broken:
            yield get_failure_cause(rules, trial, failed), trial.case_id


def _build_repair_steps(
    criterion_results: list[CriterionResult],
    diagnoses: list[dict[str, Any]],
    trust: Mapping[str, str],
) -> list[str]:
    """List the repair steps: first those about the scores' reliability, then those per cause."""
    steps = []
    for criterion_result in criterion_results:
        criterion, total = criterion_result.criterion, criterion_result.total
        status = trust.get(criterion.evaluator)
        if criterion.is_blocking and status == Trust.NOT_TRUSTED:
            steps.append(f"Replace or recalibrate the judge of {criterion.evaluator}.")
        elif criterion_result.status is CriterionStatus.UNDECIDED and total.unscored:
            trials = format_count(total.unscored, "trial")
            steps.append(
                f"Fix what left {trials} of {criterion.name} unscored. Each case shows the reason."
            )
        elif criterion_result.status is CriterionStatus.FAILED and status == Trust.UNPROVEN:
            steps.append(
                f"Review a few {criterion.evaluator} failures, or audit this run, because "
                "its judge is unproven."
            )
    trials_by_cause = {row["diagnosis"]: row["trials"] for row in diagnoses}
    return [*dict.fromkeys(steps), *causes.build_repair_advice(trials_by_cause)]


def _sum_costs(run_results: GateRunResults) -> dict[str, float | None]:
    agent_costs = [
        trial.agent_cost_usd for trial in run_results.trials if trial.agent_cost_usd is not None
    ]
    return {
        "agent_usd": sum(agent_costs) if agent_costs else None,
        "judges_usd": sum_costs([trial.judge_cost_usd for trial in run_results.trials]),
        "simulated_user_usd": sum_costs([trial.user_cost_usd for trial in run_results.trials]),
    }
