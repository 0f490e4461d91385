"""Tokenize text for the search index. Postgres's own parser cannot tokenize Chinese."""

import re
import unicodedata

# Scripts written without spaces: Thai, Lao, Khmer, kana, Han and (for its particles) Hangul.
UNSPACED_SCRIPT_RANGES = (
    "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
)
ASCII_WORD = re.compile(r"[a-z0-9]{1,64}")
SPACED_WORD = re.compile(rf"[^\W_{UNSPACED_SCRIPT_RANGES}]{{1,64}}")
UNSPACED_RUN = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]+")
MIN_PREFIX_LENGTH = 4


def normalize_text(text: str) -> str:
    """Case-fold `text` and convert full-width characters to their NFKC forms."""
    return unicodedata.normalize("NFKC", text).casefold()


def build_tsvector_text(text: str) -> str:
    """Return `text` as `tsvector` input: its words, and character bigrams for unspaced scripts."""
    if text.isascii():
        return " ".join(set(ASCII_WORD.findall(text.lower())))
    text = normalize_text(text)
    words = set(SPACED_WORD.findall(text))
    for run in UNSPACED_RUN.findall(text):
        words.update(run[index : index + 2] for index in range(len(run)))
    return " ".join(words)


def build_tsquery_text(text: str) -> str:
    """Return a `tsquery` that requires every word of `text`, or "" if it has no words."""
    text = normalize_text(text)
    terms = [
        f"{word}:*" if word.isalpha() and len(word) >= MIN_PREFIX_LENGTH else word
        for word in SPACED_WORD.findall(text)
    ]
    for run in UNSPACED_RUN.findall(text):
        terms += [run[index : index + 2] for index in range(len(run) - 1)] or [f"{run}:*"]
    return " & ".join(dict.fromkeys(terms))
