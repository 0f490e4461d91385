"""The local judge: scores the four metrics and natural-language assertions with CPU models."""

import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from evals.core.preconditions import apply_preconditions
from evals.core.types import (
    USER_SOURCE,
    Claim,
    ClaimLabel,
    ContextPassage,
    JudgeInput,
    Metric,
    RawScore,
    ScoreState,
)
from evals.judges.local import correctness, entailment, relevance
from evals.judges.local.assertions import check_assertion
from evals.judges.local.claims import ClaimText, extract_claims
from evals.judges.local.classifier import compute_coverage, compute_probability
from evals.judges.local.context_index import ContextIndex
from evals.judges.local.features import GroundingContext
from evals.judges.local.heuristics import tool_output
from evals.judges.local.heuristics.non_factual import is_non_factual
from evals.judges.local.relevance import RelevanceFeatures
from evals.judges.revisions import JUDGE_REVISIONS
from evals.judges.tool_context import build_contexts_with_arguments
from evals.text.questions import is_help_request, parse_yes_no
from evals.text.reply_classification import (
    ReplyType,
    classify_reply,
    is_writing_task,
    is_yes_no_only,
)
from evals.text.tokenization import Language, detect_language, extract_terms

METHOD = f"local models, revision {JUDGE_REVISIONS['local']}"
MAX_CLAIMS = 100
MAX_TEXT_CHARS = 100_000
MAX_CONTEXT_CHARS = 2_000_000
# The weights assume that half of all replies are off topic, which holds only for incorrect ones.
_ON_TOPIC_PRIOR = 1.5
# An agent that reports finding nothing also saw the context, and is usually correct.
_HONEST_REFUSAL_PRIOR = 1.0
_MIN_TOPIC_SIMILARITY = 0.2


class Abstention(Exception):
    """Raised when the judge cannot score an input. The message becomes the score's `reason`."""


class LocalJudge:
    """Scores the four metrics. Each value is the probability that the metric passes."""

    def score_metrics(self, requests: Sequence[tuple[Metric, JudgeInput]]) -> list[RawScore]:
        return [
            _score_or_abstain(_METRIC_SCORERS[metric], judge_input)
            for metric, judge_input in requests
        ]

    def check_assertions(self, requests: Sequence[tuple[str, JudgeInput]]) -> list[RawScore]:
        """Score each natural-language assertion in `requests` against its input's answer."""
        return [
            _score_or_abstain(partial(_score_assertion, text), judge_input)
            for text, judge_input in requests
        ]


def _score_or_abstain(score: Callable[[JudgeInput], RawScore], judge_input: JudgeInput) -> RawScore:
    try:
        return score(judge_input)
    except Abstention as abstention:
        return RawScore(ScoreState.ABSTAINED, method=METHOD, reason=str(abstention))


def check_answer_claims(judge_input: JudgeInput) -> list[entailment.ClaimCheck]:
    claims = extract_claims(_require_supported_text(judge_input.answer), judge_input.question or "")
    return [
        check
        for check in _check_claims("support", claims, judge_input)
        if check.to_claim().verdict is ClaimLabel.SUPPORTED
        or not is_non_factual(check.first_stage.statement.hypothesis)
    ]


def check_reference_claims(judge_input: JudgeInput) -> list[list[entailment.ClaimCheck]]:
    """Return the claim checks for each alternative of the reference. One match is enough."""
    question, reference = judge_input.question or "", _require_supported_text(judge_input.reference)
    context_terms = get_context_index(judge_input).terms
    alternatives = correctness.split_alternatives(question, reference)
    alternatives.sort(key=lambda alternative: len(set(extract_terms(alternative)) - context_terms))
    claims = [
        extract_claims(alternative, question) for alternative in alternatives[:2] or [reference]
    ]
    return [_check_claims("recalled", alternative, judge_input) for alternative in claims]


def _score_faithfulness(judge_input: JudgeInput) -> RawScore:
    checks = check_answer_claims(judge_input)
    if not checks:
        return RawScore(
            ScoreState.NOT_MEASURABLE, method=METHOD, reason="The answer states no facts."
        )
    claims = entailment.label_claims(checks)
    if all(claim.verdict is ClaimLabel.SUPPORTED for claim in claims):
        return _build_score(
            min(map(_get_support, claims)), "The context supports every claim.", claims
        )
    failed = [
        c
        for c, check in zip(claims, checks, strict=True)
        if _get_support(c) < check.failure_threshold
    ]
    if not failed:
        uncertain_claim = min(claims, key=_get_support).text
        raise Abstention(
            f"The tool results neither support nor contradict this claim: {uncertain_claim}"
        )
    weakest = min(failed, key=_get_support)
    verb = "contradicts" if weakest.verdict is ClaimLabel.CONTRADICTED else "does not support"
    return _build_score(_get_support(weakest), f"The context {verb}: {weakest.text}", claims)


def _score_recall(judge_input: JudgeInput) -> RawScore:
    if not (judge_input.reference or "").strip():
        return _estimate_recall(judge_input)
    claims = max(
        map(entailment.label_claims, check_reference_claims(judge_input)), key=_compute_mean_support
    )
    supported_count = sum(claim.verdict is ClaimLabel.SUPPORTED for claim in claims)
    reason = f"The context supports {supported_count} of {len(claims)} reference statements."
    if len(claims) == 1:
        reason = f"The context {'contains' if supported_count else 'lacks'} the reference answer."
    # A partly supported reference is a retrieval miss, so the minimum has a third of the weight.
    return _build_score(
        (2 * _compute_mean_support(claims) + min(map(_get_support, claims))) / 3, reason, claims
    )


def _estimate_recall(judge_input: JudgeInput) -> RawScore:
    question = _require_standalone_question(judge_input.question)
    context_index = _require_supported_context(judge_input)
    relevance_features, window = relevance.compute_context_features(question, context_index)
    is_refusal = classify_reply(question, judge_input.answer or None) is ReplyType.DECLINED
    logit = relevance_features.prediction.compute_final_logit() - _HONEST_REFUSAL_PRIOR * is_refusal
    value = round(max(compute_probability(logit), _estimate_recall_from_answer(judge_input)), 4)
    if (
        value < 0.5
        and not is_refusal
        and all(map(tool_output.is_tool_output, context_index.sentences))
    ):
        # A short tool result or a lone number rarely resembles the request that it answers.
        raise Abstention("The only context is tool output, which may have been sufficient.")
    verdict = ClaimLabel.SUPPORTED if value >= 0.5 else ClaimLabel.UNSUPPORTED
    context = window.best_sentence.context
    claim = Claim(question[:500], verdict, value, window.text, context.source, context.span_id)
    reason = f"The context {'could' if value >= 0.5 else 'could not'} answer the question."
    return RawScore(ScoreState.SCORED, value, True, METHOD, f"Estimate: {reason}", (claim,))


def _estimate_recall_from_answer(judge_input: JudgeInput) -> float:
    """Estimate recall from the answer: a faithful, relevant one implies a sufficient context."""
    if apply_preconditions(Metric.FAITHFULNESS, judge_input):
        return 0.0
    faithfulness = _score_or_abstain(_score_faithfulness, judge_input).value
    if not faithfulness:
        return 0.0
    return min(
        faithfulness,
        compute_probability(
            compute_relevance_features(judge_input).prediction.compute_final_logit()
        ),
    )


def _score_correctness(judge_input: JudgeInput) -> RawScore:
    answer, reference = (
        _require_supported_text(judge_input.answer),
        _require_supported_text(judge_input.reference),
    )
    if None not in (parse_yes_no(answer), parse_yes_no(reference)) and (
        _is_bare_yes_or_no(answer) or _is_bare_yes_or_no(reference)
    ):
        agrees = parse_yes_no(answer) == parse_yes_no(reference)
        return _build_score(
            agrees, f"The answer says {'the same' if agrees else 'the opposite'}.", []
        )
    if _is_bare_yes_or_no(answer) or _is_bare_yes_or_no(reference):
        raise Abstention("A bare yes or no can only be compared with another yes or no.")
    if len(extract_claims(reference, "")) > MAX_CLAIMS:
        raise Abstention(f"The reference makes more than {MAX_CLAIMS} claims.")
    comparisons = correctness.compare_with_reference(judge_input.question or "", answer, reference)
    claim = correctness.select_best_comparison(comparisons).to_claim()
    verb = {ClaimLabel.SUPPORTED: "agrees with", ClaimLabel.CONTRADICTED: "contradicts"}
    reason = f"The answer {verb.get(claim.verdict, 'does not give')} the reference answer."
    return _build_score(_get_support(claim), reason, [claim])


def _score_relevance(judge_input: JudgeInput) -> RawScore:
    relevance_features = compute_relevance_features(judge_input)
    logit, features = (
        relevance_features.prediction.compute_final_logit(),
        relevance_features.features,
    )
    reference_terms = set(extract_terms(judge_input.reference or ""))
    if compute_coverage(reference_terms, set(extract_terms(judge_input.answer or ""))) >= 0.5:
        # An agent fetches a record for the current question, even if they share no terms.
        logit += _ON_TOPIC_PRIOR * (2 if features["from_record"] else 1)
    value = compute_probability(logit)
    # The models were trained on factual questions; a fix need not resemble the problem report.
    is_on_topic = features["cited_similarity"] >= _MIN_TOPIC_SIMILARITY
    if value < 0.5 and is_on_topic and is_help_request(judge_input.question or ""):
        raise Abstention("The answer is on topic, but the local judge cannot tell if it helps.")
    reason = f"The answer {'addresses' if value >= 0.5 else 'does not address'} the question."
    return _build_score(value, reason, [])


def compute_relevance_features(judge_input: JudgeInput) -> RelevanceFeatures:
    question, answer = (
        _require_standalone_question(judge_input.question),
        _require_supported_text(judge_input.answer),
    )
    return relevance.compute_reply_features(question, answer, get_context_index(judge_input))


def _score_assertion(assertion: str, judge_input: JudgeInput) -> RawScore:
    if judge_input.answer is None:
        return RawScore(
            ScoreState.NOT_MEASURABLE, method=METHOD, reason="The answer was not captured."
        )
    if judge_input.answer.strip():
        _require_supported_text(judge_input.answer)
    claim = check_assertion(_require_supported_text(assertion), judge_input)
    is_supported = claim.verdict is ClaimLabel.SUPPORTED
    return _build_score(
        _get_support(claim), f"{'Holds' if is_supported else 'Fails'}: {assertion}", [claim]
    )


_METRIC_SCORERS = {
    Metric.CONTEXT_RECALL: _score_recall,
    Metric.FAITHFULNESS: _score_faithfulness,
    Metric.CORRECTNESS: _score_correctness,
    Metric.RESPONSE_RELEVANCE: _score_relevance,
}


def get_context_index(judge_input: JudgeInput) -> ContextIndex:
    # Exclude earlier user messages: they resemble the question and the reply but are no evidence.
    return _build_context_index(
        tuple(c for c in build_contexts_with_arguments(judge_input) if c.source != USER_SOURCE)
    )


@lru_cache(maxsize=8)
def _build_context_index(contexts: tuple[ContextPassage, ...]) -> ContextIndex:
    if sum(len(context.text) for context in contexts) > MAX_CONTEXT_CHARS:
        raise Abstention(f"The context is longer than {MAX_CONTEXT_CHARS:,} characters.")
    return ContextIndex(contexts)


def _require_supported_context(judge_input: JudgeInput) -> ContextIndex:
    context_index = get_context_index(judge_input)
    _require_supported_text(context_index.text[:MAX_TEXT_CHARS])
    return context_index


def _check_claims(
    classifier_name: str, claims: Sequence[ClaimText], judge_input: JudgeInput
) -> list[entailment.ClaimCheck]:
    claims = [claim for claim in claims if not is_yes_no_only(claim.text)]
    if not claims:
        raise Abstention("A bare yes or no can't be checked against the context.")
    if len(claims) > MAX_CLAIMS:
        raise Abstention(f"The text makes more than {MAX_CLAIMS} claims.")
    arguments = [json.dumps(call.arguments, ensure_ascii=False) for call in judge_input.tool_calls]
    earlier_messages = [c.text for c in judge_input.contexts or () if c.source == USER_SOURCE]
    input_text = "\n".join([*earlier_messages, judge_input.question or "", *arguments])
    grounding = GroundingContext.from_index(
        _require_supported_context(judge_input), judge_input.question or "", input_text
    )
    return entailment.check_claims(classifier_name, claims, grounding)


def _require_supported_text(text: str | None) -> str:
    if not text or not re.search(r"[^\W_]", text):
        raise Abstention("There are no words to judge.")
    if len(text) > MAX_TEXT_CHARS:
        raise Abstention(f"The text is longer than {MAX_TEXT_CHARS:,} characters.")
    if detect_language(text) is Language.OTHER:
        raise Abstention("The local judge reads English and Chinese only.")
    return text


def _require_standalone_question(message: str | None) -> str:
    """Return `message`, or abstain if it has no topic that the models can compare with a text."""
    message = _require_supported_text(message)
    if is_writing_task(message):
        raise Abstention("The local judge can't tell whether a writing task was carried out.")
    if not extract_terms(message) or (
        parse_yes_no(message) is not None and not re.search("[?？]", message)
    ):
        raise Abstention("The message can be judged only with the earlier turns.")
    return message


def _is_bare_yes_or_no(text: str) -> bool:
    return parse_yes_no(text) is not None and len(text.strip(" .!。！")) <= 4


def _get_support(claim: Claim) -> float:
    return claim.support or 0.0


def _compute_mean_support(claims: Sequence[Claim]) -> float:
    return sum(map(_get_support, claims)) / len(claims)


def _build_score(value: float, reason: str, claims: Sequence[Claim]) -> RawScore:
    return RawScore(ScoreState.SCORED, round(float(value), 4), False, METHOD, reason, tuple(claims))
