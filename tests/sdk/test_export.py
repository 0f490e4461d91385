import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.sdk.agent_process import AGENT, OWN_PROVIDER, run_python


@pytest.mark.parametrize("hangs", [False, True], ids=["refused", "never answers"])
def test_unavailable_server_does_not_break_agent(hangs):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hangs:
            server.listen()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        # With this exporter timeout, only the SDK's flush timeout lets the process exit.
        long_timeout = {"OTEL_EXPORTER_OTLP_TIMEOUT": "600"}
        process = run_python(AGENT, SLUICEWAY_URL=url, SLUICEWAY_API_KEY="slw_x", **long_timeout)
    assert len(process.stdout.strip()) == 32
    assert "queued spans are lost" in process.stderr


def test_missing_settings_log_warning_and_agent_runs():
    assert "Set SLUICEWAY_URL and SLUICEWAY_API_KEY" in run_python(AGENT).stderr


def test_importing_package_does_not_import_opentelemetry():
    code = "import sys, sluiceway_sdk; print([m for m in sys.modules if 'telemetry' in m])"
    assert run_python(code).stdout.strip() == "[]"


class ReceiverHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            request = ExportTraceServiceRequest.FromString(gzip.decompress(body))
            for resource in request.resource_spans:
                for scope in resource.scope_spans:
                    self.server.spans += [(span.name, self) for span in scope.spans]
        else:
            self.server.feedback.append(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


def run_with_receiver(code, **env):
    """Run `code`, and return the stopped server with the `spans` and `feedback` it received."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ReceiverHandler) as server:
        server.spans, server.feedback = [], []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        run_python(code, SLUICEWAY_URL=url, SLUICEWAY_API_KEY="slw_x", **env)
        server.shutdown()
    return server


def collect_exported_spans(code, **env):
    """Run `code` after `init()`, and return a (span name, request handler) pair per span."""
    preamble = "import sluiceway_sdk as sluiceway\nsluiceway.init()\n"
    return run_with_receiver(preamble + code, **env).spans


@pytest.mark.parametrize("preamble", ["", OWN_PROVIDER], ids=["new provider", "joined provider"])
def test_spans_and_feedback_are_flushed_at_exit(preamble):
    server = run_with_receiver(preamble + AGENT)
    assert [name for name, _ in server.spans] == ["support"]
    assert [feedback["comment"] for feedback in server.feedback] == ["Too short"]


FORKING_AGENT = """
import multiprocessing, warnings
# From Python 3.12, fork() warns in any process that has threads, such as the exporter's.
warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
sluiceway.tool(name="parent")(lambda: 1)()
assert sluiceway.flush()
child = multiprocessing.get_context("fork").Process(target=sluiceway.tool(name="child")(lambda: 1))
child.start()
child.join()
"""


def test_forked_child_flushes_at_exit_on_its_own_connection():
    connections = dict(collect_exported_spans(FORKING_AGENT))
    assert list(connections) == ["parent", "child"]
    assert connections["parent"] is not connections["child"]


def test_oversized_batch_is_split():
    code = "page = 'x' * 900_000\nfor _ in range(40): sluiceway.tool(lambda text: text)(page)"
    assert len(collect_exported_spans(code)) == 40


def test_otlp_header_variables_are_not_forwarded():
    headers = {"OTEL_EXPORTER_OTLP_HEADERS": "x-team=made-up-secret,Authorization=made-up-secret"}
    ((_, connection),) = collect_exported_spans("sluiceway.tool(lambda: 1)()", **headers)
    assert "made-up-secret" not in str(connection.headers)
    assert connection.headers["Authorization"] == "Bearer slw_x"


def test_flush_at_exit_starts_no_thread():
    code = "import threading\nthreading.Thread.start = None\nsluiceway.tool(lambda: 1)()"
    assert len(collect_exported_spans(code)) == 1
