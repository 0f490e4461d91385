import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway_sdk.repetition import RepetitionDetector, find_repetition

PROSE = " ".join((Path(__file__).parents[2] / "LICENSE").read_text().split())


@pytest.mark.parametrize(
    "loop",
    ["I am sorry. " * 12, "我不知道。" * 30, "a" * 140, PROSE[:700] * 5, "\n" * 1100, "0, " * 400],
)
def test_loop_inside_prose_is_detected(loop):
    assert find_repetition(PROSE[1000:1500] + loop + PROSE[2000:2500])


@pytest.mark.parametrize(
    "text",
    [
        "",
        PROSE,
        "No, no, no, no, no!",
        "| a | b |\n|" + "-" * 200 + "|",
        json.dumps([0] * 100),
        json.dumps([{"id": number, "status": "delivered on time"} for number in range(200)]),
    ],
)
def test_text_without_loop_is_not_flagged(text):
    assert find_repetition(text) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab ", min_size=1, max_size=40), st.integers(1, 30), st.integers(1, 50))
def test_streaming_result_is_independent_of_chunk_size(unit, repeat_count, chunk_size):
    text = PROSE[:70] + unit * repeat_count + PROSE[70:100]
    detector = RepetitionDetector()
    results = (
        detector.feed(text[start : start + chunk_size]) for start in range(0, len(text), chunk_size)
    )
    assert (next(filter(None, results), None) or detector.finish()) == find_repetition(text)


def test_repeated_text_starts_at_word_boundary():
    assert sorted(find_repetition("It has been processed " * 9).split()) == [
        "It",
        "been",
        "has",
        "processed",
    ]
