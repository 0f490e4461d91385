"""Renders a gate report as JSON, Markdown, JUnit XML or a terminal table, verdict first."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from sluiceway_sdk import formatting
from sluiceway_sdk.formatting import ReportData, format_single_line

if TYPE_CHECKING:
    from rich.console import Console

COLOURS = {"release": "green", "blocked": "red", "inconclusive": "yellow"}
MAX_TERMINAL_CASES = 10


def to_json(report: ReportData) -> str:
    return json.dumps(report, indent=2, ensure_ascii=False) + "\n"


def to_markdown(report: ReportData) -> str:
    blocks = [
        f"## Gate: {report['decision'].capitalize()}",
        _format_list(report["reasons"]),
        _escape_markdown(formatting.format_title(report)),
        _format_list(report["notices"]),
        _format_table(
            formatting.CRITERIA_HEADER, map(formatting.format_criterion_row, report["criteria"])
        ),
        _format_list(_format_criteria_notes(report)),
        _escape_markdown(formatting.format_baseline(report)),
    ]
    for name in formatting.CASE_LIST_TITLES:
        heading, header, rows = formatting.build_case_table(report, name)
        if rows:
            blocks += [f"### {heading}", _format_table(header, rows)]
    if report["repairs"]:
        blocks += ["### Suggested fixes, in priority order", _format_list(report["repairs"], "1.")]
    blocks += [
        *map(_escape_markdown, formatting.format_footer(report)),
        f"[Full report](<{report['url']}>)",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _format_criteria_notes(report: ReportData) -> list[str]:
    notes_by_name = (
        (row["name"], formatting.format_criterion_notes(row)) for row in report["criteria"]
    )
    return [f"{name}: {'; '.join(notes)}." for name, notes in notes_by_name if notes]


def _escape_markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|#&~!$])", r"\\\1", format_single_line(text, 2000))
    # Insert a word joiner, so that a pull request comment creates no mentions or autolinks.
    return re.sub(r"(@|:(?=//)|www(?=\.))", "\\1\u2060", escaped)


def _format_list(lines: Iterable[str], prefix: str = "-") -> str:
    return "\n".join(f"{prefix} {_escape_markdown(line)}" for line in lines)


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        header,
        ["---"] * len(header),
        *([_escape_markdown(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def to_junit(report: ReportData) -> str:
    """Render one test case for the verdict and one per criterion.

    Golden cases are not test cases, so only results that affect the verdict can fail.
    """
    name = report["standard"]["criteria"]
    suite = ElementTree.Element("testsuite", name=f"sluiceway.{name}")
    tag = {"blocked": "failure", "inconclusive": "error"}.get(report["decision"])
    lines = [*report["reasons"], *report["notices"], report["url"]]
    _add_test_case(suite, "verdict", name, tag, report["decision"], lines)
    for row in report["criteria"]:
        tag = {"fails": "failure", "open": "error", "observed": "skipped"}.get(row["status"])
        lines = [
            formatting.format_pass_rate(row),
            *formatting.format_criterion_notes(row),
            *_list_problems(report, row["name"]),
        ]
        _add_test_case(suite, row["name"], f"{name}.{row['dimension']}", tag, row["reason"], lines)
    suite.set("tests", str(len(suite)))
    for count, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _list_problems(report: ReportData, criterion: str) -> list[str]:
    return [
        f"{case['id']}: {problem['text']}"
        for case_list in report["cases"].values()
        for case in case_list["shown"]
        for problem in (case["after"] or {}).get("problems", [])
        if problem["criterion"] in (criterion, None)
    ]


def _add_test_case(
    suite: ElementTree.Element,
    name: str,
    class_name: str,
    tag: str | None,
    message: str,
    lines: list[str],
) -> None:
    test = ElementTree.SubElement(
        suite, "testcase", name=format_single_line(name), classname=class_name
    )
    attributes = {"message": format_single_line(message or "observed only", 1000)} if tag else {}
    detail = ElementTree.SubElement(test, tag or "system-out", attributes)
    detail.text = "\n".join(format_single_line(line, 2000) for line in lines)


RENDERERS: dict[str, Callable[[ReportData], str]] = {
    "json": to_json,
    "markdown": to_markdown,
    "junit": to_junit,
}


def print_report(report: ReportData, console: "Console") -> None:
    from rich.table import Table
    from rich.text import Text

    def print_lines(lines: Iterable[str], style: str = "", prefix: str = "") -> None:
        for line in lines:
            console.print(Text(prefix + format_single_line(line, 2000), style), soft_wrap=True)

    def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(*header)
        for column in table.columns:
            column.overflow = "fold"
        for row in rows:
            table.add_row(*(Text(format_single_line(cell, 600)) for cell in row))
        console.print(table)

    print_lines([report["decision"].upper()], f"bold {COLOURS[report['decision']]}")
    print_lines(report["reasons"], prefix="- ")
    print_lines(report["notices"], "yellow", "Note: ")
    print_lines(["", formatting.format_title(report)])
    print_table(
        formatting.CRITERIA_HEADER, map(formatting.format_criterion_row, report["criteria"])
    )
    print_lines([*_format_criteria_notes(report), formatting.format_baseline(report)])
    for name in formatting.CASE_LIST_TITLES:
        heading, header, rows = formatting.build_case_table(report, name, MAX_TERMINAL_CASES)
        if rows:
            print_lines(["", heading], "bold")
            print_table(header, rows)
    if report["repairs"]:
        print_lines(["", "Suggested fixes, in priority order"], "bold")
        print_lines(f"{number}. {text}" for number, text in enumerate(report["repairs"], start=1))
    print_lines(["", *formatting.format_footer(report), report["url"]])
