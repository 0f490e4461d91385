"""Detect failures among newly assessed traces, and pass them with their causes to `assignment`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from evals.core.diagnosis import Diagnosis
from evals.scoring.models import Assessment, Job, TraceVerdictValue
from evals.triage import titles
from evals.triage.assignment import DetectedFailure, assign_modes
from evals.triage.clustering import FailureSignature, build_signature
from evals.triage.counters import lock_modes
from evals.triage.embedding import embed_with_cache
from evals.triage.models import FailureMode, FailureSource, Review, UngroupedTrace
from evals.triage.reviews import FAILURE_DIAGNOSES, load_latest_reviews
from sluiceway.common.locks import try_acquire_project_lock
from traces.dialects.span import SpanView
from traces.models import Feedback, Trace, TraceOrigin
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

BATCH_SIZE = 200
# How long a queued trace waits for a pending judge, whose diagnosis decides its mode.
JUDGE_WAIT_TIMEOUT = timedelta(minutes=2)
_IS_THUMB_FEEDBACK = Q(
    name__iregex=r"^(user[ _.-]?)?(thumbs?([ _-]?up([ _-]?down)?)?|feedback|liked?|helpful)$"
)
_IS_NEGATIVE = Q(value__lte=0) | Q(
    value=None, label__iregex=r"^((thumbs?[ _-]?)?down|negative|👎)$"
)
_TOOL_DIAGNOSES = (Diagnosis.TOOL_FAILURE, Diagnosis.LOOP)


@dataclass(frozen=True)
class _FailureCause:
    source: FailureSource
    cause: str
    step: str = ""
    span_id: str = ""

    @property
    def has_error_message(self) -> bool:
        return self.cause in (Diagnosis.TOOL_FAILURE, titles.CRASH)


def _query_thumbs_down() -> QuerySet[Feedback]:
    """Return thumbs-down feedback. Only a trace's latest thumb counts, as users can change it."""
    thumbs = Feedback.objects.filter(_IS_THUMB_FEEDBACK)
    later_thumbs = thumbs.filter(trace=OuterRef("trace"), pk__gt=OuterRef("pk"))
    return thumbs.filter(_IS_NEGATIVE, ~Exists(later_thumbs))


def enqueue_traces(project_id: int, trace_pks: Collection[int]) -> None:
    """Queue those of `trace_pks` that may have started or stopped failing. Most have not."""
    is_candidate = (
        Q(error=True)
        | Q(assessment__verdict=TraceVerdictValue.FAIL)
        | Q(occurrence__isnull=False)
        | Exists(_query_thumbs_down().filter(trace=OuterRef("pk")))
    )
    traces = Trace.objects.filter(is_candidate, pk__in=trace_pks, origin=TraceOrigin.PRODUCTION)
    UngroupedTrace.objects.bulk_create(
        UngroupedTrace(project_id=project_id, trace_id=pk)
        for pk in traces.values_list("pk", flat=True)
    )


def _query_due_rows() -> QuerySet[UngroupedTrace]:
    awaits_diagnosis = (
        Q(created_at__gt=timezone.now() - JUDGE_WAIT_TIMEOUT)
        & (
            Exists(Job.objects.filter(trace=OuterRef("trace"), deferred=False))
            | ~Exists(Assessment.objects.filter(trace=OuterRef("trace")))
        )
        & ~Exists(Assessment.objects.filter(trace=OuterRef("trace"), diagnosis__in=_TOOL_DIAGNOSES))
        & ~Exists(Trace.objects.filter(pk=OuterRef("trace"), error=True))
        & ~Exists(Review.objects.filter(trace=OuterRef("trace")))
    )
    return UngroupedTrace.objects.exclude(awaits_diagnosis)


@transaction.atomic
def group_next_batch(project_id: int) -> int:
    """Process up to `BATCH_SIZE` queue rows and return the count, or 0 if the lock is taken."""
    if not try_acquire_project_lock("group", project_id):
        return 0
    due_rows = _query_due_rows().filter(project=project_id).order_by("pk")
    queued_traces = dict(due_rows.values_list("pk", "trace")[:BATCH_SIZE])
    if not queued_traces:
        return 0
    failures = _load_failures(set(queued_traces.values()))
    with lock_modes(project_id):
        # Erasure deletes queue rows under this lock, so reloading them skips erased traces.
        remaining_rows = UngroupedTrace.objects.filter(pk__in=queued_traces)
        pks = set(remaining_rows.values_list("trace", flat=True))
        assign_modes(project_id, pks, [failure for failure in failures if failure.trace.pk in pks])
        remaining_rows.delete()
    return len(queued_traces)


def _load_failures(trace_pks: Collection[int]) -> list[DetectedFailure]:
    traces = Trace.objects.in_bulk(trace_pks)
    causes = _load_failure_causes(traces)
    signatures = {
        pk: build_signature(failure_cause.cause, failure_cause.step, traces[pk].input, error="")
        for pk, failure_cause in causes.items()
    }
    error_traces = [
        traces[pk] for pk, failure_cause in causes.items() if failure_cause.has_error_message
    ]
    for batch in batch_by_size(error_traces):
        for pk, view in load_views(batch).items():
            signatures[pk] = _build_error_signature(causes[pk], view) or signatures[pk]
    vectors = embed_with_cache([signature.embedding_text for signature in signatures.values()])
    return [
        DetectedFailure(traces[pk], causes[pk].source, signature, vector)
        for (pk, signature), vector in zip(signatures.items(), vectors, strict=True)
    ]


def _load_failure_causes(traces: Mapping[int, Trace]) -> dict[int, _FailureCause]:
    assessments = Assessment.objects.in_bulk(traces)
    reviews = load_latest_reviews(traces)
    thumbs = _query_thumbs_down().filter(trace__in=traces)
    thumbs_down_pks = set(thumbs.values_list("trace", flat=True))
    causes = {}
    for pk, trace in traces.items():
        if pk in reviews and reviews[pk].diagnosis:
            diagnosis = reviews[pk].diagnosis
            causes[pk] = _FailureCause(
                FailureSource.REVIEWER, diagnosis, _infer_failing_step(trace, diagnosis)
            )
        elif failure_cause := _detect_failure_cause(trace, assessments.get(pk)):
            causes[pk] = failure_cause
        elif pk in thumbs_down_pks:
            causes[pk] = _FailureCause(FailureSource.USER, titles.THUMBS_DOWN)
    return causes


def _detect_failure_cause(trace: Trace, assessment: Assessment | None) -> _FailureCause | None:
    if assessment and assessment.diagnosis in _TOOL_DIAGNOSES:
        return _FailureCause(
            FailureSource.ERROR,
            assessment.diagnosis,
            assessment.failing_step,
            assessment.failing_span,
        )
    if trace.error:
        return _FailureCause(FailureSource.ERROR, titles.CRASH)
    if assessment is None or assessment.verdict != TraceVerdictValue.FAIL:
        return None
    if assessment.cause == Diagnosis.RETRIEVAL_MISS:
        return _FailureCause(FailureSource.JUDGE, assessment.cause, assessment.failing_step)
    if assessment.cause in (*FAILURE_DIAGNOSES, Diagnosis.UNDETERMINED):
        # Use the agent as the step: the answer's span is named after the model, which can change.
        return _FailureCause(FailureSource.JUDGE, assessment.cause, trace.agent)
    return _FailureCause(FailureSource.JUDGE, titles.FAILED_CHECK, assessment.cause)


def _infer_failing_step(trace: Trace, diagnosis: str) -> str:
    """Return the step where `diagnosis` is most common, because a review specifies no step."""
    modes = FailureMode.objects.listed().filter(project=trace.project_id, cause=diagnosis)
    if diagnosis in _TOOL_DIAGNOSES:
        modes = modes.filter(step__in=trace.tools)
    elif diagnosis != Diagnosis.RETRIEVAL_MISS:
        return trace.agent
    return modes.order_by("-trace_count").values_list("step", flat=True).first() or ""


def _build_error_signature(
    failure_cause: _FailureCause, view: TraceView
) -> FailureSignature | None:
    span = view.spans_by_id.get(failure_cause.span_id) or _find_error_origin(view)
    if span is None:
        return None
    message = span.error_message or span.output or "no message"
    return build_signature(failure_cause.cause, failure_cause.step or span.name, "", message)


def _find_error_origin(view: TraceView) -> SpanView | None:
    """Return the last failed span with no failed child, since errors propagate to parent spans."""
    failed_spans = [span for span in view.spans if span.error]
    parent_ids = {span.parent_id for span in failed_spans}
    origin_spans = [span for span in failed_spans if span.span_id not in parent_ids]
    return max(origin_spans, key=lambda span: span.end_ns, default=None)
