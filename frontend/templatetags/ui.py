"""Built-in tags and filters, available in every template."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from django import template
from django.contrib.staticfiles import finders
from django.core.serializers.json import DjangoJSONEncoder
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from sluiceway_sdk.formatting import format_dollars, format_number, format_percent

register = template.Library()

MISSING_VALUE = "–"
PLOTLY_PATH = "plotly/plotly.min.js"
# Display text for the change log's stored `action` values that are not shown verbatim.
ACTION_LABELS = {
    "asked for the demo": "requested the demo",
    "drew an audit of gate run": "sampled audit items from gate run",
    "proposed a looser standard": "proposed a relaxed standard",
    "approved a looser standard": "approved a relaxed standard",
    "rejected a looser standard": "rejected a relaxed standard",
}


@register.filter
def percent(fraction: float | None, digits: int = 0) -> str:
    if not isinstance(fraction, int | float):
        return MISSING_VALUE
    return format_percent(fraction, digits)


@register.filter
def number(value: float | None) -> str:
    return format_number(value) if isinstance(value, int | float) else MISSING_VALUE


@register.filter
def points(difference: float | None) -> str:
    """Format the difference of two fractions in signed percentage points."""
    if not isinstance(difference, int | float):
        return MISSING_VALUE
    return f"{difference * 100:+z.1f}".replace("-", "−")


@register.filter
def money(dollars: Any) -> str:
    return format_dollars(None if dollars == "" else dollars)


@register.filter
def duration(milliseconds: float | None) -> str:
    if not isinstance(milliseconds, int | float):
        return MISSING_VALUE
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 120_000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds / 60_000:,.0f} min"


@register.filter
def words(name: object) -> str:
    """Format an identifier as a label: `retrieval_miss` becomes "Retrieval miss"."""
    text = re.sub(r"_usd$", " (USD)", re.sub(r"_ms$", " (ms)", str(name))).replace("_", " ")
    return text[:1].upper() + text[1:]


@register.filter
def action_label(action: str) -> str:
    return words(ACTION_LABELS.get(action, action))


@register.filter
def list_items(mapping: Mapping[Any, Any] | None) -> list[tuple[Any, Any]]:
    """Return `mapping.items()`. In a template, a key named "items" would shadow the method."""
    return list(mapping.items()) if mapping else []


@register.filter
def moment(timestamp: datetime | None) -> str:
    """Render `timestamp` in the viewer's time zone, with the exact value in a tooltip."""
    if not timestamp:
        return MISSING_VALUE
    local_time = timezone.localtime(timestamp)
    year = "" if abs(timezone.now() - timestamp).days < 300 else f" {local_time.year}"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        local_time.isoformat(),
        f"{local_time:%Y-%m-%d %H:%M:%S} {timezone.get_current_timezone_name()}",
        f"{local_time.day} {local_time:%b}{year}, {local_time:%H:%M}",
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@cache
def _get_plotly_stylesheet_ids() -> str:
    """Return the ids of the map stylesheets that Plotly injects, separated by spaces.

    They violate the Content Security Policy. Plotly skips one if an element already has its id.
    """
    bundle = Path(str(finders.find(PLOTLY_PATH))).read_bytes()
    return b" ".join(re.findall(rb'getElementById\("([0-9a-f]{64})"\)', bundle)).decode()


@register.simple_tag
def chart(figure: dict[str, Any], label: str, size: str = "") -> SafeString:
    """Render a Plotly figure. If a point's `customdata` is a URL, clicking the point opens it."""
    return format_html(
        '<div class="chart {}" data-chart="{}" data-skip="{}" role="img" aria-label="{}" '
        'data-figure="{}"></div>',
        size,
        static(PLOTLY_PATH),
        _get_plotly_stylesheet_ids(),
        label,
        # Use an attribute, because htmx strips script elements from swapped content.
        json.dumps(figure, cls=DjangoJSONEncoder),
    )


@register.simple_tag(takes_context=True)
def tab(context: template.RequestContext, url_name: str, label: str, query: str = "") -> SafeString:
    """Render a link to the project page `url_name`, with `aria-current` if it is this page."""
    href = reverse(url_name, args=[context["project"].slug])
    current_attribute = SafeString(
        ' aria-current="page"' if unquote(href) == context["request"].path else ""
    )
    return format_html('<a href="{}{}"{}>{}</a>', href, query, current_attribute, label)
