"""Split an export request into one `TraceBatch` per trace."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from traces.ids import ID_BYTES
from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.limits import MAX_BODY_BYTES, MIB
from traces.otlp.item_limits import check_item_count, check_message_count
from traces.otlp.signals import SPANS, ExportRequest, OtlpSignal, get_signal

ZERO_TRACE_ID, ZERO_SPAN_ID = bytes(16), bytes(ID_BYTES)


@dataclass(slots=True)
class TraceBatch:
    """One trace's spans or log records from a request, as an export request of their own."""

    trace_id: str
    signal: OtlpSignal
    request: ExportRequest
    item_ids: list[bytes] = field(default_factory=list)  # in the order of the request's items
    masked_body: bytes = b""  # `request`, serialized; set by `mask_batches`

    def has_root(self) -> bool:
        spans = (span for _, _, spans in self.signal.iter_groups(self.request) for span in spans)
        return self.signal is SPANS and not all(any(span.parent_span_id) for span in spans)

    def remove_items(self, removed_ids: Container[bytes]) -> int:
        """Remove the items whose ids are in `removed_ids`, and return how many were removed."""
        keep_flags = [item_id not in removed_ids for item_id in self.item_ids]
        removed_count = keep_flags.count(False)
        if removed_count:
            self.item_ids = [item_id for item_id in self.item_ids if item_id not in removed_ids]
            for _, _, items in reversed(list(self.signal.iter_groups(self.request))):
                for index in reversed(range(len(items))):
                    if not keep_flags.pop():
                        del items[index]
            self.masked_body = self.request.SerializeToString()
        return removed_count


def split_by_trace(request: ExportRequest, result: IngestResult) -> list[TraceBatch]:
    """Return the batches of `request` in trace id order, which is also the row locking order.

    Invalid and duplicate items are dropped and counted in `result`.
    """
    signal = get_signal(request)
    groups = [group for group in signal.iter_groups(request) if group[2]]
    check_item_count(sum(len(items) for _, _, items in groups))
    # After parsing, an attribute uses the memory of two messages even if it has no value.
    check_message_count(2 * sum([len(item.attributes) for _, _, items in groups for item in items]))
    batches: dict[bytes, TraceBatch] = {}
    seen: Counter[bytes] = Counter()
    repeated_bytes = 0
    group_by_trace = _group_spans_by_trace if signal is SPANS else _group_logs_by_trace
    for resource_group, scope_group, items in groups:
        items_by_trace = group_by_trace(items, seen, result)
        envelope = _serialize_envelope(signal, resource_group, scope_group)
        repeated_bytes += len(envelope) * len(items_by_trace)
        if repeated_bytes > 4 * MAX_BODY_BYTES:
            raise RequestRejected(
                IngestStatus.BODY_TOO_LARGE,
                "The resource and scope are stored with each trace, and their copies would exceed "
                f"{4 * MAX_BODY_BYTES // MIB} MiB. Send smaller batches.",
            )
        for trace_id, items_by_id in items_by_trace.items():
            if trace_id not in batches:
                batches[trace_id] = TraceBatch(trace_id.hex(), signal, signal.request_type())
            _append_items(batches[trace_id], envelope, items_by_id)
    return [batches[trace_id] for trace_id in sorted(batches)]


def _group_spans_by_trace(
    spans: Any, seen: Counter[bytes], result: IngestResult
) -> dict[bytes, dict[bytes, Any]]:
    items_by_trace: dict[bytes, dict[bytes, Any]] = defaultdict(dict)
    for span in spans:
        trace_id, span_id = span.trace_id, span.span_id
        combined_id = trace_id + span_id
        if (
            len(trace_id) != 16
            or len(combined_id) != 24
            or trace_id == ZERO_TRACE_ID
            or span_id == ZERO_SPAN_ID
        ):
            result.add_count(IngestStatus.BAD_ID)
        elif combined_id in seen:
            result.add_count(IngestStatus.RESENT)
        else:
            seen[combined_id] = 1
            items_by_trace[trace_id][span_id] = span
    return items_by_trace


def _group_logs_by_trace(
    records: Any, seen: Counter[bytes], result: IngestResult
) -> dict[bytes, dict[bytes, Any]]:
    """Group `records` by trace. A record's id is a hash of its content and occurrence number."""
    items_by_trace: dict[bytes, dict[bytes, Any]] = defaultdict(dict)
    for record in records:
        if record.trace_id in (b"", ZERO_TRACE_ID):
            result.add_count(IngestStatus.LOGS_WITHOUT_TRACE)
        elif len(record.trace_id) != 16:
            result.add_count(IngestStatus.BAD_ID)
        else:
            digest = blake2b(record.SerializeToString(), digest_size=ID_BYTES)
            content_hash = digest.digest()
            seen[content_hash] += 1
            digest.update(b"%d" % seen[content_hash])
            items_by_trace[record.trace_id][digest.digest()] = record
    return items_by_trace


def _serialize_envelope(signal: OtlpSignal, resource_group: Any, scope_group: Any) -> bytes:
    """Return a serialized request with the groups' resource and scope, and no items."""
    request = signal.request_type()
    new_group = getattr(request, signal.resources_field).add(
        resource=resource_group.resource, schema_url=resource_group.schema_url
    )
    getattr(new_group, signal.scopes_field).add(
        scope=scope_group.scope, schema_url=scope_group.schema_url
    )
    return request.SerializeToString()


def _append_items(batch: TraceBatch, envelope: bytes, items_by_id: dict[bytes, Any]) -> None:
    signal = batch.signal
    batch.request.MergeFromString(envelope)
    resource_group = getattr(batch.request, signal.resources_field)[-1]
    scope_group = getattr(resource_group, signal.scopes_field)[0]
    getattr(scope_group, signal.items_field).extend(items_by_id.values())
    batch.item_ids.extend(items_by_id)
