"""Count the traces that match a filter by attribute value, for the trace list's facet chips."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet, Value

from evals.audit.blinding import exclude_hidden_traces
from evals.scoring.models import TraceVerdictValue
from frontend.traces.rows import HIDDEN
from sluiceway.accounts.access import Actor
from traces.models import Trace

# Only the newest traces are counted, so that the list's latency is independent of project size.
MAX_COUNTED_TRACES = 5_000
MAX_FACET_VALUES = 5
_COLUMNS = {
    "status": "error",
    "verdict": "assessment__verdict",
    "cause": "assessment__cause",
    "release": "release",
    "environment": "environment",
    "agent": "agent",
    "model": "models",
}


@dataclass(frozen=True)
class Facets:
    counted: int
    is_all: bool  # False if only the newest were counted
    counts: dict[str, dict[str, int]]  # filter name -> its most common values


def count_facets(actor: Actor, traces: QuerySet[Trace]) -> Facets:
    counts: dict[str, Counter[str]] = {name: Counter() for name in _COLUMNS}
    trace_count = 0
    for group_size, hidden, error, verdict, cause, *labels, models in _load_groups(actor, traces):
        trace_count += group_size
        verdict_and_cause = (
            (HIDDEN, "") if hidden else (verdict or TraceVerdictValue.NOT_JUDGED.value, cause)
        )
        values = ("error" if error else "", *verdict_and_cause, *labels)
        for name, value in (
            *zip(_COLUMNS, values, strict=False),
            *(("model", model) for model in models),
        ):
            if value:
                counts[name][value] += group_size
    top_values = {
        name: dict(counter.most_common(MAX_FACET_VALUES)) for name, counter in counts.items()
    }
    return Facets(trace_count, trace_count < MAX_COUNTED_TRACES, top_values)


def _load_groups(actor: Actor, traces: QuerySet[Trace]) -> list[tuple[Any, ...]]:
    """Group the newest `traces` in raw SQL, because the ORM cannot group after a LIMIT."""
    outer_trace = Trace.objects.filter(pk=OuterRef("pk"))
    visible = exclude_hidden_traces(actor, outer_trace)
    hidden = Value(False) if visible is outer_trace else ~Exists(visible)
    newest = traces.annotate(hidden=hidden).order_by("-start_time", "-pk")[:MAX_COUNTED_TRACES]
    try:
        sql, parameters = newest.values_list("hidden", *_COLUMNS.values()).query.sql_with_params()
    except EmptyResultSet:
        return []
    columns = ", ".join(("hidden", *_COLUMNS))
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT count(*), {columns} FROM ({sql}) AS newest ({columns}) GROUP BY {columns}",
            parameters,
        )
        return list(cursor.fetchall())
