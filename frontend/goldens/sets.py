"""Views for golden sets and their versions."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.decorators import project_view
from goldens import candidates, set_actions, set_queries
from goldens.case_schema import GoldenCase
from goldens.criteria.standards import load_pending_standards
from goldens.downloads import build_set_download
from goldens.models import GoldenSet
from goldens.redaction import query_pending_redactions
from goldens.serialization import to_json
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import MAX_FILE_BYTES
from sluiceway_sdk.text import truncate_text

CASES_PER_PAGE = 50
MAX_DISPLAYED_CANDIDATES = 30
MAX_DISPLAYED_CHARACTERS = 4000


@project_view(Permission.READ_STANDARD, post=Permission.EDIT_STANDARD)
def list_golden_sets(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        golden_set = set_actions.get_or_create_set(actor, request.POST.get("name", "").strip())
        return redirect("goldens:set", actor.project.slug, golden_set.name)
    context = {
        "sets": set_queries.query_sets(actor),
        "coverage": candidates.compute_coverage(actor.project),
        "candidates": candidates.query_open_candidates(actor)[:MAX_DISPLAYED_CANDIDATES],
        "pending_redactions": query_pending_redactions(actor)
        if actor.has_permission(Permission.ADMIN)
        else (),
    }
    return render(request, "goldens/sets.html", context)


@project_view(Permission.READ_STANDARD)
def show_golden_set(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    golden_set, newest = actor.get(GoldenSet, name=name), None
    label = request.GET.get("version", set_queries.DRAFT)
    version = set_queries.find_version(golden_set, label)
    manifest = (
        set_queries.load_manifest(version)
        if version
        else set_queries.load_draft_manifest(golden_set)
    )
    changes = {}
    if version is None:
        newest = golden_set.versions.first()
        changes = set_queries.diff_manifests(
            set_queries.load_manifest(newest) if newest else {}, manifest
        )
    case_ids = set_queries.search_cases(golden_set, manifest, request.GET.get("q", ""))
    page_obj = Paginator(
        sorted(case_ids, key=lambda case_id: case_id not in changes), CASES_PER_PAGE
    ).get_page(request.GET.get("page"))
    outlines = set_queries.load_outlines(
        golden_set, set_queries.filter_manifest(manifest, list(page_obj))
    )
    context = {
        "golden_set": golden_set,
        "version": version,
        "label": version.number if version else set_queries.DRAFT,
        "newest": newest,
        "count": len(manifest),
        "change_count": len(changes),
        "page": page_obj,
        "rows": [(case_id, outline, changes.get(case_id)) for case_id, outline in outlines.items()],
        "digest": set_queries.compute_manifest_digest(manifest) if changes else "",
    }
    return render(request, "goldens/set.html", context)


@project_view(Permission.READ_STANDARD, post=Permission.EDIT_STANDARD)
def list_set_versions(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    golden_set = actor.get(GoldenSet, name=name)
    if request.method == "POST":
        version = set_queries.find_version(golden_set, request.POST.get("restore", ""))
        if version:
            set_actions.restore_draft(actor, version)
            messages.success(request, f"The draft was restored from {version}.")
        return redirect("goldens:set", actor.project.slug, name)
    page_obj = Paginator(golden_set.versions.all(), CASES_PER_PAGE).get_page(
        request.GET.get("page")
    )
    return render(request, "goldens/versions.html", {"golden_set": golden_set, "page": page_obj})


@project_view(Permission.READ_STANDARD)
def compare_versions(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    golden_set = actor.get(GoldenSet, name=name)
    numbers = list(map(str, golden_set.versions.values_list("number", flat=True)))
    old_label = request.GET.get("old", numbers[0] if numbers else set_queries.DRAFT)
    new_label = request.GET.get("new", set_queries.DRAFT)
    before, after = (
        set_queries.find_manifest(golden_set, label) for label in (old_label, new_label)
    )
    change_count = len(set_queries.diff_manifests(before, after))
    page_obj = Paginator(range(change_count), CASES_PER_PAGE).get_page(request.GET.get("page"))
    page_slice = slice(max(0, page_obj.start_index() - 1), page_obj.end_index())
    changes = [
        (change, _build_diff_rows(change))
        for change in set_queries.load_case_changes(golden_set, before, after, page_slice)
    ]
    context = {
        "golden_set": golden_set,
        "labels": [set_queries.DRAFT, *numbers],
        "old": old_label,
        "new": new_label,
        "page": page_obj,
        "changes": changes,
    }
    return render(request, "goldens/diff.html", context)


def _build_diff_rows(change: set_queries.CaseChange) -> list[tuple[str, str | None, str | None]]:
    case = change.before or change.after
    default_fields = ("input", "reference", "tags", "assertions", "trajectory")
    names = change.fields or [name for name in default_fields if case and name in case.document]
    return [
        (name, _format_diff_value(change.before, name), _format_diff_value(change.after, name))
        for name in names
    ]


def _format_diff_value(case: GoldenCase | None, name: str) -> str | None:
    """Format field `name` as JSON, so that 0, "0", "" and null are distinguishable."""
    if case is None or name not in case.document:
        return None
    return truncate_text(to_json(case.document[name]), MAX_DISPLAYED_CHARACTERS)


@project_view(post=Permission.EDIT_STANDARD)
def import_file(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    if "file" not in request.FILES:
        raise InputError("`file` is required. Upload a JSON Lines or CSV file.")
    data = request.FILES.getlist("file")[0].read(MAX_FILE_BYTES + 1)
    counts = set_actions.import_cases(actor, name, data, replace="replace" in request.POST)
    messages.success(
        request, ", ".join(f"{count:,} {outcome}" for outcome, count in vars(counts).items()) + "."
    )
    return redirect("goldens:set", actor.project.slug, name)


@project_view(Permission.READ_STANDARD)
def export_golden_set(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    label, file_format = (
        request.GET.get("version", set_queries.LATEST),
        request.GET.get("as", "jsonl"),
    )
    return build_set_download(actor.get(GoldenSet, name=name), label, file_format)


@project_view(post=Permission.EDIT_STANDARD)
def publish_version(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    reason, expected_digest = request.POST.get("reason", ""), request.POST.get("seen", "")
    version, _ = set_actions.publish_version(
        actor, actor.get(GoldenSet, name=name), reason, expected_digest=expected_digest
    )
    messages.success(request, f"Published {version}.")
    for proposal in load_pending_standards(actor):
        if proposal.version_id == version.pk:
            return redirect("gate:proposal", actor.project.slug, proposal.pk)
    return redirect("goldens:versions", actor.project.slug, name)
