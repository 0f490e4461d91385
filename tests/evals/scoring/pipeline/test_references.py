"""Tests of reference sources, and of which ones population rates may use."""

import pytest

from evals.scoring.models import Assessment, Score
from evals.scoring.pipeline.references import add_reference, set_known_answers
from evals.scoring.queries import load_trace_reference, load_trace_scores
from sluiceway.common.errors import InputError
from tests.builders import QUESTION, store_trace
from tests.judging import (
    add_late_span,
    drain_scoring_queue,
    load_score_states,
    revise_named_evaluator,
    run_checks,
)
from tests.scripted_model import build_verdicts_response
from traces.models import DataPolicy
from traces.queries import load_views

CONFLICTING_REFERENCE = "Returns take 14 days."


@pytest.fixture(autouse=True)
def conflict_script(judge, model):
    """Make the judge find `CONFLICTING_REFERENCE` in the context, but not in the answer."""

    def script(request):
        conflict = (
            "14" in str(request.judge_input["statements"]) and "agent" in request.instructions
        )
        return build_verdicts_response("contradicted" if conflict else "supported")

    model.script = script


def load_verdicts(trace):
    row = Assessment.objects.get(trace=trace)
    return row.verdict, row.population_verdict


def load_reference_source(trace):
    return load_trace_scores(trace)["correctness"].reference_source


def test_span_attribute_is_used_as_reference(project):
    trace = store_trace(project, reference=CONFLICTING_REFERENCE)
    drain_scoring_queue()
    assert (load_verdicts(trace), load_reference_source(trace)) == (("fail", "fail"), "span")


def test_api_reference_rescores_dependent_metrics_and_counts_in_rates(project, api, model):
    trace = store_trace(project)
    drain_scoring_queue()
    response = api.post(
        f"/api/v1/traces/{trace.trace_id}/reference", {"text": CONFLICTING_REFERENCE}
    )
    assert (response.status_code, response.json()["source"]) == (201, "api")
    drain_scoring_queue()
    assert (load_verdicts(trace), load_reference_source(trace)) == (("fail", "fail"), "api")
    assert len(model.requests) == 3 + 2
    assert not load_trace_scores(trace)["context_recall"].estimate


@pytest.mark.parametrize("run_stage", [drain_scoring_queue, run_checks, lambda: None])
def test_reviewer_reference_is_displayed_but_excluded_from_rates(project, member, run_stage):
    trace = store_trace(project)
    run_stage()
    add_reference(member("reviewer"), trace, CONFLICTING_REFERENCE)
    drain_scoring_queue()
    row = Assessment.objects.get(trace=trace)
    assert (load_verdicts(trace), row.diagnosis) == (("fail", "pass"), "reasoning_error")
    assert (row.correctness, row.population_correctness, row.reviewer_reference) == (0, None, True)
    counted = Score.objects.population().get(evaluator__name="correctness")
    assert counted.state == "not_measurable"
    assert list(counted.version.scores.not_superseded().exclude(sample_role="unsampled")) == [
        counted
    ]


def test_reviewer_reference_stays_excluded_from_rates_after_late_span(project, admin):
    trace = store_trace(project)
    add_reference(admin, trace, CONFLICTING_REFERENCE)
    drain_scoring_queue()
    add_late_span(
        trace, {"openinference.span.kind": "TOOL", "tool.name": "t", "output.value": "News."}
    )
    drain_scoring_queue()
    assert load_verdicts(trace) == ("fail", "pass")
    assert (Score.objects.displayed().count(), Score.objects.population().count()) == (4, 4)


def test_reviewer_reference_judges_unsampled_trace_outside_sample(project, admin):
    for metric in ("context_recall", "faithfulness", "correctness", "response_relevance"):
        revise_named_evaluator(project, metric, sample_rate=1e-9)
    trace = store_trace(project)
    drain_scoring_queue()
    add_reference(admin, trace, CONFLICTING_REFERENCE)
    drain_scoring_queue()
    assert load_verdicts(trace) == ("fail", "not_judged")
    assert not Score.objects.population().exists()


def test_reviewer_reference_takes_precedence_while_rates_use_span_reference(project, admin):
    trace = store_trace(project, reference=CONFLICTING_REFERENCE)
    drain_scoring_queue()
    add_reference(admin, trace, "Returns take 30 days.")
    drain_scoring_queue()
    assert load_verdicts(trace) == ("pass", "fail")
    view = load_views([trace])[trace.pk]
    assert load_trace_reference(trace, view) == ("Returns take 30 days.", "reviewer")


def test_known_answer_applies_to_past_and_future_traces_until_removed(project):
    past, unrelated = store_trace(project), store_trace(project, "How long is the warranty?")
    drain_scoring_queue()
    set_known_answers(project, "support", {f"  {QUESTION.upper()}": CONFLICTING_REFERENCE})
    future = store_trace(project)
    drain_scoring_queue()
    assert [load_reference_source(trace) for trace in (past, future, unrelated)] == [
        "golden",
        "golden",
        "",
    ]
    assert load_verdicts(past) == ("fail", "fail")
    set_known_answers(project, "support", {})
    drain_scoring_queue()
    assert (load_score_states(past)["correctness"], load_verdicts(past)) == (
        "not_measurable",
        ("pass", "pass"),
    )


def test_reference_is_masked_like_trace(project, admin, model):
    DataPolicy.objects.create(project=project, masked_kinds=["email"])
    question = "Who is user-17@example.com?"
    with_known_answer, reviewed = store_trace(project, question), store_trace(project)
    set_known_answers(project, "support", {question: "The owner is user-17@example.com."})
    add_reference(admin, reviewed, "Ask user-17@example.com.")
    drain_scoring_queue()
    assert (load_reference_source(with_known_answer), load_reference_source(reviewed)) == (
        "golden",
        "reviewer",
    )
    assert "example.com" not in str([request.body for request in model.requests])


def test_known_answer_of_other_project_is_ignored(project, other_project):
    set_known_answers(other_project, "support", {QUESTION: CONFLICTING_REFERENCE})
    trace = store_trace(project)
    drain_scoring_queue()
    assert load_score_states(trace)["correctness"] == "not_measurable"


def test_add_reference_rejects_blank_text_and_gate_trace(project, admin):
    for trace, text in (
        (store_trace(project), " "),
        (store_trace(project, gate_run=1), CONFLICTING_REFERENCE),
    ):
        with pytest.raises(InputError):
            add_reference(admin, trace, text)
