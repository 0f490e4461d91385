"""Convert a recorded chat conversation to the OTLP traces of an instrumented agent.

A row needs `id` and `messages` (OpenAI chat format). Each user turn becomes one OpenInference
trace, and `session.id` is the row's id. No label is copied into a span. A tool result is never
marked as an error, because most tools return errors as text.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

type Row = dict[str, Any]
type Message = dict[str, Any]
type Span = dict[str, Any]

SECONDS_PER_MESSAGE = 0.5


def make_id(byte_count: int, *parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[: 2 * byte_count]


def format_content(content: object) -> str:
    if isinstance(content, str):
        return content
    return json.dumps(content, ensure_ascii=False) if content else ""


def format_arguments(call: dict[str, Any]) -> str:
    return format_content(call["function"]["arguments"]) or "{}"


def flatten_messages(prefix: str, messages: Sequence[Message]) -> dict[str, str]:
    attributes = {}
    for index, message in enumerate(messages):
        key = f"{prefix}.{index}.message"
        attributes[f"{key}.role"] = message["role"]
        if text := format_content(message.get("content")):
            attributes[f"{key}.content"] = text
        if message.get("tool_call_id"):
            attributes[f"{key}.tool_call_id"] = message["tool_call_id"]
        for call_index, call in enumerate(message.get("tool_calls") or []):
            call_key = f"{key}.tool_calls.{call_index}.tool_call"
            attributes[f"{call_key}.id"] = call.get("id") or ""
            attributes[f"{call_key}.function.name"] = call["function"]["name"]
            attributes[f"{call_key}.function.arguments"] = format_arguments(call)
    return attributes


def split_turns(messages: Sequence[Message]) -> list[list[int]]:
    """Return lists of message indexes; each starts at a user message and contains a reply."""
    turns: list[list[int]] = []
    for index, message in enumerate(messages):
        if message["role"] == "user":
            turns.append([])
        if turns:
            turns[-1].append(index)
    return [turn for turn in turns if any(messages[i]["role"] == "assistant" for i in turn)]


def build_traces(row: Row, start_time: float) -> list[list[Span]]:
    """Return one list of OTLP JSON spans per turn, with the root span last."""
    return [_build_trace(row, turn, start_time) for turn in split_turns(row["messages"])]


def build_export_request(spans: Sequence[Span]) -> dict[str, Any]:
    resource = {"attributes": _encode_attributes({"service.name": "replayed-agent"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def _encode_attributes(attributes: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def _build_model_attributes(row: Row, index: int) -> dict[str, str]:
    attributes = flatten_messages("llm.input_messages", row["messages"][:index])
    attributes |= flatten_messages("llm.output_messages", [row["messages"][index]])
    for tool_index, tool in enumerate(row.get("tools") or []):
        attributes[f"llm.tools.{tool_index}.tool.json_schema"] = format_content(tool)
    return attributes


def _build_trace(row: Row, turn: Sequence[int], start_time: float) -> list[Span]:
    root_id = make_id(8, row["id"], "root", turn[0])

    def format_time(message_offset: float) -> str:
        return str(int((start_time + message_offset * SECONDS_PER_MESSAGE) * 1e9))

    def build_span(name: str, kind: str, attributes: dict[str, str], index: int) -> Span:
        common = {"openinference.span.kind": kind, "session.id": row["id"]}
        return {
            "traceId": make_id(16, row["id"], turn[0]),
            "spanId": make_id(8, row["id"], "message", index),
            "parentSpanId": root_id,
            "name": name,
            "startTimeUnixNano": format_time(index),
            "endTimeUnixNano": format_time(index + 0.9),
            "attributes": _encode_attributes(common | attributes),
        }

    spans, answer = [], ""
    pending_calls: list[dict[str, Any]] = []
    for index in turn:
        message = row["messages"][index]
        text = format_content(message.get("content"))
        if message["role"] == "assistant":
            spans.append(build_span("chat", "LLM", _build_model_attributes(row, index), index))
            pending_calls = list(message.get("tool_calls") or [])
            answer = "" if pending_calls else text
        elif message["role"] == "tool" and pending_calls:
            matches = (c for c in pending_calls if c.get("id") == message.get("tool_call_id"))
            call = next(matches, pending_calls[0])
            pending_calls.remove(call)
            name, arguments = call["function"]["name"], format_arguments(call)
            attributes = {"tool.name": name, "input.value": arguments, "output.value": text}
            spans.append(build_span(name, "TOOL", attributes, index))
    exchange = {"input.value": format_content(row["messages"][turn[0]].get("content"))}
    if answer:
        exchange["output.value"] = answer
    root = build_span("agent", "AGENT", exchange, turn[0])
    root |= {"spanId": root_id, "parentSpanId": "", "endTimeUnixNano": format_time(turn[-1] + 0.9)}
    return [*spans, root]
