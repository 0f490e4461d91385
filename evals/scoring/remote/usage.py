"""A remote judge's state that workers share in Postgres: budget, rate limit, usage and cache."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db import connection
from django.db.models import F
from django.utils import timezone

from evals.judges.remote.client import BudgetExhaustedError
from evals.scoring.models import CachedReply, DailySpend, Judge, JudgingSettings
from sluiceway_sdk.formatting import format_dollars
from traces.cost_calculation import LIST_PRICES
from traces.dialects.types import TokenUsage


def compute_call_cost(judge: Judge, input_tokens: int, output_tokens: int) -> float | None:
    """Return a call's USD cost at the prices of `judge`, or else at list price; None if unknown."""
    if judge.input_price is None or judge.output_price is None:
        return LIST_PRICES.compute_cost(judge.model, TokenUsage(input_tokens, output_tokens))
    return (input_tokens * judge.input_price + output_tokens * judge.output_price) / 1e6


@dataclass(frozen=True)
class BudgetReservation:
    day: date
    usd: float


class UsageTracker:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self._budget = JudgingSettings.objects.get(project=judge.project_id).daily_budget_usd

    def reserve_budget(self, max_cost_usd: float | None) -> BudgetReservation | None:
        """Reserve `max_cost_usd` of today's budget, or return None if too little remains."""
        day, budget = timezone.now().date(), self._budget
        if budget is None or max_cost_usd == 0:
            return BudgetReservation(day, 0.0)
        if max_cost_usd is None:
            return None
        self._add_spend(day, 0.0)
        today = DailySpend.objects.filter(project=self.judge.project_id, day=day)
        within_budget = today.filter(spent_usd__lte=budget - max_cost_usd)
        reserved = within_budget.update(spent_usd=F("spent_usd") + max_cost_usd)
        return BudgetReservation(day, max_cost_usd) if reserved else None

    def mark_budget_exhausted(self) -> BudgetExhaustedError:
        now = timezone.now()
        today = DailySpend.objects.filter(project=self.judge.project_id, day=now.date())
        today.filter(exhausted_at=None).update(exhausted_at=now)
        return BudgetExhaustedError(
            f"Today's judging budget of {format_dollars(self._budget)} is spent."
        )

    def reconcile_reservation(self, reservation: BudgetReservation, cost_usd: float | None) -> None:
        if difference := (cost_usd or 0.0) - reservation.usd:
            self._add_spend(reservation.day, difference)

    def _add_spend(self, day: date, usd: float) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                """INSERT INTO evals_dailyspend AS spend (project_id, day, spent_usd)
                   VALUES (%s, %s, %s) ON CONFLICT (project_id, day)
                   DO UPDATE SET spent_usd = spend.spent_usd + excluded.spent_usd""",
                [self.judge.project_id, day, usd],
            )

    def record_usage(self, purpose: str, **amounts: float) -> None:
        """Add to the named columns of today's `JudgeUsage`."""
        columns = ["calls", "cached_calls", "failed_calls", "unpriced_calls"]
        columns += ["input_tokens", "output_tokens", "cost_usd"]
        assignments = ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in columns)
        key: list[Any] = [self.judge.project_id, self.judge.pk, timezone.now().date(), purpose]
        with connection.cursor() as cursor:
            cursor.execute(
                f"""INSERT INTO evals_judgeusage AS usage
                    (project_id, judge_id, day, purpose, {", ".join(columns)})
                    VALUES (%s, %s, %s, %s{", %s" * len(columns)})
                    ON CONFLICT (judge_id, day, purpose) DO UPDATE SET {assignments}""",
                [*key, *(amounts.get(name, 0) for name in columns)],
            )

    def reserve_rate_limit_slot(self) -> float:
        """Reserve the next slot under the judge's rate limit, and return the seconds until it."""
        if not self.judge.requests_per_minute:
            return 0.0
        interval_seconds = 60 / self.judge.requests_per_minute
        with connection.cursor() as cursor:
            cursor.execute(
                """UPDATE evals_judge
                   SET next_call_at = greatest(next_call_at, clock_timestamp())
                       + make_interval(secs => %s)
                   WHERE id = %s RETURNING next_call_at - clock_timestamp()""",
                [interval_seconds, self.judge.pk],
            )
            return max(0.0, float(cursor.fetchone()[0].total_seconds()) - interval_seconds)

    def save_rejected_parameters(self, parameters: Collection[str]) -> None:
        stored = self.judge.refused_parameters
        if not set(parameters) <= set(stored):
            self.judge.refused_parameters = sorted({*stored, *parameters})
            self.judge.save(update_fields=["refused_parameters"])

    def load_cached_results(self, traces_by_key: Mapping[str, Collection[int]]) -> dict[str, Any]:
        """Return the cached results by key, and link each to the traces in `traces_by_key`."""
        cached_replies = list(
            CachedReply.objects.filter(judge=self.judge, key__in=list(traces_by_key))
        )
        for cached in cached_replies:
            if new_trace_pks := set(traces_by_key[cached.key]).difference(cached.traces):
                self.cache_result(cached.key, json.loads(cached.reply), sorted(new_trace_pks))
        return {cached.key: json.loads(cached.reply) for cached in cached_replies}

    def cache_result(self, key: str, result: Any, trace_pks: Sequence[int]) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                """INSERT INTO evals_cachedreply AS cached
                   (project_id, judge_id, key, reply, traces, created_at)
                   VALUES (%s, %s, %s, %s, %s::bigint[], now()) ON CONFLICT (judge_id, key)
                   DO UPDATE SET traces = cached.traces || excluded.traces""",
                [self.judge.project_id, self.judge.pk, key, json.dumps(result), list(trace_pks)],
            )
