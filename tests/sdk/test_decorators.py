import asyncio
import inspect
import json
import sys
from contextvars import copy_context
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

import sluiceway_sdk as sluiceway
from sluiceway_sdk import replay
from sluiceway_sdk.attributes import REFERENCE, TASK_ID


@dataclass
class Order:
    order_id: str
    days: int


class Shop:
    @sluiceway.tool
    def lookup_order(self, order_id: str, *, verbose=False) -> Order:
        return Order(order_id, 12)


@sluiceway.retriever(name="search")
def search_policy(query):
    return [{"id": 4, "text": "Returns take 30 days.", "score": 2}]


def test_decorators_write_openinference_attributes(spans):
    @sluiceway.agent
    def support(question):
        Shop().lookup_order("A-17", verbose=True)
        search_policy(question)
        sluiceway.set_reference("Yes.")
        return f"Yes, see {sluiceway.current_trace_id()}."

    with sluiceway.using(session_id="chat-1", user_id=17, task_id="task-1"):
        answer = support("Can I return A-17?")
    root, tool, retriever = (span.attributes for span in spans.get_all())
    assert spans.get_values("openinference.span.kind") == ["AGENT", "TOOL", "RETRIEVER"]
    assert (root["input.value"], root["output.value"]) == ("Can I return A-17?", answer)
    assert (root["agent.name"], root[REFERENCE]) == ("support", "Yes.")
    assert trace.format_trace_id(spans.get_by_name("support").context.trace_id) in answer
    assert (tool["session.id"], tool["user.id"], tool[TASK_ID]) == ("chat-1", "17", "task-1")
    assert tool["tool.name"] == "lookup_order"
    assert tool["input.value"] == '{"order_id":"A-17","verbose":true}'
    assert tool["output.value"] == '{"order_id":"A-17","days":12}'
    assert retriever["retrieval.documents.0.document.content"] == "Returns take 30 days."


@pytest.mark.parametrize(
    ("documents", "contexts"),
    [
        ([], []),
        (["one", "two"], ["one", "two"]),
        ([SimpleNamespace(page_content="one")], ["one"]),
        ([(SimpleNamespace(page_content="one"), 0.5)], ["one"]),
        ([{"body": "one"}], ['{"body":"one"}']),
    ],
)
def test_retriever_records_each_supported_result_type(spans, documents, contexts):
    sluiceway.retriever(lambda query: documents)("query")
    attributes = spans.get_all()[0].attributes
    assert [attributes[key] for key in attributes if key.endswith("document.content")] == contexts


def test_exception_is_recorded_and_reraised(spans):
    @sluiceway.tool
    async def charge():
        await asyncio.sleep(0)
        raise TimeoutError("too slow")

    assert inspect.iscoroutinefunction(charge)
    with pytest.raises(TimeoutError):
        asyncio.run(charge())
    assert spans.get_by_name("charge").status.description == "TimeoutError: too slow"


def test_concurrent_agents_get_separate_traces(spans):
    @sluiceway.agent
    async def support(number):
        await asyncio.sleep(0)
        return Shop().lookup_order(number)

    async def run_concurrently():
        await asyncio.gather(support("1"), support("2"))

    asyncio.run(run_concurrently())
    ids = [span.context.trace_id for span in spans.get_all()]
    assert sorted(map(ids.count, set(ids))) == [2, 2]


def test_generator_output_is_joined_and_span_is_not_current_in_consumer(spans):
    @sluiceway.agent
    def support(question):
        yield "Ye"
        search_policy(question)
        yield "s."

    for _ in support("Can I?"):
        assert not trace.get_current_span().is_recording()
    assert spans.get_by_name("support").attributes["output.value"] == "Yes."
    assert spans.get_by_name("search").parent == spans.get_by_name("support").context


def test_closing_async_generator_ends_its_span(spans):
    @sluiceway.agent
    async def support(question):
        yield "Yes"
        yield ", and more."

    async def read_first_item():
        stream = support("Can I?")
        await anext(stream)
        await stream.aclose()

    asyncio.run(read_first_item())
    assert spans.get_by_name("support").attributes["output.value"] == "Yes"


class Connection:
    def __repr__(self):
        return "Connection(password=made-up-secret)"


def test_unserializable_values_do_not_raise_or_leak_secrets(spans):
    cyclic_list = []
    cyclic_list.append(cyclic_list)
    echo = sluiceway.tool(lambda value: value)
    for value in [
        cyclic_list,
        2**80,
        float("nan"),
        "\ud800",
        b"\xff",
        Connection(),
        "x" * 1_000_050,
    ]:
        assert echo(value) is value
    outputs = spans.get_values("output.value")
    assert outputs[3] == "?"
    assert outputs[-1].endswith("[cut from 1000050 characters]")
    assert b"made-up-secret" not in encode_spans(spans.get_all()).SerializeToString()


def test_unserializable_argument_does_not_drop_other_arguments(spans):
    sluiceway.tool(lambda order_id, number: None)("A-17", 2**80)
    assert json.loads(spans.get_values("input.value")[0])["order_id"] == "A-17"


def test_non_string_keys_are_recorded(spans):
    sluiceway.tool(lambda: {17: "boots"})()
    assert spans.get_values("output.value") == ['{"17":"boots"}']


def test_capture_false_records_no_input_or_output(spans):
    sluiceway.tool(capture=False)(lambda card: card)("4111")
    assert spans.get_values("input.value") == spans.get_values("output.value") == []


def test_trial_replays_side_effect_as_declared_return_type(spans):
    @sluiceway.tool(side_effects=True)
    def extend(order: Order) -> Order:
        raise AssertionError("ran for real")

    order = {"order_id": "A-17", "days": 12}
    recording = {"tool": "extend", "arguments": {"order": order}, "result": order | {"days": 40}}
    with replay.replaying({"tool_results": [recording]}):
        assert extend(Order("A-17", 12)) == Order("A-17", 40)
        with pytest.raises(replay.SideEffectBlocked):
            extend(Order("A-18", 12))


def test_cancelled_tool_has_error_status(spans):
    @sluiceway.tool
    async def charge():
        await asyncio.sleep(60)

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(charge(), 0.01))
    assert spans.get_by_name("charge").status.status_code is trace.StatusCode.ERROR


class UnprintableError(Exception):
    def __str__(self):
        raise AttributeError


@pytest.mark.parametrize("error", [OSError("no file caf\udce9.txt"), UnprintableError()])
def test_unencodable_exception_is_reraised_and_exported(spans, error):
    @sluiceway.tool
    def read():
        raise error

    with pytest.raises(type(error)):
        read()
    (span,) = encode_spans(spans.get_all()).resource_spans[0].scope_spans[0].spans
    assert span.status.code == span.status.STATUS_CODE_ERROR
    assert span.status.message.startswith(type(error).__name__)


def test_document_property_that_raises_is_ignored(spans):
    class Node:
        content = "one"
        text = property(lambda self: 1 / 0)

    sluiceway.retriever(lambda query: [Node()])("query")
    assert spans.get_values("retrieval.documents.0.document.content") == ["one"]


def test_interleaved_generators_keep_separate_contexts(spans):
    @sluiceway.agent
    def support(task):
        with sluiceway.using(task_id=task), trace.get_tracer("t").start_as_current_span(task):
            yield "Looking"
            yield sluiceway.tool(name=f"tool {task}")(lambda: "up")()

    list(zip(support("a"), support("b"), strict=True))
    for task in "ab":
        assert spans.get_by_name(f"tool {task}").attributes[TASK_ID] == task
        assert spans.get_by_name(f"tool {task}").parent == spans.get_by_name(task).context


def test_using_supports_generator_resumed_in_another_context():
    def stream_body():
        with sluiceway.using(session_id="chat-1"):
            yield "Yes."

    stream = stream_body()
    assert [copy_context().run(next, stream, None) for _ in range(2)] == ["Yes.", None]


def test_thrown_exception_is_forwarded_to_generator():
    @sluiceway.tool
    def stream_rows():
        try:
            yield "row"
        except KeyError:
            yield "recovered"

    @sluiceway.tool
    async def stream_rows_async():
        try:
            yield "row"
        except KeyError:
            yield "recovered"

    async def throw_after_first_item(stream):
        return await anext(stream), await stream.athrow(KeyError())

    stream = stream_rows()
    assert (next(stream), stream.throw(KeyError())) == ("row", "recovered")
    assert asyncio.run(throw_after_first_item(stream_rows_async())) == ("row", "recovered")


# Annotations are deferred by default from Python 3.14, and on request before it.
DEFERRED_ANNOTATIONS = "" if sys.version_info >= (3, 14) else "from __future__ import annotations"
FORWARD_REFERENCES = """
from sluiceway_sdk import tool

@tool(side_effects=True)
def extend(customer: ImportedOnlyForTypeChecking) -> list[DefinedLater]:
    raise AssertionError("The tool was executed.")

DefinedLater = Order
"""


def test_tool_accepts_annotations_that_name_undefined_types():
    namespace = {"Order": Order}
    exec(DEFERRED_ANNOTATIONS + FORWARD_REFERENCES, namespace)
    recording = {"tool": "extend", "result": [{"order_id": "A-17", "days": 40}]}
    with replay.replaying({"tool_results": [recording]}):
        assert namespace["extend"]("user-17") == [Order("A-17", 40)]
