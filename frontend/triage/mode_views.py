"""Views for one failure mode: its trend, most typical trace, recommended fixes and history."""

from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evals.triage import actions, queries
from evals.triage.models import FailureMode, ModeState
from frontend.decorators import project_view
from frontend.triage.evidence import build_evidence_context
from frontend.triage.sparklines import build_sparkline_bars
from goldens.candidates import query_covering_cases, query_open_candidates
from sluiceway.accounts.access import Actor, Permission, get_project_users

TREND_DAYS = 30
MAX_HISTORY_ENTRIES = 100


@project_view(Permission.READ)
def show_mode(request: HttpRequest, actor: Actor, mode_id: int) -> HttpResponse:
    mode = queries.find_mode(actor, mode_id)
    if mode.pk != mode_id:
        return redirect("triage:mode", actor.project.slug, mode.pk)
    examples = queries.load_examples(actor, mode)
    days = queries.load_daily_counts([mode], TREND_DAYS)[mode.pk]
    summary = queries.load_mode_summary(mode)
    context = {
        "mode": mode,
        "summary": summary,
        "first_step": next(step for step in summary.advice if step.start_here),
        "bars": build_sparkline_bars(days),
        "last_7_days_count": sum(day.count for day in days[-7:]),
        "previous_7_days_count": sum(day.count for day in days[-14:-7]),
        "count_since_resolved": _count_traces_since_resolved(mode),
        "other_examples": examples[1:],
        "history": list(mode.activity.order_by("-pk")[:MAX_HISTORY_ENTRIES])[::-1],
        "members": get_project_users(actor.project),
        "cases": query_covering_cases().filter(mode=mode).select_related("golden_set")[:10],
        "candidate": query_open_candidates(actor).filter(mode=mode).first(),
    }
    if examples:
        context |= build_evidence_context(actor, examples[0])
    return render(request, "triage/mode.html", context)


def _count_traces_since_resolved(mode: FailureMode) -> int:
    if mode.state != ModeState.RESOLVED:
        return 0
    return int(mode.hours.filter(hour__gte=mode.resolved_at).aggregate(n=Sum("count"))["n"] or 0)


@project_view(post=Permission.REVIEW)
def post_comment(request: HttpRequest, actor: Actor, mode_id: int) -> HttpResponse:
    actions.add_comment(actor, actor.get(FailureMode, pk=mode_id), request.POST.get("text", ""))
    return redirect(reverse("triage:mode", args=[actor.project.slug, mode_id]) + "#history")
