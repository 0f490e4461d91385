"""Reference answers: from a span, the API, a reviewer, or a golden case valid for all users."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from evals.core.types import METRIC_NAMES
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.engine import uses_reference
from evals.scoring.evaluators.filters import compute_question_digest
from evals.scoring.models import (
    Assessment,
    Job,
    JobPriority,
    KnownAnswer,
    Reference,
    ReferenceSource,
)
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError
from sluiceway_sdk.text import sanitize_text
from traces.ingest_config import load_ingest_config
from traces.models import ChangedTrace, Trace, TraceOrigin
from traces.trace_view import TraceView

MAX_REFERENCE_CHARACTERS = 100_000
_PRECEDENCE = (
    ReferenceSource.REVIEWER,
    ReferenceSource.API,
    ReferenceSource.SPAN,
    ReferenceSource.GOLDEN,
)


class ResolvedReference(NamedTuple):
    text: str
    source: str


def load_references(
    project_id: int, views: Mapping[int, TraceView]
) -> dict[int, list[ResolvedReference]]:
    """Return each trace's newest reference from each source, in order of precedence."""
    texts_by_trace: dict[int, dict[str, str | None]] = {
        pk: {ReferenceSource.SPAN: view.reference} for pk, view in views.items()
    }
    digests = [compute_question_digest(view.input) for view in views.values()]
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT id, trace_id, source, text FROM evals_reference WHERE trace_id = ANY(%(pks)s)
               UNION ALL
               SELECT id, trace_id, 'golden', text FROM evals_knownanswer
               JOIN unnest(%(pks)s::bigint[], %(digests)s::bigint[]) asked (trace_id, digest)
                 ON project_id = %(project)s AND question_digest = digest
               ORDER BY id""",
            {"pks": list(views), "digests": digests, "project": project_id},
        )
        for _, pk, source, text in cursor.fetchall():
            texts_by_trace[pk][source] = text
    return {
        pk: [
            ResolvedReference(text, source) for source in _PRECEDENCE if (text := texts.get(source))
        ]
        for pk, texts in texts_by_trace.items()
    }


@transaction.atomic
def add_reference(actor: Actor, trace: Trace, text: str, *, by_reviewer: bool = False) -> Reference:
    """Store `text` as the reference of `trace`, and queue the trace for rescoring.

    The source is the reviewer if `by_reviewer` is set or `actor` is a signed-in user.
    """
    actor.require(Permission.REVIEW)
    if not text.strip() or len(text) > MAX_REFERENCE_CHARACTERS:
        raise InputError(
            f"A reference must not be blank or exceed {MAX_REFERENCE_CHARACTERS:,} characters; "
            f"got {len(text):,}."
        )
    if trace.origin != TraceOrigin.PRODUCTION:
        raise InputError(
            "Only a production trace accepts a reference. A gate trace uses its golden case's."
        )
    source = ReferenceSource.REVIEWER if by_reviewer or actor.user else ReferenceSource.API
    reference = Reference.objects.create(
        project=actor.project,
        trace=trace,
        text=load_ingest_config(trace.project_id).masker.mask_text(sanitize_text(text.strip())),
        source=source,
        author=actor.label,
    )
    if source is ReferenceSource.REVIEWER:
        _enqueue_reviewer_job(trace)
    else:
        _enqueue_rescoring(trace.project_id, [(trace.pk, trace.revision)])
    return reference


def _enqueue_reviewer_job(trace: Trace) -> None:
    """Queue `trace` ahead of live traffic, even if it is not sampled: a reviewer is waiting."""
    requested_versions = {
        str(version.pk): 0.0
        for version in EvaluatorCatalog(trace.project_id).judged_versions
        if version.evaluator.name in METRIC_NAMES or uses_reference(version)
    }
    if requested_versions:
        Job.objects.create(
            project_id=trace.project_id,
            trace=trace,
            priority=JobPriority.REQUESTED,
            wanted=requested_versions,
        )


@transaction.atomic
def set_known_answers(project: Project, supplier: str, answers: Mapping[str, str]) -> None:
    """Replace the `answers` (by question) of `supplier`, and rescore the affected traces."""
    supplier_answers = KnownAnswer.objects.filter(project=project, supplier=supplier)
    stored_answers = dict(supplier_answers.values_list("question_digest", "text"))
    # Mask the texts in the same way as the traces that they are compared with.
    mask = load_ingest_config(project.pk).masker.mask_text
    new_answers = {
        digest: mask(sanitize_text(text))
        for question, text in answers.items()
        if (digest := compute_question_digest(mask(question))) is not None and text.strip()
    }
    changed = [
        key
        for key in stored_answers.keys() | new_answers.keys()
        if stored_answers.get(key) != new_answers.get(key)
    ]
    supplier_answers.filter(question_digest__in=changed).delete()
    KnownAnswer.objects.bulk_create(
        (
            KnownAnswer(
                project=project, supplier=supplier, question_digest=key, text=new_answers[key]
            )
            for key in changed
            if key in new_answers
        ),
        batch_size=1000,
    )
    affected = Assessment.objects.filter(
        project=project, origin=TraceOrigin.PRODUCTION, question_digest__in=changed
    )
    _enqueue_rescoring(project.pk, affected.values_list("trace", "trace__revision"))


def _enqueue_rescoring(project_id: int, revisions: Iterable[tuple[int, int]]) -> None:
    now = timezone.now()
    ChangedTrace.objects.bulk_create(
        (
            ChangedTrace(project_id=project_id, trace_id=pk, revision=revision, settles_at=now)
            for pk, revision in revisions
        ),
        batch_size=1000,
        ignore_conflicts=True,
    )
