"""The input and output types of judges."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from traces.dialects.types import ToolCall
    from traces.trace_view import TraceView

TOOL_SOURCE = "tool "
SYSTEM_SOURCE = "system prompt"
USER_SOURCE = "the user, earlier"
_SOURCE_BY_ROLE = {"system": SYSTEM_SOURCE, "tool": "a tool, earlier", "user": USER_SOURCE}
_PREFIX_LENGTH = 40


class Metric(StrEnum):
    """The four core metrics, from which a trace is diagnosed."""

    CONTEXT_RECALL = "context_recall"
    FAITHFULNESS = "faithfulness"
    CORRECTNESS = "correctness"
    RESPONSE_RELEVANCE = "response_relevance"


METRIC_NAMES = frozenset(map(str, Metric))


class ScoreState(StrEnum):
    """Only `SCORED` has a value; the other states never count as 0 or as a pass."""

    SCORED = "scored"
    PENDING = "pending"
    NOT_SAMPLED = "not_sampled"
    NOT_MEASURABLE = "not_measurable"
    ABSTAINED = "abstained"
    JUDGE_ERROR = "judge_error"


class ClaimLabel(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True, slots=True)
class ContextPassage:
    """A retrieved passage, a tool result, or other text from the model's prompt."""

    text: str
    source: str = ""
    span_id: str | None = None


@dataclass(frozen=True, slots=True)
class JudgeInput:
    """One question and answer. None means "not captured"; empty `contexts`, "retrieved nothing"."""

    question: str | None
    answer: str | None
    contexts: tuple[ContextPassage, ...] | None = None
    reference: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    lookup_span_id: str | None = None
    # True if the agent's model calls were traced, and it made no tool call or retrieval.
    has_only_model_calls: bool = False


@dataclass(frozen=True, slots=True)
class Claim:
    """A statement, with the passage that supports or contradicts it, or else the most similar."""

    text: str
    verdict: ClaimLabel
    support: float | None = None
    passage: str | None = None
    source: str = ""
    span_id: str | None = None


@dataclass(frozen=True, slots=True)
class RawScore:
    """A score before thresholding. `estimate` marks a context recall made without a reference."""

    state: ScoreState
    value: float | None = None
    estimate: bool = False
    method: str = ""
    reason: str = ""
    evidence: tuple[Claim, ...] = ()
    cost_usd: float | None = 0.0

    def __post_init__(self) -> None:
        if (self.state is ScoreState.SCORED) != (self.value is not None):
            raise ValueError(
                "value must be set exactly when state is scored; "
                f"got state={self.state}, value={self.value}."
            )


class MetricJudge(Protocol):
    def score_metrics(self, requests: Sequence[tuple[Metric, JudgeInput]]) -> list[RawScore]:
        """Return one score per request, in order, with values from 0 to 1.

        Call it through `evals.core.preconditions.score_metrics`, which first handles missing
        inputs, refusals and greetings. Context recall is also requested without a reference: the
        judge then estimates whether the contexts could answer the question.
        """


def passes_threshold(value: float, threshold: float, lower_is_better: bool) -> bool:
    """Return whether `value` passes. `threshold` is the worst value that does."""
    return value <= threshold if lower_is_better else value >= threshold


def build_judge_input(view: TraceView, reference: str | None = None) -> JudgeInput:
    """Extract the judge's input from `view`. `reference` overrides the span attribute's value."""
    retriever_span_ids = [span.span_id for span in view.spans if span.kind == "retriever"]
    lookup_span_ids = retriever_span_ids or [call.span_id for call in view.tool_calls]
    return JudgeInput(
        question=view.input,
        answer=view.output,
        contexts=_collect_contexts(view),
        reference=view.reference if reference is None else reference,
        tool_calls=tuple(view.tool_calls),
        lookup_span_id=lookup_span_ids[-1] if lookup_span_ids else None,
        has_only_model_calls=not lookup_span_ids and _has_only_model_calls(view),
    )


def _has_only_model_calls(view: TraceView) -> bool:
    has_reranker = any(span.kind == "reranker" for span in view.spans)
    return bool(view.model_calls) and not has_reranker and not view.incomplete


def _collect_contexts(view: TraceView) -> tuple[ContextPassage, ...] | None:
    passages = [
        ContextPassage(passage.text, str(passage.id or f"passage {number}"), passage.span_id)
        for number, passage in enumerate(view.passages or (), start=1)
    ]
    # A search tool's result repeats the passages that were retrieved inside it.
    prefixes = {
        passage.text[:_PREFIX_LENGTH] for passage in passages if len(passage.text) >= _PREFIX_LENGTH
    }
    tool_results = [
        ContextPassage(text, TOOL_SOURCE + call.name, call.span_id)
        for call in view.tool_calls
        if (text := call.result or call.error_message)
        and not any(prefix in text for prefix in prefixes)
    ]
    contexts = (*passages, *tool_results)
    if not any(context.text.strip() for context in contexts):
        return None if view.passages is None else contexts
    existing_texts = {context.text for context in contexts}
    return (*contexts, *_collect_prompt_contexts(view, existing_texts))


def _collect_prompt_contexts(view: TraceView, existing_texts: set[str]) -> list[ContextPassage]:
    """Return the system prompt and earlier turns, on which an answer may also be grounded."""
    if not view.model_calls:
        return []
    call = view.model_calls[-1]
    messages = [message for message in call.input_messages if message.text]
    user_indexes = [index for index, message in enumerate(messages) if message.role == "user"]
    return [
        ContextPassage(message.text, _SOURCE_BY_ROLE[message.role], call.span.span_id)
        for message in messages[: user_indexes[-1] if user_indexes else 0]
        if message.role in _SOURCE_BY_ROLE and message.text not in existing_texts
    ]
