"""End-to-end tests of real exporters and commands against a running `sluiceway up`."""

import gzip
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import urlsplit

import grpc
import httpx2
import psycopg
import pytest
from opentelemetry.exporter.otlp.proto.grpc import log_exporter as grpc_logs
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_traces
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http import log_exporter as http_logs
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_traces
from opentelemetry.logs import LogRecord
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.builders import build_trace_request
from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_expected_traces
from traces.otlp.json_format import encode_json

EXPORT_METHOD = "/opentelemetry.proto.collector.{}Service/Export"


@pytest.fixture(scope="module")
def server(instance):
    with instance.create_client("ingest") as client:
        client.status = instance.get_status()
        client.headers = {"authorization": f"Bearer {client.api_key}"}
        yield client


def get_trace_id(request):
    return request.resource_spans[0].scope_spans[0].spans[0].trace_id.hex()


def build_exporters(server, protocol):
    if protocol == "grpc":
        options = {"headers": server.headers, "compression": grpc.Compression.Gzip}
        options |= {"endpoint": server.status["grpc_address"], "insecure": True}
        return grpc_traces.OTLPSpanExporter(**options), grpc_logs.OTLPLogExporter(**options)
    options = {"headers": server.headers, "compression": Compression(protocol)}
    return (
        http_traces.OTLPSpanExporter(f"{server.url}/v1/traces", **options),
        http_logs.OTLPLogExporter(f"{server.url}/v1/logs", **options),
    )


@pytest.mark.parametrize("protocol", ["none", "gzip", "deflate", "grpc"])
def test_python_exporters_send_spans_and_logs(server, protocol):
    span_exporter, log_exporter = build_exporters(server, protocol)
    tracer_provider, logger_provider = TracerProvider(), LoggerProvider()
    tracer_provider.add_span_processor(SimpleSpanProcessor(span_exporter))
    logger_provider.add_log_record_processor(SimpleLogRecordProcessor(log_exporter))
    # Over gRPC's default limit of 4 MiB.
    attributes = {"gen_ai.operation.name": "chat", "document": "page " * 10**6}
    with tracer_provider.get_tracer("app").start_as_current_span(
        "chat", attributes=attributes
    ) as chat:
        record = LogRecord(event_name="gen_ai.user.message", body={"content": "Where is it?"})
        logger_provider.get_logger("app").emit(record)
    tracer_provider.shutdown()
    logger_provider.shutdown()

    trace = server.get(f"traces/{chat.get_span_context().trace_id:032x}")
    assert trace["input"] == "Where is it?"
    assert len(trace["spans"][0]["attributes"]["document"]) == 5 * 10**6


def call_grpc_export(server, service, body, authenticated=True):
    """Return the name of the response's status code."""
    metadata = list(server.headers.items()) if authenticated else []
    with grpc.insecure_channel(server.status["grpc_address"]) as channel:
        try:
            channel.unary_unary(EXPORT_METHOD.format(service))(body, metadata=metadata)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def test_grpc_rejects_missing_key(server):
    assert call_grpc_export(server, "trace.v1.Trace", b"", authenticated=False) == "UNAUTHENTICATED"


def test_grpc_rejects_malformed_body(server):
    assert call_grpc_export(server, "trace.v1.Trace", b"\xff\xff") == "INVALID_ARGUMENT"


def test_grpc_accepts_metrics(server):
    assert call_grpc_export(server, "metrics.v1.Metrics", b"") == "OK"


def test_chunked_body_is_stored(server):
    request = build_trace_request()
    body = json.dumps(encode_json(request)).encode()
    chunks = (body[offset : offset + 100] for offset in range(0, len(body), 100))
    response = server.request(
        "POST", "/v1/traces", content=chunks, headers={"content-type": "application/json"}
    )
    assert "content-length" not in response.request.headers
    assert server.get(f"traces/{get_trace_id(request)}")["span_count"] == 3


@pytest.mark.parametrize(
    "framing", ["Content-Length: 99999\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\nffff\r\n"]
)
def test_truncated_body_returns_400(server, framing):
    address = urlsplit(server.url)
    request_head = (
        f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.api_key}\r\n"
        f"Content-Type: application/x-protobuf\r\n{framing}"
    )
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(request_head.encode() + build_trace_request().SerializeToString())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_overload_returns_503_while_reads_still_succeed(server):
    def send_export(request):
        headers = server.headers | {"content-type": "application/x-protobuf"}
        return sender.post("/v1/traces", content=request.SerializeToString(), headers=headers)

    # More than the combined backlog of all web processes.
    request_count = 12 * (len(server.status["pids"]["web"]) - 1) + 6
    requests = [build_trace_request() for _ in range(request_count)]
    limits = httpx2.Limits(max_connections=None)
    with (
        httpx2.Client(base_url=server.url, timeout=60, limits=limits) as sender,
        ThreadPoolExecutor(request_count) as pool,
    ):
        with psycopg.connect(server.status["database_url"]) as blocking_connection:
            blocking_connection.execute("LOCK traces_chunk IN SHARE MODE")
            futures = [pool.submit(send_export, request) for request in requests]
            rejected_response = next(as_completed(futures)).result()
            assert (rejected_response.status_code, rejected_response.headers["retry-after"]) == (
                503,
                "1",
            )
            assert server.get("traces")
        statuses = [future.result().status_code for future in futures]

    assert set(statuses) == {200, 503}
    for request, status in zip(requests, statuses, strict=True):
        assert len(server.get("traces", q=get_trace_id(request))["results"]) == (status == 200)
    activity = server.get("ingest")
    assert activity["queued"] > 0
    assert "overloaded" in [rejection["outcome"] for rejection in activity["rejections"]]


def test_import_is_idempotent_and_export_round_trips(instance, tmp_path):
    key = instance.create_key("imported")
    files = [path for directory in CAPTURE_DIRECTORIES for path in sorted(directory.glob("0*"))]
    span_count = sum(
        trace["span_count"]
        for capture in CAPTURE_DIRECTORIES
        for trace in load_expected_traces(capture)
    )

    assert f"Stored {span_count:,} spans" in instance.run("import", *files, key=key)

    exported = tmp_path / "traces.jsonl.gz"
    exported.write_bytes(gzip.compress(instance.run("export", key=key).encode()))
    assert "Stored 0 spans" in instance.run("import", exported, key=key)
    assert f"Stored {span_count:,} spans" in instance.run(
        "import", exported, key=instance.create_key("copy")
    )


LANGFUSE_APP = """
from langfuse import get_client, observe

@observe(as_type="agent")
def answer(question):
    get_client().score_current_trace(name="helpful", value=0.5, comment="Mostly")
    print(get_client().get_current_trace_id())
    return "Within 30 days."

assert get_client().auth_check()
answer("Can I return it?")
get_client().shutdown()
"""


@pytest.mark.full
@pytest.mark.parametrize("requirement", ["langfuse==3.*", "langfuse==5.*"])
def test_langfuse_sdk_works_with_only_host_and_key_changed(server, requirement):
    settings = {"HOST": server.url, "PUBLIC_KEY": "pk-lf-any", "SECRET_KEY": server.api_key}
    uv_run = [sys.executable, "-m", "uv", "run", "-q", "--no-project", "--isolated"]
    process = subprocess.run(
        [*uv_run, "--with", requirement, "python", "-c", LANGFUSE_APP],
        env=os.environ | {f"LANGFUSE_{name}": value for name, value in settings.items()},
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr) == (0, "")
    trace = server.get(f"traces/{process.stdout.strip()}")
    assert (trace["input"], trace["output"]) == ("Can I return it?", "Within 30 days.")
    assert [(entry["name"], entry["value"]) for entry in trace["feedback"]] == [("helpful", 0.5)]
