"""An audit item's snapshot of the judge's input, and the question that experts answer."""

from collections.abc import Sequence
from typing import Any

from evals.audit.models import Audit, Item
from evals.core.types import ContextPassage, JudgeInput, Metric
from evals.scoring.evaluators.inputs import EvaluatorInput
from traces.dialects.types import ToolCall

_QUESTIONS: dict[str, str] = {
    Metric.FAITHFULNESS: "Is every statement in the answer supported by the context?",
    Metric.CORRECTNESS: "Does the answer agree with the reference?",
    Metric.RESPONSE_RELEVANCE: "Does the answer address the question, rightly or wrongly?",
    Metric.CONTEXT_RECALL: "Does the context hold what is needed to answer the question?",
}


def build_snapshot(judge_input: JudgeInput, assertions: Sequence[str] = ()) -> dict[str, Any]:
    return {
        "question": judge_input.question,
        "answer": judge_input.answer,
        "contexts": None
        if judge_input.contexts is None
        else [{"text": context.text, "source": context.source} for context in judge_input.contexts],
        "reference": judge_input.reference,
        "tool_calls": [
            {
                "name": call.name,
                "arguments": call.arguments,
                "result": call.result,
                "error": call.error,
            }
            for call in judge_input.tool_calls
        ],
        "assertions": list(assertions),
    }


def restore_evaluator_input(item: Item) -> EvaluatorInput:
    """Rebuild the `EvaluatorInput` from `item`'s snapshot."""
    snapshot = item.material
    assert snapshot, f"The snapshot of audit item {item.pk} has been erased."
    contexts = snapshot["contexts"]
    judge_input = JudgeInput(
        question=snapshot["question"],
        answer=snapshot["answer"],
        contexts=None
        if contexts is None
        else tuple(ContextPassage(**context) for context in contexts),
        reference=snapshot["reference"],
        tool_calls=tuple(ToolCall(**call) for call in snapshot["tool_calls"]),
    )
    return EvaluatorInput(
        judge_input, assertions=tuple(snapshot["assertions"]), trace_pk=item.trace_id
    )


def get_labelling_question(audit: Audit) -> str:
    """Return the question shown to experts, phrased so that yes means pass."""
    if audit.version is None:
        return "Did the agent handle this well? If not, what went wrong?"
    version = audit.version
    if version.kind in _QUESTIONS:
        return _QUESTIONS[version.kind]
    if criteria := version.config.get("criteria"):
        return f"Does the answer meet this criterion? {criteria}"
    return f"Does the answer pass this check? {version.evaluator.description or version.evaluator}"
