"""Input samples for the bias lab and for comparisons: questions with their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import IO, Any

from evals.core.datasets import (
    RAGAS_COLUMN_ALIASES,
    parse_reference_column,
    parse_text_column,
    parse_text_list_column,
)
from evals.core.types import ContextPassage, JudgeInput
from evals.text.tokenization import extract_terms
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import read_rows

MAX_FILE_BYTES = 32 * 2**20
MAX_CANDIDATES = 8
MAX_SAMPLE_CHARACTERS = 100_000
ANSWER_LETTERS = ascii_uppercase[:MAX_CANDIDATES]
COLUMN_ALIASES = RAGAS_COLUMN_ALIASES | {
    "input": "question",
    "output": "answer",
    "answer_a": "answer",
    "candidates": "answers",
    "faithful": "label",
    "correct": "label",
}
_PASSED_BY_LABEL = {
    **dict.fromkeys(["pass", "yes", "true", "1", "1.0"], True),
    **dict.fromkeys(["fail", "no", "false", "0", "0.0"], False),
}


@dataclass(frozen=True)
class BiasSample:
    """A question with one or more answers and optional human labels."""

    name: str
    question: str
    answers: Sequence[str]
    contexts: Sequence[str] | None = None
    reference: str | None = None
    # `label`: whether the first answer passes. `better`: the index of the best answer.
    label: bool | None = None
    better: int | None = None
    models: Sequence[str] = ()
    trace_pk: int | None = None

    def to_judge_input(self, answer: str) -> JudgeInput:
        contexts = None if self.contexts is None else tuple(map(ContextPassage, self.contexts))
        return JudgeInput(self.question, answer, contexts, self.reference)

    def get_human_label(self, answer_index: int) -> str | None:
        if self.better is not None:
            return "preferred" if answer_index == self.better else "rejected"
        if self.label is not None and answer_index == 0:
            return "pass" if self.label else "fail"
        return None


def read_samples(file: IO[bytes]) -> list[BiasSample]:
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than {MAX_FILE_BYTES // 2**20} MiB.")
    rows = read_rows(data, required=["question"], aliases=COLUMN_ALIASES)
    if not rows:
        raise InputError("The file has no rows.")
    return [_parse_sample_at_location(f"Line {row.line}", row.values) for row in rows]


def parse_samples(rows: Sequence[Mapping[str, Any]]) -> list[BiasSample]:
    renamed_rows = (
        {COLUMN_ALIASES.get(name, name): value for name, value in row.items()} for row in rows
    )
    return [
        _parse_sample_at_location(f"Row {number}", row)
        for number, row in enumerate(renamed_rows, start=1)
    ]


def _parse_sample_at_location(location: str, values: Mapping[str, Any]) -> BiasSample:
    try:
        return _parse_sample(values, location)
    except InputError as error:
        raise InputError(f"{location}: {error}") from error


def _parse_sample(values: Mapping[str, Any], default_name: str) -> BiasSample:
    answers = parse_text_list_column(values, "answers") or _parse_lettered_answers(values)
    question, contexts = _parse_text(values, "question"), parse_text_list_column(values, "contexts")
    if not question or not answers or not all(answer.strip() for answer in answers):
        raise InputError("`question` and at least one answer are required, and must be non-empty.")
    if len(answers) > MAX_CANDIDATES:
        raise InputError(f"The row has {len(answers)} answers; the maximum is {MAX_CANDIDATES}.")
    reference = (parse_reference_column(values) or "").strip()
    length = sum(map(len, [question, reference, *answers, *(contexts or ())]))
    if length > MAX_SAMPLE_CHARACTERS:
        raise InputError(
            f"The row has {length:,} characters; the maximum is {MAX_SAMPLE_CHARACTERS:,}."
        )
    model = _parse_text(values, "model")
    return BiasSample(
        name=_parse_text(values, "id")[:200] or default_name,
        question=question,
        answers=answers,
        contexts=contexts,
        reference=reference or None,
        label=_parse_choice(values, "label", _PASSED_BY_LABEL),
        better=_parse_choice(
            values,
            "better",
            {letter.lower(): index for index, letter in enumerate(ANSWER_LETTERS[: len(answers)])},
        ),
        models=[model] if model else [],
    )


def _parse_lettered_answers(values: Mapping[str, Any]) -> list[str]:
    answers = [
        _parse_text(values, "answer"),
        *(_parse_text(values, f"answer_{letter.lower()}") for letter in ANSWER_LETTERS[1:]),
    ]
    while answers and not answers[-1]:
        answers.pop()
    return answers


def _parse_text(values: Mapping[str, Any], column: str) -> str:
    return (parse_text_column(values, column) or "").strip()


def _parse_choice(values: Mapping[str, Any], column: str, choices: Mapping[str, Any]) -> Any:
    value = _parse_text(values, column).lower()
    if value and value not in choices:
        raise InputError(f"{column!r} must be one of {', '.join(choices)}, not {value[:40]!r}.")
    return choices.get(value)


def fill_candidate_answers(samples: Sequence[BiasSample], size: int) -> list[BiasSample]:
    """Extend each sample to `size` answers with the answers to the most similar questions.

    Position bias is strongest between similar candidates, so unrelated answers would hide it.
    """
    term_sets = [set(extract_terms(sample.question)) for sample in samples]
    filled_samples = []
    for sample, sample_terms in zip(samples, term_sets, strict=True):
        answers = dict.fromkeys(sample.answers)
        if len(answers) < size:
            similarities = [
                len(sample_terms & other_terms) / (len(sample_terms | other_terms) or 1)
                for other_terms in term_sets
            ]
            nearest_indices = sorted(
                range(len(samples)), key=similarities.__getitem__, reverse=True
            )
            candidate_answers = (
                answer for index in nearest_indices for answer in samples[index].answers
            )
            while len(answers) < size and (candidate := next(candidate_answers, None)):
                answers[candidate] = None
        filled_samples.append(replace(sample, answers=list(answers)))
    return filled_samples
