"""Summarise the SDK's runtime guards in a trace: retries, fallbacks, rollbacks and replays."""

from collections import Counter
from dataclasses import dataclass

from sluiceway_sdk import attributes
from sluiceway_sdk.attributes import AttemptCause, EffectOutcome, GuardOutcome
from traces.dialects.calls import iter_ancestors
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind
from traces.trace_view import TraceView


@dataclass(frozen=True)
class GuardMarker:
    label: str
    tone: str
    meaning: str = ""


_CAUSE_MARKERS = {
    AttemptCause.RETRY: GuardMarker("retry", "warn", "The step was retried"),
    AttemptCause.FALLBACK: GuardMarker(
        "fallback", "warn", "The step fell back to a stronger model"
    ),
    AttemptCause.ROLLBACK: GuardMarker(
        "rollback", "warn", "The step ran again from the last valid checkpoint"
    ),
}
_EFFECT_MARKERS = {
    EffectOutcome.REPLAYED: GuardMarker(
        "replay", "accent", "The stored result was returned, and the side effect did not run again"
    ),
    EffectOutcome.RESENT: GuardMarker(
        "resent", "warn", "The outcome was unknown, so it was resent with the same idempotency key"
    ),
    EffectOutcome.IN_DOUBT: GuardMarker(
        "in doubt", "bad", "It is unknown whether the side effect was applied"
    ),
    EffectOutcome.NOT_DONE: GuardMarker(
        "not done", "bad", "The side effect failed and was not applied"
    ),
    EffectOutcome.REFUSED: GuardMarker(
        "refused", "bad", "The idempotency key is in use, or was used with different arguments"
    ),
}
_OUTCOME_MARKERS = {
    GuardOutcome.RESCUED: GuardMarker("rescued", "good"),
    GuardOutcome.FAILED: GuardMarker("gave up", "bad", "Every attempt was rejected"),
}
_MARKERS_BY_ATTRIBUTE = (
    (attributes.ATTEMPT_CAUSE, _CAUSE_MARKERS),
    (attributes.EFFECT_OUTCOME, _EFFECT_MARKERS),
    (attributes.GUARD_OUTCOME, _OUTCOME_MARKERS),
)
_REJECTED_MARKER = GuardMarker("rejected", "bad")


def get_guard_marker(span: SpanView) -> GuardMarker | None:
    if span.kind is not SpanKind.CHAIN:
        return None
    for key, markers in _MARKERS_BY_ATTRIBUTE:
        if key in span.values:
            return next((marker for name, marker in markers.items() if name == span.get(key)), None)
    return _REJECTED_MARKER if attributes.ATTEMPT_REJECTION in span.values else None


def _sort_chronologically(view: TraceView) -> list[SpanView]:
    """Sort spans by start time, but a rescued or failed guard by end time.

    A guard's span starts before its attempts, but its outcome follows them.
    """
    return sorted(
        view.spans,
        key=lambda span: (
            span.end_ns if get_guard_marker(span) in _OUTCOME_MARKERS.values() else span.start_ns
        ),
    )


@dataclass(frozen=True)
class GuardIntervention:
    span_id: str
    step: str
    mark: GuardMarker
    because: str | None
    model: str | None
    rejection: str | None


@dataclass(frozen=True)
class GuardReport:
    interventions: list[GuardIntervention]
    counts: dict[str, int]
    extra_calls: int
    extra_cost_usd: float | None
    resumed: bool


def build_guard_report(view: TraceView) -> GuardReport | None:
    marked_spans = [
        (span, marker) for span in _sort_chronologically(view) if (marker := get_guard_marker(span))
    ]
    resumed = any(span.get(attributes.TASK_RESUMED) is True for span in view.spans)
    if not marked_spans and not resumed:
        return None
    extra_spans = [
        call.span
        for call in view.model_calls
        if any(
            attributes.ATTEMPT_CAUSE in ancestor.values
            for ancestor in iter_ancestors(call.span, view.spans_by_id)
        )
    ]
    costs = [span.cost_usd for span in extra_spans]
    return GuardReport(
        interventions=_build_interventions(view, marked_spans),
        counts=dict(
            Counter(marker.label for _, marker in marked_spans if marker is not _REJECTED_MARKER)
        ),
        extra_calls=len(extra_spans),
        extra_cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
        resumed=resumed,
    )


def _build_interventions(
    view: TraceView, marked_spans: list[tuple[SpanView, GuardMarker]]
) -> list[GuardIntervention]:
    """Build the interventions. An attempt's reason is the rejection of its guard's previous one."""
    last_rejection: dict[str | None, str | None] = {}
    interventions = []
    for span, marker in marked_spans:
        rejection = _get_text_attribute(span, attributes.ATTEMPT_REJECTION)
        if marker.meaning:
            span_path = (span, *iter_ancestors(span, view.spans_by_id))
            reason = (
                last_rejection.get(span.parent_id) if marker in _CAUSE_MARKERS.values() else None
            )
            if failed_step := _get_inherited_attribute(span_path[:2], attributes.ROLLBACK_FROM):
                reason = reason or f"step {failed_step} failed"
            step = _get_inherited_attribute(span_path, attributes.STEP_ID) or span.name
            model = _get_text_attribute(span, attributes.ROUTE_MODEL)
            interventions.append(
                GuardIntervention(span.span_id, step, marker, reason, model, rejection)
            )
        if rejection:
            last_rejection[span.parent_id] = rejection
    return interventions


def _get_inherited_attribute(span_path: tuple[SpanView, ...], key: str) -> str | None:
    return next(filter(None, (_get_text_attribute(span, key) for span in span_path)), None)


def _get_text_attribute(span: SpanView, key: str) -> str | None:
    return str(span.get(key)) if key in span.values else None


@dataclass(frozen=True)
class GuardedStep:
    name: str
    span_id: str
    duration_ms: float
    failed: bool
    marks: list[GuardMarker]


def build_guarded_steps(view: TraceView) -> list[GuardedStep]:
    """Return each execution of a step, or of an effect outside any step, with its markers."""
    steps: dict[str, GuardedStep] = {}
    for span in _sort_chronologically(view):
        marker = get_guard_marker(span)
        if marker is None and attributes.STEP_ID not in span.values:
            continue
        span_path = (span, *iter_ancestors(span, view.spans_by_id))
        step_span = next(
            (ancestor for ancestor in reversed(span_path) if attributes.STEP_ID in ancestor.values),
            span,
        )
        name = _get_text_attribute(step_span, attributes.STEP_ID) or step_span.name
        step = steps.setdefault(
            step_span.span_id,
            GuardedStep(name, step_span.span_id, step_span.duration_ms, step_span.error, []),
        )
        if marker and marker is not _REJECTED_MARKER:
            step.marks.append(marker)
    return list(steps.values())
