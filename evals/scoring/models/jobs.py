"""Pending judge jobs and runs, judge usage and the reply cache."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from evals.scoring.models.configuration import EvaluatorVersion, Judge
from evals.scoring.models.results import build_unconstrained_project_field
from sluiceway.accounts.models import ProjectRow
from traces.models import Trace


class JobPriority(models.IntegerChoices):
    GATE = 0
    REQUESTED = 1
    LIVE = 2
    BACKFILL = 3


class Backfill(ProjectRow):
    """A run of one version on past traces, in batches, at the lowest priority."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"

    version = models.ForeignKey(EvaluatorVersion, models.CASCADE, related_name="backfills")
    start = models.DateTimeField()
    end = models.DateTimeField()
    # The evaluator's sample rate and filter at the time of the cost estimate.
    sample_rate = models.FloatField()
    filter = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    estimated_cost_usd = models.FloatField(null=True)
    cost_usd = models.FloatField(default=0.0)
    # The last trace that was queued; traces are queued newest first.
    cursor_time = models.DateTimeField(null=True)
    cursor_id = models.BigIntegerField(null=True)
    author = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Job(ProjectRow):
    """A trace with pending scores. The transaction that saves them deletes the row."""

    project = build_unconstrained_project_field()
    trace = models.ForeignKey(Trace, models.DO_NOTHING, db_constraint=False, related_name="jobs")
    priority = models.SmallIntegerField(choices=JobPriority, default=JobPriority.LIVE)
    # Version id -> the probability that the trace was sampled for it; 0 if selected manually.
    wanted = models.JSONField()
    # The trace's sampling value, from 0 to 1. Null exempts the job from load shedding.
    draw = models.FloatField(null=True)
    load_probability = models.FloatField(default=1.0)
    # The `reference` and `assertions` of a gate's case.
    expectation = models.JSONField(null=True)
    backfill = models.ForeignKey(
        Backfill,
        models.DO_NOTHING,
        null=True,
        db_index=False,
        db_constraint=False,
        related_name="+",
    )
    due_at = models.DateTimeField(default=timezone.now)
    # Postponed until `due_at` because the daily budget is exhausted.
    deferred = models.BooleanField(default=False)
    # `attempts` counts leases that saved nothing; `retries`, runs whose judge was unavailable.
    attempts = models.SmallIntegerField(default=0)
    retries = models.SmallIntegerField(default=0)
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "priority", "due_at"], name="job_order")]


class JudgeRunState(models.TextChoices):
    PLANNED = "planned"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class JudgeRun(ProjectRow):
    """A fixed list of judge calls that workers execute in batches (`actions.judge_runs`)."""

    state = models.CharField(
        max_length=10, choices=JudgeRunState, default=JudgeRunState.RUNNING, db_index=True
    )
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    failed_calls = models.PositiveIntegerField(default=0)
    # One entry per completed call; null if the call returned no result.
    replies = models.JSONField(default=list)
    result = models.JSONField(null=True)
    last_error = models.TextField(blank=True)
    estimated_cost_usd = models.FloatField(null=True)
    cost_usd = models.FloatField(null=True, default=0.0)
    leased_until = models.DateTimeField(default=timezone.now)
    author = models.CharField(max_length=400)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class DailySpend(ProjectRow):
    """The cost of remote judges on one UTC day, counting in-flight calls at their maximum cost."""

    day = models.DateField()
    spent_usd = models.FloatField(default=0.0)
    # When the budget first blocked a call on that day.
    exhausted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="one_daily_spend")]


class JudgeUsage(ProjectRow):
    """Calls to one remote judge on one UTC day, for one evaluator or other purpose."""

    day = models.DateField()
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="usage")
    # An evaluator's name, or a phrase such as "bias lab".
    purpose = models.CharField(max_length=60)
    calls = models.PositiveIntegerField(default=0)
    cached_calls = models.PositiveIntegerField(default=0)
    failed_calls = models.PositiveIntegerField(default=0)
    unpriced_calls = models.PositiveIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost_usd = models.FloatField(default=0.0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["judge", "day", "purpose"], name="one_judge_usage")
        ]


class CachedReply(ProjectRow):
    """A judge's parsed reply, cached so that an identical request is not paid for twice."""

    judge = models.ForeignKey(Judge, models.CASCADE, db_index=False, related_name="+")
    key = models.CharField(max_length=64)
    reply = models.TextField()
    # The traces whose text the request contained; erasing any of them deletes the reply.
    traces = ArrayField(models.BigIntegerField(), default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "key"], name="one_cached_reply")]
        indexes = [GinIndex(fields=["traces"], name="cached_reply_traces")]
