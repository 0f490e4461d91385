"""The cost of evaluation relative to the agent's, and the cost-benefit of each paid evaluator."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone

from evals.core.score_status import Visibility
from evals.core.statistics import compute_wilson_interval
from evals.scoring.actions.judges import require_price
from evals.scoring.models import (
    DailySpend,
    Evaluator,
    Judge,
    JudgeKind,
    JudgeUsage,
    JudgingSettings,
    Score,
)
from evals.scoring.pipeline.job_queue import resume_postponed_jobs
from evals.trends.queries import TrafficSelection, load_traffic_breakdown
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError
from traces.models import TraceOrigin

MAX_DAYS = 366
MAX_COST_BENEFIT_ROWS = 200
# The latest scores only: enough for a ratio, and the query time stays bounded at any traffic.
MAX_SCORES_PER_EVALUATOR = 2000
COSTS_MORE = "costs more"


@dataclass(frozen=True)
class JudgeUsageTotals:
    purpose: str
    judge: str
    calls: int
    cached_calls: int
    failed_calls: int
    unpriced_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float


@dataclass(frozen=True)
class CostBenefit:
    """One paid evaluator's cost and detected failures, for one agent and production environment."""

    evaluator: str
    agent: str
    environment: str
    verdicts: int
    failures: int
    cost_usd: float
    cost_a_failure_usd: float | None
    # "pays", "costs more" or "too early to say"; empty while `failure_cost_usd` is not set.
    advice: str


@dataclass(frozen=True)
class CostReport:
    first_day: date
    # Of production traces; None if no price is known.
    agent_usd: float | None
    traces: int
    unpriced_traces: int
    evaluation_usd: float
    unpriced_calls: int
    today_usd: float
    budget_spent: bool
    daily_budget_usd: float | None
    failure_cost_usd: float | None
    spending: list[JudgeUsageTotals]
    worth: list[CostBenefit]


def compute_cost_advice(
    verdict_count: int, failure_count: int, cost_usd: float, failure_cost_usd: float | None
) -> str:
    """Compare an evaluator's `cost_usd` with the cost of the failures that it detected.

    The result is `COSTS_MORE` only if that holds at the failure rate's upper confidence bound.
    """
    if failure_cost_usd is None:
        return ""
    if failure_count * failure_cost_usd >= cost_usd:
        return "pays"
    max_failures = compute_wilson_interval(failure_count, verdict_count).high * verdict_count
    return COSTS_MORE if max_failures * failure_cost_usd < cost_usd else "too early to say"


def build_cost_report(project: Project, days: int) -> CostReport:
    """Build the report for the last `days` UTC days, including today."""
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"days must be from 1 to {MAX_DAYS}; got {days}.")
    today = timezone.now().date()
    first_day = today - timedelta(days=days - 1)
    since = datetime.combine(first_day, datetime.min.time(), UTC)
    settings = JudgingSettings.objects.get(project=project)
    daily_spend = DailySpend.objects.filter(project=project, day=today).first()
    period = TrafficSelection(project, since, since + timedelta(days=days))
    agent_totals = load_traffic_breakdown(period, "outcomes", "spend").total
    trace_count, priced_count = agent_totals.get_count("traces"), agent_totals.get_count("cost")
    usage_totals = _load_usage_totals(project, first_day)
    paid_purposes = {row.purpose for row in usage_totals if row.cost_usd}
    return CostReport(
        first_day,
        agent_usd=agent_totals.get_amount("cost", "x") if priced_count or not trace_count else None,
        traces=trace_count,
        unpriced_traces=trace_count - priced_count,
        evaluation_usd=round(sum(row.cost_usd for row in usage_totals), 9),
        unpriced_calls=sum(row.unpriced_calls for row in usage_totals),
        today_usd=max(0.0, round(daily_spend.spent_usd, 9)) if daily_spend else 0.0,
        budget_spent=bool(daily_spend and daily_spend.exhausted_at),
        daily_budget_usd=settings.daily_budget_usd,
        failure_cost_usd=settings.failure_cost_usd,
        spending=usage_totals,
        worth=_load_cost_benefits(project, paid_purposes, since, settings.failure_cost_usd)
        if paid_purposes
        else [],
    )


def _load_usage_totals(project: Project, first_day: date) -> list[JudgeUsageTotals]:
    sum_columns = list(JudgeUsageTotals.__annotations__)[2:]
    usage = JudgeUsage.objects.filter(project=project, day__gte=first_day)
    rows = usage.values_list("purpose", "judge__name").annotate(
        *(Sum(name) for name in sum_columns)
    )
    totals = [JudgeUsageTotals(*row) for row in rows]
    return sorted(totals, key=lambda row: (-row.cost_usd, row.purpose, row.judge))


def _load_cost_benefits(
    project: Project, evaluator_names: set[str], since: datetime, failure_cost_usd: float | None
) -> list[CostBenefit]:
    paid_evaluators = Evaluator.objects.filter(project=project, name__in=evaluator_names)
    if not (evaluators := dict(paid_evaluators.values_list("pk", "name"))):
        return []
    recent = Score.objects.filter(start_time__gte=since, origin=TraceOrigin.PRODUCTION)
    newest_first = recent.order_by("-start_time").values("pk")
    first, *rest = (
        newest_first.filter(evaluator=pk)[:MAX_SCORES_PER_EVALUATOR] for pk in evaluators
    )
    scores = Score.objects.filter(pk__in=first.union(*rest, all=True) if rest else first)
    groups = (
        # Exclude free versions: the failures that they detected are no benefit of the spending.
        scores.exclude(version__judge__kind=JudgeKind.LOCAL, version__strong_judge=None)
        .values_list("evaluator", "trace__agent", "trace__environment")
        .annotate(
            verdicts=Count("pk", filter=Q(visibility=Visibility.DISPLAYED, passed__isnull=False)),
            failures=Count("pk", filter=Q(visibility=Visibility.DISPLAYED, passed=False)),
            usd=Sum("cost_usd", default=0.0),
        )
        .filter(usd__gt=0)
        .order_by("-usd")
    )
    return [
        CostBenefit(
            evaluators[pk],
            agent,
            environment,
            verdict_count,
            failure_count,
            cost_usd,
            cost_usd / failure_count if failure_count else None,
            compute_cost_advice(verdict_count, failure_count, cost_usd, failure_cost_usd),
        )
        for pk, agent, environment, verdict_count, failure_count, cost_usd in groups[
            :MAX_COST_BENEFIT_ROWS
        ]
    ]


@transaction.atomic
def set_judging_limits(actor: Actor, **amounts: float | None) -> JudgingSettings:
    """Set `daily_budget_usd` or `failure_cost_usd`; None clears the setting."""
    actor.require(Permission.ADMIN)
    for name, usd in amounts.items():
        if usd is not None and not 0 <= usd <= 1e9:
            raise InputError(f"{name} must be from 0 to 1,000,000,000 US dollars; got {usd:g}.")
    if amounts.get("daily_budget_usd") is not None:
        for judge in actor.rows(Judge):
            require_price(judge)
    settings = actor.get(JudgingSettings)
    changed = {name: usd for name, usd in amounts.items() if usd != getattr(settings, name)}
    if changed:
        actor.rows(JudgingSettings).update(**changed)
        log_change(actor, "changed judging limits", actor.project.name, **changed)
    if "daily_budget_usd" in changed:
        actor.rows(DailySpend).filter(day=timezone.now().date()).update(exhausted_at=None)
        resume_postponed_jobs(actor.project.pk)
    return actor.get(JudgingSettings)
