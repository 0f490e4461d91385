"""Parse datasets written by hand, by RAGAS or by pandas, and report each example's scores."""

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from evals.core.diagnosis import DiagnosisResult
from evals.core.types import ContextPassage, JudgeInput, Metric, RawScore
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import TableRow, read_rows
from sluiceway_sdk.text import sanitize_text

RAGAS_COLUMN_ALIASES = {
    "context": "contexts",
    "user_input": "question",
    "retrieved_contexts": "contexts",
    "response": "answer",
    "ground_truth": "reference",
    "ground_truths": "reference",
}
_LIST_START = re.compile(r"""\s*\[\s*["'{\]]""")
_NUMPY_SEPARATOR = re.compile(r"""(["'])\r?\n (["'])""")

RowValues = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class DatasetExample:
    id: str | int | float
    judge_input: JudgeInput


def parse_examples(data: bytes) -> list[DatasetExample]:
    """Parse all rows up front, so that an invalid row stops the run before any output."""
    rows = read_rows(data, required=["answer"], aliases=RAGAS_COLUMN_ALIASES)
    if not rows:
        raise InputError("The file has no rows.")
    if not any({"answer", "contexts"} & row.values.keys() for row in rows):
        raise InputError("No row has an 'answer' or 'contexts' (RAGAS: 'response').")
    return [_parse_example(row, number) for number, row in enumerate(rows, start=1)]


def build_example_report(
    example: DatasetExample,
    raw_scores: Mapping[Metric, RawScore],
    diagnosis_result: DiagnosisResult,
    *,
    explain: bool,
) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": example.id,
        **{metric: raw_score.value for metric, raw_score in raw_scores.items()},
        "failed": diagnosis_result.failed_metrics,
        "diagnosis": diagnosis_result.diagnosis,
        "estimated": [metric for metric, raw_score in raw_scores.items() if raw_score.estimate],
        "not_ruled_out": diagnosis_result.not_ruled_out,
    }
    if explain:
        record["reason"] = diagnosis_result.reason
        record["cells"] = {metric: asdict(raw_score) for metric, raw_score in raw_scores.items()}
    return record


def is_missing(value: object) -> bool:
    """Return whether `value` is None or not finite; pandas writes NaN for a missing value."""
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def parse_text_column(values: RowValues, column: str) -> str | None:
    value = values.get(column)
    if isinstance(value, list | dict):
        raise InputError(f"{column!r} must be text.")
    return None if is_missing(value) else _format_value(value)


def parse_text_list_column(values: RowValues, column: str) -> list[str] | None:
    """Parse `column` from a list, a serialized list or a single string; None if it is empty."""
    value = values.get(column)
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, str) and _LIST_START.match(value):
        value = _parse_list(value.strip(), column)
    return [
        _format_value(item)
        for item in (value if isinstance(value, list) else [value])
        if not is_missing(item)
    ]


def parse_reference_column(values: RowValues) -> str | None:
    """Parse the reference. A list, as in RAGAS's `ground_truths`, is joined as alternatives."""
    value = values.get("reference")
    if isinstance(value, list) or (isinstance(value, str) and re.match(r"""\[\s*["']""", value)):
        return " / ".join(parse_text_list_column(values, "reference") or ())
    return parse_text_column(values, "reference")


def _parse_example(row: TableRow, number: int) -> DatasetExample:
    example_id: Any = row.values.get("id")
    try:
        if isinstance(example_id, list | dict):
            raise InputError("'id' must be text or a number.")
        return DatasetExample(
            number if is_missing(example_id) or example_id == "" else example_id,
            _parse_judge_input(row),
        )
    except InputError as error:
        raise InputError(f"Line {row.line}: {error}") from None


def _parse_judge_input(row: TableRow) -> JudgeInput:
    values, texts = row.values, parse_text_list_column(row.values, "contexts")
    if texts is None and not row.from_csv and isinstance(values.get("contexts"), str):
        texts = []  # Unlike an empty CSV field, an empty JSON string means "retrieved nothing".
    passages = [
        ContextPassage(text, f"passage {number}") for number, text in enumerate(texts or (), 1)
    ]
    contexts = None if texts is None else tuple(passages)
    question, answer = parse_text_column(values, "question"), parse_text_column(values, "answer")
    return JudgeInput(question, answer, contexts, parse_reference_column(values))


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    is_json = isinstance(value, list | dict)
    return sanitize_text(json.dumps(value, ensure_ascii=False, default=str) if is_json else value)


def _parse_list(text: str, column: str) -> object:
    parse_json = partial(json.loads, strict=False)
    # NumPy writes no commas between items, so Python would concatenate the string literals.
    for parse, source in (
        (parse_json, text),
        (ast.literal_eval, _NUMPY_SEPARATOR.sub(r"\1,\2", text)),
    ):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(source)
    raise InputError(f"{column!r} starts like a list, and is not a valid one.")
