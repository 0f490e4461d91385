"""The server receives and interprets the spans that the SDK's decorators write."""

import asyncio
import json
from types import SimpleNamespace

import httpx2
import pytest

import sluiceway_sdk as sluiceway
from tests.sdk.agent_process import AGENT, OWN_PROVIDER, run_python
from traces.models import Feedback, Trace


@pytest.mark.parametrize("preamble", ["", OWN_PROVIDER], ids=["new provider", "joined provider"])
def test_server_stores_trace_and_feedback_sent_at_exit(preamble, live_server, api_with, project):
    key = api_with("ingest").key
    # The server's first request loads its URL modules, which can exceed the SDK's flush timeout.
    httpx2.get(f"{live_server.url}/api/v1/feedback", timeout=60)
    process = run_python(
        preamble + AGENT, SLUICEWAY_URL=live_server.url + "/", SLUICEWAY_API_KEY=key
    )
    trace = Trace.objects.get(project=project)
    assert (trace.input, trace.output) == ("Can I return it?", "Yes.")
    assert (trace.release, trace.environment, trace.span_count) == ("1.4", "staging", 1)
    feedback = Feedback.objects.get(project=project)
    assert (feedback.name, feedback.value, feedback.comment) == ("thumbs", 0, "Too short")
    assert process.stderr == ""


def test_trace_view_reads_decorator_attributes(get_trace_view):
    @sluiceway.tool
    def lookup_order(order_id, *, verbose=False):
        return {"order_id": order_id, "days": 12}

    @sluiceway.retriever
    def search_policy(query):
        return [{"id": 4, "text": "Returns take 30 days.", "score": 2}]

    @sluiceway.agent
    def support(question):
        lookup_order("A-17", verbose=True)
        search_policy(question)
        sluiceway.set_reference("Yes.")
        return f"Yes, see {sluiceway.current_trace_id()}."

    with sluiceway.using(session_id="chat-1", user_id=17, task_id="task-1"):
        answer = support("Can I return A-17?")
    view = get_trace_view()
    assert (view.input, view.output, view.agent) == ("Can I return A-17?", answer, "support")
    assert view.trace_id in answer
    assert (view.session_id, view.user_id, view.task_id) == ("chat-1", "17", "task-1")
    assert (view.reference, view.contexts) == ("Yes.", ["Returns take 30 days."])
    call = view.tool_calls[0]
    assert (call.name, call.arguments) == ("lookup_order", {"order_id": "A-17", "verbose": True})
    assert json.loads(call.result) == {"order_id": "A-17", "days": 12}


def test_trace_view_finds_question_among_several_arguments(get_trace_view):
    @sluiceway.agent
    def support(question, customer, retries=2):
        return "Yes."

    support("Can I return it?", {"name": "user-17"})
    assert get_trace_view().input == "Can I return it?"


@pytest.mark.parametrize(
    ("documents", "contexts"),
    [
        ([], []),
        (["one", "two"], ["one", "two"]),
        ("one", ["one"]),
        ([(SimpleNamespace(page_content="one"), 0.5)], ["one"]),
        ([{"body": "one"}], ['{"body":"one"}']),
    ],
)
def test_trace_view_reads_retriever_results(get_trace_view, documents, contexts):
    sluiceway.retriever(lambda query: documents)("query")
    assert get_trace_view().contexts == contexts


def test_trace_view_reports_cancelled_tool_as_error(get_trace_view):
    @sluiceway.tool
    async def charge():
        await asyncio.sleep(60)

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(charge(), 0.01))
    assert get_trace_view().tool_calls[0].error
