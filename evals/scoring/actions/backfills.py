"""Backfills: run an evaluator's current version on past traces, at the lowest priority."""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import F, Q, QuerySet

from evals.scoring.actions.preview import load_evaluator_inputs
from evals.scoring.evaluators import engine, filters
from evals.scoring.models import Backfill, Evaluator, EvaluatorVersion, Job, JobPriority
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import Conflict, InputError
from traces.models import Trace

COST_ESTIMATE_SAMPLE_SIZE = 30
# Large enough to keep workers busy between two enqueue runs, and small enough to cancel quickly.
MAX_QUEUED_JOBS = 2000


@dataclass(frozen=True)
class BackfillCostEstimate:
    version: EvaluatorVersion
    # The number of traces that match the filter, and the expected number after sampling.
    traces: int
    sampled: int
    # None if a model's price is unknown. For a cascade, assumes that every score is escalated.
    cost_usd: float | None


def _get_matching_traces(
    project_id: int, trace_filter: filters.TraceFilter, start: datetime, end: datetime
) -> QuerySet[Trace]:
    in_period = Trace.objects.filter(project=project_id, start_time__gte=start, start_time__lt=end)
    return in_period.filter(filters.build_filter_condition(trace_filter))


def estimate_backfill_cost(
    evaluator: Evaluator, start: datetime, end: datetime
) -> BackfillCostEstimate:
    if start >= end:
        raise InputError(f"start ({start.isoformat()}) must be before end ({end.isoformat()}).")
    version = evaluator.current
    assert version
    traces = _get_matching_traces(evaluator.project_id, evaluator.filter, start, end)
    trace_count = traces.count()
    sampled_count, cost_usd = round(trace_count * evaluator.sample_rate), 0.0
    if trace_count and any(
        judge and judge.is_remote for judge in (version.judge, version.strong_judge)
    ):
        # Trace ids are random, so the lowest ids are an unbiased sample of the period.
        evaluator_inputs = load_evaluator_inputs(
            list(traces.order_by("trace_id")[:COST_ESTIMATE_SAMPLE_SIZE])
        )
        sample_cost = engine.estimate_scoring_cost(
            [(version, evaluator_input) for evaluator_input in evaluator_inputs]
        )
        if sample_cost is None:
            return BackfillCostEstimate(version, trace_count, sampled_count, None)
        cost_usd = sample_cost * sampled_count / max(1, len(evaluator_inputs))
    return BackfillCostEstimate(version, trace_count, sampled_count, cost_usd)


def start_backfill(actor: Actor, evaluator: Evaluator, start: datetime, end: datetime) -> Backfill:
    actor.require(Permission.ADMIN)
    estimate = estimate_backfill_cost(evaluator, start, end)
    if not estimate.traces:
        raise InputError("No trace in that period matches the evaluator's filter.")
    with transaction.atomic():
        stored = actor.get(Evaluator.objects.select_for_update(no_key=True), pk=evaluator.pk)
        running = estimate.version.backfills.filter(state=Backfill.State.RUNNING)
        if stored.current_id != estimate.version.pk or running.exists():
            raise Conflict(
                f"Evaluator {evaluator} was modified concurrently, or already has a running "
                "backfill."
            )
        log_change(actor, "started backfill", estimate.version, traces=estimate.traces)
        return Backfill.objects.create(
            project=actor.project,
            version=estimate.version,
            start=start,
            end=end,
            sample_rate=evaluator.sample_rate,
            filter=evaluator.filter,
            total=estimate.traces,
            estimated_cost_usd=estimate.cost_usd,
            author=actor.label,
        )


@transaction.atomic
def cancel_backfill(actor: Actor, backfill: Backfill) -> None:
    actor.require(Permission.ADMIN)
    if cancel_running_backfills(Backfill.objects.filter(pk=backfill.pk)):
        log_change(actor, "cancelled backfill", backfill.version)
    backfill.refresh_from_db()


def cancel_running_backfills(backfills: QuerySet[Backfill]) -> int:
    running = list(backfills.filter(state=Backfill.State.RUNNING).select_for_update(no_key=True))
    for backfill in running:
        # Leased jobs have already incurred their cost, so they are allowed to finish.
        unleased = _get_queued_jobs(backfill).filter(lease=None).select_for_update(skip_locked=True)
        Job.objects.filter(pk__in=unleased).delete()
        backfill.state = Backfill.State.CANCELLED
        backfill.save(update_fields=["state"])
    return len(running)


def _get_queued_jobs(backfill: Backfill) -> QuerySet[Job]:
    backfill_jobs = Job.objects.filter(project=backfill.project_id, priority=JobPriority.BACKFILL)
    return backfill_jobs.filter(backfill=backfill)


def enqueue_backfill_jobs() -> None:
    running = Backfill.objects.filter(state=Backfill.State.RUNNING)
    for pk in running.values_list("pk", flat=True):
        with transaction.atomic():
            locked = running.select_for_update(skip_locked=True, no_key=True)
            if backfill := locked.filter(pk=pk).first():
                _enqueue_next_batch(backfill)


def _enqueue_next_batch(backfill: Backfill) -> None:
    queued_count = _get_queued_jobs(backfill).count()
    if queued_count > MAX_QUEUED_JOBS / 2:
        return
    traces = _get_matching_traces(
        backfill.project_id, backfill.filter, backfill.start, backfill.end
    )
    if (cursor_time := backfill.cursor_time) and (pk := backfill.cursor_id):
        traces = traces.filter(
            Q(start_time__lt=cursor_time) | Q(pk__lt=pk), start_time__lte=cursor_time
        )
    newest_first = traces.order_by("-start_time", "-pk").values_list("start_time", "pk", "trace_id")
    rows = list(newest_first[: MAX_QUEUED_JOBS - queued_count])
    backfill_row = Backfill.objects.filter(pk=backfill.pk)
    if not rows:
        if not queued_count:
            backfill_row.update(state=Backfill.State.DONE, total=F("done"))
        return
    jobs = Job.objects.bulk_create(
        Job(
            project_id=backfill.project_id,
            trace_id=pk,
            priority=JobPriority.BACKFILL,
            wanted={str(backfill.version_id): backfill.sample_rate},
            backfill=backfill,
        )
        for _, pk, trace_id in rows
        if filters.compute_sampling_value(trace_id) < backfill.sample_rate
    )
    skipped_count = len(rows) - len(jobs)
    backfill_row.update(
        cursor_time=rows[-1][0], cursor_id=rows[-1][1], done=F("done") + skipped_count
    )
