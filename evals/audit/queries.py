"""Queries for labelled items, shown with their verdicts, and disputed items, shown without."""

from django.db.models import Prefetch

from evals.audit.blinding import exclude_hidden_traces, mark_verdicts_seen
from evals.audit.models import Audit, Item, ItemQuerySet, ItemState, Label
from sluiceway.accounts.access import Actor, Permission


def _prefetch_labels(items: ItemQuerySet) -> ItemQuerySet:
    active_labels = Label.objects.filter(undone=False).order_by("pk")
    return items.select_evaluator().prefetch_related(Prefetch("labels", active_labels))


def get_labelled_items(
    actor: Actor, audit: Audit, judge: str = "", expert: str = ""
) -> ItemQuerySet:
    """Return the items in one cell of the confusion or diagnosis matrix.

    `judge` and `expert` are each "pass", "fail", a diagnosis, "unnamed", or "" to match any value.
    """
    items = Item.objects.filter(audit=audit).filter_production().filter_labelled()
    for prefix, value in (("", judge), ("expert_", expert)):
        if value in ("pass", "fail"):
            items = items.filter(**{f"{prefix}passed": value == "pass"})
        elif value:
            items = items.filter(**{f"{prefix}diagnosis": "" if value == "unnamed" else value})
    mark_verdicts_seen(actor)
    return exclude_hidden_traces(actor, _prefetch_labels(items), "trace").order_by(
        "-start_time", "pk"
    )


def get_disputed_items(actor: Actor) -> ItemQuerySet:
    actor.require(Permission.AUDIT)
    disputed = Item.objects.filter(project=actor.project, state=ItemState.DISPUTED)
    return _prefetch_labels(disputed).order_by("pk")
