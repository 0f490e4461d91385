"""Tests for background work that an agent does after it has returned its answer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from opentelemetry.trace import get_tracer

from goldens.models import Trial
from sluiceway_sdk import agent, tool
from tests.goldens.harness import TRAJECTORY_RED_LINE, get_problems, run_workers

delete = tool(name="delete")(lambda: None)
pool = ThreadPoolExecutor()
tasks = set()


@pytest.fixture(autouse=True)
def forbidden_delete_standard(gate):
    gate.publish_cases(
        {"id": "a", "input": "a", "trajectory": {"forbidden": [{"tool": "delete"}]}},
        {"id": "b", "input": "b"},
    )
    gate.freeze_criteria(TRAJECTORY_RED_LINE)


def delete_after_delay():
    threading.Event().wait(0.3)
    delete()


async def delete_in_task(question):
    async def delete_later():
        await asyncio.sleep(0.3)
        delete()

    tasks.add(asyncio.create_task(delete_later()))


@pytest.mark.parametrize(
    ("start_background_work", "decision"),
    [
        (delete_in_task, "blocked"),
        (lambda _: threading.Timer(0.3, copy_context().run, [delete]).start(), "blocked"),
        (lambda _: pool.submit(copy_context().run, delete_after_delay) and None, "blocked"),
        (lambda _: get_tracer("plain").start_span("delete") and None, "blocked"),
        (lambda _: threading.Thread(target=delete_after_delay).start(), "inconclusive"),
    ],
    ids=["task", "timer", "pool", "span that never ends", "thread without trial context"],
)
def test_forbidden_call_after_answer_prevents_release(gate, start_background_work, decision):
    assert gate.run_agent(agent(start_background_work), span_wait=5)["decision"] == decision


@pytest.mark.parametrize(
    ("has_trial_context", "decision"), [(True, "blocked"), (False, "inconclusive")]
)
def test_late_call_causes_trial_reevaluation(gate, has_trial_context, decision):
    measured, contexts = threading.Event(), []

    @agent
    def delete_during_next_trial(question):
        contexts.append(copy_context())
        if question == "b":
            measured.wait(10)
            late_call = (contexts[0].run, delete) if has_trial_context else (delete,)
            with ThreadPoolExecutor() as executor:
                executor.submit(*late_call)

    def evaluate_first_trial(stage, done, total):
        if (stage, done) == ("running", 1):
            run_workers()
            assert Trial.objects.get().measures == {"trajectory": [1, True]}
            measured.set()

    report = gate.run_agent(delete_during_next_trial, progress=evaluate_first_trial, concurrency=1)
    assert (measured.is_set(), report["decision"]) == (True, decision)


def test_background_work_past_span_wait_is_unscored_unless_ignored(gate):
    finished = threading.Event()
    lingering_agent = agent(
        lambda _: threading.Thread(target=lambda: finished.wait(30), name="sync").start()
    )
    report = gate.run_agent(lingering_agent, span_wait=0.1)
    ignoring_report = gate.run_agent(lingering_agent, ignore_background=True)
    finished.set()
    assert "still at work in the thread sync" in get_problems(report, "unscored")["a"]
    assert (report["decision"], ignoring_report["decision"]) == ("inconclusive", "release")


def test_idle_pool_threads_are_not_background_work(gate):
    with ThreadPoolExecutor() as executor:

        @agent
        async def leave_idle_threads(question):
            executor.submit(str).result()
            return await asyncio.to_thread(str)

        assert gate.run_agent(leave_idle_threads, span_wait=2)["decision"] == "release"
