"""Strands Agents, whose tool spans reuse the message events for arguments and results."""

from typing import Any

from traces.dialects.base import (
    ComputedSource,
    Dialect,
    SpanAccessor,
    build_equality_source,
    build_kind_source,
)
from traces.dialects.types import SpanKind

_OPERATIONS = {
    "execute_event_loop_cycle": SpanKind.CHAIN,
    "invoke_graph": SpanKind.AGENT,
    "invoke_swarm": SpanKind.AGENT,
}


def _from_tool_event(name: str, key: str) -> ComputedSource:
    def read_event_attribute(span: SpanAccessor) -> Any:
        return next(
            (event.attributes.get(key) for event in span.events if event.name == name), None
        )

    return ComputedSource("gen_ai.tool.name", read_event_attribute)


DIALECT = Dialect(
    kind=(build_kind_source("gen_ai.operation.name", _OPERATIONS),),
    failed=(build_equality_source("gen_ai.tool.status", "error"),),
    input=(_from_tool_event("gen_ai.tool.message", "content"),),
    output=(_from_tool_event("gen_ai.choice", "message"),),
)
