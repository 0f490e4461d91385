import pytest

from sluiceway_sdk import attributes
from tests.traces.dialects.span_builders import (
    build_chat_attributes,
    build_span,
    build_step_attributes,
)
from traces.dialects.types import TokenUsage
from traces.trace_view import normalize_trace

AGENT_ATTRIBUTES = {"gen_ai.operation.name": "invoke_agent"}


def compute_totals(*spans):
    view = normalize_trace(spans)
    return view.llm_calls, view.input_tokens


def test_agent_usage_that_repeats_descendants_is_not_counted():
    agent = build_span(1, 0, build_chat_attributes(300) | AGENT_ATTRIBUTES)

    assert compute_totals(
        agent,
        build_span(2, 1),
        build_span(3, 2, build_chat_attributes(100)),
        build_span(4, 2, build_chat_attributes(200)),
    ) == (2, 300)


def test_model_span_that_sums_its_children_is_not_counted():
    assert compute_totals(
        build_span(1, 0, build_chat_attributes(300)),
        build_span(2, 1, build_chat_attributes(100)),
        build_span(3, 1, build_chat_attributes(200)),
    ) == (2, 300)


def test_agent_usage_is_counted_when_no_model_span_has_tokens():
    assert compute_totals(
        build_span(1, 0, build_chat_attributes(300) | AGENT_ATTRIBUTES),
        build_span(2, 1, build_chat_attributes(300) | AGENT_ATTRIBUTES),
    ) == (0, 300)


def test_nested_spans_of_one_call_are_merged():
    outer = build_span(1, 0, build_chat_attributes(100, question="Hi?", answer="Hello."))
    inner = build_span(3, 2, build_chat_attributes(model="gpt-4o-2024-08-06"))

    view = normalize_trace([outer, build_span(2, 1), inner])

    assert (view.llm_calls, view.input_tokens, view.models) == (1, 100, ["gpt-4o-2024-08-06"])
    assert (view.input, view.output) == ("Hi?", "Hello.")


def test_retried_call_is_billed_for_successful_attempt():
    view = normalize_trace(
        [
            build_span(1, 0, build_chat_attributes(100)),
            build_span(2, 1, build_chat_attributes(), failed=True),
            build_span(3, 1, build_chat_attributes()),
        ]
    )

    assert (view.llm_calls, view.input_tokens) == (2, 100)
    assert view.cost_usd == pytest.approx(100 * 2.5e-6 + 10 * 10e-6)


def test_model_call_inside_tool_is_separate_call():
    assert compute_totals(
        build_span(1, 0, build_chat_attributes(100)),
        build_span(2, 1, build_step_attributes("TOOL")),
        build_span(3, 2, build_chat_attributes(7)),
    ) == (2, 107)


@pytest.mark.parametrize(
    ("second_options", "call_count"),
    [
        pytest.param({"interval_ms": (3, 9), "scope": "client"}, 1, id="other library, concurrent"),
        pytest.param({"interval_ms": (3, 9)}, 2, id="parallel calls of one library"),
        pytest.param({"interval_ms": (10, 19), "scope": "client"}, 2, id="other library, later"),
    ],
)
@pytest.mark.parametrize("response", [{}, {"gen_ai.response.id": "chatcmpl-1"}])
def test_siblings_with_equal_tokens_merge_only_if_concurrent_across_libraries(
    second_options, call_count, response
):
    first = build_span(
        2, 1, build_chat_attributes(100) | response, interval_ms=(2, 10), name="chat"
    )

    totals = compute_totals(
        build_span(1),
        first,
        build_span(3, 1, build_chat_attributes(100) | response, name="chat", **second_options),
    )

    assert totals == (call_count, 100 * call_count)


def test_concurrent_calls_with_different_response_ids_are_not_merged():
    first = build_span(
        2, 1, build_chat_attributes(100) | {"gen_ai.response.id": "a"}, interval_ms=(2, 10)
    )
    second = build_span(
        3, 1, build_chat_attributes(100) | {"gen_ai.response.id": "b"}, scope="client"
    )

    assert compute_totals(build_span(1), first, second) == (2, 200)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        (
            {"input_tokens": 130213, "cache_read.input_tokens": 128955}
            | {"cache_write.input_tokens": 1253},
            TokenUsage(130213, 0, 128955, 1253),
        ),
        ({"input_tokens": 10, "cache_read.input_tokens": 900}, TokenUsage(910, 0, 900)),
        (
            {"input_tokens": 500, "cache_creation.input_tokens": 200, "total_tokens": 700},
            TokenUsage(700, 0, 0, 200),
        ),
        ({"output_tokens": 50, "reasoning.output_tokens": 30}, TokenUsage(0, 50, reasoning=30)),
        ({"output_tokens": 50, "reasoning.output_tokens": 300}, TokenUsage(0, 350, reasoning=300)),
        ({"input_tokens": "12", "output_tokens": 3.0}, TokenUsage(12, 3)),
        ({"input_tokens": -5, "output_tokens": float("inf")}, None),
    ],
)
def test_token_counts_include_cached_and_reasoning_tokens_once(counts, usage):
    span_attributes = build_chat_attributes() | {
        f"gen_ai.usage.{key}": count for key, count in counts.items()
    }

    assert normalize_trace([build_span(1, 0, span_attributes)]).root.usage == usage


@pytest.mark.parametrize(
    "details",
    [
        {"input_tokens": 600, "output_tokens": 9, "cache_read_input_tokens": 400},
        {"input": 600, "output": 9, "input_cached_tokens": 400, "total": 1009},
        {"input": 600, "output": 9, "input_cache_read": 400},
        {"input_tokens": 1000, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 400}},
    ],
)
def test_provider_usage_objects_parse_identically(details):
    span_attributes = {
        "langfuse.observation.type": "generation",
        "langfuse.observation.usage_details": details,
    }

    assert normalize_trace([build_span(1, 0, span_attributes)]).root.usage == TokenUsage(
        1000, 9, 400
    )


def test_trace_cost_is_unknown_if_any_call_is_unpriced():
    view = normalize_trace(
        [
            build_span(1),
            build_span(2, 1, build_chat_attributes(100)),
            build_span(3, 1, build_chat_attributes(100, model="house-7b")),
        ]
    )

    assert view.cost_usd is None
    assert [span.cost_usd is None for span in view.spans] == [True, False, True]


@pytest.mark.parametrize(
    "attributes", [{}, build_chat_attributes()], ids=["no model call", "no token counts"]
)
def test_cost_is_unknown_without_tokens(attributes):
    view = normalize_trace([build_span(1, 0, attributes)])

    assert (view.cost_usd, view.input_tokens) == (None, None)


def test_embeddings_add_to_cost_but_are_not_model_calls():
    embedding = build_chat_attributes(10**6, "text-embedding-3-small") | {
        "gen_ai.operation.name": "embeddings"
    }

    view = normalize_trace(
        [build_span(1), build_span(2, 1, embedding), build_span(3, 1, build_chat_attributes(100))]
    )

    assert (view.llm_calls, view.input_tokens) == (1, 100)
    assert view.cost_usd == pytest.approx(0.02 + 0.00035)


def test_tool_call_is_read_from_only_arguments_and_result():
    span_attributes = {
        "gen_ai.tool.call.arguments": '{"id": 7}',
        "gen_ai.tool.call.result": "shipped",
    }

    view = normalize_trace([build_span(1, 0, span_attributes, name="lookup")])

    assert (view.root.input, view.root.output) == ('{"id": 7}', "shipped")
    assert [(call.name, call.arguments, call.result) for call in view.tool_calls] == [
        ("lookup", {"id": 7}, "shipped")
    ]


def test_tool_traced_by_framework_and_decorator_is_one_call():
    tool = build_step_attributes("TOOL", {"id": 7})
    spans = [
        build_span(1),
        build_span(2, 1, tool, name="lookup"),
        build_span(3, 2, tool, name="lookup", scope="sdk"),
    ]

    assert [call.span_id[-1] for call in normalize_trace(spans).tool_calls] == ["3"]


@pytest.mark.parametrize(("second_start_ms", "call_count"), [(3, 1), (20, 2)])
def test_tool_spans_with_same_call_id_merge_unless_retried(second_start_ms, call_count):
    tool = {"gen_ai.tool.name": "lookup", "gen_ai.tool.call.id": "call_1"}
    second = build_span(3, 1, tool, interval_ms=(second_start_ms, 30), scope="other")

    assert (
        len(
            normalize_trace(
                [build_span(1), build_span(2, 1, tool, interval_ms=(2, 10)), second]
            ).tool_calls
        )
        == call_count
    )


def test_tools_with_equal_start_time_keep_request_order():
    parts = [{"type": "tool_call", "id": name, "name": name} for name in ("slow", "quick")]
    spans = [
        build_span(1, 0, build_chat_attributes() | {"gen_ai.output.messages": [{"parts": parts}]})
    ]
    for number, name, end in ((2, "quick", 6), (3, "slow", 9)):
        tool = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": name}
        spans.append(build_span(number, 1, tool, interval_ms=(5, end)))

    assert [call.name for call in normalize_trace(spans).tool_calls] == ["slow", "quick"]


def test_recursive_tool_counts_as_two_calls():
    spans = [
        build_span(
            number, number - 1, build_step_attributes("TOOL", {"depth": number}), name="crawl"
        )
        for number in (1, 2)
    ]

    assert len(normalize_trace(spans).tool_calls) == 2


def build_tool_request_attributes(name, arguments, previous_result=None):
    request = {"type": "tool_call", "name": name, "arguments": arguments}
    history = [
        {"role": "tool", "parts": [{"type": "tool_call_response", "response": previous_result}]}
    ]
    return build_chat_attributes() | {
        "gen_ai.input.messages": history if previous_result else [],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [request]}],
    }


def test_positional_arguments_get_names_from_tool_request():
    tool = {"traceloop.span.kind": "tool", "traceloop.entity.input": {"args": [7], "kwargs": {}}}
    spans = [
        build_span(1),
        build_span(2, 1, build_tool_request_attributes("lookup", {"id": 7})),
        build_span(3, 1, tool, name="lookup"),
    ]

    assert normalize_trace(spans).tool_calls[0].arguments == {"id": 7}


def test_tool_without_arguments_has_empty_dict():
    tool = {"openinference.span.kind": "TOOL", "tool.name": "today"}
    spans = [
        build_span(1),
        build_span(2, 1, build_tool_request_attributes("today", {})),
        build_span(3, 1, tool),
    ]

    assert normalize_trace(spans).tool_calls[0].arguments == {}


def test_untraced_tool_is_counted_only_with_result():
    spans = [
        build_span(1),
        build_span(2, 1, build_tool_request_attributes("refund", {"id": 7})),
        build_span(
            3, 1, build_tool_request_attributes("never_ran", {}, previous_result="refunded")
        ),
        build_span(4, 1, build_step_attributes("TOOL"), name="lookup"),
    ]

    calls = [(call.name, call.result, call.error) for call in normalize_trace(spans).tool_calls]

    assert calls == [("refund", "refunded", None), ("lookup", None, False)]


def test_steps_are_model_calls_tool_calls_and_retrievals_outside_tools():
    kinds = {2: (1, "LLM"), 3: (1, "TOOL"), 4: (3, "RETRIEVER"), 5: (1, "RETRIEVER")}

    view = normalize_trace(
        [
            build_span(1),
            *(
                build_span(number, parent, build_step_attributes(kind))
                for number, (parent, kind) in kinds.items()
            ),
        ]
    )

    assert view.steps == len(view.step_spans) == 3


def test_guarded_step_retries_count_as_one_step():
    guard = build_step_attributes("CHAIN") | {attributes.GUARD: "step", attributes.STEP_ID: "draft"}

    assert (
        normalize_trace(
            [
                build_span(1, 0, guard),
                build_span(2, 1, build_chat_attributes()),
                build_span(3, 1, build_chat_attributes()),
            ]
        ).steps
        == 1
    )
