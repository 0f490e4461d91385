"""Gate runs, their trials, and their verdicts."""

from django.db import models
from django.utils import timezone

from goldens.models.standards import Standard
from sluiceway.accounts.models import ProjectRow


class GateRun(ProjectRow):
    standard = models.ForeignKey(Standard, models.PROTECT, related_name="runs")
    release = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=300, blank=True)
    allow_side_effects = models.BooleanField(default=False)
    trial_count = models.PositiveIntegerField()
    started_by = models.TextField()
    started_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class OpenRun(models.Model):
    """A run without a verdict. The row is deleted in the transaction that saves the verdict."""

    run = models.OneToOneField(GateRun, models.CASCADE, primary_key=True, related_name="+")
    # The time of the runner's last heartbeat.
    heard_at = models.DateTimeField(default=timezone.now)
    # A closed run accepts no more trials, and does not wait for spans or judges.
    closed = models.BooleanField(default=False)


class TrialExitReason(models.TextChoices):
    ANSWERED = "answered"
    CRASHED = "crashed"
    HUNG = "hung"
    NOT_RUN = "not_run"


class TrialStage(models.TextChoices):
    AWAITING_SPANS = "awaiting_spans"
    JUDGING = "judging"
    DIAGNOSING = "diagnosing"
    MEASURED = "measured"


class Trial(models.Model):
    run = models.ForeignKey(GateRun, models.CASCADE, db_index=False, related_name="trials")
    case_id = models.CharField(max_length=200)
    number = models.PositiveSmallIntegerField()
    trace_id = models.CharField(max_length=32, blank=True, db_collation="C")
    ending = models.CharField(max_length=10, choices=TrialExitReason)
    # The expected span count of the trace. Null if the agent exports its own spans.
    spans = models.PositiveIntegerField(null=True)
    spans_missing = models.BooleanField(default=False)
    # The trace's span count at evaluation. If more spans arrive, the trial is evaluated again.
    spans_measured = models.PositiveIntegerField(default=0)
    agent_ms = models.FloatField(default=0)
    stage = models.CharField(max_length=14, choices=TrialStage, default=TrialStage.AWAITING_SPANS)
    due_at = models.DateTimeField(default=timezone.now)
    spans_deadline = models.DateTimeField(default=timezone.now)
    # Whether the agent emitted any span of its own.
    traced = models.BooleanField(default=False)
    # The trial crashed, timed out or attempted a forbidden side effect, and fails every criterion.
    broken = models.BooleanField(default=False)
    # Evaluator name -> [value, passed], for the evaluators that apply to the case.
    measures = models.JSONField(default=dict)
    cause = models.CharField(max_length=20, blank=True)
    agent_cost_usd = models.FloatField(null=True)
    judge_cost_usd = models.FloatField(null=True, default=0.0)
    user_cost_usd = models.FloatField(null=True, default=0.0)
    # Text fields, cleared by erasure. `notes` is evaluator name -> [failure reason, span id].
    answer = models.TextField(blank=True)
    detail = models.TextField(blank=True)
    notes = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "case_id", "number"], name="one_trial")
        ]
        indexes = [
            models.Index(fields=["trace_id"], name="trial_trace"),
            models.Index(
                fields=["run", "stage", "due_at"],
                condition=~models.Q(stage=TrialStage.MEASURED),
                name="trial_owed",
            ),
        ]


class GateVerdictManager(models.Manager["GateVerdict"]):
    def get_queryset(self) -> models.QuerySet[GateVerdict]:
        return super().get_queryset().defer("tallies", "case_lists")


class GateVerdict(models.Model):
    """Stores only numbers, names and ids. Answers are stored on `Trial`, which is erasable."""

    run = models.OneToOneField(GateRun, models.PROTECT, primary_key=True, related_name="verdict")
    decision = models.CharField(max_length=12)
    summary = models.JSONField()
    # {"overall": {case id: [passed, failed, unscored]}, "criteria": {name: the same}}
    tallies = models.JSONField()
    # Case ids under the keys "regressed", "fixed", "failing" and "unscored".
    case_lists = models.JSONField()
    decided_at = models.DateTimeField(default=timezone.now)

    objects = GateVerdictManager()

    class Meta:
        base_manager_name = "objects"
