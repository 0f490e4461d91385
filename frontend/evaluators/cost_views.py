"""Views for the judging cost report and its limits, and for backfills and their cost estimates."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from evals.scoring.actions import backfills
from evals.scoring.models import Backfill, Evaluator
from evals.trends import cost_report
from frontend.decorators import capture_form_errors, project_view
from sluiceway.accounts.access import Actor, Permission

PERIODS = {"1": "Today", "7": "7 days", "30": "30 days"}
MAX_DISPLAYED_BACKFILLS = 30


class CostLimitsForm(forms.Form):
    daily_budget_usd = forms.FloatField(
        required=False,
        label="Daily budget (USD)",
        help_text="When it is reached, remote judging pauses until the next UTC day.",
    )
    failure_cost_usd = forms.FloatField(
        required=False,
        label="Cost of one failure (USD)",
        help_text="What one undetected bad answer costs you. Used for the assessment below.",
    )


class BackfillForm(forms.Form):
    evaluator = forms.ModelChoiceField(
        Evaluator.objects.none(), to_field_name="name", empty_label="Select an evaluator"
    )
    days = forms.IntegerField(min_value=1, max_value=3660, initial=7, label="Period (days)")

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data, label_suffix="")
        field = self.fields["evaluator"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = actor.rows(Evaluator).order_by("pk")

    def build_scope(self) -> dict[str, Any]:
        end = timezone.now()
        start = end - timedelta(days=self.cleaned_data["days"])
        return {"evaluator": self.cleaned_data["evaluator"], "start": start, "end": end}


@project_view(Permission.READ, post=Permission.ADMIN)
def show_judging_cost(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = CostLimitsForm(request.POST or None, label_suffix="")
    if form.is_valid():
        with capture_form_errors(form):
            cost_report.set_judging_limits(actor, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect(request.get_full_path())
    days = request.GET.get("days", "")
    days = days if days in PERIODS else "7"
    report = cost_report.build_cost_report(actor.project, int(days))
    form.initial = {name: getattr(report, name) for name in form.fields}
    context = {
        "form": form,
        "report": report,
        "periods": PERIODS,
        "days": days,
        "max_score_count": cost_report.MAX_SCORES_PER_EVALUATOR,
        "cost_ratio": report.evaluation_usd / report.agent_usd if report.agent_usd else None,
        "unprofitable": [
            cost_benefit
            for cost_benefit in report.worth
            if cost_benefit.advice == cost_report.COSTS_MORE
        ],
    }
    return render(request, "evaluators/cost.html", context)


@project_view(Permission.READ, post=Permission.ADMIN)
def list_backfills(request: HttpRequest, actor: Actor) -> HttpResponse:
    query_params = (
        request.GET
        if "evaluator" in request.GET and actor.has_permission(Permission.ADMIN)
        else None
    )
    form = BackfillForm(request.POST or query_params, actor)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with capture_form_errors(form):
            if request.method == "POST":
                backfills.start_backfill(actor, **form.build_scope())
                return redirect("evaluators:backfills", actor.project.slug)
            context["estimate"] = backfills.estimate_backfill_cost(**form.build_scope())
    latest = actor.rows(Backfill).select_related("version__evaluator").order_by("-pk")
    displayed = list(latest[:MAX_DISPLAYED_BACKFILLS])
    context |= {
        "backfills": displayed,
        "running": any(backfill.state == backfill.State.RUNNING for backfill in displayed),
    }
    return render(request, "evaluators/backfills.html", context)


@project_view(post=Permission.ADMIN)
def cancel_backfill(request: HttpRequest, actor: Actor, backfill_id: int) -> HttpResponse:
    backfills.cancel_backfill(actor, actor.get(Backfill, pk=backfill_id))
    return redirect("evaluators:backfills", actor.project.slug)
