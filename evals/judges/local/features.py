"""Compute the first-stage classifier's NLI and lexical features for each claim."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evals.judges.local.claims import ClaimText
from evals.judges.local.classifier import Features, compute_coverage
from evals.judges.local.context_index import ContextIndex, ContextWindow, estimate_tokens
from evals.judges.local.runtime import inference
from evals.text import entities
from evals.text.questions import strip_denial
from evals.text.tokenization import detect_language, extract_terms, has_chinese

CONFIDENT_LOGIT = 2.0
_PASSAGE_TOKENS = 300
_MIN_SHARED_TERMS = 3
# Replies paraphrase a policy's "customers may" as "you can", which the models score too low.
_TO_CUSTOMER = re.compile(r"\b(?:you|your|we|our)\b|^I(?:'ve| have) \w+ed\b|您|我们", re.I)
# Term search cannot rank windows across languages, so more of them are evaluated.
_CROSS_LINGUAL_WINDOW_COUNT = 8


@dataclass(frozen=True, slots=True)
class ClaimFeatures:
    statement: ClaimText
    window: ContextWindow
    inferences: list[inference.EntailmentLogits]
    features: Features
    is_cross_lingual: bool


def compute_claim_features(
    claims: Sequence[ClaimText], grounding: GroundingContext
) -> list[ClaimFeatures]:
    """Compute each claim's features from its best window, and from others while it is uncertain."""
    context_index = grounding.context_index
    language = detect_language(context_index.text)
    cross_lingual_flags = [
        detect_language(claim.hypothesis) is not language
        and compute_coverage(set(extract_terms(claim.hypothesis)), context_index.terms) < 0.5
        for claim in claims
    ]
    windows = [
        _select_windows(claim.hypothesis, context_index, grounding.question, is_cross_lingual)
        for claim, is_cross_lingual in zip(claims, cross_lingual_flags, strict=True)
    ]
    return [
        _build_claim_features(
            claim, results, grounding, is_cross_lingual=is_cross_lingual, claim_count=len(claims)
        )
        for claim, results, is_cross_lingual in zip(
            claims, _infer_over_windows(claims, windows), cross_lingual_flags, strict=True
        )
    ]


def _build_claim_features(
    claim: ClaimText,
    results: list[_WindowInference],
    grounding: GroundingContext,
    *,
    is_cross_lingual: bool,
    claim_count: int,
) -> ClaimFeatures:
    # A lower-ranked window replaces the first only if it entails the claim.
    best = max(results, key=lambda result: max(result.logits.entailed, 0))
    features = {
        **_compute_nli_features(best, results),
        **_compute_lexical_features(claim, best.window, grounding),
        "other_value": _has_conflicting_value(claim.hypothesis, grounding.context_index),
        "distant_answer": claim_count == 1
        and _compute_answer_distance(
            claim.hypothesis, grounding.input_text, grounding.context_index
        ),
        "claims": math.log(claim_count),
    }
    inferences = [result.logits for result in results]
    return ClaimFeatures(claim, best.window, inferences, features, is_cross_lingual)


def _select_windows(
    claim: str, context_index: ContextIndex, question: str, is_cross_lingual: bool
) -> list[ContextWindow]:
    token_budget = min(40 + 3 * estimate_tokens(claim), 170)
    if is_cross_lingual:
        return context_index.find_windows(claim, token_budget, _CROSS_LINGUAL_WINDOW_COUNT)
    first, *others = context_index.find_windows(claim, token_budget, 2)
    claim_terms = set(extract_terms(claim))
    if len(claim_terms & first.best_sentence.terms) < _MIN_SHARED_TERMS:
        first, *others = context_index.find_windows(claim, token_budget, 2, topic=question)
    if compute_coverage(claim_terms, context_index.terms) < 0.3:
        return [first]
    other_candidates = [
        window
        for window in others
        if compute_coverage(claim_terms, set(extract_terms(window.text))) >= 0.6
    ]
    if not (first.best_sentence.is_record or has_chinese(claim)):
        # If the prediction stays uncertain, the second stage uses a wider window.
        return [first, *other_candidates]
    # Similar records appear to contradict each other, so the best one is also evaluated alone.
    second = context_index.build_surrounding_window(
        first.best_sentence, 0 if first.best_sentence.is_record else token_budget + 70
    )
    candidates = [first, second, *other_candidates]
    return list({window.text: window for window in candidates}.values())


class _WindowInference(NamedTuple):
    window: ContextWindow
    logits: inference.EntailmentLogits


def _infer_over_windows(
    claims: Sequence[ClaimText], windows: Sequence[list[ContextWindow]]
) -> list[list[_WindowInference]]:
    """Run NLI in rounds. Each round batches the next window of every claim still uncertain."""
    results: list[list[_WindowInference]] = [[] for _ in claims]
    for window_index in range(max(map(len, windows))):
        uncertain_indexes = [
            index
            for index, claim_results in enumerate(results)
            if window_index < len(windows[index])
            and all(r.logits.entailed < CONFIDENT_LOGIT for r in claim_results)
        ]
        pairs = [
            (windows[index][window_index].text, claims[index].hypothesis)
            for index in uncertain_indexes
        ]
        for index, logits in zip(uncertain_indexes, inference.infer_entailment(pairs), strict=True):
            results[index].append(_WindowInference(windows[index][window_index], logits))
    return results


@dataclass(frozen=True, slots=True)
class GroundingContext:
    """The content that a reply may repeat.

    That is `context_index`, plus `input_text`: the user's messages and the tool call arguments.
    """

    context_index: ContextIndex
    question: str
    input_text: str
    terms: set[str]
    values: set[object]

    @classmethod
    def from_index(
        cls, context_index: ContextIndex, question: str, input_text: str
    ) -> GroundingContext:
        input_text = entities.normalize_values(input_text)
        text = f"{context_index.text}\n{input_text}"
        return cls(
            context_index,
            question,
            input_text,
            set(extract_terms(text)),
            entities.extract_implied_values(text),
        )


def _has_conflicting_value(claim: str, context_index: ContextIndex) -> bool:
    """Return whether the sentence that best matches the words of `claim` has different values."""
    text_without_digits = re.sub(r"\d", " ", claim)
    sentence = context_index.find_windows(text_without_digits, token_budget=0, limit=1)[
        0
    ].best_sentence
    claim_values, sentence_values = (
        entities.extract_values(claim),
        entities.extract_implied_values(sentence.text),
    )
    is_same_subject = (
        compute_coverage(set(extract_terms(text_without_digits)), sentence.terms) >= 0.6
    )
    return is_same_subject and bool(
        claim_values - sentence_values and entities.extract_values(sentence.text) - claim_values
    )


def _compute_answer_distance(claim: str, question: str, context_index: ContextIndex) -> float:
    """Return how much better any sentence covers `question` than one containing the answer does."""
    claim_terms = set(extract_terms(claim))
    question_terms = claim_terms & set(extract_terms(question))
    answer_terms = claim_terms - question_terms
    if len(question_terms) < 2 or not answer_terms:
        return 0.0
    coverages = [
        (
            compute_coverage(question_terms, sentence.terms),
            compute_coverage(answer_terms, sentence.terms) >= 0.5,
        )
        for sentence in context_index.sentences
    ]
    return max(coverages)[0] - max(
        (coverage for coverage, has_answer in coverages if has_answer), default=0.0
    )


def _compute_nli_features(best: _WindowInference, results: Sequence[_WindowInference]) -> Features:
    entailed = [result.logits.entailed for result in results]
    return {
        "entailed": max(entailed),
        "entailed_at_first": entailed[0],
        "surely_entailed": max(max(entailed) - CONFIDENT_LOGIT, 0),
        "contradicted": max(best.logits.contradicted, 0),
    }


def _compute_lexical_features(
    claim: ClaimText, window: ContextWindow, grounding: GroundingContext
) -> Features:
    claim_terms = set(extract_terms(claim.hypothesis))
    original_terms = set(extract_terms(strip_denial(claim.text))) & claim_terms
    new_terms = claim_terms - set(extract_terms(grounding.question))
    claim_values = entities.extract_values(claim.hypothesis)
    passage = grounding.context_index.build_surrounding_window(
        window.best_sentence, _PASSAGE_TOKENS
    ).text
    return {
        "terms_known": compute_coverage(original_terms, grounding.terms),
        "terms_in_passage": compute_coverage(claim_terms, set(extract_terms(passage))),
        "terms_in_window": compute_coverage(claim_terms, set(extract_terms(window.text))),
        "terms_in_sentence": compute_coverage(claim_terms, window.best_sentence.terms),
        "news_in_passage": compute_coverage(new_terms, set(extract_terms(passage))),
        "new_terms": math.log1p(len(original_terms - grounding.terms)),
        "new_value": bool(claim_values - grounding.values),
        "distant_value": bool(
            claim_values & grounding.values - entities.extract_implied_values(passage)
        ),
        "new_name": bool(entities.extract_names(claim.hypothesis) - grounding.terms),
        "length": math.log1p(len(claim_terms)),
        "to_customer": bool(_TO_CUSTOMER.search(claim.text)),
        "record": window.best_sentence.is_record,
    }
