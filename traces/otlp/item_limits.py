"""Reject a request with too many items or messages before it is parsed.

Parsing is what uses the memory: an empty span is two bytes on the wire, and a hundred times that
as an object.
"""

import re
from collections import Counter
from functools import cache
from typing import Any

from traces.ingest_status import IngestStatus, RequestRejected
from traces.limits import MAX_ITEMS_PER_REQUEST, MAX_MESSAGES_PER_REQUEST
from traces.otlp.signals import OtlpSignal

ITEM_MESSAGE_NAMES = {
    "ResourceSpans",
    "ScopeSpans",
    "Span",
    "ResourceLogs",
    "ScopeLogs",
    "LogRecord",
}
MAX_DEPTH = 100  # protobuf's recursion limit
VARINT, LENGTH_DELIMITED, FIXED_BYTES = 0, 2, {1: 8, 5: 4}
# The first tag byte of every OTLP field that contains a message.
MESSAGE_TAGS = {number << 3 | LENGTH_DELIMITED for number in (1, 2, 3, 4, 5, 6, 9, 11, 13, 15)}
NON_TAG_BYTES = bytes(byte for byte in range(256) if byte & 127 not in MESSAGE_TAGS)
JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS_PER_REQUEST:
        raise RequestRejected(
            IngestStatus.BODY_TOO_LARGE,
            f"A request can have at most {MAX_ITEMS_PER_REQUEST:,} spans or log records.",
        )


def check_json_limits(body: bytes) -> None:
    """Estimate the message count of `body` from its brackets and commas, which precede each value.

    The fast first count includes those inside strings. Only if it is too high are they excluded.
    """
    if (
        len(body) > MAX_MESSAGES_PER_REQUEST
        and _count_json_delimiters(body) > 2 * MAX_MESSAGES_PER_REQUEST
    ):
        delimiter_count = offset = 0
        for string_count, string in enumerate(JSON_STRING.finditer(body)):
            delimiter_count += _count_json_delimiters(body[offset : string.start()])
            offset = string.end()
            check_message_count(max(delimiter_count, string_count) // 2)
        check_message_count((delimiter_count + _count_json_delimiters(body[offset:])) // 2)


def check_protobuf_limits(signal: OtlpSignal, body: bytes) -> None:
    """Count the messages in `body`. This is slow, so skip it if too few bytes could be tags."""
    limit = MAX_MESSAGES_PER_REQUEST
    if len(body) > 2 * limit and len(body.translate(None, NON_TAG_BYTES)) > limit:
        _MessageCounter(body).count_children(signal.request_type.DESCRIPTOR, 0, len(body), 1)


def _count_json_delimiters(text: bytes) -> int:
    return text.count(b",") + text.count(b"{") + text.count(b"[")


def check_message_count(count: int) -> None:
    if count > MAX_MESSAGES_PER_REQUEST:
        raise RequestRejected(
            IngestStatus.BODY_TOO_LARGE,
            f"A request can have at most {MAX_MESSAGES_PER_REQUEST:,} parts, such as attributes, "
            "their values and events. Send smaller batches.",
        )


class _MessageCounter:
    def __init__(self, body: bytes) -> None:
        self.body = body
        self.message_count = 0
        self.item_counts: Counter[str] = Counter()

    def count_children(self, descriptor: Any, offset: int, end: int, depth: int) -> None:
        """Count the messages in `body[offset:end]`. The parser reports malformed data later."""
        children = _get_message_fields(descriptor)
        while offset < end:
            tag, offset = self._read_varint(offset, end)
            if (wire_type := tag & 7) not in (VARINT, LENGTH_DELIMITED):
                offset += FIXED_BYTES.get(wire_type, 0)
                continue
            length, offset = self._read_varint(offset, end)
            if wire_type == VARINT:
                continue
            if (child := children.get(tag >> 3)) and depth < MAX_DEPTH:
                self._count_message(child.name)
                self.count_children(child, offset, min(offset + length, end), depth + 1)
            offset += length

    def _count_message(self, name: str) -> None:
        self.message_count += 1
        check_message_count(self.message_count)
        if name in ITEM_MESSAGE_NAMES:
            self.item_counts[name] += 1
            check_item_count(self.item_counts[name])

    def _read_varint(self, offset: int, end: int) -> tuple[int, int]:
        value = shift = 0
        while offset < end and shift < 70:
            byte = self.body[offset]
            value |= (byte & 127) << shift
            offset += 1
            if byte < 128:
                break
            shift += 7
        return value, offset


@cache
def _get_message_fields(descriptor: Any) -> dict[int, Any]:
    return {field.number: field.message_type for field in descriptor.fields if field.message_type}
