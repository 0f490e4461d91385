"""Views for a single golden case."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.decorators import capture_form_errors, project_view
from frontend.goldens.forms import CaseEditForm
from goldens import set_actions, set_queries
from goldens.case_schema import GoldenCase, apply_case_edits
from goldens.gate.history import load_case_history
from goldens.links import build_case_path
from goldens.models import GoldenSet
from goldens.redaction import redact_case
from goldens.serialization import to_json
from sluiceway.accounts.access import Actor, Permission
from sluiceway_sdk.text import truncate_text
from traces.models import Trace

MAX_DISPLAYED_CHARACTERS = 20_000


@project_view(Permission.READ_STANDARD)
def show_case(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    golden_set, case_id = actor.get(GoldenSet, name=name), request.GET.get("id", "")
    in_draft = golden_set.draft.filter(case_id=case_id).exists()
    label = request.GET.get("version", set_queries.DRAFT if in_draft else "")
    case = (
        set_queries.find_case(golden_set, label, case_id)
        if label
        else _load_latest_case(golden_set, case_id)
    )
    origin = golden_set.origins.filter(case_id=case_id).select_related("mode").last()
    context = {
        "golden_set": golden_set,
        "case_id": case_id,
        "case": case,
        "label": label,
        "in_draft": in_draft,
        "origin": origin,
        "has_trace": origin and actor.rows(Trace).filter(trace_id=origin.trace_id).exists(),
        "history": load_case_history(actor, golden_set, case_id),
        "as_json": case
        and truncate_text(to_json(case.document, indent=2), MAX_DISPLAYED_CHARACTERS),
    }
    return render(request, "goldens/case.html", context)


def _load_latest_case(golden_set: GoldenSet, case_id: str) -> GoldenCase | None:
    """Load the latest content of a case that exists only in old versions."""
    if text := golden_set.texts.filter(case_id=case_id).order_by("pk").last():
        return text.to_case()
    raise Http404(f"Golden set {golden_set.name!r} has no case {case_id!r:.80}.")


@project_view(Permission.EDIT_STANDARD, post=Permission.EDIT_STANDARD)
def edit_case(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    golden_set, case_id = actor.get(GoldenSet, name=name), request.GET.get("id")
    case = set_queries.find_case(golden_set, set_queries.DRAFT, case_id) if case_id else None
    form = CaseEditForm(request.POST or None, case, seen=case.digest if case else "")
    form.fields["id"].disabled = case is not None
    if form.is_valid():
        with capture_form_errors(form):
            edited = apply_case_edits(case.document if case else {}, form.get_edits())
            set_actions.save_case(
                actor, golden_set, edited, expected_digest=form.cleaned_data["seen"]
            )
            messages.success(request, "Saved in the draft.")
            return redirect(build_case_path(actor.project, name, edited.id))
    context = {"golden_set": golden_set, "form": form, "case": case}
    return render(request, "goldens/edit.html", context)


@project_view(post=Permission.EDIT_STANDARD)
def remove_case(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    set_actions.remove_case(actor, actor.get(GoldenSet, name=name), request.POST.get("id", ""))
    messages.success(request, "Removed from the draft.")
    return redirect("goldens:set", actor.project.slug, name)


@project_view(post=Permission.ADMIN)
def submit_redaction(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    case_id, reason = request.POST.get("id", ""), request.POST.get("reason", "")
    redact_case(actor, actor.get(GoldenSet, name=name), case_id, reason)
    messages.success(
        request, "The case was redacted. The gate cannot score it, so publish a version without it."
    )
    return redirect("goldens:set", actor.project.slug, name)
