"""Match text or an attribute against a trace's stored spans and log records."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import re2
from google.protobuf.message import Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from sluiceway.common.regexes import compile_regex
from traces.otlp.signals import SIGNALS
from traces.storage.chunks import Chunk


@dataclass(frozen=True)
class SpanMatcher:
    """Matches a case-insensitive phrase, an attribute key and value (None for any), or both."""

    text: str = ""
    attribute: tuple[str, str | None] | None = None

    def matches_chunks(self, chunks: Sequence[Chunk]) -> bool:
        bodies = [(chunk.signal, chunk.decompress_payload()) for chunk in chunks]
        if self.text and not any(self._phrase_regex.search(body) for _, body in bodies):
            return False
        return not self.attribute or any(
            self._has_attribute(signal, body) for signal, body in bodies
        )

    @cached_property
    def _phrase_regex(self) -> re2._Regexp[bytes]:
        """A regex for `text`. Protobuf stores strings verbatim, so bytes are searched unparsed."""
        encodings = {self.text, json.dumps(self.text, ensure_ascii=False)[1:-1]}
        encodings.add(escaped := json.dumps(self.text)[1:-1])
        encodings.add(json.dumps(escaped)[1:-1])  # JSON inside JSON
        return compile_regex("|".join(map(re2.escape, encodings)).encode(), ignore_case=True)

    @cached_property
    def _attribute_byte_patterns(self) -> list[bytes]:
        """A prefilter: a matching body contains one of these encodings of the key or the value."""
        assert self.attribute
        key, value = self.attribute
        if value is None:
            return [KeyValue(key=key).SerializeToString()]
        return [candidate.SerializeToString() for candidate in _parse_typed_values(value)]

    def _has_attribute(self, signal: int, body: bytes) -> bool:
        assert self.attribute
        key, value = self.attribute
        if key.encode() not in body or not any(
            candidate in body for candidate in self._attribute_byte_patterns
        ):
            return False
        return any(
            pair.key == key and (value is None or _matches_value(pair.value, value))
            for pair in _iter_attributes(SIGNALS[signal].request_type.FromString(body))
        )


def _parse_typed_values(text: str) -> list[AnyValue]:
    """Return `text` as each type that it can be parsed as: string, bool, double and int."""
    values = [AnyValue(string_value=text)]
    if text.lower() in ("true", "false"):
        values.append(AnyValue(bool_value=text.lower() == "true"))
    for field, number_type in (("double_value", float), ("int_value", int)):
        try:
            values.append(AnyValue(**{field: number_type(text)}))  # type: ignore[arg-type]
        except ValueError:
            continue
    return values


def _matches_value(value: AnyValue, text: str) -> bool:
    """Return whether `value` equals `text`. An array, such as tags, matches if any item does."""
    return any(item in _parse_typed_values(text) for item in (value, *value.array_value.values))


def _iter_attributes(message: Message) -> Iterator[KeyValue]:
    for field, value in message.ListFields():
        if field.name == "attributes":
            yield from value
        elif field.message_type:
            for child in value if field.is_repeated else [value]:
                yield from _iter_attributes(child)
