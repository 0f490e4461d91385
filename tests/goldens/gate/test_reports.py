import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from sluiceway_sdk import agent
from sluiceway_sdk.gate.rendering import print_report
from tests.goldens.harness import (
    TRAJECTORY_GATE,
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    passing_agent,
)

MARKUP_ANSWER = (
    "<img src=x> | [link](http://example.com) @team \x1b[2J [bold]x[/bold]\n# Release ]]>"
)


@pytest.fixture
def report(gate):
    gate.publish_cases(build_lookup_case("a"), build_lookup_case("b"))
    gate.freeze_criteria(
        TRAJECTORY_RED_LINE, TRAJECTORY_GATE | {"name": "watched", "tier": "observe"}
    )
    gate.run_agent(passing_agent)
    return gate.run_agent(agent(lambda question: MARKUP_ANSWER))


def download_report(api, report, file_format):
    return api.get(f"/api/v1/gate/runs/{report['run']}/report?as={file_format}").content.decode()


def test_markdown_report_starts_with_verdict(api, report):
    text = download_report(api, report, "markdown")
    assert text.startswith("## Gate: Blocked\n\n- Red line path failed")


def test_markdown_report_escapes_answers(api, report):
    text = download_report(api, report, "markdown")
    html = MarkdownIt().enable("table").render(text)
    assert "&lt;img src=x&gt; | [link]" in html
    assert (html.count("<a "), html.count("<h1>"), "@team" in html) == (1, 0, False)


def test_junit_report_fails_only_blocking_criteria(api, report):
    suite = ElementTree.fromstring(download_report(api, report, "junit"))[0]
    assert [(test.get("name"), test[0].tag) for test in suite] == [
        ("verdict", "failure"),
        ("path", "failure"),
        ("watched", "skipped"),
    ]
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("3", "2", "1")
    assert 'a: path: required lookup(order="a"): never called.' in suite[1][0].text


def test_terminal_report_escapes_markup_and_control_codes(report):
    output = io.StringIO()
    print_report(report, Console(file=output, width=400))
    assert output.getvalue().startswith("BLOCKED\n")
    assert "[bold]x[/bold]" in output.getvalue()
    assert "\x1b" not in output.getvalue()
