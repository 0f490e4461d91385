from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode

from evals.audit.blinding import PendingLabelsError
from evals.scoring.queries import load_judging_progress
from evals.trends import queries
from evals.trends.models import Uncounted
from evals.triage.models import UngroupedTrace
from frontend.dashboards import figures, reports
from frontend.dashboards.overview import build_overview
from frontend.dashboards.time_range import PERIODS, TimeRange, parse_time_range
from frontend.decorators import project_view
from frontend.gate.runs import load_latest_run
from frontend.templatetags.glossary import pass_label
from frontend.templatetags.ui import words
from goldens.candidates import compute_coverage
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import Project
from traces.models import Trace

# Live traffic always has a few traces awaiting a verdict, so lag up to this is not reported.
NORMAL_LAG_SECONDS = 10


def _has_pending_aggregation(actor: Actor) -> bool:
    return (
        actor.rows(UngroupedTrace)
        .values("pk")
        .union(actor.rows(Uncounted).values("pk"), all=True)
        .exists()
    )


def _is_awaiting_first_trace(project: Project) -> bool:
    return (
        not queries.has_trend_data(project) and not Trace.objects.filter(project=project).exists()
    )


def _render_dashboard(
    request: HttpRequest, name: str, time_range: TimeRange, **context: Any
) -> HttpResponse:
    choices = queries.load_filter_choices(time_range.current.project, time_range.previous.start)
    filters = [
        {"name": kind, "selected": selected, "values": list(dict.fromkeys([*values, selected]))}
        for kind, values in choices.items()
        for selected in [getattr(time_range.current, kind)]
    ]
    query_params = {key: str(value) for key, value in request.GET.items() if value}
    shared_context = {
        "time_range": time_range,
        "periods": PERIODS,
        "filters": filters,
        "query_string": f"?{urlencode(query_params)}" if query_params else "",
        "awaits_first_trace": partial(_is_awaiting_first_trace, time_range.current.project),
    }
    return render(request, f"dashboards/{name}.html", shared_context | context)


@project_view(Permission.READ)
def show_overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    if _is_awaiting_first_trace(actor.project):
        return render(request, "dashboards/first_run.html")
    try:
        time_range = parse_time_range(actor, request.GET)
    except PendingLabelsError as error:
        messages.info(request, str(error))
        return redirect("audit:queue", actor.project.slug)
    # Read the progress before the metrics, so that the last automatic refresh includes every trace.
    progress = load_judging_progress(actor.project)
    has_pending_work = progress.pending > progress.deferred or _has_pending_aggregation(actor)
    report = build_overview(time_range)
    kinds = reports.load_kind_by_evaluator(actor.project)
    return _render_dashboard(
        request,
        "overview",
        time_range,
        overview=report,
        rates_by_dimension={
            dimension: [(rate, kinds.get(rate.name)) for rate in rates]
            for dimension, rates in report.dimensions.items()
        },
        latest_run=load_latest_run(actor),
        coverage=compute_coverage(actor.project),
        progress=progress,
        has_pending_work=has_pending_work,
        is_lagging=progress.lag_seconds > NORMAL_LAG_SECONDS,
        pass_rate_figure=figures.build_pass_rate_figure(time_range, report),
        diagnoses_figure=figures.build_diagnoses_figure(time_range, report),
    )


@project_view(Permission.READ)
def show_signatures(request: HttpRequest, actor: Actor) -> HttpResponse:
    time_range = parse_time_range(actor, request.GET)
    report, panels = reports.build_signature_report(time_range), []
    for is_estimate in (False, True):
        panel_bins = [
            square for square in report.squares if square.recall_is_estimate == is_estimate
        ]
        figure = (
            figures.build_signature_figure(time_range.current, report, panel_bins)
            if panel_bins
            else None
        )
        count = sum(square.count for square in panel_bins)
        panels.append({"is_estimate": is_estimate, "count": count, "figure": figure})
    return _render_dashboard(
        request,
        "score_distribution",
        time_range,
        panels=panels,
        has_scores=bool(report.squares),
        trust=reports.load_trust_by_evaluator(actor.project),
    )


@project_view(Permission.READ)
def show_compounding(request: HttpRequest, actor: Actor) -> HttpResponse:
    time_range = parse_time_range(actor, request.GET)
    report = reports.build_compounding_report(time_range)
    figure = (
        figures.build_success_by_length_figure(time_range.current, report)
        if report.lengths
        else None
    )
    return _render_dashboard(request, "step_reliability", time_range, report=report, figure=figure)


@project_view(Permission.READ)
def show_cost_and_latency(request: HttpRequest, actor: Actor) -> HttpResponse:
    time_range = parse_time_range(actor, request.GET)
    report = reports.build_usage_report(time_range)
    tables = [
        {
            "kind": kind,
            "rows": rows,
            "figure": figures.build_latency_figure(time_range.current, kind, rows),
        }
        for kind, rows in (
            ("model", report.models),
            ("tool", report.tools),
            ("release", report.releases),
        )
        if rows
    ]
    return _render_dashboard(
        request, "cost_and_latency", time_range, total=report.total, tables=tables
    )


@project_view(Permission.READ)
def compare_releases(request: HttpRequest, actor: Actor) -> HttpResponse:
    time_range = parse_time_range(actor, request.GET)
    release_names = request.GET.get("baseline", ""), request.GET.get("candidate", "")
    both_periods = time_range.exclude_filter("release").replace_period(
        time_range.previous.start, time_range.current.end
    )
    report = reports.build_release_comparison(time_range, *release_names)
    trust = reports.load_trust_by_evaluator(actor.project)
    kinds = reports.load_kind_by_evaluator(actor.project)
    rows = []
    for row in report.differences:
        if row.group == "evaluator":
            name = row.name.removesuffix(" (estimate)")
            label = pass_label(name, kinds.get(name)) + row.name.removeprefix(name)
            rows.append((row, label, trust.get(name)))
        else:
            rows.append((row, words(row.name), None))
    return _render_dashboard(
        request, "releases", time_range, report=report, rows=rows, both_periods=both_periods
    )
