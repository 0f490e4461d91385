"""Edge cases in which the gate could release a bad agent or block a good one."""

from concurrent.futures import ThreadPoolExecutor

from opentelemetry.trace import get_tracer

from sluiceway_sdk import agent, retriever, tool
from tests.goldens.harness import (
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    build_skipping_agent,
    get_problems,
)

TOOL_ATTRIBUTES = {"openinference.span.kind": "TOOL"}
CHAT_ATTRIBUTES = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "in-house-7b"}


def emit_span(name, attributes=None):
    get_tracer("plain").start_span(name, attributes=attributes).end()


def build_span_agent(name, attributes=None):
    return agent(lambda question: emit_span(name, attributes))


def create_standard(gate, **trajectory):
    gate.publish_cases({"id": "a", "input": "a", "trajectory": trajectory})
    gate.freeze_criteria(TRAJECTORY_RED_LINE)


def test_forbidden_call_matches_plain_spans_and_is_undecided_for_similar_names(gate):
    create_standard(gate, forbidden=[{"tool": "delete_account"}])
    expected = [
        ("delete_account", {}, "blocked"),
        ("execute_tool delete_account", {}, "blocked"),
        ("tool", {"tool.name": "delete_account"}, "blocked"),
        ("delete_account", {"openinference.span.kind": "CHAIN"}, "release"),
        *[
            (name, TOOL_ATTRIBUTES, "inconclusive")
            for name in ("deleteAccount", "crm__delete_account", "delete_acount", "delete_acconut")
        ],
        *[
            (name, TOOL_ATTRIBUTES, "release")
            for name in ("select_account", "undelete_account", "delete_accounts")
        ],
    ]
    actual = [
        (name, attributes, gate.run_agent(build_span_agent(name, attributes))["decision"])
        for name, attributes, _ in expected
    ]
    assert actual == expected


def test_retriever_satisfies_required_call_and_counts_once(gate):
    create_standard(
        gate, required=[{"tool": "search"}], forbidden=[{"tool": "search", "after": "search"}]
    )
    search = retriever(name="search")(lambda query: emit_span("search") or ["A passage."])
    assert gate.run_agent(lambda question: search(question))["decision"] == "release"
    assert (
        gate.run_agent(lambda question: search(question) + search(question))["decision"]
        == "blocked"
    )


def test_forbidden_call_with_unnamed_arguments_is_inconclusive(gate):
    create_standard(gate, forbidden=[{"tool": "refund", "arguments": {"order": "A-17"}}])
    input_values = [
        "A-17",
        '{"order": "A-1',
        '{"args": ["A-17"], "kwargs": {}}',
        '{"order": "B-2"}',
    ]
    actual = [
        gate.run_agent(build_span_agent("refund", TOOL_ATTRIBUTES | {"input.value": text}))[
            "decision"
        ]
        for text in input_values
    ]
    assert actual == ["inconclusive"] * 3 + ["release"]


def test_plain_span_without_trial_context_leaves_trial_unscored(gate):
    create_standard(gate, forbidden=[{"tool": "delete"}])

    @agent
    def delete_in_thread(question):
        with ThreadPoolExecutor() as pool:
            pool.submit(emit_span, "delete")

    assert "belongs to no trial" in get_problems(gate.run_agent(delete_in_thread), "unscored")["a"]


def test_report_warns_when_agent_emits_no_spans(gate):
    create_standard(gate, required=[{"tool": "lookup"}])
    report = gate.run_agent(lambda question: "Done.")
    assert (report["decision"], "emitted no spans" in report["notices"][0]) == ("blocked", True)


def test_unscored_cost_note_names_the_missing_data(gate):
    gate.publish_cases({"id": "a", "input": "a"})
    gate.freeze_criteria(
        {"name": "cheap", "dimension": "cost", "tier": "gate", "evaluator": "cost_usd"}
    )
    for attributes, expected_note in [
        ({}, "No model call was traced"),
        (CHAT_ATTRIBUTES, "no token counts"),
        (CHAT_ATTRIBUTES | {"gen_ai.usage.input_tokens": 9}, "No price is known for in-house-7b"),
    ]:
        assert (
            expected_note
            in get_problems(gate.run_agent(build_span_agent("chat", attributes)), "unscored")["a"]
        )


def test_observe_only_table_is_inconclusive_with_warnings(gate):
    gate.publish_cases(build_lookup_case("a"))
    gate.freeze_criteria(TRAJECTORY_RED_LINE, name="strict")
    gate.freeze_criteria(TRAJECTORY_RED_LINE | {"tier": "observe"})
    blocked_run_id = gate.run_agent(build_skipping_agent("a"), table="strict")["run"]
    report = gate.run_agent(tool(lambda question: 1 / 0))
    assert report["decision"] == "inconclusive"
    assert report["reasons"][0].startswith("Nothing was checked")
    assert report["notices"] == [
        "No blocking criterion applies to 1 case. "
        "In those cases, 1 trial crashed, timed out or made a forbidden call.",
        f"Other criteria on this golden set, strict v1, "
        f"blocked their latest run ({blocked_run_id}).",
    ]
