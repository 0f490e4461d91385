import random

import pytest

from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_capture, load_expected_traces
from traces.trace_view import normalize_trace

parametrize_captures = pytest.mark.parametrize(
    "directory", CAPTURE_DIRECTORIES, ids=lambda directory: directory.name
)


def assert_view_matches(view, expected):
    """Compare `view` with `expected`. A key missing from `expected` must be None in the view."""
    fields = view.to_dict()
    assert fields.pop("contexts_captured") == bool(expected.get("contexts"))
    assert {name: value for name, value in fields.items() if value is not None} == {
        "contexts": []
    } | expected


@parametrize_captures
def test_view_has_exactly_the_expected_fields(directory):
    spans, logs = load_capture(directory)
    expected = load_expected_traces(directory)

    assert set(spans) == {trace["trace_id"] for trace in expected}
    for trace in expected:
        assert_view_matches(
            normalize_trace(spans[trace["trace_id"]], logs[trace["trace_id"]]), trace
        )


@parametrize_captures
def test_view_is_independent_of_order_and_duplicates(directory):
    spans, logs = load_capture(directory)
    for trace in load_expected_traces(directory):
        shuffled_spans, records = spans[trace["trace_id"]] * 2, logs[trace["trace_id"]] * 2
        random.Random(1).shuffle(shuffled_spans)
        random.Random(1).shuffle(records)

        assert_view_matches(normalize_trace(shuffled_spans, records), trace)


@parametrize_captures
def test_trace_without_root_keeps_input_output_and_totals(directory):
    spans, logs = load_capture(directory)
    for trace in load_expected_traces(directory):
        children = [
            otlp_span for otlp_span in spans[trace["trace_id"]] if otlp_span[0].parent_span_id
        ]

        view = normalize_trace(children, logs[trace["trace_id"]])

        assert not view.has_root
        for field_name in ("input", "output", "llm_calls", "input_tokens", "tool_calls"):
            assert view.to_dict()[field_name] == trace.get(field_name)


@parametrize_captures
def test_model_calls_have_costs_and_tool_calls_have_results(directory):
    spans, logs = load_capture(directory)
    for trace in load_expected_traces(directory):
        view = normalize_trace(spans[trace["trace_id"]], logs[trace["trace_id"]])

        assert 0 < view.cost_usd < 0.05
        assert view.tools == [call["name"] for call in trace["tool_calls"]]
        if "output" in trace:
            assert all(call.result or call.error for call in view.tool_calls)
