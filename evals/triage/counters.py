"""Denormalized counters of occurrences, so that pages need no COUNT query.

Every write to an occurrence must happen inside `maintain_counters`.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import OuterRef, QuerySet, Subquery, Sum

from evals.triage.models import FailureMode, ModeHour, ModeTally, Occurrence, ReviewOpinion
from sluiceway.common.locks import acquire_project_lock

_ADJUST_COUNTERS_SQL = """
WITH changed AS (
    SELECT * FROM triage_occurrence WHERE trace_id = ANY(%(traces)s)
), hours AS (
    INSERT INTO triage_modehour AS kept (mode_id, hour, count)
    SELECT mode_id, date_trunc('hour', start_time, 'UTC'), %(sign)s * count(*)
    FROM changed WHERE NOT dismissed AND %(trend)s GROUP BY 1, 2
    ON CONFLICT (mode_id, hour) DO UPDATE SET count = kept.count + excluded.count
), tallies AS (
    INSERT INTO triage_modetally AS kept (mode_id, field, value, count)
    SELECT mode_id, field, value, %(sign)s * count(*)
    FROM changed, LATERAL (VALUES
        ('opinion', opinion), ('source', source), ('release', release),
        ('environment', environment), ('user_id', user_id)
    ) AS pair (field, value)
    WHERE field = 'opinion' OR (NOT dismissed AND value <> '') GROUP BY 1, 2, 3
    ON CONFLICT (mode_id, field, value) DO UPDATE SET count = kept.count + excluded.count
    RETURNING id, mode_id, field, count, xmax = 0 AS is_new
), users AS (
    SELECT mode_id, count(*) FROM tallies
    WHERE field = 'user_id' AND (is_new OR count = 0) GROUP BY 1
), modes AS (
    UPDATE triage_failuremode AS mode
    SET user_count = user_count + %(sign)s * coalesce(users.count, 0),
        changes = changes + traces.count
    FROM (SELECT mode_id, count(*) FROM changed GROUP BY 1) AS traces
    LEFT JOIN users USING (mode_id)
    WHERE mode.id = traces.mode_id RETURNING mode.id
)
SELECT ARRAY(SELECT id FROM modes), ARRAY(SELECT id FROM tallies WHERE count = 0)
"""


@contextmanager
def lock_modes(project_id: int) -> Iterator[None]:
    """Open a transaction that holds the advisory lock on the modes of `project_id`."""
    with transaction.atomic():
        acquire_project_lock("modes", project_id)
        yield


@contextmanager
def maintain_counters(
    project_id: int, trace_pks: Collection[int], *, update_trend: bool = True
) -> Iterator[None]:
    """Keep the counters correct across any change to the occurrences of `trace_pks`.

    With `update_trend=False`, the hourly counts are not changed.
    """
    with lock_modes(project_id):
        old_mode_ids = _adjust_counters(trace_pks, -1, update_trend)
        yield
        new_mode_ids = _adjust_counters(trace_pks, 1, update_trend)
        _refresh_mode_totals(old_mode_ids | new_mode_ids)


def _adjust_counters(trace_pks: Collection[int], sign: int, update_trend: bool) -> set[int]:
    """Add (`sign` 1) or subtract (`sign` -1) `trace_pks` in the counters; return their mode ids."""
    with connection.cursor() as cursor:
        cursor.execute(
            _ADJUST_COUNTERS_SQL, {"traces": list(trace_pks), "sign": sign, "trend": update_trend}
        )
        mode_ids, empty_counter_ids = cursor.fetchone()
    if empty_counter_ids:
        ModeTally.objects.filter(pk__in=empty_counter_ids).delete()
    return set(mode_ids)


def _refresh_mode_totals(mode_ids: set[int]) -> None:
    ModeHour.objects.filter(mode__in=mode_ids, count=0).delete()
    counter_rows = ModeTally.objects.filter(mode=OuterRef("pk")).values("mode")
    opinions = counter_rows.filter(field="opinion").annotate(n=Sum("count"))
    occurrences = Occurrence.objects.filter(mode=OuterRef("pk"), dismissed=False)
    oldest, newest = occurrences.order_by("start_time"), occurrences.order_by("-start_time")
    modes = FailureMode.objects.filter(pk__in=mode_ids).annotate(
        traces=_select_first(opinions.exclude(value=ReviewOpinion.DISMISSED), "n"),
        unreviewed=_select_first(opinions.filter(value=ReviewOpinion.NONE), "n"),
        first_hour=_select_first(
            ModeHour.objects.filter(mode=OuterRef("pk")).order_by("hour"), "hour"
        ),
        oldest=_select_first(oldest, "start_time"),
        oldest_release=_select_first(oldest, "release"),
        newest=_select_first(newest, "start_time"),
        newest_release=_select_first(newest, "release"),
    )
    for mode in modes:
        fields: dict[str, object] = {
            "trace_count": mode.traces or 0,
            "unreviewed_count": mode.unreviewed or 0,
        }
        if mode.newest:
            fields |= {"last_seen": mode.newest, "last_release": mode.newest_release}
            older_ones_expired = mode.oldest - mode.first_hour >= timedelta(hours=1)
            if not older_ones_expired:
                fields |= {"first_seen": mode.oldest, "first_release": mode.oldest_release}
        FailureMode.objects.filter(pk=mode.pk).update(**fields)


def _select_first(rows: QuerySet[Any, Any], field: str) -> Subquery:
    return Subquery(rows.values(field)[:1])


def load_counters(mode: FailureMode, fields: Sequence[str]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {field: Counter() for field in fields}
    for counter in mode.tallies.filter(field__in=fields):
        counts[counter.field][counter.value] = counter.count
    return counts
