"""`TraceView`: one representation of a trace, independent of the instrumentation library.

`normalize_trace` eagerly computes only what the summary row needs. Messages, passages and tool
calls are parsed on first access.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from sluiceway_sdk import attributes
from traces.cost_calculation import LIST_PRICES, PriceBook
from traces.dialects import KNOWN_KEYS, build_read_plan
from traces.dialects.attributes import convert_value, to_text
from traces.dialects.calls import (
    ModelCall,
    find_model_calls,
    find_tool_calls,
    find_tool_spans,
    iter_ancestors,
    list_tool_requests,
)
from traces.dialects.input_output import (
    InputOutputExtractor,
    find_first_user_facing_call,
    is_auxiliary_span,
)
from traces.dialects.span import RETRIEVAL_KINDS, SpanView
from traces.dialects.types import ChatMessage, Passage, SpanKind, ToolCall

OtlpSpan = tuple[Span, Resource, InstrumentationScope]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(eq=False)
class TraceView:
    trace_id: str
    spans: list[SpanView] = field(repr=False)  # in start order
    spans_by_id: dict[str, SpanView] = field(repr=False)
    root: SpanView  # the top-level span, until the real root arrives
    has_root: bool
    start_ns: int
    end_ns: int
    model_calls: list[ModelCall] = field(repr=False)
    tool_spans: list[SpanView] = field(repr=False)
    error: bool = False  # the whole run failed, not only one step
    input: str | None = None
    output: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    environment: str | None = None
    release: str | None = None
    agent: str | None = None
    reference: str | None = None
    gate_run: str | None = None
    task_id: str | None = None
    models: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # None unless every call could be priced
    steps: int = 0

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def span_count(self) -> int:
        return len(self.spans)

    @property
    def llm_calls(self) -> int:
        return len(self.model_calls)

    @property
    def start_time(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.start_ns // 1000)

    @property
    def duration_ms(self) -> float:
        return (self.end_ns - self.start_ns) / 1e6

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        return find_tool_calls(self.tool_spans, self.model_calls)

    @cached_property
    def passages(self) -> list[Passage] | None:
        """The retrieved passages, deduplicated: [] if there were none, None if not captured."""
        retriever_spans = [
            span
            for span in self.spans
            if span.kind in RETRIEVAL_KINDS and span.passages is not None
        ]
        # The outermost retriever returns what the model saw; nested ones return only candidates.
        outermost_spans = [
            span
            for span in retriever_spans
            if not any(
                ancestor.passages is not None for ancestor in iter_ancestors(span, self.spans_by_id)
            )
        ]
        if not retriever_spans:
            return None
        unique: dict[str, Passage] = {}
        for span in outermost_spans:
            for passage in span.passages or ():
                unique.setdefault(passage.text, passage)
        return list(unique.values())

    @property
    def contexts(self) -> list[str] | None:
        return None if self.passages is None else [passage.text for passage in self.passages]

    @cached_property
    def step_spans(self) -> list[SpanView]:
        """One span for each model call, tool call and retrieval, in start order."""
        steps = [call.span for call in self.model_calls] + self.tool_spans
        steps += _filter_retrieval_steps(
            [span for span in self.spans if span.kind is SpanKind.RETRIEVER], self.spans_by_id
        )
        return sorted(steps, key=attrgetter("start_ns"))

    @cached_property
    def history(self) -> list[ChatMessage]:
        """The user and assistant messages before this turn's question."""
        call = find_first_user_facing_call(self.model_calls, self.spans_by_id)
        messages = [
            message
            for message in (call.input_messages if call else ())
            if message.role in ("user", "assistant") and message.text
        ]
        user_indexes = [index for index, message in enumerate(messages) if message.role == "user"]
        return messages[: user_indexes[-1]] if user_indexes else []

    @property
    def incomplete(self) -> bool:
        """Whether the sender dropped attributes or events, so that content may be missing."""
        return any(span.dropped_attributes or span.dropped_events for span in self.spans)

    def to_dict(self) -> dict[str, Any]:
        """Return the trace's main fields as JSON values. A field that no span has is None."""
        names = (
            *("trace_id", "span_count", "input", "output", "session_id", "user_id", "models"),
            *("llm_calls", "input_tokens", "output_tokens"),
        )
        calls = [
            {"name": call.name, "arguments": call.arguments, "error": call.error}
            for call in self.tool_calls
        ]
        non_null_calls = [
            {key: value for key, value in call.items() if value is not None} for call in calls
        ]
        return {name: getattr(self, name) for name in names} | {
            "tool_calls": non_null_calls,
            "contexts": self.contexts or [],
            "contexts_captured": self.contexts is not None,
        }


def normalize_trace(
    spans: Iterable[OtlpSpan], logs: Iterable[LogRecord] = (), prices: PriceBook = LIST_PRICES
) -> TraceView:
    """Build a view from `spans` (at least one) and `logs`. Order and duplicates do not matter."""
    by_id = _build_span_views(spans, logs)
    ordered = sorted(by_id.values(), key=attrgetter("start_ns", "end_ns", "span_id"))
    if not ordered[0].start_ns:
        _fill_missing_timestamps(ordered)
    by_kind: dict[SpanKind, list[SpanView]] = {}
    top_level_spans = []
    for span in ordered:
        by_kind.setdefault(span.kind, []).append(span)
        if span.parent_id not in by_id:
            top_level_spans.append(span)
    root = (
        top_level_spans[0]
        if len(top_level_spans) == 1
        else min(top_level_spans or ordered, key=_get_root_sort_key)
    )
    trace = TraceView(
        trace_id=root.proto.trace_id.hex(),
        spans=ordered,
        spans_by_id=by_id,
        root=root,
        has_root=root.parent_id is None,
        start_ns=ordered[0].start_ns,
        end_ns=max(map(attrgetter("end_ns"), ordered)),
        model_calls=find_model_calls(by_kind.get(SpanKind.LLM, []), by_id),
        tool_spans=find_tool_spans(by_kind.get(SpanKind.TOOL, []), by_id),
    )
    # One of several orphan spans covers only part of the run, so it cannot act as the root.
    effective_root = root if trace.has_root or len(top_level_spans) == 1 else None
    trace.error = effective_root is not None and effective_root.error
    labels = _apply_labels(trace)
    extractor = InputOutputExtractor(
        effective_root, by_kind.get(SpanKind.AGENT, []), trace.model_calls, by_id
    )
    trace.input = extractor.find_question(labels.get("question"))
    trace.output = extractor.find_answer(labels.get("answer"))
    _compute_totals(trace, by_kind, prices)
    return trace


def _build_span_views(spans: Iterable[OtlpSpan], logs: Iterable[LogRecord]) -> dict[str, SpanView]:
    logs_by_span: dict[bytes, list[LogRecord]] = {}
    for log in {log.SerializeToString(deterministic=True): log for log in logs}.values():
        logs_by_span.setdefault(log.span_id, []).append(log)
    by_id: dict[str, SpanView] = {}
    for proto, resource, scope in spans:
        span_logs = logs_by_span.get(proto.span_id, ()) if logs_by_span else ()
        span = SpanView(proto, resource, scope, span_logs)
        by_id.setdefault(span.span_id, span)
    return by_id


def _fill_missing_timestamps(ordered: list[SpanView]) -> None:
    """Give untimed spans the first start time, or retention would delete the trace as from 1970."""
    first_ns = next((span.start_ns for span in ordered if span.start_ns), 0)
    for span in ordered:
        if not span.start_ns:
            span.start_ns = span.end_ns = first_ns


def _get_root_sort_key(span: SpanView) -> tuple[bool, int]:
    return span.parent_id is not None, span.start_ns - span.end_ns


def _apply_labels(trace: TraceView) -> dict[str, Any]:
    """Set each trace label from the root, else the first span that has it, else the resource."""
    root = trace.root
    labels: dict[str, Any] = {}
    for span in (root, *trace.spans):
        for label in span.labels:
            if labels.get(label) is None:
                labels[label] = span.read_first_source(getattr(span.sources, label))
    resource = {pair.key: pair.value for pair in root.resource_proto.attributes}
    sources, resource_labels = build_read_plan(KNOWN_KEYS.intersection(resource))
    for label in resource_labels:
        for key in getattr(sources, label):
            if labels.get(label) is None and isinstance(key, str):
                labels[label] = convert_value(resource[key])
    for label, value in labels.items():
        if label not in ("question", "answer"):
            setattr(trace, label, to_text(value) or None)
    trace.agent = trace.agent or _get_default_agent(root, resource.get("service.name"))
    return labels


def _get_default_agent(root: SpanView, service: AnyValue | None) -> str | None:
    if root.kind is SpanKind.AGENT:
        return root.name
    name = None if service is None else to_text(convert_value(service))
    return name if name and not name.startswith("unknown_service") else None


def _compute_totals(
    trace: TraceView, by_kind: dict[SpanKind, list[SpanView]], prices: PriceBook
) -> None:
    calls = trace.model_calls
    trace.models = list(dict.fromkeys(filter(None, [call.model for call in calls])))
    billed_calls = [call for call in calls if call.usage or not call.span.error]
    if not any(call.usage for call in calls):
        billed_calls = _find_aggregate_usage(trace) or billed_calls
    if usages := [call.usage for call in billed_calls if call.usage]:
        trace.input_tokens = sum([usage.input for usage in usages])
        trace.output_tokens = sum([usage.output for usage in usages])
    if embeddings := [
        span
        for span in by_kind.get(SpanKind.EMBEDDING, ())
        if span.sources.input_tokens or span.sources.usage
    ]:
        billed_calls += find_model_calls(embeddings, trace.spans_by_id)
    costs = [_compute_call_cost(call, prices) for call in billed_calls]
    if costs and None not in costs:
        trace.cost_usd = sum(filter(None, costs), 0.0)

    tools = [span.tool_name for span in trace.tool_spans]
    tools = tools or [request.name for _, request in list_tool_requests(calls)]
    trace.tools = list(dict.fromkeys(tools))
    guarded_step_ids = {
        to_text(span.get(attributes.STEP_ID))
        for span in by_kind.get(SpanKind.CHAIN, ())
        if attributes.STEP_ID in span.values and span.get(attributes.GUARD) == "step"
    }
    retrievals = _filter_retrieval_steps(by_kind.get(SpanKind.RETRIEVER, []), trace.spans_by_id)
    trace.steps = len(guarded_step_ids) or len(calls) + len(tools) + len(retrievals)


def _find_aggregate_usage(trace: TraceView) -> list[ModelCall]:
    """Return the outermost spans that report usage, for traces whose model spans report none."""
    return [
        ModelCall(span)
        for span in trace.spans
        if span.kind is not SpanKind.EMBEDDING
        and span.usage
        and not any(ancestor.usage for ancestor in iter_ancestors(span, trace.spans_by_id))
    ]


def _compute_call_cost(call: ModelCall, prices: PriceBook) -> float | None:
    span = call.span
    if call.usage:
        span.cost_usd = prices.compute_cost(call.model, call.usage, span.provider, span.start_ns)
    return span.cost_usd


def _filter_retrieval_steps(
    retrievers: list[SpanView], by_id: dict[str, SpanView]
) -> list[SpanView]:
    """Exclude retrievers inside a tool or another retriever, which belong to that step."""
    return [span for span in retrievers if not is_auxiliary_span(span, by_id)]
