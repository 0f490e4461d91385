"""The Vercel AI SDK: `ai.*` attributes up to version 6, and the ids that version 7 keeps there."""

from typing import Any

from traces.dialects.attributes import decode_json_container
from traces.dialects.base import ComputedSource, Dialect, SpanAccessor, from_json
from traces.dialects.types import SpanKind


def _get_kind(span: SpanAccessor) -> SpanKind:
    operation = str(span.get("ai.operationId"))
    if operation.endswith((".doGenerate", ".doStream")):
        return SpanKind.LLM
    if operation.endswith(".doEmbed"):
        return SpanKind.EMBEDDING
    if operation.endswith(".doRerank"):
        return SpanKind.RERANKER
    if operation == "ai.toolCall":
        return SpanKind.TOOL
    return SpanKind.AGENT if operation.startswith(("ai.generate", "ai.stream")) else SpanKind.CHAIN


def _get_output_messages(span: SpanAccessor) -> list[Any]:
    text = span.get("ai.response.text") or span.get("ai.response.object")
    calls = decode_json_container(span.get("ai.response.toolCalls"))
    return [{"role": "assistant", "content": text, "tool_calls": calls}]


def _build_id_keys(*names: str) -> tuple[str, ...]:
    prefixes = ("ai.telemetry.metadata", "ai.settings.context")
    return tuple(f"{prefix}.{name}" for prefix in prefixes for name in names)


DIALECT = Dialect(
    kind=(ComputedSource("ai.operationId", _get_kind),),
    input=("ai.toolCall.args", "ai.toolCall.input", "ai.prompt", "ai.value", "ai.values"),
    output=(
        from_json("ai.toolCall.result"),
        from_json("ai.toolCall.output"),
        "ai.response.text",
        "ai.response.object",
    ),
    input_messages=("ai.prompt.messages",),
    output_messages=tuple(
        ComputedSource(f"ai.response.{key}", _get_output_messages)
        for key in ("text", "toolCalls", "object")
    ),
    tool_name=("ai.toolCall.name",),
    tool_call_id=("ai.toolCall.id",),
    model=("ai.response.model",),
    requested_model=("ai.model.id",),
    provider=("ai.model.provider",),
    response_id=("ai.response.id",),
    input_tokens=("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
    output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
    total_tokens=("ai.usage.totalTokens",),
    cache_read_tokens=("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
    cache_write_tokens=("ai.usage.inputTokenDetails.cacheWriteTokens",),
    reasoning_tokens=("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"),
    session_id=_build_id_keys("sessionId", "session_id"),
    user_id=_build_id_keys("userId", "user_id"),
    agent=("ai.telemetry.functionId",),
)
