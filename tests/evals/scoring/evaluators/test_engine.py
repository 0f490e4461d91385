"""Tests of scoring with a remote judge: the metrics, assertions, G-Eval and the cascade."""

from itertools import count

import pytest

from evals.core.types import ContextPassage, JudgeInput, ScoreState
from evals.judges.remote import geval
from evals.scoring.actions.evaluators import build_draft_version
from evals.scoring.actions.preview import load_evaluator_inputs
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.inputs import EvaluatorInput
from tests.builders import build_tool_call, build_trace_request, store_trace, store_traces
from tests.scripted_model import (
    ScriptedCompletion,
    ScriptedFailure,
    ScriptedModel,
    build_passing_judge_response,
    build_score_completion,
    build_verdicts_response,
)

THREE_FACTS = "Returns take 30 days. Refunds go to the card. Shipping costs 4 euros."
POLICY_CONTEXTS = (
    ContextPassage("Nothing here.", "intro"),
    ContextPassage("Shipping costs 5 euros.", "fees", "ab" * 8),
)
JUDGE_INPUT = JudgeInput("How do returns work?", THREE_FACTS, POLICY_CONTEXTS)
TONE_CONFIG = {"criteria": "The answer is polite.", "steps": ["Read it."]}


@pytest.fixture
def score(admin, model):
    judge = model.create_judge(admin.project)

    def run(kind, evaluator_input=JUDGE_INPUT, **changes):
        version = build_draft_version(admin, kind, **{"judge": judge} | changes)
        evaluator_input = (
            EvaluatorInput(evaluator_input)
            if isinstance(evaluator_input, JudgeInput)
            else evaluator_input
        )
        return engine.compute_scores([(version, evaluator_input)], purpose="test")[0]

    return run


def test_short_tool_result_is_sent_with_its_arguments(admin, score, model):
    transfer = build_tool_call("transfer", {"usd": 40}, "payment-2")
    [evaluator_input] = load_evaluator_inputs(
        [store_trace(admin.project, "Pay it.", "Paid $40.", None, tools=[transfer])]
    )
    score("faithfulness", evaluator_input)
    assert (
        model.requests[0].judge_input["sources"][0]["text"] == '{"usd": 40, "result": "payment-2"}'
    )


def test_faithfulness_is_fraction_of_supported_claims_with_evidence(score, model):
    reply = build_verdicts_response("supported", "supported", "contradicted")
    reply["verdicts"][2]["source"] = 2
    model.script = lambda request: reply
    result = score("faithfulness")
    assert (result.raw_score.value, result.passed) == (pytest.approx(2 / 3), False)
    claim = result.raw_score.evidence[2]
    assert (claim.text, claim.verdict) == ("Shipping costs 4 euros.", "contradicted")
    assert (claim.passage, claim.source, claim.span_id) == (
        POLICY_CONTEXTS[1].text,
        "fees",
        "ab" * 8,
    )
    assert model.requests[0].body["response_format"]["json_schema"]["strict"]


@pytest.mark.parametrize("verdict_count", [0, 1, 4])
def test_wrong_verdict_count_is_retried_once_then_error(score, model, verdict_count):
    model.script = lambda request: build_verdicts_response(*["supported"] * verdict_count)
    result = score("faithfulness")
    assert (result.raw_score.state, result.passed) == (ScoreState.JUDGE_ERROR, None)
    assert len(model.requests) == 2
    assert result.raw_score.cost_usd == pytest.approx(0.0004)


def test_truncated_reply_is_retried_with_higher_max_tokens(score, model):
    truncated = ScriptedCompletion("<think>Well", finish_reason="length")
    model.script = lambda request: (
        truncated if len(model.requests) == 1 else build_passing_judge_response(request)
    )
    assert score("faithfulness").passed
    first, second = (request.body["max_tokens"] for request in model.requests)
    assert second > first


def test_long_answer_is_split_across_calls(score, model):
    answer = " ".join(f"Shelf {number} holds {number + 7} boxes." for number in range(45))
    result = score("faithfulness", JudgeInput("What is in stock?", answer, POLICY_CONTEXTS))
    assert (len(result.raw_score.evidence), len(model.requests)) == (45, 3)


def test_empty_or_uncaptured_contexts_need_no_judge_call(score, model):
    for metric in ("context_recall", "faithfulness"):
        assert (
            score(metric, JudgeInput("Why?", THREE_FACTS, (ContextPassage(""),))).raw_score.value
            == 0
        )
        assert (
            score(metric, JudgeInput("Why?", THREE_FACTS)).raw_score.state
            is ScoreState.NOT_MEASURABLE
        )
    assert model.requests == []


def test_without_reference_recall_is_estimate_and_correctness_not_measurable(score):
    assert score("context_recall").raw_score.estimate
    assert score("correctness").raw_score.state is ScoreState.NOT_MEASURABLE


def test_correctness_ignores_contexts_and_scores_contradiction_zero(score, model):
    model.script = lambda request: build_verdicts_response("supported", "supported", "contradicted")
    result = score(
        "correctness", JudgeInput("How?", "Like so, in 30 days.", POLICY_CONTEXTS, THREE_FACTS)
    )
    assert result.raw_score.value == 0
    assert [source["text"] for source in model.requests[0].judge_input["sources"]] == [
        "Like so, in 30 days."
    ]


def test_assertions_must_all_hold_and_use_tool_calls_as_sources(score, model, project):
    (evaluator_input,) = load_evaluator_inputs(
        [store_trace(project, tools=[build_tool_call("refund", {"order": "A-17"})])]
    )
    model.script = lambda request: build_verdicts_response("supported", "unsupported")
    config = {"assertions": ["It refunds the order.", "It apologises."]}
    assert score("assertions", evaluator_input, config=config).passed is False
    assert "A-17" in model.requests[0].judge_input["sources"][1]["text"]
    assert score("assertions", evaluator_input).raw_score.state is ScoreState.NOT_MEASURABLE


def test_local_judge_uses_lowest_assertion_score(admin):
    judge_input = JudgeInput("Can I return it?", "Yes, you can return the order within 30 days.")
    version = build_draft_version(admin, "assertions")
    true_assertion, false_assertion = "The order can be returned.", "The order can't be returned."
    assertion_lists = ([true_assertion], [true_assertion, false_assertion])
    results = engine.compute_scores(
        [(version, EvaluatorInput(judge_input, assertions=item)) for item in assertion_lists]
    )
    assert [result.passed for result in results] == [True, False]


def test_oversized_input_abstains_without_judge_call(score, model):
    judge_input = JudgeInput("Why?", THREE_FACTS, (ContextPassage("word " * 100_000),))
    assert score("faithfulness", judge_input).raw_score.state is ScoreState.ABSTAINED
    assert model.requests == []


def test_unsupported_claim_in_incomplete_trace_abstains(score, model, project):
    request = build_trace_request()
    request.resource_spans[0].scope_spans[0].spans[0].dropped_attributes_count = 19
    (evaluator_input,) = load_evaluator_inputs(store_traces(project, [request]))
    model.script = lambda request: build_verdicts_response("unsupported")
    assert score("faithfulness", evaluator_input).raw_score.state is ScoreState.ABSTAINED


def test_g_eval_generates_steps_and_includes_them_in_prompt(score, model):
    model.script = lambda request: (
        build_passing_judge_response(request)
        if len(model.requests) == 1
        else build_score_completion(4, {"4": 0.72, "5": 0.28})
    )
    raw_score = score("g_eval", config={"criteria": "The answer is polite."}).raw_score
    assert (raw_score.value, raw_score.method) == (4.28, geval.WEIGHTED_METHOD)
    assert "1. Read the answer." in model.requests[1].instructions
    assert model.requests[1].judge_input == {
        "question": JUDGE_INPUT.question,
        "answer": THREE_FACTS,
    }


@pytest.mark.parametrize("rejects_logprobs", [False, True])
def test_g_eval_averages_samples_without_logprobs(score, model, rejects_logprobs):
    call_index = count()
    model.script = lambda request: (
        ScriptedFailure(400, "logprobs is not supported")
        if rejects_logprobs and "logprobs" in request.body
        else {"reason": "Fine.", "score": [4, 4, 5, 5, 3][next(call_index)]}
    )
    raw_score = score("g_eval", config=TONE_CONFIG).raw_score
    assert (raw_score.value, raw_score.method) == (4.2, geval.SAMPLED_METHOD)
    assert model.requests[-1].body["temperature"] == 1


def test_g_eval_is_not_measurable_if_input_is_missing(score, model):
    raw_score = score("g_eval", config=TONE_CONFIG | {"inputs": ["answer", "reference"]}).raw_score
    assert (raw_score.state, model.requests) == (ScoreState.NOT_MEASURABLE, [])


@pytest.fixture
def strong_model():
    with ScriptedModel(lambda request: build_score_completion(2)) as server:
        yield server


@pytest.mark.parametrize(
    ("first_reply", "escalated"),
    [
        (build_score_completion(5), False),
        (build_score_completion(1), False),
        (build_score_completion(4, {"4": 0.6, "3": 0.4}), True),
        (ScriptedFailure(404), True),
    ],
)
def test_cascade_escalates_only_uncertain_scores(
    score, model, strong_model, project, first_reply, escalated
):
    model.script = lambda request: first_reply
    strong_judge = strong_model.create_judge(project, "strong")
    result = score("g_eval", config=TONE_CONFIG, strong_judge=strong_judge, strong_threshold=1.5)
    assert len(strong_model.requests) == escalated
    assert (result.judge == strong_judge, result.threshold == 1.5) == (escalated, escalated)
    assert ("uncertain" in result.raw_score.method) == escalated


def test_cascade_sends_critical_traces_directly_to_strong_judge(
    score, model, strong_model, project
):
    cascade = {
        "strong_judge": strong_model.create_judge(project, "strong"),
        "critical_filter": {"tool": "pay"},
    }
    traces = [store_trace(project, tools=[build_tool_call("pay")]), store_trace(project)]
    results = [
        score("g_eval", item, config=TONE_CONFIG, **cascade)
        for item in load_evaluator_inputs(traces)
    ]
    assert [result.raw_score.value for result in results] == [2, 5]
    assert (len(model.requests), len(strong_model.requests)) == (1, 1)


def test_cost_estimate_makes_no_call_and_is_none_without_price(admin, model):
    priced = model.create_judge(admin.project)
    unpriced = model.create_judge(admin.project, "other", input_price=None, output_price=None)
    estimates = [
        engine.estimate_scoring_cost(
            [(build_draft_version(admin, "faithfulness", judge=judge), EvaluatorInput(JUDGE_INPUT))]
        )
        for judge in (None, priced, unpriced)
    ]
    assert estimates == [0, pytest.approx(0.0013, rel=0.3), None]
    assert model.requests == []
