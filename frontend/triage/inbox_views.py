"""Views that list failure modes, and edit or merge one or several of them."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from evals.scoring.queries import load_judging_progress
from evals.triage import actions, queries, serializers
from evals.triage.models import FailureMode, ModeTally
from evals.triage.titles import format_cause
from frontend.decorators import build_csv_response, project_view
from frontend.triage.parsing import validate_input
from frontend.triage.sparklines import build_sparkline_path
from goldens.candidates import compute_coverage, query_open_candidates
from sluiceway.accounts.access import Actor, Permission, get_project_users
from sluiceway.common.errors import InputError

MODES_PER_PAGE = 50
TREND_DAYS = 14
TABS = ("open", "new", "regressed", "resolved", "ignored", "all")
SORTS = {
    "traces": "Most traces",
    "users": "Most users",
    "last_seen": "Most recently seen",
    "newest": "Newest",
}


def _parse_query(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    return validate_input(
        actor, serializers.ModeQuerySerializer, {"state": "open", **request.GET.dict()}
    )


def _filter_modes_in_any_state(actor: Actor, query: dict[str, Any]) -> QuerySet[FailureMode]:
    filters = {name: value for name, value in query.items() if name not in ("state", "sort")}
    return queries.find_modes(actor, **filters)


def _filter_and_sort_modes(actor: Actor, query: dict[str, Any]) -> QuerySet[FailureMode]:
    order = F(queries.ORDERINGS[query["sort"]].lstrip("-")).desc(nulls_last=True)
    queryset = _filter_modes_in_any_state(actor, query).filter(
        queries.STATE_FILTERS[query["state"]]
    )
    return queryset.order_by(order, "-pk")


@project_view(Permission.READ)
def show_inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = _parse_query(request, actor)
    matching = _filter_and_sort_modes(actor, query)
    page_obj = Paginator(matching, MODES_PER_PAGE).get_page(request.GET.get("page"))
    trends = queries.load_daily_counts(list(page_obj), TREND_DAYS)
    counts = {tab: Count("pk", filter=queries.STATE_FILTERS[tab] or None) for tab in TABS}
    all_modes = queries.find_modes(actor)
    all_matches = matching.values_list("pk", "revision")[: serializers.MAX_MODES_PER_REQUEST + 1]
    causes = all_modes.order_by("cause").values_list("cause", flat=True).distinct()
    context = {
        "query": query,
        "page": page_obj,
        "rows": [(mode, build_sparkline_path(trends[mode.pk])) for mode in page_obj],
        "all_matches": " ".join(f"{pk}:{revision}" for pk, revision in all_matches),
        "tabs": _filter_modes_in_any_state(actor, query).aggregate(**counts),
        "sorts": SORTS,
        "causes": {cause: format_cause(cause) for cause in causes},
        "filter_choices": _load_filter_choices(all_modes),
        "members": get_project_users(actor.project),
        "unreviewed_count": all_modes.filter(queries.STATE_FILTERS["open"]).aggregate(
            n=Sum("unreviewed_count", default=0)
        )["n"],
        "coverage": compute_coverage(actor.project),
        "candidates": set(query_open_candidates(actor).values_list("mode", flat=True)),
        "progress": load_judging_progress(actor.project),
    }
    return render(request, "triage/inbox.html", context)


def _load_filter_choices(queryset: QuerySet[FailureMode]) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {"release": [], "environment": []}
    counters = ModeTally.objects.filter(mode__in=queryset, field__in=choices).order_by(
        "field", "-value"
    )
    for field, value in counters.values_list("field", "value").distinct()[:200]:
        choices[field].append(value)
    return choices


@project_view(Permission.READ)
def export_modes(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    serializer = serializers.FailureModeSerializer(
        _filter_and_sort_modes(actor, _parse_query(request, actor)), many=True
    )
    header = serializers.FailureModeSerializer.Meta.fields
    return build_csv_response(
        "failure-modes.csv", header, (list(row.values()) for row in serializer.data)
    )


@project_view(post=Permission.REVIEW)
def update_modes(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Edit or merge the modes in POST field `modes`, a list of `id:revision` pairs.

    Both the inbox and a mode's page post here.
    """
    data: dict[str, Any] = request.POST.dict()
    pairs = [pair.partition(":") for pair in " ".join(request.POST.getlist("modes")).split()]
    data["modes"] = [{"id": pk, "revision": revision} for pk, _, revision in pairs]
    try:
        if not pairs:
            raise InputError("Select a failure mode first.")
        if "merge" in data:
            merge_data = validate_input(actor, serializers.MergeSerializer, data)
            merged_mode = actions.merge_modes(actor, merge_data["modes"], merge_data["into"])
            messages.success(request, f"Merged into “{merged_mode.title}”.")
        else:
            edit_data = validate_input(actor, serializers.ModesEditSerializer, data)
            edited = actions.edit_modes(
                actor, edit_data["modes"], serializers.build_mode_edit(edit_data)
            )
            description = (
                f"“{edited[0].title}”" if len(edited) == 1 else f"{len(edited)} failure modes"
            )
            message = (
                f"Marked {description} as {edit_data['state']}."
                if "state" in edit_data
                else f"Saved {description}."
            )
            messages.success(request, message)
    except InputError as error:
        messages.error(request, str(error))
    next_url = request.POST.get("next", "")
    is_local_url = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, None)
    return redirect(
        next_url if is_local_url else reverse("triage:inbox", args=[actor.project.slug])
    )
