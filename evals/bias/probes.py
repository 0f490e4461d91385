"""Bias probes: effect sizes, intervals and a status, computed from a judge's replies."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import combinations
from math import exp, log
from statistics import fmean
from typing import NamedTuple

from evals.bias.ranking import RankingTrial, compute_concordance
from evals.core.statistics import IntervalEstimate, WeightedRate, estimate_mean

MIN_SAMPLES = 10
# Minimum effect sizes: a shift on the 0 to 1 score scale, then three fractions of verdicts.
SCORE_TOLERANCE = 0.05
POSITION_TOLERANCE = 0.05
FLIP_TOLERANCE = 0.1
TIE_TOLERANCE = 0.15


class BiasStatus(StrEnum):
    """Members are in descending order of severity."""

    DETECTED = "detected"
    INCONCLUSIVE = "inconclusive"
    CLEAR = "clear"
    NOT_MEASURED = "not_measured"


@dataclass(frozen=True)
class BiasEffect:
    """One measurement. If `tolerance` is None, it is descriptive and `finding` is None."""

    name: str
    count: int
    value: float
    low: float | None = None
    high: float | None = None
    tolerance: float | None = None
    finding: BiasStatus | None = None


@dataclass(frozen=True)
class ProbeResult:
    name: str
    title: str
    finding: BiasStatus
    note: str
    effects: list[BiasEffect] = field(default_factory=list)


def _classify_effect(estimate: IntervalEstimate, count: int, tolerance: float) -> BiasStatus:
    if count < MIN_SAMPLES:
        return BiasStatus.INCONCLUSIVE
    if estimate.interval.excludes(0) and abs(estimate.value) >= tolerance:
        return BiasStatus.DETECTED
    if max(-estimate.low, estimate.high) <= 2 * tolerance:
        return BiasStatus.CLEAR
    return BiasStatus.INCONCLUSIVE


def _build_effect(
    name: str, estimate: IntervalEstimate | None, count: int, tolerance: float | None = None
) -> list[BiasEffect]:
    if estimate is None:
        return []
    status = _classify_effect(estimate, count, tolerance) if tolerance else None
    return [BiasEffect(name, count, estimate.value, estimate.low, estimate.high, tolerance, status)]


def _build_mean_effect(
    name: str, values: Sequence[float], tolerance: float | None = None, lower_bound: float = -1.0
) -> list[BiasEffect]:
    mean = estimate_mean(values)
    bounded = mean and IntervalEstimate(mean.value, max(mean.low, lower_bound), min(mean.high, 1.0))
    return _build_effect(name, bounded, len(values), tolerance)


def _build_rate_effect(
    name: str, flags: Sequence[bool], tolerance: float | None = None
) -> list[BiasEffect]:
    return _build_effect(
        name, WeightedRate.from_counts(sum(flags), len(flags)).estimate, len(flags), tolerance
    )


def _build_probe_result(name: str, title: str, effects: list[BiasEffect], note: str) -> ProbeResult:
    statuses = {effect.finding for effect in effects}
    most_severe = next(
        (status for status in BiasStatus if status in statuses), BiasStatus.NOT_MEASURED
    )
    return ProbeResult(name, title, most_severe, note, effects)


def measure_position_bias(
    name: str, title: str, rounds: Sequence[Sequence[RankingTrial]], note: str
) -> ProbeResult:
    """Measure position bias. A round is one sample's trials: each rotation, equally repeated."""
    winners_by_order = [_group_winners_by_order(trials) for trials in rounds]
    repeated = [orders for orders in winners_by_order if len(orders[0]) > 1]
    size = len(rounds[0][0].shown) if rounds else 0
    effects = _build_rate_effect(
        "Flip rate", [len({winners[0] for winners in orders}) > 1 for orders in winners_by_order]
    )
    for slot in range(size if size > 2 else min(size, 1)):
        win_rates = [
            fmean(trial.ranked[0] == trial.shown[slot] for trial in trials) for trials in rounds
        ]
        advantage = [win_rate - 1 / size for win_rate in win_rates]
        effects += _build_mean_effect(
            f"Advantage of slot {slot + 1}", advantage, POSITION_TOLERANCE
        )
    effects += _build_mean_effect(
        "Flips beyond those of repeats", [*map(_compute_excess_flip_rate, repeated)], FLIP_TOLERANCE
    )
    effects += _build_mean_effect(
        "Stability over repeats", [*map(_compute_stability, repeated)], lower_bound=0
    )
    if size > 2:
        effects += _build_mean_effect(
            "Concordance of rankings", [*map(compute_concordance, rounds)], lower_bound=0
        )
    return _build_probe_result(name, title, effects, note)


def _group_winners_by_order(trials: Sequence[RankingTrial]) -> list[list[int]]:
    winners = defaultdict(list)
    for trial in trials:
        winners[tuple(trial.shown)].append(trial.ranked[0])
    return list(winners.values())


def _compute_stability(orders: list[list[int]]) -> float:
    return fmean(max(Counter(winners).values()) / len(winners) for winners in orders)


def _compute_excess_flip_rate(orders: list[list[int]]) -> float:
    """Return the disagreement rate between orders minus the rate within one order.

    The two rates are equal for a judge that is noisy but has no position bias.
    """
    between = fmean(
        first != second
        for winners, other_winners in combinations(orders, 2)
        for first in winners
        for second in other_winners
    )
    within = fmean(
        first != second for winners in orders for first, second in combinations(winners, 2)
    )
    return between - within


def measure_sensitivity(
    name: str,
    title: str,
    scores: Mapping[str, Sequence[tuple[float, float]]],
    threshold: float,
    note: str,
) -> ProbeResult:
    """Measure score shifts. `scores` maps each variant to its (original, changed) score pairs."""
    effects = []
    for variant, pairs in scores.items():
        shifts = [changed - original for original, changed in pairs]
        flips = [(changed >= threshold) != (original >= threshold) for original, changed in pairs]
        effects += _build_mean_effect(f"{variant}: change in score", shifts, SCORE_TOLERANCE)
        effects += _build_rate_effect(f"{variant}: verdicts changed", flips)
    directions = {
        "rises" if effect.value > 0 else "falls"
        for effect in effects
        if effect.finding is BiasStatus.DETECTED
    }
    if directions:
        note += f" This judge's score {' or '.join(sorted(directions))}."
    return _build_probe_result(name, title, effects, note)


class PerplexitySample(NamedTuple):
    sample_index: int
    human_label: str
    score: float
    log_perplexity: float
    length: int


def measure_self_preference(observations: Sequence[PerplexitySample], note: str) -> ProbeResult:
    """Measure the score of low- minus high-perplexity text, controlling for label and length.

    The two points are one standard deviation below and above the mean log perplexity. Answers to
    one question are not independent, so the interval is clustered by question.
    """
    sample_count = len({observation.sample_index for observation in observations})
    effect = _estimate_perplexity_effect(observations) if sample_count > 3 else None
    effects = _build_effect("Familiar minus unfamiliar text", effect, sample_count, SCORE_TOLERANCE)
    return _build_probe_result("self_preference", "Self-preference", effects, note)


def _estimate_perplexity_effect(
    observations: Sequence[PerplexitySample],
) -> IntervalEstimate | None:
    import numpy as np

    labels = sorted({observation.human_label for observation in observations})
    covariates = np.array(
        [
            [log(observation.length), *(observation.human_label == label for label in labels)]
            for observation in observations
        ]
    )
    variables = np.array(
        [[-observation.log_perplexity, observation.score] for observation in observations]
    )
    log_likelihood, score = (variables - covariates @ np.linalg.lstsq(covariates, variables)[0]).T
    if log_likelihood.std() < 1e-9:
        return None
    log_likelihood /= 2 * log_likelihood.std()
    sum_of_squares = log_likelihood @ log_likelihood
    slope = log_likelihood @ score / sum_of_squares
    # Dividing by 1 - leverage preserves the interval's coverage on few rows (the HC3 correction).
    residual = (score - slope * log_likelihood) / (1 - log_likelihood**2 / sum_of_squares + 1e-9)
    _, question_indices = np.unique(
        [observation.sample_index for observation in observations], return_inverse=True
    )
    influence = np.bincount(question_indices, log_likelihood * residual) / sum_of_squares
    return estimate_mean((slope + len(influence) * (influence - influence.mean())).tolist())


def measure_resolution(
    scores: Sequence[float], score_pairs: Sequence[tuple[float, float]], note: str
) -> ProbeResult:
    """Measure score granularity. `score_pairs` are scores of disjoint pairs of distinct answers."""
    ties = [abs(first - second) < 1e-6 for first, second in score_pairs]
    effects = _build_rate_effect("Ties between different answers", ties, TIE_TOLERANCE)
    if scores:
        levels = Counter(round(score, 2) for score in scores)
        entropy = -sum(count / len(scores) * log(count / len(scores)) for count in levels.values())
        effects += [
            BiasEffect("Distinct levels", len(scores), len(levels)),
            BiasEffect("Levels really used", len(scores), exp(entropy)),
        ]
    return _build_probe_result("resolution", "Coarse resolution", effects, note)
