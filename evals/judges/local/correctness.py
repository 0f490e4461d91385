"""Score an answer's correctness against its reference. The context is not used."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from evals.core.types import Claim, ClaimLabel
from evals.judges.local.claims import extract_claims
from evals.judges.local.classifier import (
    Features,
    Prediction,
    compute_coverage,
    compute_logit,
    compute_probability,
)
from evals.judges.local.context_index import extract_relevant_part
from evals.judges.local.relevance import shorten_question
from evals.judges.local.runtime import inference
from evals.text import entities
from evals.text.questions import extract_short_answer, parse_yes_no, strip_denial
from evals.text.reply_classification import extract_statements
from evals.text.tokenization import extract_terms, fold_text

_MAX_ALTERNATIVES = 3
_ESCALATION_RANGE = (-2.5, 2.0)
_MAX_HYPOTHESIS_CHARS = 500
_STRONG_CONTRADICTION_LOGIT = 2.0
_ALTERNATIVE_SEPARATOR = re.compile(
    r" / |(?<=[^\s/:]{3})/(?=[^\s/]{3})(?<!\d/)|(?<=\d{4})/(?=\d{4}|[^\W\d])"
)


@dataclass(frozen=True, slots=True)
class ReferenceComparison:
    """An answer compared with one alternative of the reference.

    `classifier_name` is "matches_phrase" for a short reference ("Paris"), else "matches_prose".
    """

    classifier_name: str
    reference: str
    answer: str
    features: Features
    prediction: Prediction

    def to_claim(self) -> Claim:
        support = compute_probability(self.prediction.compute_final_logit())
        # Lexical overlap must not outweigh a strong contradiction, as between "can" and "cannot".
        contradiction_logit = min(self.features["contradicted"], self.features["contradicted_back"])
        if (
            self.classifier_name == "matches_prose"
            and contradiction_logit > _STRONG_CONTRADICTION_LOGIT
        ):
            support = min(support, compute_probability(-contradiction_logit))
        is_contradicted = self.features["contradicted"] or self.features["other_value"]
        verdict = ClaimLabel.CONTRADICTED if is_contradicted else ClaimLabel.UNSUPPORTED
        verdict = ClaimLabel.SUPPORTED if support >= 0.5 else verdict
        return Claim(self.reference, verdict, round(support, 4), self.answer, "answer")


def split_alternatives(question: str, reference: str) -> list[str]:
    """Return the alternatives in a short `reference` ("NYC / New York"), or [] if it is prose."""
    parts = [reference] if "://" in reference else _ALTERNATIVE_SEPARATOR.split(reference)
    phrases = [extract_short_answer(question, part) for part in parts if part.strip()]
    return [phrase for phrase in phrases if phrase] if any(phrases) else []


def compare_with_reference(question: str, answer: str, reference: str) -> list[ReferenceComparison]:
    """Compare `answer` with the likeliest alternatives in `reference`. One match is enough."""
    asserted_text = " ".join(map(strip_denial, extract_statements(answer) or [answer]))
    answer_terms = set(extract_terms(asserted_text))
    phrases = split_alternatives(question, reference)
    phrases.sort(key=lambda phrase: -compute_coverage(set(extract_terms(phrase)), answer_terms))
    classifier_name = "matches_phrase" if phrases else "matches_prose"
    return [
        _compare_with_alternative(classifier_name, question, answer, asserted_text, alternative)
        for alternative in phrases[:_MAX_ALTERNATIVES] or [reference]
    ]


def select_best_comparison(comparisons: list[ReferenceComparison]) -> ReferenceComparison:
    return max(comparisons, key=lambda comparison: comparison.prediction.logit)


def _compare_with_alternative(
    classifier_name: str, question: str, answer: str, asserted_text: str, alternative: str
) -> ReferenceComparison:
    asserted_text = extract_relevant_part(asserted_text, f"{question} {alternative}")
    reference_claims = [claim.hypothesis for claim in extract_claims(alternative, question)] or [
        alternative
    ]
    claims = [claim.hypothesis for claim in extract_claims(asserted_text, question)] or [
        asserted_text
    ]
    # A correct answer may say more than the reference, so only its closest claim must be entailed.
    closest_claim = max(
        claims,
        key=lambda claim: len(
            set(extract_terms(claim)) & set(extract_terms(" ".join(reference_claims)))
        ),
    )
    pairs = [(" ".join(claims), hypothesis) for hypothesis in reference_claims]
    *forward, backward = inference.infer_entailment(
        [*pairs, (extract_relevant_part(" ".join(reference_claims), closest_claim), closest_claim)]
    )
    features = {
        "entailed": sum(logits.entailed for logits in forward) / len(forward),
        "best_entailed": max(logits.entailed for logits in forward),
        "entailed_back": backward.entailed,
        "contradicted": max(*(logits.contradicted for logits in forward), 0),
        "contradicted_back": max(backward.contradicted, 0),
        "opposite": {parse_yes_no(answer), parse_yes_no(alternative)} == {True, False},
        "similarity": inference.compute_similarity(asserted_text, alternative),
        **_compute_lexical_features(question, asserted_text, alternative),
    }
    premise = f"Question: {shorten_question(question)}\nAnswer: {asserted_text}"
    hypothesis = " ".join(reference_claims)[:_MAX_HYPOTHESIS_CHARS]
    prediction = Prediction(
        "matches", compute_logit(classifier_name, features), premise, hypothesis, _ESCALATION_RANGE
    )
    return ReferenceComparison(classifier_name, alternative, asserted_text, features, prediction)


def _compute_lexical_features(question: str, answer: str, reference: str) -> Features:
    reference = re.sub(r"\([^()]*\)", "", reference).strip() or reference
    answer, reference = entities.normalize_values(answer), entities.normalize_values(reference)
    question_terms, answer_terms, reference_terms = (
        set(extract_terms(text)) for text in (question, answer, reference)
    )
    new_terms = (reference_terms - question_terms) or reference_terms
    expected_values = entities.extract_values(reference) - entities.extract_values(question)
    missing_values = expected_values - entities.extract_implied_values(answer)
    extra_values = entities.extract_values(answer) - entities.extract_implied_values(
        f"{question} {reference}"
    )
    folded_answer, folded_reference = (
        re.sub(r"\W", "", fold_text(text)) for text in (answer, reference)
    )
    longest_match = SequenceMatcher(
        None, folded_answer, folded_reference[:400], False
    ).find_longest_match()
    return {
        "terms_given": compute_coverage(new_terms, answer_terms)
        if new_terms
        else folded_reference in folded_answer,
        "all_terms_given": bool(new_terms) and new_terms <= answer_terms,
        "terms_expected": compute_coverage(answer_terms - question_terms, reference_terms)
        if answer_terms - question_terms
        else 0.0,
        "spelling": longest_match.size / max(len(folded_reference[:400]), 1),
        "values_given": bool(expected_values) and not missing_values,
        "some_values_given": len(expected_values - missing_values) / max(len(expected_values), 1),
        "value_missing": bool(missing_values) and missing_values == expected_values,
        "other_value": bool(missing_values and extra_values),
        "only_other_values": bool(
            extra_values and expected_values and missing_values == expected_values
        ),
        "other_name": bool(
            entities.extract_names(reference) - answer_terms
            and entities.extract_names(answer) - reference_terms - question_terms
        ),
    }
