"""Render a trace's spans as the rows of a tree, each with a bar on the timeline."""

from collections.abc import Iterator
from html import escape

from django.templatetags.static import static
from django.utils.safestring import SafeString

from frontend.templatetags.ui import duration
from frontend.traces.guards import get_guard_marker
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind
from traces.trace_view import TraceView

MAX_INDENT = 12
MAX_NAME_LENGTH = 120
_ICONS = {
    SpanKind.RERANKER: "retriever",
    SpanKind.GUARDRAIL: "shield",
    SpanKind.EVALUATOR: "scale",
    SpanKind.OTHER: "span",
}


def walk_span_tree(view: TraceView) -> Iterator[tuple[SpanView, int]]:
    """Yield every span once with its depth, even one whose parent is missing or in a cycle."""
    children: dict[str | None, list[SpanView]] = {}
    for span in view.spans:
        parent_id = span.parent_id if span.parent_id in view.spans_by_id else None
        children.setdefault(parent_id, []).append(span)
    seen: set[str] = set()
    for root in (*children.get(None, ()), *view.spans):
        stack = [(root, 0)]
        while stack:
            span, depth = stack.pop()
            if span.span_id not in seen:
                seen.add(span.span_id)
                yield span, depth
                stack += [(child, depth + 1) for child in reversed(children.get(span.span_id, ()))]


def render_waterfall_rows(view: TraceView, selected: SpanView, suspect_id: str = "") -> SafeString:
    """Render the rows with f-strings, because a template takes nearly a second for 3,000 spans."""
    icons_url = static("icons.svg")
    scale = 100 / max(view.end_ns - view.start_ns, 1)
    tokens = {
        call.span.span_id: call.usage.input + call.usage.output
        for call in view.model_calls
        if call.usage
    }
    rows = []
    for span, depth in walk_span_tree(view):
        width = max((span.end_ns - span.start_ns) * scale, 0.8)
        left = min((span.start_ns - view.start_ns) * scale, 100 - width)
        token_text = f"{tokens[span.span_id]:,} tokens" if span.span_id in tokens else ""
        current_attribute = ' aria-current="true"' if span is selected else ""
        rows.append(
            f'<a href="?span={span.span_id}"'
            f' class="{span.kind} d{min(depth, MAX_INDENT)}"{current_attribute}>'
            f'<svg class="icon"><use href="{icons_url}#{_ICONS.get(span.kind, span.kind)}"/></svg>'
            f"<b>{escape(span.name[:MAX_NAME_LENGTH]) or 'unnamed'}</b>"
            f"{_render_badges(span, suspect_id)}"
            f"<small>{token_text}</small><small>{duration(span.duration_ms)}</small>"
            f'<svg><rect x="{left:.1f}%" width="{width:.1f}%" height="6"/></svg></a>'
        )
    return SafeString("".join(rows))


def _render_badges(span: SpanView, suspect_id: str) -> str:
    badges = []
    if marker := get_guard_marker(span):
        badges.append((marker.label, marker.tone))
    elif span.error:
        badges.append(("error", "bad"))
    if span.span_id == suspect_id:
        badges.append(("suspect", "warn"))
    return "".join(f'<span class="badge {tone}">{label}</span>' for label, tone in badges)
