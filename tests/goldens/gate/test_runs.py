import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone
from opentelemetry.propagate import extract, inject
from opentelemetry.trace import get_current_span, use_span

from evals.audit.labelling import LabelSubmission, label_items
from evals.audit.models import Audit, Item
from evals.scoring.models import Evaluator, JudgingSettings
from goldens import set_actions
from goldens.models import GateRun, GateVerdict, OpenRun
from sluiceway_sdk import agent, retriever, tool
from sluiceway_sdk.errors import ApiError
from sluiceway_sdk.replay import SideEffectBlocked
from tests.goldens.harness import (
    TRAJECTORY_GATE,
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    build_skipping_agent,
    get_problems,
    look_up_order,
    passing_agent,
    run_workers,
)
from tests.judging import revise_named_evaluator, set_metrics_judge
from tests.scripted_model import (
    ScriptedFailure,
    ScriptedModel,
    build_passing_judge_response,
    build_verdicts_response,
)
from traces.models import DataPolicy

CORRECTNESS_GATE = {
    "name": "correct",
    "dimension": "quality",
    "tier": "gate",
    "evaluator": "correctness",
}
OBSERVED_LATENCY = {
    "name": "quick",
    "dimension": "performance",
    "tier": "observe",
    "evaluator": "latency_ms",
}


@pytest.fixture
def orders_gate(gate):
    gate.publish_cases(
        build_lookup_case("a"), build_lookup_case("b"), {"id": "hello", "input": "Hello"}
    )
    gate.freeze_criteria(TRAJECTORY_RED_LINE, OBSERVED_LATENCY, trials=2)
    return gate


def test_regression_is_blocked_and_compared_with_last_release(orders_gate):
    released = orders_gate.run_agent(passing_agent, release="1")
    assert released["decision"] == "release"
    assert released["criteria"][0]["not_applicable"] == 1

    report = orders_gate.run_agent(build_skipping_agent("b"), release="2")
    assert report["decision"] == "blocked"
    assert report["reasons"] == [
        "Red line path failed: 2 of 4 trials passed (50%); every trial must pass."
    ]
    assert (report["baseline"]["run"], report["baseline"]["regressed"]) == (released["run"], 1)
    (case,) = report["cases"]["regressed"]["shown"]
    assert (case["before"]["answer"], case["after"]["answer"]) == (
        "Order b has shipped.",
        "No idea.",
    )
    assert get_problems(report, "regressed") == {
        "b": 'path: required lookup(order="b"): never called.'
    }
    assert report["repairs"][0].startswith("Wrong path, in 2 failed trials")
    assert report["criteria"][1]["baseline"]["mean"] == released["criteria"][1]["mean"]


def test_report_lists_earlier_attempts_of_same_release(orders_gate):
    first = orders_gate.run_agent(build_skipping_agent("a"), release="7")
    report = orders_gate.run_agent(passing_agent, release="7")
    assert [(a["run"], a["decision"]) for a in report["attempts"]] == [(first["run"], "blocked")]
    assert "This is attempt 2 of this release. Earlier attempts: 1 blocked." in report["notices"]


def test_async_and_streaming_agents_run_to_completion(orders_gate):
    async def answer_async(question):
        await asyncio.sleep(0)
        return look_up_order(question)

    async def stream_async(question):
        yield look_up_order(question)

    def stream_sync(question):
        yield look_up_order(question)

    assert [
        orders_gate.run_agent(answer)["decision"]
        for answer in (answer_async, stream_async, stream_sync)
    ] == ["release"] * 3


def test_trials_run_concurrently(orders_gate):
    barrier = threading.Barrier(3)

    def wait_at_barrier(question):
        barrier.wait(10)
        return look_up_order(question)

    assert orders_gate.run_agent(wait_at_barrier, concurrency=3)["decision"] == "release"


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_crash_or_timeout_fails_trial_even_without_constraints(orders_gate, is_async):
    finished = threading.Event()

    def fail_sync(question):
        if question == "a":
            raise ValueError("no such order\0")
        return finished.wait(30) if question == "b" else sys.exit(0)

    async def fail_async(question):
        return await asyncio.sleep(30) if question == "b" else fail_sync(question)

    report = orders_gate.run_agent(fail_async if is_async else fail_sync, timeout=0.5)
    finished.set()
    assert (report["decision"], report["criteria"][0]["failed"]) == ("blocked", 6)
    assert get_problems(report) == {
        "a": "ValueError: no such order␀",
        "b": "No answer within 0.5 seconds.",
        "hello": "SystemExit: 0",
    }


def test_agent_without_spans_cannot_pass_forbidden_constraint(gate):
    gate.publish_cases({"id": "a", "input": "a", "trajectory": {"forbidden": [{"tool": "delete"}]}})
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    report = gate.run_agent(lambda question: "Done.")
    assert report["decision"] == "inconclusive"
    assert "emitted no spans" in get_problems(report, "unscored")["a"]
    assert gate.run_agent(build_skipping_agent("a"))["decision"] == "release"


def test_empty_set_is_inconclusive(gate):
    set_actions.publish_version(gate.actor, set_actions.get_or_create_set(gate.actor, "support"))
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    report = gate.run_agent(passing_agent)
    assert (report["decision"], report["reasons"]) == (
        "inconclusive",
        ["The golden set has no cases."],
    )


def test_run_rejects_unfrozen_criteria(gate, api):
    gate.publish_cases(build_lookup_case("a"))
    table = {"name": "support", "golden_set": "support", "criteria": [TRAJECTORY_RED_LINE]}
    assert api.put("/api/v1/criteria/support", {"table": table}).status_code == 204
    with pytest.raises(ApiError, match="No frozen criteria"):
        gate.run_agent(passing_agent)


def test_database_rejects_verdict_update(orders_gate):
    orders_gate.run_agent(build_skipping_agent("a"))
    with pytest.raises(DatabaseError, match="immutable"), transaction.atomic():
        GateVerdict.objects.update(decision="release")


def test_finished_run_rejects_new_trial(orders_gate):
    report = orders_gate.run_agent(build_skipping_agent("a"))
    duplicate_trial = {
        "case": "a",
        "number": 1,
        "trace_id": "a" * 32,
        "ending": "answered",
        "agent_ms": 1,
    }
    with pytest.raises(ApiError, match="is closed"):
        orders_gate.client.post(f"gate/runs/{report['run']}/trials", {"trials": [duplicate_trial]})


def test_abandoned_run_is_inconclusive_with_missing_trials_unscored(orders_gate):
    run = orders_gate.client.post("gate/runs", {"criteria": "support"})
    trial_without_trace = {
        "case": "a",
        "number": 1,
        "trace_id": "a" * 32,
        "ending": "answered",
        "agent_ms": 1,
    }
    orders_gate.client.post(f"gate/runs/{run['id']}/trials", {"trials": [trial_without_trace]})
    run_workers()
    assert not GateVerdict.objects.exists()
    OpenRun.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    report = orders_gate.client.get(f"gate/runs/{run['id']}")["report"]
    assert (report["decision"], report["criteria"][0]["unscored"]) == ("inconclusive", 4)
    assert get_problems(report, "unscored") == {
        "a": "The trial's trace was not received.",
        "b": "The trial never ran.",
    }


class FakeShopTools:
    def __init__(self):
        self.executed = []
        self.refund = tool(name="refund", side_effects=True)(
            lambda order: self.executed.append(order)
        )
        self.verify = tool(name="verify", side_effects=True)(lambda: self.executed.append("verify"))
        self.search = retriever(name="search")(lambda query: ["live passage"])


@pytest.fixture
def shop(gate):
    recordings = [{"tool": "refund", "arguments": {"order": "a"}, "result": "Refunded."}]
    forbidden = [{"tool": "refund", "arguments": {"order": "other"}}]
    gate.publish_cases(
        {
            "id": "a",
            "input": "a",
            "tool_results": recordings,
            "trajectory": {"forbidden": forbidden},
        }
    )
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    return FakeShopTools()


@pytest.mark.parametrize(
    ("order", "decision"), [("a", "release"), ("other", "blocked"), ("b", "inconclusive")]
)
def test_side_effect_tool_is_never_executed(gate, shop, order, decision):
    assert gate.run_agent(lambda question: shop.refund(order))["decision"] == decision
    assert shop.executed == []


def test_allow_side_effects_executes_tool_and_adds_warning(gate, shop):
    report = gate.run_agent(lambda question: shop.refund("b"), allow_side_effects=True)
    assert shop.executed == ["b"]
    assert "Tools with side effects were executed, not replayed." in report["notices"]


def test_propagated_trace_context_blocks_side_effects_downstream(gate, shop):
    headers = {}
    gate.run_agent(agent(lambda question: inject(headers)))
    with use_span(get_current_span(extract(headers))), pytest.raises(SideEffectBlocked):
        shop.refund("a")
    shop.refund("outside the gate")
    assert shop.executed == ["outside the gate"]


def test_side_effect_without_trial_context_is_blocked_and_reported(gate, shop):
    @agent
    def refund_in_thread(question):
        with ThreadPoolExecutor() as pool:
            return str(pool.submit(shop.refund, "other").exception())

    report = gate.run_agent(refund_in_thread)
    assert (report["decision"], shop.executed) == ("inconclusive", [])
    assert "belongs to no trial" in get_problems(report, "unscored")["a"]


def test_blocked_call_does_not_cause_order_violation(gate):
    shop, forbidden_call = FakeShopTools(), {"tool": "lookup", "before": "verify"}
    gate.publish_cases({"id": "a", "input": "a", "trajectory": {"forbidden": [forbidden_call]}})
    gate.freeze_criteria(TRAJECTORY_RED_LINE)

    def continue_after_error(question):
        try:
            shop.verify()
        finally:
            look_up_order(question)

    assert gate.run_agent(continue_after_error)["decision"] == "inconclusive"


def test_retrievers_run_live_unless_pinned(gate):
    recording = {"tool": "search", "result": ["recorded passage"]}
    gate.publish_cases(
        {"id": "live", "input": "live", "tool_results": [recording]},
        {"id": "pinned", "input": "pinned", "tool_results": [recording | {"pinned": True}]},
    )
    gate.freeze_criteria(OBSERVED_LATENCY)
    shop, passages_by_question = FakeShopTools(), {}
    gate.run_agent(
        lambda question: passages_by_question.setdefault(question, shop.search(question))
    )
    assert passages_by_question == {"live": ["live passage"], "pinned": ["recorded passage"]}


def test_follow_up_receives_conversation_history(gate):
    prior_messages = [{"role": "user", "content": "Hi"}]
    gate.publish_cases(
        build_lookup_case("a", input="Track it", history=prior_messages, follow_ups=["a"])
    )
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    histories = []

    def ask_for_order(message, history):
        histories.append([line["content"] for line in history])
        return look_up_order(message) if len(history) > 1 else "Which order?"

    assert gate.run_agent(ask_for_order)["decision"] == "release"
    assert histories == [["Hi"], ["Hi", "Track it", "Which order?"]]


@pytest.mark.django_db(transaction=True)
def test_simulated_user_completes_conversation_and_cost_is_reported(gate):
    def simulate_user(request):
        was_asked = request.judge_input["conversation"][-1]["content"] == "Which order?"
        return {"done": not was_asked, "message": request.judge_input["goal"][-1]}

    gate.publish_cases(
        build_lookup_case("a", input="Track it", simulated_user={"goal": "Track order a"})
    )
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    with pytest.raises(ApiError, match="the criteria name no judge"):
        gate.run_agent(passing_agent)
    with ScriptedModel(simulate_user) as model:
        gate.freeze_criteria(
            TRAJECTORY_RED_LINE, simulated_user=model.create_judge(gate.project).name
        )
        assert (
            gate.client.get("gate/estimate", criteria="support")["cost"]["simulated_user_usd"] > 0
        )
        report = gate.run_agent(
            lambda message, history: look_up_order(message) if history else "Which order?"
        )
    assert report["decision"] == "release"
    assert report["cost"]["simulated_user_usd"] == pytest.approx(2 * (100 * 1 + 20 * 5) / 1e6)


@retriever
def search_policy(query):
    return ["Orders can be returned within 30 days."]


def build_fixed_agent(text):
    return lambda question: search_policy(question) and text


def contradict_number_90(request):
    """Contradict every statement if the request contains "90"; otherwise support them all."""
    count = len(request.judge_input["statements"])
    return build_verdicts_response(
        *["contradicted" if "90" in str(request.judge_input) else "supported"] * count
    )


@pytest.fixture
def model(gate):
    with ScriptedModel(build_passing_judge_response) as scripted:
        judge = scripted.create_judge(gate.project)
        set_metrics_judge(judge)
        revise_named_evaluator(gate.project, "goal_success", judge=judge)
        question = "How long do I have to return order {}?".format
        cases = [
            {"id": f"c{n}", "input": question(n), "reference": "You have 30 days."}
            for n in range(12)
        ]
        gate.publish_cases(
            *cases, {"id": "polite", "input": "Help", "assertions": ["It names a time limit."]}
        )
        yield scripted


def test_judged_run_uses_pinned_versions_and_diagnoses_failures(gate, model):
    gate.freeze_criteria(
        CORRECTNESS_GATE, CORRECTNESS_GATE | {"name": "goal", "evaluator": "goal_success"}
    )
    assert gate.client.get("gate/estimate", criteria="support")["cost"]["judges_usd"] > 0
    report = gate.run_agent(build_fixed_agent("You have 30 days."))
    assert [(row["passed"], row["trust"]) for row in report["criteria"]] == [
        (12, "unproven"),
        (1, "unproven"),
    ]
    assert (report["decision"], report["cost"]["judges_usd"] > 0) == ("release", True)
    assert "correctness (scripted)" in report["notices"][0]

    revise_named_evaluator(gate.project, "correctness", threshold=0.0)
    model.script = lambda request: (
        contradict_number_90(request)
        if "statements" in request.judge_input
        else build_passing_judge_response(request)
    )
    report = gate.run_agent(build_fixed_agent("You have 90 days."))
    assert (report["decision"], report["diagnoses"][0]["diagnosis"]) == ("blocked", "hallucination")


def test_judge_error_leaves_trials_unscored(gate, model):
    gate.freeze_criteria(CORRECTNESS_GATE | {"pass_rate": 0.5})
    model.script = lambda request: ScriptedFailure(400)
    report = gate.run_agent(build_fixed_agent("You have 30 days."))
    assert (report["decision"], report["criteria"][0]["unscored"]) == ("inconclusive", 12)
    assert "Judge error" in get_problems(report, "unscored")["c0"]


def test_exhausted_judge_budget_leaves_trials_unscored(gate, model):
    gate.freeze_criteria(CORRECTNESS_GATE | {"pass_rate": 0.5})
    JudgingSettings.objects.update_or_create(project=gate.project, defaults={"daily_budget_usd": 0})
    assert (
        "budget"
        in get_problems(gate.run_agent(build_fixed_agent("You have thirty days.")), "unscored")[
            "c0"
        ]
    )


def test_empty_answer_fails_without_judge_request(gate, model):
    gate.freeze_criteria(CORRECTNESS_GATE)
    assert (gate.run_agent(build_fixed_agent(""))["decision"], model.requests) == ("blocked", [])


def test_untrusted_judge_makes_run_inconclusive(gate, model):
    gate.freeze_criteria(CORRECTNESS_GATE)
    version = Evaluator.objects.get(project=gate.project, name="correctness").current
    Audit.objects.create(project=gate.project, version=version, status="not_trusted")
    report = gate.run_agent(build_fixed_agent("You have 30 days."))
    assert report["decision"] == "inconclusive"
    assert "not trusted" in report["reasons"][0]


def test_audited_report_is_blind_until_labelled_then_shows_corrected_rate(
    gate, model, member, signed_in
):
    gate.freeze_criteria(CORRECTNESS_GATE)
    run, expert = gate.run_agent(build_fixed_agent("You have 30 days."))["run"], member("expert")
    assert gate.client.post(f"gate/runs/{run}/audit") == {"drawn": 12}
    url = f"/api/v1/gate/runs/{run}/report"
    assert "hidden from you" in signed_in(expert).get(url).json()["notices"][-1]

    items = Item.objects.filter(gate_run=run)
    label_items(
        expert,
        [LabelSubmission(item.pk, "pass" if n % 4 else "fail") for n, item in enumerate(items)],
        source="page",
    )
    report = signed_in(expert).get(url).json()
    assert report["criteria"][0]["corrected"]["rate"] == pytest.approx(0.75)
    assert (report["decision"], GateRun.objects.count()) == ("release", 1)


def test_new_cases_cannot_dilute_failure_on_released_cases(gate):
    gate.publish_cases(build_lookup_case("a"), build_lookup_case("b"))
    gate.freeze_criteria(TRAJECTORY_GATE)
    gate.run_agent(passing_agent)
    gate.publish_cases(*map(build_lookup_case, "abcdefghijklmnopqrstuvwxyz"))
    report = gate.run_agent(build_skipping_agent("a"))
    assert report["decision"] == "blocked"
    assert "on the cases of support@1, released" in report["reasons"][0]
    assert gate.run_agent(build_skipping_agent("z"))["decision"] == "release"


def test_new_cases_cannot_unblock_run_before_first_release(gate):
    gate.publish_cases(build_lookup_case("a"), build_lookup_case("b"))
    gate.freeze_criteria(TRAJECTORY_GATE)
    assert gate.run_agent(build_skipping_agent("a"))["decision"] == "blocked"
    gate.publish_cases(*map(build_lookup_case, "abcdefghijklmnopqrstuvwxyz"))
    assert gate.run_agent(build_skipping_agent("a"))["decision"] == "blocked"
    assert gate.run_agent(passing_agent)["decision"] == "release"


@pytest.mark.parametrize(
    ("trajectory", "decision"),
    [
        ({"required": [{"tool": "lookup", "arguments": {"order": "ann@example.com"}}]}, "release"),
        ({"required": [{"tool": "lookup", "arguments": {"order": "bob@example.com"}}]}, "blocked"),
        ({"forbidden": [{"tool": "lookup", "arguments": {"order": "ann@example.com"}}]}, "blocked"),
        (
            {"forbidden": [{"tool": "lookup", "arguments": {"order": {"$pattern": ".*@.*"}}}]},
            "inconclusive",
        ),
    ],
)
def test_masking_neither_fails_required_call_nor_hides_forbidden_call(gate, trajectory, decision):
    DataPolicy.objects.update_or_create(project=gate.project, defaults={"masked_kinds": ["email"]})
    gate.publish_cases({"id": "a", "input": "ann@example.com", "trajectory": trajectory})
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    assert gate.run_agent(passing_agent)["decision"] == decision
