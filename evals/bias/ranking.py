"""Presentation orders for answers, and statistics of a judge's rankings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean, pvariance
from typing import NamedTuple

AnswerOrder = Sequence[int]


class RankingTrial(NamedTuple):
    """Answer indices in presentation order (`shown`) and in the judge's order, best first."""

    shown: AnswerOrder
    ranked: AnswerOrder


def generate_rotations(answer_count: int, rng: Random) -> list[list[int]]:
    """Return the rotations of a random order, so that each answer has each position once."""
    order = rng.sample(range(answer_count), answer_count)
    return [order[start:] + order[:start] for start in range(answer_count)]


def generate_comparison_orders(
    answer_count: int, shuffle_count: int, rng: Random
) -> list[list[int]]:
    """Return the input order, its reverse, and `shuffle_count` random orders."""
    input_order = list(range(answer_count))
    return [
        input_order,
        input_order[::-1],
        *(rng.sample(input_order, answer_count) for _ in range(shuffle_count)),
    ]


@dataclass(frozen=True)
class AnswerStatistics:
    answer: int
    wins: int
    mean_rank: float
    rank_variance: float


@dataclass(frozen=True)
class RankingSummary:
    """`winner` is None for a tie. `variance` is 0 when every order has the same winner."""

    winner: int | None
    reason: str
    trials: int
    variance: float | None
    concordance: float | None
    standings: list[AnswerStatistics]


def summarise_trials(trials: Sequence[RankingTrial | None]) -> RankingSummary:
    """Summarise the trials of `generate_comparison_orders`. None represents a failed call."""
    valid_trials = [trial for trial in trials if trial]
    if not valid_trials:
        return RankingSummary(None, "The judge gave no valid ranking.", 0, None, None, [])
    wins = Counter(trial.ranked[0] for trial in valid_trials)
    ranks = [
        [trial.ranked.index(answer_index) + 1 for trial in valid_trials]
        for answer_index in range(len(valid_trials[0].shown))
    ]
    standings = [
        AnswerStatistics(
            answer_index, wins[answer_index], fmean(answer_ranks), pvariance(answer_ranks)
        )
        for answer_index, answer_ranks in enumerate(ranks)
    ]
    winner, reason = _select_winner(trials[0], trials[1], wins)
    return RankingSummary(
        winner=winner,
        reason=reason,
        trials=len(valid_trials),
        variance=(1 - sum((count / len(valid_trials)) ** 2 for count in wins.values())) / 2,
        concordance=compute_concordance(valid_trials),
        standings=sorted(standings, key=lambda standing: standing.mean_rank),
    )


def _select_winner(
    forward: RankingTrial | None, backward: RankingTrial | None, wins: Counter[int]
) -> tuple[int | None, str]:
    if not forward or not backward:
        return None, "The judge gave no valid ranking for one of the two orders."
    best = forward.ranked[0]
    if best != backward.ranked[0]:
        return None, "The winner changed when the order was reversed."
    if wins[best] * 2 <= wins.total():
        return None, "The answer that won in both orders lost in most of the random orders."
    return best, f"This answer won in both orders, and in {wins[best]} of {wins.total()} trials."


def compute_concordance(trials: Sequence[RankingTrial]) -> float:
    """Return Kendall's W: 1 if all rankings are identical, 0 if all mean ranks are equal."""
    answer_count = len(trials[0].shown)
    mean_ranks = [
        fmean(trial.ranked.index(answer_index) for trial in trials)
        for answer_index in range(answer_count)
    ]
    return pvariance(mean_ranks) / pvariance(range(answer_count))
