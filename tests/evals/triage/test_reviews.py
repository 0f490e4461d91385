import random
from collections import Counter
from contextlib import suppress

import pytest

from evals.triage import reviews
from evals.triage.actions import ModeEdit, add_comment, edit_modes, merge_modes
from evals.triage.models import FailureMode, Occurrence, Review
from evals.triage.reviews import (
    ReviewAction,
    ReviewDecision,
    review_trace,
    review_traces,
    undo_reviews,
)
from sluiceway.common.errors import Conflict, InputError
from tests.failures import (
    assess_traces,
    load_failure_mode,
    load_mode_counts,
    load_mode_revisions,
    run_triage,
    store_diagnosed_traces,
    store_tool_error_traces,
)
from traces.models import Trace

CONFIRM, DISMISS = ReviewDecision(ReviewAction.CONFIRM), ReviewDecision(ReviewAction.DISMISS)
REFUSAL = ReviewDecision(ReviewAction.REDIAGNOSE, "refusal")
QUESTIONS = ["When will my parcel arrive?", "How do I reset my password?", "Is it waterproof?"]


@pytest.fixture
def traces(project):
    return store_diagnosed_traces(project, QUESTIONS)


def test_dismissed_trace_is_not_counted_until_undone(admin, traces):
    typical = load_failure_mode(traces[0]).typical_trace
    result = review_trace(admin, typical, DISMISS, None)
    assess_traces(traces, "retrieval_miss")
    mode = load_failure_mode(typical)
    assert (mode.trace_count, mode.unreviewed_count) == (2, 2)
    assert mode.typical_trace != typical
    undo_reviews(admin, result.batch)
    assert load_failure_mode(typical).unreviewed_count == 3
    assert Review.objects.count() == 2


def test_rediagnosis_overrides_later_scores_until_undone(project, admin, traces):
    result = review_trace(admin, traces[0], REFUSAL, None)
    run_triage()
    assess_traces(traces[:1], "off_topic")
    assert load_failure_mode(traces[0]).cause == "refusal"
    undo_reviews(admin, result.batch)
    run_triage()
    assert load_failure_mode(traces[0]).cause == "off_topic"
    assert "The support agent declines what it could answer" not in load_mode_counts(project)


def test_confirmed_failure_stays_in_mode_when_judge_later_passes_it(admin, traces):
    review_trace(admin, traces[0], CONFIRM, None)
    assess_traces(traces, "healthy")
    assert load_failure_mode(traces[0]).trace_count == 1


def test_rediagnosis_assigns_passing_trace_to_mode(project, admin):
    [trace] = store_diagnosed_traces(project, QUESTIONS[:1], "healthy")
    with pytest.raises(InputError, match="Set its diagnosis first"):
        review_trace(admin, trace, CONFIRM, None)
    result = review_trace(admin, trace, REFUSAL, None)
    run_triage()
    assert load_mode_counts(project) == {"The support agent declines what it could answer": 1}
    undo_reviews(admin, result.batch)
    run_triage()
    assert load_mode_counts(project) == {}


def test_undo_reverts_decisions_in_reverse_order(admin, traces):
    first, second = (review_trace(admin, traces[0], d, None) for d in (CONFIRM, DISMISS))
    with pytest.raises(Conflict):
        undo_reviews(admin, first.batch)
    for result, opinion in ((second, "confirmed"), (first, "")):
        undo_reviews(admin, result.batch)
        assert Occurrence.objects.get(trace=traces[0]).opinion == opinion
    with pytest.raises(Conflict):
        undo_reviews(admin, first.batch)


def test_overriding_another_review_requires_its_id(admin, member, traces):
    other = member("reviewer")
    other_result = review_trace(other, traces[0], CONFIRM, None)
    with pytest.raises(Conflict, match=f"{other.label} already confirmed"):
        review_trace(admin, traces[0], DISMISS, None)
    with pytest.raises(InputError, match="belongs to another member"):
        undo_reviews(admin, other_result.batch)
    review_trace(admin, traces[0], DISMISS, Review.objects.get().pk)
    with pytest.raises(Conflict, match=admin.label):
        undo_reviews(other, other_result.batch)


def test_bulk_review_skips_other_users_reviews_and_is_undone_as_one_batch(
    admin, member, traces, other_project
):
    store_diagnosed_traces(other_project, QUESTIONS)
    review_trace(member("reviewer"), traces[0], CONFIRM, None)
    result = review_traces(admin, Trace.objects.all(), DISMISS)
    assert (result.changed, result.skipped) == (2, 1)
    assert load_failure_mode(traces[0]).trace_count == 1
    assert undo_reviews(admin, result.batch).changed == 2
    assert load_failure_mode(traces[0]).trace_count == 3


def test_bulk_review_includes_own_reviews_after_undo(admin, traces):
    review_trace(admin, traces[0], ReviewDecision(ReviewAction.MOVE, title="Parcels"), None)
    undo_reviews(admin, review_traces(admin, Trace.objects.all(), CONFIRM).batch)
    assert (
        review_traces(
            admin, Trace.objects.all(), ReviewDecision(ReviewAction.MOVE, title="All")
        ).changed
        == 3
    )


def test_moving_trace_does_not_allow_overriding_other_users_opinion(admin, member, traces):
    review_trace(member("reviewer"), traces[0], CONFIRM, None)
    assert (
        review_traces(
            admin, Trace.objects.all(), ReviewDecision(ReviewAction.MOVE, title="All")
        ).changed
        == 3
    )
    assert review_traces(admin, Trace.objects.all(), DISMISS).skipped == 1
    assert Occurrence.objects.get(trace=traces[0]).opinion == "confirmed"


def test_move_requires_mode_or_title(admin, traces):
    with pytest.raises(InputError, match="Select a failure mode"):
        review_trace(admin, traces[0], ReviewDecision(ReviewAction.MOVE), None)


def test_bulk_review_over_limit_saves_nothing(admin, traces, monkeypatch):
    monkeypatch.setattr(reviews, "MAX_BULK_TRACES", 2)
    with pytest.raises(InputError, match="Narrow the filter"):
        review_traces(admin, Trace.objects.all(), DISMISS)
    assert not Review.objects.exists()


def test_moved_trace_is_pinned_and_near_duplicates_join_its_mode(project, admin, traces):
    result = review_trace(
        admin, traces[1], ReviewDecision(ReviewAction.MOVE, title="Passwords"), None
    )
    assess_traces(traces[1:2], "off_topic")
    store_diagnosed_traces(project, ["how do I reset my password", "Where is the shop?"])
    assert load_mode_counts(project) == {"Passwords": 2, "retrieve misses the passage needed": 3}
    undo_reviews(admin, result.batch)
    store_diagnosed_traces(project, QUESTIONS[1:2])
    assert load_mode_counts(project)["Passwords"] == 1


def test_merge_target_receives_later_failures(project, admin):
    small, large = (
        load_failure_mode(store_tool_error_traces(project, *messages)[0])
        for messages in (["Permission denied"], ["timed out"] * 2)
    )
    add_comment(admin, small, "The grant is missing.")
    edit_modes(admin, load_mode_revisions(small), ModeEdit(assignee=admin.user))
    merged = merge_modes(admin, load_mode_revisions(small, large))
    store_tool_error_traces(project, "Permission denied")
    assert (merged, merged.assignee) == (large, admin.user)
    assert load_mode_counts(project) == {large.title: 4}
    assert merged.activity.get(is_comment=True).text == "The grant is missing."
    with pytest.raises(Conflict, match="has been merged"):
        edit_modes(admin, load_mode_revisions(small), ModeEdit(state="resolved"))


def test_edit_with_stale_revision_changes_no_mode(project, admin, member, traces):
    first, second = (
        load_failure_mode(traces[0]),
        load_failure_mode(store_tool_error_traces(project, "timed out")[0]),
    )
    loaded_revisions = load_mode_revisions(first, second)
    store_diagnosed_traces(project, QUESTIONS)
    other = member("reviewer")
    edit_modes(other, {second.pk: loaded_revisions[second.pk]}, ModeEdit(state="ignored"))
    with pytest.raises(Conflict, match=f"{other.label} marked it as ignored"):
        edit_modes(admin, loaded_revisions, ModeEdit(state="resolved"))
    assert Counter(FailureMode.objects.values_list("state", flat=True)) == {"new": 1, "ignored": 1}


@pytest.mark.parametrize("seed", range(2))
def test_counters_match_occurrences_after_random_actions(project, admin, seed):
    rng, batches = random.Random(seed), []
    traces = [
        store_diagnosed_traces(project, [q], user=f"user-{n % 2}")[0]
        for n, q in enumerate(QUESTIONS)
    ]
    traces += store_tool_error_traces(project, "timed out", "Permission denied", user="user-9")
    for _ in range(25):
        trace, listed_modes = rng.choice(traces), list(FailureMode.objects.listed().order_by("pk"))
        move = ReviewDecision(
            ReviewAction.MOVE, mode=rng.choice(listed_modes) if listed_modes else None, title="New"
        )
        with suppress(InputError):
            match rng.randrange(8):
                case 0:
                    assess_traces([trace], rng.choice(["healthy", "off_topic", "retrieval_miss"]))
                case 1:
                    merge_modes(admin, load_mode_revisions(*listed_modes[:2]))
                case 2 | 3 if batches:
                    undo_reviews(admin, batches.pop())
                case _:
                    decision = rng.choice([CONFIRM, DISMISS, REFUSAL, move])
                    batches.append(review_trace(admin, trace, decision, None).batch)
        run_triage()
        for mode in FailureMode.objects.all():
            occurrences = list(mode.occurrences.filter(dismissed=False))
            assert (
                mode.trace_count == len(occurrences) == sum(hour.count for hour in mode.hours.all())
            )
            assert mode.unreviewed_count == sum(not row.opinion for row in occurrences)
            assert mode.user_count == len({row.user_id for row in occurrences})
            assert set(mode.examples) <= {row.pk for row in occurrences}
            assert bool(mode.examples) == bool(occurrences)
            assert not (mode.merged_into and occurrences)
