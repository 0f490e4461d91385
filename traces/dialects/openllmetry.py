"""OpenLLMetry (Traceloop): its decorators, and the flattened messages of its older versions."""

from typing import Any

from traces.dialects.base import (
    ComputedSource,
    Dialect,
    SpanAccessor,
    build_kind_source,
    from_json,
    unflatten_list,
)
from traces.dialects.types import SpanKind

_PROPERTY_PREFIX = "traceloop.association.properties."
_ENTITY_KINDS = {
    "workflow": SpanKind.CHAIN,
    "task": SpanKind.CHAIN,
    "agent": SpanKind.AGENT,
    "tool": SpanKind.TOOL,
}
_REQUEST_KINDS = {
    "chat": SpanKind.LLM,
    "completion": SpanKind.LLM,
    "embedding": SpanKind.EMBEDDING,
    "rerank": SpanKind.RERANKER,
}


def _build_message_sources(prefix: str, role: str) -> tuple[ComputedSource, ...]:
    def read_flattened_messages(span: SpanAccessor) -> list[Any] | None:
        return [
            {"role": role} | row | {"tool_calls": unflatten_list(row, "tool_calls.")}
            for row in unflatten_list(span.values, f"{prefix}.")
        ] or None

    keys = ("llm.request.type", f"{prefix}.0.role", f"{prefix}.0.content")
    return tuple(ComputedSource(key, read_flattened_messages) for key in keys)


DIALECT = Dialect(
    kind=(
        build_kind_source("llm.request.type", _REQUEST_KINDS),
        build_kind_source("traceloop.span.kind", _ENTITY_KINDS),
    ),
    input=(from_json("traceloop.entity.input"),),
    output=(from_json("traceloop.entity.output"),),
    input_messages=_build_message_sources("gen_ai.prompt", "user"),
    output_messages=_build_message_sources("gen_ai.completion", "assistant"),
    tool_name=("traceloop.entity.name",),
    total_tokens=("llm.usage.total_tokens",),
    reasoning_tokens=("llm.usage.reasoning_tokens",),
    session_id=(
        f"{_PROPERTY_PREFIX}session_id",
        f"{_PROPERTY_PREFIX}thread_id",
        f"{_PROPERTY_PREFIX}chat_id",
    ),
    user_id=(f"{_PROPERTY_PREFIX}user_id",),
    agent=("traceloop.workflow.name",),
)
