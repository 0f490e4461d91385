"""Delete traces, and the data that other apps have derived from them.

Each of those apps registers a handler from its `AppConfig.ready`:

    @register_erasure_handler
    def delete_scores(erasure: Erasure) -> None:
        Score.objects.filter(trace_id__in=erasure.trace_pks).delete()

Handlers run inside the transaction that deletes a batch of traces, while the rows still exist.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.db.models import Q, QuerySet

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from traces.ids import parse_trace_id
from traces.ingest_config import load_ingest_config
from traces.models import ChangedTrace, Feedback, StaleSummary, Trace
from traces.storage import chunks
from traces.storage.sql import execute_query
from traces.summary import truncate_label

ERASURE_BATCH_SIZE = 500


@dataclass(frozen=True)
class Erasure:
    project_id: int
    # True for retention: keep labels, verdicts and trends. False: remove every copy of the text.
    expired: bool
    trace_pks: Sequence[int] = ()
    trace_ids: Sequence[str] = ()
    # The requested ids, in every form (plain or masked) that may have been stored. Copies can
    # outlive their traces, so handlers receive these even when no trace remains.
    session_ids: Sequence[str] = ()
    user_ids: Sequence[str] = ()


@dataclass(frozen=True)
class RetainedCopy:
    """A published copy of erased data, and the URL of the page where it can be redacted."""

    label: str
    url: str


@dataclass
class ErasureReport:
    traces: int = 0
    survivors: list[RetainedCopy] = field(default_factory=list)


ErasureHandler = Callable[[Erasure], Iterable[RetainedCopy] | None]
_erasure_handlers: list[ErasureHandler] = []


def register_erasure_handler[Handler: ErasureHandler](handler: Handler) -> Handler:
    _erasure_handlers.append(handler)
    return handler


def plan_erasure(
    actor: Actor, *, trace_id: str = "", session_id: str = "", user_id: str = ""
) -> tuple[Erasure, QuerySet[Trace]]:
    """Return the `Erasure` and the traces for one trace, session or user. Nothing is deleted."""
    actor.require(Permission.ADMIN)
    if sum(map(bool, (trace_id, session_id, user_id))) != 1:
        raise InputError("Exactly one of trace_id, session_id and user_id is required.")
    masker = load_ingest_config(actor.project.pk).masker

    def list_stored_forms(value: str) -> list[str]:
        return (
            sorted({truncate_label(form) for form in masker.get_stored_forms(value)})
            if value
            else []
        )

    erasure = Erasure(
        actor.project.pk,
        expired=False,
        trace_ids=[parse_trace_id(trace_id)] if trace_id else [],
        session_ids=list_stored_forms(session_id),
        user_ids=list_stored_forms(user_id),
    )
    return erasure, Trace.all_objects.filter(
        Q(trace_id__in=erasure.trace_ids)
        | Q(session_id__in=erasure.session_ids)
        | Q(user_id__in=erasure.user_ids),
        project=actor.project,
    )


def erase_traces(
    actor: Actor, *, trace_id: str = "", session_id: str = "", user_id: str = ""
) -> ErasureReport:
    """Erase one trace, or every trace of a session or a user. Safe to repeat if interrupted."""
    erasure, traces = plan_erasure(actor, trace_id=trace_id, session_id=session_id, user_id=user_id)
    report = delete_traces(erasure, traces)
    # Omit the session or user id, or the change log would retain the data being erased.
    subject = f"trace {erasure.trace_ids[0]}" if trace_id else "a user" if user_id else "a session"
    log_change(actor, "erased traces", subject, traces=report.traces)
    return report


def delete_traces(
    erasure: Erasure, traces: QuerySet[Trace], keep_chunks: bool = False
) -> ErasureReport:
    """Delete `traces` in short transactions. Set `keep_chunks` before dropping their partition."""
    report = ErasureReport()
    while True:
        with transaction.atomic():
            batch = list(
                Trace.all_objects.filter(
                    pk__in=list(traces.values_list("pk", flat=True)[:ERASURE_BATCH_SIZE])
                )
                .only("trace_id", "partition")
                .order_by("trace_id")  # the same lock order as ingest
                .select_for_update()
            )
            pks = [trace.pk for trace in batch]
            trace_ids = sorted({*erasure.trace_ids, *(trace.trace_id for trace in batch)})
            if batch or not erasure.expired:
                for handler in _erasure_handlers:
                    retained_copies = handler(replace(erasure, trace_pks=pks, trace_ids=trace_ids))
                    report.survivors = list(
                        dict.fromkeys([*report.survivors, *(retained_copies or ())])
                    )
            for model in (ChangedTrace, StaleSummary, Feedback):
                model._default_manager.filter(trace_id__in=pks).delete()
            if not keep_chunks:
                chunks.delete_chunks(batch)
            execute_query(
                "DELETE FROM traces_trace WHERE id = ANY(%(pks)b::bigint[])", {"pks": pks}
            )
        report.traces += len(batch)
        if not traces.exists():
            return report
