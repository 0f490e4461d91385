"""Views that promote traces, dismiss candidates, and preview a trajectory while it is edited."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from frontend.decorators import capture_form_errors, project_view
from frontend.goldens.forms import CaseForm, PromotionForm, format_trajectory
from goldens import candidates, promotion
from goldens.models import Candidate, GoldenSet
from goldens.serialization import from_json, parse_document
from goldens.trajectories.constraints import Trajectory
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError
from traces.ids import parse_trace_id

DEFAULT_SET_NAME = "regressions"
LAST_SET_SESSION_KEY = "last_golden_set"


@project_view(Permission.EDIT_STANDARD, post=Permission.EDIT_STANDARD)
def promote_trace(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    trace_id, session_key = parse_trace_id(trace_id), f"{LAST_SET_SESSION_KEY}:{actor.project.pk}"
    case = promotion.load_proposed_case(actor, trace_id)
    names = list(actor.rows(GoldenSet).order_by("-changed_at").values_list("name", flat=True))
    last_set = request.session.get(session_key) or next(iter(names), DEFAULT_SET_NAME)
    form = PromotionForm(request.POST or None, case, golden_set=last_set)
    if form.is_valid():
        with capture_form_errors(form):
            name = form.cleaned_data["golden_set"]
            promotion.promote_trace(actor, name, trace_id, form.get_edits())
            request.session[session_key] = name
            messages.success(request, f"Added to the draft of {name}.")
            next_url = request.GET.get("next", "")
            if url_has_allowed_host_and_scheme(next_url, None):
                return HttpResponseRedirect(next_url)
            return redirect("goldens:set", actor.project.slug, name)
    context = {
        "form": form,
        "case": case,
        "set_names": names,
        "duplicates": promotion.find_near_duplicates(actor, case),
    }
    return render(request, "goldens/promote.html", context)


@project_view(post=Permission.READ)
def preview_trajectory(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show which recent traces satisfy the trajectory. With `propose`, first regenerate it."""
    text, good_trace_ids = request.POST.get("trajectory", ""), request.POST.getlist("good")
    context: dict[str, Any] = {
        "selected_trace_ids": good_trace_ids,
        "source": request.POST.get("source", ""),
    }
    try:
        if "propose" in request.POST:
            constraints = promotion.propose_constraints(
                actor, list(map(parse_trace_id, good_trace_ids))
            )
            text = format_trajectory(constraints)
        else:
            constraints = parse_document(
                Trajectory, from_json(text.strip() or "{}", "The trajectory")
            )
        context["matches"] = promotion.match_recent_traces(actor, constraints, context["source"])
        context["passed_count"] = sum(result.passed for _, result in context["matches"])
    except InputError as error:
        context["error"] = str(error)
    if "propose" not in request.POST:
        return render(request, "goldens/_trajectory.html#preview", context)
    context |= {"form": CaseForm(None, None, trajectory=text), "loaded": True}
    return render(request, "goldens/_trajectory.html", context)


@project_view(post=Permission.EDIT_STANDARD)
def dismiss_candidate(request: HttpRequest, actor: Actor, candidate_id: int) -> HttpResponse:
    candidates.dismiss_candidate(actor, actor.get(Candidate, pk=candidate_id))
    return redirect("goldens:sets", actor.project.slug)
