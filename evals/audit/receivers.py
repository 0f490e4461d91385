"""Audit handlers for the assessment, erasure and expiry of traces."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from evals.audit.models import Counted, Item, ItemQuerySet, ItemState, Label, Notice
from evals.audit.plans import lock_audit
from evals.scoring.signals import traces_assessed
from traces.erasure import Erasure, register_erasure_handler

# Limits how long an unlabelled item keeps its snapshot after its trace expires.
UNLABELLED_ITEM_RETENTION = timedelta(days=30)


traces_assessed.connect(Notice.enqueue_traces)


def get_items_to_erase(erasure: Erasure) -> ItemQuerySet:
    return Item.objects.filter(
        Q(trace_hex__in=erasure.trace_ids)
        | Q(session_id__in=erasure.session_ids)
        | Q(user_id__in=erasure.user_ids),
        project=erasure.project_id,
    )


@register_erasure_handler
def redact_audit_items(erasure: Erasure) -> None:
    """Remove erased traces' text from items. Labels stay counted: they hold no personal data."""
    lock_audit(erasure.project_id)
    Counted.objects.filter(pk__in=erasure.trace_pks).delete()
    items = get_items_to_erase(erasure)
    unlabelled = items.filter(state=ItemState.OPEN)
    if erasure.expired:
        unlabelled.update(keep_until=timezone.now() + UNLABELLED_ITEM_RETENTION)
        return
    unlabelled.withdraw_items()
    items.filter(state__in=[ItemState.SECOND, ItemState.DISPUTED]).update(state=ItemState.LABELLED)
    Label.objects.filter(item__in=items).update(note="", verdict_seen=True)
    items.update(material=None, session_id="", user_id="")
