"""Record scores and user feedback that an application sends for a trace."""

import math
from dataclasses import dataclass
from hashlib import sha256

from django.db import transaction
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError
from traces.ids import parse_trace_id
from traces.ingest_config import load_ingest_config
from traces.masking.text import Masker
from traces.models import Feedback, Trace
from traces.summary import truncate_label

MAX_COMMENT_CHARACTERS = 10_000


@dataclass(frozen=True)
class NewFeedback:
    trace_id: str
    name: str
    value: float | None = None
    label: str = ""
    comment: str = ""
    span_id: str = ""
    key: str = ""  # idempotency key; defaults to the content, so a retry adds no row


@transaction.atomic
def record_feedback(actor: Actor, new_feedback: NewFeedback) -> Feedback:
    """Store `new_feedback`, even if its trace has not arrived: exporters buffer for seconds."""
    actor.require(Permission.INGEST)
    if new_feedback.value is None and not new_feedback.label and not new_feedback.comment:
        raise InputError("At least one of value, label and comment is required.")
    if new_feedback.value is not None and not math.isfinite(new_feedback.value):
        raise InputError(f"value must be a finite number; got {new_feedback.value}.")
    now = timezone.now()
    trace, _ = (
        Trace.all_objects.defer("words")
        .select_for_update(no_key=True)
        .get_or_create(
            project=actor.project,
            trace_id=parse_trace_id(new_feedback.trace_id),
            defaults={"start_time": now, "awaiting_spans": True},
        )
    )
    fields = _build_masked_fields(new_feedback, load_ingest_config(actor.project.pk).masker)
    key = sha256((new_feedback.key or repr(fields)).encode(errors="replace")).hexdigest()
    feedback, _ = Feedback.objects.update_or_create(
        project=actor.project, trace=trace, key=key, defaults=fields
    )
    return feedback


def _build_masked_fields(new_feedback: NewFeedback, masker: Masker) -> dict[str, object]:
    def mask_and_truncate(text: str, max_length: int) -> str:
        return truncate_label(masker.mask_text(text), max_length)

    return {
        "name": mask_and_truncate(new_feedback.name, 100),
        "value": new_feedback.value,
        "label": mask_and_truncate(new_feedback.label, 200),
        "comment": mask_and_truncate(new_feedback.comment, MAX_COMMENT_CHARACTERS),
        "span_id": mask_and_truncate(new_feedback.span_id.lower(), 16),
    }
