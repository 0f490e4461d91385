"""Views that review one trace from its panel, or every trace that matches a filter."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from evals.triage import queries, reviews, serializers
from evals.triage.models import Occurrence, Review
from frontend.decorators import project_view
from frontend.traces.filters import load_matching_traces
from frontend.triage.parsing import validate_input
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError
from traces.models import Trace

MAX_TARGET_MODES = 200


def build_review_context(trace: Trace, last_review: Review | None) -> dict[str, Any]:
    occurrences = Occurrence.objects.filter(pk=trace.pk).select_related("mode")
    return {"trace": trace, "occurrence": occurrences.first(), "last_review": last_review}


def build_panel_context(actor: Actor, trace: Trace) -> dict[str, Any]:
    latest = reviews.load_latest_reviews([trace.pk])
    undoable = reviews.find_undoable_review(actor, latest.values())
    return build_review_context(trace, latest.get(trace.pk)) | {"undoable": undoable}


def _add_implied_action(post_data: QueryDict) -> dict[str, str]:
    """Drop empty values, and set `action` to "rediagnose" if `diagnosis` is present.

    A button submits only one name and value, so it cannot send both fields.
    """
    data = {name: str(value) for name, value in post_data.items() if value}
    return data | ({"action": reviews.ReviewAction.REDIAGNOSE} if "diagnosis" in data else {})


def apply_decision(actor: Actor, trace: Trace, post_data: QueryDict) -> None:
    validated_data = validate_input(
        actor, serializers.TraceDecisionSerializer, _add_implied_action(post_data)
    )
    reviews.review_trace(
        actor,
        trace,
        serializers.build_review_decision(actor, validated_data),
        validated_data["seen"],
    )


def undo_decision(actor: Actor, post_data: QueryDict) -> Review:
    review = actor.get(
        Review, pk=validate_input(actor, serializers.UndoSerializer, post_data)["undo"]
    )
    reviews.undo_reviews(actor, review.batch, review.trace_id)
    return review


@project_view(post=Permission.REVIEW)
def submit_review(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    trace, conflict = actor.get(Trace, trace_id=trace_id), None
    try:
        if "undo" in request.POST:
            undo_decision(actor, request.POST)
        else:
            apply_decision(actor, trace, request.POST)
    except Conflict as error:
        conflict = str(error)
    context = build_panel_context(actor, trace) | {"conflict": conflict}
    return render(request, "triage/_review_panel.html", context)


@project_view(Permission.READ)
def list_target_modes(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Render the modes to move or merge into. A dialog loads them on demand."""
    largest_modes = queries.find_modes(actor).order_by("-trace_count")[:MAX_TARGET_MODES]
    return render(request, "triage/_mode_options.html", {"modes": largest_modes})


@project_view(post=Permission.REVIEW)
def submit_bulk_review(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "undo" in request.POST:
        try:
            batch = UUID(request.POST["undo"])
        except ValueError:
            raise InputError("`undo` must be the UUID of one of your bulk reviews.") from None
        context = {"result": reviews.undo_reviews(actor, batch), "undone": True}
    else:
        validated_data = validate_input(
            actor, serializers.DecisionSerializer, _add_implied_action(request.POST)
        )
        traces = load_matching_traces(actor, request.GET)
        context = {
            "result": reviews.review_traces(
                actor, traces, serializers.build_review_decision(actor, validated_data)
            )
        }
    return render(request, "triage/_bulk_result.html", context)
