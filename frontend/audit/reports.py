"""Views that report each judge's agreement with expert labels, and apply proposed changes."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.audit import replays
from evals.audit.agreement import MIN_TRUSTED_KAPPA
from evals.audit.labelling import QueueScope
from evals.audit.models import Audit, Replay
from evals.audit.queries import get_labelled_items
from evals.audit.report import (
    DiagnosisCell,
    WeeklyAgreement,
    load_diagnosis_matrix,
    load_expert_agreement,
    load_reports,
)
from evals.core.diagnosis import Diagnosis
from evals.scoring.actions.judge_runs import cancel_run
from evals.scoring.models import EvaluatorVersion, JudgeRunState
from frontend.audit.forms import MatrixCellForm, ReplayForm, ThresholdForm, validate_form
from frontend.audit.labelling import count_pending_items
from frontend.decorators import capture_form_errors, project_view
from sluiceway.accounts.access import Actor, Permission
from traces.models import Trace

ITEMS_PER_PAGE = 25


def _load_audit(actor: Actor, audit_id: int) -> Audit:
    return actor.get(
        Audit.objects.select_related("version__evaluator", "version__judge"), pk=audit_id
    )


@project_view(Permission.READ)
def list_audits(request: HttpRequest, actor: Actor) -> HttpResponse:
    audit_reports = load_reports(actor)
    kind_by_audit_id = dict(actor.rows(Audit).values_list("pk", "version__kind"))
    rows = [(report, kind_by_audit_id.get(report.id)) for report in audit_reports]
    context = {
        "current": [(report, kind) for report, kind in rows if report.current],
        "earlier": [(report, kind) for report, kind in rows if not report.current],
        "has_demo_labels": any(audit_report.demo_labels for audit_report in audit_reports),
        "disputed_count": sum(audit_report.disputed for audit_report in audit_reports),
        "pending_count": actor.has_permission(Permission.AUDIT)
        and count_pending_items(actor, QueueScope()),
    }
    return render(request, "audit/report.html", context)


@project_view(Permission.READ)
def show_audit(request: HttpRequest, actor: Actor, audit_id: int) -> HttpResponse:
    audit = _load_audit(actor, audit_id)
    (audit_report,) = load_reports(actor, pk=audit.pk)
    context = {
        "audit": audit,
        "report": audit_report,
        "expert_agreement": load_expert_agreement(audit),
        "drift_chart": _build_drift_chart(audit_report.weeks),
        "proposal": audit.version and replays.compute_threshold_proposal(audit),
        "diagnoses": None
        if audit.version
        else _build_diagnosis_grid(load_diagnosis_matrix(actor, audit)),
    }
    return render(request, "audit/detail.html", context)


def _build_diagnosis_grid(cells: Sequence[DiagnosisCell]) -> dict[str, Any]:
    cells_by_position = {
        (cell.judge or "unnamed", cell.expert or "unnamed"): cell for cell in cells
    }
    names = [*Diagnosis, "unnamed"]
    rows, columns = (
        [name for name in names if any(position[axis] == name for position in cells_by_position)]
        for axis in (0, 1)
    )
    return {
        "columns": columns,
        "rows": [
            (row, [(column, cells_by_position.get((row, column))) for column in columns])
            for row in rows
        ],
    }


def _build_drift_chart(weeks: Sequence[WeeklyAgreement]) -> dict[str, Any] | None:
    series = []
    for name in ("accuracy", "kappa"):
        points = [(week, estimate) for week in weeks if (estimate := getattr(week, name))]
        series.append(
            {
                "name": "Agreement" if name == "accuracy" else "Kappa",
                "x": [week.start.isoformat() for week, _ in points],
                "y": [estimate.value for _, estimate in points],
                "text": [f"{week.labels} labels" for week, _ in points],
                "hovertemplate": "%{y:.2f} from %{text}",
                "mode": "lines+markers",
                "error_y": {
                    "array": [estimate.high - estimate.value for _, estimate in points],
                    "arrayminus": [estimate.value - estimate.low for _, estimate in points],
                    "thickness": 1,
                },
            }
        )
    threshold_line = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "line": {"dash": "dot", "width": 1, "color": "var(--muted)"},
    }
    layout = {
        "scattermode": "group",
        "scattergap": 0.8,
        "xaxis": {"type": "category", "title": {"text": "Week beginning (UTC)"}},
        "shapes": [threshold_line | {"y0": MIN_TRUSTED_KAPPA, "y1": MIN_TRUSTED_KAPPA}],
    }
    return {"data": series, "layout": layout} if series[0]["x"] else None


@project_view(Permission.READ)
def list_audit_items(request: HttpRequest, actor: Actor, audit_id: int) -> HttpResponse:
    audit, cell = _load_audit(actor, audit_id), validate_form(MatrixCellForm(request.GET))
    paginator = Paginator(get_labelled_items(actor, audit, **cell), ITEMS_PER_PAGE)
    page_obj = paginator.get_page(request.GET.get("page"))
    stored_traces = actor.rows(Trace).filter(pk__in=[item.trace_id for item in page_obj])
    context = {
        "audit": audit,
        "cell": cell,
        "items": page_obj,
        "stored_trace_ids": set(stored_traces.values_list("pk", flat=True)),
    }
    return render(request, "audit/items.html", context)


def _redirect_after_adoption(
    request: HttpRequest, actor: Actor, version: EvaluatorVersion
) -> HttpResponse:
    messages.success(request, f"{version} now scores new traces. Its audit starts with no labels.")
    return redirect("audit:report", actor.project.slug)


@project_view(post=Permission.ADMIN)
def apply_threshold(request: HttpRequest, actor: Actor, audit_id: int) -> HttpResponse:
    validated_data = validate_form(ThresholdForm(request.POST))
    return _redirect_after_adoption(
        request,
        actor,
        replays.adopt_threshold(actor, _load_audit(actor, audit_id), **validated_data),
    )


@project_view(Permission.READ, post=Permission.ADMIN)
def list_replays(request: HttpRequest, actor: Actor, audit_id: int) -> HttpResponse:
    audit, replay_plan = _load_audit(actor, audit_id), None
    if audit.version is None or audit.version.evaluator.current is None:
        raise Http404(f"Audit {audit_id} has no judge to replay.")
    form = ReplayForm(actor, audit.version.evaluator.current, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            if "start" in request.POST:
                replays.start_replay(actor, audit, **form.get_version_changes())
                return redirect("audit:replays", actor.project.slug, audit.pk)
            replay_plan = replays.plan_replay(actor, audit, **form.get_version_changes())
    recent_replays = replays.load_recent_replays(audit)
    is_running = any(replay.state == JudgeRunState.RUNNING for replay in recent_replays)
    context = {
        "audit": audit,
        "form": form,
        "replay_plan": replay_plan,
        "replays": recent_replays,
        "running": is_running,
    }
    return render(request, "audit/replays.html", context)


@project_view(post=Permission.ADMIN)
def adopt_or_cancel_replay(request: HttpRequest, actor: Actor, replay_id: int) -> HttpResponse:
    replay = actor.get(Replay, pk=replay_id)
    if "adopt" in request.POST:
        return _redirect_after_adoption(request, actor, replays.adopt_replay(actor, replay))
    cancel_run(actor, replay)
    return redirect("audit:replays", actor.project.slug, replay.audit_id)
