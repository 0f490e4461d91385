"""Chunk storage. A chunk is one trace's part of one request, as zstd-compressed OTLP protobuf."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from compression import zstd
from typing import NamedTuple, Protocol

from traces.ids import ID_BYTES
from traces.otlp.signals import SIGNALS, ExportRequest
from traces.storage.sql import execute_query

FROM_TRACE_CHUNKS = """
    FROM traces_chunk
    WHERE partition = ANY(%(partitions)b::bigint[]) AND trace_pk = ANY(%(pks)b::bigint[])
"""


class ChunkLocation(Protocol):
    """The primary key and partition key that locate a trace's chunks."""

    @property
    def id(self) -> int: ...
    @property
    def partition(self) -> int: ...


class _ThreadState(threading.local):
    """One compressor per thread: creating one is expensive, and a shared one would be locked."""

    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(level=3)


_thread_state = _ThreadState()


def compress_payload(body: bytes) -> bytes:
    return _thread_state.compressor.compress(body, zstd.ZstdCompressor.FLUSH_FRAME)


class Chunk(NamedTuple):
    signal: int
    ids: bytes  # the concatenated ids of its spans or log records
    payload: bytes

    def decompress_payload(self) -> bytes:
        return zstd.decompress(self.payload)

    def parse_request(self) -> ExportRequest:
        return SIGNALS[self.signal].request_type.FromString(self.decompress_payload())


def load_chunks(traces: Iterable[ChunkLocation]) -> dict[int, list[Chunk]]:
    """Return each trace's chunks by its primary key, oldest first."""
    return _query_chunks(
        f"SELECT trace_pk, signal, ids, payload {FROM_TRACE_CHUNKS} ORDER BY revision", traces
    )


def load_item_ids(traces: Iterable[ChunkLocation]) -> dict[int, list[Chunk]]:
    """Return one chunk per trace and signal, with all of the item ids and an empty payload."""
    select_clause = "SELECT trace_pk, signal, string_agg(ids, ''), ''::bytea"
    return _query_chunks(f"{select_clause} {FROM_TRACE_CHUNKS} GROUP BY trace_pk, signal", traces)


def delete_chunks(traces: Iterable[ChunkLocation]) -> None:
    execute_query(f"DELETE {FROM_TRACE_CHUNKS}", _build_query_parameters(traces))


def get_item_ids(chunks: Iterable[Chunk], signal: int) -> set[bytes]:
    joined = b"".join(chunk.ids for chunk in chunks if chunk.signal == signal)
    return {joined[offset : offset + ID_BYTES] for offset in range(0, len(joined), ID_BYTES)}


def _query_chunks(query: str, traces: Iterable[ChunkLocation]) -> dict[int, list[Chunk]]:
    chunks_by_pk = defaultdict(list)
    parameters = _build_query_parameters(traces)
    for trace_pk, *chunk in execute_query(query, parameters) if parameters["pks"] else ():
        chunks_by_pk[trace_pk].append(Chunk(*chunk))
    return chunks_by_pk


def _build_query_parameters(traces: Iterable[ChunkLocation]) -> dict[str, list[int]]:
    partition_by_pk = {trace.id: trace.partition for trace in traces}
    return {"pks": list(partition_by_pk), "partitions": list(set(partition_by_pk.values()))}
