"""Derive each trace's assessment (metrics, diagnosis and verdict) from its scores."""

from collections.abc import Sequence

from evals.core.score_status import SampleRole, Visibility
from evals.core.trace_verdict import TraceVerdict, compute_trace_verdict, diagnose_trace
from evals.core.types import METRIC_NAMES, Metric
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.filters import compute_question_digest, matches_filter
from evals.scoring.models import Assessment, ReferenceSource, Score, TraceVerdictValue
from evals.scoring.pipeline.job_queue import load_deferred_evaluator_ids
from evals.scoring.pipeline.score_writer import TraceScoringState
from traces.models import TraceOrigin
from traces.trace_view import TraceView

_VERDICT_VALUES = {
    True: TraceVerdictValue.PASS,
    False: TraceVerdictValue.FAIL,
    None: TraceVerdictValue.NOT_JUDGED,
}


def assess_traces(catalog: EvaluatorCatalog, states: Sequence[TraceScoringState]) -> None:
    """Update the assessment of each of `states`, in memory.

    Call it after their jobs are updated, because a deferred job postpones a passing verdict.
    """
    scored_pks = [state.trace.pk for state in states if state.scores]
    deferred_ids = load_deferred_evaluator_ids(catalog, scored_pks)
    for state in states:
        _assess_trace(catalog, state, deferred_ids.get(state.trace.pk, set()))


def _assess_trace(
    catalog: EvaluatorCatalog, state: TraceScoringState, deferred_ids: set[int]
) -> None:
    trace, assessment = state.trace, state.assessment
    assessment.start_time, assessment.origin = trace.start_time, trace.origin
    assessment.question_digest = compute_question_digest(state.view.input)
    assessment.passed = [
        catalog.versions[int(version_id)].evaluator_id
        for version_id, value in assessment.checks.items()
        if value is not None
    ]
    displayed = [score for score in state.scores if score.visibility == Visibility.DISPLAYED]
    if state.is_new and not displayed and catalog.required_evaluator_ids and not trace.error:
        return  # The common case: no check failed, so there is no verdict until a judge has run.

    _set_score_fields(catalog, assessment, displayed)
    verdict = _diagnose_and_decide(catalog, state.view, displayed, deferred_ids)
    _set_verdict_fields(assessment, verdict, state.view)

    # Rates use the counted scores, and the deterministic ones, which are never sampled.
    counted = [
        score
        for score in state.scores
        if score.sample_role == SampleRole.COUNTED
        or (score.visibility == Visibility.DISPLAYED and score.judge_id is None)
    ]
    if counted != displayed:
        verdict = _diagnose_and_decide(catalog, state.view, counted, deferred_ids)
    _set_population_fields(catalog, state, verdict, counted)


def _diagnose_and_decide(
    catalog: EvaluatorCatalog, view: TraceView, scores: Sequence[Score], deferred_ids: set[int]
) -> TraceVerdict:
    evaluators, required_ids = catalog.evaluators, catalog.required_evaluator_ids
    deciding_scores = {
        evaluators[score.evaluator_id].name: score
        for score in scores
        if evaluators[score.evaluator_id].decides_verdict
    }
    required_names = {evaluators[pk].name for pk in required_ids}
    deferred_names = {
        evaluators[pk].name for pk in deferred_ids & required_ids
    } - deciding_scores.keys()
    diagnosis = diagnose_trace(view, deciding_scores, deferred_names)
    return compute_trace_verdict(view, deciding_scores, diagnosis, required_names, deferred_names)


def _get_metric_scores(catalog: EvaluatorCatalog, scores: Sequence[Score]) -> dict[str, Score]:
    by_name = {catalog.evaluators[score.evaluator_id].name: score for score in scores}
    return {name: score for name, score in by_name.items() if name in METRIC_NAMES}


def _set_score_fields(
    catalog: EvaluatorCatalog, assessment: Assessment, scores: Sequence[Score]
) -> None:
    assessment.passed += [score.evaluator_id for score in scores if score.passed]
    assessment.failed = [score.evaluator_id for score in scores if score.passed is False]
    assessment.reviewer_reference = any(
        score.reference_source == ReferenceSource.REVIEWER for score in scores
    )
    metric_scores = _get_metric_scores(catalog, scores)
    for metric in Metric:
        score = metric_scores.get(metric)
        setattr(assessment, metric, score.value if score else None)
    assessment.recall_is_estimate = any(score.estimate for score in metric_scores.values())


def _set_verdict_fields(assessment: Assessment, verdict: TraceVerdict, view: TraceView) -> None:
    assessment.verdict, assessment.diagnosis = _VERDICT_VALUES[verdict.passed], verdict.diagnosis
    assessment.cause, assessment.cannot_rule_out = verdict.cause, list(verdict.cannot_rule_out)
    assessment.reason = verdict.reason[:300]
    assessment.failing_span = assessment.failing_step = ""
    if verdict.passed is False:
        answer_span = view.model_calls[-1].span if view.model_calls else view.root
        span = view.spans_by_id.get(verdict.span_id, answer_span)
        tool_name = span.tool_name if span in view.tool_spans else ""
        assessment.failing_span = span.span_id
        assessment.failing_step = (verdict.step or tool_name or span.name)[:200]


def _set_population_fields(
    catalog: EvaluatorCatalog,
    state: TraceScoringState,
    verdict: TraceVerdict,
    scores: Sequence[Score],
) -> None:
    """Set the fields that rates use.

    `verdict` counts only if every required evaluator that applies to the trace is in `scores`:
    fewer evaluators detect fewer failures, which would bias the pass rate.
    """
    assessment, trace = state.assessment, state.trace
    probabilities = {
        score.evaluator_id: score.probability
        for score in scores
        if score.evaluator_id in catalog.required_evaluator_ids
    }
    lacks_required_score = any(
        matches_filter(catalog.evaluators[pk].filter, trace)
        for pk in catalog.required_evaluator_ids - probabilities.keys()
    )
    is_counted = (
        not lacks_required_score and verdict.is_complete and trace.origin == TraceOrigin.PRODUCTION
    )
    assessment.population_verdict = _VERDICT_VALUES[verdict.passed if is_counted else None]
    assessment.population_diagnosis = verdict.diagnosis if is_counted else ""
    assessment.probability = min(probabilities.values(), default=1.0)
    metric_scores = _get_metric_scores(catalog, scores)
    recall = metric_scores.get(Metric.CONTEXT_RECALL)
    correctness = metric_scores.get(Metric.CORRECTNESS)
    assessment.population_recall = recall.value if recall else None
    assessment.population_correctness = correctness.value if correctness else None
