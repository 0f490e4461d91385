"""The effect of a new judge or kind revision on evaluators, audits and gates."""

import pytest

from evals.audit.judge_status import load_judge_statuses
from evals.audit.models import Audit
from evals.core.types import JudgeInput, ScoreState
from evals.judges.revisions import JUDGE_REVISIONS, KIND_REVISIONS
from evals.scoring.actions.evaluators import update_evaluator
from evals.scoring.actions.upgrade import upgrade_evaluators
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.inputs import EvaluatorInput
from evals.scoring.models import Evaluator
from goldens.criteria.standards import load_pending_standards
from goldens.gate.approval import decide_proposal
from sluiceway_sdk.errors import ApiError
from tests.goldens.harness import TRAJECTORY_RED_LINE, build_lookup_case, passing_agent
from tests.scripted_model import ScriptedModel

CORRECT = {"name": "correct", "dimension": "quality", "tier": "gate", "evaluator": "correctness"}
NO_TOOL_ERRORS = CORRECT | {"name": "tools", "evaluator": "tool_errors"}


@pytest.fixture
def upgrade(monkeypatch):
    def increment_revision(name):
        revisions = JUDGE_REVISIONS if name in JUDGE_REVISIONS else KIND_REVISIONS
        monkeypatch.setitem(revisions, name, revisions[name] + 1)
        upgrade_evaluators()

    return increment_revision


def load_current_versions():
    return {evaluator.name: evaluator.current for evaluator in Evaluator.objects.all()}


@pytest.mark.parametrize(
    ("revised", "expected_names"),
    [
        ("local", {"context_recall", "faithfulness", "response_relevance", "goal_success"}),
        ("remote", {"correctness", "faithfulness"}),
        ("assertions", {"goal_success"}),
        ("tool_errors", {"tool_errors"}),
        ("regex", set()),
    ],
)
def test_new_revision_versions_only_dependent_evaluators(admin, upgrade, revised, expected_names):
    with ScriptedModel() as model:
        remote = model.create_judge(admin.project)
    update_evaluator(admin, Evaluator.objects.get(name="correctness"), judge=remote)
    update_evaluator(admin, Evaluator.objects.get(name="faithfulness"), strong_judge=remote)
    before = load_current_versions()

    upgrade(revised)
    upgrade_evaluators()

    after = load_current_versions()
    increments = {name: after[name].number - before[name].number for name in before}
    assert increments == {name: int(name in expected_names) for name in before}
    assert all(after[name].threshold == before[name].threshold for name in before)


def test_new_revision_restarts_audit_and_retires_old_version(project, upgrade):
    before = load_current_versions()["correctness"]
    Audit.objects.create(project=project, version=before, status="trusted")

    upgrade("local")

    after = load_current_versions()["correctness"]
    assert load_judge_statuses([after.pk])[after.pk].status == "unproven"
    (result,) = engine.compute_scores(
        [(before, EvaluatorInput(JudgeInput("When?", "In May.", None, "In June.")))]
    )
    assert result.raw_score.state is ScoreState.JUDGE_ERROR


@pytest.mark.parametrize(
    ("revised", "criterion"),
    [("local", CORRECT), ("tool_errors", NO_TOOL_ERRORS), ("trajectory", TRAJECTORY_RED_LINE)],
)
def test_new_revision_stops_gate_until_approved(gate, admin, upgrade, revised, criterion):
    gate.publish_cases(build_lookup_case("a", reference="Order a has shipped."))
    gate.freeze_criteria(criterion)
    assert gate.run_agent(passing_agent)["decision"] == "release"

    upgrade(revised)
    with pytest.raises(ApiError, match=f"pins {criterion['evaluator']}, whose scoring"):
        gate.run_agent(passing_agent)
    gate.freeze_criteria(criterion, reason="Upgraded.")
    with pytest.raises(ApiError, match="until an admin approves"):
        gate.run_agent(passing_agent)
    decide_proposal(admin, load_pending_standards(admin)[0], grant=True)

    report = gate.run_agent(passing_agent)
    assert (report["decision"], report["criteria"][0]["baseline"]) == ("release", None)
    assert any("different evaluator versions" in notice for notice in report["notices"])


def test_gate_page_names_standard_with_retired_version(gate, project, signed_in, upgrade):
    gate.publish_cases({"id": "a", "input": "a", "reference": "Order a has shipped."})
    gate.freeze_criteria(CORRECT)
    browser, path = signed_in("viewer"), f"/p/{project.slug}/gate"
    assert "Freeze the criteria again" not in browser.get(path).text
    upgrade("local")
    assert "pins correctness, whose scoring" in browser.get(path).text
