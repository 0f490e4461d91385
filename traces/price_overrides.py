"""Create and delete a project's overrides of model prices."""

import re

from django.db import transaction
from django.db.models import BooleanField, F, Func, Q, TextField, Value

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from traces.dialects.types import TokenUsage
from traces.ingest_config import load_ingest_config
from traces.models import Price, Trace
from traces.summary_rebuild import mark_summaries_stale

MAX_PRICES = 500
MAX_RATE = 1_000_000
RECENT_TRACE_COUNT = 5000


@transaction.atomic
def set_price(
    actor: Actor,
    model: str,
    input: float,
    output: float,
    cache_read: float | None = None,
    cache_write: float | None = None,
) -> Price:
    """Set the rates of `model` in dollars per million tokens, and recalculate its traces' costs."""
    actor.require(Permission.ADMIN)
    rates = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
    if not all(0 <= rate <= MAX_RATE for rate in rates.values() if rate is not None):
        raise InputError(
            f"Each rate must be between 0 and {MAX_RATE:,} dollars per million tokens."
        )
    if actor.rows(Price).exclude(model=model).count() >= MAX_PRICES:
        raise InputError(
            f"A project can have at most {MAX_PRICES} prices. Use * to match several models."
        )
    price, _ = Price.objects.update_or_create(project=actor.project, model=model, defaults=rates)
    log_change(actor, "set price", model, **rates)
    _enqueue_cost_recalculation(actor, model)
    return price


@transaction.atomic
def remove_price(actor: Actor, price_id: int) -> None:
    actor.require(Permission.ADMIN)
    price = actor.get(Price, pk=price_id)
    price.delete()
    log_change(actor, "removed price", price.model)
    _enqueue_cost_recalculation(actor, price.model)


def list_unpriced_models(actor: Actor) -> list[str]:
    """Return the models of recent traces for which no price is known."""
    recent = actor.rows(Trace).order_by("-start_time").values_list("models", "cost_usd")
    names = {
        name for models, cost in recent[:RECENT_TRACE_COUNT] if cost is None for name in models
    }
    prices = load_ingest_config(actor.project.pk).prices
    return sorted(name for name in names if prices.compute_cost(name, TokenUsage(1, 1)) is None)


def _enqueue_cost_recalculation(actor: Actor, model: str) -> None:
    """Queue a summary rebuild for traces that used `model` or have an unknown cost.

    `Trace.models` lists only chat models, and an unknown cost may come from an embedding model.
    """
    like_pattern = "%" + re.sub(r"[*?\\]|\[.*?\]", "%", model) + "%"
    model_names = Func(
        F("models"), Value(" "), function="array_to_string", output_field=TextField()
    )
    uses_model = Func(
        model_names,
        Value(like_pattern),
        arg_joiner=" ILIKE ",
        function="",
        output_field=BooleanField(),
    )
    mark_summaries_stale(actor.rows(Trace).filter(Q(uses_model) | Q(cost_usd=None)))
