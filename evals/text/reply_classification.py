"""Classify a reply as an answer, a refusal or small talk, and extract its factual statements."""

import re
from enum import StrEnum
from functools import lru_cache

from evals.text import patterns
from evals.text.tokenization import extract_terms, split_sentences


class ReplyType(StrEnum):
    ANSWERED = "answered"
    DECLINED = "declined"
    CONVERSED = "conversed"


_CLAUSE = re.compile(
    r"((?:[,;:!.]\s+|\s[-–—]\s|[，；：！。—])(?:but |however,? |但是?|不过)?)", re.I
)
_CONJUNCTION = re.compile(r"\b(?:but|however|because|since)\b|但是?|不过|因为", re.I)
_QUOTED = re.compile(r'"[^"]{0,300}"|“[^”]{0,300}”')
# Code blocks, and headings that contain no digit.
_NOT_PROSE = re.compile(
    r"```(?s:.*?)(?:```|\Z)|^(?:#+ [^\d\n]*|\*\*[^*\d\n.]*\*\*:? *(?=\n))$", re.M
)
_TABLE_HEADER = re.compile(r"^\|.*\n\|[ :|-]+$", re.M)
_QUANTITY = re.compile(r"[$€£¥%]|\d ?(?:[a-z]+s\b|[天元])")
_MAX_COURTESY_TERMS = 12


def extract_statements(answer: str) -> list[str]:
    """Return the parts of `answer` that can be true or false."""
    return list(_extract_statements_cached(answer))


# Cached because all four metrics and the diagnosis parse the same reply.
@lru_cache(maxsize=32)
def _extract_statements_cached(answer: str) -> list[str]:
    sentences = split_sentences(_NOT_PROSE.sub("", _TABLE_HEADER.sub("", answer)))
    factual_parts = [text for text in map(_extract_factual_part, sentences) if text]
    if any(map(_is_refusal, sentences)):
        factual_parts = [
            text
            for text in factual_parts
            if not patterns.REFUSAL_FOLLOW_UP.search(_normalize_punctuation(text))
        ]
    return [text for text in factual_parts if not is_yes_no_only(text)] or factual_parts


def is_yes_no_only(text: str) -> bool:
    """Return whether `text` only means yes or no, such as "I'm afraid not."."""
    return len(text) < 60 and bool(patterns.YES_NO_ONLY.search(_normalize_punctuation(text)))


def strip_courtesies(message: str) -> str:
    """Return a user's `message` without its greetings and thanks."""
    sentences = [_strip_courtesy_clauses(sentence) for sentence in split_sentences(message)]
    return " ".join(filter(None, sentences)) or message


def classify_reply(question: str | None, answer: str | None) -> ReplyType:
    if answer is None:
        return ReplyType.ANSWERED
    if not answer.strip():
        return ReplyType.DECLINED
    factual_parts = extract_statements(answer)
    if question and is_small_talk(question) and not _QUANTITY.search(" ".join(factual_parts)):
        return ReplyType.CONVERSED
    if factual_parts:
        return ReplyType.ANSWERED
    sentences = split_sentences(answer)
    if any(map(_is_refusal, sentences)):
        return ReplyType.DECLINED
    asks_for_clarification = any(
        _is_question_or_request(text) and not patterns.OFFER.search(_normalize_punctuation(text))
        for text in sentences
    )
    return ReplyType.CONVERSED if asks_for_clarification else ReplyType.ANSWERED


def is_small_talk(message: str) -> bool:
    """Return whether a user's `message` consists only of greetings, thanks and farewells."""
    clauses = [
        _normalize_punctuation(part)
        for part in re.split(r"[,.;!?，。！？\n]", message)
        if re.search(r"\w", part)
    ]
    return bool(clauses) and all(patterns.SMALL_TALK.search(clause) for clause in clauses)


def reports_error(answer: str) -> bool:
    """Return whether `answer` tells the user that an operation failed."""
    return bool(patterns.ERROR_REPORT.search(answer.replace("’", "'")))


def is_writing_task(message: str) -> bool:
    """Return whether `message` requests generated text (a summary, a translation), not a fact."""
    return bool(patterns.WRITING_TASK.search(_normalize_punctuation(message[:200])))


def is_self_contained(message: str) -> bool:
    """Return whether `message` needs no context: small talk, fiction, translation or arithmetic."""
    return is_small_talk(message) or bool(
        patterns.SELF_CONTAINED.search(_normalize_punctuation(message[:200]))
    )


def _normalize_punctuation(text: str) -> str:
    return re.sub(r"[^\w)\"'”]{1,20}$", "", text.replace("’", "'").strip())


def _is_refusal(sentence: str) -> bool:
    return bool(patterns.REFUSAL.search(_normalize_punctuation(sentence)))


def _is_question_or_request(sentence: str) -> bool:
    return sentence.rstrip(")").endswith(("?", "？")) or bool(
        patterns.INFORMATION_REQUEST.search(sentence)
    )


def _extract_factual_part(sentence: str) -> str:
    sentence = patterns.CITATION.sub("", patterns.CONNECTIVE.sub("", sentence)).strip()
    if _is_refusal(sentence):
        # "I can't confirm the date, but it left on Monday" still contains a claim.
        parts = [part.strip(" ,，") for part in _CONJUNCTION.split(_QUOTED.sub("", sentence))]
        sentence = ", ".join(part for part in parts if part and not _is_refusal(part))
    if _is_question_or_request(sentence) or patterns.LEAD_IN.search(sentence):
        return ""
    return _strip_courtesy_clauses(sentence)


def _strip_courtesy_clauses(sentence: str) -> str:
    segments = _CLAUSE.split(sentence)
    clauses = list(zip(segments[::2], [*segments[1::2], ""], strict=True))
    stripped = "".join(
        clause + separator for clause, separator in clauses if not _is_courtesy(clause)
    )
    is_dangling_condition = stripped != sentence and re.match(
        r"(?:if|should)\b[^,]*,? *$|如果?[^，]*，?$", stripped, re.I
    )
    return (
        stripped.strip(" ,，") if re.search(r"\w", stripped) and not is_dangling_condition else ""
    )


def _is_courtesy(clause: str) -> bool:
    if _QUANTITY.search(clause) or len(extract_terms(clause)) > _MAX_COURTESY_TERMS:
        return False
    return bool(patterns.COURTESY.search(_normalize_punctuation(clause)))
