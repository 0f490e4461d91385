"""Copy judge scores to trials, and request a diagnosis of each failure."""

from collections.abc import Sequence

from django.utils import timezone

from evals.core.statistics import sum_costs
from evals.scoring.evaluators.kinds import METRICS_BY_NAME
from evals.scoring.models import Assessment, Evaluator, Score
from evals.scoring.pipeline.job_queue import cancel_jobs, enqueue_gate_jobs, load_job_deferrals
from goldens.criteria.pinned_criteria import Measurement
from goldens.gate.case_masking import load_masked_cases
from goldens.gate.trial_evaluation import (
    POLL_INTERVAL,
    build_judging_request,
    load_trial_traces,
    record_measurement,
)
from goldens.models import GateRun, Trial, TrialStage
from sluiceway.common.bulk_upsert import bulk_upsert


def collect_scores(run: GateRun, trials: Sequence[Trial], *, closed: bool) -> None:
    """Finalize the `trials` whose judge job is finished or deferred, or all if `closed`."""
    trace_pks = {trace.trace_id: trace.pk for trace in load_trial_traces(run, trials)}
    deferred = load_job_deferrals(trace_pks.values())
    ready = {}
    for trial in trials:
        pk = trace_pks.get(trial.trace_id)
        if not closed and pk in deferred and not deferred[pk]:
            trial.due_at = timezone.now() + POLL_INTERVAL
        elif pk is None:
            trial.stage, trial.detail = TrialStage.MEASURED, "The trial's trace was erased."
        else:
            ready[pk] = trial
    cancel_jobs(ready)
    _copy_scores_to_trials(run, ready, over_budget=[pk for pk in ready if deferred.get(pk)])
    trials_to_diagnose = {
        pk: trial
        for pk, trial in ready.items()
        if trial.stage == TrialStage.JUDGING and pk not in deferred
    }
    for trial in ready.values():
        trial.stage = TrialStage.MEASURED
    if not closed:
        _request_diagnoses(run, trials_to_diagnose)
    bulk_upsert(trials)


def _copy_scores_to_trials(
    run: GateRun, trials: dict[int, Trial], over_budget: Sequence[int]
) -> None:
    name_by_version_id = {
        pin.version_id: name for name, pin in run.standard.rules.pins.items() if pin.judge
    }
    for pk in over_budget:
        for name in trials[pk].measures.keys() & name_by_version_id.values():
            if trials[pk].measures[name][0] is None:
                record_measurement(
                    trials[pk], name, Measurement(), "Today's judging budget is spent."
                )
    for trial in trials.values():
        trial.judge_cost_usd = 0.0
    for score in Score.objects.filter(trace__in=trials).order_by("pk"):
        trial = trials[score.trace_id]
        trial.judge_cost_usd = sum_costs([trial.judge_cost_usd, score.cost_usd])
        name = name_by_version_id.get(score.version_id, "")
        if name in trial.measures and trial.stage == TrialStage.JUDGING:
            record_measurement(
                trial,
                name,
                Measurement(score.value, score.passed),
                _build_score_note(score),
                score.span_id or None,
            )
    for pk, diagnosis in Assessment.objects.filter(pk__in=trials).values_list("pk", "diagnosis"):
        trials[pk].cause = diagnosis or trials[pk].cause


def _build_score_note(score: Score) -> str:
    if score.value is None:
        return f"{score.state.replace('_', ' ').capitalize()}. {score.reason}".strip()
    unsupported_claim = next(
        (claim for claim in score.evidence if claim["verdict"] != "supported"), None
    )
    if unsupported_claim is None or unsupported_claim["text"] in score.reason:
        return score.reason
    return f"{score.reason} “{unsupported_claim['text']}” is {unsupported_claim['verdict']}."


def _request_diagnoses(run: GateRun, trials: dict[int, Trial]) -> None:
    """Request the missing metrics for the `trials` that failed a judged criterion.

    A diagnosis needs all four metrics. To limit cost, those that no criterion uses are only
    scored for failed trials.
    """
    rules = run.standard.rules
    failed = {
        pk: trial
        for pk, trial in trials.items()
        if any(
            criterion.evaluator in trial.measures
            and Measurement(*trial.measures[criterion.evaluator]).meets_criterion(criterion)
            is False
            for criterion in rules.table.criteria
            if rules.pins[criterion.evaluator].judge
        )
    }
    metric_evaluators = Evaluator.objects.filter(project=run.project_id, name__in=METRICS_BY_NAME)
    version_ids = {
        name: rules.pins[name].version_id if name in rules.pins else current_version_id
        for name, current_version_id in (
            metric_evaluators.values_list("name", "current") if failed else ()
        )
    }
    cases = load_masked_cases(run.standard.version, {trial.case_id for trial in failed.values()})
    requests = []
    for pk, trial in failed.items():
        case = cases[trial.case_id]
        if case and version_ids.keys() - trial.measures.keys():
            trial.stage = TrialStage.DIAGNOSING
            requests.append(
                build_judging_request(pk, list(filter(None, version_ids.values())), case)
            )
    if requests:
        enqueue_gate_jobs(run.project, requests)
