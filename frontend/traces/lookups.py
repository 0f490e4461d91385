"""Look up a trace or a span that the actor may read, or raise `Http404`."""

from django.http import Http404

from frontend.traces.rows import TraceRow, build_trace_rows
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError
from traces.dialects.span import SpanView
from traces.ids import parse_trace_id
from traces.models import Trace
from traces.queries import load_views
from traces.trace_view import TraceView

_TRACE_NOT_FOUND = "Trace not found."


def load_trace_row(actor: Actor, trace_id: str) -> TraceRow:
    try:
        trace_id = parse_trace_id(trace_id)
    except InputError as error:
        raise Http404(f"{_TRACE_NOT_FOUND} {error}") from error
    trace = actor.get(Trace.objects.select_related("assessment"), trace_id=trace_id)
    return build_trace_rows(actor, [trace])[0]


def load_trace_view(row: TraceRow) -> TraceView:
    view = load_views([row.trace]).get(row.trace.pk)
    if view is None:
        raise Http404(_TRACE_NOT_FOUND)
    return view


def get_span_or_404(view: TraceView, span_id: str) -> SpanView:
    if span_id.lower() not in view.spans_by_id:
        raise Http404(f"This trace has no span {span_id!r:.80}.")
    return view.spans_by_id[span_id.lower()]
