"""Views in which experts label audit items. None of them displays a judge's verdict."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from evals.audit import csv_io, labelling
from evals.audit.item_sampling import drain_pending_verdicts
from evals.audit.item_snapshot import get_labelling_question
from evals.audit.labelling import LabelSubmission, QueueScope
from evals.audit.models import OVERALL_AUDIT_NAME, Audit, Item, Label, LabelRound, LabelSource
from evals.audit.queries import get_disputed_items
from frontend.audit.forms import (
    AuditExportForm,
    AuditScopeForm,
    ItemLabelForm,
    LabelForm,
    LabelImportForm,
    validate_form,
)
from frontend.decorators import build_csv_response, capture_form_errors, is_htmx, project_view
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.tabular_files import MAX_FILE_BYTES

MAX_COUNTED_ITEMS = 1000
MAX_DISPLAYED_DISPUTES = 20


def count_pending_items(actor: Actor, scope: QueueScope) -> int:
    return labelling.get_available_items(actor, scope)[:MAX_COUNTED_ITEMS].count()


@project_view(Permission.AUDIT, post=Permission.AUDIT)
def label_next_item(request: HttpRequest, actor: Actor) -> HttpResponse:
    query_params = validate_form(AuditScopeForm(request.GET))
    is_overall = query_params["evaluator"] == OVERALL_AUDIT_NAME
    scope = (
        QueueScope(run=query_params["run"], overall=True)
        if is_overall
        else QueueScope(**query_params)
    )
    item, status_message = None, ""
    if "undo" in request.POST:
        item, status_message = labelling.undo_label(actor), "Your last label was undone."
    elif request.method == "POST":
        validated_data = validate_form(ItemLabelForm(request.POST))
        result = labelling.label_items(
            actor, [LabelSubmission(**validated_data)], source=LabelSource.PAGE
        )
        status_message = f"Saved: {validated_data['label'].replace('_', ' ')}."
        if result.late:
            status_message = "That item was already resolved, so your label is not counted."
    else:
        drain_pending_verdicts(actor.project.pk)
    item = item or next(iter(labelling.claim_items(actor, scope)), None)
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    own_labels = (
        actor.rows(Label).filter(labeller=actor.label, undone=False).exclude(turn=LabelRound.LATE)
    )
    labelled_count = own_labels.filter(created_at__gte=midnight).count()
    pending_count = count_pending_items(actor, scope)
    audits = actor.rows(Audit).exclude(version=None).order_by("version__evaluator")
    context = {
        "item": item,
        "question": item and get_labelling_question(item.audit),
        "diagnoses": labelling.FAILURE_DIAGNOSES,
        "status_message": status_message,
        "labelled_count": labelled_count,
        "total_count": labelled_count + pending_count,
        "has_more": pending_count == MAX_COUNTED_ITEMS,
        "filters": query_params,
        "evaluators": audits.values_list("version__evaluator__name", flat=True).distinct(),
    }
    template_name = "audit/queue.html#label-form" if is_htmx(request) else "audit/queue.html"
    return render(request, template_name, context)


@project_view(Permission.AUDIT, post=Permission.AUDIT)
def resolve_disputes(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        answer = LabelSubmission(**validate_form(ItemLabelForm(request.POST)))
        messages.info(
            request,
            str(labelling.label_items(actor, [answer], source=LabelSource.PAGE, ruling=True)),
        )
        return redirect("audit:disputes", actor.project.slug)
    rows = [
        (
            item,
            get_labelling_question(item.audit),
            labelling.can_resolve_dispute(actor, item.labels.all()),
        )
        for item in get_disputed_items(actor)[:MAX_DISPLAYED_DISPUTES]
    ]
    return render(request, "audit/disputes.html", {"disputes": rows})


@project_view(post=Permission.AUDIT)
def relabel_item(request: HttpRequest, actor: Actor, item_id: UUID) -> HttpResponse:
    item = actor.get(Item, pk=item_id)
    answer = LabelSubmission(item.pk, **validate_form(LabelForm(request.POST)))
    messages.info(request, str(labelling.label_items(actor, [answer], source=LabelSource.PAGE)))
    return redirect("audit:items", actor.project.slug, item.audit_id)


@project_view(Permission.AUDIT, post=Permission.AUDIT)
def import_or_export_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    export_form = AuditExportForm(request.POST if "export" in request.POST else None)
    import_form = (
        LabelImportForm(request.POST, request.FILES)
        if "import" in request.POST
        else LabelImportForm()
    )
    if export_form.is_valid():
        scope = QueueScope(overall=export_form.cleaned_data["overall"])
        rows = csv_io.export_rows(actor, scope, take=export_form.cleaned_data["take"])
        return build_csv_response("audit.csv", csv_io.EXPORT_COLUMNS, rows)
    if import_form.is_valid():
        with capture_form_errors(import_form):
            data = import_form.cleaned_data["file"].read(MAX_FILE_BYTES + 1)
            messages.info(request, str(csv_io.import_labels(actor, data)))
            return redirect("audit:report", actor.project.slug)
    return render(
        request, "audit/csv.html", {"export_form": export_form, "import_form": import_form}
    )
