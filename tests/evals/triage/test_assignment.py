from datetime import timedelta

import pytest
from django.utils import timezone

from evals.scoring.models import Job
from evals.triage import tasks
from evals.triage.actions import ModeEdit, edit_modes, mark_covered
from evals.triage.models import FailureMode, Meaning, ModeHour, ModeTally, Review, UngroupedTrace
from evals.triage.queries import load_mode_summary, load_top_modes
from evals.triage.reviews import ReviewAction, ReviewDecision, review_trace
from tests.builders import build_tool_call, store_trace
from tests.failures import (
    assess_traces,
    load_failure_mode,
    load_mode_counts,
    load_mode_revisions,
    run_triage,
    store_diagnosed_traces,
    store_tool_error_traces,
)
from tests.judging import drain_scoring_queue
from traces.erasure import Erasure, delete_traces, erase_traces
from traces.models import Trace

GIFT_CARDS = [
    "How do I check my gift card balance?",
    "Can I top up a gift card?",
    "My gift card code is not accepted",
    "Do gift cards expire?",
    "Can I pay with two gift cards?",
    "I lost my gift card",
]
WARRANTY = [f"Does the warranty cover my {item}?" for item in ("tent", "zip", "bag")] * 2
UNRELATED_QUESTIONS = [
    "When will my parcel arrive?",
    "How do I reset my password?",
    "Is the blue jacket waterproof?",
    "What are your opening hours?",
    "Can I return worn shoes?",
]


def get_time_days_ago(days):
    return timezone.now() - timedelta(days=days)


def test_pipeline_creates_one_mode_per_failure_kind(project, api):
    store_trace(project)
    store_trace(project, gate_run=1, error="not in production")
    store_trace(project, answer="You can return an order within 90 days of delivery.")
    store_trace(project, answer=None, error="ValueError: reply 17 is not JSON")
    for order in ("A-17", "B-2041"):
        store_trace(
            project, tools=[build_tool_call("lookup_order", error=f"Order {order} timed out")]
        )
    thumbs_down_trace = store_trace(project)
    api.post(
        "/api/v1/feedback", {"trace_id": thumbs_down_trace.trace_id, "name": "thumbs", "value": 0}
    )
    run_triage()
    drain_scoring_queue()
    tasks.group_failures()
    tasks.refine_modes()
    results = api.get("/api/v1/failure-modes").json()["results"]
    assert {(mode["title"], mode["state"], mode["trace_count"]) for mode in results} == {
        ("lookup_order fails: Order … timed out", "new", 2),
        ("The support agent makes unsupported claims", "new", 1),
        ("The run crashes in support: ValueError: reply … is not JSON", "new", 1),
        ("Users give a thumbs-down", "new", 1),
    }
    score, data, *_ = load_mode_summary(FailureMode.objects.get(cause="hallucination")).advice
    assert score.start_here
    assert "faithfulness judge is unproven" in score.evidence[0]
    assert "did not contain the answer in 0 of 1" in data.evidence[0]
    assert not UngroupedTrace.objects.exists()


def test_thumbs_up_after_thumbs_down_removes_trace_from_mode(project, api):
    [trace] = store_diagnosed_traces(project, UNRELATED_QUESTIONS[:1], "healthy")
    for value, expected in ((0, {"Users give a thumbs-down": 1}), (1, {})):
        api.post("/api/v1/feedback", {"trace_id": trace.trace_id, "name": "thumbs", "value": value})
        run_triage()
        assert load_mode_counts(project) == expected


def test_errors_are_clustered_by_step_and_message(project):
    timeouts = store_tool_error_traces(
        project, "Request timed out after 30 s", "The request timed out"
    )
    [denied] = store_tool_error_traces(project, "Permission denied for table orders")
    [other_step] = store_tool_error_traces(project, "Request timed out after 30 s", name="refund")
    assert load_failure_mode(timeouts[0]) == load_failure_mode(timeouts[1])
    assert len({load_failure_mode(trace) for trace in (timeouts[0], denied, other_step)}) == 3


def test_unique_errors_create_bounded_number_of_modes(project, monkeypatch):
    monkeypatch.setattr("evals.triage.clustering.MAX_PATTERNS_PER_STEP", 2)
    store_tool_error_traces(project, *UNRELATED_QUESTIONS)
    assert sorted(load_mode_counts(project).values()) == [1, 1, 3]
    assert load_mode_counts(project)["lookup_order fails"] == 3


def test_fault_affecting_all_topics_stays_in_one_mode(project):
    store_diagnosed_traces(project, (UNRELATED_QUESTIONS + GIFT_CARDS) * 4, "healthy")
    store_diagnosed_traces(project, (UNRELATED_QUESTIONS + GIFT_CARDS) * 2)
    assert load_mode_counts(project) == {"retrieve misses the passage needed": 22}


def test_topic_that_always_fails_is_split_into_own_mode(project):
    store_diagnosed_traces(project, UNRELATED_QUESTIONS * 16, "healthy")
    [general, *_] = store_diagnosed_traces(project, UNRELATED_QUESTIONS * 2)
    store_diagnosed_traces(project, GIFT_CARDS * 1 + GIFT_CARDS[:3])
    [later] = store_diagnosed_traces(project, ["Where can I buy a gift card?"])
    assert load_mode_counts(project) == {
        "retrieve misses the passage needed": 10,
        "retrieve misses the passage needed, on questions about “gift card”": 10,
    }
    assert load_failure_mode(later) != load_failure_mode(general)


@pytest.mark.parametrize(("also_broken", "sizes"), [(WARRANTY, [24]), ([], [12])])
def test_topics_that_start_failing_in_same_release_stay_in_one_mode(project, also_broken, sizes):
    store_diagnosed_traces(
        project, UNRELATED_QUESTIONS * 16, "healthy", release="1.0", at=get_time_days_ago(9)
    )
    for hours in (9, 5):
        store_diagnosed_traces(
            project, GIFT_CARDS + also_broken, release="1.1", at=get_time_days_ago(hours / 24)
        )
    assert list(load_mode_counts(project).values()) == sizes
    assert ("gift card" in next(iter(load_mode_counts(project)))) is not bool(also_broken)


def test_topic_splitting_waits_until_older_traces_are_judged(project):
    [old, *_] = store_diagnosed_traces(
        project, UNRELATED_QUESTIONS * 8, "healthy", at=get_time_days_ago(2)
    )
    job = Job.objects.create(project=project, trace=old, wanted={})
    store_diagnosed_traces(project, GIFT_CARDS)
    assert load_mode_counts(project) == {"retrieve misses the passage needed": 6}
    job.delete()
    run_triage()
    assert "gift card" in next(iter(load_mode_counts(project)))


def test_mode_dominated_by_one_topic_keeps_its_title(project, admin):
    store_diagnosed_traces(project, UNRELATED_QUESTIONS * 8, "healthy")
    mode = load_failure_mode(store_diagnosed_traces(project, GIFT_CARDS[:1])[0])
    edit_modes(admin, load_mode_revisions(mode), ModeEdit(title="Gift cards are not indexed"))
    store_diagnosed_traces(project, GIFT_CARDS[1:])
    store_diagnosed_traces(project, UNRELATED_QUESTIONS[:1])
    assert load_mode_counts(project) == {
        "Gift cards are not indexed": 6,
        "retrieve misses the passage needed": 1,
    }


def test_ignored_mode_is_not_split(project, admin):
    store_diagnosed_traces(project, UNRELATED_QUESTIONS * 8, "healthy")
    edit_modes(
        admin,
        load_mode_revisions(
            load_failure_mode(store_diagnosed_traces(project, UNRELATED_QUESTIONS[:1])[0])
        ),
        ModeEdit(state="ignored"),
    )
    store_diagnosed_traces(project, GIFT_CARDS)
    assert list(FailureMode.objects.values_list("state", "trace_count")) == [("ignored", 7)]


def test_mode_counts_update_when_trace_is_reassessed(project):
    first = store_diagnosed_traces(
        project, UNRELATED_QUESTIONS[:2], release="1.0", user="user-1", at=get_time_days_ago(3)
    )
    store_diagnosed_traces(project, UNRELATED_QUESTIONS[2:3], release="1.1", user="user-2")
    assess_traces(first, "retrieval_miss")
    mode = load_failure_mode(first[0])
    assert (mode.trace_count, mode.user_count) == (3, 2)
    assert (mode.first_release, mode.last_release) == ("1.0", "1.1")
    [change] = load_top_modes(project, get_time_days_ago(2), timezone.now(), 5)
    assert (change.trace_count, change.previous_trace_count) == (1, 2)
    assess_traces(first[:1], "healthy")
    assess_traces(first[1:], "refusal")
    mode.refresh_from_db()
    assert (mode.trace_count, mode.user_count, mode.first_release) == (1, 1, "1.1")
    assert load_mode_summary(mode).releases == {"1.1": 1}
    assert mode.typical_trace.release == "1.1"


def test_resolved_mode_regresses_only_in_later_release(project, admin):
    store_diagnosed_traces(
        project, UNRELATED_QUESTIONS[:1], "healthy", release="old", at=get_time_days_ago(9)
    )
    mode = load_failure_mode(
        store_tool_error_traces(project, "timed out", release="broken", at=get_time_days_ago(5))[0]
    )
    edit_modes(admin, load_mode_revisions(mode), ModeEdit(state="resolved"))
    for release, state in (("broken", "resolved"), ("old", "resolved"), ("a-fix", "regressed")):
        store_tool_error_traces(project, "timed out", release=release)
        mode.refresh_from_db()
        assert mode.state == state
    assert "occurred again in release a-fix" in mode.activity.last().text


@pytest.mark.parametrize(("before", "after"), [("new", "covered"), ("ignored", "ignored")])
def test_mark_covered_changes_only_open_mode(project, admin, before, after):
    mode = load_failure_mode(store_diagnosed_traces(project, UNRELATED_QUESTIONS[:1])[0])
    edit_modes(admin, load_mode_revisions(mode), ModeEdit(state=before))
    mark_covered(mode, admin)
    assert FailureMode.objects.get().state == after


def test_erasure_removes_all_triage_data_of_user(project, admin):
    [erased] = store_tool_error_traces(project, "no such customer Zed Quux", user="user-17")
    [kept] = store_tool_error_traces(project, "no such customer found", user="user-18")
    mode = load_failure_mode(erased)
    assert load_failure_mode(kept) == mode
    review_trace(admin, erased, ReviewDecision(ReviewAction.MOVE, mode=mode), None)
    FailureMode.objects.update(title="no such customer Zed Quux", quoted=[erased.pk])
    erase_traces(admin, user_id="user-17")
    mode.refresh_from_db()
    assert (mode.title, mode.examples) == ("lookup_order fails: no such customer found", [kept.pk])
    assert (mode.trace_count, mode.user_count) == (1, 1)
    assert list(Meaning.objects.values_list("pk", flat=True)) == [kept.pk]
    assert not ModeTally.objects.filter(value="user-17").exists()
    assert not Review.objects.exists()
    assert not mode.patterns.exclude(taught_by=None).exists()
    erase_traces(admin, user_id="user-18")
    assert FailureMode.objects.get().title == "lookup_order fails"


def test_hourly_counts_and_first_seen_are_kept_after_traces_expire(project):
    [old] = store_diagnosed_traces(
        project, UNRELATED_QUESTIONS[:1], at=get_time_days_ago(20), release="1.0"
    )
    delete_traces(Erasure(project.pk, expired=True), Trace.objects.filter(pk=old.pk))
    mode = load_failure_mode(
        store_diagnosed_traces(project, UNRELATED_QUESTIONS[:1], release="2.0")[0]
    )
    assert (mode.trace_count, mode.first_seen, mode.first_release) == (1, old.start_time, "1.0")
    assert ModeHour.objects.count() == 2
