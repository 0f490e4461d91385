"""Trace a call of a scripted model as an instrumented client would."""

import json
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace

from sluiceway.demo.recording import advance_clock
from sluiceway_sdk.spans import SPAN_KIND_ATTRIBUTE, SpanAttributes

Message = dict[str, Any]

_tracer = trace.get_tracer("sluiceway.demo")


@dataclass(frozen=True)
class DemoModel:
    name: str
    input_usd_per_million: float
    output_usd_per_million: float
    tokens_per_second: int


SMALL = DemoModel("scripted-small", 0.4, 1.6, 110)
LARGE = DemoModel("scripted-large", 2.0, 8.0, 55)
MODELS = {model.name: model for model in (SMALL, LARGE)}


def trace_chat(model: DemoModel, messages: list[Message], reply: Message) -> None:
    prompt_tokens, reply_tokens = _estimate_token_count(messages), _estimate_token_count([reply])
    attributes: SpanAttributes = {
        SPAN_KIND_ATTRIBUTE: "LLM",
        "llm.model_name": model.name,
        "llm.token_count.prompt": prompt_tokens,
        "llm.token_count.completion": reply_tokens,
        **_flatten_messages("llm.input_messages", messages),
        **_flatten_messages("llm.output_messages", [reply]),
    }
    with _tracer.start_as_current_span(f"chat {model.name}", attributes=attributes):
        advance_clock(0.3 + reply_tokens / model.tokens_per_second)


def _estimate_token_count(messages: list[Message]) -> int:
    return len(json.dumps(messages)) // 4


def _flatten_messages(prefix: str, messages: list[Message]) -> SpanAttributes:
    return {
        f"{prefix}.{index}.message.{key}": value
        for index, message in enumerate(messages)
        for key, value in message.items()
    }
