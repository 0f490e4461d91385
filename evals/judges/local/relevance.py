"""Compute the features for response relevance, and for context recall without a reference."""

import re
from dataclasses import dataclass

from evals.core.types import ContextPassage
from evals.judges.local.classifier import Features, Prediction, compute_coverage, compute_logit
from evals.judges.local.context_index import (
    ContextIndex,
    ContextWindow,
    estimate_tokens,
    extract_relevant_part,
)
from evals.judges.local.runtime import inference
from evals.text.questions import (
    build_presupposition,
    build_statement,
    extract_last_question,
    extract_short_answer,
    has_new_number,
    has_unrequested_number,
    is_numeric_question,
    is_open_question,
    is_personal_question,
    is_question,
    parse_yes_no,
    strip_denial,
)
from evals.text.reply_classification import extract_statements, is_yes_no_only, strip_courtesies
from evals.text.tokenization import Language, detect_language, extract_terms, split_sentences

_MAX_SOURCE_SENTENCES = 2
_REPLY_TOKENS = 120
_PASSAGE_TOKENS = 380
_MAX_RANKED_PASSAGES = 6
_MAX_QUESTION_TOKENS = 100
_ESCALATION_RANGES = {"relevant": (-3.0, 1.0), "answerable": (-2.0, 2.0)}
_RELEVANCE_HYPOTHESIS = "The reply gives what the question asks for."
_LEADING_PRONOUN = re.compile(r"(?:it|they|that|this|he|she)\b|[它他她这]", re.I)


@dataclass(frozen=True, slots=True)
class RelevanceFeatures:
    """The features of a question and a text.

    `classifier_name` ends in "_unranked" for non-English text, which the ranker does not support.
    """

    classifier_name: str
    features: Features
    premise: str
    hypothesis: str

    @property
    def prediction(self) -> Prediction:
        logit = compute_logit(self.classifier_name, self.features)
        classifier_name = self.classifier_name.removesuffix("_unranked")
        return Prediction(
            classifier_name,
            logit,
            self.premise,
            self.hypothesis,
            _ESCALATION_RANGES[classifier_name],
        )


def compute_reply_features(
    question: str, answer: str, context_index: ContextIndex
) -> RelevanceFeatures:
    question = shorten_question(question)
    asserted_text = " ".join(map(strip_denial, extract_statements(answer))) or answer
    phrase = extract_short_answer(question, asserted_text)
    # If the message is a command, any remark combined with it would repeat all of its terms.
    is_remark = not is_question(question) and len((phrase or "").split()) > 2
    is_short_answer = is_open_question(question) or (parse_yes_no(answer) is None and not is_remark)
    reply = build_statement(question, phrase) if phrase and is_short_answer else asserted_text
    reply = extract_relevant_part(reply, question, _REPLY_TOKENS)
    question_terms, reply_terms = set(extract_terms(question)), set(extract_terms(reply))
    sources = [
        window.best_sentence
        for sentence in split_sentences(asserted_text)[:_MAX_SOURCE_SENTENCES]
        for window in context_index.find_windows(sentence, token_budget=0, limit=1)
        if compute_coverage(set(extract_terms(sentence)), window.best_sentence.terms) >= 0.3
    ]
    reply_and_source_terms = reply_terms.union(*(source.terms for source in sources))
    features = {
        "presupposed": _compute_presupposition_logit(question, reply),
        "open_question": is_open_question(question),
        "personal": is_personal_question(question),
        "terms_echoed": compute_coverage(question_terms, reply_terms),
        # A relevant reply may use other terms, but then its source sentence has the question's.
        "terms_passed_over": 1
        - compute_coverage(question_terms & context_index.terms, reply_and_source_terms),
        "wanted_number": is_numeric_question(question) and has_new_number(question, reply),
        "no_number": is_numeric_question(question) and not has_new_number(question, reply),
        "refers_back": bool(_LEADING_PRONOUN.match(asserted_text)),
        "bare_phrase": reply != asserted_text,
        "unasked_number": has_unrequested_number(question, reply),
        "yes_or_no": _starts_with_yes_or_no(answer) and not is_open_question(question),
        "from_record": any(source.is_record for source in sources),
    }
    # "It's covered for five years" has an identifiable topic only beside its source sentence.
    source_text = " ".join(dict.fromkeys(f"{source.title} {source.text}" for source in sources))
    similarities = [
        inference.compute_similarity(question, text)
        for text in (reply, f"{source_text} {reply}".strip())
    ]
    features |= {"similarity": similarities[0], "cited_similarity": max(similarities)}
    full_reply = extract_relevant_part(" ".join(extract_statements(answer)) or answer, question)
    pair = (f"Question: {question}\nReply: {full_reply}", _RELEVANCE_HYPOTHESIS)
    if not _is_english(question, reply):
        return RelevanceFeatures("relevant_unranked", features, *pair)
    return RelevanceFeatures(
        "relevant", features | {"rank": inference.rank_passages(question, [reply])[0]}, *pair
    )


def compute_context_features(
    question: str, context_index: ContextIndex
) -> tuple[RelevanceFeatures, ContextWindow]:
    """Return the answerability features, and the passage likeliest to answer `question`."""
    question = shorten_question(question)
    windows = context_index.find_passages(question, _PASSAGE_TOKENS, _MAX_RANKED_PASSAGES)
    is_english = _is_english(question, context_index.text)
    rank_logits = (
        inference.rank_passages(question, [window.text for window in windows])
        if is_english
        else [0.0]
    )
    best_passage = windows[rank_logits.index(max(rank_logits))]
    focus_window = (
        ContextIndex([ContextPassage(best_passage.text)]) if is_english else context_index
    ).find_windows(question, 110, 1)[0]
    # Also score the body alone, because a title can match `question` when its passage does not.
    body = (
        best_passage.text.removeprefix(best_passage.best_sentence.title).lstrip(":： ")
        or best_passage.text
    )
    question_terms = set(extract_terms(question))
    features = {
        "presupposed": _compute_presupposition_logit(question, focus_window.text),
        "open_question": is_open_question(question),
        "personal": is_personal_question(question),
        "terms_echoed_anywhere": compute_coverage(question_terms, context_index.terms),
        "terms_nearby": compute_coverage(question_terms, set(extract_terms(focus_window.text))),
        "no_number": is_numeric_question(question)
        and not has_new_number(question, focus_window.text),
        "record": focus_window.best_sentence.is_record or best_passage.best_sentence.is_record,
        "similarity": inference.compute_similarity(question, best_passage.text),
        "body_similarity": inference.compute_similarity(question, body),
        "focus_similarity": inference.compute_similarity(question, focus_window.text),
    }
    pair = (best_passage.text, f"The text answers the question: {question}")
    if not is_english:
        return RelevanceFeatures("answerable_unranked", features, *pair), focus_window
    focus_rank, body_rank = inference.rank_passages(question, [focus_window.text, body])
    features |= {"focus_rank": focus_rank, "body_rank": body_rank}
    return RelevanceFeatures("answerable", features, *pair), best_passage


def _compute_presupposition_logit(question: str, text: str) -> float:
    if not is_open_question(question):
        return 0.0
    return inference.infer_entailment([(text, build_presupposition(question))])[0].entailed


def _starts_with_yes_or_no(answer: str) -> bool:
    first_sentences = split_sentences(strip_courtesies(answer))[:1]
    return any(parse_yes_no(text) is not None or is_yes_no_only(text) for text in first_sentences)


def shorten_question(message: str) -> str:
    """Strip courtesies from `message`, and keep only its last question if it is still too long."""
    message = strip_courtesies(message)
    return (
        message
        if estimate_tokens(message) <= _MAX_QUESTION_TOKENS
        else extract_last_question(message)
    )


def _is_english(*texts: str) -> bool:
    return all(detect_language(text) is Language.ENGLISH for text in texts)
