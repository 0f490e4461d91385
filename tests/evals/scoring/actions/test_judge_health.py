import pytest

from evals.scoring.actions import judge_health
from evals.scoring.models import JudgeFlag
from tests.builders import build_trace_request, store_traces
from tests.judging import drain_scoring_queue
from tests.scripted_model import (
    ScriptedFailure,
    build_passing_judge_response,
    build_verdicts_response,
)

PASSES, FAILURES = [True] * 30, [False] * 30


@pytest.mark.parametrize(
    ("metric_verdicts", "other_verdicts", "expected"),
    [
        (FAILURES, {"a": PASSES, "b": PASSES}, True),
        (FAILURES, {"a": FAILURES, "b": PASSES}, False),
        (FAILURES, {"a": PASSES, "b": PASSES[:3]}, False),
        (FAILURES[:10], {"a": PASSES[:10], "b": PASSES[:10]}, False),
        (FAILURES[:18] + PASSES[:12], {"a": PASSES, "b": PASSES}, False),
    ],
)
def test_has_collapsed_requires_enough_verdicts_and_healthy_other_metrics(
    metric_verdicts, other_verdicts, expected
):
    assert judge_health.has_collapsed(metric_verdicts, other_verdicts) is expected


def judge_batch(project, answer):
    store_traces(
        project, [build_trace_request(answer=answer, reference="30 days.") for _ in range(40)]
    )
    drain_scoring_queue()
    judge_health.update_judge_flags()
    return JudgeFlag.objects.filter(cleared_at=None)


def test_collapsed_judge_is_flagged_once_and_cleared_on_recovery(project, judge, model, api):
    model.script = lambda request: build_verdicts_response(
        "contradicted" if "known right answer" in request.instructions else "supported"
    )
    judge_batch(project, "It takes 30 days.")
    judge_health.update_judge_flags()
    (flag,) = api.get("/api/v1/judging").json()["flags"]
    assert (flag["evaluator"], "0 of its last 40" in flag["message"]) == ("correctness", True)
    model.script = build_passing_judge_response
    assert not judge_batch(project, "You have 30 days.")
    assert JudgeFlag.objects.count() == 1


def test_judge_with_mostly_errors_is_flagged(project, judge, model):
    model.script = lambda request: ScriptedFailure(401)
    assert "ended in an error" in judge_batch(project, "It takes 30 days.").first().message
