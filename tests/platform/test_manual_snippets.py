"""The manual's commands and snippets run as they are written."""

import json
import subprocess
import time
import tomllib
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import yaml

from evals.alerts import messages
from evals.alerts.models import Channel
from evals.checks import plugins
from goldens.case_schema import RecordedToolResult
from goldens.criteria.schema import parse_criteria_table
from tests.builders import ANSWER, build_trace_request, store_trace
from tests.evals.bias import judges
from tests.instance import SLUICEWAY, build_subprocess_env, wait_until
from tests.live_judging import use_scripted_judge
from tests.manual import (
    PAGES,
    ROOT,
    get_page_name,
    iter_markdown_tokens,
    read_code_blocks,
    run_shell_blocks,
)
from tests.scripted_model import ScriptedModel, build_passing_judge_response
from traces.queries import load_views

# Guides whose shell commands need only a project that has one trace.
SELF_CONTAINED_GUIDES = [
    "add-feedback-and-references",
    "back-up-and-upgrade",
    "build-a-golden-set",
    "compare-releases",
    "control-judging-cost",
    "deploy",
    "erase-data",
    "find-traces",
    "import-and-export-traces",
    "install",
    "manage-access",
    "mask-personal-data",
    "monitor",
    "triage-failures",
]
RUN_HERE = {
    "sh": [
        *SELF_CONTAINED_GUIDES,
        "audit-a-judge",
        "gate-a-release",
        "gate-a-service",
        "send-traces",
        "set-up-alerts",
        "test-a-judge-for-bias",
        "trace-with-the-sdk",
        "use-a-remote-judge",
        "write-an-evaluator",
    ],
    "python": ["gate-a-service", "send-traces", "set-up-alerts", "write-an-evaluator"],
    "json": ["build-a-golden-set", "set-up-alerts", "reference/golden-cases"],
    "yaml": ["reference/gate"],
    "toml": ["write-an-evaluator"],
    "console": ["score-a-file"],
}
RUN_ELSEWHERE = {
    "sh": ["README", "try-the-demo"],  # demo/test_seed.py
    "python": [  # sdk/test_docs.py
        "fall-back-to-a-larger-model",
        "run-side-effects-once",
        "trace-with-the-sdk",
        "verify-steps",
    ],
}
NOT_RUN = {
    "sh": ["run-side-effects-once"],  # sdk/test_examples.py runs the same programs
    "python": ["CONTRIBUTING"],
    "nginx": ["deploy"],
    "yaml": ["monitor"],
}
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
AGENT = """
from sluiceway_sdk import tool

@tool
def lookup_order(order_id):
    return "Order A-17 can no longer be returned: the 30 days have passed."

@tool
def search_policy():
    return "Orders can be returned within 30 days."

def answer(question):
    lookup_order("A-17"), search_policy()
    return "No, the 30 days have passed."
"""


def get_page_path(name):
    """Return the path of the guide `name`, or of the page `reference/NAME`."""
    return ROOT / (f"docs/{name}.md" if "/" in name else f"docs/guides/{name}.md")


def read_snippets(name, language):
    return read_code_blocks(get_page_path(name), language)


def test_every_code_block_is_listed():
    listed = {
        (name, language)
        for table in (RUN_HERE, RUN_ELSEWHERE, NOT_RUN)
        for language, names in table.items()
        for name in names
    }
    fences = [
        (get_page_name(each).removeprefix("guides/"), token)
        for each in PAGES
        for token in iter_markdown_tokens(each)
        if token.type == "fence"
    ]
    assert {(name, token.info) for name, token in fences if token.info} == listed


class ManualReader:
    """Runs the commands of a manual page in a separate project."""

    def __init__(self, instance, directory):
        self.instance, self.directory = instance, directory
        self.slug = directory.name.replace("_", "-")
        self.api = instance.create_client(self.slug)
        case = read_snippets("build-a-golden-set", "json")[0]
        (directory / "cases.jsonl").write_text(case)

    def send_trace(self):
        body = build_trace_request(trace_id=TRACE_ID).SerializeToString()
        headers = {"Content-Type": "application/x-protobuf"}
        self.api.request("POST", "/v1/traces", content=body, headers=headers)

    def run_page_commands(self, name, extra_script="", **placeholders):
        replacements = {"http://127.0.0.1:8000": self.instance.url} | placeholders
        run_shell_blocks(
            get_page_path(name),
            self.instance,
            self.directory,
            self.api.api_key,
            extra_script,
            **replacements,
        )

    def list_traces(self):
        return self.api.get("traces")["results"]


@pytest.fixture
def reader(instance, tmp_path):
    return ManualReader(instance, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("name", SELF_CONTAINED_GUIDES)
def test_page_commands_succeed(reader, name):
    reader.send_trace()
    reader.run_page_commands(name)


@pytest.mark.full
def test_exporter_snippet_sends_trace(reader):
    (reader.directory / "agent.py").write_text(read_snippets("send-traces", "python")[0])
    reader.run_page_commands("send-traces", **{"--project support": f"--project {reader.slug}"})
    [trace] = reader.list_traces()
    assert trace["release"] == "1.4.0"
    assert trace["input"] == "How long do I have to return something?"


@pytest.mark.full
def test_sdk_snippet_sends_trace(reader):
    (reader.directory / "agent.py").write_text(read_snippets("trace-with-the-sdk", "python")[0])
    reader.run_page_commands("trace-with-the-sdk", **{"=...": f"={reader.api.api_key}"})
    assert len(reader.list_traces()) == 1


@pytest.mark.full
def test_gate_commands_succeed(reader):
    (reader.directory / "my_agent.py").write_text(AGENT)
    (reader.directory / "agent.py").write_text(read_snippets("gate-a-service", "python")[0])
    for command in (("import", "support", "cases.jsonl"), ("publish", "support")):
        reader.instance.run("goldens", *command, key=reader.api.api_key, cwd=reader.directory)
    reader.run_page_commands("gate-a-release")
    reader.run_page_commands("gate-a-service")


@pytest.mark.full
def test_audit_export_and_import_store_labels(reader):
    reader.api.request("PUT", "audit/plans", json={"rate": 1, "overlap": 0})
    reader.send_trace()
    wait_until(lambda: reader.api.get("audit/items")["results"], 240)
    label = r"sed -i 's/,,\r$/,pass,\r/' items.csv"
    reader.run_page_commands(
        "audit-a-judge", **{"sluiceway audit import": f"{label}\nsluiceway audit import"}
    )
    assert any(report["labelled"] for report in reader.api.get("audit/report").values())


@pytest.mark.full
def test_remote_judge_commands_succeed(reader):
    def script(request):
        return (
            judges.build_judge_script()
            if '"ranking"' in request.instructions
            else build_passing_judge_response
        )(request)

    (reader.directory / "pairs.jsonl").write_text(
        "\n".join(map(json.dumps, judges.generate_rows(3)))
    )
    reader.send_trace()
    with ScriptedModel(script) as model:
        use_scripted_judge(reader.instance, reader.api, reader.slug, model, name="mini")
        reader.run_page_commands("use-a-remote-judge")
        reader.run_page_commands("write-an-evaluator")
        reader.run_page_commands("test-a-judge-for-bias", NAME="mini --yes")
    assert [run["state"] for run in reader.api.get("comparisons")["results"]] == ["done"]


@pytest.mark.full
def test_score_command_matches_documented_output():
    [session] = read_snippets("score-a-file", "console")
    command, _, documented = session.strip().removeprefix("$ ").rpartition("\n")
    command = command.replace("| sluiceway", f"| {SLUICEWAY}")
    actual, documented = (
        json.loads(subprocess.check_output(["bash", "-c", command])),
        json.loads(documented),
    )
    scores = {name: pytest.approx(v, abs=0.1) for name, v in documented.items() if type(v) is float}
    assert actual == documented | scores


def run_python(name, index=0, **namespace):
    snippet = read_snippets(name, "python")[index]
    exec(compile(snippet, name, "exec"), namespace)
    return namespace


def test_alert_command_adds_email_channel(live_server, api, settings, tmp_path):
    settings.EMAIL_CONFIGURED = True
    server = SimpleNamespace(url=live_server.url, env=build_subprocess_env())
    run_shell_blocks(get_page_path("set-up-alerts"), server, tmp_path, api.key)
    assert Channel.objects.get().causes == ["failure_mode", "pass_rate"]


def test_webhook_matches_documented_body_and_signature():
    documented, secret = (
        json.loads(read_snippets("set-up-alerts", "json")[0]),
        messages.generate_webhook_secret(),
    )
    raised_at = datetime.fromisoformat(documented["alert"]["raised_at"]).astimezone(UTC)
    body = messages.build_webhook_body(
        messages.AlertMessage(**documented["alert"] | {"raised_at": raised_at})
    )
    assert json.loads(body) == documented
    headers = messages.build_signature_headers(
        secret, documented["alert"]["id"], int(time.time()), body
    )
    request = SimpleNamespace(body=body, headers=headers)
    names = run_python("set-up-alerts", secret=secret, request=request)
    assert names["alert"] == documented["alert"]


def test_python_evaluator_snippet_scores_trace(project):
    [pyproject] = read_snippets("write-an-evaluator", "toml")
    entry_points = tomllib.loads(pyproject)["project"]["entry-points"][plugins.ENTRY_POINT_GROUP]
    function = run_python("write-an-evaluator")[entry_points["short"].partition(":")[2]]
    trace = store_trace(project)
    actual = function(load_views([trace])[trace.pk])
    assert actual == (True, f"{len(ANSWER.split())} words")


def test_criteria_table_example_parses():
    table = parse_criteria_table(yaml.safe_load(read_snippets("reference/gate", "yaml")[0]))
    assert len(table.criteria) == 4


def test_gate_handler_snippet_returns_output():
    handle = run_python("gate-a-service", index=1, answer=str.upper)["handle"]
    assert handle({"input": "hi"}) == {"output": "HI"}


def test_tool_result_example_is_valid():
    [example] = read_snippets("reference/golden-cases", "json")
    assert RecordedToolResult.model_validate_json(example).tool == "issue_refund"
