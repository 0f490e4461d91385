"""Mask every string in an export request: names, attributes, events, links and log bodies."""

from typing import Any

from google.protobuf.message import Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from traces.masking.text import Masker


def mask_request(request: Message, masker: Masker) -> bytes:
    """Mask `request` in place and return it serialized. Most requests need only the prefilter."""
    body = request.SerializeToString()
    if not masker.may_need_masking(body):
        return body
    request.DiscardUnknownFields()
    _mask_message(request, masker)
    return request.SerializeToString()


def _mask_message(message: Message, masker: Masker) -> None:
    for field, value in message.ListFields():
        if field.message_type is None:
            if isinstance(value, str) and (masked := masker.mask_text(value)) != value:
                setattr(message, field.name, masked)
        elif field.message_type.name == "KeyValue":
            _mask_pairs(value, masker)
        elif field.message_type.name == "AnyValue":
            _mask_value(value, "", masker)
        else:
            for child in value if field.is_repeated else [value]:
                if masker.may_need_masking(child.SerializeToString()):
                    _mask_message(child, masker)


def _mask_pairs(pairs: Any, masker: Masker) -> None:
    for pair in pairs:
        key = pair.key
        _mask_value(pair.value, key, masker)
        if (masked := masker.mask_text(key)) != key:
            pair.key = masked


def _mask_value(value: AnyValue, key: str, masker: Masker) -> None:
    match kind := value.WhichOneof("value"):
        case "string_value" | "int_value":
            original = getattr(value, kind)
            if (masked := masker.mask_json(original, key=key)) != original:
                value.string_value = masked
        case "bytes_value":
            value.bytes_value = masker.mask_bytes(value.bytes_value)
        case "array_value":
            for item in value.array_value.values:
                _mask_value(item, key, masker)
        case "kvlist_value":
            _mask_pairs(value.kvlist_value.values, masker)
