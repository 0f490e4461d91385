"""Lossless import and export of golden cases as JSON Lines and CSV."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evals.core.datasets import parse_text_list_column
from goldens.case_schema import CASE_FIELDS, FIELD_ALIASES, GoldenCase, parse_case
from goldens.serialization import compute_digest, from_json, to_json
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import TableRow, read_rows, write_csv

MAX_CASES = 100_000

# A CSV cell is a string, and an empty cell is an absent field. This prefix marks any other value,
# such as 0 or "".
JSON_PREFIX = "json:"
LIST_SEPARATORS = {"tags": r"[,;|\n]", "assertions": r"\n", "follow_ups": r"\n"}
OBJECT_FIELDS = {"trajectory", "tool_results", "history", "simulated_user"}


def read_cases(data: bytes) -> list[GoldenCase]:
    rows = read_rows(data, required=["input"], aliases=FIELD_ALIASES)
    if not rows:
        raise InputError("The file has no cases.")
    if len(rows) > MAX_CASES:
        raise InputError(f"The file has {len(rows):,} cases; the maximum is {MAX_CASES:,}.")
    line_by_case_id: dict[str, int] = {}
    cases = []
    for row in rows:
        try:
            case = parse_case(_parse_csv_row(row) if row.from_csv else row.values)
        except InputError as error:
            raise InputError(f"Line {row.line}: {error}. Nothing was imported.") from None
        if case.id in line_by_case_id:
            raise InputError(
                f"Line {row.line}: the id {case.id!r} is already on line "
                f"{line_by_case_id[case.id]}. Nothing was imported."
            )
        line_by_case_id[case.id] = row.line
        cases.append(case)
    return cases


def _parse_csv_row(row: TableRow) -> dict[str, Any]:
    document = {
        name: parse_csv_cell(name, cell) for name, cell in row.values.items() if cell.strip()
    }
    if "id" not in row.values:
        # Derive the id from the input, so that importing the file again updates the same cases.
        document["id"] = f"case-{compute_digest(document.get('input'))[:10]}"
    return document


def parse_csv_cell(name: str, cell: str) -> Any:
    text = cell.strip()
    if text.startswith(JSON_PREFIX):
        return from_json(text.removeprefix(JSON_PREFIX), name)
    if name in LIST_SEPARATORS and text.startswith("['"):  # The list format that pandas writes.
        return parse_text_list_column({name: text}, name)
    if name in OBJECT_FIELDS or (name in LIST_SEPARATORS and text.startswith("[")):
        return from_json(text, name)
    if name in LIST_SEPARATORS:
        return [item.strip() for item in re.split(LIST_SEPARATORS[name], text) if item.strip()]
    return text


def format_csv_cell(name: str, value: Any) -> str:
    if name in OBJECT_FIELDS or (name in LIST_SEPARATORS and value is not None):
        return to_json(value)
    is_plain = (
        isinstance(value, str)
        and value == value.strip() != ""
        and not value.startswith(JSON_PREFIX)
        and not re.search(r"[\0\r]", value)
    )
    return value if is_plain else JSON_PREFIX + to_json(value)


def format_jsonl_lines(cases: Sequence[GoldenCase]) -> Iterator[str]:
    # JSON allows these characters unescaped, but many readers treat them as line breaks.
    escapes = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return (case.json_text.translate(escapes) + "\n" for case in cases)


def format_csv_lines(cases: Sequence[GoldenCase]) -> Iterator[str]:
    used_fields = dict.fromkeys(
        ["id", "input", *(name for case in cases for name in case.document)]
    )
    columns = [name for name in CASE_FIELDS if name in used_fields] + [
        name for name in used_fields if name not in CASE_FIELDS
    ]
    rows = (
        [
            format_csv_cell(name, case.document[name]) if name in case.document else ""
            for name in columns
        ]
        for case in cases
    )
    return write_csv(columns, rows)
