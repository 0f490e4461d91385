"""Load `TraceView`s from stored spans."""

from collections.abc import Iterable, Iterator

from traces.ingest_config import load_ingest_config
from traces.limits import MAX_BYTES_PER_LOAD
from traces.models import Trace
from traces.storage import chunks
from traces.summary import build_view
from traces.trace_view import TraceView


def load_views(traces: Iterable[Trace]) -> dict[int, TraceView]:
    """Return views by primary key, in the order of `traces`. Erased traces are omitted."""
    traces = list(traces)
    chunks_by_pk = chunks.load_chunks(traces)
    prices = {pk: load_ingest_config(pk).prices for pk in {trace.project_id for trace in traces}}
    return {
        trace.pk: build_view(
            [chunk.parse_request() for chunk in chunks_by_pk[trace.pk]], prices[trace.project_id]
        )
        for trace in traces
        if trace.pk in chunks_by_pk and not trace.awaiting_spans
    }


def batch_by_size(traces: Iterable[Trace], max_count: int = 200) -> Iterator[list[Trace]]:
    """Yield lists of at most `max_count` traces and `MAX_BYTES_PER_LOAD`, to bound memory.

    A single trace above that size gets a list of its own.
    """
    batch: list[Trace] = []
    batch_bytes = 0
    for trace in traces:
        if batch and (
            len(batch) == max_count or batch_bytes + trace.size_bytes > MAX_BYTES_PER_LOAD
        ):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(trace)
        batch_bytes += trace.size_bytes
    if batch:
        yield batch
