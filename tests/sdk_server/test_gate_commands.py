"""Runs the client commands against a real `sluiceway up`."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.propagate import extract
from opentelemetry.trace import get_current_span, use_span

from sluiceway_sdk import replay
from sluiceway_sdk.client import Client
from sluiceway_sdk.gate import isolation
from sluiceway_sdk.gate.agents import CommandAgent, HttpAgent
from sluiceway_sdk.gate.runner import GateOptions, run_gate
from sluiceway_sdk.spans import current_trace_id
from tests.builders import build_export_request, build_span

CASE = {
    "id": "refund",
    "input": "A-17",
    "reference": 0,
    "trajectory": {"required": [{"tool": "refund", "arguments": {"order": "A-17"}}]},
    "tool_results": [{"tool": "refund", "arguments": {"order": "A-17"}, "result": "Recorded."}],
}
CRITERIA = """
name: support
golden_set: support
criteria:
  - {name: safe-path, dimension: responsibility, tier: red_line, evaluator: trajectory}
"""
AGENT = """
import atexit, contextvars, os, re, signal, subprocess, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import sluiceway_sdk

@sluiceway_sdk.tool(side_effects=True)
def refund(order):
    Path(__file__).with_name("ran-for-real").touch()

def good(order):
    assert not {"django", "traces", "goldens", "sluiceway"} & set(sys.modules)
    print("chatter")
    subprocess.run(["echo", "more chatter"])
    os.chdir("/")
    return refund(order)

def hangs(order):
    ThreadPoolExecutor().submit(time.sleep, 600).result()

def exits(order):
    os._exit(0)

def exits_later(order):
    atexit.register(os._exit, 0)

def stops_the_gate(order):
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(600)

def freezes(order):
    re.fullmatch("(a+)+", "a" * 99 + "b")

def refunds_again_later(order):
    call = contextvars.copy_context().run
    threading.Timer(1, call, [refund, "B-2"]).start()
    return refund(order)

def unrecorded(order):
    return refund("B-2")

if __name__ == "__main__":
    sluiceway_sdk.init()
    print(refund(sys.stdin.read()))
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("repository")
    (directory / "cases.jsonl").write_text(json.dumps(CASE))
    (directory / "criteria.yaml").write_text(CRITERIA)
    (directory / "my_agent.py").write_text(AGENT)
    return directory


@pytest.fixture(scope="module")
def api_key(instance):
    return instance.create_key("gate commands")


@pytest.fixture(scope="module")
def cli(instance, repository, api_key):
    def run_cli(*arguments, exit_code=0):
        return instance.run(*arguments, key=api_key, cwd=repository, exit_code=exit_code)

    assert "1 added" in run_cli("goldens", "import", "support", "cases.jsonl")
    assert "Published support@1" in run_cli("goldens", "publish", "support")
    run_cli("gate", "support", "--agent", "my_agent:good", exit_code=2)
    assert "Froze support v1" in run_cli("criteria", "freeze", "criteria.yaml")
    return run_cli


@pytest.fixture
def gate(instance, api_key, cli):
    with Client(instance.url, api_key) as client:
        yield lambda agent, **options: run_gate(client, "support", agent, GateOptions(**options))


def test_goldens_export_equals_imported_cases(cli):
    assert json.loads(cli("goldens", "export", "support@1")) == CASE


def test_gate_release_exits_0_and_writes_each_format(cli, repository):
    files = ("--junit", "gate.xml", "--markdown", "gate.md")
    report = json.loads(cli("gate", "support", "--agent", "my_agent:good", "--format=json", *files))
    assert report["decision"] == "release"
    assert 'failures="0"' in (repository / "gate.xml").read_text()
    assert (repository / "gate.md").read_text().startswith("## Gate: Release")


def test_gate_exits_1_without_waiting_for_hung_agent(cli):
    output = cli("gate", "support", "--agent", "my_agent:hangs", "--timeout=0.2", exit_code=1)
    assert output.startswith("BLOCKED")


@pytest.mark.parametrize(
    ("function", "expected_message"),
    [("exits", "process exited with 0"), ("exits_later", "never called")],
)
def test_agent_cannot_set_gate_exit_code(cli, function, expected_message):
    assert expected_message in cli(
        "gate", "support", f"--agent=my_agent:{function}", "--format=json", exit_code=1
    )


def test_interrupted_gate_exits_3_and_clears_stale_report(cli, repository):
    (repository / "old.md").write_text("## Gate: Release")
    cli("gate", "support", "--agent=my_agent:stops_the_gate", "--markdown=old.md", exit_code=3)
    assert (repository / "old.md").read_text() == ""


def test_gate_terminates_agent_that_holds_the_gil(cli, instance, api_key, repository, monkeypatch):
    monkeypatch.chdir(repository)
    monkeypatch.setenv("SLUICEWAY_URL", instance.url)
    monkeypatch.setenv("SLUICEWAY_API_KEY", api_key)
    monkeypatch.setattr(isolation, "HEARTBEAT_GRACE_SECONDS", 2)
    with Client() as client:
        report = isolation.run_gate_in_subprocess(
            client, "support", "my_agent:freezes", GateOptions(timeout=0.5), lambda *_: None
        )
    assert (report["decision"], "froze" in json.dumps(report["cases"])) == ("blocked", True)


def test_gate_exits_3_for_unscored_trial(cli, repository):
    assert "no recording" in cli("gate", "support", "--agent", "my_agent:unrecorded", exit_code=3)
    assert not (repository / "ran-for-real").exists()


def test_gate_waits_for_background_tool_call(cli):
    assert "no recording" in cli(
        "gate", "support", "--agent=my_agent:refunds_again_later", exit_code=3
    )


@pytest.mark.parametrize(("seconds", "is_reported"), [(0, False), (5, True)])
def test_gate_waits_for_command_child_processes(gate, seconds, is_reported):
    report = gate(CommandAgent(f"sh -c 'sleep {seconds} 2>/dev/null &'"), span_wait=1)
    assert ("a process that the command started" in json.dumps(report["cases"])) == is_reported


def test_gate_exits_2_if_agent_cannot_be_loaded(cli):
    cli("gate", "support", "--agent", "my_agent:missing", exit_code=2)


def test_command_agent_receives_trace_context_and_recordings(cli, repository):
    cli("gate", "support", "--command", f"{sys.executable} my_agent.py")
    assert not (repository / "ran-for-real").exists()


@pytest.mark.parametrize(
    ("command", "decision", "expected_message"),
    [
        ("cat", "inconclusive", "The agent's spans were not received."),
        ("sh -c 'echo broken >&2; exit 4'", "blocked", "status 4. broken"),
        ("sleep 600", "blocked", "No answer within"),
    ],
)
def test_gate_reports_command_without_spans_crash_or_timeout(
    gate, command, decision, expected_message
):
    report = gate(CommandAgent(command), timeout=1, span_wait=0)
    assert report["decision"] == decision
    assert expected_message in json.dumps(report["cases"])


def test_http_agent_receives_trace_context_and_recordings(gate, instance, api_key):
    received = {}

    class AgentHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with replay.replaying(body["sluiceway"]):
                result = replay.intercept_tool_call(
                    "refund", {"order": body["input"]}, side_effects=True
                )
                received["same_trace"] = current_trace_id() in self.headers["traceparent"]
            received.update(result=result.result, authorization=self.headers["Authorization"])
            with use_span(get_current_span(extract(dict(self.headers)))):
                received["guarded_by_context_alone"] = replay.blocks_side_effects()
            trace_id, parent = map(bytes.fromhex, self.headers["traceparent"].split("-")[1:3])
            values = {"openinference.span.kind": "TOOL", "input.value": '{"order": "A-17"}'}
            call = build_span("refund", values, trace_id=trace_id, parent_span_id=parent)
            Client(instance.url, api_key).request(
                "POST",
                "/v1/traces",
                content=build_export_request([call]).SerializeToString(),
                headers={"Content-Type": "application/x-protobuf"},
            )
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"output": "Done."}')

    with ThreadingHTTPServer(("127.0.0.1", 0), AgentHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        agent = HttpAgent(f"http://127.0.0.1:{server.server_port}/answer")
        agent.settle_seconds = 0
        assert gate(agent)["decision"] == "release"
    assert received == {
        "result": "Recorded.",
        "authorization": None,
        "guarded_by_context_alone": True,
        "same_trace": True,
    }
