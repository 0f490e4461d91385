"""Trace models. The spans themselves are stored by `traces.storage.chunks`."""

import secrets

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models as db
from django.db.models import Q

from sluiceway.accounts.models import Project, ProjectRow


class TraceOrigin(db.TextChoices):
    PRODUCTION = "production"
    GATE = "gate"


class TraceManager(db.Manager["Trace"]):
    """Excludes traces whose spans have not arrived, and defers the search vector."""

    def get_queryset(self) -> db.QuerySet[Trace]:
        return super().get_queryset().filter(awaiting_spans=False).defer("words")


class Trace(ProjectRow):
    """The summary row of one trace, derived from its spans. Missing text is "", never null."""

    id = db.BigAutoField(primary_key=True)
    # No constraint, because checking it would lock the project's row for every trace written.
    project = db.ForeignKey(
        Project, db.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    trace_id = db.CharField(max_length=32, db_collation="C")
    name = db.TextField(default="")
    start_time = db.DateTimeField()
    duration_ms = db.FloatField(default=0)
    span_count = db.IntegerField(default=0)
    has_root = db.BooleanField(default=False)
    input = db.TextField(default="", help_text="The start of the question.")
    output = db.TextField(default="", help_text="The start of the answer.")
    error = db.BooleanField(default=False)
    session_id = db.TextField(default="")
    user_id = db.TextField(default="")
    environment = db.TextField(default="")
    release = db.TextField(default="")
    agent = db.TextField(default="")
    models = ArrayField(db.TextField(), default=list)
    tools = ArrayField(db.TextField(), default=list)
    llm_calls = db.IntegerField(default=0)
    input_tokens = db.BigIntegerField(null=True)
    output_tokens = db.BigIntegerField(null=True)
    cost_usd = db.FloatField(null=True, help_text="Null when a model's price is unknown.")
    steps = db.IntegerField(default=0)
    origin = db.TextField(choices=TraceOrigin, default=TraceOrigin.PRODUCTION)
    gate_run = db.TextField(default="")
    task_id = db.TextField(default="")
    words = SearchVectorField(null=True)

    revision = db.IntegerField(default=0, help_text="Rises whenever the trace changes.")
    size_bytes = db.BigIntegerField(default=0, help_text="Of its spans and logs, uncompressed.")
    partition = db.BigIntegerField(default=0, help_text="Where all of its chunks are.")
    awaiting_spans = db.BooleanField(
        default=False, help_text="Only logs or feedback have arrived, so it is not shown yet."
    )

    objects = TraceManager()
    all_objects = db.Manager["Trace"]()

    class Meta:
        constraints = [db.UniqueConstraint(fields=["project", "trace_id"], name="trace_unique")]
        indexes = [
            db.Index(
                fields=["project", "start_time", "id"],
                include=["awaiting_spans", "span_count"],  # allows index-only scans for totals
                name="trace_by_time",
            ),
            db.Index(
                fields=["project", "start_time"], condition=Q(error=True), name="trace_errors"
            ),
            db.Index(fields=["start_time"], condition=Q(awaiting_spans=True), name="trace_awaited"),
            *(
                db.Index(
                    fields=["project", field, "start_time"],
                    condition=~Q(**{field: ""}),
                    name=f"trace_by_{field}",
                )
                for field in ("session_id", "user_id", "release", "gate_run", "task_id")
            ),
            GinIndex(fields=["words"], gin_pending_list_limit=1024, name="trace_words"),
            GinIndex(fields=["models", "tools"], gin_pending_list_limit=256, name="trace_names"),
        ]

    def __str__(self) -> str:
        return self.trace_id


class ChangedTrace(ProjectRow):
    """An outbox row that queues a trace for evaluation, committed together with its spans.

    The consumer deletes a row only at the revision that it read, and holds no lock on it during
    evaluation, because that lock would block ingest.
    """

    trace = db.OneToOneField(
        Trace, db.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    project = db.ForeignKey(
        Project, db.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    revision = db.IntegerField()
    settles_at = db.DateTimeField()

    class Meta:
        indexes = [db.Index(fields=["project", "settles_at"], name="changed_trace_due")]


class StaleSummary(db.Model):
    """A queue row for a trace whose summary must be rebuilt from its spans."""

    trace = db.OneToOneField(
        Trace, db.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    marked_at = db.DateTimeField(db_index=True)


class Feedback(ProjectRow):
    """A score or user feedback that the application sent for a trace."""

    trace = db.ForeignKey(Trace, db.CASCADE, related_name="feedback")
    key = db.CharField(max_length=200, help_text="Sending the same key again replaces the row.")
    name = db.CharField(max_length=100)
    value = db.FloatField(null=True)
    label = db.CharField(max_length=200, blank=True)
    comment = db.TextField(blank=True)
    span_id = db.CharField(max_length=16, blank=True)
    created_at = db.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [db.UniqueConstraint(fields=["trace", "key"], name="feedback_unique")]


class Price(ProjectRow):
    """A model's price in US dollars per million tokens. It overrides the list price."""

    model = db.CharField(max_length=200, help_text="A model's name. * matches any text.")
    input = db.FloatField()
    output = db.FloatField()
    cache_read = db.FloatField(null=True, blank=True)
    cache_write = db.FloatField(null=True, blank=True)

    class Meta:
        ordering = ["model"]
        constraints = [db.UniqueConstraint(fields=["project", "model"], name="price_unique")]


def new_salt() -> str:
    return secrets.token_hex(16)


class DataPolicy(ProjectRow):
    """A project's masking rules (credentials are always masked) and its retention period."""

    masked_kinds = ArrayField(db.TextField(), default=list)
    masking_rules = db.JSONField(default=list, help_text="Objects with a name and a pattern.")
    salt = db.CharField(max_length=32, default=new_salt)
    retention_days = db.PositiveIntegerField(null=True)

    class Meta:
        constraints = [db.UniqueConstraint(fields=["project"], name="one_data_policy")]


class IngestCount(db.Model):
    """The count of one ingest outcome in one minute. `project` is null for an invalid key."""

    project = db.ForeignKey(
        Project, db.CASCADE, null=True, related_name="+", db_constraint=False, db_index=False
    )
    minute = db.DateTimeField()
    outcome = db.TextField()
    # The backend pid. Each connection has its own row, so writers never block each other.
    writer = db.IntegerField()
    count = db.BigIntegerField()

    class Meta:
        constraints = [
            db.UniqueConstraint(
                fields=["minute", "project", "outcome", "writer"],
                nulls_distinct=False,
                name="ingest_count_unique",
            )
        ]
