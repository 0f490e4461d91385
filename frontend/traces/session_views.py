"""Views that display several traces together: a session's conversation, or a resumed task."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Max, Min, Q, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.decorators import project_view
from frontend.traces.guards import GuardedStep, GuardReport, build_guard_report, build_guarded_steps
from frontend.traces.rows import TraceRow, build_trace_rows
from frontend.traces.score_display import MAX_DISPLAYED_CHARACTERS
from sluiceway.accounts.access import Actor, Permission
from traces.models import Trace
from traces.queries import batch_by_size, load_views
from traces.summary import truncate_label

TURNS_PER_PAGE = 30
MAX_DISPLAYED_TOOLS = 12


@dataclass(frozen=True)
class SessionTurn:
    """The displayed fields of one trace, so that its spans need not stay in memory."""

    row: TraceRow
    question: str
    answer: str
    tools: list[tuple[str, str, bool | None]]  # name, span id, whether it failed
    omitted_tool_count: int
    steps: list[GuardedStep]
    guards: GuardReport | None


@project_view(Permission.READ)
def show_session(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "traces/session.html", _build_thread_context(request, actor, "session"))


@project_view(Permission.READ)
def show_task(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "traces/task.html", _build_thread_context(request, actor, "task"))


def _build_thread_context(request: HttpRequest, actor: Actor, kind: str) -> dict[str, Any]:
    thread_id = truncate_label(request.GET.get("id"))
    traces = (
        actor.rows(Trace).filter(**{f"{kind}_id": thread_id}) if thread_id else Trace.objects.none()
    )
    totals = traces.aggregate(
        traces=Count("pk"),
        first=Min("start_time"),
        last=Max("start_time"),
        calls=Sum("llm_calls"),
        cost=Sum("cost_usd"),
        unpriced=Count("pk", filter=Q(cost_usd=None, llm_calls__gt=0)),
    )
    if not totals["traces"]:
        raise Http404(f"No trace has the {kind} id {thread_id!r:.80}.")
    ordered = traces.select_related("assessment").order_by("start_time", "pk")
    page_obj = Paginator(ordered, TURNS_PER_PAGE).get_page(request.GET.get("page"))
    turns = list(_load_turns(actor, list(page_obj)))
    # A trace whose process was killed has no root span, and therefore no question.
    question = next((turn.question for turn in turns if turn.question), "")
    return {
        "kind": kind,
        "name": thread_id,
        "totals": totals,
        "page": page_obj,
        "turns": turns,
        "question": question,
    }


def _load_turns(actor: Actor, traces: list[Trace]) -> Iterator[SessionTurn]:
    rows = {row.trace.pk: row for row in build_trace_rows(actor, traces)}
    for batch in batch_by_size(traces):
        for pk, view in load_views(batch).items():
            calls = view.tool_calls
            yield SessionTurn(
                rows[pk],
                question=truncate_label(view.input, MAX_DISPLAYED_CHARACTERS),
                answer=truncate_label(view.output, MAX_DISPLAYED_CHARACTERS),
                tools=[
                    (call.name, call.span_id, call.error) for call in calls[:MAX_DISPLAYED_TOOLS]
                ],
                omitted_tool_count=max(len(calls) - MAX_DISPLAYED_TOOLS, 0),
                steps=build_guarded_steps(view),
                guards=build_guard_report(view),
            )
