"""Search traces by indexed words, by any text in their spans, or by attribute, newest first."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from django.db.models import BooleanField, F, Func, Q, QuerySet, Value

from sluiceway.common.errors import InputError
from traces.ids import parse_trace_id
from traces.models import Trace
from traces.queries import batch_by_size
from traces.search.search_tokens import build_tsquery_text
from traces.search.span_matcher import SpanMatcher
from traces.storage import chunks
from traces.storage.sql import execute_query

MAX_QUERY_CHARACTERS = 500
RARE_MATCH_LIMIT = 2000
SCAN_TIMEOUT_SECONDS = 2.0
SCAN_PAGE_SIZE = 500
# Returns no row if 5% of the newest traces match, because the index would list most of the table.
RARE_MATCHES_QUERY = """
    WITH matches AS MATERIALIZED (SELECT id FROM traces_trace WHERE {column} {condition}),
         newest AS (SELECT {column} FROM traces_trace ORDER BY id DESC LIMIT 200)
    SELECT array(SELECT id FROM matches LIMIT %(limit)s)
    WHERE (SELECT count(*) FROM newest WHERE {column} {condition}) < 10
"""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class TracePage:
    traces: list[Trace]
    next: str | None  # the next page's cursor; a scan may set it even if `traces` is empty
    scanned: int = 0


def filter_by_words(traces: QuerySet[Trace], text: str) -> QuerySet[Trace]:
    """Filter to traces whose input or output has every word of `text`, or whose id is `text`."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f"The search text has {len(text)} characters; the maximum is {MAX_QUERY_CHARACTERS}."
        )
    if not text.strip():
        return traces
    if not (query := build_tsquery_text(text)):
        return traces.none()
    has_words = Func(
        F("words"),
        Value(query),
        arg_joiner=" @@ ",
        template="%(expressions)s::tsquery",
        output_field=BooleanField(),
    )
    matches = traces.filter(
        _build_rare_value_filter("words", "@@ %(value)s::tsquery", query) or has_words
    )
    try:
        return matches | traces.filter(trace_id=parse_trace_id(text))
    except InputError:
        return matches


def filter_by_name(
    traces: QuerySet[Trace], column: Literal["models", "tools"], name: str
) -> QuerySet[Trace]:
    """Filter to traces that used the model or tool `name`."""
    rare_filter = _build_rare_value_filter(column, "@> ARRAY[%(value)s::text]", name)
    return traces.filter(rare_filter or Q(**{f"{column}__contains": [name]}))


def _build_rare_value_filter(column: str, condition: str, value: str) -> Q | None:
    """Return a primary key filter from the index if few rows match `value`, otherwise None.

    Postgres overestimates the frequency of a rare value, and would scan the newest traces for it
    row by row. So the index is queried first, and only a common value is left to the planner.
    """
    query = RARE_MATCHES_QUERY.format(column=column, condition=condition)
    rows = execute_query(query, {"value": value, "limit": RARE_MATCH_LIMIT})
    return Q(pk__in=rows[0][0]) if rows and len(rows[0][0]) < RARE_MATCH_LIMIT else None


def load_page(traces: QuerySet[Trace], after: str | None = None, limit: int = 50) -> TracePage:
    rows = list(_filter_after_cursor(traces, after)[: limit + 1])
    return TracePage(rows[:limit], _encode_cursor(rows[limit - 1]) if len(rows) > limit else None)


def scan_spans(
    traces: QuerySet[Trace],
    matcher: SpanMatcher,
    after: str | None = None,
    limit: int = 50,
    timeout_seconds: float = SCAN_TIMEOUT_SECONDS,
) -> TracePage:
    """Scan stored spans until `limit` traces match or `timeout_seconds` have elapsed."""
    deadline = time.monotonic() + timeout_seconds
    matching_pks: list[int] = []
    scanned = 0
    for row, trace_chunks in iter_trace_chunks(traces, after):
        scanned += 1
        if matcher.matches_chunks(trace_chunks):
            matching_pks.append(row.id)
        if len(matching_pks) == limit or time.monotonic() > deadline:
            after = _encode_cursor(row)
            after = after if _filter_after_cursor(traces, after).exists() else None
            break
    else:
        after = None
    matches = _filter_after_cursor(traces.filter(pk__in=matching_pks), None)
    return TracePage(list(matches), after, scanned)


def iter_trace_chunks(
    traces: QuerySet[Trace], after: str | None = None
) -> Iterator[tuple[Any, list[chunks.Chunk]]]:
    """Yield each trace's id and start time with its chunks, in bounded memory."""
    rows = traces.values_list("id", "start_time", "partition", "size_bytes", named=True)
    while page_rows := list(_filter_after_cursor(rows, after)[:SCAN_PAGE_SIZE]):
        for batch in batch_by_size(page_rows):
            chunks_by_pk = chunks.load_chunks(batch)
            yield from ((row, chunks_by_pk[row.id]) for row in batch)
        after = _encode_cursor(page_rows[-1])


def _encode_cursor(trace: Any) -> str:
    return f"{(trace.start_time - EPOCH) // MICROSECOND}_{trace.id}"


def _filter_after_cursor(traces: QuerySet[Trace, Any], cursor: str | None) -> QuerySet[Trace, Any]:
    traces = traces.order_by("-start_time", "-id")
    if not cursor:
        return traces
    try:
        microseconds, pk = map(int, cursor.split("_"))
        start_time = EPOCH + microseconds * MICROSECOND
    except ValueError, OverflowError:
        raise InputError("The cursor is invalid. Use one from a previous response.") from None
    return traces.filter(start_time__lte=start_time).exclude(start_time=start_time, id__gte=pk)
