"""Leases on rows with a `leased_until` column. A lease expires if its worker dies."""

from datetime import timedelta
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.db.models.functions import Now

IS_UNLEASED = Q(leased_until=None) | Q(leased_until__lt=Now())


def lock_unleased_rows[Row: Model](rows: QuerySet[Row], limit: int) -> list[Row]:
    """Lock the first `limit` unleased `rows`, skipping those that another worker has locked.

    Call `set_lease` in the same transaction.
    """
    return list(rows.filter(IS_UNLEASED).select_for_update(skip_locked=True)[:limit])


def set_lease(rows: QuerySet[Any], duration: timedelta, **fields: Any) -> int:
    """Lease `rows` for `duration` by the database's clock, set `fields`, and return the count."""
    return rows.update(leased_until=Now() + duration, **fields)
