"""Delete traces that are older than their project's retention period."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from django.db import OperationalError, transaction
from django.db.models import Count, Min
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from traces.erasure import ERASURE_BATCH_SIZE, Erasure, delete_traces
from traces.limits import AWAITING_SPANS_TIMEOUT
from traces.models import DataPolicy, Trace
from traces.storage import partitions
from traces.storage.sql import execute_query

logger = logging.getLogger(__name__)

MAX_RETENTION_DAYS = 36_500


@dataclass(frozen=True)
class StorageUsage:
    traces: int
    oldest: datetime | None
    span_bytes: int  # on disk


@transaction.atomic
def set_retention(actor: Actor, days: int | None) -> DataPolicy:
    """Set the project's retention period to `days`. None keeps traces indefinitely."""
    actor.require(Permission.ADMIN)
    if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
        raise InputError(
            f"days must be between 1 and {MAX_RETENTION_DAYS:,}, or empty; got {days}."
        )
    policy, _ = DataPolicy.objects.update_or_create(
        project=actor.project, defaults={"retention_days": days}
    )
    log_change(actor, "set retention", f"{days} days" if days else "off")
    return policy


def load_storage_usage(actor: Actor) -> StorageUsage:
    totals = actor.rows(Trace).aggregate(count=Count("pk"), oldest=Min("start_time"))
    project_partitions = [
        partition
        for partition in partitions.list_partitions()
        if partition.project_id == actor.project.pk
    ]
    return StorageUsage(
        totals["count"], totals["oldest"], partitions.load_size_bytes(project_partitions)
    )


def compute_retention_cutoff(days: int) -> datetime:
    """Return the start of the oldest retained UTC day.

    Whole days expire together, so a trace is kept for up to one day more than `days`.
    """
    return datetime.combine(timezone.now().date() - timedelta(days=days), time(), UTC)


def apply_retention() -> None:
    policies = DataPolicy.objects.exclude(retention_days=None)
    cutoffs = {
        policy.project_id: compute_retention_cutoff(policy.retention_days or 0)
        for policy in policies
    }
    for partition in partitions.list_partitions():
        if (cutoff := cutoffs.get(partition.project_id)) and partition.day < cutoff.date():
            _expire_partition(partition)
    # The remaining expired traces were received later than they started, as imported ones are.
    for project_id, cutoff in cutoffs.items():
        expired_traces = Trace.all_objects.filter(project_id=project_id, start_time__lt=cutoff)
        delete_traces(Erasure(project_id, expired=True), expired_traces)
    abandoned_traces = Trace.all_objects.filter(
        awaiting_spans=True, start_time__lt=timezone.now() - AWAITING_SPANS_TIMEOUT
    )
    for project_id in set(abandoned_traces.values_list("project_id", flat=True)):
        delete_traces(
            Erasure(project_id, expired=True), abandoned_traces.filter(project_id=project_id)
        )


def _expire_partition(partition: partitions.ChunkPartition) -> None:
    """Delete the summary rows, then `partition`, so an interruption leaves no row without spans."""
    last_pk = 0
    while rows := execute_query(
        "SELECT DISTINCT trace_pk FROM traces_chunk "
        f"WHERE partition = %(key)b AND trace_pk > %(last)b ORDER BY 1 LIMIT {ERASURE_BATCH_SIZE}",
        {"key": partition.key, "last": last_pk},
    ):
        traces = Trace.all_objects.filter(pk__in=[pk for (pk,) in rows])
        delete_traces(Erasure(partition.project_id, expired=True), traces, keep_chunks=True)
        (last_pk,) = rows[-1]
    try:
        partitions.drop_partition(partition)
    except OperationalError as error:
        logger.warning("Partition %s is in use; will retry the drop: %s", partition.table, error)
