"""Erasure and retention."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from sluiceway.accounts.models import Change
from sluiceway.common.errors import InputError
from tests.builders import build_trace_request, store_trace, store_traces
from traces import erasure, retention
from traces.feedback import NewFeedback, record_feedback
from traces.masking_policy import set_masking
from traces.models import ChangedTrace, Feedback, Trace
from traces.storage import chunks, partitions


@pytest.fixture
def erasure_calls(monkeypatch):
    """The `Erasure` values passed to a handler that is registered alongside the real ones."""
    calls = []
    monkeypatch.setattr(erasure, "_erasure_handlers", list(erasure._erasure_handlers))

    @erasure.register_erasure_handler
    def record_call(call):
        calls.append(call)
        return [erasure.RetainedCopy("A case", "/case")]

    return calls


@pytest.fixture
def store_backdated_trace(monkeypatch):
    def store_days_ago(project, days, **options):
        received_at = timezone.now() - timedelta(days=days)
        with monkeypatch.context() as patch:
            patch.setattr(timezone, "now", lambda: received_at)
            return store_trace(project, **options)

    return store_days_ago


def test_user_erasure_deletes_all_of_their_data(
    project, other_project, admin, erasure_calls, monkeypatch
):
    monkeypatch.setattr(erasure, "ERASURE_BATCH_SIZE", 2)
    erased = store_traces(project, [build_trace_request(user="user-17") for _ in range(3)])
    retained = [store_trace(project, user="user-170"), store_trace(other_project, user="user-17")]
    record_feedback(admin, NewFeedback(erased[0].trace_id, "thumbs", 0, comment="Call me"))

    report = erasure.erase_traces(admin, user_id="user-17")

    assert (report.traces, report.survivors) == (3, [erasure.RetainedCopy("A case", "/case")])
    assert set(Trace.all_objects.all()) == set(retained)
    assert set(chunks.load_chunks(erased + retained)) == {trace.pk for trace in retained}
    assert (Feedback.objects.count(), ChangedTrace.objects.count()) == (0, 2)
    assert sorted(pk for call in erasure_calls for pk in call.trace_pks) == sorted(
        trace.pk for trace in erased
    )
    assert "user-17" not in str(Change.objects.values().get(action="erased traces"))


def test_user_erasure_matches_masked_user_id(project, admin):
    store_trace(project, user="user-17@example.com")
    set_masking(admin, ["email"], [])
    store_trace(project, user="user-17@example.com")
    other = store_trace(project, user="user-18@example.com")
    set_masking(admin, [], [])
    assert erasure.erase_traces(admin, user_id="user-17@example.com").traces == 2
    assert list(Trace.objects.all()) == [other]


def test_erasure_calls_handlers_when_no_trace_remains(admin, erasure_calls):
    assert erasure.erase_traces(admin, session_id="s-1").traces == 0
    assert erasure.erase_traces(admin, trace_id="AB" * 16).traces == 0
    assert [(call.session_ids, call.trace_ids) for call in erasure_calls] == [
        (["s-1"], []),
        ([], ["ab" * 16]),
    ]


def test_erasure_rolls_back_when_handler_fails(project, admin, erasure_calls):
    trace = store_trace(project)
    erasure.register_erasure_handler(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erasure.erase_traces(admin, trace_id=trace.trace_id)
    assert trace.pk in chunks.load_chunks(Trace.objects.all())


def test_erasure_requires_admin(project, member):
    store_trace(project)
    with pytest.raises(PermissionDenied):
        erasure.erase_traces(member("reviewer"), user_id="user-17")
    assert Trace.objects.count() == 1


def test_erasure_requires_exactly_one_subject(project, admin):
    store_trace(project)
    for subject in ({}, {"user_id": ""}, {"user_id": "u", "session_id": "s"}):
        with pytest.raises(InputError):
            erasure.erase_traces(admin, **subject)
    assert Trace.objects.count() == 1


def test_retention_is_disabled_by_default(project, store_backdated_trace):
    store_backdated_trace(project, 900)
    retention.apply_retention()
    assert Trace.objects.count() == 1


def test_retention_deletes_expired_traces_and_partitions(
    project, other_project, admin, store_backdated_trace, erasure_calls
):
    expired = [
        store_backdated_trace(project, 32),
        # The sender's clock is wrong.
        store_backdated_trace(project, 40, at=timezone.now() + timedelta(days=999)),
        store_trace(project, at=timezone.now() - timedelta(days=45)),  # imported today
    ]
    retained = [
        store_backdated_trace(project, 29),
        store_trace(project),
        store_backdated_trace(other_project, 40),
    ]
    retention.set_retention(admin, 30)

    retention.apply_retention()

    assert set(Trace.all_objects.all()) == set(retained)
    assert set(chunks.load_chunks(expired + retained)) == {trace.pk for trace in retained}
    partition_keys = {
        partition.key
        for partition in partitions.list_partitions()
        if partition.project_id == project.pk
    }
    assert partition_keys == {trace.partition for trace in retained[:2]}
    assert sorted(pk for call in erasure_calls for pk in call.trace_pks) == [
        trace.pk for trace in expired
    ]
    assert all(call.expired for call in erasure_calls)


def test_retention_deletes_feedback_whose_trace_never_arrives(admin):
    for trace_id in ("aa" * 16, "bb" * 16):
        record_feedback(admin, NewFeedback(trace_id, "thumbs", 1))
    expired_time = timezone.now() - timedelta(days=8)
    Trace.all_objects.filter(trace_id="aa" * 16).update(start_time=expired_time)
    retention.apply_retention()
    assert Feedback.objects.get().trace.trace_id == "bb" * 16
