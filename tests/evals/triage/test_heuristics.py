from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.triage import clustering, titles
from evals.triage.recommendations import (
    JudgeAuditStatus,
    ModeEvidence,
    RepairStatus,
    recommend_repair_steps,
)
from evals.triage.regressions import find_onset_releases, is_regression
from evals.triage.topics import find_topic


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Order A-17 not found", "Order … not found"),
        ("HTTP 503 from https://shop.example/api?id=4", "HTTP 503 from …"),
        ("timed out after 500 ms", "timed out after … ms"),
        ("no account for user-17@example.com", "no account for …"),
        ("KeyError: 'price'", "KeyError: …"),
        ("can't reach 10.0.0.12:5432, it's down", "can't reach …, it's down"),
        ("job 123e4567-e89b-12d3-a456-426614174000 died", "job … died"),
        ("Error code: 429 - {'error': {'message': 'Slow down'}}", "Error code: 429 - Slow down"),
        ('Traceback (most recent call last):\n  File "a.py"\nOSError: full', "OSError: full"),
        ("shop.errors.SoldOut: none left", "SoldOut: none left"),
        ("订单A17不存在", "订单…不存在"),
        ("", ""),
    ],
)
def test_normalize_error_message_replaces_variable_parts(message, expected):
    assert clustering.normalize_error_message(message) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text(), min_size=1, max_size=5), st.text(max_size=300))
def test_title_fits_length_limit_for_any_text(texts, step):
    signature = clustering.build_signature("tool_failure", step, texts[0], texts[-1])
    for title in (
        titles.build_error_title(signature.cause, signature.step, signature.text),
        titles.build_topic_title("retrieval_miss", signature.step, texts, []),
    ):
        assert 0 < len(title) <= titles.MAX_TITLE_CHARS


def test_signature_replaces_ids_in_step_name():
    steps = {
        clustering.build_signature("crash", f"GET /orders/{n}", "", "x").step for n in (17, 5023)
    }
    assert steps == {"GET /orders/…"}
    assert clustering.build_signature("crash", "item-3", "", "x").step == "item-…"
    assert clustering.build_signature("loop", "search_v2", "", "").step == "search_v2"


def test_key_phrases_are_common_in_failures_and_rare_in_passing_questions():
    failing = ["Where is my gift card order?", "Zed's gift card order is late", "gift card balance"]
    assert titles.select_key_phrases(failing, ["Where is my order?", "Cancel my order"]) == [
        "gift card"
    ]
    assert titles.select_key_phrases(["礼品卡怎么充值", "礼品卡过期了吗"], ["怎么退货"]) == [
        "礼品卡"
    ]
    assert titles.select_key_phrases(["Zed asks once"], []) == []


def generate_question_vectors(rng, topics):
    centres = np.random.default_rng(0).standard_normal((12, 384))
    vectors = centres[topics] + rng.standard_normal((len(topics), 384)) * 0.9
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("seed", range(8))
def test_find_topic_requires_elevated_failure_rate(seed):
    rng = np.random.default_rng(seed)
    passing_vectors = generate_question_vectors(rng, rng.integers(1, 12, 300))
    uniform_failures = generate_question_vectors(rng, rng.integers(1, 12, 40))
    assert find_topic(uniform_failures, passing_vectors) is None
    topic = find_topic(
        np.vstack([generate_question_vectors(rng, [0] * 10), uniform_failures]), passing_vectors
    )
    assert topic.rows == list(range(10))


NOW = datetime(2030, 1, 10, tzinfo=UTC)
RELEASE_START_TIMES = {
    name: NOW - timedelta(days=days) for name, days in {"z": 9, "m": 5, "a": 1}.items()
}


@pytest.mark.parametrize(
    ("release", "known_releases", "hours_after", "expected"),
    [
        ("a", ["m"], 1, True),
        ("m", ["m"], 1, False),
        ("z", ["m"], 1, False),
        ("m", ["z", "a"], 1, False),
        ("a", ["expired"], 1, True),
        ("", ["m"], 1, True),
        ("", [], -1, False),
        ("a", [], 1, True),
    ],
)
def test_regression_requires_later_release(release, known_releases, hours_after, expected):
    start_time = NOW + timedelta(hours=hours_after)
    assert is_regression(release, start_time, NOW, known_releases, RELEASE_START_TIMES) is expected


def build_judge_statuses(trust, flag=""):
    return (JudgeAuditStatus("faithfulness", trust, 40, flag),)


@pytest.mark.parametrize(
    ("evidence", "expected_step"),
    [
        (
            ModeEvidence(
                "hallucination", judges=build_judge_statuses("unproven"), recall_passed_count=9
            ),
            "The score",
        ),
        (
            ModeEvidence("hallucination", judges=build_judge_statuses("trusted", "Collapsed.")),
            "The score",
        ),
        (
            ModeEvidence(
                "hallucination", judges=build_judge_statuses("trusted"), recall_passed_count=9
            ),
            "The prompt",
        ),
        (
            ModeEvidence(
                "retrieval_miss", judges=build_judge_statuses("trusted"), recall_failed_count=9
            ),
            "The data",
        ),
        (ModeEvidence("off_topic", judges=build_judge_statuses("trusted")), "The data"),
        (ModeEvidence("thumbs_down", sources=Counter(user=4)), "The score"),
        (ModeEvidence("tool_failure", "pay"), "The data"),
        (ModeEvidence("loop", "poll"), "The prompt"),
        (ModeEvidence("loop", opinions=Counter(confirmed=3, dismissed=2)), "The score"),
        (
            ModeEvidence(
                "refusal",
                "",
                Counter(),
                Counter(confirmed=3),
                build_judge_statuses("unproven"),
                0,
                3,
            ),
            "The prompt",
        ),
        (
            ModeEvidence(
                "refusal", "", Counter(), Counter(confirmed=9), build_judge_statuses("not_trusted")
            ),
            "The score",
        ),
    ],
)
def test_repair_starts_at_first_uncleared_step(evidence, expected_step):
    steps = recommend_repair_steps(evidence)
    assert [step.name for step in steps] == ["The score", "The data", "The prompt", "The model"]
    assert [step.name for step in steps if step.start_here] == [expected_step]
    assert all(step.evidence for step in steps)


def test_model_is_suspect_only_if_overrepresented_in_failures():
    def get_model_step(small_model_count):
        models = {"models": Counter(small=small_model_count, large=20 - small_model_count)}
        return recommend_repair_steps(
            ModeEvidence("loop", **models, traffic_models=Counter(small=50, large=150))
        )[3]

    assert get_model_step(18).status is RepairStatus.SUSPECT
    assert "small served 18 of 20" in get_model_step(18).evidence[0]
    assert get_model_step(6).status is RepairStatus.CLEAR


def test_recommendation_names_release_with_significantly_higher_rate():
    def get_data_evidence(new_release_count):
        traffic = Counter(old=400, new=100)
        evidence = ModeEvidence(
            "tool_failure", releases=Counter(old=8, new=new_release_count), traffic_releases=traffic
        )
        return " ".join(recommend_repair_steps(evidence)[1].evidence)

    assert "30 of 100 traces in release new, and 8 of 400 in other releases" in get_data_evidence(
        30
    )
    assert "release" not in get_data_evidence(3)


@pytest.mark.parametrize(
    ("days_ago", "expected"),
    [
        ([0.9, 0.7, 0.5, 0.2], {"a"}),
        ([4.8, 4, 3.5, 3, 2, 1.5, 0.5, 0.2], {"m"}),
        ([8, 6.5, 4, 3, 2, 0.5], set()),
        ([3, 2.9, 2.8, 2.7], set()),
        ([0.9], set()),
    ],
)
def test_onset_release_requires_failures_to_rise_early_in_it(days_ago, expected):
    assert (
        find_onset_releases([NOW - timedelta(days=days) for days in days_ago], RELEASE_START_TIMES)
        == expected
    )
