import random
from statistics import quantiles

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.trends.aggregates import Aggregates
from evals.trends.buckets import QUARTER_HOUR_SECONDS, split_into_bucket_ranges
from evals.trends.release_comparison import compare_release_aggregates, find_significant_indices


@settings(derandomize=True, max_examples=200)
@given(st.integers(0, 2000), st.integers(0, 2000))
def test_bucket_ranges_cover_period_exactly(first_quarter, quarter_count):
    start, end = (
        first_quarter * QUARTER_HOUR_SECONDS,
        (first_quarter + quarter_count) * QUARTER_HOUR_SECONDS,
    )
    buckets = [
        (bucket_start, bucket_range.bucket_seconds)
        for bucket_range in split_into_bucket_ranges(start, end)
        for bucket_start in range(bucket_range.start, bucket_range.end, bucket_range.bucket_seconds)
    ]
    assert all(bucket_start % bucket_seconds == 0 for bucket_start, bucket_seconds in buckets)
    covered = [
        quarter
        for bucket_start, bucket_seconds in buckets
        for quarter in range(bucket_start, bucket_start + bucket_seconds, QUARTER_HOUR_SECONDS)
    ]
    assert covered == list(range(start, end, QUARTER_HOUR_SECONDS))
    assert len(buckets) <= quarter_count // 96 + 2 * (11 + 7)


@pytest.mark.parametrize("seed", range(5))
def test_quantile_error_is_within_six_percent(seed):
    rng, aggregates = random.Random(seed), Aggregates()
    values = [rng.lognormvariate(6, 1.2) for _ in range(5000)]
    for value in values:
        aggregates.add_value("latency", value, quantiles=True)
    exact, distribution = quantiles(values, n=20), aggregates.summarise_distribution("latency")
    assert distribution.median == pytest.approx(exact[9], rel=0.062)
    assert distribution.p95 == pytest.approx(exact[18], rel=0.062)


def test_subtracting_merged_aggregates_leaves_no_sums():
    total, parts = Aggregates(), [Aggregates() for _ in range(50)]
    for index, part in enumerate(parts):
        part.add_outcome("verdict", index % 3 == 0, weight=1 / 0.37)
        total.merge_sums(part.sums)
    for part in reversed(parts):
        total.merge_sums(part.sums, -1)
    assert total.get_nonzero_sums() == {}
    assert total.get_rate("verdict").value is None


def test_holm_correction_stops_at_first_non_significant_p_value():
    assert find_significant_indices([0.03, None, 0.001, 0.04]) == {2}
    assert find_significant_indices([0.02, None, 0.001, 0.04]) == {0, 2, 3}


def simulate_release(rng, pass_rate, size=150):
    aggregates = Aggregates()
    for _ in range(size):
        aggregates.add_outcome("verdict", passed := rng.random() < pass_rate)
        if not passed:
            aggregates.add_amounts("causes", **{rng.choice("abcd"): 1})
        aggregates.add_value("latency", rng.lognormvariate(6, 0.8))
        aggregates.add_value("cost", 0.1)
    return aggregates


def test_identical_releases_rarely_differ_significantly():
    rng = random.Random(1)
    tables = [
        compare_release_aggregates(simulate_release(rng, 0.85), simulate_release(rng, 0.85), {})
        for _ in range(200)
    ]
    assert sum(any(row.outcome for row in table) for table in tables) <= 0.05 * 200


def test_real_pass_rate_drop_is_marked_worse():
    rng = random.Random(2)
    rows = {
        row.name: row.outcome
        for row in compare_release_aggregates(
            simulate_release(rng, 0.9), simulate_release(rng, 0.6), {}
        )
    }
    assert (rows["pass rate"], rows["mean cost"]) == ("worse", None)
