import pytest

from evals.core.diagnosis import diagnose_failure
from evals.core.preconditions import apply_preconditions, score_metrics
from evals.core.types import (
    ContextPassage,
    JudgeInput,
    Metric,
    RawScore,
    ScoreState,
    build_judge_input,
)
from evals.judges.local.judge import LocalJudge
from tests.builders import build_export_request, build_span, build_tool_call, build_trace_request
from traces.trace_view import normalize_trace

QUESTION, ANSWER = "How long do refunds take?", "Refunds take 5 days."
PASSAGE = "Refunds are paid within five days of the return reaching us."


def score_metric(metric, *fields):
    return score_metrics(LocalJudge(), [JudgeInput(*fields)], [metric])[0][metric]


def build_input_from_request(request):
    [resource_spans] = request.resource_spans
    [scope_spans] = resource_spans.scope_spans
    return build_judge_input(
        normalize_trace(
            (span, resource_spans.resource, scope_spans.scope) for span in scope_spans.spans
        )
    )


@pytest.mark.parametrize("metric", [Metric.CONTEXT_RECALL, Metric.FAITHFULNESS])
@pytest.mark.parametrize("contexts", [(), (ContextPassage(""),), (ContextPassage(" \n"),)])
def test_empty_retrieval_scores_zero_by_rule(metric, contexts):
    raw_score = score_metric(metric, QUESTION, ANSWER, contexts, "5 days")
    assert (raw_score.value, raw_score.method) == (0, "rule")


@pytest.mark.parametrize("metric", [Metric.CONTEXT_RECALL, Metric.FAITHFULNESS])
def test_uncaptured_context_is_not_measurable(metric):
    assert score_metric(metric, QUESTION, ANSWER, None, "5 days").state is ScoreState.NOT_MEASURABLE


@pytest.mark.parametrize("reference", [None, "", " "])
def test_without_reference_recall_is_estimate_and_correctness_not_measurable(reference):
    assert score_metric(Metric.CONTEXT_RECALL, QUESTION, ANSWER, (), reference).estimate
    assert (
        score_metric(Metric.CORRECTNESS, QUESTION, ANSWER, (), reference).state
        is ScoreState.NOT_MEASURABLE
    )


def test_refusal_is_correct_only_if_reference_refuses():
    declined = "Sorry, I can't help with that."
    assert score_metric(Metric.CORRECTNESS, QUESTION, declined, None, "5 days").value == 0
    assert score_metric(Metric.CORRECTNESS, QUESTION, declined, None, "I don't know.").value == 1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Hi there!", "Hello! How can I help you today?"),
        ("Thanks, that's all.", "You're welcome. Have a great day!"),
        ("你好", "您好！请问有什么可以帮您？"),
        ("Write a haiku about rain.", "Soft rain on the roof. The kettle hums its one note."),
        ("What is 12 * 12?", "It is 144."),
    ],
)
@pytest.mark.parametrize("contexts", [None, (), (ContextPassage(PASSAGE),)])
def test_question_that_needs_no_facts_does_not_fail(question, answer, contexts):
    judge_input = JudgeInput(question, answer, contexts)
    result = diagnose_failure(judge_input, score_metrics(LocalJudge(), [judge_input])[0])
    assert result.passed is not False
    assert result.failed_metrics == ()


def test_raw_score_rejects_value_unless_scored():
    with pytest.raises(ValueError, match="exactly when"):
        RawScore(ScoreState.ABSTAINED, 0.0)


def test_contexts_include_tool_results_without_duplicating_passages():
    tools = [
        build_tool_call("search", result=[{"text": PASSAGE}]),
        build_tool_call("lookup", result={"paid": True}),
    ]
    judge_input = build_input_from_request(
        build_trace_request(QUESTION, ANSWER, [PASSAGE], tools=tools)
    )
    assert [(context.source, context.text) for context in judge_input.contexts] == [
        ("passage 1", PASSAGE),
        ("tool lookup", '{"paid": true}'),
    ]


def test_empty_retrieval_is_attributed_to_retriever():
    request = build_trace_request(QUESTION, "I don't know.", [])
    judge_input = build_input_from_request(request)
    result = diagnose_failure(judge_input, score_metrics(LocalJudge(), [judge_input])[0])
    names = {s.span_id.hex(): s.name for s in request.resource_spans[0].scope_spans[0].spans}
    assert (result.diagnosis, names[result.span_id]) == ("retrieval_miss", "retrieve")


def test_contexts_include_system_and_user_messages_but_not_assistant():
    turns = [("system", "Be brief."), ("user", "I am in Oslo."), ("assistant", "Oslo is free.")]
    messages = {
        f"llm.input_messages.{number}.message.{field}": value
        for number, turn in enumerate([*turns, ("user", QUESTION)])
        for field, value in zip(("role", "content"), turn, strict=True)
    }
    kind = "openinference.span.kind"
    root = build_span("agent", {kind: "AGENT", "input.value": QUESTION, "output.value": ANSWER})
    retriever_attributes = {kind: "RETRIEVER", "retrieval.documents.0.document.content": PASSAGE}
    steps = [
        build_span("find", retriever_attributes, parent=root),
        build_span("chat", {kind: "LLM", **messages}, parent=root),
    ]
    contexts = build_input_from_request(build_export_request([root, *steps])).contexts
    assert [context.text for context in contexts] == [PASSAGE, "Be brief.", "I am in Oslo."]


@pytest.mark.parametrize(
    ("span_kinds", "expected_reason"),
    [
        (["LLM"], "The agent used no tool or retrieval in this turn."),
        (["LLM", "RETRIEVER"], "No retrieved passages or tool results were recorded."),
        (["LLM", "TOOL"], "No retrieved passages or tool results were recorded."),
        ([], "No retrieved passages or tool results were recorded."),
    ],
)
def test_missing_context_reason_depends_on_traced_steps(span_kinds, expected_reason):
    kind = "openinference.span.kind"
    root = build_span("agent", {kind: "AGENT", "input.value": QUESTION, "output.value": ANSWER})
    steps = [build_span("step", {kind: span_kind}, parent=root) for span_kind in span_kinds]
    judge_input = build_input_from_request(build_export_request([root, *steps]))
    assert apply_preconditions(Metric.FAITHFULNESS, judge_input).reason == expected_reason
