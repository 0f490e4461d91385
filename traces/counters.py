"""Per-minute counts of ingest outcomes, for the onboarding and status pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Max, Q, Sum
from django.utils import timezone

from sluiceway.accounts.models import Project
from traces.ingest_status import ITEM_REJECTION_MESSAGES, REQUEST_REJECTION_MESSAGES, IngestStatus
from traces.models import IngestCount
from traces.storage.sql import execute_query

COUNT_RETENTION = timedelta(days=2)


@dataclass(frozen=True)
class IngestRejection:
    outcome: str
    count: int
    unit: str  # "spans" (or log records), or "requests"
    reason: str
    last_minute: datetime


@dataclass(frozen=True)
class IngestActivity:
    minutes: int
    spans_stored: int
    logs_stored: int
    resent: int
    queued: int  # requests that waited for a writer slot, which indicates a backlog
    rejections: list[IngestRejection]

    @property
    def spans_per_second(self) -> float:
        return self.spans_stored / (60 * self.minutes)


def build_count_upsert(project_id_sql: str, counts_query: str) -> str:
    """Return SQL that adds the (outcome, count) rows of `counts_query` to the current minute."""
    return f"""
        INSERT INTO traces_ingestcount AS t (project_id, minute, outcome, writer, count)
        SELECT {project_id_sql}, date_trunc('minute', now()), outcome, pg_backend_pid(), count
        FROM ({counts_query}) AS increments (outcome, count)
        ON CONFLICT (minute, project_id, outcome, writer)
            DO UPDATE SET count = t.count + excluded.count
    """


def save_outcome_counts(project_id: int | None, counts: Mapping[IngestStatus, int]) -> None:
    execute_query(
        build_count_upsert(
            "%(project)b::bigint",
            "SELECT * FROM unnest(%(outcomes)b::text[], %(counts)b::bigint[])",
        ),
        {
            "project": project_id,
            "outcomes": [outcome.value for outcome in counts],
            "counts": list(counts.values()),
        },
    )


def load_recent_activity(project: Project | None = None, minutes: int = 60) -> IngestActivity:
    """Return the ingest counts of the last `minutes`, for `project` or the whole instance.

    Requests rejected before authentication, such as those with an invalid key, have no project
    and are included for every project.
    """
    rows = IngestCount.objects.filter(minute__gt=timezone.now() - timedelta(minutes=minutes))
    if project:
        rows = rows.filter(Q(project=project) | Q(project=None))
    totals = {
        IngestStatus(outcome): (total, last_minute)
        for outcome, total, last_minute in rows.values_list("outcome").annotate(
            total=Sum("count"), last=Max("minute")
        )
    }
    rejections = [
        IngestRejection(outcome, totals[outcome][0], unit, reason, totals[outcome][1])
        for unit, reasons in (
            ("spans", ITEM_REJECTION_MESSAGES),
            ("requests", REQUEST_REJECTION_MESSAGES),
        )
        for outcome, reason in reasons.items()
        if outcome in totals
    ]
    spans, logs, resent, queued = (
        totals[outcome][0] if outcome in totals else 0
        for outcome in (
            IngestStatus.SPANS_STORED,
            IngestStatus.LOGS_STORED,
            IngestStatus.RESENT,
            IngestStatus.QUEUED,
        )
    )
    return IngestActivity(minutes, spans, logs, resent, queued, rejections)


def delete_expired_counts() -> None:
    IngestCount.objects.filter(minute__lt=timezone.now() - COUNT_RETENTION).delete()
