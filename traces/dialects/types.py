"""The value types that every dialect is normalized to."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple


class SpanKind(StrEnum):
    AGENT = "agent"
    CHAIN = "chain"
    LLM = "llm"
    TOOL = "tool"
    RETRIEVER = "retriever"
    RERANKER = "reranker"
    EMBEDDING = "embedding"
    GUARDRAIL = "guardrail"
    EVALUATOR = "evaluator"
    OTHER = "other"


class TokenUsage(NamedTuple):
    """Token counts. `input` includes both cache counts, and `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass(slots=True)
class ToolRequest:
    """A model's request for a tool, which may or may not have run."""

    name: str
    arguments: dict[str, Any] | None = None
    id: str | None = None


@dataclass(slots=True)
class ChatMessage:
    """A message. `role` is system, user, assistant, tool, reasoning, or a sender's custom role."""

    role: str
    text: str = ""
    tool_requests: list[ToolRequest] = field(default_factory=list)
    tool_call_id: str | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool execution. `error` is None if the call is inferred from the model's messages."""

    name: str
    arguments: dict[str, Any] | None = None
    result: str | None = None
    error: bool | None = False
    span_id: str = ""
    start_ns: int = 0
    end_ns: int = 0
    error_message: str | None = None


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    span_id: str = ""
    id: str | None = None
    score: float | None = None


@dataclass(frozen=True, slots=True)
class SpanEvent:
    """A span event, or a log record with the span's id."""

    name: str
    time_ns: int
    attributes: dict[str, Any]
