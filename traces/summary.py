"""Build a `TraceView` from stored OTLP requests, and a trace's summary row from its view."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from sluiceway_sdk.text import sanitize_text, truncate_text
from traces.cost_calculation import PriceBook
from traces.limits import (
    MAX_INDEXED_CHARACTERS,
    MAX_LABEL_CHARACTERS,
    MAX_LABELS,
    MAX_PREVIEW_CHARACTERS,
)
from traces.otlp.signals import LOGS, ExportRequest, LogsRequest, TraceRequest
from traces.search.search_tokens import build_tsvector_text
from traces.trace_view import TraceView, normalize_trace

logger = logging.getLogger(__name__)

TraceSummary = dict[str, Any]
MAX_TOKENS = 2**53
LABEL_FIELDS = (
    "name",
    "session_id",
    "user_id",
    "environment",
    "release",
    "agent",
    "gate_run",
    "task_id",
)


def summarize_requests(requests: Sequence[ExportRequest], prices: PriceBook) -> TraceSummary:
    """Return the derived columns of `Trace`. `requests` must contain at least one span."""
    return summarize_view(build_view(requests, prices))


def build_view(requests: Sequence[ExportRequest], prices: PriceBook) -> TraceView:
    spans = [
        (span, resource, scope)
        for request in requests
        if isinstance(request, TraceRequest)
        for resource_group in request.resource_spans
        for scope_group in resource_group.scope_spans
        for resource, scope in [(resource_group.resource, scope_group.scope)]
        for span in scope_group.spans
    ]
    records = [
        record
        for request in requests
        if isinstance(request, LogsRequest)
        for _, _, items in LOGS.iter_groups(request)
        for record in items
    ]
    try:
        return normalize_trace(spans, records, prices)
    except Exception:
        # A bug in one dialect must not fail the whole batch. The spans are stored unchanged, so a
        # summary rebuild recovers the content after the bug is fixed.
        logger.exception("Failed to normalize trace %s", spans[0][0].trace_id.hex())
        return normalize_trace(
            [(_strip_span_content(span), resource, scope) for span, resource, scope in spans]
        )


def summarize_view(view: TraceView) -> TraceSummary:
    question, answer = view.input or "", view.output or ""
    return {name: truncate_label(getattr(view, name)) for name in LABEL_FIELDS} | {
        "start_time": view.start_time,
        "duration_ms": view.duration_ms,
        "span_count": view.span_count,
        "has_root": view.has_root,
        "input": truncate_label(question, MAX_PREVIEW_CHARACTERS),
        "output": truncate_label(answer, MAX_PREVIEW_CHARACTERS),
        "error": view.error,
        "models": _truncate_labels(view.models),
        "tools": _truncate_labels(view.tools),
        "llm_calls": view.llm_calls,
        "input_tokens": view.input_tokens and min(view.input_tokens, MAX_TOKENS),
        "output_tokens": view.output_tokens and min(view.output_tokens, MAX_TOKENS),
        "cost_usd": view.cost_usd,
        "steps": view.steps,
        "origin": "gate" if view.gate_run else "production",
        "words": build_tsvector_text(
            f"{question[:MAX_INDEXED_CHARACTERS]} {answer[:MAX_INDEXED_CHARACTERS]}"
        ),
        "awaiting_spans": False,
    }


def truncate_label(text: str | None, max_length: int = MAX_LABEL_CHARACTERS) -> str:
    """Truncate `text` to `max_length` characters and sanitize it for Postgres."""
    return sanitize_text(truncate_text(text, max_length)) if text else ""


def _truncate_labels(names: Iterable[str]) -> list[str]:
    return [truncate_label(name) for name in dict.fromkeys(names)][:MAX_LABELS]


def _strip_span_content(span: Span) -> Span:
    stripped = Span()
    stripped.CopyFrom(span)
    stripped.dropped_attributes_count = len(span.attributes)
    stripped.ClearField("attributes")
    stripped.ClearField("events")
    return stripped
