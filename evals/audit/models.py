"""Verdicts sampled for audit, and the experts' labels."""

from typing import Self
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from evals.audit.agreement import TrustLevel
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge, JudgeRun, TraceOutbox
from sluiceway.accounts.models import ProjectRow
from traces.models import Trace

OVERALL_AUDIT_NAME = "overall"


class Plan(ProjectRow):
    """The audit sampling settings of `evaluator`, or the project's default if it is null."""

    evaluator = models.OneToOneField(Evaluator, models.CASCADE, null=True, related_name="+")
    rate = models.FloatField(default=0.05)
    daily_cap = models.PositiveIntegerField(null=True)
    # The fraction of items that a second expert also labels.
    overlap = models.FloatField(default=0.1)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(evaluator=None), name="one_default_plan"
            )
        ]


class Audit(ProjectRow):
    """The audit of one evaluator version, or of the overall verdict if `version` is null."""

    version = models.OneToOneField(
        EvaluatorVersion, models.CASCADE, null=True, related_name="audit"
    )
    mix = ArrayField(models.FloatField(), null=True)
    # Denormalised from the labels, because every page that shows a score reads these fields.
    status = models.CharField(max_length=12, default=TrustLevel.UNPROVEN.value)
    labels = models.PositiveIntegerField(default=0)
    kappa = ArrayField(models.FloatField(), null=True)
    drift = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(version=None), name="one_overall_audit"
            )
        ]

    def __str__(self) -> str:
        return str(self.version) if self.version else "Overall verdict"

    @property
    def evaluator_name(self) -> str:
        return self.version.evaluator.name if self.version else OVERALL_AUDIT_NAME


class Tally(models.Model):
    """The `Rate` sums of one UTC day's production verdicts. Retained after the traces expire."""

    audit = models.ForeignKey(Audit, models.CASCADE, db_index=False, related_name="tallies")
    day = models.DateField()
    count = models.BigIntegerField(default=0)
    weight = models.FloatField(default=0.0)
    success_weight = models.FloatField(default=0.0)
    squared_weight = models.FloatField(default=0.0)
    sampled = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["audit", "day"], name="one_tally_a_day")]


class Notice(TraceOutbox):
    """An outbox row: traces that may have verdicts which the audit has not processed yet."""


class Counted(models.Model):
    """A trace's contributions to `Tally` rows, stored so that rescoring is not counted twice."""

    trace_pk = models.BigIntegerField(primary_key=True)
    # Audit id -> the fields of an `item_sampling.VerdictContribution`.
    entries = models.JSONField()


class ItemState(models.TextChoices):
    OPEN = "open"
    SECOND = "second", "Waits for a second expert"
    DISPUTED = "disputed"
    LABELLED = "labelled"
    SKIPPED = "skipped"
    WITHDRAWN = "withdrawn"


PENDING_ITEM_STATES = (ItemState.OPEN, ItemState.SECOND, ItemState.DISPUTED)


class ItemQuerySet(models.QuerySet["Item"]):
    def filter_production(self) -> Self:
        return self.filter(gate_run="")

    def filter_labelled(self) -> Self:
        """Return the items whose label is used in the estimates."""
        return self.filter(expert_passed__isnull=False)

    def withdraw_items(self) -> None:
        self.update(state=ItemState.WITHDRAWN, expert_passed=None, material=None)

    def select_evaluator(self) -> Self:
        return self.select_related("audit__version__evaluator")


class Item(ProjectRow):
    """A sampled verdict, with a snapshot of the judge's input that persists after trace expiry."""

    # Random, so that the queue, which is ordered by id, reveals nothing about the verdict.
    id = models.UUIDField(primary_key=True, default=uuid4)
    audit = models.ForeignKey(Audit, models.CASCADE, db_index=False, related_name="items")
    trace = models.ForeignKey(Trace, models.DO_NOTHING, db_constraint=False, related_name="+")
    trace_hex = models.CharField(max_length=32, db_index=True)
    gate_run = models.TextField(blank=True)
    start_time = models.DateTimeField()
    environment = models.TextField(blank=True)
    release = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    agent_models = ArrayField(models.TextField(), default=list)
    session_id = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    # See `evals.audit.item_snapshot`. Null after erasure.
    material = models.JSONField(null=True)

    passed = models.BooleanField()
    value = models.FloatField(null=True)
    diagnosis = models.CharField(max_length=20, blank=True)
    stratum = models.SmallIntegerField()
    probability = models.FloatField()
    # The inverse sampling probability: 1 / (the probability of being judged * `probability`).
    weight = models.FloatField()
    overlap = models.BooleanField(default=False)

    state = models.CharField(max_length=10, choices=ItemState, default=ItemState.OPEN)
    expert_passed = models.BooleanField(null=True)
    expert_diagnosis = models.CharField(max_length=20, blank=True)
    claimed_by = models.CharField(max_length=400, blank=True)
    claimed_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # Set when its trace expires before anybody has labelled it.
    keep_until = models.DateTimeField(null=True)

    objects = ItemQuerySet.as_manager()

    class Meta:
        verbose_name = "audit item"
        indexes = [
            models.Index(
                fields=["project", "id"],
                condition=models.Q(state__in=PENDING_ITEM_STATES),
                name="audit_queue",
            ),
            models.Index(
                fields=["project", "claimed_by"],
                condition=models.Q(claimed_until__isnull=False),
                name="audit_claims",
            ),
            models.Index(fields=["audit", "state"], name="audit_item_state"),
            models.Index(
                fields=["audit", "start_time"],
                condition=models.Q(expert_passed__isnull=False),
                name="audit_item_counted",
            ),
        ]


class LabelSource(models.TextChoices):
    PAGE = "page"
    API = "api", "API"
    CSV = "csv", "CSV"
    DEMO = "demo", "Derived from the demo's injected faults"


class LabelRound(models.TextChoices):
    FIRST = "first", "First label"
    SECOND = "second", "Second label"
    RULING = "ruling"
    # Submitted once the verdict was visible, and therefore excluded from the estimates.
    LATE = "late", "Later change, not counted"


class Label(ProjectRow):
    """An append-only label. Undoing it sets `undone` and keeps the row."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="labels")
    labeller = models.CharField(max_length=400)
    # Null for a skip.
    passed = models.BooleanField(null=True)
    diagnosis = models.CharField(max_length=20, blank=True)
    note = models.TextField(blank=True)
    source = models.CharField(max_length=10, choices=LabelSource)
    turn = models.CharField(max_length=10, choices=LabelRound)
    verdict_seen = models.BooleanField(default=False)
    undone = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["project", "labeller", "-id"], name="audit_label_labeller"),
            models.Index(
                fields=["item"], condition=models.Q(source="demo"), name="audit_label_demo"
            ),
        ]

    @property
    def word(self) -> str:
        return "skip" if self.passed is None else "pass" if self.passed else "fail"


class Replay(JudgeRun):
    """An evaluation of a changed prompt, judge or threshold on the labelled audit items."""

    audit = models.ForeignKey(Audit, models.CASCADE, related_name="replays")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    config = models.JSONField()
    threshold = models.FloatField()
    item_ids = ArrayField(models.UUIDField())
