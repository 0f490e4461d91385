"""The model clients and functions that Logfire instruments."""

from typing import Any

from traces.dialects.attributes import get_nested_value
from traces.dialects.base import ComputedSource, Dialect, SpanAccessor
from traces.dialects.types import SpanKind


def _get_formatted_name(span: SpanAccessor) -> Any:
    return span.get("logfire.msg") if "{" in str(span.get("logfire.msg_template")) else None


def _get_kind(span: SpanAccessor) -> SpanKind | None:
    """Classify a stream's span as a chain: it ends before the reply, and a later log is the call.

    Logfire sends that log as a span.
    """
    is_stream_start = (
        get_nested_value(span.get("request_data"), "stream")
        and span.get("logfire.span_type") == "span"
    )
    return SpanKind.CHAIN if is_stream_start else None


def _get_request_data(span: SpanAccessor) -> Any:
    return None if "gen_ai.input.messages" in span.values else span.get("request_data")


def _get_streamed_reply(span: SpanAccessor) -> Any:
    return get_nested_value(span.get("response_data"), "combined_chunk_content")


DIALECT = Dialect(
    name=(ComputedSource("logfire.msg_template", _get_formatted_name),),
    kind=(ComputedSource("request_data", _get_kind),),
    input=(ComputedSource("request_data", _get_request_data),),
    output=(ComputedSource("response_data", _get_streamed_reply), "response_data", "return"),
    usage=("gen_ai.usage.raw",),
)
