"""Load `TraceFacts` from the rows and spans of traces."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator

from evals.core.diagnosis import Diagnosis
from evals.core.types import ScoreState
from evals.scoring.models import Assessment, Evaluator, Score, TraceVerdictValue
from evals.trends.trace_facts import (
    EvaluatorFacts,
    TraceFacts,
    VerdictFacts,
    count_guard_events,
    count_step_outcomes,
    extract_call_facts,
)
from traces.models import Trace, TraceOrigin
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

logger = logging.getLogger(__name__)

_PASSED_BY_VERDICT = {TraceVerdictValue.PASS.value: True, TraceVerdictValue.FAIL.value: False}
_DIAGNOSES_WITHOUT_CAUSE = ("", Diagnosis.HEALTHY, Diagnosis.UNDETERMINED)


def load_trace_facts(
    project_id: int, trace_pks: Collection[int]
) -> Iterator[tuple[int, TraceFacts]]:
    assessments = Assessment.objects.filter(pk__in=trace_pks).defer("checks").in_bulk()
    results = _load_evaluator_facts(project_id, assessments.values())
    traces = Trace.objects.filter(pk__in=list(assessments), origin=TraceOrigin.PRODUCTION)
    for batch in batch_by_size(list(traces.defer("input", "output"))):
        views = load_views(batch)
        for trace in batch:
            if not (view := views.get(trace.pk)):
                continue
            try:
                yield (
                    trace.pk,
                    _build_trace_facts(trace, view, assessments[trace.pk], results[trace.pk]),
                )
            # One unreadable trace must not block the project's aggregation permanently.
            except Exception:
                logger.exception(
                    "Failed to load trace %s; it is omitted from trends", trace.trace_id
                )


def _load_evaluator_facts(
    project_id: int, assessments: Collection[Assessment]
) -> dict[int, list[EvaluatorFacts]]:
    """Load evaluator results by trace. A judge's results are weighted, since it scores a sample."""
    deterministic_ids = set(
        Evaluator.objects.filter(project=project_id, current__judge=None).values_list(
            "pk", flat=True
        )
    )
    results: dict[int, list[EvaluatorFacts]] = defaultdict(list)
    for assessment in assessments:
        for passed, evaluator_ids in ((True, assessment.passed), (False, assessment.failed)):
            results[assessment.pk] += [
                EvaluatorFacts(str(evaluator_id), passed, 1)
                for evaluator_id in evaluator_ids
                if evaluator_id in deterministic_ids
            ]
    scores = (
        Score.objects.population()
        .filter(
            trace__in=[assessment.pk for assessment in assessments],
            state__in=[ScoreState.SCORED, ScoreState.JUDGE_ERROR],
        )
        .values_list("trace", "evaluator", "estimate", "passed", "probability")
    )
    for trace_pk, evaluator, is_estimate, score_passed, probability in scores:
        if score_passed is None or evaluator not in deterministic_ids:
            results[trace_pk].append(
                EvaluatorFacts(f"{evaluator}{'~' * is_estimate}", score_passed, 1 / probability)
            )
    return results


def _get_failure_cause(assessment: Assessment) -> str:
    """Return the cause shown in the trace list, unless it depends on scores excluded from rates."""
    diagnosis = assessment.population_diagnosis
    if diagnosis not in _DIAGNOSES_WITHOUT_CAUSE:
        return diagnosis
    return (diagnosis == assessment.diagnosis and assessment.cause) or Diagnosis.UNDETERMINED.value


def _build_trace_facts(
    trace: Trace, view: TraceView, assessment: Assessment, results: list[EvaluatorFacts]
) -> TraceFacts:
    passed = _PASSED_BY_VERDICT.get(assessment.population_verdict)
    tokens = (trace.input_tokens, trace.output_tokens)
    return TraceFacts(
        start_timestamp=int(trace.start_time.timestamp()),
        environment=trace.environment,
        release=trace.release,
        agent=trace.agent,
        models=sorted(trace.models),
        crashed=trace.error,
        milliseconds=round(trace.duration_ms, 1),
        cost_usd=trace.cost_usd,
        tokens=None if tokens == (None, None) else sum(filter(None, tokens)),
        calls=extract_call_facts(view),
        step_count=trace.steps,
        steps=count_step_outcomes(view, assessment.failing_span if passed is False else None),
        guards=count_guard_events(view),
        judgement=VerdictFacts(
            weight=1 / assessment.probability if passed is not None else 0,
            passed=passed,
            cause=_get_failure_cause(assessment) if passed is False else "",
            recall=assessment.population_recall,
            recall_is_estimate=assessment.recall_is_estimate or assessment.reviewer_reference,
            faithfulness=assessment.faithfulness,
        ),
        results=results,
    )
