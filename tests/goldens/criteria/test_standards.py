import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.urls import reverse

from goldens.criteria import standards
from goldens.gate.approval import decide_proposal, load_eligible_approvers
from goldens.gate.impact_analysis import analyze_impact_on_blocked_runs
from goldens.models import CriteriaTable, FrozenCriteria, Standard
from sluiceway.accounts import keys
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Change
from sluiceway.common.errors import Conflict, InputError
from sluiceway_sdk.errors import ApiError
from tests.goldens.harness import (
    TRAJECTORY_GATE,
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    build_skipping_agent,
)
from tests.judging import revise_named_evaluator

RELAXED_GATE = TRAJECTORY_GATE | {"pass_rate": 0.5}
CASE_A, CASE_B, CASE_C = map(build_lookup_case, "abc")
agent_failing_case_a = build_skipping_agent("a")


@pytest.fixture(autouse=True)
def initial_standard(gate):
    gate.publish_cases(CASE_A, CASE_B)
    gate.freeze_criteria(TRAJECTORY_GATE)


def load_active_label():
    return str(standards.load_active_standard(CriteriaTable.objects.get()))


def load_proposal():
    return standards.load_pending_standard(CriteriaTable.objects.get())


def test_stricter_criteria_and_new_cases_need_no_approval(gate):
    gate.publish_cases(CASE_A, CASE_B, CASE_C)
    gate.freeze_criteria(TRAJECTORY_RED_LINE, trials=3)
    assert (load_active_label(), load_proposal()) == ("support v2 on support@2", None)


def test_pinned_golden_version_ignores_new_versions(gate):
    gate.freeze_criteria(TRAJECTORY_GATE, golden_set="support@1")
    gate.publish_cases(CASE_A)
    assert (load_active_label(), load_proposal()) == ("support v2 on support@1", None)


def test_relaxed_standard_applies_only_after_approval_and_is_reported(gate, admin):
    blocked = gate.run_agent(agent_failing_case_a, release="2.0")
    gate.freeze_criteria(RELAXED_GATE, reason="Order a is retired.")
    pending_report = gate.run_agent(agent_failing_case_a, release="2.0")
    assert pending_report["decision"] == "blocked"
    assert "pending approval" in pending_report["notices"][0]

    effect = f"With this change, blocked run {blocked['run']} (2.0) would have been released."
    assert effect in analyze_impact_on_blocked_runs(load_proposal())
    decide_proposal(admin, load_proposal(), grant=True)
    for _ in range(2):
        report = gate.run_agent(agent_failing_case_a, release="2.0")
        assert report["decision"] == "release"
        assert all(
            part in report["notices"][0] for part in (effect, admin.label, "retired", "90% to 50%")
        )
    assert Change.objects.filter(action="approved a looser standard", actor=admin.label).exists()


@pytest.mark.parametrize(
    ("cases", "effect"),
    [
        ([CASE_B], "would have been released"),
        (
            [CASE_A | {"trajectory": {"forbidden": [{"tool": "delete"}]}}, CASE_B],
            "would have been released",
        ),
        ([CASE_A | {"input": "b"}, CASE_B], "might have been released"),
        ([CASE_A], None),
    ],
)
def test_relaxed_version_is_pending_with_impact_on_blocked_runs(gate, cases, effect):
    gate.run_agent(agent_failing_case_a)
    gate.publish_cases(*cases)
    assert load_active_label() == "support v1 on support@1"
    assert [effect in text for text in analyze_impact_on_blocked_runs(load_proposal())] == [
        True
    ] * bool(effect)


def test_later_stricter_version_does_not_hide_relaxation(gate):
    gate.publish_cases(CASE_B)
    gate.publish_cases(CASE_B, CASE_C)
    assert load_active_label() == "support v1 on support@1"
    assert load_proposal().loosenings == ["Case a is removed."]


def test_new_cases_apply_while_relaxed_criteria_are_pending(gate):
    gate.freeze_criteria(RELAXED_GATE, reason="Too strict.")
    gate.publish_cases(CASE_A, CASE_B, CASE_C)
    assert (load_active_label(), str(load_proposal())) == (
        "support v1 on support@2",
        "support v2 on support@2",
    )
    assert load_proposal().reason == "Too strict."


def test_stricter_criteria_apply_while_relaxed_version_is_pending(gate):
    gate.publish_cases(CASE_B)
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    assert (load_active_label(), str(load_proposal())) == (
        "support v2 on support@1",
        "support v2 on support@2",
    )


def test_reverting_criteria_withdraws_proposal(gate, admin):
    gate.freeze_criteria(RELAXED_GATE, reason="Try it.")
    stale = load_proposal()
    gate.freeze_criteria(TRAJECTORY_GATE)
    assert load_proposal() is None
    with pytest.raises(Conflict):
        decide_proposal(admin, stale, grant=True)


def test_rejected_criteria_are_not_proposed_again_with_next_version(gate, admin):
    gate.freeze_criteria(RELAXED_GATE)
    decide_proposal(admin, load_proposal(), grant=False)
    gate.publish_cases(CASE_A, CASE_B, CASE_C)
    assert (load_active_label(), load_proposal()) == ("support v1 on support@2", None)


def test_changed_evaluator_requires_approval_when_frozen_again(gate):
    latency_gate = {
        "name": "quick",
        "dimension": "performance",
        "tier": "gate",
        "evaluator": "latency_ms",
    }
    gate.freeze_criteria(TRAJECTORY_GATE, latency_gate)
    revise_named_evaluator(gate.project, "latency_ms", threshold=10**6)
    gate.freeze_criteria(TRAJECTORY_GATE, latency_gate)
    assert (
        "latency_ms changes from v1 (edition 1) to v2 (edition 1)" in load_proposal().loosenings[0]
    )


def test_api_keys_and_non_admins_cannot_approve(gate, member, api, signed_in):
    gate.freeze_criteria(RELAXED_GATE, reason="Why not.")
    for actor in gate.actor, member("reviewer"):
        with pytest.raises(PermissionDenied):
            decide_proposal(actor, load_proposal(), grant=True)
    url = f"/p/support/gate/proposals/{load_proposal().pk}"
    assert api.post(url, {"approve": "1"}, format="multipart").status_code == 302
    assert signed_in("reviewer").post(url, {"approve": "1"}).status_code == 403
    assert load_active_label() == "support v1 on support@1"


def test_sole_admin_can_approve_own_change_with_reason(gate, admin):
    gate.freeze_criteria(RELAXED_GATE, author=admin)
    with pytest.raises(InputError, match="reason"):
        decide_proposal(admin, load_proposal(), grant=True)
    decide_proposal(admin, load_proposal(), grant=True, reason="The cases were wrong.")
    assert load_active_label() == "support v2 on support@1"


def test_author_cannot_approve_after_another_user_publishes(gate, admin, member):
    second_admin = member("admin")
    gate.freeze_criteria(RELAXED_GATE, author=admin, reason="Mine.")
    gate.publish_cases(CASE_A, CASE_B, CASE_C, author=member("reviewer"))
    with pytest.raises(PermissionDenied, match="another admin"):
        decide_proposal(admin, load_proposal(), grant=True)
    decide_proposal(second_admin, load_proposal(), grant=True)
    assert load_active_label() == "support v2 on support@2"


def test_change_by_api_key_is_attributed_to_key_creator(gate, admin, member):
    second_admin = member("admin")
    key, _ = keys.create_key(admin, name="mine", scope="full")
    gate.freeze_criteria(RELAXED_GATE, author=Actor.for_key(key), reason="By key.")
    assert load_eligible_approvers(load_proposal()) == [second_admin.label]


def test_freezing_same_table_is_idempotent(gate):
    gate.freeze_criteria(TRAJECTORY_GATE)
    gate.freeze_criteria(RELAXED_GATE, reason="Once.")
    gate.freeze_criteria(RELAXED_GATE, reason="Once.")
    assert (FrozenCriteria.objects.count(), Standard.objects.count()) == (2, 2)


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ({"golden_set": "other"}, "no golden set named other"),
        ({"golden_set": "support@9"}, "support@9 is not published"),
        (
            {"criteria": [TRAJECTORY_GATE | {"evaluator": "faithfullness"}]},
            "Did you mean faithfulness",
        ),
        ({"simulated_user": "nobody"}, "no remote judge"),
    ],
)
def test_freeze_rejects_unknown_set_version_evaluator_or_judge(gate, table, expected_message):
    with pytest.raises(InputError, match=expected_message):
        gate.freeze_criteria(TRAJECTORY_GATE, **table)
    assert FrozenCriteria.objects.count() == 1


def test_database_rejects_changes_to_frozen_criteria():
    for queryset in FrozenCriteria.objects.all(), Standard.objects.all():
        with pytest.raises(DatabaseError, match="immutable"), transaction.atomic():
            queryset.update(reason="")


def test_gate_key_can_read_but_not_edit_standard(api_with):
    key = api_with("gate")
    assert "pass_rate: 0.9" in key.get("/api/v1/criteria/support").json()["in_force"]["yaml"]
    assert key.post("/api/v1/criteria", {"table": "name: x"}).status_code == 403
    assert key.post("/api/v1/golden-sets/support/publish", {}).status_code == 403


def test_renamed_relaxed_table_requires_approval_after_first_run(gate, admin):
    blocked = gate.run_agent(agent_failing_case_a)["run"]
    gate.freeze_criteria(RELAXED_GATE, name="copy", reason="A fresh start.")
    gate.publish_cases(CASE_A, CASE_B, CASE_C)
    with pytest.raises(ApiError, match="until an admin approves copy v1 on support@2"):
        gate.run_agent(agent_failing_case_a, table="copy")

    proposal = standards.load_pending_standard(CriteriaTable.objects.get(name="copy"))
    assert analyze_impact_on_blocked_runs(proposal)[0].startswith(
        f"With this change, blocked run {blocked} might have been released"
    )
    decide_proposal(admin, proposal, grant=True)
    report = gate.run_agent(agent_failing_case_a, table="copy")
    assert (report["decision"], "90% to 50%" in report["notices"][0]) == ("release", True)


def test_rejected_new_table_stays_inactive_and_editable(gate, admin, signed_in):
    gate.run_agent(agent_failing_case_a)
    gate.freeze_criteria(RELAXED_GATE, name="copy")
    decide_proposal(admin, standards.load_pending_standards(admin)[0], grant=False)
    gate.freeze_criteria(RELAXED_GATE, name="copy")
    with pytest.raises(ApiError, match="until an admin approves"):
        gate.run_agent(agent_failing_case_a, table="copy")
    decide_proposal(admin, standards.load_pending_standards(admin)[0], grant=False)
    url = reverse("gate:edit", args=["support"], query={"name": "copy"})
    assert signed_in(admin).get(url).status_code == 200


def test_identical_table_copy_needs_no_approval_and_inherits_baseline_cases(gate):
    gate.run_agent(agent_failing_case_a)
    gate.publish_cases(*map(build_lookup_case, "abcdefghijklmnopqrstuvwxyz"))
    gate.freeze_criteria(TRAJECTORY_GATE, name="copy")
    assert "blocked in run" in gate.run_agent(agent_failing_case_a, table="copy")["reasons"][0]
