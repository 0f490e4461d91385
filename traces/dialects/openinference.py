"""OpenInference, which flattens lists into indexed keys."""

from typing import Any

from traces.dialects.attributes import decode_json_string
from traces.dialects.base import (
    ComputedSource,
    Dialect,
    SpanAccessor,
    build_kind_source,
    from_json,
    unflatten_list,
)
from traces.dialects.types import SpanKind

_KIND_KEY = "openinference.span.kind"
_KINDS = {kind.value: kind for kind in SpanKind} | {"prompt": SpanKind.CHAIN}


def _build_value_source(direction: str) -> ComputedSource:
    key, mime_type = f"{direction}.value", f"{direction}.mime_type"

    def read_value(span: SpanAccessor) -> Any:
        value = span.get(key)
        is_quoted = type(value) is str and value.startswith('"')
        return (
            decode_json_string(value)
            if is_quoted and span.get(mime_type) == "application/json"
            else value
        )

    return ComputedSource(key, read_value)


def _build_message_sources(prefix: str, role: str) -> tuple[ComputedSource, ...]:
    def read_flattened_messages(span: SpanAccessor) -> list[Any] | None:
        # A LangChain chain lists only the first message of its state; `input.value` has them all.
        if span.kind is not SpanKind.LLM and "input.value" in span.values:
            return None
        rows = unflatten_list(span.values, f"{prefix}.", "message.")
        return [_unflatten_message(row, role) for row in rows] or None

    # An SDK at its attribute limit drops the oldest keys, so index 0 may be missing.
    return ComputedSource(_KIND_KEY, read_flattened_messages), ComputedSource(
        f"{prefix}.0.message.role", read_flattened_messages
    )


def _unflatten_message(row: dict[str, Any], role: str) -> dict[str, Any]:
    row.setdefault("role", role)
    if "content" not in row:
        row["content"] = unflatten_list(row, "contents.", "message_content.")
    row["tool_calls"] = [
        {name.removeprefix("function."): value for name, value in call.items()}
        for call in unflatten_list(row, "tool_calls.", "tool_call.")
    ]
    if "function_call_name" in row:
        arguments = row.get("function_call_arguments_json")
        row["tool_calls"].append({"name": row["function_call_name"], "arguments": arguments})
    return row


def _get_documents(span: SpanAccessor) -> list[Any] | None:
    is_reranker = span.kind is SpanKind.RERANKER
    prefix = "reranker.output_documents." if is_reranker else "retrieval.documents."
    return unflatten_list(span.values, prefix, "document.") or None


DIALECT = Dialect(
    kind=(build_kind_source(_KIND_KEY, _KINDS),),
    input=(_build_value_source("input"), "reranker.query"),
    output=(_build_value_source("output"),),
    input_messages=_build_message_sources("llm.input_messages", "user"),
    output_messages=_build_message_sources("llm.output_messages", "assistant"),
    documents=(ComputedSource(_KIND_KEY, _get_documents),),
    tool_name=("tool.name",),
    tool_call_id=("tool.id", "tool_call.id"),
    model=("llm.model_name", "embedding.model_name"),
    requested_model=(from_json("llm.invocation_parameters", "model"),),
    provider=("llm.provider", "llm.system"),
    input_tokens=("llm.token_count.prompt",),
    output_tokens=("llm.token_count.completion",),
    total_tokens=("llm.token_count.total",),
    cache_read_tokens=("llm.token_count.prompt_details.cache_read",),
    cache_write_tokens=("llm.token_count.prompt_details.cache_write",),
    reasoning_tokens=("llm.token_count.completion_details.reasoning",),
    agent=("agent.name",),
)
