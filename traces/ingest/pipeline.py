"""The ingest pipeline, shared by HTTP, gRPC and file import.

1. Decode the body into an OTLP export request (`traces.otlp`).
2. `split_by_trace`: group its spans or log records into one `TraceBatch` per trace.
3. `mask_batches`: replace credentials and personal data, before anything is derived or stored.
4. `build_rows`: drop duplicates and compute each trace's summary row.
5. `write_rows`: commit the rows, their chunks and their evaluation queue entries together.
"""

from collections.abc import Callable, Sequence
from itertools import batched

from django.db import OperationalError
from django.utils import timezone

from sluiceway.accounts.models import Project
from traces.ingest.admission import acquire_writer_slot
from traces.ingest.masking import mask_batches
from traces.ingest.trace_batches import TraceBatch, split_by_trace
from traces.ingest.writer import TraceWriter
from traces.ingest_status import IngestResult, IngestStatus
from traces.otlp.signals import ExportRequest

TRACES_PER_COMMIT = 500
MAX_OPTIMISTIC_ATTEMPTS = 3

RequestDecoder = Callable[[IngestResult], ExportRequest]  # counts unreadable items in its argument


def decode_and_ingest(project: Project, decode_request: RequestDecoder) -> IngestResult:
    """Wait for a writer slot, then decode and ingest one export. Call it in `admit_request`."""
    result = IngestResult()
    with acquire_writer_slot() as waited:
        result.add_count(IngestStatus.QUEUED, waited)
        request = decode_request(result)
        return ingest_request(project, request, result)


def ingest_request(
    project: Project, request: ExportRequest, result: IngestResult | None = None
) -> IngestResult:
    """Mask and store `request`. On return, its spans are committed and queued for evaluation.

    Pass the decoder's `result` if decoding has already rejected some items.
    """
    result = result or IngestResult()
    batches = split_by_trace(request, result)
    writer = TraceWriter(project.pk, timezone.now(), result)
    for commit_group in batched(batches, TRACES_PER_COMMIT, strict=False):
        _store_with_retries(writer, commit_group)
    writer.flush_counts()
    return result


def _store_batches(writer: TraceWriter, batches: Sequence[TraceBatch]) -> list[TraceBatch]:
    """Mask and store `batches`. Return those whose traces changed between the read and write."""
    config, stored_traces = writer.load_state(batches)
    mask_batches(batches, config.masker)
    rows = writer.build_rows(batches, stored_traces, config.prices)
    conflicted_trace_ids = writer.write_rows(rows)
    return [batch for batch in batches if batch.trace_id in conflicted_trace_ids]


def _store_with_retries(writer: TraceWriter, batches: Sequence[TraceBatch]) -> None:
    for _ in range(MAX_OPTIMISTIC_ATTEMPTS):
        if not (batches := _store_batches(writer, batches)):
            return
    # Without a lock, faster writers of the same trace could starve this one.
    with writer.lock_traces(batches):
        if _store_batches(writer, batches):
            raise OperationalError("A trace was erased while spans were being added to it.")
