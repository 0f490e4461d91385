"""Score the four metrics with any judge, after rules have handled the cases that need none."""

from collections.abc import Iterable, Sequence

from evals.core.types import (
    Claim,
    ClaimLabel,
    JudgeInput,
    Metric,
    MetricJudge,
    RawScore,
    ScoreState,
)
from evals.text.reply_classification import (
    ReplyType,
    classify_reply,
    extract_statements,
    is_self_contained,
    is_small_talk,
)

RULE_METHOD = "rule"


def score_metrics(
    judge: MetricJudge, judge_inputs: Sequence[JudgeInput], metrics: Iterable[Metric] = Metric
) -> list[dict[Metric, RawScore]]:
    """Return the scores of each of `judge_inputs` by metric, with one judge call for the batch."""
    requested_metrics = list(metrics)
    raw_scores = iter(
        score_requests(
            judge, [(metric, item) for item in judge_inputs for metric in requested_metrics]
        )
    )
    return [{metric: next(raw_scores) for metric in requested_metrics} for _ in judge_inputs]


def score_requests(
    judge: MetricJudge, requests: Sequence[tuple[Metric, JudgeInput]]
) -> list[RawScore]:
    """Return one score per (metric, input) pair; `judge` gets only those that no rule decides."""
    rule_scores = [apply_preconditions(metric, judge_input) for metric, judge_input in requests]
    judge_requests = [
        request for request, score in zip(requests, rule_scores, strict=True) if not score
    ]
    judge_scores = iter(judge.score_metrics(judge_requests) if judge_requests else ())
    return [rule_score or next(judge_scores) for rule_score in rule_scores]


def apply_preconditions(metric: Metric, judge_input: JudgeInput) -> RawScore | None:
    """Return the score if a rule decides it from `judge_input` alone, or None if a judge must."""
    if metric is Metric.CONTEXT_RECALL:
        return _apply_recall_preconditions(judge_input)
    if judge_input.answer is None:
        return _build_not_measurable("The answer was not captured.")
    if metric is Metric.FAITHFULNESS:
        return _apply_faithfulness_preconditions(judge_input, judge_input.answer)
    if metric is Metric.CORRECTNESS:
        return _apply_correctness_preconditions(judge_input)
    return _apply_relevance_preconditions(judge_input)


def _apply_recall_preconditions(judge_input: JudgeInput) -> RawScore | None:
    if judge_input.contexts is None:
        return _build_no_context_score(judge_input)
    is_estimate = not _has_text(judge_input.reference)
    if is_estimate and not _has_text(judge_input.question):
        return _build_not_measurable("There is no question or reference answer to check against.")
    if is_estimate and is_self_contained(judge_input.question or ""):
        return _build_not_measurable("The question can be answered without any context.")
    if not is_estimate and not extract_statements(judge_input.reference or ""):
        return _build_not_measurable("The reference answer states no facts to find in the context.")
    if _is_retrieval_empty(judge_input):
        return RawScore(ScoreState.SCORED, 0.0, is_estimate, RULE_METHOD, "Nothing was retrieved.")
    return None


def _apply_faithfulness_preconditions(judge_input: JudgeInput, answer: str) -> RawScore | None:
    if judge_input.contexts is None:
        return _build_no_context_score(judge_input)
    answer_statements = extract_statements(answer)
    if (
        not answer_statements
        or classify_reply(judge_input.question, answer) is not ReplyType.ANSWERED
    ):
        return _build_not_measurable("The answer states no facts.")
    if is_self_contained(judge_input.question or "") and not is_small_talk(
        judge_input.question or ""
    ):
        return _build_not_measurable("The question can be answered without any context.")
    if _is_retrieval_empty(judge_input):
        claims = tuple(Claim(text, ClaimLabel.UNSUPPORTED, 0.0) for text in answer_statements)
        reason = "The answer states facts, but nothing was retrieved to support them."
        return RawScore(ScoreState.SCORED, 0.0, method=RULE_METHOD, reason=reason, evidence=claims)
    return None


def _apply_correctness_preconditions(judge_input: JudgeInput) -> RawScore | None:
    if not _has_text(judge_input.reference):
        return _build_not_measurable("There is no reference answer.")
    if not _has_text(judge_input.answer):
        return _build_rule_score(0.0, "The answer is empty.")
    if classify_reply(judge_input.question, judge_input.answer) is not ReplyType.DECLINED:
        return None
    if classify_reply(judge_input.question, judge_input.reference) is ReplyType.DECLINED:
        return _build_rule_score(1.0, "The agent declined, and so does the reference answer.")
    return _build_rule_score(0.0, "The agent declined, but the reference answer does not.")


def _apply_relevance_preconditions(judge_input: JudgeInput) -> RawScore | None:
    if not _has_text(judge_input.question):
        return _build_not_measurable("The question was not captured.")
    reply_type = classify_reply(judge_input.question, judge_input.answer)
    if reply_type is ReplyType.DECLINED:
        return _build_rule_score(0.0, "The agent did not answer the question.")
    if reply_type is ReplyType.CONVERSED:
        return _build_not_measurable("The reply is small talk or a question to the user.")
    return None


def _has_text(text: str | None) -> bool:
    return bool(text and text.strip())


def _is_retrieval_empty(judge_input: JudgeInput) -> bool:
    return not any(_has_text(context.text) for context in judge_input.contexts or ())


def _build_no_context_score(judge_input: JudgeInput) -> RawScore:
    if judge_input.has_only_model_calls:
        return _build_not_measurable("The agent used no tool or retrieval in this turn.")
    return _build_not_measurable("No retrieved passages or tool results were recorded.")


def _build_not_measurable(reason: str) -> RawScore:
    return RawScore(ScoreState.NOT_MEASURABLE, method=RULE_METHOD, reason=reason)


def _build_rule_score(value: float, reason: str) -> RawScore:
    return RawScore(ScoreState.SCORED, value, method=RULE_METHOD, reason=reason)
