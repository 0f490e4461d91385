"""Decode OTLP protobuf, rejecting only the malformed items of a request."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue

from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.otlp.item_limits import check_protobuf_limits
from traces.otlp.signals import LOGS, SPANS, ExportRequest, OtlpSignal

# All signals share field numbers: a request lists its resource groups in field 1, and a resource
# or scope group has its header (the resource or scope) in field 1 and its children in field 2.
HEADER_FIELD, CHILDREN_FIELD = 1, 2
SPAN_START_TIME_FIELD = 7


def decode_protobuf(signal: OtlpSignal, body: bytes, result: IngestResult) -> ExportRequest:
    check_protobuf_limits(signal, body)
    try:
        return signal.request_type.FromString(body)
    except DecodeError:
        pass
    try:
        return _decode_valid_items(signal, body, result)
    except DecodeError as error:
        hint = " It looks like JSON: check Content-Type." if body.lstrip()[:1] == b"{" else ""
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, f"The body is not OTLP protobuf.{hint}"
        ) from error


def detect_signal(body: bytes) -> OtlpSignal | None:
    """Infer the signal of `body` from its fields, since a saved request does not declare it.

    Return None for metrics.
    """
    check_protobuf_limits(SPANS, body)
    try:
        items = [
            item
            for resource_group in _iter_field_values(body, HEADER_FIELD)
            for scope_group in _iter_field_values(resource_group, CHILDREN_FIELD)
            for item in _iter_field_values(scope_group, CHILDREN_FIELD)
        ]
        if not any(_iter_field_values(body, HEADER_FIELD)):
            raise DecodeError
        sampled_fields = [
            {field.field_number: field.data for field in _parse_raw_fields(item)}
            for item in items[:10]
        ]
    except DecodeError as error:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, "The body is neither OTLP JSON nor OTLP protobuf."
        ) from error
    for item_fields in sampled_fields:
        # Field 1 is a span's trace id, a metric's name or a log record's timestamp.
        if not isinstance(item_fields.get(1), bytes):
            return LOGS
        if isinstance(item_fields.get(SPAN_START_TIME_FIELD), int):
            return SPANS
    return None


def _decode_valid_items(signal: OtlpSignal, body: bytes, result: IngestResult) -> ExportRequest:
    request = signal.request_type()
    for resource_group in _iter_field_values(body, HEADER_FIELD):
        for scope_group in _iter_field_values(resource_group, CHILDREN_FIELD):
            items = list(_iter_field_values(scope_group, CHILDREN_FIELD))
            valid_items = [
                _encode_field(CHILDREN_FIELD, item)
                for item in items
                if _is_parseable(signal, _encode_field(CHILDREN_FIELD, item))
            ]
            scope = b"".join(
                [
                    *(
                        _encode_field(HEADER_FIELD, header)
                        for header in _iter_field_values(scope_group, HEADER_FIELD)
                    ),
                    *valid_items,
                ]
            )
            resource = b"".join(
                _encode_field(HEADER_FIELD, header)
                for header in _iter_field_values(resource_group, HEADER_FIELD)
            )
            if _is_parseable(signal, scope, resource):
                request.MergeFromString(
                    _encode_field(HEADER_FIELD, resource + _encode_field(CHILDREN_FIELD, scope))
                )
                result.add_count(IngestStatus.UNREADABLE_ITEM, len(items) - len(valid_items))
            else:
                result.add_count(IngestStatus.UNREADABLE_ITEM, len(items))
    return request


def _is_parseable(signal: OtlpSignal, scope: bytes, resource: bytes = b"") -> bool:
    """Return whether `scope` parses inside a full request, where the nesting limit applies."""
    try:
        signal.request_type.FromString(
            _encode_field(HEADER_FIELD, resource + _encode_field(CHILDREN_FIELD, scope))
        )
    except DecodeError:
        return False
    return True


def _parse_raw_fields(message: bytes) -> Any:
    """Return the top-level fields of `message` without parsing their contents."""
    return UnknownFieldSet(Empty.FromString(message))


def _iter_field_values(message: bytes, field_number: int) -> Iterator[bytes]:
    for field in _parse_raw_fields(message):
        if field.field_number == field_number and isinstance(field.data, bytes):
            yield field.data


def _encode_field(field_number: int, content: bytes) -> bytes:
    length_prefixed = BytesValue(value=content).SerializeToString()[1:] or b"\0"
    return bytes([field_number << 3 | 2]) + length_prefixed
