import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway.accounts.access import Actor
from tests.builders import (
    ANSWER,
    PASSAGE,
    QUESTION,
    build_export_request,
    build_key_values,
    build_span,
    build_tool_call,
    build_trace_request,
    store_trace,
)
from traces import summary_rebuild
from traces.counters import load_recent_activity
from traces.erasure import erase_traces
from traces.ingest import statements, writer
from traces.ingest.pipeline import MAX_OPTIMISTIC_ATTEMPTS, ingest_request
from traces.ingest_status import IngestStatus, RequestRejected
from traces.models import ChangedTrace, StaleSummary, Trace
from traces.otlp.signals import LogsRequest
from traces.queries import load_views
from traces.storage import chunks, partitions, sql

LLM_ATTRIBUTES = {
    "openinference.span.kind": "LLM",
    "llm.token_count.prompt": 10,
    "llm.model_name": "gpt-4o",
}


def get_spans(request):
    return list(request.resource_spans[0].scope_spans[0].spans)


def load_view(trace):
    return load_views([trace])[trace.pk]


def get_seconds_until_due():
    return (ChangedTrace.objects.get().settles_at - timezone.now()).total_seconds()


def build_logs_request(*records):
    return LogsRequest(resource_logs=[{"scope_logs": [{"log_records": records}]}])


def build_user_message_log(parent_span, text):
    body = {"kvlist_value": {"values": build_key_values({"content": text})}}
    ids = {"trace_id": parent_span.trace_id, "span_id": parent_span.span_id}
    return ids | {"event_name": "gen_ai.user.message", "body": body}


def test_stored_trace_round_trips(project):
    trace = store_trace(project, tools=[build_tool_call("lookup_order", {"id": 7})], release="1.2")
    assert (trace.input, trace.output, trace.release) == (QUESTION, ANSWER, "1.2")
    assert (trace.span_count, trace.tools, trace.input_tokens) == (4, ["lookup_order"], 400)
    assert load_view(trace).contexts == [PASSAGE]


def test_same_trace_id_is_isolated_between_projects(project, other_project):
    ours = store_trace(project, "Ours?", trace_id="ab" * 16)
    theirs = store_trace(other_project, "Theirs?", trace_id="ab" * 16)
    assert (load_view(ours).input, load_view(theirs).input) == ("Ours?", "Theirs?")


def test_nul_is_replaced_in_every_field(project):
    attributes = {"k\0ey": "a\0b", "input.value": '{"query": "in\\u0000side"}', "user.id": "u\0"}
    ingest_request(
        project, build_export_request([build_span("na\0me", attributes), build_span("other")])
    )
    trace = Trace.objects.get(name="na␀me")
    assert (trace.input, trace.user_id) == ("in␀side", "u␀")
    assert load_view(trace).root.attributes["k␀ey"] == "a␀b"
    assert Trace.objects.count() == 2


def test_extreme_values_do_not_fail_batch(project):
    long_text = "".join(random.Random(0).choices("abcdefgh汉字😀", k=50_000))
    labels = dict.fromkeys(["session.id", "user.id", "input.value", "sluiceway.task.id"], long_text)
    spans = [
        build_span(long_text, labels),
        build_span("far future", start_ns=2**64 - 10**8),
        build_span("backwards", ms=-5000),
        build_span(
            "huge", LLM_ATTRIBUTES | {"llm.token_count.prompt": 2**62, "output.value": '{"x": NaN}'}
        ),
        build_span("infinite", LLM_ATTRIBUTES | {"llm.token_count.prompt": float("inf")}),
        build_span("no clock", start_ns=1, ms=0),
    ]
    assert (
        ingest_request(
            project, build_export_request(spans, {"service.version": long_text})
        ).rejected_count
        == 0
    )
    assert len(load_views(Trace.objects.all())) == 6


def test_dialect_exception_loses_no_span(project, monkeypatch):
    def raise_index_error(*_):
        raise IndexError

    with monkeypatch.context() as patch:
        patch.setattr("traces.dialects.input_output.extract_answer", raise_index_error)
        trace = store_trace(project)
    assert (trace.span_count, trace.output) == (3, "")
    summary_rebuild.mark_summaries_stale(Trace.objects.all())
    summary_rebuild.rebuild_stale_summaries()
    assert Trace.objects.get().output == ANSWER


def test_resent_span_changes_nothing_days_later(project, monkeypatch):
    request = build_trace_request()
    ingest_request(project, request)
    before = Trace.objects.values().get()
    ChangedTrace.objects.all().delete()
    later = timezone.now() + timedelta(days=3)
    monkeypatch.setattr(timezone, "now", lambda: later)

    duplicates = get_spans(request) * 2
    duplicates[0].start_time_unix_nano += 10**15
    result = ingest_request(project, build_export_request(duplicates))

    assert result.counts == {IngestStatus.RESENT: 6}
    assert Trace.objects.values().get() == before
    assert not ChangedTrace.objects.exists()


def test_late_span_is_stored_in_original_partition(project, monkeypatch):
    *children, root = get_spans(build_trace_request())
    ingest_request(project, build_export_request(children))
    first_day = timezone.now().date()
    later = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    ingest_request(project, build_export_request([children[0], root]))
    trace = Trace.objects.get()
    assert trace.partition == partitions.ChunkPartition(project.pk, first_day).key
    assert (trace.span_count, load_view(trace).span_count) == (3, 3)


def test_evaluation_waits_for_root_and_is_requeued_by_late_span(project):
    *children, root = get_spans(build_trace_request())
    ingest_request(project, build_export_request(children))
    assert get_seconds_until_due() > 500
    assert Trace.objects.get().output == ANSWER  # visible before the root arrives

    ingest_request(project, build_export_request([root]))
    assert get_seconds_until_due() <= 5
    assert Trace.objects.get().name == "support"

    ChangedTrace.objects.all().delete()
    ingest_request(project, build_export_request([build_span("late", LLM_ATTRIBUTES, parent=root)]))
    assert ChangedTrace.objects.get().revision == Trace.objects.get().revision == 3
    assert Trace.objects.get().input_tokens == 410


def test_trace_with_only_logs_is_hidden_until_span_arrives(project):
    chat = build_span("chat", {"gen_ai.operation.name": "chat"})
    result = ingest_request(
        project,
        build_logs_request(
            build_user_message_log(chat, "Early?"), {"body": {"string_value": "boot"}}
        ),
    )
    assert result.counts == {IngestStatus.LOGS_STORED: 1, IngestStatus.LOGS_WITHOUT_TRACE: 1}
    assert not Trace.objects.exists()
    assert not ChangedTrace.objects.exists()
    assert ingest_request(
        project, build_logs_request(build_user_message_log(chat, "Early?"))
    ).counts == {IngestStatus.RESENT: 1}
    ingest_request(project, build_export_request([chat]))
    assert Trace.objects.get().input == "Early?"


def test_summary_is_independent_of_order_and_batching(project):
    spans = get_spans(
        build_trace_request(
            tools=[build_tool_call("a"), build_tool_call("b", error="down")], session="s"
        )
    )
    ingest_request(project, build_export_request(spans))
    ignored_columns = ("id", "trace_id", "revision", "size_bytes")

    def load_summary(trace_id):
        row = Trace.objects.values().get(trace_id=trace_id.hex())
        return {name: value for name, value in row.items() if name not in ignored_columns}

    expected, rng = load_summary(spans[0].trace_id), random.Random(0)

    @settings(max_examples=20, deadline=None, derandomize=True)
    @given(
        st.lists(st.lists(st.sampled_from(range(5)), max_size=4), max_size=4),
        st.permutations(range(5)),
    )
    def check_summary_matches(duplicate_batches, order):
        trace_id = rng.randbytes(16)
        for proto in spans:
            proto.trace_id = trace_id
        for batch in [*duplicate_batches, order[:2], order[2:]]:
            ingest_request(project, build_export_request([spans[index] for index in batch]))
        assert load_summary(trace_id) == expected

    check_summary_matches()


def test_concurrent_writers_neither_deadlock_nor_miscount(project, transactional_db):
    roots = [build_span("root") for _ in range(30)]
    spans = roots + [
        build_span("call", LLM_ATTRIBUTES, parent=root) for root in roots for _ in range(7)
    ]
    barrier = threading.Barrier(4)

    def ingest_shuffled_spans(seed):
        shuffled = random.Random(seed).sample(spans, len(spans))
        barrier.wait()
        try:
            results = [
                ingest_request(project, build_export_request(shuffled[offset::6]))
                for offset in range(6)
            ]
        finally:
            connection.close()
        return sum(result.counts[IngestStatus.SPANS_STORED] for result in results)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(ingest_shuffled_spans, range(4))) == 240
    assert list(Trace.objects.values_list("span_count", "input_tokens")) == [(8, 70)] * 30
    assert [view.span_count for view in load_views(Trace.objects.all()).values()] == [8] * 30


def interrupt_writes(monkeypatch, interruptions):
    """Call one of `interruptions` between each read and write of a writer, until none is left."""
    pending, active, write_rows = list(interruptions), [], writer.TraceWriter.write_rows

    def interrupt_and_write(writer, rows):
        if any(rows) and pending and not active:
            active.append(True)
            pending.pop(0)()
            active.clear()
        return write_rows(writer, rows)

    monkeypatch.setattr(writer.TraceWriter, "write_rows", interrupt_and_write)


@pytest.mark.parametrize("conflict_count", [1, MAX_OPTIMISTIC_ATTEMPTS])
def test_writer_retries_after_revision_conflict(project, monkeypatch, conflict_count):
    root = build_span("root")
    calls = [build_span("call", LLM_ATTRIBUTES, parent=root) for _ in range(conflict_count)]
    interrupt_writes(
        monkeypatch,
        [partial(ingest_request, project, build_export_request([call])) for call in calls],
    )

    result = ingest_request(project, build_export_request([calls[0], root, build_span("other")]))

    assert result.counts == {IngestStatus.SPANS_STORED: 2, IngestStatus.RESENT: 1}
    trace = Trace.objects.get(name="root")
    assert (trace.span_count, trace.input_tokens) == (conflict_count + 1, conflict_count * 10)
    activity = load_recent_activity(project)
    assert (activity.spans_stored, activity.resent) == (conflict_count + 2, 1)


def test_write_does_not_restore_trace_erased_after_read(project, monkeypatch):
    root = build_span("root", {"input.value": "My secret"})
    ingest_request(project, build_export_request([root]))
    erase_trace = partial(erase_traces, Actor.for_operator(project), trace_id=root.trace_id.hex())
    interrupt_writes(monkeypatch, [erase_trace])

    ingest_request(project, build_export_request([build_span("late", parent=root)]))

    trace = Trace.objects.get()
    assert (trace.name, trace.input, trace.span_count, load_view(trace).span_count) == (
        ("late", "", 1, 1)
    )


def test_log_record_is_stored_when_trace_is_erased_during_read(project, monkeypatch):
    chat = build_span("chat", {"gen_ai.operation.name": "chat"})
    ingest_request(project, build_export_request([chat]))
    later, original_load = timezone.now() + timedelta(days=1), chunks.load_chunks
    monkeypatch.setattr(timezone, "now", lambda: later)

    def erase_and_load(traces):
        erase_traces(Actor.for_operator(project), trace_id=chat.trace_id.hex())
        return original_load(traces)

    monkeypatch.setattr("traces.storage.chunks.load_chunks", erase_and_load)
    assert ingest_request(
        project, build_logs_request(build_user_message_log(chat, "Late?"))
    ).counts == {IngestStatus.LOGS_STORED: 1}
    assert Trace.all_objects.get().awaiting_spans


def test_plan_cached_on_small_tables_uses_unique_index(project):
    store_trace(project)
    today = partitions.ChunkPartition(project.pk, timezone.now().date())
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE traces_trace, {today.table}; {statements.SET_PLANNER_OPTIONS}")
        for query in (statements.build_stored_traces_query(today), statements.WRITE_SUMMARIZED):
            cursor.execute(f"EXPLAIN (GENERIC_PLAN) {query}")
            plan = " ".join(line for (line,) in cursor.fetchall())
            assert "Seq Scan" not in plan
            assert re.findall(r"Scan using (\w+) on traces_trace", plan) == ["trace_unique"]


def test_prepared_statement_count_is_bounded(db):
    for number in range(2 * sql.MAX_PREPARED_STATEMENTS + 1):
        assert sql.execute_prepared(sql.SqlStatement(f"SELECT {number}")) == [[(number,)]]
    assert (
        len(sql.execute_query("SELECT FROM pg_prepared_statements", {}))
        <= sql.MAX_PREPARED_STATEMENTS
    )


def test_rebuild_does_not_block_ingest_or_miss_spans(transactional_db, project, monkeypatch):
    root = build_span("root")
    ingest_request(project, build_export_request([root]))
    pending_requests = [build_export_request([build_span("call", LLM_ATTRIBUTES, parent=root)])]

    def ingest_late_span():
        try:
            ingest_request(project, pending_requests.pop())
        finally:
            connection.close()

    def load_during_concurrent_ingest(traces):
        views = load_views(traces)
        if pending_requests:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(ingest_late_span).result()
        return views

    monkeypatch.setattr(summary_rebuild, "load_views", load_during_concurrent_ingest)
    summary_rebuild.mark_summaries_stale(Trace.objects.all())
    summary_rebuild.rebuild_stale_summaries()

    assert list(Trace.objects.values_list("span_count", "input_tokens")) == [(2, 10)]
    assert not StaleSummary.objects.exists()


def test_5_mb_span_is_stored_in_full_with_truncated_preview(project):
    long_text = "Clause 7 of the contract applies. " * 150_000
    trace = store_trace(project, long_text, passages=None, model=None)
    assert (len(trace.input), trace.input[-1]) == (300, "…")
    assert load_view(trace).input == long_text.strip()


def test_large_trace_has_immediate_span_count_and_deferred_totals(project):
    root = build_span("root")
    children = [build_span("call", LLM_ATTRIBUTES, parent=root) for _ in range(9_999)]
    for offset in range(0, 9_999, 1000):
        ingest_request(project, build_export_request(children[offset : offset + 1000]))
    assert Trace.objects.get().span_count == 9_999
    summary_rebuild.rebuild_stale_summaries()
    assert Trace.objects.get().input_tokens == 99_990
    assert not StaleSummary.objects.exists()

    ingest_request(project, build_export_request([children[0], root]))
    trace = Trace.objects.get()
    assert (trace.name, trace.span_count, load_view(trace).span_count) == ("root", 10_000, 10_000)


def test_summary_is_deferred_when_trace_exceeds_load_limit(project, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BYTES_PER_LOAD", 300_000)
    root = build_span("root")
    ingest_request(
        project,
        build_export_request(
            [build_span("call", LLM_ATTRIBUTES | {"dump": "x " * 200_000}, parent=root)]
        ),
    )
    ingest_request(project, build_export_request([root]))
    assert Trace.objects.values_list("name", "span_count").get() == ("call", 2)
    summary_rebuild.rebuild_stale_summaries()
    assert (Trace.objects.get().name, get_seconds_until_due() <= 5) == ("root", True)


def test_trace_span_limit_rejects_only_that_trace(project, monkeypatch):
    monkeypatch.setattr("traces.ingest.writer.MAX_SPANS_PER_TRACE", 2)
    root = build_span("root")
    ingest_request(project, build_export_request([root, build_span(parent=root)]))
    result = ingest_request(
        project, build_export_request([build_span(parent=root), root, build_span("other")])
    )
    assert (result.rejected_count, "at most" in result.error_message) == (1, True)
    assert sorted(Trace.objects.values_list("span_count", flat=True)) == [1, 2]


def test_oversized_resource_copies_are_rejected(project):
    request = build_export_request([build_span() for _ in range(300)], {"dump": "x" * 2**20})
    with pytest.raises(RequestRejected, match="smaller batches"):
        ingest_request(project, request)
