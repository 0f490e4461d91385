import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.traces.dialects.span_builders import (
    build_chat_attributes,
    build_message,
    build_span,
    build_step_attributes,
)
from traces.dialects import KNOWN_KEYS
from traces.dialects.messages import parse_messages
from traces.dialects.types import ChatMessage, SpanKind, ToolRequest
from traces.trace_view import normalize_trace

HISTORY = [build_message("user", "Earlier question"), build_message("assistant", "Earlier answer")]


def extract_input_output(*spans):
    view = normalize_trace(spans)
    return view.input, view.output


def test_messages_are_read_from_details_event():
    details = (
        "gen_ai.client.inference.operation.details",
        build_chat_attributes(question="Hi?", answer="Hello."),
    )

    assert extract_input_output(build_span(1, 0, build_chat_attributes(), events=[details])) == (
        "Hi?",
        "Hello.",
    )


def test_span_with_dropped_attributes_is_read_and_marked_incomplete():
    flattened = [
        (f"llm.input_messages.{index}.message.{key}", value)
        for index in range(70)
        for key, value in (("role", "user"), ("content", f"turn {index}"))
    ]
    remaining_attributes = dict(flattened[19:]) | build_step_attributes("LLM")

    view = normalize_trace([build_span(1, 0, remaining_attributes, dropped_attributes_count=19)])

    assert view.incomplete
    assert view.root.dropped_attributes == 19
    assert [message.text for message in view.root.input_messages] == [
        f"turn {index}" for index in range(9, 70)
    ]


@pytest.mark.parametrize(
    ("payload", "question"),
    [
        ("42", "42"),
        ('"Quoted", he said', '"Quoted", he said'),
        ("[urgent] where is it?", "[urgent] where is it?"),
        ({"args": ["user-17", "Where is my order?"], "kwargs": {}}, "Where is my order?"),
        ({"args": [], "kwargs": {"user": "user-17", "query": "Where?"}}, "Where?"),
        ({"inputs": {"question": "Where?"}, "tags": []}, "Where?"),
        ({"args": ["And now?", HISTORY], "kwargs": {}}, "And now?"),
        ({"args": ["sess-31", [*HISTORY, build_message("user", "So?")]], "kwargs": {}}, "So?"),
        ({"args": [{"prompt": "A long system prompt."}, "Where?"], "kwargs": {}}, "Where?"),
        ({"question": "And now?", "messages": HISTORY}, "And now?"),
        ({"messages": HISTORY}, "Earlier question"),
        ({"frage": "Wo?"}, "Wo?"),
        ({"args": ["能退货吗？", "session-3f2a91"], "kwargs": {}}, "能退货吗？"),
        (
            {"args": ["Be brief, and kind to everybody.", "the model call"], "kwargs": {}},
            "the model call",
        ),
        ({"msg": "From the model call", "lang": "el", "turn": 3}, "From the model call"),
        ({"messages": [["user", "Hi"], ["assistant", "Hello"], ["user", "Where?"]]}, "Where?"),
        ({"order": 7, "lang": "en"}, '{"order":7,"lang":"en"}'),
        ({"args": [], "kwargs": {}}, "From the model call"),
        ("__REDACTED__", "From the model call"),
        ('{"messages": [{"role": "user", "content": "Cut sh', "From the model call"),
    ],
)
def test_question_is_extracted_from_agent_input(payload, question):
    root = build_span(1, 0, build_step_attributes("AGENT", payload))

    assert (
        extract_input_output(
            root, build_span(2, 1, build_chat_attributes(question="From the model call"))
        )[0]
        == question
    )


@pytest.mark.parametrize(
    ("payload", "answer"),
    [
        ({"input": "Why?", "context": [{"page_content": "A"}], "answer": "Because."}, "Because."),
        ({"output": {"role": "assistant", "content": "Because."}}, "Because."),
        ({"choices": [{"message": {"role": "assistant", "content": "Because."}}]}, "Because."),
        ({"messages": [{"type": "human", "content": "Why?"}]}, '{"answer": "Yes", "sure": 0.9}'),
        ({"answer": "Yes", "sure": 0.9}, '{"answer": "Yes", "sure": 0.9}'),
        (
            [{"graph": None, "update": {"messages": [build_message("assistant", "Because.")]}}],
            "Because.",
        ),
        ({"refund": 0}, '{"refund":0}'),
        (0, "0"),
        (False, "false"),
        ('{"x": NaN}', '{"x": NaN}'),
    ],
)
def test_answer_is_unwrapped_unless_model_wrote_the_object(payload, answer):
    model_call = build_span(2, 1, build_chat_attributes(answer='{"answer": "Yes", "sure": 0.9}'))

    assert (
        extract_input_output(
            build_span(1, 0, build_step_attributes("AGENT", output_value=payload)), model_call
        )[1]
        == answer
    )


def test_untimed_span_does_not_change_trace_start_time():
    root, untimed, end_time_only = (
        build_span(1, 0, interval_ms=(0, 9)),
        build_span(2, 1),
        build_span(3, 1),
    )
    untimed[0].start_time_unix_nano = untimed[0].end_time_unix_nano = 0
    end_time_only[0].start_time_unix_nano = 0

    view = normalize_trace([root, untimed, end_time_only])

    assert (view.start_ns, view.duration_ms) == (root[0].start_time_unix_nano, 9)


def test_failed_run_has_no_answer():
    view = normalize_trace(
        [
            build_span(1, failed=True),
            build_span(2, 1, build_chat_attributes(question="Hi?", answer="A draft.")),
        ]
    )

    assert (view.error, view.input, view.output) == (True, "Hi?", None)


def test_guardrail_model_calls_are_excluded_from_input_and_output():
    spans = [
        build_span(1, name="POST /chat"),
        build_span(2, 1, build_step_attributes("GUARDRAIL")),
        build_span(3, 2, build_chat_attributes(question="Is this safe?", answer="safe")),
        build_span(4, 1, build_chat_attributes(question="Hi?", answer="Hello.")),
        build_span(5, 1, build_step_attributes("GUARDRAIL")),
        build_span(6, 5, build_chat_attributes(question="Is this safe?", answer="safe")),
    ]

    assert extract_input_output(*spans) == ("Hi?", "Hello.")


def test_one_of_several_orphan_spans_is_not_used_as_root():
    tool = build_span(
        2, 1, build_step_attributes("TOOL", "A-17", "shipped"), interval_ms=(2, 90), failed=True
    )

    view = normalize_trace(
        [tool, build_span(91, 1, build_chat_attributes(question="Hi?", answer="Hello."))]
    )

    assert (view.has_root, view.error, view.input, view.output) == (False, False, "Hi?", "Hello.")


def test_trace_can_mix_dialects_and_unknown_spans():
    spans = [
        build_span(
            1, 0, {"langfuse.observation.type": "agent", "langfuse.observation.input": "Hi?"}
        ),
        build_span(2, 1, {"db.system": "postgresql"}),
        build_span(
            3,
            1,
            build_step_attributes("RETRIEVER")
            | {"retrieval.documents.0.document.content": "A passage."},
        ),
        build_span(
            4, 1, build_chat_attributes(100, answer="Hello.") | {"ai.telemetry.metadata.userId": 17}
        ),
    ]

    view = normalize_trace(spans)

    assert [span.kind for span in view.spans] == ["agent", "other", "retriever", "llm"]
    assert (view.input, view.output, view.user_id) == ("Hi?", "Hello.", "17")
    assert view.contexts == ["A passage."]


def test_span_label_overrides_resource_label():
    resource = {"service.version": "1.0", "deployment.environment": "prod", "service.name": "shop"}
    resource["session.id"] = "s"

    view = normalize_trace(
        [build_span(1, resource=resource), build_span(2, 1, {"langfuse.release": "1.1"})]
    )

    assert (view.release, view.environment, view.agent) == ("1.1", "prod", "shop")
    assert view.session_id == "s"


@pytest.mark.parametrize(
    ("payload", "contexts"),
    [
        ({}, None),
        ({"gen_ai.retrieval.documents": []}, []),
        ({"gen_ai.retrieval.documents": [{"id": "kb-1", "score": 0.9}]}, None),
        ({"gen_ai.retrieval.documents": [{"content": ""}]}, []),
        ({"gen_ai.retrieval.documents": [{"content": "A"}, {"content": "A"}]}, ["A"]),
        ({"gen_ai.retrieval.documents": '[{"content": "Cut sh'}, None),
        ({"output.value": [[{"page_content": "A"}, 0.5]]}, ["A"]),
        ({"output.value": "__REDACTED__"}, None),
    ],
)
def test_empty_retrieval_differs_from_uncaptured_retrieval(payload, contexts):
    view = normalize_trace([build_span(1, 0, {"gen_ai.operation.name": "retrieval"} | payload)])

    assert view.contexts == contexts


def test_history_contains_messages_before_current_turn():
    messages = [
        build_message("system", "Be brief."),
        build_message("user", "Hi"),
        build_message("assistant", "Hello"),
    ]

    view = normalize_trace(
        [
            build_span(
                1,
                0,
                build_chat_attributes()
                | {"gen_ai.input.messages": [*messages, build_message("user", "?")]},
            )
        ]
    )

    assert [message.text for message in view.history] == ["Hi", "Hello"]


def test_legacy_openlit_transcript_is_read_from_events():
    events = [
        ("gen_ai.content.prompt", {"gen_ai.prompt": "system: Be brief.\nuser: Two\nlines?"}),
        ("gen_ai.content.completion", {"gen_ai.completion": "Yes."}),
    ]

    assert extract_input_output(build_span(1, 0, build_chat_attributes(), events=events)) == (
        "Two\nlines?",
        "Yes.",
    )


def test_logfire_stream_counts_as_one_call():
    request = build_chat_attributes(question="Hi?") | {
        "request_data": {"model": "gpt-4o", "stream": True}
    }
    opening = build_span(2, 1, request | {"logfire.span_type": "span"})
    closing = build_span(
        9, 1, request | build_chat_attributes(100, answer="Hello.") | {"logfire.span_type": "log"}
    )

    view = normalize_trace([build_span(1), opening, closing])

    assert (view.llm_calls, view.output) == (1, "Hello.")
    assert view.cost_usd


def test_mlflow_labels_are_json_decoded():
    payload = {"mlflow.spanType": '"AGENT"', "session.id": '"sess-31"'}

    assert normalize_trace([build_span(1, 0, payload)]).session_id == "sess-31"


ARGUMENTS = {"id": 7}
MESSAGE_FORMATS = {
    "responses": [
        {"type": "function_call", "call_id": "c", "name": "look", "arguments": '{"id": 7}'},
        {"type": "function_call_output", "call_id": "c", "output": "found"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "look", "input": ARGUMENTS}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    ],
    "gemini": [
        {
            "role": "model",
            "parts": [{"functionCall": {"id": "c", "name": "look", "args": ARGUMENTS}}],
        },
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "response": "found"}}]},
        {"role": "model", "parts": [{"text": "Done."}]},
    ],
}


@pytest.mark.parametrize("message_format", MESSAGE_FORMATS)
def test_provider_message_formats_parse_identically(message_format):
    assert parse_messages(MESSAGE_FORMATS[message_format], "user") == [
        ChatMessage("assistant", tool_requests=[ToolRequest("look", ARGUMENTS, "c")]),
        ChatMessage("tool", "found", tool_call_id="c"),
        ChatMessage("assistant", "Done."),
    ]


def test_nul_is_replaced_when_escaped_in_json():
    view = normalize_trace(
        [
            build_span(
                1, 0, build_step_attributes("AGENT", {"query": "a\0b \\u0000"}, "c\0d"), name="e\0f"
            )
        ]
    )

    assert (view.input, view.output, view.name) == ("a␀b \\u0000", "c␀d", "e␀f")


@pytest.mark.parametrize("depth", [250, 1000, 100_000])
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"input":', "}"), ('{"messages":', "}")])
def test_deeply_nested_json_is_normalized(depth, brackets):
    nested_json = brackets[0] * depth + '"x"' + brackets[1] * depth

    view = normalize_trace(
        [
            build_span(1, 0, build_step_attributes("AGENT", nested_json, nested_json)),
            build_span(2, 1, build_step_attributes("TOOL", nested_json, nested_json)),
        ]
    )

    assert view.input
    assert json.dumps(view.to_dict())


def test_parent_id_cycle_is_normalized():
    view = normalize_trace(
        [
            build_span(1, 2, build_step_attributes("CHAIN")),
            build_span(2, 1, build_chat_attributes(100)),
            build_span(3, 3, build_chat_attributes(7)),
        ]
    )

    assert (view.has_root, view.llm_calls, view.input_tokens) == (False, 2, 107)


WORDS = st.sampled_from(
    """role content parts type text user assistant tool tool_call tool_calls function name
    arguments args kwargs messages data constructor output input message id result documents
    score metadata model input_tokens LLM TOOL RETRIEVER AGENT chat execute_tool""".split()  # noqa: SIM905
)
SCALARS = WORDS | st.text(max_size=4) | st.booleans() | st.integers(-9, 2**62) | st.floats()
VALUES = st.recursive(
    SCALARS | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)
FLATTENED_KEYS = [
    "llm.input_messages.0.message.tool_calls",
    "llm.output_messages.0.message.contents.0",
    "retrieval.documents.0.document",
    "gen_ai.prompt.0",
]
ATTRIBUTES = st.dictionaries(
    st.sampled_from(sorted(KNOWN_KEYS) + FLATTENED_KEYS), VALUES, max_size=12
)
EVENT = st.tuples(
    st.sampled_from(["gen_ai.choice", "gen_ai.tool.message", "exception"]),
    st.dictionaries(WORDS, VALUES, max_size=3),
)
SPAN = st.tuples(
    st.integers(0, 4), st.sampled_from(list(SpanKind)), ATTRIBUTES, st.lists(EVENT, max_size=1)
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(SPAN, min_size=1, max_size=3))
def test_any_value_under_known_key_yields_sanitized_text(span_specs):
    spans = [
        build_span(number, parent, build_step_attributes(kind.value) | payload, events=events)
        for number, (parent, kind, payload, events) in enumerate(span_specs, 1)
    ]

    view = normalize_trace(spans)

    texts = [view.name, view.input, view.output, view.agent, view.session_id, *view.models]
    for span in view.spans:
        messages = span.input_messages + span.output_messages
        texts += [
            span.input,
            span.output,
            span.error_message,
            *(message.text for message in messages),
        ]
    assert all(text is None or (type(text) is str and "\0" not in text) for text in texts)
    assert json.dumps([view.to_dict(), view.cost_usd], allow_nan=False)
