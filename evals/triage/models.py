"""Failure modes, their traces, and reviews."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from evals.triage.titles import MAX_TITLE_CHARS, format_cause
from sluiceway.accounts.models import Project, ProjectRow, User
from traces.models import Trace


class ModeState(models.TextChoices):
    NEW = "new"
    REGRESSED = "regressed"
    ACKNOWLEDGED = "acknowledged"
    COVERED = "covered", "Covered by a golden case"
    RESOLVED = "resolved"
    IGNORED = "ignored"


OPEN_STATES = (ModeState.NEW, ModeState.REGRESSED, ModeState.ACKNOWLEDGED, ModeState.COVERED)


class FailureSource(models.TextChoices):
    """What reported a trace as failed."""

    JUDGE = "judge", "Judge"
    ERROR = "error", "Error"
    USER = "user", "Thumbs-down"
    REVIEWER = "reviewer", "Reviewer"


class ReviewOpinion(models.TextChoices):
    NONE = "", "Not reviewed"
    CONFIRMED = "confirmed", "Confirmed"
    REDIAGNOSED = "rediagnosed", "Diagnosis changed"
    DISMISSED = "dismissed", "Not a failure"


class FailureModeQuerySet(models.QuerySet["FailureMode"]):
    def listed(self) -> FailureModeQuerySet:
        """Exclude merged modes, and empty modes whose `worked_on` is False."""
        return self.filter(models.Q(trace_count__gt=0) | models.Q(worked_on=True), merged_into=None)


class FailureMode(ProjectRow):
    """A cluster of failures with one likely fault. `evals.triage.counters` updates its counts."""

    title = models.CharField(max_length=MAX_TITLE_CHARS)
    renamed = models.BooleanField(default=False)
    # Primary keys of the traces whose text the automatic title was built from.
    quoted = ArrayField(models.BigIntegerField(), default=list)
    # A diagnosis, or one of the additional causes in `evals.triage.titles`.
    cause = models.CharField(max_length=20)
    step = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=12, choices=ModeState, default=ModeState.NEW)
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="absorbed")
    # Incremented when the title, state or assignee changes, to detect edits from a stale page.
    revision = models.PositiveIntegerField(default=0)
    worked_on = models.BooleanField(default=False)
    trace_count = models.PositiveIntegerField(default=0)
    unreviewed_count = models.PositiveIntegerField(default=0)
    user_count = models.PositiveIntegerField(default=0)
    first_seen = models.DateTimeField(null=True)
    last_seen = models.DateTimeField(null=True)
    first_release = models.CharField(max_length=300, blank=True)
    last_release = models.CharField(max_length=300, blank=True)
    typical_trace = models.ForeignKey(
        Trace, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    # Primary keys of dissimilar example traces, the most typical first.
    examples = ArrayField(models.BigIntegerField(), default=list)
    resolved_at = models.DateTimeField(null=True)
    # Releases whose failures do not reopen the mode once it is resolved.
    known_releases = ArrayField(models.TextField(), default=list)
    regressions = models.PositiveIntegerField(default=0)
    # Traces added or removed since the title, examples and topics were last computed.
    changes = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = FailureModeQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(changes__gt=0), name="mode_changed")
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def cause_label(self) -> str:
        return format_cause(self.cause)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


class ModePattern(ProjectRow):
    """A stored `FailureCluster` for one cause and step. A merge moves it to the target mode."""

    mode = models.ForeignKey(FailureMode, models.CASCADE, related_name="patterns")
    rule_version = models.PositiveSmallIntegerField()
    cause = models.CharField(max_length=20)
    step = models.CharField(max_length=200, blank=True)
    is_error = models.BooleanField()
    centre = models.BinaryField(null=True)
    radius = models.FloatField(default=0.0)
    # The trace whose move by a reviewer created this pattern; null for an automatic pattern.
    taught_by = models.ForeignKey(
        Trace, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )


class Occurrence(ProjectRow):
    """A failing production trace and its mode. Dismissed ones are excluded from trace counts."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")
    trace = models.OneToOneField(
        Trace, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="occurrence"
    )
    mode = models.ForeignKey(
        FailureMode, models.CASCADE, db_index=False, related_name="occurrences"
    )
    rule_version = models.PositiveSmallIntegerField()
    cause = models.CharField(max_length=20)
    step = models.CharField(max_length=200, blank=True)
    is_error = models.BooleanField()
    source = models.CharField(max_length=10, choices=FailureSource)
    start_time = models.DateTimeField()
    release = models.CharField(max_length=300, blank=True)
    environment = models.CharField(max_length=300, blank=True)
    user_id = models.CharField(max_length=300, blank=True)
    opinion = models.CharField(max_length=12, choices=ReviewOpinion, blank=True)
    dismissed = models.GeneratedField(
        expression=models.Q(opinion=ReviewOpinion.DISMISSED),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    # True if a reviewer chose this mode, which prevents automatic reassignment.
    pinned = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["mode", "start_time"], name="occurrence_time"),
            *(
                models.Index(
                    fields=[scope_field, "start_time"],
                    condition=models.Q(opinion=""),
                    name=f"unreviewed_in_{scope_field}",
                )
                for scope_field in ("mode", "project")
            ),
        ]


class Meaning(models.Model):
    """An occurrence's question or error and its embedding, split off to keep that table narrow."""

    occurrence = models.OneToOneField(
        Occurrence, models.CASCADE, primary_key=True, related_name="meaning"
    )
    text = models.TextField()
    vector = models.BinaryField()


class ModeHour(models.Model):
    """The number of a mode's traces in one hour. The row is kept after the traces expire."""

    mode = models.ForeignKey(FailureMode, models.CASCADE, db_index=False, related_name="hours")
    hour = models.DateTimeField()
    count = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mode", "hour"], name="one_mode_hour")]


class ModeTally(models.Model):
    """The number of a mode's stored traces whose `Occurrence` has `value` in `field`."""

    mode = models.ForeignKey(FailureMode, models.CASCADE, db_index=False, related_name="tallies")
    field = models.CharField(max_length=12)
    value = models.CharField(max_length=300)
    count = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["mode", "field", "value"], name="one_mode_tally")
        ]


class Activity(ProjectRow):
    """An entry in a mode's history: a comment, or the description of a change."""

    mode = models.ForeignKey(FailureMode, models.CASCADE, related_name="activity")
    author = models.CharField(max_length=300)
    text = models.TextField()
    is_comment = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)


class Review(ProjectRow):
    """A reviewer's decision on a trace. Rows are append-only, and the newest is in effect.

    Each row holds the full state, so an undo is a copy of the previous row. Reviews are not a
    random sample, so the audit's estimates never use them.
    """

    trace = models.ForeignKey(
        Trace, models.DO_NOTHING, db_constraint=False, related_name="triage_reviews"
    )
    # Identifies one key press or bulk action, which is undone as a unit.
    batch = models.UUIDField(db_index=True)
    author = models.CharField(max_length=300)
    opinion = models.CharField(max_length=12, choices=ReviewOpinion, blank=True)
    diagnosis = models.CharField(max_length=20, blank=True)
    # The mode id that a reviewer assigned, and the trace's mode id before this review.
    moved_to = models.BigIntegerField(null=True)
    found_in = models.BigIntegerField(null=True)
    # The id of the review previously in effect. For an undo: the review that it restores.
    previous = models.BigIntegerField(null=True)
    is_undo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        opinion_text = {
            ReviewOpinion.CONFIRMED.value: "confirmed the failure",
            ReviewOpinion.REDIAGNOSED.value: (
                f"diagnosed it as {format_cause(self.diagnosis).lower()}"
            ),
            ReviewOpinion.DISMISSED.value: "marked it as not a failure",
        }.get(self.opinion)
        move_text = f"moved it to failure mode {self.moved_to}" if self.moved_to else None
        return " and ".join(filter(None, [opinion_text, move_text])) or "undid a review"


class UngroupedTrace(ProjectRow):
    """A queue row for a trace whose mode must be recomputed. A trace may have several."""

    trace = models.ForeignKey(Trace, models.DO_NOTHING, db_constraint=False, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
