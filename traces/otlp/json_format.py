"""Decode and encode OTLP JSON.

`google.protobuf.json_format` is unsuitable: it reads hex ids as base64, fails a whole request for
one invalid span, and is ten times slower than passing dictionaries to message constructors.
"""

import base64
import json
import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import orjson
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.otlp.item_limits import check_item_count, check_json_limits
from traces.otlp.signals import ExportRequest, OtlpSignal

FieldDecoder = Callable[[Any, int], Any]  # (JSON value, depth) to a constructor argument
DECODE_ERRORS = (AttributeError, KeyError, OverflowError, TypeError, ValueError)
MAX_DEPTH = 96  # of messages below a span; protobuf parses at most 100 levels in total
ID_FIELDS = ("trace_id", "span_id", "parent_span_id")
INT64_TYPES = (
    FieldDescriptor.CPPTYPE_INT64,
    FieldDescriptor.CPPTYPE_UINT64,
)
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(body: bytes) -> dict[str, Any]:
    check_json_limits(body)
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError:
        document = _parse_leniently(body)
    if not isinstance(document, dict):
        raise RequestRejected(IngestStatus.UNREADABLE_BODY, "The body must be a JSON object.")
    return document


def _parse_leniently(body: bytes) -> Any:
    """Parse JSON with a bare NaN, or a lone surrogate left by JavaScript string truncation."""
    try:
        text = json.dumps(json.loads(body.decode("utf-8-sig", "replace")), ensure_ascii=False)
        return json.loads(LONE_SURROGATE.sub("\ufffd", text))
    except ValueError as error:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, f"The body is not JSON: {error}."
        ) from error
    except RecursionError as error:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, "The JSON is nested too deeply."
        ) from error


def has_signal(signal: OtlpSignal, document: dict[str, Any]) -> bool:
    field = signal.request_type.DESCRIPTOR.fields_by_name[signal.resources_field]
    return field.json_name in document or field.name in document


def decode_json(
    signal: OtlpSignal, document: dict[str, Any], result: IngestResult
) -> ExportRequest:
    request, item_count = signal.request_type(), 0
    try:
        for resource_json in _get_children(request, signal.resources_field, document):
            resource_group = getattr(request, signal.resources_field).add()
            is_resource_valid = _decode_group_header(
                resource_group, resource_json, signal.scopes_field
            )
            for scope_json in _get_children(resource_group, signal.scopes_field, resource_json):
                scope_group = getattr(resource_group, signal.scopes_field).add()
                items_json = _get_children(scope_group, signal.items_field, scope_json)
                check_item_count(item_count := item_count + len(items_json))
                if (
                    _decode_group_header(scope_group, scope_json, signal.items_field)
                    and is_resource_valid
                ):
                    _add_items(scope_group, signal.items_field, items_json, result)
                else:
                    result.add_count(IngestStatus.UNREADABLE_ITEM, len(items_json))
    except (AttributeError, TypeError) as error:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, "The JSON does not match the OTLP export request schema."
        ) from error
    return request


def _get_children(message: Message, field_name: str, json_object: dict[str, Any]) -> list[Any]:
    children = (
        json_object.get(message.DESCRIPTOR.fields_by_name[field_name].json_name)
        or json_object.get(field_name)
        or []
    )
    if not isinstance(children, list):
        raise TypeError(field_name)
    check_item_count(len(children))
    return children


def _decode_group_header(group: Message, json_object: dict[str, Any], children_field: str) -> bool:
    """Set the fields of `group` except `children_field`, and return whether they were valid."""
    skipped_keys = (children_field, group.DESCRIPTOR.fields_by_name[children_field].json_name)
    header_json = {key: value for key, value in json_object.items() if key not in skipped_keys}
    try:
        group.MergeFrom(
            type(group)(**_decode_message(_build_field_decoders(group.DESCRIPTOR), header_json, 0))
        )
    except DECODE_ERRORS:
        return False
    return True


def _add_items(
    scope_group: Any, field_name: str, items_json: list[Any], result: IngestResult
) -> None:
    items = getattr(scope_group, field_name)
    decoders = _build_field_decoders(scope_group.DESCRIPTOR.fields_by_name[field_name].message_type)
    for number, json_object in enumerate(items_json, 1):
        previous_count = len(items)
        try:
            items.add(**_decode_message(decoders, json_object, 0))
        except DECODE_ERRORS as error:
            del items[previous_count:]
            result.add_count(IngestStatus.UNREADABLE_ITEM)
            result.first_error = result.first_error or f"item {number}: {error!s:.200}"


def _decode_message(
    decoders: dict[str, tuple[str, FieldDecoder]], json_object: Any, depth: int
) -> dict[str, Any]:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    arguments = {}
    for key, value in json_object.items():
        if value is not None and key in decoders:
            name, decode = decoders[key]
            try:
                arguments[name] = decode(value, depth + 1)
            except DECODE_ERRORS as error:
                raise ValueError(f"{key}: {error}") from None
    return arguments


@cache
def _build_field_decoders(message: Any) -> dict[str, tuple[str, FieldDecoder]]:
    return {
        key: (field.name, _build_field_decoder(field))
        for field in message.fields
        for key in (field.json_name, field.name)
    }


def _build_field_decoder(field: Any) -> FieldDecoder:
    decode = _build_value_decoder(field)
    if not field.is_repeated:
        return decode
    if field.message_type is None or field.message_type.name != "KeyValue":
        return lambda values, depth: [decode(value, depth) for value in values]

    def decode_pairs(pairs: Any, depth: int) -> list[Any]:
        # Fast path: nearly all of a request consists of string attributes.
        return [
            {"key": pair.get("key"), "value": {"string_value": value["stringValue"]}}
            if "stringValue" in (value := pair.get("value") or {}) and depth < MAX_DEPTH
            else decode(pair, depth)
            for pair in pairs
        ]

    return decode_pairs


def _build_value_decoder(field: Any) -> FieldDecoder:
    if message := field.message_type:
        if message.name == "AnyValue":
            return lambda value, depth: _coerce_large_integer(
                _decode_message(_build_field_decoders(message), value, depth)
            )
        return lambda value, depth: _decode_message(_build_field_decoders(message), value, depth)
    if field.name in ID_FIELDS:
        return lambda value, _: _decode_id(value)
    if field.type == field.TYPE_BYTES:
        return lambda value, _: base64.urlsafe_b64decode(value + "==")
    if field.cpp_type == field.CPPTYPE_DOUBLE:
        return lambda value, _: float(value)
    if field.cpp_type in (field.CPPTYPE_STRING, field.CPPTYPE_BOOL):
        return lambda value, _: value
    if enum := field.enum_type:
        numbers = {member.name: member.number for member in enum.values}
        return lambda value, _: numbers[value] if value in numbers else int(value)
    return lambda value, _: int(value)


def _coerce_large_integer(value: dict[str, Any]) -> dict[str, Any]:
    """Convert an integer outside int64 to a double. JavaScript sends any whole number as an int."""
    number = value.get("int_value", 0)
    return value if -(2**63) <= number < 2**63 else {"double_value": float(number)}


def _decode_id(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return b"?"  # an invalid length, so the item is later rejected as `BAD_ID`


def encode_json(message: Message) -> dict[str, Any]:
    return {
        field.json_name: [_encode_value(field, item) for item in value]
        if field.is_repeated
        else _encode_value(field, value)
        for field, value in message.ListFields()
    }


def _encode_value(field: Any, value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Message):
        return encode_json(value)
    if isinstance(value, bytes):
        return value.hex() if field.name in ID_FIELDS else base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # NaN, Infinity or -Infinity, as a string
    return str(value) if field.cpp_type in INT64_TYPES else value
