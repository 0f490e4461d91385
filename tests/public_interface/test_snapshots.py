"""Compare the public interface with the files in `snapshots/`.

After an intended change, run these tests with UPDATE_SNAPSHOTS=1 and review the diff.
"""

import json
import os
import re
from importlib.metadata import entry_points
from pathlib import Path

import click
import pytest
import yaml
from click.testing import CliRunner
from django.db import connection

from sluiceway_sdk.gate.rendering import RENDERERS
from tests.goldens.harness import (
    TRAJECTORY_GATE,
    TRAJECTORY_RED_LINE,
    GateHarness,
    build_lookup_case,
    build_skipping_agent,
)

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")
VOLATILE_PATTERNS = {
    "<timestamp>": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)?",
    "<trace id>": r"\b[0-9a-f]{32}\b",
    "<key hint>": r"slw_\w+",
    "<agent>": r"tests\.goldens\.harness:\w+",
}
CRITERIA = [
    TRAJECTORY_RED_LINE,
    TRAJECTORY_GATE | {"name": "mostly", "dimension": "cognition", "pass_rate": 0.5},
    {"name": "tools", "dimension": "quality", "tier": "observe", "evaluator": "tool_errors"},
]


def assert_matches_snapshot(file_name, text):
    path = SNAPSHOT_DIRECTORY / file_name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8"), "UPDATE_SNAPSHOTS=1 rewrites the snapshot."


def format_json(document):
    return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def normalize_text(text):
    for placeholder, pattern in VOLATILE_PATTERNS.items():
        text = re.sub(pattern, placeholder, text)
    return text


def list_command_paths(command, path=()):
    yield path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from list_command_paths(command.get_command(context, name), (*path, name))


@pytest.fixture
def fixed_ids(db):
    """Restart every sequence at 1000. A frozen table's digest covers evaluator version ids.

    Unlike `setval`, `ALTER SEQUENCE` is rolled back with the test's transaction.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT sequencename FROM pg_sequences WHERE schemaname = 'public'")
        for (name,) in cursor.fetchall():
            cursor.execute(f'ALTER SEQUENCE "{name}" RESTART WITH 1000')


@pytest.fixture
def gate(fixed_ids, project):
    gate = GateHarness(project)
    gate.publish_cases(*map(build_lookup_case, "abc"))
    return gate


def test_openapi_document_matches_snapshot(api):
    document = yaml.safe_load(api.get("/api/v1/schema").content)
    assert_matches_snapshot("openapi.json", format_json(document))


def test_command_help_matches_snapshot():
    main = entry_points(group="console_scripts")["sluiceway"].load()
    sections = []
    for path in list_command_paths(main):
        arguments = [*path, "--help"]
        result = CliRunner().invoke(main, arguments, prog_name="sluiceway", terminal_width=100)
        assert result.exit_code == 0, result.output
        sections.append(f"$ sluiceway {' '.join(arguments)}\n{result.output}")
    assert_matches_snapshot("help.txt", "\n".join(sections))


def test_gate_report_matches_snapshots(gate):
    gate.freeze_criteria(*CRITERIA, trials=2)
    gate.run_agent(build_skipping_agent(), release="1.0", concurrency=1)
    report = gate.run_agent(build_skipping_agent("b"), release="1.1", concurrency=1)
    rendered = {name: normalize_text(render(report)) for name, render in RENDERERS.items()}
    # The last digits of a float depend on the platform's math library.
    document = json.loads(rendered["json"], parse_float=lambda text: round(float(text), 9))
    assert_matches_snapshot("gate_report.json", format_json(document))
    assert_matches_snapshot("gate_report.md", rendered["markdown"])
    assert_matches_snapshot("gate_report.xml", rendered["junit"])


def test_frozen_criteria_match_snapshot(gate, api):
    grounded = TRAJECTORY_GATE | {"name": "grounded", "evaluator": "faithfulness", "min": 0.8}
    table = {"name": "support", "golden_set": "support", "criteria": [*CRITERIA, grounded]}
    freeze_response = api.post("/api/v1/criteria", {"table": table}).json()
    with connection.cursor() as cursor:
        cursor.execute("SELECT document::text, digest FROM goldens_frozencriteria")
        [(document, digest)] = cursor.fetchall()
    snapshot = {
        "POST /api/v1/criteria": freeze_response,
        "GET /api/v1/criteria/support": api.get("/api/v1/criteria/support").json(),
        "stored": {"document": json.loads(document), "digest": digest},
    }
    assert_matches_snapshot("frozen_criteria.json", normalize_text(format_json(snapshot)))
