import pytest
from scipy import stats

from evals.core.statistics import (
    WeightedRate,
    compute_beta_interval,
    compute_difference_interval,
    compute_weighted_rate,
    compute_wilson_interval,
    estimate_mean,
)


@pytest.mark.parametrize(("successes", "count"), [(0, 1), (0, 20), (1, 29), (81, 263), (20, 20)])
def test_wilson_interval_matches_scipy(successes, count):
    expected = stats.binomtest(successes, count).proportion_ci(method="wilson")

    assert compute_wilson_interval(successes, count) == pytest.approx(tuple(expected))


def test_difference_interval_combines_wilson_intervals():
    assert compute_difference_interval(56, 70, 48, 80) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_empty_rate_has_no_value():
    assert (
        WeightedRate().value,
        WeightedRate().interval,
        WeightedRate().compute_difference(WeightedRate.from_counts(1, 2)),
    ) == (
        None,
        (0, 1),
        None,
    )


def test_mean_of_one_value_has_no_estimate():
    assert estimate_mean([1.0]) is None


def test_unequal_weights_shift_rate_and_widen_interval():
    rate = compute_weighted_rate([(True, 9.0)] * 10) + compute_weighted_rate([(False, 1.0)] * 10)

    assert (rate.count, rate.value) == (20, 0.9)
    assert rate.interval.low < WeightedRate.from_counts(18, 20).interval.low


@pytest.mark.parametrize("count", [10, 40, 200])
def test_beta_interval_covers_rare_events(count):
    intervals = [compute_beta_interval(successes, count) for successes in range(count + 1)]
    for true_rate in (step / 400 for step in range(1, 200)):
        probabilities = stats.binom.pmf(range(count + 1), count, true_rate)
        assert (
            probabilities[[not interval.excludes(true_rate) for interval in intervals]].sum()
            >= 0.93
        )


def test_mean_interval_matches_students_t():
    values = [0.1, 0.4, 0.2, 0.9]

    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate_mean(values).interval == pytest.approx(tuple(expected))
