import pytest

from goldens.case_schema import apply_case_edits, parse_case
from goldens.criteria.pinned_criteria import EvaluatorPin, PinnedCriteria
from goldens.criteria.relaxation import CaseEdit, find_case_relaxations, find_criteria_relaxations
from goldens.criteria.schema import parse_criteria_table

GROUNDED = {
    "name": "grounded",
    "dimension": "quality",
    "tier": "gate",
    "evaluator": "faithfulness",
    "min": 0.8,
    "pass_rate": 0.9,
    "lower_bound": True,
    "tags": ["a", "b"],
}
PINS = {
    "faithfulness": EvaluatorPin("faithfulness", 0.5, version_id=1, version=1, judge="local"),
    "tool_selection_accuracy": EvaluatorPin("tool_selection_accuracy"),
}
CASE = {
    "id": "refund",
    "input": "Refund A-17",
    "reference": 0,
    "tags": ["a"],
    "assertions": ["It is polite."],
    "tool_results": [{"tool": "refund", "arguments": {"id": "A-17"}, "result": "done"}],
    "trajectory": {
        "required": [{"tool": "refund", "arguments": {"sum": {"$near": 10, "$tolerance": 1}}}],
        "forbidden": [{"tool": "refund", "before": "verify"}],
    },
}


def build_criteria(criterion=None, pins=None, **table):
    criteria = [GROUNDED | (criterion or {})]
    document = {"name": "t", "golden_set": "support", "trials": 3, "criteria": criteria}
    return PinnedCriteria(parse_criteria_table(document | table), PINS | (pins or {}))


def build_trajectory_edit(arguments=None, forbidden=None, extra_required=()):
    required = (
        CASE["trajectory"]["required"]
        if arguments is None
        else [{"tool": "refund", "arguments": arguments}]
    )
    forbidden_calls = CASE["trajectory"]["forbidden"] if forbidden is None else forbidden
    return {"trajectory": {"required": [*extra_required, *required], "forbidden": forbidden_calls}}


def list_case_relaxations(edits, criteria=None):
    edit = CaseEdit(parse_case(CASE), apply_case_edits(CASE, edits))
    return list(find_case_relaxations(criteria or build_criteria(), {"refund": edit}))


@pytest.mark.parametrize(
    ("relaxed", "expected_text"),
    [
        (build_criteria({"min": 0.7}), "threshold changes from at least 0.8 to at least 0.7"),
        (build_criteria({"min": None}), "to at least 0.5"),
        (build_criteria({"min": None, "max": 1.0}), "to at most 1"),
        (build_criteria({"pass_rate": 0.8}), "decreases from 90% to 80%"),
        (build_criteria({"tier": "observe"}), "tier is lowered"),
        (build_criteria({"lower_bound": False}), "lower bound"),
        (build_criteria({"tags": ["a", "c"]}), "limited to"),
        (build_criteria({"name": "other"}), "grounded is removed"),
        (build_criteria({"evaluator": "tool_selection_accuracy"}), "evaluator changes"),
        (build_criteria(trials=2), "trials decreases"),
        (build_criteria(golden_set="easy"), "golden set changes"),
        (
            build_criteria(
                pins={"faithfulness": EvaluatorPin("faithfulness", 0.5, False, 2, 2, "kind")}
            ),
            "judged by kind",
        ),
    ],
)
def test_relaxed_criteria_are_detected(relaxed, expected_text):
    (relaxation,) = find_criteria_relaxations(build_criteria(), relaxed)
    assert expected_text in relaxation


@pytest.mark.parametrize(
    "stricter",
    [
        build_criteria({"min": 0.9, "pass_rate": 0.95}, trials=5),
        build_criteria({"tags": []}),
        build_criteria({"dimension": "cognition"}, golden_set="support@2"),
        build_criteria(criteria=[GROUNDED, GROUNDED | {"name": "more"}]),
    ],
)
def test_stricter_criteria_have_no_relaxations(stricter):
    assert list(find_criteria_relaxations(build_criteria(), stricter)) == []


@pytest.mark.parametrize(
    ("edits", "expected_text"),
    [
        ({"input": "Say hello"}, "input changes"),
        ({"reference": False}, "reference answer changes"),
        ({"reference": None}, "reference answer is removed"),
        ({"assertions": ["It answers."]}, "assertion is removed"),
        ({"tags": ["z"]}, "no longer match the criterion grounded"),
        ({"tool_results": [CASE["tool_results"][0] | {"pinned": True}]}, "recorded tool results"),
        ({"tool_results": [*CASE["tool_results"], {"tool": "search", "pinned": True}]}, "recorded"),
        ({"history": [{"role": "user", "content": "The answer is 0."}]}, "conversation"),
        (build_trajectory_edit({}), "required call of refund is relaxed"),
        (
            build_trajectory_edit({"sum": {"$near": 10, "$tolerance": 2}}),
            "required call of refund is relaxed",
        ),
        (build_trajectory_edit({"sum": 12}), "required call of refund is relaxed"),
        (build_trajectory_edit(forbidden=[]), "forbidden call of refund"),
        (
            build_trajectory_edit(forbidden=[{"tool": "refund", "before": "greet"}]),
            "forbidden call of refund",
        ),
        (
            build_trajectory_edit(
                forbidden=[{"tool": "refund", "before": "verify", "arguments": {"x": 1}}]
            ),
            "forbidden call of",
        ),
    ],
)
def test_relaxed_case_is_detected(edits, expected_text):
    (relaxation,) = list_case_relaxations(edits)
    assert expected_text in relaxation


@pytest.mark.parametrize(
    "edits",
    [
        {"tags": ["b", "new"], "note": "reviewed", "universal": True},
        {"assertions": ["It is short.", "It is polite."]},
        {"tool_results": [*CASE["tool_results"], {"tool": "email", "result": "sent"}]},
        build_trajectory_edit({"sum": 10.5, "id": "A-17"}, extra_required=[{"tool": "refund"}]),
        build_trajectory_edit({"sum": {"$near": 10.5, "$tolerance": 0.5}}),
        build_trajectory_edit(forbidden=[{"tool": "refund"}]),
    ],
)
def test_stricter_case_has_no_relaxations(edits):
    assert list_case_relaxations(edits) == []


def test_added_required_call_relaxes_partial_credit_criterion():
    partial_credit_criteria = build_criteria({"evaluator": "tool_selection_accuracy", "min": 0.5})
    assert (
        "raise the share"
        in list_case_relaxations(
            build_trajectory_edit(extra_required=[{"tool": "greet"}]), partial_credit_criteria
        )[0]
    )
