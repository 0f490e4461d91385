from dataclasses import astuple
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from benchmarks.audit_simulation import (
    JUDGE_ERROR_RATES,
    compute_error_rates,
    simulate_audits,
    simulate_population,
    simulate_scenarios,
)
from evals.audit.agreement import (
    JudgeAgreement,
    LabelledVerdict,
    build_weighted_matrix,
    compute_kappa,
    compute_precision,
    compute_recall,
)
from evals.audit.calibration import LabelledScore, propose_threshold
from evals.audit.sampling_design import (
    Stratum,
    StratumDistribution,
    compute_selection_probabilities,
    hash_to_unit_interval,
)
from evals.core.statistics import WeightedRate, compute_weighted_rate

quick_settings = settings(max_examples=60, derandomize=True, deadline=None)
label_lists = st.lists(
    st.builds(LabelledVerdict, st.booleans(), st.booleans(), st.floats(1, 100)), max_size=40
)
ONE_LABEL_PER_CELL = [
    LabelledVerdict(judge, expert) for judge in (True, False) for expert in (True, False)
]


@quick_settings
@given(label_lists)
def test_confusion_matrix_and_metrics_match_scikit_learn(labels):
    labels = [*labels, *ONE_LABEL_PER_CELL]
    judge, expert, weights = zip(*labels, strict=True)
    agreement = JudgeAgreement.from_labels(
        compute_weighted_rate(zip(judge, weights, strict=True)), labels
    )
    weight_options = {"sample_weight": weights}

    expected = metrics.confusion_matrix(
        judge, expert, labels=[True, False], **weight_options
    ).ravel()
    assert build_weighted_matrix(labels) == pytest.approx(expected)
    assert agreement.normalized_matrix == pytest.approx(expected / sum(weights))
    assert [
        agreement.estimate_metric(metric).value
        for metric in (compute_kappa, compute_precision, compute_recall)
    ] == pytest.approx(
        [
            metrics.cohen_kappa_score(judge, expert, **weight_options),
            metrics.precision_score(expert, judge, pos_label=False, **weight_options),
            metrics.recall_score(expert, judge, pos_label=False, **weight_options),
        ],
        abs=1e-9,
    )


@quick_settings
@given(label_lists, st.integers(0, 500), st.integers(0, 500))
def test_estimate_is_within_its_interval_or_none(labels, passes, failures):
    agreement = JudgeAgreement.from_labels(
        WeightedRate.from_counts(passes, passes + failures), labels
    )

    for estimate in filter(
        None,
        [
            agreement.estimate_corrected_rate(),
            *map(agreement.estimate_metric, (compute_kappa, compute_recall)),
        ],
    ):
        value, low, high = astuple(estimate)
        assert -1 <= low <= value + 1e-12
        assert value - 1e-12 <= high <= 1


@quick_settings
@given(st.lists(st.floats(1, 1000), min_size=4, max_size=4), st.floats(0.0001, 1))
def test_selection_probabilities_are_positive_and_average_to_rate(counts, rate):
    probabilities = compute_selection_probabilities(counts, rate)

    assert all(0 < probability <= 1 for probability in probabilities)
    assert np.dot(probabilities, counts) == pytest.approx(rate * sum(counts))
    assert probabilities[Stratum.UNCERTAIN_PASS] >= probabilities[Stratum.CLEAR_PASS]


def test_sampling_rate_stays_bounded_when_failure_rate_jumps():
    distribution, rng = StratumDistribution(), Random(0)

    def measure_sampling_rate(verdict_count, failure_rate):
        strata = rng.choices(
            [Stratum.CLEAR_FAIL, Stratum.CLEAR_PASS],
            [failure_rate, 1 - failure_rate],
            k=verdict_count,
        )
        return sum(distribution.record_verdict(stratum, 0.05) for stratum in strata) / verdict_count

    assert measure_sampling_rate(5000, 0.02) == pytest.approx(0.05, abs=0.002)
    assert measure_sampling_rate(2000, 0.5) < 0.07


def test_sampling_hashes_are_uniform_and_independent_across_evaluators():
    first_hashes, second_hashes = (
        [hash_to_unit_interval("audit", name, f"{index:032x}") for index in range(40_000)]
        for name in "ab"
    )

    assert np.mean(np.array(first_hashes) < 0.05) == pytest.approx(0.05, abs=0.004)
    assert abs(np.corrcoef(first_hashes, second_hashes)[0, 1]) < 0.05


def assert_unbiased_with_coverage(result):
    assert result.answered > 0.99
    assert result.coverage >= 0.93
    assert result.kappa_coverage >= 0.93
    assert abs(result.bias) < max(0.003, 3 * result.bias_standard_error)


@pytest.mark.parametrize("judge", ["lenient", "harsh"])
@pytest.mark.parametrize("failure_rate", [0.02, 0.1, 0.5])
def test_partially_labelled_audit_is_unbiased_and_covers_true_rate(judge, failure_rate):
    rng = np.random.default_rng(1)
    population = simulate_population(rng, 4000, failure_rate, JUDGE_ERROR_RATES[judge])

    assert_unbiased_with_coverage(
        simulate_audits(population, rng, repeats=800, labelled_fraction=0.4)
    )


@pytest.mark.long
def test_all_simulated_scenarios_are_unbiased_and_cover_true_rate():
    for _, result in simulate_scenarios(2000):
        assert_unbiased_with_coverage(result)


def test_judge_with_kappa_0_8_halves_required_labels():
    rng = np.random.default_rng(2)
    population = simulate_population(rng, 6000, 0.2, compute_error_rates(0.8, 0.2))

    assert simulate_audits(population, rng, repeats=500).labels_saved >= 0.5


def test_labels_to_halve_halves_interval_width():
    def build_agreement(factor):
        cells = zip(ONE_LABEL_PER_CELL, (54, 6, 8, 22), strict=True)
        labels = [label for label, count in cells for _ in range(round(count * factor))]
        return JudgeAgreement.from_labels(WeightedRate.from_counts(80_000, 100_000), labels)

    current, projected = (
        build_agreement(1),
        build_agreement(1 + build_agreement(1).compute_labels_to_halve() / 90),
    )

    widths = [
        agreement.estimate_corrected_rate().high - agreement.estimate_corrected_rate().low
        for agreement in (current, projected)
    ]
    assert widths[1] == pytest.approx(widths[0] / 2, rel=0.05)


def test_corrected_rate_requires_labels_for_each_non_negligible_verdict_class():
    only_passes = [LabelledVerdict(True, True)] * 50

    assert (
        JudgeAgreement.from_labels(
            WeightedRate.from_counts(800, 1000), only_passes
        ).estimate_corrected_rate()
        is None
    )
    assert (
        JudgeAgreement.from_labels(WeightedRate.from_counts(990, 1000), only_passes)
        .estimate_corrected_rate()
        .high
        > 0.999
    )


def test_threshold_proposal_rarely_reports_noise_as_significant():
    def is_significant(seed):
        rng = Random(seed)
        values = [rng.random() for _ in range(60)]
        points = [LabelledScore(value, value >= 0.5, rng.random() < value, 1) for value in values]
        return "significantly better" in propose_threshold(points, 0.5).reason

    assert sum(map(is_significant, range(40))) <= 2
