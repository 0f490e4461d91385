"""Export traces as OTLP JSON: the original requests, after masking."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import QuerySet

from traces.models import Trace
from traces.otlp.json_format import encode_json
from traces.search.queries import iter_trace_chunks
from traces.storage import chunks


def export_otlp_json(trace: Trace) -> dict[str, Any]:
    """Return `resourceSpans`, and `resourceLogs` if `trace` has log records."""
    return _build_document(chunks.load_chunks([trace])[trace.pk])


def export_otlp_lines(traces: QuerySet[Trace]) -> Iterator[bytes]:
    """Yield JSON Lines in the format of the Collector's file exporter, one signal per line."""
    for _, trace_chunks in iter_trace_chunks(traces):
        for key, groups in _build_document(trace_chunks).items():
            yield orjson.dumps({key: groups}, option=orjson.OPT_APPEND_NEWLINE)


def _build_document(trace_chunks: list[chunks.Chunk]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for chunk in trace_chunks:
        for key, groups in encode_json(chunk.parse_request()).items():
            document.setdefault(key, []).extend(groups)
    return document
