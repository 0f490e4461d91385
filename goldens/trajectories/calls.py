"""Find the spans of a trace that are calls of a trajectory's tools."""

import re
from collections.abc import Sequence
from functools import lru_cache

from goldens.trajectories.constraints import Trajectory
from traces.dialects.calls import iter_ancestors
from traces.dialects.messages import parse_arguments
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind, ToolCall
from traces.trace_view import TraceView

# Chain and agent spans are excluded: they may have a tool's name without calling it.
_CALL_SPAN_KINDS = (SpanKind.RETRIEVER, SpanKind.OTHER)
_NAMESPACE_PATTERN = re.compile(r".*(\.|/|:|__)(?=.)")
# Shorter names often differ from another valid name by one letter.
MIN_TYPO_NAME_LENGTH = 8


def extract_calls(view: TraceView, expected: Trajectory) -> list[ToolCall]:
    """Return the tool calls, plus the retriever and plain spans that `expected` names."""
    uncalled_tools = expected.tools - {call.name for call in view.tool_calls}
    spans = [span for span in view.spans if span.kind in _CALL_SPAN_KINDS] if uncalled_tools else []
    matching_spans = {span.span_id: span for span in spans if span.tool_name in uncalled_tools}
    return view.tool_calls + [
        _to_tool_call(span)
        for span in matching_spans.values()
        if not any(
            ancestor.span_id in matching_spans and ancestor.tool_name == span.tool_name
            for ancestor in iter_ancestors(span, view.spans_by_id)
        )
    ]


def _to_tool_call(span: SpanView) -> ToolCall:
    arguments = parse_arguments(span.read_first_source(span.sources.input))
    return ToolCall(
        span.tool_name, arguments, None, span.error, span.span_id, span.start_ns, span.end_ns
    )


def find_misspelled_tools(calls: Sequence[ToolCall], expected: Trajectory) -> dict[str, str]:
    """Map each called tool that `expected` does not name to a similar, uncalled name in it."""
    called = {call.name for call in calls}
    uncalled = sorted(expected.tools - called)
    unexpected = sorted(called - expected.tools)
    return {
        name: other for name in unexpected for other in uncalled if _are_similar_names(name, other)
    }


@lru_cache(maxsize=4096)
def _are_similar_names(first: str, second: str) -> bool:
    """Return whether two tool names are probably spellings of one name.

    They may differ in case, separators, a namespace on one, or one dropped or transposed letter.
    """
    short, long = sorted((_normalize_name(first), _normalize_name(second)), key=len)
    unqualified_names = {
        _normalize_name(_NAMESPACE_PATTERN.sub("", first)),
        _normalize_name(_NAMESPACE_PATTERN.sub("", second)),
    }
    if short == long or unqualified_names == {short}:
        return True
    if len(short) < MIN_TYPO_NAME_LENGTH or len(long) - len(short) > 1:
        return False
    # Exclude the last letter, which distinguishes get_order from get_orders.
    return any(
        short
        in (
            long[:index] + long[index + 1 :],
            long[:index] + long[index + 1] + long[index] + long[index + 2 :],
        )
        for index in range(len(long) - 1)
        if long[index].isalpha()
    )


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
