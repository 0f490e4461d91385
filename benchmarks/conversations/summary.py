"""Count the verdicts of replayed conversations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.stats import binomtest

# The response of `GET /api/v1/traces/{trace_id}`.
type Turn = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    conversation_count: int
    # Conversations with at least one failing turn, and Wilson's 95% interval of their fraction.
    flagged_count: int
    flagged_interval: tuple[float, float]
    turn_count: int
    failing_turn_count: int
    # Turns whose verdict is neither pass nor fail.
    unjudged_turn_count: int
    # Turns with at least one score in that state.
    not_sampled_turn_count: int
    judge_error_turn_count: int
    # Failing turns by diagnosis or, without one, by the evaluator that failed them.
    causes: dict[str, int]


def compute_interval(successes: int, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    low, high = binomtest(successes, count).proportion_ci(method="wilson")
    return float(low), float(high)


def list_failing_turns(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn["verdict"] == "fail"]


def count_turns_with_state(turns: Sequence[Turn], state: str) -> int:
    return sum(any(score["state"] == state for score in turn["scores"].values()) for turn in turns)


def summarize_conversations(conversations: Sequence[Sequence[Turn]]) -> Summary:
    turns = [turn for conversation in conversations for turn in conversation]
    failing_turns = list_failing_turns(turns)
    flagged_count = sum(bool(list_failing_turns(conversation)) for conversation in conversations)
    return Summary(
        conversation_count=len(conversations),
        flagged_count=flagged_count,
        flagged_interval=compute_interval(flagged_count, len(conversations)),
        turn_count=len(turns),
        failing_turn_count=len(failing_turns),
        unjudged_turn_count=sum(turn["verdict"] not in ("pass", "fail") for turn in turns),
        not_sampled_turn_count=count_turns_with_state(turns, "not_sampled"),
        judge_error_turn_count=count_turns_with_state(turns, "judge_error"),
        causes=dict(Counter(turn["cause"] for turn in failing_turns).most_common()),
    )
