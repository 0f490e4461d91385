import json
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway.common.errors import InputError
from tests.builders import build_tool_call, build_trace_request, store_trace, store_traces
from traces.models import Trace
from traces.search import queries
from traces.search.span_matcher import SpanMatcher

QUESTIONS = {
    "english": "Can I get REFUNDS for order A-17?",
    "other order": "Where is order A-170?",
    "chinese": "订单 DW-73200 的行李箱想换个颜色，要运费吗？",
    "accents": "Où est ma Straße?",
    "long": "padding " * 1000 + "finally",
}


@pytest.fixture
def question_traces(project):
    requests = [build_trace_request(text, "Yes.", agent=name) for name, text in QUESTIONS.items()]
    return store_traces(project, requests)


@pytest.mark.parametrize("rare_match_limit", [2000, 1], ids=["rare", "common"])
def test_word_search_matches_input_and_output(question_traces, monkeypatch, rare_match_limit):
    monkeypatch.setattr(queries, "RARE_MATCH_LIMIT", rare_match_limit)
    expected = {
        "refund": {"english"},
        "ORDER a-17": {"english"},
        "order yes": {"english", "other order"},
        "行李箱": {"chinese"},
        "运费 ｄｗ-73200": {"chinese"},
        "吗": {"chinese"},
        "箱行": set(),
        "OÙ strasse": {"accents"},
        "finally": {"long"},
        "' & !(:* \\ \0": set(),
        question_traces[0].trace_id.upper(): {"english"},
    }
    for text, agents in expected.items():
        assert {
            trace.agent for trace in queries.filter_by_words(Trace.objects.all(), text)
        } == agents, text


@pytest.mark.parametrize("rare_match_limit", [2000, 1], ids=["rare", "common"])
def test_name_filter_matches_exact_tool_or_model_name(project, monkeypatch, rare_match_limit):
    monkeypatch.setattr(queries, "RARE_MATCH_LIMIT", rare_match_limit)
    special_name_trace = store_trace(
        project, tools=[build_tool_call("{a, 'b'} 100%")], model="small"
    )
    store_trace(project, tools=[build_tool_call("small")])
    traces = Trace.objects.all()
    assert list(queries.filter_by_name(traces, "tools", "{a, 'b'} 100%")) == [special_name_trace]
    assert list(queries.filter_by_name(traces, "models", "small")) == [special_name_trace]
    assert not queries.filter_by_name(traces, "tools", "a")


def test_word_search_finds_any_stored_text(project):
    @settings(max_examples=40, deadline=None, derandomize=True)
    @given(st.text(max_size=20))
    def check_text_is_found(text):
        trace = store_trace(project, f"anchor {text}", passages=None, model=None)
        assert trace in queries.filter_by_words(Trace.objects.all(), f"anchor {text}")

    check_text_is_found()


def test_pagination_skips_no_trace_with_tied_times_or_new_arrivals(project):
    start_time = timezone.now() - timedelta(hours=1)
    stored = store_traces(project, [build_trace_request(at=start_time) for _ in range(6)])
    first = queries.load_page(Trace.objects.all(), limit=3)
    store_trace(project)
    second = queries.load_page(Trace.objects.all(), after=first.next, limit=3)
    assert {*first.traces, *second.traces} == set(stored)
    assert second.next is None


@pytest.mark.parametrize("cursor", ["x", "1_2_3", "9" * 30 + "_1"])
def test_invalid_cursor_is_rejected(db, cursor):
    with pytest.raises(InputError):
        queries.load_page(Trace.objects.all(), after=cursor)


def test_scan_matches_span_text_and_attributes(project):
    attributes = {"tier": "gold", "retries": 3, "ratio": 0.5, "vip": True, "tags": ["a", "eu"]}
    result = json.dumps({"note": '仓库 "Süd" is CLOSED'})
    expected_trace = store_trace(
        project, tools=[build_tool_call("t", result=result)], attributes=attributes, release="9"
    )
    store_trace(project, attributes={"tier": "golden", "other": "gold", "retries": 30, "n": 3})
    matchers = [
        *(SpanMatcher(text) for text in ("is closed", "仓库", '"Süd"')),
        *(
            SpanMatcher(attribute=(key, str(value)))
            for key, value in attributes.items()
            if key != "tags"
        ),
        SpanMatcher(attribute=("tags", "eu")),
        SpanMatcher(attribute=("vip", None)),
        SpanMatcher(attribute=("service.version", "9")),
        SpanMatcher("closed", ("tier", "gold")),
    ]
    for matcher in matchers:
        assert queries.scan_spans(Trace.objects.all(), matcher).traces == [expected_trace], matcher
    assert (
        queries.scan_spans(Trace.objects.all(), SpanMatcher("closed", ("tier", "golden"))).traces
        == []
    )


def test_scan_resumes_from_cursor_after_timeout(question_traces):
    matches, after, page_count = [], None, 0
    while after or not page_count:
        page = queries.scan_spans(
            Trace.objects.all(), SpanMatcher("order a-17"), after=after, timeout_seconds=0
        )
        matches, after, page_count = matches + page.traces, page.next, page_count + 1
    assert (page_count, {trace.agent for trace in matches}) == (5, {"english", "other order"})
