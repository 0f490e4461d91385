"""The stratified sampling design: each verdict's stratum and selection probability."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from hashlib import blake2b
from math import sqrt

UNCERTAIN_MARGIN = 0.1
UNCERTAIN_OVERSAMPLING = 1.5
# Stratum counts decay over about this many verdicts, so a bad release cannot overfill the queue.
DECAY_WINDOW = 1000


class Stratum(IntEnum):
    CLEAR_PASS = 0
    UNCERTAIN_PASS = 1
    CLEAR_FAIL = 2
    UNCERTAIN_FAIL = 3


def get_stratum(passed: bool, margin: float) -> Stratum:
    if margin < UNCERTAIN_MARGIN:
        return Stratum.UNCERTAIN_PASS if passed else Stratum.UNCERTAIN_FAIL
    return Stratum.CLEAR_PASS if passed else Stratum.CLEAR_FAIL


def hash_to_unit_interval(purpose: str, evaluator: str, trace_id: str) -> float:
    """Hash the arguments to a value in [0, 1), independent across evaluators and purposes."""
    digest = blake2b(f"{purpose}\n{evaluator}\n{trace_id}".encode(), digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53


def apply_daily_cap(rate: float, daily_cap: int | None, daily_verdict_count: float) -> float:
    """Lower `rate` so that the expected daily sample size is at most `daily_cap`.

    Stopping once the cap is reached would sample only the start of each day.
    """
    if daily_cap is None or daily_verdict_count <= 0:
        return rate
    return min(rate, daily_cap / daily_verdict_count)


def compute_selection_probabilities(counts: Sequence[float], rate: float) -> list[float]:
    """Return each stratum's selection probability, for an overall sampling rate of `rate`.

    Passes and failures are allocated labels in proportion to the square root of their frequency.
    This approximates Neyman allocation for a judge with similar error counts in both directions.
    """
    if rate >= 1:
        return [1.0] * len(counts)
    pass_count, fail_count = counts[0] + counts[1], counts[2] + counts[3]
    weights = [
        oversampling / sqrt(verdict_count + 2)
        for verdict_count in (pass_count, fail_count)
        for oversampling in (1.0, UNCERTAIN_OVERSAMPLING)
    ]
    probabilities = [1.0] * len(counts)
    budget = rate * sum(counts)
    remaining = sorted(range(len(counts)), key=weights.__getitem__, reverse=True)
    while remaining:
        scale = budget / sum(weights[stratum] * counts[stratum] for stratum in remaining)
        if weights[remaining[0]] * scale < 1:
            for stratum in remaining:
                probabilities[stratum] = weights[stratum] * scale
            break
        budget -= counts[remaining.pop(0)]
    return probabilities


@dataclass
class StratumDistribution:
    """Exponentially decayed counts of an evaluator's verdicts, by stratum."""

    counts: list[float] = field(default_factory=lambda: [0.0] * len(Stratum))

    def record_verdict(self, stratum: Stratum, rate: float) -> float:
        """Count a verdict in `stratum` and return its selection probability."""
        self.counts = [count * (1 - 1 / DECAY_WINDOW) for count in self.counts]
        self.counts[stratum] += 1
        return compute_selection_probabilities(self.counts, rate)[stratum]
