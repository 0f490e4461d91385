"""Split an answer into segments, so that each judged claim can be highlighted in place."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class AnswerSegment(NamedTuple):
    text: str
    verdict: str = ""
    claim_number: int = 0  # 1-based; 0 for text outside any claim


def segment_answer(answer: str, claims: Sequence[Mapping[str, Any]]) -> list[AnswerSegment]:
    """Split `answer` at the boundaries of `claims`.

    A claim that the judge reworded has no match in `answer`, so the page only lists it below.
    """
    ranges: list[tuple[int, int, int]] = []
    offset = 0
    for claim_number, claim in enumerate(claims, start=1):
        text = claim["text"].strip()
        start = answer.find(text, offset)
        if start < 0:
            start = answer.find(text)
        if text and start >= 0:
            offset = start + len(text)
            ranges.append((start, offset, claim_number))
    segments, offset = [], 0
    for start, end, claim_number in sorted(ranges):
        if start >= offset:
            verdict = claims[claim_number - 1]["verdict"]
            segments += [
                AnswerSegment(answer[offset:start]),
                AnswerSegment(answer[start:end], verdict, claim_number),
            ]
            offset = end
    return [segment for segment in (*segments, AnswerSegment(answer[offset:])) if segment.text]
