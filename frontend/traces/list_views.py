"""Views for the trace list and its CSV export."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from evals.scoring.models import TraceVerdictValue
from evals.triage.models import FailureMode
from frontend.decorators import build_csv_response, project_view
from frontend.templatetags.ui import words
from frontend.traces.facets import Facets, count_facets
from frontend.traces.filters import TraceFilter
from frontend.traces.rows import BADGES, CRASHED_BADGE, HIDDEN, build_trace_rows
from frontend.traces.serializers import TraceSummarySerializer, serialize_trace_row
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError
from traces.models import Trace

PAGE_SIZE = 50
EXPORT_BATCH_SIZE = 1000
PERIODS = {"": "All time", "1h": "Last hour", "24h": "Last 24 hours"} | {
    f"{days}d": f"Last {days} days" for days in (7, 14, 30, 90)
}
# The text inputs under "More filters". The other filters are set by chips or by links.
TEXT_FILTER_PLACEHOLDERS = {
    "start": "2026-03-01",
    "end": "2026-03-14 18:00",
    "score": "faithfulness<0.5",
    "attribute": "key=value",
    "steps": "5-9",
} | dict.fromkeys(("tool", "session", "user", "release", "model"), "")
_FACET_HEADINGS = {
    "cause": "Diagnosis",
    "mode": "Failure mode",
    "recall": "Context recall",
    "run": "Gate run",
}
_FILTERS_WITH_CONTROLS = {"q", "deep", "period", "origin", *TEXT_FILTER_PLACEHOLDERS}


@dataclass(frozen=True)
class FilterChip:
    label: str
    href: str
    count: int | None = None
    is_active: bool = False


@project_view(Permission.READ)
def list_traces(request: HttpRequest, actor: Actor) -> HttpResponse:
    trace_filter = TraceFilter(actor, request.GET)
    active_filters = {
        name: trace_filter.data[name] for name in trace_filter.fields if trace_filter.data.get(name)
    }
    period = active_filters.get("period", "").removeprefix("all")
    context: dict[str, Any] = {
        "active_filters": active_filters,
        "periods": PERIODS | {period: PERIODS.get(period, f"Last {period}")},
        "text_filters": [
            (name, placeholder, active_filters.get(name, ""))
            for name, placeholder in TEXT_FILTER_PLACEHOLDERS.items()
        ],
        "hidden_filters": {
            name: value
            for name, value in active_filters.items()
            if name not in _FILTERS_WITH_CONTROLS
        },
    }
    facets = None
    try:
        cursor = request.GET.get("cursor")
        result_page = trace_filter.load_page(cursor, PAGE_SIZE)
        if not trace_filter.span_matcher:
            # Rare matches are the slowest to query, so reuse the page if it contains them all.
            page_traces = actor.rows(Trace).filter(
                pk__in=[trace.pk for trace in result_page.traces]
            )
            facets = count_facets(
                actor, trace_filter.candidates if cursor or result_page.next else page_traces
            )
        context |= {
            "result_page": result_page,
            "rows": build_trace_rows(actor, result_page.traces),
            "facets": facets,
        }
        context["is_new_project"] = not result_page.traces and not actor.rows(Trace).exists()
    except InputError as error:
        context["error"] = str(error)
    context["chips"] = _build_chips(request, actor, active_filters, facets)
    return render(request, "traces/list.html", context, status=400 if "error" in context else 200)


def _build_chips(
    request: HttpRequest, actor: Actor, active_filters: dict[str, str], facets: Facets | None
) -> dict[str, list[FilterChip]]:
    """Build chips by heading: active filters, which a click removes, and values to narrow by."""
    counts = facets.counts if facets else {}
    groups: dict[str, list[FilterChip]] = {}
    for name in dict.fromkeys(("verdict", "status", *counts, *active_filters)):
        values = counts.get(name, {})
        heading = (
            "Outcome" if name in ("verdict", "status") else _FACET_HEADINGS.get(name, words(name))
        )
        if name in active_filters and name not in ("q", "deep", "period"):
            label = _format_chip_label(actor, name, active_filters[name])
            count = values.get(active_filters[name])
            chips = [
                FilterChip(label, _build_filter_url(request, name, None), count, is_active=True)
            ]
        else:
            chips = [
                FilterChip(
                    _format_chip_label(actor, name, value),
                    _build_filter_url(request, name, value),
                    count,
                )
                for value, count in values.items()
                if (name, value) != ("verdict", HIDDEN)
                and (heading == "Outcome" or (facets and count < facets.counted))
            ]
        if chips:
            groups.setdefault(heading, []).extend(chips)
    return groups


def _format_chip_label(actor: Actor, name: str, value: str) -> str:
    if name == "verdict" and value in TraceVerdictValue.values:
        return BADGES[value][0]
    if name == "status":
        return CRASHED_BADGE[0] if value == "error" else "Did not crash"
    if name == "mode" and value.isascii() and value.isdigit() and len(value) < 19:
        mode = actor.rows(FailureMode).filter(pk=int(value)).first()
        return mode.title if mode else value
    if name in ("start", "end") and "T" in value:
        with suppress(ValidationError, OverflowError):
            local_time = timezone.localtime(TraceFilter.base_fields[name].clean(value))
            return f"{local_time.day} {local_time:%b %Y, %H:%M}"
    return words(value) if name in ("cause", "diagnosis", "origin", "recall") else value


def _build_filter_url(request: HttpRequest, name: str, value: str | None) -> str:
    parameters = request.GET.copy()
    parameters.pop("cursor", None)
    parameters.setlist(name, [] if value is None else [value])
    return f"{request.path}?{parameters.urlencode()}"


@project_view(Permission.READ)
def export_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    trace_filter = TraceFilter(actor, request.GET)
    # Load the first page eagerly, so that an invalid filter is rejected before streaming starts.
    first_page = trace_filter.load_page(None, EXPORT_BATCH_SIZE)
    time_zone = timezone.get_current_timezone()

    def format_cell(value: object) -> object:
        if isinstance(value, datetime):
            return value.astimezone(time_zone).isoformat()
        return ", ".join(value) if isinstance(value, list) else value

    def generate_rows() -> Iterator[list[object]]:
        result_page = first_page
        while True:
            for row in build_trace_rows(actor, result_page.traces):
                yield [format_cell(value) for value in serialize_trace_row(row).values()]
            if not result_page.next:
                return
            result_page = trace_filter.load_page(result_page.next, EXPORT_BATCH_SIZE)

    header = TraceSummarySerializer.get_field_names()
    return build_csv_response(f"{actor.project.slug}-traces.csv", header, generate_rows())
