"""Import one saved OTLP request, in either encoding and of either signal."""

from sluiceway.accounts.access import Actor, Permission
from traces.ingest.pipeline import ingest_request
from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.otlp.json_format import decode_json, has_signal, parse_json
from traces.otlp.protobuf import decode_protobuf, detect_signal
from traces.otlp.signals import SIGNALS


def import_saved_request(actor: Actor, body: bytes, is_json: bool) -> list[IngestResult]:
    actor.require(Permission.INGEST)
    if not is_json:
        signal, result = detect_signal(body), IngestResult()
        if signal is None:
            return []
        return [ingest_request(actor.project, decode_protobuf(signal, body, result), result)]
    document = parse_json(body)
    signals = [signal for signal in SIGNALS if has_signal(signal, document)]
    if document and not signals and "resourceMetrics" not in document:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY,
            "This JSON is not OTLP: it has no resourceSpans or resourceLogs.",
        )
    decoded = []  # decode every signal before storing any
    for signal in signals:
        result = IngestResult()
        decoded.append((decode_json(signal, document, result), result))
    return [ingest_request(actor.project, request, result) for request, result in decoded]
