"""Collects the spans that trials create in this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision, Sampler, SamplingResult
from opentelemetry.trace import Span as ApiSpan
from opentelemetry.trace import SpanKind, StatusCode, TraceState

from sluiceway_sdk.attributes import GATE_RUN
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.export import get_or_create_provider
from sluiceway_sdk.replay import BLOCK_SIDE_EFFECTS_TRACE_STATE
from sluiceway_sdk.spans import SPAN_KIND_ATTRIBUTE

AGENT_ATTRIBUTE_PREFIXES = ("gen_ai.", "openinference.", "llm.", "tool.", "traceloop.")


@dataclass
class TrialTrace:
    root: ApiSpan
    trace_id: int
    started_span_count: int = 1
    # If set, why some of the agent's spans may be missing, which makes the trace inconclusive.
    missing_spans_reason: str = ""


class _BlockSideEffectsSampler(Sampler):
    """Samples every span, and marks its trace state as blocking side effects.

    Only a sampler can set a root span's trace state, which all descendants inherit.
    """

    def should_sample(self, *arguments: Any, **options: Any) -> SamplingResult:
        result = ALWAYS_ON.should_sample(*arguments, **options)
        return SamplingResult(
            result.decision, result.attributes, TraceState([BLOCK_SIDE_EFFECTS_TRACE_STATE])
        )

    def get_description(self) -> str:
        return "always on, without side effects"


class TrialSpanCollector(SpanProcessor):
    """Buffers and counts each trial's spans, so the server can tell when it has them all."""

    def __init__(
        self, run_id: int, release: str, *, in_process: bool, block_side_effects: bool
    ) -> None:
        self._run_id = str(run_id)
        self._traces: dict[int, TrialTrace] = {}
        self._open_spans: dict[int, Span] = {}
        # The name of an agent span that belongs to no trial.
        self.orphan_span_name = ""
        self._ended_spans: list[ReadableSpan] = []
        self._lock = threading.Lock()
        # Root spans use a separate provider, so the agent's sampler and limits do not apply.
        resource_attributes = {"service.name": "sluiceway-gate", "service.version": release}
        root_provider = TracerProvider(
            _BlockSideEffectsSampler() if block_side_effects else ALWAYS_ON,
            Resource(resource_attributes if release else {"service.name": "sluiceway-gate"}),
            shutdown_on_exit=False,
            span_limits=SpanLimits(max_span_attribute_length=SpanLimits.UNSET),
        )
        root_provider.add_span_processor(self)
        self._tracer = root_provider.get_tracer("sluiceway_sdk.gate")
        self._agent_provider = _get_agent_provider() if in_process else None
        if self._agent_provider:
            self._agent_provider.add_span_processor(self)

    @contextmanager
    def start_trial(self, name: str) -> Iterator[TrialTrace]:
        attributes = {SPAN_KIND_ATTRIBUTE: "CHAIN", GATE_RUN: self._run_id}
        with self._tracer.start_as_current_span(name, Context(), attributes=attributes) as root:
            trace = TrialTrace(root, root.get_span_context().trace_id)
            if not root.is_recording():
                raise SluicewayError("Unset OTEL_SDK_DISABLED: the gate judges the agent's spans.")
            if not self._is_sampled(trace):
                trace.missing_spans_reason = (
                    "The agent's sampler dropped its spans. Use a parent-based sampler."
                )
            with self._lock:
                self._traces[trace.trace_id] = trace
            yield trace

    def _is_sampled(self, trace: TrialTrace) -> bool:
        if self._agent_provider is None:
            return True
        sampling = self._agent_provider.sampler.should_sample(None, trace.trace_id, "agent")
        return sampling.decision is not Decision.DROP

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        with self._lock:
            trace = self._traces.get(span.context.trace_id)
            if trace:
                trace.started_span_count += 1
                self._open_spans[span.context.span_id] = span
        if trace:
            # The agent's own exporter may send this span before the root arrives.
            span.set_attribute(GATE_RUN, self._run_id)

    def on_end(self, span: ReadableSpan) -> None:
        with self._lock:
            if span.context.trace_id in self._traces:
                self._ended_spans.append(span)
                self._open_spans.pop(span.context.span_id, None)
            elif self._traces and _is_agent_span(span):
                self.orphan_span_name = span.name

    def end_open_spans(self) -> None:
        """End all open spans, so that they are exported: a forbidden call counts once started."""
        with self._lock:
            open_spans = list(self._open_spans.values())
        for span in open_spans:
            span.set_status(StatusCode.ERROR, "It had not ended when the run did.")
            span.end()

    def pop_ended_spans(self) -> list[ReadableSpan]:
        with self._lock:
            ended_spans, self._ended_spans = self._ended_spans, []
        return ended_spans

    def close(self) -> None:
        """Discard all state, since a processor cannot be removed from its provider."""
        with self._lock:
            self._traces, self._open_spans, self._ended_spans = {}, {}, []


def _get_agent_provider() -> TracerProvider:
    try:
        return get_or_create_provider()
    except TypeError as error:
        raise SluicewayError(str(error)) from None


def _is_agent_span(span: ReadableSpan) -> bool:
    """Return whether `span` is a tool, retriever or model call, or an internal root span."""
    if span.kind is SpanKind.INTERNAL and span.parent is None:
        return True
    return any(key.startswith(AGENT_ATTRIBUTE_PREFIXES) for key in span.attributes or ())
