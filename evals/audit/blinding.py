"""Blinding: hide judge verdicts from the experts who have not yet labelled them."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet

from evals.audit.models import PENDING_ITEM_STATES, Item, ItemQuerySet, ItemState, Label
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import Role


class PendingLabelsError(PermissionDenied):
    pass


def _build_unlabelled_filter(labeller: str) -> Q:
    return ~Q(Exists(Label.objects.filter(item=OuterRef("pk"), labeller=labeller, undone=False)))


def get_unlabelled_items(actor: Actor, labeller: str = "") -> ItemQuerySet:
    """Return the pending items that `labeller` (by default `actor`) has not labelled."""
    unlabelled = _build_unlabelled_filter(labeller or actor.label)
    return Item.objects.filter(unlabelled, project=actor.project, state__in=PENDING_ITEM_STATES)


def get_blinded_items(actor: Actor) -> ItemQuerySet:
    """Return the pending items that `actor` can still label or resolve."""
    undecided = _build_unlabelled_filter(actor.label) | Q(state=ItemState.DISPUTED)
    return Item.objects.filter(undecided, project=actor.project, state__in=PENDING_ITEM_STATES)


def has_pending_labels(actor: Actor, **filters: Any) -> bool:
    """Return whether `actor` is an expert with a blinded production item that matches `filters`.

    Totals must be hidden from such an expert, who could infer a hidden verdict by subtracting the
    visible ones.
    """
    return (
        actor.role == Role.EXPERT
        and get_blinded_items(actor).filter_production().filter(**filters).exists()
    )


def require_no_pending_labels(actor: Actor, start: datetime, end: datetime) -> None:
    """Raise `PendingLabelsError` if `actor` has a blinded item from `start` up to `end`.

    Call it before showing aggregates: a total over few traces reveals individual verdicts.
    """
    if has_pending_labels(actor, start_time__gte=start, start_time__lt=end):
        raise PendingLabelsError(
            "Dashboards can reveal the judge's verdicts. To view them, first label your "
            "pending audit items from this period."
        )
    if actor.role == Role.EXPERT:
        mark_verdicts_seen(actor)


def load_hidden_trace_pks(actor: Actor, trace_pks: Iterable[int]) -> set[int]:
    """Return the `trace_pks` whose verdicts are hidden from `actor`; mark the others as seen."""
    requested_pks, hidden_pks = set(trace_pks), set[int]()
    if actor.role == Role.EXPERT:
        hidden_pks = set(
            get_blinded_items(actor).filter(trace__in=requested_pks).values_list("trace", flat=True)
        )
    mark_verdicts_seen(actor, requested_pks - hidden_pks)
    return hidden_pks


def exclude_hidden_traces[Rows: QuerySet[Any]](actor: Actor, rows: Rows, field: str = "pk") -> Rows:
    """Exclude the `rows` of traces whose verdicts are hidden from `actor`.

    Use it for lists whose membership reveals the verdict. `field` holds the trace's primary key.
    """
    if actor.role != Role.EXPERT:
        return rows
    return rows.filter(~Exists(get_blinded_items(actor).filter(trace=OuterRef(field))))


def mark_verdicts_seen(actor: Actor, trace_pks: Collection[int] | None = None) -> None:
    """Set `verdict_seen` on `actor`'s labels of `trace_pks` (None: all), which prevents undo."""
    if actor.has_permission(Permission.AUDIT) and actor.user:
        labels = actor.rows(Label).filter(labeller=actor.label, verdict_seen=False)
        if trace_pks is not None:
            labels = labels.filter(item__trace__in=trace_pks)
        elif actor.role == Role.EXPERT:
            labels = labels.exclude(item__state=ItemState.DISPUTED)
        labels.update(verdict_seen=True)
