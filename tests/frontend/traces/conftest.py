import pytest

from tests.builders import store_trace
from tests.judging import drain_scoring_queue, set_metrics_judge
from tests.scripted_model import (
    ScriptedModel,
    build_passing_judge_response,
    build_verdicts_response,
)


def contradict_ninety_days(request):
    if '"verdicts"' not in request.instructions:
        return build_passing_judge_response(request)
    statements = map(str, request.judge_input["statements"])
    return build_verdicts_response(
        *["contradicted" if "90 days" in statement else "supported" for statement in statements]
    )


@pytest.fixture
def run_judges(project):
    """A function that runs all pending evaluations, with a judge that rejects only "90 days"."""
    with ScriptedModel(contradict_ninety_days) as model:
        set_metrics_judge(model.create_judge(project))
        yield drain_scoring_queue


@pytest.fixture
def failed_trace(project, run_judges):
    """A judged trace whose answer contradicts its passage."""
    trace = store_trace(
        project, answer="Sure! You can return an order within 90 days.", release="2"
    )
    run_judges()
    return trace


@pytest.fixture
def viewer(signed_in):
    return signed_in("viewer")
