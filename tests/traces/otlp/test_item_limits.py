import pytest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from tests.builders import build_export_request, build_span
from traces.ingest.trace_batches import split_by_trace
from traces.ingest_status import IngestResult, RequestRejected
from traces.otlp import item_limits
from traces.otlp.json_format import decode_json, parse_json
from traces.otlp.protobuf import _encode_field, decode_protobuf, detect_signal
from traces.otlp.signals import LOGS, SPANS

EMPTY_ITEM, EMPTY_EVENT = _encode_field(2, b""), _encode_field(11, b"")


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(item_limits, "MAX_ITEMS_PER_REQUEST", 200)
    monkeypatch.setattr(item_limits, "MAX_MESSAGES_PER_REQUEST", 1000)


def wrap_in_scope(items):
    return _encode_field(1, _encode_field(2, items))


@pytest.mark.parametrize(
    ("signal", "body", "reason"),
    [
        (SPANS, wrap_in_scope(EMPTY_ITEM * 1001), "200 spans"),
        (LOGS, wrap_in_scope(EMPTY_ITEM * 1001), "200 spans or log records"),
        (SPANS, _encode_field(1, b"") * 1001, "200 spans"),
        (SPANS, wrap_in_scope(_encode_field(2, EMPTY_EVENT * 1000)), "1,000 parts"),
        (
            SPANS,
            wrap_in_scope(_encode_field(2, b"\x4a\xff") + _encode_field(2, EMPTY_EVENT * 1000)),
            "1,000 parts",
        ),
    ],
    ids=["spans", "logs", "resources", "events", "after a broken span"],
)
def test_too_many_protobuf_messages_are_rejected_before_parsing(signal, body, reason):
    with pytest.raises(RequestRejected, match=reason) as error:
        decode_protobuf(signal, body, IngestResult())
    assert error.value.status == 413
    with pytest.raises(RequestRejected, match=reason):
        detect_signal(body)


@pytest.mark.parametrize("value", [b"{}", b"1", b'"a"'])
def test_too_many_json_values_are_rejected_before_parsing(value):
    with pytest.raises(RequestRejected, match="1,000 parts"):
        parse_json(b'{"a": "\\\\", "never closed": [' + (value + b",") * 2100)


def test_too_many_json_spans_are_rejected_before_decoding():
    document = {"resourceSpans": [{"scopeSpans": [{"spans": [{}] * 150}] * 2}]}
    with pytest.raises(RequestRejected, match="200 spans"):
        decode_json(SPANS, document, IngestResult())


def test_attributes_without_values_count_as_two_messages():
    valueless_span = build_span()
    valueless_span.attributes.extend(KeyValue(key=str(number)) for number in range(501))
    with pytest.raises(RequestRejected, match="1,000 parts"):
        split_by_trace(build_export_request([valueless_span]), IngestResult())


def test_delimiters_inside_strings_are_not_counted():
    request = build_export_request([build_span("step", {"text": '{"a": [1]},\n' * 5000})])

    assert decode_protobuf(SPANS, request.SerializeToString(), IngestResult()) == request
    assert parse_json(b'{"text": "' + rb"{\"a\": [1]}," * 5000 + b'"}')
