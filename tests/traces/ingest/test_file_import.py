import gzip
import io
import json
import threading
from compression import zstd

import pytest

from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.otlp_files import read_export_requests
from tests.builders import build_export_request, build_span, build_trace_request
from tests.traces.ingest.test_http import JSON, PROTOBUF, post_export
from tests.traces.ingest.test_pipeline import build_logs_request, build_user_message_log
from traces.models import Trace
from traces.otlp.json_format import encode_json


def encode_protobuf(request):
    return request.SerializeToString()


def encode_json_line(request):
    return json.dumps(encode_json(request)).encode()


def add_length_prefixes(bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


def encode_json_lines(requests):
    return b"\n".join(map(encode_json_line, requests)) + b"\n"


FILE_FORMATS = {
    "json lines": encode_json_lines,
    "from windows": lambda requests: (
        b"\xef\xbb\xbf\r\n" + encode_json_lines(requests).replace(b"\n", b"\r\n\r\n")
    ),
    "json array": lambda requests: json.dumps(list(map(encode_json, requests)), indent=2).encode(),
    "gzip": lambda requests: gzip.compress(encode_json_lines(requests)),
    "zstd frames": lambda requests: b"".join(
        zstd.compress(encode_json_lines([request])) for request in requests
    ),
    "framed protobuf": lambda requests: add_length_prefixes(map(encode_protobuf, requests)),
    "framed zstd protobuf": lambda requests: add_length_prefixes(
        map(zstd.compress, map(encode_protobuf, requests))
    ),
    "framed zstd json": lambda requests: add_length_prefixes(
        map(zstd.compress, map(encode_json_line, requests))
    ),
}


def import_file(api, content):
    return [
        post_export(api, saved.body, JSON if saved.is_json else PROTOBUF, "/api/v1/import")
        for saved in read_export_requests(io.BytesIO(content))
    ]


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_every_file_format_imports_same_traces(api, file_format):
    chat = build_span("chat", {"gen_ai.operation.name": "chat"})
    import_file(
        api,
        FILE_FORMATS[file_format](
            [
                build_logs_request(build_user_message_log(chat, "One?")),
                build_export_request([chat]),
                build_trace_request("Two?"),
            ]
        ),
    )
    assert sorted(Trace.objects.values_list("input", flat=True)) == ["One?", "Two?"]


def test_single_indented_json_request_is_imported(api):
    import_file(api, json.dumps(encode_json(build_trace_request()), indent=2).encode())
    assert Trace.objects.count() == 1


def test_protobuf_request_that_starts_like_json_is_imported(api):
    json_like_body = next(
        body
        for length in range(100)
        if (body := encode_protobuf(build_export_request([build_span("x" * length)]))).startswith(
            b"\n{"
        )
    )
    import_file(api, json_like_body)
    assert Trace.objects.count() == 1


@pytest.mark.parametrize(
    "file_format", ["gzip", "zstd frames", "framed protobuf", "framed zstd json", "json array"]
)
def test_truncated_file_is_reported(api, file_format):
    with pytest.raises(SluicewayError, match=r"cut short|to its end|not valid JSON"):
        import_file(
            api, FILE_FORMATS[file_format]([build_trace_request(), build_trace_request()])[:-20]
        )


@pytest.mark.parametrize("content", [b"id,question\n1,Why?\n", b'{"question": "Why?"}', b"{broken"])
def test_non_otlp_file_is_rejected(api, content):
    [response] = import_file(api, content)
    assert response.status_code == 400
    assert "JSON" in response.json()["detail"]


def test_utf_16_file_error_suggests_utf_8(api):
    with pytest.raises(SluicewayError, match="Save it as UTF-8"):
        import_file(api, encode_json_lines([build_trace_request()]).decode().encode("utf-16"))


def test_import_returns_503_without_free_writer_slot(api, monkeypatch):
    monkeypatch.setattr("traces.ingest.admission._writer_slots", threading.Semaphore(0))
    monkeypatch.setattr("traces.ingest.admission.MAX_WAIT_SECONDS", 0)
    [response] = import_file(api, encode_protobuf(build_trace_request()))
    assert (response.status_code, Trace.objects.count()) == (503, 0)


def test_export_rejects_unknown_filter(api):
    import_file(api, encode_protobuf(build_trace_request()))
    response = api.get("/api/v1/export?user_id=user-17")
    assert (response.status_code, "Unknown filter 'user_id'" in response.json()["detail"]) == (
        400,
        True,
    )
