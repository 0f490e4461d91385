import gzip
import json
import tracemalloc
import zlib
from compression import zstd

import psycopg
import pytest
from django.db import connection
from django.utils import timezone
from google.rpc.status_pb2 import Status

from sluiceway.accounts.models import ApiKey
from tests.builders import build_export_request, build_key_values, build_span, build_trace_request
from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_expected_traces
from traces import counters
from traces.ingest_status import IngestResult
from traces.limits import MAX_BODY_BYTES
from traces.models import Trace
from traces.otlp.json_format import decode_json, encode_json
from traces.otlp.signals import SPANS
from traces.queries import load_views

JSON, PROTOBUF = "application/json", "application/x-protobuf"


def post_export(api, body, content_type=PROTOBUF, path="/v1/traces", **headers):
    if not isinstance(body, bytes):
        body = json.dumps(body) if isinstance(body, dict) else body.SerializeToString()
    return api.generic("POST", path, body, content_type=content_type, headers=headers)


def parse_error_message(response):
    return Status.FromString(response.content).message


def build_json_request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def build_json_span(number=1, **fields):
    times = {"startTimeUnixNano": "1798848000000000000", "endTimeUnixNano": 1798848001000000000}
    return {"traceId": "ab" * 16, "spanId": f"{number:016x}", "name": "step"} | times | fields


def load_only_view():
    return next(iter(load_views([Trace.objects.get()]).values()))


@pytest.mark.parametrize("directory", CAPTURE_DIRECTORIES, ids=lambda directory: directory.name)
@pytest.mark.parametrize("order", [list, reversed], ids=["as-sent", "reversed"])
def test_captures_are_stored_correctly_when_sent_twice(api, directory, order):
    for captured_request in [*order(json.loads((directory / "requests.json").read_text()))] * 2:
        headers = captured_request["headers"]
        encoding = {"content-encoding": headers.get("content-encoding", "")}
        body = (directory / captured_request["file"]).read_bytes()
        assert (
            post_export(
                api, body, headers["content-type"], captured_request["path"], **encoding
            ).status_code
            == 200
        )
    for expected in load_expected_traces(directory):
        trace = Trace.objects.get(trace_id=expected["trace_id"])
        fields = load_views([trace])[trace.pk].to_dict()
        calls = expected.pop("tool_calls", [])
        assert {name: fields[name] for name in expected} == expected
        assert len(fields["tool_calls"]) >= len(calls)
        for name in expected.keys() - {"contexts"}:
            assert getattr(trace, name) == expected[name]


def test_integer_beyond_int64_is_stored_as_double(api):
    span_json = build_json_span(attributes=[{"key": "limit", "value": {"intValue": 1e21}}])

    assert post_export(api, build_json_request(span_json), JSON).json() == {}
    assert load_only_view().root.attributes == {"limit": 1e21}


parametrize_encodings = pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("Deflate", zlib.compress), ("zstd", zstd.compress)],
)


@parametrize_encodings
def test_compressed_body_is_stored(api, encoding, compress):
    body = compress(json.dumps(encode_json(build_trace_request())).encode())
    response = post_export(
        api, body, "application/json; charset=utf-8", **{"content-encoding": encoding}
    )
    assert (response.status_code, response.json(), Trace.objects.get().span_count) == (200, {}, 3)


@parametrize_encodings
def test_truncated_compressed_body_returns_400(api, encoding, compress):
    body = compress(json.dumps(encode_json(build_trace_request())).encode())
    response = post_export(api, body[:-9], JSON, **{"content-encoding": encoding})
    assert (response.status_code, Trace.objects.count()) == (400, 0)
    assert encoding.lower() in response.json()["message"]


def build_zstd_frames(frame_count):
    return b"".join(
        zstd.compress(build_trace_request().SerializeToString()) for _ in range(frame_count)
    )


def test_zstd_body_with_several_frames_is_stored(api):
    response = post_export(api, build_zstd_frames(3), **{"content-encoding": "zstd"})
    assert (response.status_code, Trace.objects.count()) == (200, 3)


@pytest.mark.parametrize(
    "corrupt",
    [lambda body: body[:-9], lambda body: body + b"not a frame", lambda body: b""],
    ids=["last frame truncated", "trailing bytes", "no frame"],
)
def test_zstd_body_with_incomplete_frame_returns_400(api, corrupt):
    response = post_export(api, corrupt(build_zstd_frames(2)), **{"content-encoding": "zstd"})
    assert (response.status_code, Trace.objects.count()) == (400, 0)


def test_export_path_returns_405_for_get(api):
    assert api.get("/v1/traces").status_code == 405


@parametrize_encodings
def test_decompression_past_limit_returns_413_in_bounded_memory(
    api, monkeypatch, encoding, compress
):
    monkeypatch.setattr("traces.otlp.decompression.MAX_BODY_BYTES", 2**20)
    compressed_body = compress(bytes(24 * 2**20))
    post_export(api, b"")
    tracemalloc.start()
    response = post_export(api, compressed_body, **{"content-encoding": encoding})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert response.status_code == 413
    assert peak < 8 * 2**20


def test_oversized_body_returns_413_with_limit(api):
    response = post_export(api, bytes(MAX_BODY_BYTES + 1))
    assert (response.status_code, "64 MiB" in parse_error_message(response)) == (413, True)


@pytest.mark.parametrize("change_case", [str.lower, str.upper])
def test_json_hex_ids_are_case_insensitive(api, change_case):
    post_export(
        api,
        build_json_request(
            build_json_span(traceId=change_case("0af7651916cd43dd8448eb211c80319c"))
        ),
        JSON,
    )
    assert Trace.objects.get().trace_id == "0af7651916cd43dd8448eb211c80319c"


def test_json_accepts_alternative_value_encodings(api):
    attributes = [
        {"key": "text", "value": {"stringValue": "half \ud83d"}},
        {"key": "number", "value": {"intValue": 7}},
        {"key": "digits", "value": {"int_value": "8"}},
        {"key": "bare", "value": {"doubleValue": float("nan")}},
        {"key": "quoted", "value": {"doubleValue": "-Infinity"}},
        {"key": "bytes", "value": {"bytesValue": "aGk="}},
        {"key": "empty", "value": {}},
        {"key": "null", "value": None},
    ]
    span_json = build_json_span(
        attributes=attributes, kind="SPAN_KIND_SERVER", parentSpanId="", unknown=1
    )
    assert (
        post_export(
            api,
            build_json_request(span_json | {"status": {"code": "1"}, "flags": 1.0, "links": None}),
            JSON,
        ).json()
        == {}
    )
    assert load_only_view().root.attributes == {
        "text": "half \ufffd",
        "number": 7,
        "digits": 8,
        "bare": "nan",
        "quoted": "-inf",
        "bytes": "hi",
        "empty": None,
        "null": None,
    }


def build_nested_attributes(depth):
    value = {"stringValue": "leaf"}
    for _ in range(depth):
        value = {"kvlistValue": {"values": [{"key": "inner", "value": value}]}}
    return [{"key": "deep", "value": value}]


@pytest.mark.parametrize(
    "invalid_span",
    [
        build_json_span(2, traceId="not hex"),
        build_json_span(2, traceId="00" * 16),
        build_json_span(2, spanId="abc1"),
        build_json_span(2, name=7),
        build_json_span(2, startTimeUnixNano="-1"),
        build_json_span(2, attributes={"a": 1}),
        build_json_span(2, attributes=[{"key": "n", "value": {"intValue": "many"}}]),
        build_json_span(2, attributes=build_nested_attributes(32)),
        build_json_span(2, attributes=build_nested_attributes(200)),
        "span",
        None,
    ],
)
def test_invalid_json_span_is_rejected_alone(api, invalid_span):
    response = post_export(
        api,
        build_json_request(
            build_json_span(1),
            invalid_span,
            build_json_span(3, attributes=build_nested_attributes(30)),
        ),
        JSON,
    )
    assert response.status_code == 200
    assert response.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert load_only_view().span_count == 2


def test_rejection_message_locates_invalid_field(api):
    response = post_export(
        api,
        build_json_request(build_json_span(1), build_json_span(2, status={"code": "N/A"})),
        JSON,
    )
    assert "item 2: status: code:" in response.json()["partialSuccess"]["errorMessage"]


def test_invalid_protobuf_spans_are_rejected_alone(api, project):
    root = build_span("root")
    deep = build_span("deep", parent=root)
    value = deep.attributes.add(key="deep").value
    for _ in range(60):
        value = value.array_value.values.add()
    spans = [build_span("BAD!", parent=root), build_span("short", parent=root, span_id=b"1"), root]
    request = build_export_request(spans, {"service.version": "7"})
    body = request.SerializeToString().replace(b"BAD!", b"\xff\xfe\xfd\xfc")
    other = SPANS.request_type()
    other.resource_spans.add().scope_spans.add().spans.add().CopyFrom(deep)

    export_response = SPANS.response_type.FromString(
        post_export(api, body + other.SerializeToString()).content
    )

    assert export_response.partial_success.rejected_spans == 3
    assert "invalid UTF-8" in export_response.partial_success.error_message
    assert (Trace.objects.get().span_count, Trace.objects.get().release) == (1, "7")
    rejections = counters.load_recent_activity(project).rejections
    assert {rejection.outcome: rejection.count for rejection in rejections} == {
        "bad_id": 1,
        "unreadable_item": 2,
    }


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        (b"", PROTOBUF, 200),
        (b"{}", JSON, 200),
        (b"\xff\xff\xff", PROTOBUF, 400),
        (b'{"resourceSpans": []}', PROTOBUF, 400),
        (b"{", JSON, 400),
        (b"[]", JSON, 400),
        (b"[" * 100_000, JSON, 400),
        (b'{"resourceSpans": 7}', JSON, 400),
        (b'{"resourceSpans": [7]}', JSON, 400),
        (b"{}", "text/plain", 415),
    ],
    ids=lambda value: str(value)[:24],
)
def test_response_status_and_content_type_follow_otlp_specification(
    api, body, content_type, status
):
    response = post_export(api, body, content_type)
    assert response.status_code == status
    assert response["Content-Type"] == (JSON if content_type == JSON else PROTOBUF)


def test_metrics_are_accepted_and_discarded(api):
    assert post_export(api, b"anything", path="/v1/metrics").status_code == 200


def test_export_requires_api_key_and_counts_rejection(signed_in, api_with, project):
    assert post_export(signed_in("admin"), build_trace_request()).status_code == 401
    assert post_export(api_with("ingest"), build_trace_request()).status_code == 200
    activity = api_with("full").get("/api/v1/ingest").json()
    assert activity["spans_stored"] == 3
    assert [(rejection["outcome"], rejection["count"]) for rejection in activity["rejections"]] == [
        ("bad_key", 1)
    ]


@pytest.mark.parametrize("field_name", ["revoked_at", "expires_at"])
def test_revoked_or_expired_key_is_rejected_immediately(api, field_name):
    assert post_export(api, build_trace_request()).status_code == 200
    ApiKey.objects.update(**{field_name: timezone.now()})
    assert (post_export(api, build_trace_request()).status_code, Trace.objects.count()) == (401, 1)


def test_export_succeeds_after_database_closes_connection(api, transactional_db):
    assert post_export(api, build_trace_request()).status_code == 200
    with psycopg.connect(**connection.get_connection_params()) as other:
        pid = connection.connection.info.backend_pid
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])
    connection.health_check_done = False  # as at the start of each real request
    assert (post_export(api, build_trace_request()).status_code, Trace.objects.count()) == (200, 2)


def test_json_export_round_trips_request(api):
    request = build_trace_request(attributes={"x": float("inf"), "blob": b"\0\xff", "n": -(2**62)})
    request.resource_spans[0].scope_spans[0].spans[0].events.add(
        attributes=build_key_values({"a": [1]})
    )
    post_export(api, request)
    trace = Trace.objects.get()
    exported = api.get(f"/api/v1/traces/{trace.trace_id}/otlp").content

    def reject_constant(constant):
        raise AssertionError(constant)

    decoded_request = decode_json(
        SPANS, json.loads(exported, parse_constant=reject_constant), IngestResult()
    )
    assert (
        decoded_request.resource_spans[0].scope_spans[0].spans
        == request.resource_spans[0].scope_spans[0].spans
    )
    assert decoded_request.resource_spans[0].resource == request.resource_spans[0].resource


def test_read_only_database_returns_503_and_is_counted_after_recovery(
    api, project, transactional_db
):
    request = build_trace_request()
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
        rejected_response = post_export(api, request)
        cursor.execute("SET default_transaction_read_only = off")
    assert (rejected_response.status_code, rejected_response["Retry-After"]) == (503, "1")
    assert post_export(api, request).status_code == 200
    assert [
        rejection.outcome for rejection in counters.load_recent_activity(project).rejections
    ] == ["database_down"]
