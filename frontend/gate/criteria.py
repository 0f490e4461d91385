"""Views that display, edit and freeze criteria tables, and approve or reject relaxed standards."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.decorators import capture_form_errors, project_view
from frontend.gate.forms import CriteriaTableForm, CriteriaYamlForm
from goldens.criteria import standards
from goldens.criteria.schema import CriteriaSpec, build_starter_table, parse_criteria_table
from goldens.gate.approval import decide_proposal, load_eligible_approvers
from goldens.gate.impact_analysis import analyze_impact_on_blocked_runs
from goldens.models import CriteriaTable, GoldenSet, GoldenVersion
from sluiceway.accounts.access import Actor, Permission

MAX_DISPLAYED_STANDARDS = 50


@project_view(Permission.READ_STANDARD)
def show_criteria(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    criteria_table = actor.get(CriteriaTable, name=name)
    current = standards.load_active_standard(criteria_table)
    rules = current and current.rules
    context = {
        "table": criteria_table,
        "active_standard": current,
        "criteria": [
            (criterion, rules.pins[criterion.evaluator], rules.describe_requirement(criterion))
            for criterion in rules.table.criteria
        ]
        if rules
        else [],
        "retirement_message": current and standards.load_retirement_message(current),
        "pending": standards.load_pending_standard(criteria_table),
        "history": standards.query_table_standards(criteria_table)[:MAX_DISPLAYED_STANDARDS],
        "command": f"sluiceway gate {name} --agent my_agent:answer",
    }
    return render(request, "gate/criteria.html", context)


@project_view(Permission.EDIT_STANDARD, post=Permission.EDIT_STANDARD)
def edit_criteria(request: HttpRequest, actor: Actor) -> HttpResponse:
    initial_table, data = _load_initial_table(actor, request.GET.get("name")), request.POST or None
    form: CriteriaTableForm | CriteriaYamlForm
    if "yaml" in request.GET:
        form = CriteriaYamlForm(data, initial={"yaml": initial_table.to_yaml()})
    else:
        form = CriteriaTableForm(data, initial_table, list(standards.load_available_pins(actor)))
    if data and form.is_valid():
        with capture_form_errors(form):
            return _save_table(request, actor, form.to_table(), form.cleaned_data["reason"])
    has_versions = "name" in request.GET or actor.rows(GoldenVersion).exists()
    context = {"form": form, "name": request.GET.get("name"), "has_versions": has_versions}
    return render(request, "gate/edit.html", context)


def _load_initial_table(actor: Actor, name: str | None) -> CriteriaSpec:
    if not name:
        newest_set = actor.rows(GoldenSet).order_by("-changed_at").first()
        golden_set = newest_set.name if newest_set else "regressions"
        is_name_taken = actor.rows(CriteriaTable).filter(name=golden_set).exists()
        return build_starter_table("new-gate" if is_name_taken else golden_set, golden_set)
    criteria_table = actor.get(CriteriaTable, name=name)
    standard = (
        standards.load_pending_standard(criteria_table)
        or standards.load_active_standard(criteria_table)
        or standards.query_table_standards(criteria_table).first()
    )
    return (
        standard.rules.table
        if standard and not criteria_table.draft
        else parse_criteria_table(criteria_table.draft)
    )


def _save_table(
    request: HttpRequest, actor: Actor, edited_table: CriteriaSpec, reason: str
) -> HttpResponse:
    if "draft" in request.POST:
        standards.save_draft(actor, edited_table)
        messages.success(request, "The draft was saved. Runs use it only after you freeze it.")
    else:
        frozen, created = standards.freeze_criteria(actor, edited_table, reason)
        messages.success(
            request, f"Froze {frozen}." if created else f"Nothing changed since {frozen}."
        )
        if pending_standard := standards.load_pending_standard(frozen.table):
            return redirect("gate:proposal", actor.project.slug, pending_standard.pk)
    return redirect("gate:criteria", actor.project.slug, edited_table.name)


@project_view(Permission.READ_STANDARD, post=Permission.APPROVE)
def review_proposal(request: HttpRequest, actor: Actor, standard_id: int) -> HttpResponse:
    standard = actor.get(standards.query_standards().exclude(loosenings=[]), pk=standard_id)
    if request.method == "POST":
        is_approved = "approve" in request.POST
        decide_proposal(actor, standard, grant=is_approved, reason=request.POST.get("reason", ""))
        messages.success(
            request, "Approved. The standard is now active." if is_approved else "Rejected."
        )
        return redirect("gate:criteria", actor.project.slug, standard.table.name)
    is_pending = standards.load_pending_standard(standard.table) == standard
    approval = getattr(standard, "approval", None)
    context = {
        "standard": standard,
        "is_pending": is_pending,
        "approval": approval,
        "effects": analyze_impact_on_blocked_runs(standard)
        if is_pending
        else approval and approval.effects,
        "approvers": load_eligible_approvers(standard) if is_pending else [],
    }
    return render(request, "gate/proposal.html", context)
