"""Find model calls and tool calls, counting each once even if several spans describe it."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, takewhile

from traces.dialects.attributes import to_text
from traces.dialects.span import SpanView
from traces.dialects.types import ChatMessage, SpanKind, TokenUsage, ToolCall, ToolRequest

# A model span nested in one of these kinds is a separate call, not a layer of the enclosing call.
_BOUNDARY_KINDS = (
    SpanKind.TOOL,
    SpanKind.AGENT,
    SpanKind.RETRIEVER,
    SpanKind.GUARDRAIL,
    SpanKind.EVALUATOR,
)
# Bounds the ancestor traversal when parent ids form a cycle or a very long chain.
_MAX_ANCESTORS = 64


class ModelCall:
    """One request to a model. `layers` are the spans that describe it, innermost first."""

    __slots__ = ("layers", "span", "usage")

    def __init__(self, span: SpanView) -> None:
        self.span = span
        self.layers = [span]
        self.usage: TokenUsage | None = span.usage

    def add_layer(self, span: SpanView) -> None:
        self.layers.append(span)
        if span.usage and (self.usage is None or sum(span.usage[2:]) > sum(self.usage[2:])):
            self.span, self.usage = span, span.usage

    @property
    def model(self) -> str | None:
        if len(self.layers) == 1:
            return self.span.model
        # A response's model name is the requested name plus a version, so prefer the longest.
        return max(filter(None, (layer.model for layer in self.layers)), key=len, default=None)

    @property
    def input_messages(self) -> list[ChatMessage]:
        return next(filter(None, (layer.input_messages for layer in self.layers)), [])

    @property
    def output_messages(self) -> list[ChatMessage]:
        return next(filter(None, (layer.output_messages for layer in self.layers)), [])


def iter_ancestors(span: SpanView, spans_by_id: Mapping[str, SpanView]) -> Iterator[SpanView]:
    parent = spans_by_id.get(span.parent_id or "")
    for _ in range(_MAX_ANCESTORS):
        if parent is None or parent is span:
            return
        yield parent
        parent = spans_by_id.get(parent.parent_id or "")


def find_model_calls(spans: list[SpanView], spans_by_id: Mapping[str, SpanView]) -> list[ModelCall]:
    """Merge the model `spans` (in start order) that wrap one another or report the same call."""
    children_by_wrapper: dict[str, list[SpanView]] = {}
    for span in spans:
        parent = spans_by_id.get(span.parent_id or "")
        if (
            parent
            and parent.kind not in _BOUNDARY_KINDS
            and (wrapper := _find_wrapper(span, spans_by_id))
        ):
            children_by_wrapper.setdefault(wrapper.span_id, []).append(span)
    calls: list[ModelCall] = []
    for span in spans:
        if span.span_id not in children_by_wrapper:
            call = ModelCall(span)
            if children_by_wrapper:
                _add_wrappers(call, children_by_wrapper, spans_by_id)
            calls.append(call)
    has_overlap = any(
        current.span.start_ns < previous.span.end_ns for previous, current in pairwise(calls)
    )
    return _merge_duplicate_calls(calls) if has_overlap else calls


def _find_wrapper(span: SpanView, spans_by_id: Mapping[str, SpanView]) -> SpanView | None:
    for ancestor in iter_ancestors(span, spans_by_id):
        if ancestor.kind is span.kind:
            return ancestor
        if ancestor.kind in _BOUNDARY_KINDS:
            break
    return None


def _add_wrappers(
    call: ModelCall,
    children_by_wrapper: Mapping[str, list[SpanView]],
    spans_by_id: Mapping[str, SpanView],
) -> None:
    """Add the wrapping spans of `call` as layers.

    A wrapper around retries describes the last attempt. A wrapper around several calls with usage
    reports their sum, and is not a layer.
    """
    inner = call.span
    for _ in range(_MAX_ANCESTORS):
        wrapper = _find_wrapper(inner, spans_by_id)
        if wrapper is None:
            return
        siblings = children_by_wrapper[wrapper.span_id]
        if siblings[-1] is not inner or any(sibling.usage for sibling in siblings[:-1]):
            return
        call.add_layer(wrapper)
        inner = wrapper


def _merge_duplicate_calls(calls: list[ModelCall]) -> list[ModelCall]:
    """Merge calls that two libraries both reported: they overlap, with equal ids or tokens."""
    merged: list[ModelCall] = []
    seen: dict[object, list[ModelCall]] = defaultdict(list)
    for call in calls:
        span = call.span
        response_id = to_text(span.read_first_source(span.sources.response_id))
        keys = [key for key in (response_id, call.usage and call.usage[:2]) if key]
        candidates = (other for key in keys for other in seen[key][-16:])
        duplicate = next(
            (other for other in candidates if _is_duplicate_call(other, span, response_id)), None
        )
        if duplicate:
            for layer in call.layers:
                duplicate.add_layer(layer)
        else:
            merged.append(call)
            for key in keys:
                seen[key].append(call)
    return merged


def _is_duplicate_call(call: ModelCall, span: SpanView, response_id: str | None) -> bool:
    if span.start_ns >= max(layer.end_ns for layer in call.layers):
        return False
    ids = {to_text(layer.read_first_source(layer.sources.response_id)) for layer in call.layers} - {
        None
    }
    if response_id and ids:
        # Test servers and proxies reuse response ids, so two spans of one library are two calls.
        emitters = {(layer.scope.name, layer.name) for layer in call.layers}
        return response_id in ids and (span.scope.name, span.name) not in emitters
    return all(layer.scope.name != span.scope.name for layer in call.layers)


def find_tool_spans(spans: list[SpanView], spans_by_id: Mapping[str, SpanView]) -> list[SpanView]:
    """Deduplicate tool `spans`. If two libraries trace one call, keep the inner or later span."""
    duplicate_ids = set()
    for span in spans:
        parent = spans_by_id.get(span.parent_id or "")
        if parent is not None and parent.kind is not SpanKind.AGENT:
            outer = _find_wrapper(span, spans_by_id)
            if outer and outer.tool_name == span.tool_name and not _is_recursion(outer, span):
                duplicate_ids.add(outer.span_id)
    latest: dict[tuple[str, str], SpanView] = {}
    for span in spans:
        if span.sources.tool_call_id and (call_id := _get_tool_call_id(span)):
            duplicate = latest.get((span.tool_name, call_id))
            if (
                duplicate
                and span.start_ns < duplicate.end_ns
                and span.scope.name != duplicate.scope.name
            ):
                duplicate_ids.add(duplicate.span_id)
            latest[span.tool_name, call_id] = span
    return [span for span in spans if span.span_id not in duplicate_ids] if duplicate_ids else spans


def _get_tool_call_id(span: SpanView) -> str | None:
    return to_text(span.read_first_source(span.sources.tool_call_id))


def _is_recursion(outer: SpanView, inner: SpanView) -> bool:
    return outer.scope.name == inner.scope.name and outer.input != inner.input


def list_tool_requests(calls: list[ModelCall]) -> list[tuple[ModelCall, ToolRequest]]:
    """Return the tool requests in the outputs of `calls`. Inputs only repeat earlier turns."""
    return [
        (call, request)
        for call in calls
        for message in call.output_messages
        for request in message.tool_requests
    ]


def find_tool_calls(tool_spans: list[SpanView], calls: list[ModelCall]) -> list[ToolCall]:
    """Return the tool calls that have spans, and those inferred from the model's messages."""
    requests = list_tool_requests(calls)
    # Start times may have millisecond resolution, so ties are ordered as the model requested them.
    request_order = {request.id: index for index, (_, request) in enumerate(requests) if request.id}
    ordered = sorted(
        tool_spans,
        key=lambda span: (span.start_ns, request_order.get(_get_tool_call_id(span) or "", 0)),
    )
    traced = [span.tool_call for span in ordered if span.tool_call]
    if not requests:
        return traced
    names = {call.name for call in traced}
    untraced = [(call, request) for call, request in requests if request.name not in names]
    results = _collect_tool_results(calls) if untraced else {}
    inferred = []
    for call, request in untraced:
        result = results[request.id].popleft() if results.get(request.id) else None
        # If tools are instrumented, a request with neither a span nor a result never ran.
        if result is not None or not traced:
            end_ns = call.span.end_ns
            inferred.append(
                ToolCall(
                    request.name, request.arguments, result, None, call.span.span_id, end_ns, end_ns
                )
            )
    named_calls = _fill_argument_names(traced, [request for _, request in requests])
    return sorted(inferred + named_calls, key=lambda call: call.start_ns)


def _collect_tool_results(calls: list[ModelCall]) -> dict[str | None, deque[str]]:
    """Return the new tool results in each call's input, by call id. Ids may repeat or be None."""
    results: dict[str | None, deque[str]] = defaultdict(deque)
    for call in calls[1:]:
        new_messages = list(
            takewhile(lambda message: message.role != "assistant", reversed(call.input_messages))
        )
        for message in reversed(new_messages):
            if message.role == "tool":
                results[message.tool_call_id].append(message.text)
    return results


def _fill_argument_names(traced: list[ToolCall], requests: list[ToolRequest]) -> list[ToolCall]:
    """Name the arguments of `traced` from `requests`. Decorators may record positions, or none."""
    call_counts = Counter(call.name for call in traced)
    request_counts = Counter(request.name for request in requests)
    pending_requests: dict[str, list[ToolRequest]] = defaultdict(list)
    for request in reversed(requests):
        if call_counts[request.name] == request_counts[request.name]:
            pending_requests[request.name].append(request)
    named_calls = []
    for call in traced:
        requested_arguments = (
            pending_requests[call.name].pop().arguments if pending_requests[call.name] else None
        )
        if requested_arguments is not None and _lacks_argument_names(
            call, list(requested_arguments.values())
        ):
            call = replace(call, arguments=requested_arguments)
        named_calls.append(call)
    return named_calls


def _lacks_argument_names(call: ToolCall, requested_values: list[object]) -> bool:
    if call.arguments is None:
        return True
    positional = call.arguments.get("args")
    if type(positional) is list:
        passed_values = [
            *positional,
            *(value for key, value in call.arguments.items() if key != "args"),
        ]
        return all(value in passed_values for value in requested_values)
    return call.arguments.keys() == {"input"} and [call.arguments["input"]] == requested_values
