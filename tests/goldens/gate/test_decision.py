import random

import pytest

from goldens.criteria.pinned_criteria import Measurement
from goldens.criteria.schema import Criterion
from goldens.gate.comparison import compare_runs, compute_sign_test_p_value
from goldens.gate.decision import (
    BaselineCaseSet,
    TrialCounts,
    TrialResult,
    compute_pass_k,
    compute_rate_interval,
    decide_release,
)

MEASUREMENT_BY_CODE = {
    "P": Measurement(1.0, True),
    "F": Measurement(0.0, False),
    "?": Measurement(),
}


def build_criterion(tier="gate", **fields):
    return Criterion(
        **{"name": "c", "dimension": "quality", "tier": tier, "evaluator": "e"} | fields
    )


def build_trials(codes, **fields):
    """Build one trial per code: P passed, F failed, ? unscored, X crashed, - not applicable."""
    return [
        TrialResult(
            f"case-{index}",
            {"e": MEASUREMENT_BY_CODE[code]} if code in MEASUREMENT_BY_CODE else {},
            broken=code == "X",
            **fields,
        )
        for index, code in enumerate(codes)
    ]


@pytest.mark.parametrize(
    ("criterion", "codes", "decision"),
    [
        (build_criterion("red_line"), "P" * 99, "release"),
        (build_criterion("red_line"), "P" * 99 + "F", "blocked"),
        (build_criterion("red_line"), "P" * 99 + "?", "inconclusive"),
        (build_criterion("red_line"), "P?X", "blocked"),
        (build_criterion("red_line"), "P--", "release"),
        (build_criterion("red_line"), "---", "inconclusive"),
        (build_criterion("red_line"), "", "inconclusive"),
        (build_criterion(pass_rate=0.9), "P" * 27 + "FFF", "release"),
        (build_criterion(pass_rate=0.9), "P" * 27 + "???", "release"),
        (build_criterion(pass_rate=0.9), "P" * 26 + "FFF?", "inconclusive"),
        (build_criterion(pass_rate=0.9), "P" * 25 + "FFFF?", "blocked"),
        (build_criterion(pass_rate=0.9), "P" * 10 + "?" * 90, "inconclusive"),
        (build_criterion(pass_rate=0.9, lower_bound=True), "P" * 34, "blocked"),
        (build_criterion(pass_rate=0.9, lower_bound=True), "P" * 35, "release"),
        (build_criterion("observe"), "PPP", "inconclusive"),
    ],
)
def test_decision_fails_closed(criterion, codes, decision):
    assert decide_release([criterion], build_trials(codes)).decision == decision


def test_reasons_list_failed_red_line_first_and_omit_undecided_criteria():
    criteria = [
        build_criterion(name="soft", pass_rate=0.9),
        build_criterion(name="open", pass_rate=0.5),
        build_criterion("red_line"),
    ]
    assert decide_release(criteria, build_trials("PF?")).reasons == [
        "Red line c failed: 1 of 3 trials passed (33.3%) and 1 could not be scored; "
        "every trial must pass.",
        "Criterion soft failed: 1 of 3 trials passed (33.3%) and 1 could not be scored; "
        "the required pass rate is 90%.",
    ]


def test_criterion_bounds_override_evaluator_threshold():
    slow = [TrialResult("a", {"e": Measurement(900.0, True)})]
    assert decide_release([build_criterion(max=900)], slow).decision == "release"
    assert decide_release([build_criterion(max=899)], slow).decision == "blocked"


def test_criterion_counts_only_cases_with_its_tags():
    trials = [
        *build_trials("P", tags=["refunds"]),
        TrialResult("other", {"e": MEASUREMENT_BY_CODE["F"]}, ["faq"]),
    ]
    assert decide_release([build_criterion(tags=["refunds"])], trials).decision == "release"


@pytest.mark.parametrize(
    ("codes", "decision"), [("PP", "inconclusive"), ("FF", "inconclusive"), ("PX", "blocked")]
)
def test_untrusted_judge_can_neither_pass_nor_fail_criterion(codes, decision):
    assert (
        decide_release(
            [build_criterion()], build_trials(codes), untrusted_evaluators=["e"]
        ).decision
        == decision
    )


def test_new_cases_cannot_dilute_baseline_failure():
    trials, criterion = build_trials("PF" + "P" * 30), build_criterion(pass_rate=0.9)
    assert decide_release([criterion], trials).decision == "release"
    verdict = decide_release(
        [criterion], trials, baselines=[BaselineCaseSet("support@1", {"c": ["case-0", "case-1"]})]
    )
    assert verdict.decision == "blocked"
    assert "on the cases of support@1: 1 of 2" in verdict.reasons[0]


def test_pass_k_is_probability_that_all_k_trials_pass():
    assert compute_pass_k([TrialCounts(3, 1)], 2) == 0.5
    assert compute_pass_k([TrialCounts(3, 0), TrialCounts(2, 1), TrialCounts(1, 0, 2)], 3) == 0.5
    assert compute_pass_k([TrialCounts(1, 0, 2)], 3) is None


@pytest.mark.parametrize("concentration", [0.05, 0.5, 50])
def test_interval_covers_true_rate_for_correlated_trials(concentration):
    rng, covered_count = random.Random(1), 0
    for _ in range(400):
        probabilities = [rng.betavariate(4 * concentration, concentration) for _ in range(30)]
        passes = [
            sum(rng.random() < probability for _ in range(5)) for probability in probabilities
        ]
        covered_count += not compute_rate_interval(
            [TrialCounts(n, 5 - n) for n in passes]
        ).excludes(0.8)
    assert covered_count / 400 >= 0.93


def test_comparison_pairs_only_cases_scored_in_both_runs():
    before = {
        "broke": TrialCounts(3),
        "flaky": TrialCounts(3),
        "fixed": TrialCounts(0, 3),
        "unscored": TrialCounts(3),
    }
    after = {
        "flaky": TrialCounts(2, 1),
        "broke": TrialCounts(0, 3),
        "fixed": TrialCounts(3),
        "new": TrialCounts(0, 3),
    }
    comparison = compare_runs(before, after | {"unscored": TrialCounts(0, 0, 3)})
    assert (comparison.case_count, comparison.regressed, comparison.fixed) == (
        3,
        ["broke", "flaky"],
        ["fixed"],
    )
    assert comparison.change.value == pytest.approx(-1 / 9)
    assert comparison.change.low < 0 < comparison.change.high


def test_sign_test_p_value_is_exact():
    assert compute_sign_test_p_value(6, 0) == pytest.approx(2 / 64)
    assert compute_sign_test_p_value(1, 9) == pytest.approx(2 * 11 / 1024)
    assert compute_sign_test_p_value(0, 0) == compute_sign_test_p_value(4, 4) == 1


def test_observed_criterion_never_blocks():
    unreachable = build_criterion("observe", min=2.0)
    assert (
        decide_release([build_criterion("red_line"), unreachable], build_trials("PP")).decision
        == "release"
    )
