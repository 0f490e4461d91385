from django.contrib.postgres.fields import ArrayField
from django.db import models as db

from evals.scoring.models import TraceOutbox
from sluiceway.accounts.models import ProjectRow


class Bucket(ProjectRow):
    """The aggregates of one traffic segment over one interval: an `Aggregates` for each topic."""

    grain = db.IntegerField(help_text="Its width in seconds.")
    start = db.BigIntegerField(help_text="Seconds since 1970.")
    # A digest of the four columns below, which together can exceed the size of an index entry.
    traffic = db.BigIntegerField()
    environment = db.TextField()
    release = db.TextField()
    agent = db.TextField()
    models = ArrayField(db.TextField())

    outcomes = db.JSONField(default=dict)
    evaluators = db.JSONField(default=dict)
    signatures = db.JSONField(default=dict)
    steps = db.JSONField(default=dict)
    spend = db.JSONField(default=dict)

    class Meta:
        constraints = [
            db.UniqueConstraint(fields=["project", "grain", "start", "traffic"], name="one_bucket")
        ]


class Label(ProjectRow):
    """An environment, release, agent or model that has been seen, for filters and markers."""

    kind = db.TextField()
    value = db.TextField()
    first_seen = db.DateTimeField()
    last_seen = db.DateTimeField()

    class Meta:
        constraints = [db.UniqueConstraint(fields=["project", "kind", "value"], name="one_label")]


class Counted(db.Model):
    """The `TraceFacts` that a trace currently contributes to the buckets, as compressed JSON."""

    trace_pk = db.BigIntegerField(primary_key=True)
    facts = db.BinaryField()


class Uncounted(TraceOutbox):
    """An outbox row: traces whose assessment has changed since they were last aggregated."""
