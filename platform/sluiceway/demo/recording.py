"""Record the agent's real spans on a simulated clock, so that two weeks take a second."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache

from opentelemetry import context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import SpanContext

from sluiceway_sdk.export import get_or_create_provider


class TraceRecording:
    """One trace. Its ids and times derive from `seed`, so sending it again is idempotent."""

    def __init__(self, seed: str, start: datetime, resource: Resource) -> None:
        self._random = random.Random(f"recording {seed}")
        self._resource = resource
        self._trace_id = self._random.getrandbits(128)
        self._started_spans: dict[int, tuple[SpanContext, int]] = {}
        self.now_ns = int(start.timestamp() * 1000) * 1_000_000
        self.spans: list[ReadableSpan] = []

    @property
    def trace_id(self) -> str:
        return f"{self._trace_id:032x}"

    def advance_clock(self, typical_seconds: float) -> None:
        self.now_ns += int(typical_seconds * self._random.lognormvariate(0, 0.3) * 1e9)

    def start_span(self, span: Span) -> None:
        self.advance_clock(0.0004)
        seeded_context = SpanContext(self._trace_id, self._random.getrandbits(64), is_remote=False)
        self._started_spans[span.context.span_id] = (seeded_context, self.now_ns)

    def end_span(self, span: ReadableSpan) -> None:
        self.advance_clock(0.0004)
        seeded_context, start_ns = self._started_spans[span.context.span_id]
        # A stack trace would expose this installation's file paths.
        events = [
            Event(
                event.name,
                {k: v for k, v in (event.attributes or {}).items() if k != "exception.stacktrace"},
                self.now_ns,
            )
            for event in span.events
        ]
        self.spans.append(
            ReadableSpan(
                name=span.name,
                context=seeded_context,
                parent=span.parent and self._started_spans[span.parent.span_id][0],
                resource=self._resource,
                attributes=span.attributes,
                events=events,
                kind=span.kind,
                status=span.status,
                start_time=start_ns,
                end_time=self.now_ns,
                instrumentation_scope=span.instrumentation_scope,
            )
        )


_current_recording: ContextVar[TraceRecording | None] = ContextVar("demo_recording", default=None)


@contextmanager
def record_trace(seed: str, start: datetime, resource: Resource) -> Iterator[TraceRecording]:
    _register_span_processor()
    recording = TraceRecording(seed, start, resource)
    token, context_token = _current_recording.set(recording), context.attach(context.Context())
    try:
        yield recording
    finally:
        context.detach(context_token)
        _current_recording.reset(token)


def advance_clock(typical_seconds: float) -> None:
    """Advance the simulated clock. Outside a recording, as in a gate run, do nothing."""
    if recording := _current_recording.get():
        recording.advance_clock(typical_seconds)


class _RecordingSpanProcessor(SpanProcessor):
    def on_start(self, span: Span, parent_context: context.Context | None = None) -> None:
        if recording := _current_recording.get():
            recording.start_span(span)

    def on_end(self, span: ReadableSpan) -> None:
        if recording := _current_recording.get():
            recording.end_span(span)


@cache
def _register_span_processor() -> None:
    get_or_create_provider().add_span_processor(_RecordingSpanProcessor())
