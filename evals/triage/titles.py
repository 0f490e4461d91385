"""Build titles for failure modes, without a language model."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from textwrap import shorten

from evals.text.tokenization import HAN_RANGE, STOP_WORDS, has_chinese
from evals.triage.clustering import normalize_error_message

# Causes other than diagnoses: the run crashed, another evaluator failed it, or a thumbs-down.
CRASH = "crash"
FAILED_CHECK = "failed_check"
THUMBS_DOWN = "thumbs_down"

MAX_TITLE_CHARS = 200

# For each cause: the title template with the failing step, and the title without a step.
_TITLE_TEMPLATES = {
    "retrieval_miss": ("{step} misses the passage needed", "Retrieval misses the passage needed"),
    "hallucination": (
        "The {agent} agent makes unsupported claims",
        "The agent makes unsupported claims",
    ),
    "lucky_guess": (
        "The {agent} agent is right without evidence",
        "The agent is right without evidence",
    ),
    "reasoning_error": (
        "The {agent} agent answers wrongly from the right passages",
        "The agent answers wrongly from the right passages",
    ),
    "off_topic": (
        "The {agent} agent does not answer the question",
        "The agent does not answer the question",
    ),
    "refusal": (
        "The {agent} agent declines what it could answer",
        "The agent declines what it could answer",
    ),
    "undetermined": (
        "The {agent} agent answers wrongly, cause unknown",
        "Wrong answers, cause unknown",
    ),
    "tool_failure": ("{step} fails", "A tool fails"),
    "loop": ("The agent loops on {step}", "The agent repeats itself"),
    CRASH: ("The run crashes in {step}", "The run crashes"),
    FAILED_CHECK: ("Answers fail the {step} check", "Answers fail a check"),
    THUMBS_DOWN: ("", "Users give a thumbs-down"),
}
_TITLE_STOP_WORDS = STOP_WORDS | frozenset(
    """again anyone can't don't get give got hello help hey hi i'd i'm i've it's know like long
    go make must need no not show take still tell thank thanks use want way what's""".split()  # noqa: SIM905
)
_HAN_STOP_WORDS = re.compile(
    "怎么样?|如何|什么|可以|请问|多少|是否|一下|需要|[的了吗呢我你是在有能要吧]"
)
_WORD = re.compile(rf"[{HAN_RANGE}]+|[^\W\d_{HAN_RANGE}]+(?:['-][^\W\d_]+)*|\S")


def format_cause(cause: str) -> str:
    return "Thumbs-down" if cause == THUMBS_DOWN else cause.replace("_", " ").capitalize()


def build_general_title(cause: str, step: str) -> str:
    with_step, without_step = _TITLE_TEMPLATES[cause]
    agent = re.sub(r"(?i)[ _-]?agent$", "", step)
    return with_step.format(step=step, agent=agent) if agent and with_step else without_step


def build_error_title(cause: str, step: str, message: str) -> str:
    return f"{build_general_title(cause, step)}: {_truncate_at_word(message, 70)}"[:MAX_TITLE_CHARS]


def build_topic_title(
    cause: str, step: str, questions: Sequence[str], passing_questions: Sequence[str]
) -> str:
    """Build a title from phrases that are common in `questions` and rare in `passing_questions`."""
    *first, last = [
        f"“{phrase}”" for phrase in select_key_phrases(questions, passing_questions)
    ] or ["one topic"]
    topic = f"{', '.join(first)} or {last}" if first else last
    return f"{build_general_title(cause, step)}, on questions about {topic}"[:MAX_TITLE_CHARS]


def select_key_phrases(questions: Sequence[str], passing_questions: Sequence[str]) -> list[str]:
    """Greedily select up to three phrases, each covering `questions` that earlier ones do not."""
    uncovered = [_extract_ngrams(question) for question in questions]
    passing_counts = Counter(
        phrase for question in passing_questions for phrase in _extract_ngrams(question)
    )
    selected: list[str] = []
    while len(selected) < 3 and len(uncovered) * 3 > len(questions):
        scores = {
            phrase: (
                count / len(questions) - 2 * passing_counts[phrase] / max(len(passing_questions), 1)
            )
            * _count_words(phrase) ** 0.7
            for phrase, count in Counter(chain.from_iterable(uncovered)).items()
            if count > 1
        }
        best = max(sorted(scores), key=scores.__getitem__, default=None)
        if best is None or scores[best] <= 0:
            break
        selected.append(best)
        uncovered = [phrases for phrases in uncovered if best not in phrases]
    return selected


def _count_words(phrase: str) -> float:
    return len(phrase) / 2 if has_chinese(phrase) else len(phrase.split())


def _extract_ngrams(text: str) -> set[str]:
    words = _WORD.findall(normalize_error_message(text).lower().replace("’", "'"))
    phrases: set[str] = set()
    run: list[str] = []
    for word in words:
        if has_chinese(word):
            for part in _HAN_STOP_WORDS.split(word):
                phrases.update(
                    part[offset : offset + size]
                    for size in (2, 3, 4)
                    for offset in range(len(part) - size + 1)
                )
        is_content_word = len(word) > 1 and word not in _TITLE_STOP_WORDS and not has_chinese(word)
        run = [*run[-2:], word] if is_content_word else []
        phrases.update(" ".join(run[start:]) for start in range(len(run)))
    return phrases


def _truncate_at_word(text: str, limit: int) -> str:
    shortened = shorten(text, limit, placeholder="…")
    return shortened.replace("……", "…") if len(shortened) > 1 else text[:limit]
