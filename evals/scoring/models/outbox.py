"""The base of the outboxes through which other apps process assessed traces."""

from collections.abc import Iterable

from django.contrib.postgres.fields import ArrayField
from django.db import models

from sluiceway.accounts.models import ProjectRow


class TraceOutbox(ProjectRow):
    """One batch of assessed traces. Connect `enqueue_traces` to the signal `traces_assessed`."""

    trace_pks = ArrayField(models.BigIntegerField())

    class Meta:
        abstract = True

    @classmethod
    def enqueue_traces(cls, project_id: int, trace_pks: Iterable[int], **_: object) -> None:
        cls._default_manager.create(project_id=project_id, trace_pks=list(trace_pks))

    @classmethod
    def dequeue_traces(
        cls, project_id: int, max_rows: int, trace_limit: int | None = None
    ) -> set[int]:
        """Delete the project's oldest rows, and return their traces' primary keys.

        It stops after `max_rows`, or after the row that reaches `trace_limit`. Call it in the
        transaction that processes the traces, under a lock that excludes other consumers.
        """
        row_pks: list[int] = []
        trace_pks: set[int] = set()
        for row in cls._default_manager.filter(project=project_id).order_by("pk")[:max_rows]:
            row_pks.append(row.pk)
            trace_pks.update(row.trace_pks)
            if trace_limit is not None and len(trace_pks) >= trace_limit:
                break
        cls._default_manager.filter(pk__in=row_pks).delete()
        return trace_pks
