"""The server's evaluators, trends and trace page interpret the spans that guards write."""

import pytest
from langgraph.errors import GraphInterrupt

from evals.checks.execution import check_side_effects
from evals.trends.trace_facts import count_step_outcomes
from frontend.traces.guards import build_guard_report
from sluiceway_sdk import agent
from sluiceway_sdk.guards import Completion, Gateway, Router, SQLiteStore, Step, StepFailed, is_type


@pytest.mark.parametrize(
    ("list_payments", "is_flagged"),
    [
        (lambda attempt: [("order", f"pay-{attempt}", 5)], True),
        (lambda attempt: [(f"run-{attempt}", "pay", 5)], True),
        (lambda attempt: [("order", "pay", 5)], False),
        (lambda attempt: [("order-1", "pay", 5), ("order-2", "pay", 6)], False),
        (lambda attempt: [("order", "first", 5), ("order", "second", 5)][:attempt], False),
    ],
    ids=["attempt in step id", "attempt in task id", "replay", "two tasks", "two instalments"],
)
def test_side_effects_evaluator_flags_only_changed_key(
    tmp_path, get_trace_view, list_payments, is_flagged
):
    gateway = Gateway(SQLiteStore(tmp_path / "effects.db"))

    def pay(amount):
        return "paid"

    def run_payments(state, attempt):
        for task_id, step_id, amount in list_payments(attempt.number):
            gateway.run(pay, {"amount": amount}, task_id=task_id, step_id=step_id)
        return attempt.number

    agent(Step("settle", run_payments, [lambda number: number == 2]).run)(0)
    score = check_side_effects(get_trace_view())
    assert (score.value == 0, "changed between" in score.reason) == (is_flagged, is_flagged)


def test_router_fallback_counts_as_first_attempt_failure(get_trace_view):
    replies = {"small": "", "large": Completion("Paris", [-0.01])}
    Step("answer", lambda *_: Router(["small", "large"]).run(replies.get).text).run(None)
    assert count_step_outcomes(get_trace_view(), None) == {"answer": [1, 1, 0]}


def test_graph_interrupt_does_not_count_as_failure(get_trace_view):
    def request_approval(state, attempt):
        raise GraphInterrupt

    with pytest.raises(GraphInterrupt):
        Step("approve", request_approval).run(None)
    assert count_step_outcomes(get_trace_view(), None) == {"approve": [1, 0, 0]}
    assert build_guard_report(get_trace_view()) is None


def test_guard_report_lists_retry_then_final_failure(get_trace_view):
    with pytest.raises(StepFailed):
        Step("count", lambda *_: "a", [is_type(int)], attempts=2).run(None)
    interventions = build_guard_report(get_trace_view()).interventions
    assert [intervention.mark.label for intervention in interventions] == ["retry", "gave up"]
