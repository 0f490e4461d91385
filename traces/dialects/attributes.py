"""Convert attribute values to Python values that are safe in Postgres and in strict JSON."""

import math
import re
from collections.abc import Iterable
from typing import Any

import orjson
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from sluiceway_sdk.text import NUL_REPLACEMENT, sanitize_text

# Missing values, and the placeholders that senders write when content capture is disabled.
EMPTY_VALUES = (None, "", "__REDACTED__", "<elided>")
MAX_TOKEN_COUNT = 10**12
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")
_MAX_UNCHECKED_BRACKETS = 200


def convert_value(value: AnyValue) -> Any:
    # Protobuf strings have no surrogates, so ingest's hot path only replaces NUL, inline.
    if text := value.string_value:
        return text.replace("\0", NUL_REPLACEMENT)
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "double_value":
            number = value.double_value
            return number if math.isfinite(number) else str(number)
        case "bool_value":
            return value.bool_value
        case "string_value":
            return ""
        case "array_value":
            return [convert_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return convert_attributes(value.kvlist_value.values)
        case "bytes_value":
            return sanitize_text(value.bytes_value.decode(errors="replace"))
    return None


def convert_attributes(attributes: Iterable[KeyValue]) -> dict[str, Any]:
    return {
        pair.key.replace("\0", NUL_REPLACEMENT): convert_value(pair.value) for pair in attributes
    }


def decode_json_string(value: Any) -> Any:
    """Parse `value` if it is a JSON string. Return anything else, or truncated JSON, unchanged."""
    if type(value) is not str:
        return value
    text = value
    if "\\u0000" in text:
        text = _ESCAPED_NUL.sub(lambda match: match[1] or NUL_REPLACEMENT, text)
    try:
        parsed = orjson.loads(text)
        if text.count("[") + text.count("{") > _MAX_UNCHECKED_BRACKETS:
            # orjson parses deeper nesting than it can serialize, or than Python can recurse into.
            orjson.dumps(parsed)
    except orjson.JSONDecodeError, orjson.JSONEncodeError:
        return value
    return parsed


def decode_json_container(value: Any) -> Any:
    """Parse `value` if it is a JSON object or array. Other text, such as `42`, stays a string."""
    if type(value) is str and value[:32].lstrip()[:1] in ("{", "["):
        return decode_json_string(value)
    return value


def is_truncated_json(value: Any) -> bool:
    """Return whether `value` is JSON that a sender's length limit truncated."""
    is_json = type(value) is str and value.startswith(('{"', "[{"))
    return is_json and not value.rstrip().endswith(("}", "]"))


def to_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return "[nested too deeply to show]"


def parse_token_count(value: Any) -> int | None:
    """Parse a token count, which some senders write as a float or a string of digits."""
    if type(value) is str and value.isascii() and value.isdigit() and len(value) < 13:
        return int(value)
    if type(value) in (int, float) and 0 <= value < MAX_TOKEN_COUNT:
        return int(value)
    return None


def get_first_value(mapping: dict[str, Any], keys: Iterable[str]) -> Any:
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None


def get_nested_value(value: Any, *path: str) -> Any:
    """Return the value at `path` in `value`, decoding nested JSON, or None if it is missing."""
    for key in path:
        value = decode_json_container(value)
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value
