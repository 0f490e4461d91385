"""Views that list gate runs and display each run's report."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evals.audit.judge_status import load_judge_statuses
from frontend.decorators import is_htmx, project_view
from goldens.criteria.standards import (
    load_active_standards,
    load_pending_standards,
    load_retirement_messages,
)
from goldens.downloads import build_report_download
from goldens.gate import reports
from goldens.gate.history import query_runs
from goldens.gate.runs import close_run, count_measured_trials
from goldens.models import CriteriaTable, GateRun
from sluiceway.accounts.access import Actor, Permission
from sluiceway_sdk import formatting

RUNS_PER_PAGE = 30


def load_latest_run(actor: Actor) -> GateRun | None:
    """Return the project's latest gate run, for `gate/_latest.html`."""
    return query_runs().filter(project=actor.project).first()


@project_view(Permission.READ_STANDARD)
def list_gate_runs(request: HttpRequest, actor: Actor) -> HttpResponse:
    runs = query_runs().filter(project=actor.project)
    active_standards = load_active_standards(actor)
    tables = [
        (row, active_standards.get(row.pk)) for row in actor.rows(CriteriaTable).order_by("name")
    ]
    name = next((row.name for row, standard in tables if standard), "NAME")
    context = {
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
        "tables": tables,
        "pending": load_pending_standards(actor),
        "retirement_messages": list(load_retirement_messages(active_standards.values())),
        "command": f"sluiceway gate {name} --agent my_agent:answer",
    }
    return render(request, "gate/runs.html", context)


@project_view(Permission.READ_STANDARD)
def show_gate_run(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    run = actor.get(query_runs(), pk=run_id)
    if reports.get_decision(run) is None:
        context = {
            "run": run,
            "scored_count": count_measured_trials(run),
            "submitted_count": run.trials.count(),
        }
        return render(request, "gate/running.html", context)
    if is_htmx(request):  # The progress page is polling for this verdict.
        return HttpResponse(headers={"HX-Refresh": "true"})
    max_case_count = max(map(len, run.verdict.case_lists.values()))
    page_obj = Paginator(range(max_case_count), reports.CASES_PER_PAGE).get_page(
        request.GET.get("page")
    )
    gate_report = reports.build_report(actor, run, offset=max(0, page_obj.start_index() - 1))
    pins = run.standard.rules.pins
    trust_by_version = load_judge_statuses(
        [pin.version_id for pin in pins.values() if pin.judge and pin.version_id]
    )
    context = {
        "run": run,
        "report": gate_report,
        "criteria": [
            (
                row,
                formatting.CRITERION_STATUS_LABELS[row["status"]],
                pins[row["evaluator"]].kind,
                formatting.format_criterion_notes(row),
                trust_by_version.get(pins[row["evaluator"]].version_id or 0),
            )
            for row in gate_report["criteria"]
        ],
        "has_judges": bool(trust_by_version),
        "comparison": formatting.format_baseline(gate_report),
        "case_lists": [
            (title, gate_report["cases"][name])
            for name, title in formatting.CASE_LIST_TITLES.items()
        ],
        "page": page_obj,
    }
    return render(request, "gate/report.html", context)


@project_view(Permission.READ_STANDARD)
def download_gate_report(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    gate_report = reports.build_report(actor, actor.get(query_runs(), pk=run_id))
    return build_report_download(gate_report, request.GET.get("as", "json"))


@project_view(post=Permission.RUN_GATE)
def audit_gate_run(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    sampled_count = reports.sample_run_for_audit(actor, actor.get(query_runs(), pk=run_id))
    messages.success(
        request, f"{sampled_count:,} of this run's verdicts were sampled for the audit."
    )
    if actor.has_permission(Permission.AUDIT):
        return redirect(reverse("audit:queue", args=[actor.project.slug], query={"run": run_id}))
    return redirect("gate:report", actor.project.slug, run_id)


@project_view(post=Permission.RUN_GATE)
def close_gate_run(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    close_run(actor, actor.get(GateRun, pk=run_id))
    return redirect("gate:report", actor.project.slug, run_id)
