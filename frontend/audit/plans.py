from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.audit.plans import delete_evaluator_plan, load_plans, set_plan
from evals.scoring.models import Evaluator
from frontend.audit.forms import AuditPlanForm, AuditScopeForm, validate_form
from frontend.decorators import capture_form_errors, project_view
from sluiceway.accounts.access import Actor, Permission


@project_view(Permission.READ, post=Permission.ADMIN)
def edit_audit_plan(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "remove" in request.POST:
        name = validate_form(AuditScopeForm(request.POST))["evaluator"]
        delete_evaluator_plan(actor, actor.get(Evaluator, name=name))
        return redirect("audit:plan", actor.project.slug)
    plans = load_plans(actor.project.pk)
    default_plan = plans[None]
    percentages = {name: f"{getattr(default_plan, name) * 100:g}" for name in ("rate", "overlap")}
    form = AuditPlanForm(
        actor, request.POST or None, initial=percentages | {"daily_cap": default_plan.daily_cap}
    )
    if form.is_valid():
        with capture_form_errors(form):
            validated_data = form.cleaned_data
            set_plan(
                actor, **validated_data | {name: validated_data[name] / 100 for name in percentages}
            )
            messages.success(request, "Saved. The settings apply to new verdicts.")
            return redirect("audit:plan", actor.project.slug)
    return render(request, "audit/plan.html", {"plans": plans.values(), "form": form})
