"""OpenTelemetry's GenAI conventions, with content in attributes, span events or log records."""

from typing import Any

from traces.dialects.attributes import EMPTY_VALUES, decode_json_container, get_first_value
from traces.dialects.base import (
    EVENTS_KEY,
    ComputedSource,
    Dialect,
    SpanAccessor,
    build_kind_source,
)
from traces.dialects.types import SpanKind

# Events that carry attributes of the span itself, sent separately because they are large.
DETAIL_EVENTS = {
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
}
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_OPERATIONS = {
    "chat": SpanKind.LLM,
    "generate_content": SpanKind.LLM,
    "text_completion": SpanKind.LLM,
    "embeddings": SpanKind.EMBEDDING,
    "retrieval": SpanKind.RETRIEVER,
    "execute_tool": SpanKind.TOOL,
    "invoke_agent": SpanKind.AGENT,
    "invoke_workflow": SpanKind.CHAIN,
    "agent_step": SpanKind.CHAIN,
}


def _get_event_messages(span: SpanAccessor) -> list[Any] | None:
    return [
        event.attributes
        | {"role": _ROLES[event.name], "content": _get_event_content(event.attributes)}
        for event in span.events
        if event.name in _ROLES
    ] or None


def _get_event_choices(span: SpanAccessor) -> list[Any] | None:
    choices = []
    for event in span.events:
        if event.name == "gen_ai.choice":
            message = decode_json_container(event.attributes.get("message"))
            if type(message) is not dict or not message.keys() & {"role", "content", "tool_calls"}:
                message = {"content": _get_event_content(event.attributes)}
            choices.append({"role": "assistant"} | event.attributes | message)
    return choices or None


def _get_event_content(fields: dict[str, Any]) -> Any:
    """Return an event's content. Span events allow only scalars, so a list of parts is JSON."""
    content = get_first_value(fields, ("content", "message", "body"))
    if content in EMPTY_VALUES:
        return None
    parts = decode_json_container(content)
    return parts if type(parts) is list and all(type(part) is dict for part in parts) else content


def _build_fallback_kind_source(kind: SpanKind, key: str) -> ComputedSource:
    return ComputedSource(
        key, lambda span: None if "gen_ai.operation.name" in span.values else kind
    )


DIALECT = Dialect(
    kind=(
        build_kind_source("gen_ai.operation.name", _OPERATIONS),
        _build_fallback_kind_source(SpanKind.TOOL, "gen_ai.tool.name"),
        _build_fallback_kind_source(SpanKind.TOOL, "gen_ai.tool.call.arguments"),
        _build_fallback_kind_source(SpanKind.TOOL, "gen_ai.tool.call.result"),
        _build_fallback_kind_source(SpanKind.RETRIEVER, "gen_ai.retrieval.documents"),
        _build_fallback_kind_source(SpanKind.LLM, "gen_ai.request.model"),
        _build_fallback_kind_source(SpanKind.LLM, "gen_ai.response.model"),
    ),
    failed=("error.type",),
    input=("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text"),
    output=("gen_ai.tool.call.result",),
    system=("gen_ai.system_instructions",),
    input_messages=("gen_ai.input.messages", ComputedSource(EVENTS_KEY, _get_event_messages)),
    output_messages=("gen_ai.output.messages", ComputedSource(EVENTS_KEY, _get_event_choices)),
    documents=("gen_ai.retrieval.documents",),
    tool_name=("gen_ai.tool.name",),
    tool_call_id=("gen_ai.tool.call.id",),
    model=("gen_ai.response.model",),
    requested_model=("gen_ai.request.model",),
    provider=("gen_ai.provider.name", "gen_ai.system"),
    response_id=("gen_ai.response.id",),
    input_tokens=("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    output_tokens=("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    total_tokens=("gen_ai.usage.total_tokens",),
    cache_read_tokens=(
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
    ),
    cache_write_tokens=(
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write_input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
    ),
    reasoning_tokens=("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"),
    session_id=("gen_ai.conversation.id",),
    agent=("gen_ai.agent.name",),
)
