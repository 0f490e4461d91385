"""The evaluator list, with each evaluator's pass rate, error count and trust status."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evals.audit.judge_status import JudgeStatus, load_judge_statuses
from evals.core.statistics import WeightedRate
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from evals.scoring.models import EvaluatorVersion, JudgeFlag
from evals.scoring.queries import load_judging_progress
from evals.trends.queries import TrafficSelection, load_traffic_breakdown
from frontend.decorators import project_view
from sluiceway.accounts.access import Actor, Permission

PERIOD_DAYS = 7


@dataclass(frozen=True)
class EvaluatorRow:
    version: EvaluatorVersion
    threshold_text: str
    filter: str
    rate: WeightedRate
    is_estimate: bool
    errors: int
    trust: JudgeStatus | None


def format_threshold(version: EvaluatorVersion) -> str:
    """Format `version`'s threshold, such as "≥ 0.5". Return "" for a boolean check."""
    if EVALUATOR_KINDS[version.kind].is_binary:
        return ""
    return f"{'≤' if version.lower_is_better else '≥'} {Decimal(f'{version.threshold:.10g}'):,f}"


@project_view(Permission.READ)
def list_evaluators(request: HttpRequest, actor: Actor) -> HttpResponse:
    versions = EvaluatorCatalog(actor.project.pk).current_versions.values()
    end = timezone.now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    start = end - timedelta(days=PERIOD_DAYS)
    aggregates = load_traffic_breakdown(
        TrafficSelection(actor.project, start, end), "evaluators"
    ).total
    trust_by_version = load_judge_statuses(
        [version.pk for version in versions if not version.is_deterministic]
    )
    rows = []
    for version in versions:
        key = f"evaluator:{version.evaluator_id}"
        measured, estimated = aggregates.get_rate(key), aggregates.get_rate(f"{key}~")
        rows.append(
            EvaluatorRow(
                version,
                format_threshold(version),
                filters.describe_filter(version.evaluator.filter),
                measured + estimated,
                is_estimate=estimated.count > 0,
                errors=aggregates.get_count(key, "errors"),
                trust=trust_by_version.get(version.pk),
            )
        )
    context = {
        "groups": {
            "Judged by a model": [row for row in rows if not row.version.is_deterministic],
            "Deterministic": [row for row in rows if row.version.is_deterministic],
        },
        "days": PERIOD_DAYS,
        "progress": load_judging_progress(actor.project),
        "flags": actor.rows(JudgeFlag).filter(cleared_at=None),
    }
    return render(request, "evaluators/list.html", context)
