"""Views for one trace: its question, answer and verdict, followed by its spans."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import patch_vary_headers

from evals.scoring.pipeline.references import add_reference
from frontend.decorators import is_htmx, project_view
from frontend.traces.guards import build_guard_report
from frontend.traces.lookups import get_span_or_404, load_trace_row, load_trace_view
from frontend.traces.rows import TraceRow
from frontend.traces.score_display import (
    MAX_DISPLAYED_CHARACTERS,
    build_score_display,
    is_verdict_pending,
)
from frontend.traces.waterfall import render_waterfall_rows
from sluiceway.accounts.access import Actor, Permission
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind
from traces.models import Trace
from traces.trace_view import TraceView

RECENT_MESSAGE_COUNT = 4


@project_view(Permission.READ)
def show_trace(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    """Render the full page or, for htmx, the drawer's content or one span's panel."""
    row = load_trace_row(actor, trace_id)
    view = load_trace_view(row)
    requested_span_id = request.GET.get("span", "")
    if is_htmx(request) and request.headers.get("HX-Target") == "span":
        context = {
            "trace": row.trace,
            **_build_span_context(view, get_span_or_404(view, requested_span_id)),
        }
        template = "traces/detail.html#span_panel"
    else:
        context = build_verdict_context(row, view) | _build_waterfall_context(
            actor, row, view, requested_span_id
        )
        template = "traces/detail.html#trace_content" if is_htmx(request) else "traces/detail.html"
    response = render(request, template, context)
    patch_vary_headers(response, ["HX-Request", "HX-Target"])
    return response


@project_view(Permission.READ)
def poll_verdict(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    """Return 204 while the verdict is pending, so htmx swaps nothing; then render the verdict."""
    if is_verdict_pending(load_trace_row(actor, trace_id)):
        return HttpResponse(status=204)
    row = load_trace_row(
        actor, trace_id
    )  # Reload, in case the verdict was saved since the first query.
    context = build_verdict_context(row, load_trace_view(row)) | {"is_poll_response": True}
    return render(request, "traces/_evaluation.html", context)


@project_view(post=Permission.REVIEW)
def save_reference(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    row = load_trace_row(actor, trace_id)
    add_reference(actor, row.trace, request.POST.get("reference", ""))
    if is_htmx(request):
        return render(
            request, "traces/_evaluation.html", build_verdict_context(row, load_trace_view(row))
        )
    return redirect("traces:detail", actor.project.slug, row.trace.trace_id)


def build_verdict_context(row: TraceRow, view: TraceView) -> dict[str, Any]:
    return {
        "row": row,
        "trace": row.trace,
        "view": view,
        "score_display": build_score_display(row, view),
        "used_no_tool_or_retrieval": not view.tool_calls
        and not any(span.kind is SpanKind.RETRIEVER for span in view.spans),
        "feedback": list(row.trace.feedback.all()),
        "max_characters": MAX_DISPLAYED_CHARACTERS,
    }


def _build_waterfall_context(
    actor: Actor, row: TraceRow, view: TraceView, requested_span_id: str
) -> dict[str, Any]:
    suspect_span_id = row.assessment.failing_span if row.assessment else ""
    failed_spans = (span for span in view.step_spans if span.error)
    selected = (
        view.spans_by_id.get(requested_span_id.lower())
        or view.spans_by_id.get(suspect_span_id)
        or next(failed_spans, view.root)
    )
    task_id = row.trace.task_id
    return _build_span_context(view, selected) | {
        "waterfall": render_waterfall_rows(view, selected, suspect_span_id),
        "guards": build_guard_report(view),
        "task_trace_count": actor.rows(Trace).filter(task_id=task_id).count() if task_id else 0,
    }


def _build_span_context(view: TraceView, span: SpanView) -> dict[str, Any]:
    messages = span.input_messages
    collapsed_count = (
        len(messages) - RECENT_MESSAGE_COUNT if len(messages) > RECENT_MESSAGE_COUNT + 1 else 0
    )
    is_billed = span.kind is SpanKind.EMBEDDING or any(
        call.span is span for call in view.model_calls
    )
    origin = {"library": f"{span.scope.name} {span.scope.version}", "span id": span.span_id}
    return {
        "span": span,
        "offset_ms": (span.start_ns - view.start_ns) / 1e6,
        "earlier_messages": messages[:collapsed_count],
        "recent_messages": messages[collapsed_count:],
        "is_billed": is_billed,
        "is_counted_elsewhere": not is_billed and any(call.usage for call in view.model_calls),
        "attributes": sorted(span.attributes.items()),
        "events": [
            (
                event.name,
                max(event.time_ns - span.start_ns, 0) / 1e6,
                sorted(event.attributes.items()),
            )
            for event in span.events
        ],
        "resource_attributes": [*sorted(span.resource.items()), *origin.items()],
    }
