"""The `Dialect` type: for each field, the attributes that may contain it, in priority order.

A span's dialect is never detected. Each field comes from the first source that the span has, so
one span may mix dialects.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from traces.dialects.attributes import convert_value, decode_json_string, get_nested_value
from traces.dialects.types import SpanEvent, SpanKind

# A pseudo-key that a span has if it has events or log records.
EVENTS_KEY = "\0events"


class SpanAccessor(Protocol):
    """The part of `SpanView` that a dialect may use."""

    values: dict[str, AnyValue]

    @property
    def kind(self) -> SpanKind: ...

    @property
    def events(self) -> list[SpanEvent]: ...

    def get(self, key: str) -> Any: ...


class ComputedSource(NamedTuple):
    """A source that is computed by `read`, which is called only for spans that have `key`."""

    key: str
    read: Callable[[SpanAccessor], Any]


Sources = tuple[str | ComputedSource, ...]


@dataclass(frozen=True, slots=True)
class Dialect:
    name: Sources = ()
    kind: Sources = ()
    failed: Sources = ()
    input: Sources = ()
    output: Sources = ()
    # Messages, in any format that `messages.parse_messages` supports.
    system: Sources = ()
    input_messages: Sources = ()
    output_messages: Sources = ()
    documents: Sources = ()
    tool_name: Sources = ()
    tool_call_id: Sources = ()
    # The model call.
    model: Sources = ()
    requested_model: Sources = ()
    provider: Sources = ()
    response_id: Sources = ()
    usage: Sources = ()  # an object of token counts, with provider-specific keys
    input_tokens: Sources = ()
    output_tokens: Sources = ()
    total_tokens: Sources = ()
    cache_read_tokens: Sources = ()
    cache_write_tokens: Sources = ()
    reasoning_tokens: Sources = ()
    # Labels of the whole trace, which any of its spans or resources may carry.
    question: Sources = ()
    answer: Sources = ()
    session_id: Sources = ()
    user_id: Sources = ()
    agent: Sources = ()
    environment: Sources = ()
    release: Sources = ()
    reference: Sources = ()
    gate_run: Sources = ()
    task_id: Sources = ()


def build_kind_source(key: str, kinds_by_value: Mapping[str, SpanKind]) -> ComputedSource:
    """Map the attribute `key` through `kinds_by_value`, whose keys must be lower case."""
    return ComputedSource(
        key, lambda span: kinds_by_value.get(span.values[key].string_value.strip('"').lower())
    )


def from_json(key: str, *path: str) -> ComputedSource:
    """Read an attribute that is always JSON-encoded, or a field inside it."""
    return ComputedSource(
        key, lambda span: get_nested_value(decode_json_string(span.get(key)), *path)
    )


def build_equality_source(key: str, expected: str) -> ComputedSource:
    return ComputedSource(key, lambda span: str(span.get(key)).lower() == expected or None)


def unflatten_list(values: Mapping[str, Any], prefix: str, infix: str = "") -> list[dict[str, Any]]:
    """Rebuild the list that was sent as `{prefix}0.{infix}name`, `{prefix}1.{infix}name`, ..."""
    rows: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        if key.startswith(prefix):
            index, _, name = key[len(prefix) :].partition(".")
            if index.isdecimal():
                row = rows.setdefault(index, {})
                row[name.removeprefix(infix)] = (
                    convert_value(value) if type(value) is AnyValue else value
                )
    return [rows[index] for index in sorted(sorted(rows), key=len)]
