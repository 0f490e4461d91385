"""Google's Agent Development Kit, whose version 1 keeps content under `gcp.vertex.agent`."""

from typing import Any

from traces.dialects.attributes import get_nested_value
from traces.dialects.base import ComputedSource, Dialect, SpanAccessor, from_json
from traces.dialects.types import SpanKind

_PREFIX = "gcp.vertex.agent."
_RESPONSE_KEY = f"{_PREFIX}llm_response"


def _build_content_source(name: str) -> ComputedSource:
    """Read the attribute `name`. ADK sends "{}" if it is inapplicable or capture is disabled."""
    key = _PREFIX + name
    return ComputedSource(key, lambda span: None if span.get(key) == "{}" else span.get(key))


def _get_merged_tools_kind(span: SpanAccessor) -> SpanKind | None:
    return SpanKind.CHAIN if span.get("gen_ai.tool.name") == "(merged tools)" else None


def _get_tool_error(span: SpanAccessor) -> Any:
    return get_nested_value(span.get(f"{_PREFIX}tool_response"), "error") or None


DIALECT = Dialect(
    kind=(ComputedSource(f"{_PREFIX}event_id", _get_merged_tools_kind),),
    failed=(ComputedSource(f"{_PREFIX}tool_response", _get_tool_error),),
    input=(_build_content_source("tool_call_args"), _build_content_source("llm_request")),
    output=(_build_content_source("tool_response"), _build_content_source("llm_response")),
    model=(from_json(_RESPONSE_KEY, "model_version"),),
    usage=(from_json(_RESPONSE_KEY, "usage_metadata"),),
    session_id=(f"{_PREFIX}session_id",),
)
