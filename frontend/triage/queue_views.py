"""Keyboard-driven triage. A queue's trace ids are in the URL, so a reload keeps its state."""

import re
from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.triage import queries, reviews
from evals.triage.models import FailureMode
from frontend.decorators import is_htmx, project_view
from frontend.traces.filters import load_matching_traces
from frontend.triage.evidence import build_evidence_context
from frontend.triage.review_views import apply_decision, build_review_context, undo_decision
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError
from traces.models import Trace

QUEUE_SIZE = 10


@dataclass(frozen=True)
class ReviewQueue:
    traces: list[int]
    index: int
    # The query string of the trace filter that selected this queue's traces.
    filter_query: str

    def build_url(self, request: HttpRequest) -> str:
        queue_query = f"round={'.'.join(map(str, self.traces))}&at={self.index}"
        return f"{request.path}?{'&'.join(filter(None, [self.filter_query, queue_query]))}"


@project_view(Permission.REVIEW, post=Permission.REVIEW)
def review_next_trace(request: HttpRequest, actor: Actor) -> HttpResponse:
    queue, conflict = _parse_queue(request), None
    if not queue.traces and request.method != "POST":
        queue = replace(queue, traces=_select_traces(request, actor))
        if queue.traces:
            return redirect(queue.build_url(request))
    if request.method == "POST":
        try:
            queue = _apply_action(request, actor, queue)
        except Conflict as error:
            conflict = str(error)
    context = _build_queue_context(request, actor, queue) | {"conflict": conflict}
    template = "triage/queue.html#review_queue" if is_htmx(request) else "triage/queue.html"
    response = render(request, template, context)
    response["HX-Replace-Url"] = queue.build_url(request)
    response["Vary"] = "HX-Request"
    return response


def _parse_queue(request: HttpRequest) -> ReviewQueue:
    filter_params = request.GET.copy()
    traces_param, index_param = (filter_params.pop(name, [""])[-1] for name in ("round", "at"))
    filter_params.pop("cursor", None)
    traces = [int(pk) for pk in re.findall(r"[0-9]{1,18}", traces_param)[:QUEUE_SIZE]]
    index = int(index_param) if re.fullmatch(r"[0-9]{1,3}", index_param) else 0
    return ReviewQueue(traces, min(index, len(traces)), filter_params.urlencode())


def _load_source_mode(request: HttpRequest, actor: Actor) -> FailureMode | None:
    id_match = re.fullmatch(r"[0-9]{1,18}", request.GET.get("mode", ""))
    return actor.rows(FailureMode).filter(pk=int(id_match[0])).first() if id_match else None


def _select_traces(request: HttpRequest, actor: Actor) -> list[int]:
    """Select the newest unreviewed failures: from the filter, or round-robin from open modes."""
    unreviewed = queries.query_visible_occurrences(actor).filter(opinion="").order_by("-start_time")
    if request.GET.keys() - {"round", "at", "cursor"}:
        unreviewed = unreviewed.filter(trace__in=load_matching_traces(actor, request.GET))
        if mode := _load_source_mode(request, actor):
            unreviewed = unreviewed.filter(mode=mode)
        return list(unreviewed.values_list("pk", flat=True)[:QUEUE_SIZE])
    modes = queries.find_modes(actor).filter(queries.STATE_FILTERS["open"], unreviewed_count__gt=0)
    by_mode = [
        list(unreviewed.filter(mode=mode).values_list("pk", flat=True)[:QUEUE_SIZE])
        for mode in modes.order_by("-unreviewed_count")[:QUEUE_SIZE]
    ]
    return [pks[index] for index in range(QUEUE_SIZE) for pks in by_mode if index < len(pks)][
        :QUEUE_SIZE
    ]


def _apply_action(request: HttpRequest, actor: Actor, queue: ReviewQueue) -> ReviewQueue:
    if "undo" in request.POST:
        trace_pk = undo_decision(actor, request.POST).trace_id
        index = queue.traces.index(trace_pk) if trace_pk in queue.traces else queue.index
        return replace(queue, index=index)
    if queue.index == len(queue.traces):
        raise InputError("This review queue has no traces left to review.")
    apply_decision(actor, actor.get(Trace, pk=queue.traces[queue.index]), request.POST)
    return replace(queue, index=queue.index + 1)


def _build_queue_context(request: HttpRequest, actor: Actor, queue: ReviewQueue) -> dict[str, Any]:
    traces = actor.rows(Trace).in_bulk(queue.traces)
    latest_reviews = reviews.load_latest_reviews(traces)
    urls = [
        replace(queue, index=index).build_url(request) for index in range(len(queue.traces) + 1)
    ]
    opinions = [latest_reviews[pk].opinion if pk in latest_reviews else "" for pk in queue.traces]
    context = {
        "queue": queue,
        "current_url": urls[queue.index],
        "previous_url": urls[queue.index - 1] if queue.index else None,
        "next_url": urls[queue.index + 1] if queue.index < len(queue.traces) else None,
        "queue_items": list(zip(urls, opinions, strict=False)),
        "reviewed_count": sum(map(bool, opinions)),
        "undoable": reviews.find_undoable_review(actor, latest_reviews.values()),
        "source_mode": _load_source_mode(request, actor),
    }
    if context["next_url"] and (trace := traces.get(queue.traces[queue.index])):
        context |= build_evidence_context(actor, trace) | build_review_context(
            trace, latest_reviews.get(trace.pk)
        )
    return context
