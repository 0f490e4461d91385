"""Parse chat messages from the formats of providers and frameworks.

Instrumentation usually forwards the format of the library it wraps, so formats are independent of
dialects: OpenTelemetry parts, OpenAI chat and Responses, Anthropic, Bedrock, Gemini, LangChain and
Vercel.
"""

from typing import Any

from traces.dialects.attributes import (
    decode_json_container,
    get_first_value,
    get_nested_value,
    to_text,
)
from traces.dialects.types import ChatMessage, ToolRequest

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
# Requests, responses and graph states store their messages under one of these keys.
_MESSAGE_LIST_KEYS = ("messages", "choices", "generations", "candidates", "contents")
_SYSTEM_PROMPT_KEYS = ("system", "instructions", "system_instruction")
_REQUEST_TYPES = {"tool_call", "tool-call", "tool_use", "function_call", "server_tool_call"}
_RESULT_TYPES = {
    "tool_call_response",
    "server_tool_call_response",
    "tool-result",
    "tool_result",
    "function_call_output",
}
_REASONING_TYPES = {"reasoning", "thinking", "redacted_thinking"}
_ITEM_TYPES = _REQUEST_TYPES | _RESULT_TYPES | _REASONING_TYPES
_REQUEST_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")
_CALL_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_WRAPPED_CALL_KEYS = {"args", "kwargs"}


def parse_messages(value: Any, role: str) -> list[ChatMessage]:
    """Return the messages in `value`, or [] if it has none. `role` is the default role."""
    messages: list[ChatMessage] = []
    _collect_messages(decode_json_container(value), role, messages)
    return messages


def parse_content(content: Any, role: str) -> list[ChatMessage]:
    """Return the messages in one turn's text or list of parts."""
    messages: list[ChatMessage] = []
    _add_content(content, ChatMessage(role), messages)
    return messages


def parse_arguments(value: Any) -> dict[str, Any] | None:
    """Return a call's arguments by name: positional ones under `args`, bare text under `input`."""
    value = decode_json_container(value)
    if value is None or value == "":
        return None
    if type(value) is not dict:
        return {"input": value}
    if value.keys() == _WRAPPED_CALL_KEYS and type(value["kwargs"]) is dict:
        return ({"args": value["args"]} if value["args"] else {}) | value["kwargs"]
    return value


def get_last_text(messages: list[ChatMessage], role: str) -> str | None:
    return next(
        (message.text for message in reversed(messages) if message.role == role and message.text),
        None,
    )


def get_final_reply(messages: list[ChatMessage]) -> str | None:
    """Return the final answer in `messages`. Text that accompanies a tool request is not one."""
    for message in reversed(messages):
        if message.role not in ("reasoning", "system"):
            is_reply = message.role not in ("user", "tool") and not message.tool_requests
            return message.text if is_reply and message.text else None
    return None


def _collect_messages(value: Any, role: str, messages: list[ChatMessage]) -> None:
    if type(value) is list:
        if len(value) == 2 and type(value[0]) is str and value[0] in _ROLES:
            _add_content(value[1], ChatMessage(_ROLES[value[0]]), messages)
        else:
            for item in value:
                _collect_messages(item, role, messages)
    elif type(value) is dict and not _add_message(value, role, messages):
        _collect_from_envelope(value, role, messages)


def _collect_from_envelope(value: dict[str, Any], role: str, messages: list[ChatMessage]) -> None:
    inner = get_first_value(value, _MESSAGE_LIST_KEYS)
    if inner is None:
        direction = "input" if role == "user" else "output"
        inner = get_first_value(
            value, ("message", "content", direction, "update")
        )  # LangGraph's Command
        if type(inner) is str and "model" not in value:
            return
    nested_messages: list[ChatMessage] = []
    if type(inner) is str:
        nested_messages.append(ChatMessage(role, inner))
    else:
        _collect_messages(inner, role, nested_messages)
    if nested_messages and role == "user":
        system = get_first_value(value, _SYSTEM_PROMPT_KEYS) or get_nested_value(
            value, "config", "system_instruction"
        )
        _add_content(system, ChatMessage("system"), messages)
    messages += nested_messages


def _add_message(value: dict[str, Any], role: str, messages: list[ChatMessage]) -> bool:
    """Append `value` to `messages` if it is a single message, and return whether it was."""
    kind = value.get("type")
    kind = kind if type(kind) is str else ""
    if kind == "constructor" and type(value.get("kwargs")) is dict:
        return _add_message(value["kwargs"], role, messages)
    if kind in _ITEM_TYPES and "role" not in value:
        _add_content([value], ChatMessage("assistant"), messages)
        return True
    declared_role = value.get("role")
    if type(declared_role) is not str:
        declared_role = _ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))
        if declared_role and type(value.get("data")) is dict:
            value = value["data"]
        if "content" not in value:
            declared_role = None
        if declared_role is None and "parts" not in value:
            return False
    message = ChatMessage(
        _ROLES.get(declared_role.lower(), declared_role) if declared_role else role
    )
    if message.role == "tool":
        message.tool_call_id = to_text(get_first_value(value, _CALL_ID_KEYS))
    content = get_first_value(value, ("parts", "content", "refusal"))
    calls = decode_json_container(value.get("tool_calls"))
    if type(calls) is list and calls:
        parts = content if type(content) is list else [content]
        content = [*parts, *(call | {"type": "tool_call"} for call in calls if type(call) is dict)]
    _add_content(content, message, messages)
    return True


def _add_content(content: Any, message: ChatMessage, messages: list[ChatMessage]) -> None:
    """Append one turn. Tool results and reasoning in `content` become separate messages."""
    if type(content) is dict and type(content.get("parts")) is list:
        content = content["parts"]
    texts: list[str] = []
    for part in content if type(content) is list else [content]:
        parsed_part = _parse_part(part) if type(part) is dict else to_text(part)
        if isinstance(parsed_part, str):
            texts.append(parsed_part)
        elif isinstance(parsed_part, ToolRequest):
            # LangChain lists a request both as a part and in `tool_calls`.
            if parsed_part.id is None or parsed_part not in message.tool_requests[-64:]:
                message.tool_requests.append(parsed_part)
        elif parsed_part is not None:
            _flush_message(message, texts, messages)
            messages.append(parsed_part)
            message, texts = ChatMessage(message.role), []
    _flush_message(message, texts, messages)


def _flush_message(message: ChatMessage, texts: list[str], messages: list[ChatMessage]) -> None:
    message.text = "\n".join(filter(None, texts))
    if message.text or message.tool_requests:
        messages.append(message)


def _parse_part(part: dict[str, Any]) -> str | ToolRequest | ChatMessage | None:
    kind = part.get("type")
    kind = kind if type(kind) is str else ""
    if kind == "text":
        return to_text(get_first_value(part, ("content", "text")))
    if kind in _REQUEST_TYPES:
        return _parse_tool_request(part)
    if kind in _RESULT_TYPES:
        return _parse_result_part(part)
    if kind in _REASONING_TYPES or part.get("thought") is True or "reasoningContent" in part:
        reasoning = get_first_value(part, ("content", "text", "thinking", "summary"))
        text = _join_text_blocks(
            reasoning or get_nested_value(part, "reasoningContent", "reasoningText", "text")
        )
        return ChatMessage("reasoning", text) if text else None
    if type(request := get_first_value(part, _REQUEST_KEYS)) is dict:
        return _parse_tool_request(request)
    if type(result := get_first_value(part, _RESULT_KEYS)) is dict:
        return _parse_result_part(result)
    if type(text := get_first_value(part, ("text", "refusal"))) is str:
        return text
    if kind.removeprefix("input_").startswith(("image", "audio", "file", "blob", "uri", "doc")):
        return f"[{kind}]"
    return to_text(part.get("json", part))


def _parse_tool_request(part: dict[str, Any]) -> ToolRequest:
    function = part["function"] if type(part.get("function")) is dict else part
    return ToolRequest(
        name=to_text(get_first_value(function, ("name", "toolName"))) or "unnamed",
        arguments=parse_arguments(get_first_value(function, ("arguments", "input", "args"))),
        id=to_text(get_first_value(part, _CALL_ID_KEYS)),
    )


def _parse_result_part(part: dict[str, Any]) -> ChatMessage:
    result = get_first_value(part, ("response", "result", "output", "content"))
    if type(result) is dict and result.keys() == {"type", "value"}:
        result = result["value"]
    return ChatMessage(
        "tool",
        _join_text_blocks(result),
        tool_call_id=to_text(get_first_value(part, _CALL_ID_KEYS)),
    )


def _join_text_blocks(value: Any) -> str:
    """Return `value` as text, joining it if it is a list of text blocks."""
    if type(value) is list and all(_is_text_block(block) for block in value):
        return "\n".join(block["text"] for block in value)
    return to_text(value) or ""


def _is_text_block(block: Any) -> bool:
    return (
        type(block) is dict and type(block.get("text")) is str and block.keys() <= {"type", "text"}
    )


def parse_tool_result(value: Any) -> str | None:
    """Return the tool result `value` as text, unwrapping a framework's message envelope."""
    if value is None:
        return None
    parsed = decode_json_container(value)
    if type(parsed) is dict:
        wrapped = parsed["output"] if parsed.keys() == {"output"} else parsed
        nested_messages: list[ChatMessage] = []
        if type(wrapped) is dict and _add_message(wrapped, "", nested_messages):
            return get_last_text(nested_messages, "tool") or to_text(value)
    elif type(parsed) is list and parsed and all(_is_text_block(block) for block in parsed):
        return _join_text_blocks(parsed)
    return to_text(value)
