from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from sluiceway.demo import agent
from sluiceway.demo.faults import Fault
from sluiceway.demo.questions import load_topics
from sluiceway.demo.traffic import simulate
from sluiceway_sdk import attributes

END = datetime(2026, 3, 15, tzinfo=UTC)


@pytest.fixture(scope="module")
def traffic():
    return simulate(END)


def encode_traces(traces):
    return encode_spans([span for trace in traces for span in trace.spans]).SerializeToString()


def test_simulate_is_deterministic(traffic):
    assert encode_traces(simulate(END)) == encode_traces(traffic)


def test_simulate_generates_about_600_traces_over_two_weeks(traffic):
    assert 550 < len({trace.trace_id for trace in traffic}) == len(traffic) < 650
    assert len({trace.start.date() for trace in traffic}) == 14
    assert max(span.end_time for span in traffic[-1].spans) < END.timestamp() * 1e9


def test_broken_release_increases_failures_in_last_week(traffic):
    misses = {trace.release for trace in traffic if trace.fault.diagnosis == "retrieval_miss"}
    assert misses == {agent.BROKEN.version}
    failures = Counter(END - t.start < timedelta(days=7) for t in traffic if t.fault.is_failure)
    assert failures[True] > 2 * failures[False]


def test_traffic_includes_every_fault_and_guard_outcome(traffic):
    assert {trace.fault for trace in traffic} == set(Fault)
    attribute_values = {
        value for trace in traffic for span in trace.spans for value in span.attributes.values()
    }
    assert {
        *attributes.AttemptCause,
        *attributes.GuardOutcome,
        "replayed",
        "resent",
    } <= attribute_values


def test_spans_do_not_contain_fault_names(traffic):
    sent = encode_traces(traffic).lower()
    names = {name.lower() for fault in Fault for name in (fault.name, fault.diagnosis)}
    assert [name for name in names - {"none"} if name.encode() in sent] == []


def test_resumed_claim_has_one_task_id_and_one_payment(traffic):
    stopped = next(trace for trace in traffic if trace.fault is Fault.INTERRUPTED)
    claim_traces = [trace for trace in traffic if trace.question == stopped.question]
    spans = [span for trace in claim_traces for span in trace.spans]
    assert len(claim_traces) == 2
    assert len({span.attributes.get(attributes.TASK_ID) for span in spans} - {None}) == 1
    assert sum(span.name == "pay_claim" and span.status.is_ok for span in spans) == 1


def test_search_misses_articles_only_in_broken_release():
    def find_missed_articles(release):
        return {
            topic.article
            for topic in load_topics()
            for question in topic.questions
            if topic.article
            not in [passage["id"] for passage in release.help_centre.search_help_centre(question)]
        }

    assert find_missed_articles(agent.FIXED) == set()
    assert {"Return window", "Warranty cover"} < find_missed_articles(agent.BROKEN)


def test_agent_answers_unscripted_questions_from_search():
    assert "cotton sack" in agent.fixed("Where should I store my down sleeping bag?")
    assert "cotton sack" not in agent.fixed("Who won the cup?")
