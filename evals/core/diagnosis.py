"""Diagnose a root cause from the four metrics' levels (the signature) and the tool calls."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Protocol

from evals.core.types import JudgeInput, Metric, ScoreState
from evals.text.reply_classification import ReplyType, classify_reply, reports_error

if TYPE_CHECKING:
    from traces.dialects.types import ToolCall

LOOP_REPEATS = 3
MAX_CYCLE_LENGTH = 6


class Diagnosis(StrEnum):
    HEALTHY = "healthy"
    RETRIEVAL_MISS = "retrieval_miss"
    HALLUCINATION = "hallucination"
    LUCKY_GUESS = "lucky_guess"
    REASONING_ERROR = "reasoning_error"
    OFF_TOPIC = "off_topic"
    REFUSAL = "refusal"
    TOOL_FAILURE = "tool_failure"
    LOOP = "loop"
    UNDETERMINED = "undetermined"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def where_to_look(self) -> str:
        return _WHERE_TO_LOOK.get(self, "")


_WHERE_TO_LOOK = {
    Diagnosis.RETRIEVAL_MISS: "The retrieval step: its index, query and filters.",
    Diagnosis.HALLUCINATION: "The prompt's instruction to use only the context, then the model.",
    Diagnosis.LUCKY_GUESS: "Retrieval and the prompt. Similar questions may get wrong answers.",
    Diagnosis.REASONING_ERROR: "The prompt, or the reference answer, which may be out of date.",
    Diagnosis.OFF_TOPIC: "The prompt, and whether the question reaches the model intact.",
    Diagnosis.REFUSAL: "The prompt's instructions on when to decline.",
    Diagnosis.TOOL_FAILURE: "The tool, and how the agent handles its errors.",
    Diagnosis.LOOP: "The agent's stopping condition.",
    Diagnosis.UNDETERMINED: "Your tracing, which must record the question, context and answer.",
}


@dataclass(frozen=True, slots=True)
class MetricThresholds:
    """A metric is low when its value is below its threshold."""

    context_recall: float = 0.5
    faithfulness: float = 0.5
    correctness: float = 0.5
    response_relevance: float = 0.5

    def get_threshold(self, metric: Metric) -> float:
        return float(getattr(self, metric))


class MetricScore(Protocol):
    """The fields that a diagnosis reads, from a `RawScore` or a stored score."""

    @property
    def state(self) -> str: ...
    @property
    def value(self) -> float | None: ...
    @property
    def estimate(self) -> bool: ...
    @property
    def reason(self) -> str: ...


class MetricLevel(StrEnum):
    HIGH = "H"
    LOW = "L"
    ESTIMATED_HIGH = "h"
    ESTIMATED_LOW = "l"
    UNKNOWN = "?"


class MetricSignature(NamedTuple):
    reply_type: ReplyType
    recall: MetricLevel
    faithfulness: MetricLevel
    correctness: MetricLevel
    relevance: MetricLevel


@dataclass(frozen=True, slots=True)
class DiagnosisResult:
    """`passed` is None if nothing could be judged; `step` is the name of the faulty tool."""

    diagnosis: Diagnosis
    passed: bool | None
    reason: str
    failed_metrics: tuple[Metric, ...] = ()
    not_ruled_out: tuple[Diagnosis, ...] = ()
    step: str = ""
    span_id: str | None = None


class DiagnosisRule(NamedTuple):
    """A row of the decision table. Each metric column lists the levels it accepts; "*" is any."""

    reply_type: ReplyType | None
    recall: str
    faithfulness: str
    correctness: str
    relevance: str
    diagnosis: Diagnosis
    reason: str

    def matches(self, signature: MetricSignature) -> bool:
        columns = (self.recall, self.faithfulness, self.correctness, self.relevance)
        return self.reply_type in (None, signature.reply_type) and all(
            accepted == "*" or level in accepted
            for accepted, level in zip(columns, signature[1:], strict=True)
        )


_D, _DECLINED, _CONVERSED = Diagnosis, ReplyType.DECLINED, ReplyType.CONVERSED

# The first matching rule applies. Columns: recall, faithfulness, correctness, relevance.
DIAGNOSIS_RULES = (
    DiagnosisRule(
        _DECLINED,
        "*",
        "*",
        "H",
        "*",
        _D.HEALTHY,
        "The agent declined to answer, and so does the reference answer.",
    ),
    DiagnosisRule(
        _DECLINED,
        "Hh",
        "*",
        "*",
        "*",
        _D.REFUSAL,
        "The agent declined to answer, although its context contained the answer.",
    ),
    DiagnosisRule(
        _DECLINED,
        "Ll",
        "*",
        "*",
        "*",
        _D.RETRIEVAL_MISS,
        "The agent declined to answer, and its context did not contain the answer.",
    ),
    DiagnosisRule(
        _DECLINED,
        "*",
        "*",
        "*",
        "*",
        _D.UNDETERMINED,
        "The agent declined to answer. It is unknown whether its context contained the answer.",
    ),
    DiagnosisRule(
        _CONVERSED,
        "*",
        "*",
        "H?",
        "*",
        _D.HEALTHY,
        "The reply is small talk or a question to the user, so it has no facts to check.",
    ),
    DiagnosisRule(
        None,
        "*",
        "L",
        "H",
        "*",
        _D.LUCKY_GUESS,
        "The answer is correct, but the context does not support it.",
    ),
    DiagnosisRule(
        None,
        "L",
        "?",
        "H",
        "*",
        _D.LUCKY_GUESS,
        "The answer is correct, but the context did not contain it.",
    ),
    DiagnosisRule(
        None, "*", "*", "H", "*", _D.HEALTHY, "The answer agrees with the reference answer."
    ),
    DiagnosisRule(
        None,
        "Hhl?",
        "?",
        "?",
        "?",
        _D.UNDETERMINED,
        "The answer could not be checked for faithfulness, correctness or relevance.",
    ),
    DiagnosisRule(
        None, "l", "H", "?", "H?", _D.HEALTHY, "No problem found. The context supports the answer."
    ),
    DiagnosisRule(
        None,
        "Ll",
        "*",
        "*",
        "*",
        _D.RETRIEVAL_MISS,
        "The context did not contain the answer to the question.",
    ),
    DiagnosisRule(
        None, "*", "L", "*", "*", _D.HALLUCINATION, "The context does not support the answer."
    ),
    DiagnosisRule(
        None, "*", "*", "*", "L", _D.OFF_TOPIC, "The reply does not answer the question."
    ),
    DiagnosisRule(
        None,
        "Hh",
        "H",
        "L",
        "*",
        _D.REASONING_ERROR,
        "The answer is based on the context, but disagrees with the reference answer.",
    ),
    DiagnosisRule(
        None,
        "*",
        "*",
        "L",
        "*",
        _D.UNDETERMINED,
        "The answer disagrees with the reference answer. The other scores do not show why.",
    ),
    DiagnosisRule(None, "*", "*", "*", "*", _D.HEALTHY, "No problem found."),
)


def diagnose_failure(
    judge_input: JudgeInput,
    scores: Mapping[Metric, MetricScore],
    thresholds: MetricThresholds | None = None,
) -> DiagnosisResult:
    """Return the root cause. A metric that is missing or unscored in `scores` is unknown."""
    thresholds = thresholds or MetricThresholds()
    levels = {
        metric: _get_level(scores.get(metric), thresholds.get_threshold(metric))
        for metric in Metric
    }
    failed_metrics = tuple(metric for metric, level in levels.items() if level in "Ll")
    signature = MetricSignature(
        classify_reply(judge_input.question, judge_input.answer), *levels.values()
    )
    result = diagnose_signature(signature)
    result = _diagnose_tool_calls(judge_input, result) or result
    is_unverified = signature.correctness is MetricLevel.UNKNOWN
    if result.passed and is_unverified and signature.reply_type is ReplyType.ANSWERED:
        caveat = _explain_unknown_correctness(scores.get(Metric.CORRECTNESS))
        result = replace(result, reason=f"{result.reason} {caveat}")
    if result.diagnosis is Diagnosis.RETRIEVAL_MISS:
        result = replace(result, span_id=judge_input.lookup_span_id)
    return replace(result, failed_metrics=failed_metrics)


def diagnose_signature(signature: MetricSignature) -> DiagnosisResult:
    rule = _find_rule(signature)
    passed: bool | None = rule.diagnosis is Diagnosis.HEALTHY
    if rule.diagnosis is Diagnosis.UNDETERMINED and signature.correctness is not MetricLevel.LOW:
        passed = None
    possible = {_find_rule(expanded).diagnosis for expanded in _expand_signature(signature)}
    possible -= {rule.diagnosis, Diagnosis.HEALTHY}
    not_ruled_out = tuple(diagnosis for diagnosis in Diagnosis if diagnosis in possible)
    return DiagnosisResult(rule.diagnosis, passed, rule.reason, not_ruled_out=not_ruled_out)


def find_loop(calls: Sequence[ToolCall]) -> ToolCall | None:
    """Return the call that completes `LOOP_REPEATS` repetitions of one call or a short cycle.

    Calls are equal if their names, arguments and results are, so polling whose result changes is
    not a loop. Failed calls are ignored: retries after errors count as a tool failure.
    """
    comparable_calls = [
        call for call in calls if not call.error and (call.arguments, call.result) != (None, None)
    ]
    keys = [
        (call.name, json.dumps(call.arguments, sort_keys=True, default=str), call.result)
        for call in comparable_calls
    ]
    streaks = dict.fromkeys(range(1, MAX_CYCLE_LENGTH + 1), 0)
    for index, key in enumerate(keys):
        for period in streaks:
            repeats = index >= period and key == keys[index - period]
            streaks[period] = streaks[period] + 1 if repeats else 0
            if streaks[period] == period * (LOOP_REPEATS - 1):
                return comparable_calls[index]
    return None


def describe_loop(call: ToolCall) -> str:
    # The repetition check hashes this text into its fingerprint, so rewording it duplicates scores.
    return f"{call.name} was called {LOOP_REPEATS} times or more, with nothing changing."


def find_unrecovered_failure(calls: Sequence[ToolCall]) -> ToolCall | None:
    """Return the first failed call after which its tool never succeeded."""
    failures: dict[str, ToolCall] = {}
    for call in calls:
        if call.error:
            failures.setdefault(call.name, call)
        else:
            failures.pop(call.name, None)
    return next(iter(failures.values()), None)


def _diagnose_tool_calls(
    judge_input: JudgeInput, signature_result: DiagnosisResult
) -> DiagnosisResult | None:
    calls = judge_input.tool_calls
    if call := find_loop(calls):
        reason = describe_loop(call)
        return DiagnosisResult(Diagnosis.LOOP, False, reason, step=call.name, span_id=call.span_id)
    call = find_unrecovered_failure(calls)
    if call is None:
        return None
    used_fallback = any(not later_call.error for later_call in calls[calls.index(call) :])
    if used_fallback and signature_result.passed and not reports_error(judge_input.answer or ""):
        return None
    reason = f"{call.name} failed and never succeeded afterwards."
    return DiagnosisResult(
        Diagnosis.TOOL_FAILURE, False, reason, step=call.name, span_id=call.span_id
    )


def _explain_unknown_correctness(score: MetricScore | None) -> str:
    if score and score.state == ScoreState.NOT_MEASURABLE and (reason := score.reason):
        return f"Correctness was not checked, because {reason[0].lower()}{reason[1:]}"
    return "Correctness was not checked."


def _get_level(score: MetricScore | None, threshold: float) -> MetricLevel:
    if score is None or score.value is None:
        return MetricLevel.UNKNOWN
    if score.value < threshold:
        return MetricLevel.ESTIMATED_LOW if score.estimate else MetricLevel.LOW
    return MetricLevel.ESTIMATED_HIGH if score.estimate else MetricLevel.HIGH


def _find_rule(signature: MetricSignature) -> DiagnosisRule:
    return next(rule for rule in DIAGNOSIS_RULES if rule.matches(signature))


def _expand_signature(signature: MetricSignature) -> list[MetricSignature]:
    """Return every signature that results from setting unknown and estimated levels to H or L."""
    if signature.reply_type is ReplyType.CONVERSED and signature.correctness is not MetricLevel.LOW:
        return []
    measured = (MetricLevel.HIGH, MetricLevel.LOW)
    choices = [(level,) if level in measured else measured for level in signature[1:]]
    return [MetricSignature(signature.reply_type, *levels) for levels in product(*choices)]
