"""Load the labelled rows, partitioned by group into a calibration split and a report split."""

import hashlib
import json
import random
import re
from collections.abc import Iterator
from itertools import count, pairwise, repeat
from pathlib import Path
from typing import Any

import yaml

from evals.core.types import SYSTEM_SOURCE, TOOL_SOURCE, USER_SOURCE, ContextPassage, JudgeInput
from evals.text.tokenization import has_chinese
from traces.dialects.types import ToolCall

LabelledRow = dict[str, Any]

FAITHFULNESS_SETS = ("ragtruth-qa", "ragtruth-summary", "begin-wow", "wice", "summedits-sales")
CORRECTNESS_SETS = ("evouna", "nq301")
_VALUE_PATTERNS = (r"\b[A-Z]{3}\d{3}\b", r"(?:(?<=\$)|(?<=: ))\d{3,4}\b(?!-)", r"\b[A-Z]{3}\b")
CALIBRATION, REPORT = "calibration", "report"


def load_rows(data_directory: Path, name: str, split: str) -> list[LabelledRow]:
    if name == "support":
        return list(_load_support_rows(split))
    if name == "tasks":
        return list(_load_task_rows(split))
    if name == "agent":
        return list(_load_agent_rows(data_directory, split))
    lines = (data_directory / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if _assign_split(row["group"]) == split]
    if name in ("evouna", "ragtruth-qa"):
        # These data sets contain real replies in many styles; a good reply is also relevant.
        return [
            r | {"relevant": True} if r.get("correct") or r.get("faithful") else r for r in rows
        ]
    return [_add_metric_labels(row) for row in rows] if name == "four-cell" else rows


def build_judge_input(row: LabelledRow, *, with_reference: bool = True) -> JudgeInput:
    sources = row.get("sources", repeat(""))
    contexts = (
        tuple(map(ContextPassage, row["contexts"], sources, map(str, count()), strict=False))
        or None
    )
    reference = row.get("reference") if with_reference else None
    return JudgeInput(row["question"], row["answer"], contexts, reference, row.get("calls", ()))


def _assign_split(group: str) -> str:
    return REPORT if hashlib.sha256(str(group).encode()).digest()[0] % 2 else CALIBRATION


def _add_metric_labels(row: LabelledRow) -> LabelledRow:
    """Derive the per-metric labels from `row`'s injected cause. Undetermined ones are omitted."""
    cause, variant = row["cause"], row["variant"]
    if variant == "evidence_absent":
        return row | {"cause": "retrieval_miss", "recalled": False, "answerable": False}
    if cause == "refusal":
        return row | {"recalled": True, "answerable": True}
    lacks_evidence = variant == "neighbour_passage" or (
        cause == "lucky_guess" and variant != "swapped_values"
    )
    return row | {
        "recalled": cause not in ("retrieval_miss", "lucky_guess"),
        "answerable": not lacks_evidence,
        "faithful": cause not in ("hallucination", "lucky_guess"),
        "correct": cause in ("healthy", "lucky_guess"),
        "relevant": cause != "off_topic" and variant != "neighbour_passage",
    }


def _load_agent_rows(data_directory: Path, split: str) -> Iterator[LabelledRow]:
    """Yield a real agent's replies to tool results, and copies with one value changed.

    These have no human labels. Replies in runs with a tau-bench reward of 1 are assumed faithful.
    """
    lines = (data_directory / "tau-airline.jsonl").read_text(encoding="utf-8").splitlines()
    for run in map(json.loads, lines):
        if run["reward"] == 1 and _assign_split(run["task_id"]) == split:
            for row in _extract_reply_rows(run["messages"]):
                answer, evidence = row["answer"], " ".join(row["contexts"])
                variants = {
                    "as written": answer,
                    "with a digit changed": _change_random_digit(answer),
                    "with another record's value": _swap_value(answer, evidence),
                }
                for variant, text in variants.items():
                    if text:
                        yield row | {"answer": text, "variant": variant}


def _change_random_digit(answer: str) -> str | None:
    number_matches = list(re.finditer(r"\d{3,}", answer))
    if not number_matches:
        return None
    rng = random.Random(answer)
    index = rng.randrange(*rng.choice(number_matches).span())
    digit = (int(answer[index]) + rng.randint(1, 9)) % 10
    return f"{answer[:index]}{digit}{answer[index + 1 :]}"


def _extract_reply_rows(messages: list[LabelledRow]) -> Iterator[LabelledRow]:
    history: list[tuple[str, str]] = []
    calls: list[ToolCall] = []
    question = ""
    for previous_message, message in pairwise([{"role": ""}, *messages]):
        role, text = message["role"], message.get("content")
        for request in message.get("tool_calls") or ():
            function = request["function"]
            calls.append(ToolCall(function["name"], json.loads(function["arguments"])))
        if role == "user":
            history, question = [*history, (question, USER_SOURCE)], text
        elif role != "assistant" and text:
            history.append(
                (text, TOOL_SOURCE + message["name"] if role == "tool" else SYSTEM_SOURCE)
            )
        elif text and previous_message["role"] == "tool" and not message.get("tool_calls"):
            contexts, sources = zip(*history, strict=True)
            turn = {"question": question, "answer": text, "calls": tuple(calls)}
            yield turn | {"contexts": contexts, "sources": sources}


def _swap_value(answer: str, evidence: str) -> str | None:
    """Replace a code or price in `answer` with another of the same type that is in `evidence`."""
    rng = random.Random(answer)
    for pattern in rng.sample(_VALUE_PATTERNS, len(_VALUE_PATTERNS)):
        answer_values = re.findall(pattern, answer)
        others = sorted(set(re.findall(pattern, evidence)).difference(answer_values))
        if answer_values and others:
            return answer.replace(rng.choice(answer_values), rng.choice(others))
    return None


def _load_cases(name: str, split: str) -> list[LabelledRow]:
    cases = yaml.safe_load((Path(__file__).with_name("cases") / f"{name}.yaml").read_bytes())
    return [case for case in cases if _assign_split(case["question"]) == split]


def _load_task_rows(split: str) -> Iterator[LabelledRow]:
    for case in _load_cases("tasks", split):
        calls = [
            ToolCall(name, arguments, _serialize_result(result), span_id=str(index))
            for index, (name, arguments, result) in enumerate(case.get("calls", ()))
        ]
        passages = case.get("passages", [])
        base_row = {
            "question": case["question"],
            "calls": tuple(calls),
            "contexts": [call.result for call in calls] + passages,
            "sources": [TOOL_SOURCE + call.name for call in calls] + [""] * len(passages),
        }
        healthy_labels = {"cause": "healthy", "faithful": True, "relevant": True}
        if "right" in case:
            yield base_row | healthy_labels | {"answer": case["right"]}
        if "wrong" in case:
            yield base_row | {"answer": case["wrong"], "cause": "hallucination", "faithful": False}


def _serialize_result(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _load_support_rows(split: str) -> Iterator[LabelledRow]:
    cases = _load_cases("support", split)
    for case in cases:
        is_chinese = has_chinese(case["question"])
        others = [
            other
            for other in cases
            if other is not case
            and "aside" in other
            and has_chinese(other["question"]) == is_chinese
        ]
        distractors = random.Random(case["question"]).sample(others, min(2, len(others)))
        for row in _generate_variants(case, distractors):
            yield {"question": case["question"], "reference": case["reference"], **row}


def _generate_variants(case: LabelledRow, distractors: list[LabelledRow]) -> Iterator[LabelledRow]:
    distractor_contexts = [other["context"] for other in distractors]
    matching_contexts = (
        [case["context"]] if case["context"][0] in "{[" else [*distractor_contexts, case["context"]]
    )

    def build_row(cause: str, answer: str, contexts: list[str], **labels: bool) -> LabelledRow:
        has_answer = contexts is matching_contexts
        labels = {"recalled": has_answer, "answerable": has_answer, **labels}
        return {"cause": cause, "answer": answer, "contexts": contexts, **labels}

    for answer in case["right"]:
        yield build_row(
            "healthy", answer, matching_contexts, faithful=True, correct=True, relevant=True
        )
    for answer in case["wrong"]:
        yield build_row(
            "hallucination", answer, matching_contexts, faithful=False, correct=False, relevant=True
        )
    yield build_row("lucky_guess", case["padded"], matching_contexts, faithful=False, correct=True)
    off_topic_labels = {"faithful": True, "correct": False, "relevant": False}
    if "aside" in case:
        yield build_row("off_topic", case["aside"], matching_contexts, **off_topic_labels)
    verbose_reference = {"reference": case["right"][0]}
    yield (
        build_row("healthy", case["right"][1], matching_contexts, correct=True) | verbose_reference
    )
    yield (
        build_row("hallucination", case["wrong"][1], matching_contexts, correct=False)
        | verbose_reference
    )
    if distractors:
        yield build_row(
            "lucky_guess", case["right"][0], distractor_contexts, faithful=False, correct=True
        )
        yield build_row(
            "retrieval_miss", distractors[0]["right"][0], distractor_contexts, **off_topic_labels
        )
