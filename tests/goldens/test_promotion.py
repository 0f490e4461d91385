"""Tests for candidates and promotion, and for erasure and redaction of the resulting cases."""

import pytest

from evals.triage.actions import merge_modes
from evals.triage.models import FailureMode
from goldens import candidates, set_actions
from goldens.models import Candidate, CaseText, GoldenSet, Trial
from sluiceway.accounts.models import Change
from sluiceway_sdk import tool as traced_tool
from tests.builders import build_tool_call, store_trace
from tests.failures import (
    assess_traces,
    load_failure_mode,
    load_mode_revisions,
    store_tool_error_traces,
)
from tests.goldens.harness import (
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    get_problems,
    passing_agent,
)
from traces import erasure
from traces.models import Trace

SET_URL = "/api/v1/golden-sets/support"
QUESTION = "Can I still return order A-17?"
LOOKUP_CALL = build_tool_call(
    "lookup_order", {"order_id": "A-17"}, {"status": "delivered", "days": 45}
)


@pytest.fixture
def failed_trace(project):
    trace = store_trace(
        project,
        QUESTION,
        "Yes, you can.",
        ["Gift cards last."],
        tools=[LOOKUP_CALL],
        user="user-17",
    )
    return assess_traces([trace], "retrieval_miss")[0]


def post_promotion(api, trace, **corrections):
    return api.post(f"{SET_URL}/promote", {"trace_id": trace.trace_id} | corrections)


def test_new_failure_mode_drafts_candidate_without_reference(api, failed_trace):
    (candidate,) = api.get("/api/v1/golden-candidates").json()["results"]
    assert (candidate["trace_id"], candidate["failure_mode"]) == (
        failed_trace.trace_id,
        load_failure_mode(failed_trace).pk,
    )
    case = api.get(f"/api/v1/golden-proposals/{failed_trace.trace_id}").json()["case"]
    assert "reference" not in case
    assert case["input"] == QUESTION
    assert case["trajectory"] == {
        "required": [{"tool": "lookup_order", "arguments": {"order_id": "A-17"}}]
    }
    assert case["tool_results"] == [
        {
            "tool": "lookup_order",
            "arguments": {"order_id": "A-17"},
            "result": LOOKUP_CALL["result"],
        },
        {"tool": "retrieve", "result": ["Gift cards last."]},
    ]
    assert (case["source"]["answer"], case["source"]["passages"]) == (
        "Yes, you can.",
        ["Gift cards last."],
    )


def test_promoting_candidate_covers_its_mode(api, project, failed_trace):
    store_tool_error_traces(project, "timed out", "timed out", "timed out")
    assert api.get("/api/v1/golden-coverage").json()["share"] == 0
    assert (
        post_promotion(api, failed_trace, reference="No, 30 days have passed.").status_code == 201
    )
    assert load_failure_mode(failed_trace).state == "covered"
    assert len(api.get("/api/v1/golden-candidates").json()["results"]) == 1
    coverage = candidates.compute_coverage(project)
    assert (coverage.share, coverage.published) == (0.25, 0)
    api.post(f"{SET_URL}/publish", {})
    assert candidates.compute_coverage(project).published == 1


def test_coverage_includes_merged_mode(api, admin, project, failed_trace):
    other_trace = store_tool_error_traces(project, "timed out", "timed out")[0]
    post_promotion(api, failed_trace, reference="No.")
    merge_modes(
        admin, load_mode_revisions(load_failure_mode(failed_trace), load_failure_mode(other_trace))
    )
    assert candidates.compute_coverage(project).share == 1


def test_dismissed_candidate_is_not_drafted_again(api, failed_trace):
    api.delete(f"/api/v1/golden-candidates/{Candidate.objects.get().pk}")
    candidates.draft_candidates()
    assert api.get("/api/v1/golden-candidates").json()["results"] == []


def test_candidate_can_be_promoted_after_trace_expires(api, project, failed_trace):
    erasure.delete_traces(erasure.Erasure(project.pk, expired=True), Trace.objects.all())
    assert post_promotion(api, failed_trace, reference="No.").json()["case"]["input"] == QUESTION
    assert FailureMode.objects.get().state == "covered"


def test_promotion_lists_near_duplicates(api, gate, failed_trace):
    gate.publish_cases(
        {"id": "same", "input": "can i still return my order a-17"},
        {"id": "other", "input": "Where is order A-17?"},
    )
    duplicates = post_promotion(api, failed_trace, reference="No.").json()["near_duplicates"]
    assert [duplicate["id"] for duplicate in duplicates] == ["same"]


def test_promoting_trace_twice_conflicts(api, failed_trace):
    assert post_promotion(api, failed_trace, reference="No.").status_code == 201
    assert post_promotion(api, failed_trace, reference="Twice.").status_code == 409


def test_promotion_rejects_case_without_expectations(api, project):
    assert "checks nothing" in post_promotion(api, store_trace(project)).json()["detail"]
    assert not GoldenSet.objects.exists()


def test_promotion_rejects_trace_without_input(api, project):
    trace = store_trace(project, None, passages=None, model=None)
    assert "not captured" in post_promotion(api, trace).json()["detail"]
    assert not GoldenSet.objects.exists()


def test_promoted_case_replays_source_tool_results(api, gate, failed_trace):
    post_promotion(api, failed_trace)
    set_actions.publish_version(gate.actor, GoldenSet.objects.get())
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    results = []

    @traced_tool(side_effects=True)
    def lookup_order(order_id):
        raise AssertionError("The tool ran instead of being replayed.")

    assert (
        gate.run_agent(lambda question: results.append(lookup_order("A-17")))["decision"]
        == "release"
    )
    assert results == [LOOKUP_CALL["result"]]


def test_proposed_constraints_fail_only_the_nonconforming_recent_trace(api, project):
    example_traces = [
        store_trace(
            project, tools=[build_tool_call("verify"), build_tool_call("refund", {"sum": n})]
        )
        for n in (5, 7)
    ]
    failing_trace = store_trace(project, tools=[build_tool_call("refund", {"sum": 5})])
    proposed = api.post(
        "/api/v1/trajectories/propose", {"trace_ids": [t.trace_id for t in example_traces]}
    ).json()
    assert proposed == {"required": [{"tool": "verify"}, {"tool": "refund"}]}
    results = api.post("/api/v1/trajectories/try", {"trajectory": proposed}).json()["results"]
    assert [row["trace_id"] for row in results if not row["passed"]] == [failing_trace.trace_id]
    assert len(results) == 3


def test_erasure_lists_cases_with_user_data_after_trace_expires(api, admin, failed_trace):
    case_id = post_promotion(api, failed_trace, reference="No.").json()["case"]["id"]
    case_with_user_id = {
        "id": "imported",
        "input": "q",
        "tool_results": [{"tool": "t", "result": {"user": "user-17"}}],
    }
    for case in case_with_user_id, {"id": "unrelated", "input": "user-170"}:
        api.post(f"{SET_URL}/cases", case)
    erasure.delete_traces(erasure.Erasure(admin.project.pk, expired=True), Trace.objects.all())
    assert api.get("/api/v1/golden-redactions").json()["results"] == []

    retained_copies = erasure.erase_traces(admin, user_id="user-17").survivors
    assert [copy.label for copy in retained_copies] == [
        f"Golden case {c} in support" for c in ("imported", case_id)
    ]
    assert api.get("/api/v1/golden-redactions").json()["results"] == [
        {"golden_set": "support", "id": case_id}
    ]


def test_erasure_deletes_candidate(admin, failed_trace):
    erasure.erase_traces(admin, trace_id=failed_trace.trace_id)
    assert not Candidate.objects.exists()


def test_redaction_removes_every_copy_and_preserves_hashes_and_verdicts(api, gate):
    sensitive_case = build_lookup_case("a", note="Lives at 12 Example Road")
    gate.publish_cases(sensitive_case, build_lookup_case("b"))
    gate.publish_cases(sensitive_case | {"tags": ["new"]}, build_lookup_case("b"))
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    run = gate.run_agent(passing_agent)["run"]
    assert (
        api.post(f"{SET_URL}/redact", {"id": "a", "reason": "Erasure request 12."}).status_code
        == 204
    )

    assert not CaseText.objects.filter(body__contains="Example Road").exists()
    assert [t.case_id for t in Trial.objects.exclude(answer="")] == ["b"]
    assert list(Trace.objects.values_list("input", flat=True)) == ["b"]
    assert (
        Change.objects.get(action="redacted a golden case").detail["reason"]
        == "Erasure request 12."
    )
    for number in 1, 2:
        version = api.get(f"{SET_URL}/versions/{number}").json()
        assert (version["intact"], version["redacted"]) == (True, ["a"])
    assert api.get(f"/api/v1/gate/runs/{run}/report").json()["decision"] == "release"
    assert "was redacted" in api.post(f"{SET_URL}/cases", sensitive_case).json()["detail"]

    report = gate.run_agent(passing_agent)
    assert (report["decision"], get_problems(report, "unscored")) == (
        "inconclusive",
        {"a": "The case was redacted."},
    )
    assert api.post(f"{SET_URL}/publish", {}).json()["pending"][0]["loosenings"] == [
        "Case a is removed."
    ]
