"""The last two stages of ingest: `build_rows` and `write_rows`.

Storing a group of traces takes two round trips: `load_state` reads what is stored, and
`write_rows` writes. No lock is held between them. Instead, a row is written only if its revision
is unchanged, and `traces.ingest.pipeline` retries the rest, so each span is stored exactly once.
Rows are locked in trace id order, so writers cannot deadlock.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.db import transaction

from traces.cost_calculation import PriceBook
from traces.counters import save_outcome_counts
from traces.ingest import statements
from traces.ingest.trace_batches import TraceBatch
from traces.ingest_config import CONFIG_QUERY, IngestConfig, parse_ingest_config
from traces.ingest_status import IngestResult, IngestStatus
from traces.limits import MAX_BYTES_PER_LOAD, MAX_BYTES_PER_TRACE, MAX_SPANS_PER_TRACE
from traces.otlp.signals import SPANS
from traces.storage import chunks, partitions
from traces.storage.sql import SqlStatement, encode_bigint, execute_prepared, execute_query
from traces.summary import summarize_requests

DEFAULT_ROW = {field.attname: field.get_default() for field in statements.TRACE_FIELDS}
SETTINGS_STATEMENT = SqlStatement(statements.SET_PLANNER_OPTIONS)


class StoredTrace(NamedTuple):
    """The bookkeeping columns and chunks of a trace that is already in the database."""

    id: int
    partition: int
    revision: int
    span_count: int
    size_bytes: int
    chunks: list[chunks.Chunk]


class PendingRow(NamedTuple):
    """The new column values of a `Trace`, and the batch to store as its next chunk."""

    columns: dict[str, Any]
    batch: TraceBatch


class PendingRows(NamedTuple):
    summarized: list[PendingRow]
    unsummarized: list[PendingRow]  # the trace has no spans yet, or its summary is deferred


class TraceWriter:
    """Stores the trace batches of one request, and counts their outcomes in `result`."""

    def __init__(self, project_id: int, now: datetime, result: IngestResult) -> None:
        self.project_id = project_id
        self.partition = partitions.ChunkPartition(project_id, now.date())
        self.now = now
        self.result = result
        self.saved_counts: Counter[IngestStatus] = Counter()

    def load_state(
        self, batches: Sequence[TraceBatch]
    ) -> tuple[IngestConfig, dict[str, StoredTrace]]:
        """Return the project's ingest config, and the already stored traces by trace id.

        Also create today's partition if it is missing.
        """
        trace_ids = " ".join([batch.trace_id for batch in batches])
        _, [config_row], [(is_partition_missing,)], rows = execute_prepared(
            SETTINGS_STATEMENT,
            SqlStatement(CONFIG_QUERY, [encode_bigint(self.project_id)]),
            SqlStatement(statements.IS_TABLE_MISSING, [self.partition.table.encode()]),
            SqlStatement(
                statements.build_stored_traces_query(self.partition), [trace_ids.encode()]
            ),
        )
        if is_partition_missing:
            partitions.create_partition(self.partition)
        stored_traces: dict[str, StoredTrace] = {}
        for trace_id, *columns, signal, ids, payload in rows:
            trace = stored_traces.setdefault(trace_id, StoredTrace._make([*columns, []]))
            if payload:
                trace.chunks.append(chunks.Chunk(signal, ids, payload))
        return parse_ingest_config(*config_row), stored_traces

    def build_rows(
        self,
        batches: Sequence[TraceBatch],
        stored_traces: dict[str, StoredTrace],
        prices: PriceBook,
    ) -> PendingRows:
        """Build a `Trace` row for each of the masked `batches` that has new items to store."""
        deferred_ids = _select_deferred_summaries(stored_traces, batches)
        _load_missing_chunks(stored_traces, deferred_ids)
        summarized, unsummarized = [], []
        for batch in batches:
            trace = stored_traces.get(batch.trace_id)
            row = self._build_updated_row(trace, batch) if trace else self._build_new_row(batch)
            if row is None:
                continue
            earlier_chunks = trace.chunks if trace else []
            has_spans = batch.signal is SPANS or any(
                chunk.signal == SPANS.code for chunk in earlier_chunks
            )
            if batch.trace_id in deferred_ids or not has_spans:
                placeholder = {"start_time": self.now, "awaiting_spans": True}
                unsummarized.append(PendingRow(DEFAULT_ROW | placeholder | row, batch))
            else:
                requests = [*(chunk.parse_request() for chunk in earlier_chunks), batch.request]
                summarized.append(PendingRow(summarize_requests(requests, prices) | row, batch))
        return PendingRows(summarized, unsummarized)

    def write_rows(self, rows: PendingRows) -> set[str]:
        """Commit `rows` and their chunks, and return the ids of the traces that conflicted.

        A trace conflicts, and is not written, if it was changed or erased after `load_state`.
        """
        conflicted_trace_ids = self._execute_write(statements.WRITE_SUMMARIZED, rows.summarized)
        conflicted_trace_ids |= self._execute_write(
            statements.WRITE_UNSUMMARIZED, rows.unsummarized
        )
        return conflicted_trace_ids

    @contextmanager
    def lock_traces(self, batches: Sequence[TraceBatch]) -> Iterator[None]:
        """Open a transaction that holds row locks on the traces of `batches`."""
        with transaction.atomic():
            execute_query(statements.SET_PLANNER_OPTIONS, {})
            trace_ids = [batch.trace_id for batch in batches]
            execute_query(
                statements.LOCK_TRACES, {"project": self.project_id, "trace_ids": trace_ids}
            )
            yield

    def flush_counts(self) -> None:
        """Save the outcome counts that no write has saved, as when every span was a duplicate."""
        if unsaved_counts := self.result.counts - self.saved_counts:
            save_outcome_counts(self.project_id, unsaved_counts)

    def _build_new_row(self, batch: TraceBatch) -> dict[str, Any]:
        return {
            "project_id": self.project_id,
            "trace_id": batch.trace_id,
            "partition": self.partition.key,
            "revision": 1,
            "span_count": len(batch.item_ids) if batch.signal is SPANS else 0,
            "size_bytes": len(batch.masked_body),
        }

    def _build_updated_row(self, trace: StoredTrace, batch: TraceBatch) -> dict[str, Any] | None:
        """Remove already stored items from `batch`, and return the new bookkeeping columns.

        Return None if no item is left, or if the trace would exceed its limits.
        """
        stored_ids = chunks.get_item_ids(trace.chunks, batch.signal.code)
        self.result.add_count(IngestStatus.RESENT, batch.remove_items(stored_ids))
        item_count = len(stored_ids) + len(batch.item_ids)
        size_bytes = trace.size_bytes + len(batch.masked_body)
        if item_count > MAX_SPANS_PER_TRACE or size_bytes > MAX_BYTES_PER_TRACE:
            self.result.add_count(IngestStatus.TRACE_TOO_LARGE, len(batch.item_ids))
            return None
        if not batch.item_ids:
            return None
        row = self._build_new_row(batch)
        return row | {
            "id": trace.id,
            "partition": trace.partition if trace.chunks else row["partition"],
            "revision": trace.revision + 1,
            "span_count": trace.span_count + row["span_count"],
            "size_bytes": size_bytes,
        }

    def _execute_write(self, query: str, rows: Sequence[PendingRow]) -> set[str]:
        """Commit `rows` with `query`, and return the ids of the traces that were not written."""
        if not rows:
            return set()
        signal, blob = rows[0].batch.signal, bytearray()
        for columns, batch in rows:
            ids, payload = b"".join(batch.item_ids), chunks.compress_payload(batch.masked_body)
            columns.update(signal=signal.code, item_count=len(batch.item_ids))
            columns.update(blob_offset=len(blob), ids_size=len(ids), payload_size=len(payload))
            blob += ids + payload
        parameters = [
            orjson.dumps([row.columns for row in rows]),
            bytes(blob),
            encode_bigint(self.project_id),
            self.now.isoformat().encode(),
            signal.stored_status.encode(),
            orjson.dumps(self.result.counts - self.saved_counts, option=orjson.OPT_NON_STR_KEYS),
        ]
        _, written = execute_prepared(SETTINGS_STATEMENT, SqlStatement(query, parameters))
        item_counts = {batch.trace_id: len(batch.item_ids) for _, batch in rows}
        stored_count = sum([item_counts.pop(trace_id) for (trace_id,) in written])
        self.result.add_count(signal.stored_status, stored_count)
        self.saved_counts = self.result.counts.copy()
        return set(item_counts)


def _select_deferred_summaries(
    stored_traces: dict[str, StoredTrace], batches: Sequence[TraceBatch]
) -> set[str]:
    """Return the ids of the large traces whose summaries the worker will rebuild later.

    A large trace is summarized immediately if its batch has the root span and its chunks fit in
    what is left of `MAX_BYTES_PER_LOAD`, which bounds memory.
    """
    deferred_ids, remaining_bytes = set(), MAX_BYTES_PER_LOAD
    for batch in batches:
        trace = stored_traces.get(batch.trace_id)
        max_inline_bytes = statements.MAX_INLINE_SUMMARY_BYTES + len(batch.masked_body)
        if trace and trace.span_count and trace.size_bytes > max_inline_bytes:
            if trace.size_bytes <= remaining_bytes and batch.has_root():
                remaining_bytes -= trace.size_bytes
            else:
                deferred_ids.add(batch.trace_id)
    return deferred_ids


def _load_missing_chunks(stored_traces: dict[str, StoredTrace], deferred_ids: set[str]) -> None:
    """Load the chunks that `load_state` skips: those of large traces and of earlier partitions.

    For the traces in `deferred_ids`, load only the item ids.
    """
    missing = {trace_id: trace for trace_id, trace in stored_traces.items() if not trace.chunks}
    if missing:
        chunks_by_pk = chunks.load_chunks(
            missing[trace_id] for trace_id in missing.keys() - deferred_ids
        )
        chunks_by_pk |= chunks.load_item_ids(missing[trace_id] for trace_id in deferred_ids)
        for trace in missing.values():
            trace.chunks.extend(chunks_by_pk[trace.id])
