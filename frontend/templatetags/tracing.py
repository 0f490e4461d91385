"""Tags and filters of the trace pages."""

import json
from typing import Any

from django import template

from frontend.traces.onboarding import build_setup_snippets
from frontend.traces.score_display import MAX_DISPLAYED_CHARACTERS
from traces.dialects.attributes import decode_json_container, to_text

register = template.Library()


@register.simple_tag(takes_context=True)
def setup_snippets(context: template.RequestContext) -> dict[str, str]:
    return build_setup_snippets(context["request"], context.get("key"))


@register.filter
def truncate_text(value: Any, limit: int = MAX_DISPLAYED_CHARACTERS) -> str:
    text = to_text(value) or ""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text) - limit:,} more characters in the JSON export]"


@register.filter
def format_json(value: Any) -> str:
    """Pretty-print JSON, decoding its `\\u` escapes, and truncate it. Other text is not parsed."""
    if len(to_text(value) or "") <= MAX_DISPLAYED_CHARACTERS:
        parsed = decode_json_container(value)
        if isinstance(parsed, dict | list):
            value = json.dumps(parsed, indent=2, ensure_ascii=False)
    return truncate_text(value)


@register.filter
def format_score(value: float) -> str:
    """Format a score, which may be a proportion, a token count or a fraction of a cent."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0.0001 < abs(value) < 0.01 else f"{value:.2f}"
