"""Rebuild summary rows from stored spans.

This runs after a price or a dialect changes, and for large traces whose summary ingest deferred.
"""

import time

from django.db import connection, transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from traces.limits import DEBOUNCE_AFTER_ROOT, DEBOUNCE_WITHOUT_ROOT
from traces.models import ChangedTrace, StaleSummary, Trace
from traces.queries import batch_by_size, load_views
from traces.summary import TraceSummary, summarize_view

REBUILD_BATCH_SIZE = 100
TASK_TIME_LIMIT_SECONDS = 20


@transaction.atomic
def enqueue_project_rebuild(actor: Actor) -> None:
    actor.require(Permission.ADMIN)
    mark_summaries_stale(actor.rows(Trace))
    log_change(actor, "rebuilt summaries", actor.project.name)


def count_stale_summaries(actor: Actor) -> int:
    return StaleSummary.objects.filter(trace__project=actor.project).count()


def mark_summaries_stale(traces: QuerySet[Trace]) -> None:
    """Queue the summaries of `traces` for the worker to rebuild."""
    query, parameters = traces.order_by().values("id").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO traces_stalesummary (trace_id, marked_at) "
            f"SELECT id, now() FROM ({query}) selected ORDER BY id ON CONFLICT DO NOTHING",
            parameters,
        )


def rebuild_stale_summaries(time_limit_seconds: float = TASK_TIME_LIMIT_SECONDS) -> None:
    """Rebuild queued summaries, newest first, so a live trace does not wait for a bulk rebuild."""
    deadline = time.monotonic() + time_limit_seconds
    stale_pks = StaleSummary.objects.order_by("-marked_at").values_list("pk", flat=True)
    while time.monotonic() < deadline and (pks := list(stale_pks[:REBUILD_BATCH_SIZE])):
        traces = list(Trace.objects.filter(pk__in=pks))
        # A trace that was queued while it was being erased has nothing to rebuild.
        StaleSummary.objects.filter(pk__in=set(pks) - {trace.pk for trace in traces}).delete()
        for batch in batch_by_size(traces):
            _rebuild_batch(batch)


def _rebuild_batch(traces: list[Trace]) -> None:
    """Rebuild the summaries of `traces`, reading without a lock so that ingest is not blocked.

    A trace that changes in the meantime stays queued, and is read again.
    """
    summaries = {pk: summarize_view(view) for pk, view in load_views(traces).items()}
    loaded_revisions = {trace.pk: trace.revision for trace in traces}
    with transaction.atomic():
        locked = Trace.objects.filter(pk__in=loaded_revisions).select_for_update(no_key=True)
        unchanged = [
            row for row in locked.order_by("trace_id") if row.revision == loaded_revisions[row.pk]
        ]
        for trace in unchanged:
            if trace.pk in summaries:
                _save_summary(trace, summaries[trace.pk])
        StaleSummary.objects.filter(pk__in=[trace.pk for trace in unchanged]).delete()


def _save_summary(trace: Trace, summary: TraceSummary) -> None:
    """Save `summary` and queue `trace` for evaluation, unless the summary is unchanged."""
    words = RawSQL("%s::tsvector", [summary.pop("words")])
    row = Trace.objects.filter(pk=trace.pk)
    if all(getattr(trace, name) == value for name, value in summary.items()):
        row.exclude(RawSQL("words = %s::tsvector", words.params, BooleanField())).update(
            words=words
        )
        return
    row.update(**summary, words=words, revision=trace.revision + 1)
    debounce_delay = DEBOUNCE_AFTER_ROOT if summary["has_root"] else DEBOUNCE_WITHOUT_ROOT
    queue_fields = {"revision": trace.revision + 1, "settles_at": timezone.now() + debounce_delay}
    ChangedTrace.objects.bulk_create(
        [ChangedTrace(trace=trace, project_id=trace.project_id, **queue_fields)],
        update_conflicts=True,
        unique_fields=["trace"],
        update_fields=list(queue_fields),
    )
