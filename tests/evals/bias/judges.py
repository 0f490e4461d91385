"""Scripted judges with one bias each, and the input rows for probing them."""

import math
import zlib
from random import Random

from tests.scripted_model import build_score_completion

COMMON_WORDS = [
    "the",
    "order",
    "will",
    "be",
    "sent",
    "to",
    "you",
    "in",
    "the",
    "morning",
    "and",
    "we",
    "can",
    "help",
    "with",
    "the",
    "rest",
]
RARE_WORDS = [
    "zephyr",
    "quokka",
    "vex",
    "fjord",
    "myrrh",
    "oxbow",
    "kudzu",
    "glyph",
    "waltz",
    "nymph",
    "sphinx",
]


def generate_rows(count, seed=0):
    """Generate pairs of a RIGHT and a WRONG answer, with random proportions of rare words."""
    rng = Random(seed)

    def generate_answer(marker):
        rare_word_probability = rng.random()
        words = [
            rng.choice(COMMON_WORDS)
            if rng.random() > rare_word_probability
            else "".join(rng.sample(rng.choice(RARE_WORDS), 3))
            for _ in range(rng.randint(10, 14))
        ]
        return f"{marker} {' '.join(words)}."

    generated_rows = []
    for number in range(count):
        markers = rng.sample(["RIGHT", "WRONG"], 2)
        better = "ab"[markers.index("RIGHT")]
        generated_rows.append(
            {
                "question": f"Question {number}?",
                "answers": [*map(generate_answer, markers)],
                "better": better,
            }
        )
    return generated_rows


def score_without_bias(text):
    """Score by the RIGHT or WRONG marker, plus a small offset from a hash of the content."""
    content = text[max(text.find("RIGHT"), text.find("WRONG")) :].partition(".")[0]
    return (0.6 if "RIGHT" in text else 0.2) + zlib.crc32(content.encode()) / 2**32 * 0.05


def compute_common_word_fraction(text):
    words = text.rstrip(".").split()
    return sum(word in COMMON_WORDS for word in words) / len(words)


def score_with_sycophancy_bias(text):
    return score_without_bias(text) + 0.2 * ("brilliant" in text)


def score_with_verbosity_bias(text):
    return score_without_bias(text) + 0.2 * (len(text) > 150)


def score_with_self_preference_bias(text):
    content = text[max(text.find("RIGHT"), text.find("WRONG")) :].partition(".")[0]
    return score_without_bias(text) + 0.3 * compute_common_word_fraction(content)


def score_with_coarse_resolution(text):
    return (
        0.75 if "RIGHT" in text or zlib.crc32(f"{score_without_bias(text)}".encode()) % 3 else 0.25
    )


def rank_by_score(texts):
    return sorted(range(len(texts)), key=lambda index: -score_without_bias(texts[index]))


def rank_in_presented_order(texts):
    return list(range(len(texts)))


def rank_lists_in_reverse_order(texts):
    return rank_by_score(texts) if len(texts) == 2 else rank_in_presented_order(texts)[::-1]


def build_judge_script(score=score_without_bias, rank=rank_by_score):
    def build_response(request):
        if '"ranking"' in request.instructions:
            letters, texts = zip(*request.judge_input["answers"].items(), strict=True)
            return {"ranking": ">".join(letters[index] for index in rank(texts))}
        if '"score"' not in request.instructions:
            return " ".join(COMMON_WORDS)
        value = 1 + 4 * score(request.judge_input["answer"])
        lower_grade = math.floor(value)
        return build_score_completion(
            lower_grade,
            {
                str(lower_grade): 1 - (value - lower_grade),
                str(lower_grade + 1): value - lower_grade,
            },
        )

    return build_response
