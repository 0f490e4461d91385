"""Seeded simulation of the audit: coverage, bias and labels saved.

Run: python -m benchmarks.audit_simulation [REPEATS]
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from evals.audit.agreement import (
    JudgeAgreement,
    LabelledVerdict,
    build_weighted_matrix,
    compute_kappa,
)
from evals.audit.sampling_design import StratumDistribution, get_stratum
from evals.core.statistics import WeightedRate, compute_beta_interval

THRESHOLD = 0.5
# (The fraction of bad answers that the judge passes, the fraction of good answers that it fails.)
JUDGE_ERROR_RATES = {
    "lenient": (0.5, 0.01),
    "harsh": (0.03, 0.25),
    "fair": (0.1, 0.02),
    "weak": (0.4, 0.35),
}
FAILURE_RATES = (0.02, 0.05, 0.1, 0.25, 0.5)
# (The verdict count, the fraction of the queue that is labelled.)
QUEUE_CONFIGURATIONS = ((1000, 1.0), (4000, 0.4), (10000, 1.0))


@dataclass(frozen=True)
class VerdictPopulation:
    """Verdicts with their true labels and the selection probabilities of the audit's sampler."""

    judge: np.ndarray
    truth: np.ndarray
    probability: np.ndarray

    @classmethod
    def from_scores(
        cls, scores: Sequence[float], truth: Sequence[bool], threshold: float, rate: float
    ) -> VerdictPopulation:
        distribution = StratumDistribution()
        probability = [
            distribution.record_verdict(
                get_stratum(score >= threshold, abs(score - threshold)), rate
            )
            for score in scores
        ]
        return cls(np.asarray(scores) >= threshold, np.asarray(truth), np.array(probability))

    @property
    def kappa(self) -> float | None:
        return compute_kappa(
            build_weighted_matrix(
                map(LabelledVerdict, self.judge.tolist(), self.truth.tolist(), strict=True)
            )
        )

    def simulate_audit(
        self, rng: np.random.Generator, labelled_fraction: float = 1.0
    ) -> JudgeAgreement:
        sampled_indices = np.flatnonzero(rng.random(len(self.judge)) < self.probability)
        labelled_indices = rng.permutation(sampled_indices)[
            : round(len(sampled_indices) * labelled_fraction)
        ]
        columns = (
            self.judge[labelled_indices],
            self.truth[labelled_indices],
            1 / self.probability[labelled_indices],
        )
        labels = map(LabelledVerdict, *(column.tolist() for column in columns), strict=True)
        return JudgeAgreement.from_labels(
            WeightedRate.from_counts(int(self.judge.sum()), len(self.judge)), labels
        )


def simulate_population(
    rng: np.random.Generator,
    size: int,
    failure_rate: float,
    error_rates: tuple[float, float],
    rate: float = 0.05,
) -> VerdictPopulation:
    truth = rng.permutation(size) >= round(size * failure_rate)
    is_wrong = rng.random(size) < np.where(truth, error_rates[1], error_rates[0])
    # Wrong verdicts are closer to the threshold than correct ones.
    margin = 0.5 * np.where(is_wrong, rng.beta(1, 2, size), rng.beta(2, 1, size))
    scores = THRESHOLD + np.where(truth ^ is_wrong, margin, -margin)
    return VerdictPopulation.from_scores(scores.tolist(), truth.tolist(), THRESHOLD, rate)


@dataclass(frozen=True)
class SimulationResult:
    labels: float
    answered: float
    coverage: float
    kappa_coverage: float
    raw_error: float
    bias: float
    bias_standard_error: float
    mean_error: float
    labels_saved: float
    labels_saved_by_width: float


def simulate_audits(
    population: VerdictPopulation,
    rng: np.random.Generator,
    repeats: int,
    labelled_fraction: float = 1.0,
) -> SimulationResult:
    true_rate, true_kappa = population.truth.mean(), population.kappa
    audits = [population.simulate_audit(rng, labelled_fraction) for _ in range(repeats)]
    rates = [rate for audit in audits if (rate := audit.estimate_corrected_rate())]
    kappas = [estimate for audit in audits if (estimate := audit.estimate_metric(compute_kappa))]
    errors = np.array([rate.value - true_rate for rate in rates])
    label_count = np.mean([audit.label_count for audit in audits])
    size, variance = len(population.truth), true_rate * (1 - true_rate)
    # A simple random sample of n labels estimates the rate with variance / n * (1 - n / size).
    random_sample_size = 1 / (np.mean(errors**2) / variance + 1 / size)
    width = np.mean([rate.high - rate.low for rate in rates])
    return SimulationResult(
        labels=label_count,
        answered=len(rates) / repeats,
        coverage=np.mean([rate.low - 1e-12 <= true_rate <= rate.high + 1e-12 for rate in rates]),
        kappa_coverage=np.mean([not estimate.interval.excludes(true_kappa) for estimate in kappas]),
        raw_error=population.judge.mean() - true_rate,
        bias=errors.mean(),
        bias_standard_error=errors.std() / np.sqrt(len(errors)),
        mean_error=np.abs(errors).mean(),
        labels_saved=1 - label_count / random_sample_size,
        labels_saved_by_width=1 - label_count / _compute_random_sample_size(width, true_rate, size),
    )


def _compute_random_sample_size(width: float, true_rate: float, size: int) -> int:
    for label_count in range(1, size):
        low, high = compute_beta_interval(true_rate * label_count, label_count)
        if (high - low) * np.sqrt(1 - label_count / size) <= width:
            return label_count
    return size


def compute_error_rates(target: float, failure_rate: float) -> tuple[float, float]:
    """Return the error rates of a judge with kappa `target` and an unbiased pass rate."""
    return (1 - target) * (1 - failure_rate), (1 - target) * failure_rate


def simulate_scenarios(repeats: int) -> Iterator[tuple[str, SimulationResult]]:
    rng = np.random.default_rng(2027)
    for name, failure_rate, (size, labelled_fraction) in product(
        JUDGE_ERROR_RATES, FAILURE_RATES, QUEUE_CONFIGURATIONS
    ):
        population = simulate_population(rng, size, failure_rate, JUDGE_ERROR_RATES[name])
        title = f"{name} {failure_rate:.0%} of {size}, {labelled_fraction:.0%} done"
        yield title, simulate_audits(population, rng, repeats, labelled_fraction)
    for failure_rate in FAILURE_RATES:
        population = simulate_population(
            rng, 10000, failure_rate, compute_error_rates(0.8, failure_rate)
        )
        title = f"kappa {population.kappa:.2f} {failure_rate:.0%} of 10000"
        yield title, simulate_audits(population, rng, repeats)


def print_results(results: Iterator[tuple[str, SimulationResult]]) -> None:
    print(f"{'':36} labels answered covers kappa-covers    raw   bias (se)  error saved by-width")
    for title, result in results:
        print(
            f"{title:36} {result.labels:6.0f} {result.answered:8.1%} {result.coverage:6.1%} "
            f"{result.kappa_coverage:12.1%} {result.raw_error:+.3f} {result.bias:+.4f} "
            f"({result.bias_standard_error:.4f}) {result.mean_error:.3f} "
            f"{result.labels_saved:5.0%} {result.labels_saved_by_width:5.0%}",
            flush=True,
        )


if __name__ == "__main__":
    print_results(simulate_scenarios(int(sys.argv[1]) if len(sys.argv) > 1 else 2000))
