"""Builders of synthetic spans, for cases that no capture covers."""

import json

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

START_NS = 1_790_000_000 * 10**9
_VALUE_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


def build_key_values(attributes):
    """Encode lists and objects as JSON strings, as most libraries do."""
    values = {
        key: value if type(value) in _VALUE_FIELDS else json.dumps(value)
        for key, value in attributes.items()
    }
    return [
        KeyValue(key=key, value=AnyValue(**{_VALUE_FIELDS[type(value)]: value}))
        for key, value in values.items()
    ]


def build_span(
    number,
    parent=0,
    attributes=(),
    *,
    interval_ms=None,
    failed=False,
    events=(),
    scope="app",
    **overrides,
):
    """Build a span that starts at `number` ms and lasts 1 ms, unless `interval_ms` is given."""
    start, end = interval_ms or (number, number + 1)
    resource = Resource(attributes=build_key_values(overrides.pop("resource", {})))
    proto = Span(
        trace_id=overrides.pop("trace_id", b"\1" * 16),
        span_id=number.to_bytes(8, "big"),
        parent_span_id=parent.to_bytes(8, "big") if parent else b"",
        name=overrides.pop("name", f"span {number}"),
        start_time_unix_nano=START_NS + start * 10**6,
        end_time_unix_nano=START_NS + end * 10**6,
        attributes=build_key_values(dict(attributes)),
        events=[
            Span.Event(name=name, attributes=build_key_values(fields)) for name, fields in events
        ],
        status=Status(code=Status.STATUS_CODE_ERROR if failed else Status.STATUS_CODE_UNSET),
        **overrides,
    )
    return proto, resource, InstrumentationScope(name=scope)


def build_message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def build_chat_attributes(tokens=None, model="gpt-4o", question=None, answer=None):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    if tokens:
        attributes |= {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 10}
    if question:
        attributes["gen_ai.input.messages"] = [build_message("user", question)]
    if answer:
        attributes["gen_ai.output.messages"] = [build_message("assistant", answer)]
    return attributes


def build_step_attributes(kind, input_value=None, output_value=None):
    attributes = {
        "openinference.span.kind": kind,
        "input.value": input_value,
        "output.value": output_value,
    }
    return {key: value for key, value in attributes.items() if value is not None}
