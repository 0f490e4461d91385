"""Find a trace's question and answer, each from the outermost span that has it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from traces.dialects.attributes import decode_json_container, is_truncated_json, to_text
from traces.dialects.calls import ModelCall, iter_ancestors
from traces.dialects.messages import get_final_reply, get_last_text, parse_messages
from traces.dialects.payloads import (
    extract_answer,
    extract_question,
    find_quoted_text,
    list_question_candidates,
)
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind

# A model call nested in one of these kinds is internal to the agent, not user-facing.
_AUXILIARY_KINDS = (SpanKind.TOOL, SpanKind.RETRIEVER, SpanKind.GUARDRAIL, SpanKind.EVALUATOR)


def is_auxiliary_span(span: SpanView, spans_by_id: Mapping[str, SpanView]) -> bool:
    return any(ancestor.kind in _AUXILIARY_KINDS for ancestor in iter_ancestors(span, spans_by_id))


def find_first_user_facing_call(
    calls: Iterable[ModelCall], spans_by_id: Mapping[str, SpanView]
) -> ModelCall | None:
    return next((call for call in calls if not is_auxiliary_span(call.span, spans_by_id)), None)


@dataclass(slots=True)
class InputOutputExtractor:
    root: SpanView | None  # the top-level span, if it represents the whole run
    agents: list[SpanView]
    calls: list[ModelCall]
    spans_by_id: Mapping[str, SpanView]

    def find_question(self, trace_level_value: Any) -> str | None:
        """Return the question. `trace_level_value` is the library's trace input, if it set one."""
        question = _extract_text(trace_level_value, extract_question, "user")
        if not question:
            candidates = self._iter_candidate_spans(self.agents, self.calls)
            question = next(filter(None, map(self._extract_span_question, candidates)), None)
        if not question and self.root and is_truncated_json(self.root.input):
            question = self.root.input
        return question.strip() if question else None

    def find_answer(self, trace_level_value: Any) -> str | None:
        answer = _extract_text(trace_level_value, extract_answer, "assistant")
        if not answer and self.root and self.root.error:
            # Model output that preceded a crash never reached the user.
            answer = _extract_span_answer(self.root)
        elif not answer:
            candidates = self._iter_candidate_spans(self.agents[::-1], self.calls[::-1])
            answer = next(filter(None, map(self._extract_full_answer, candidates)), None)
        if not answer and self.root and is_truncated_json(self.root.output):
            answer = self.root.output
        return answer.strip() if answer else None

    def _iter_candidate_spans(
        self, agents: list[SpanView], calls: list[ModelCall]
    ) -> Iterator[SpanView]:
        """Yield the root, then the path down to the first of `agents`, then of `calls`."""
        root = self.root
        if root:
            yield root
        agent = next(
            (span for span in agents if not is_auxiliary_span(span, self.spans_by_id)), None
        )
        call = find_first_user_facing_call(calls, self.spans_by_id)
        targets = ([agent] if agent and agent is not root else []) + (call.layers if call else [])
        for target in targets:
            for span in reversed([target, *iter_ancestors(target, self.spans_by_id)]):
                if span is not root:
                    yield span

    def _extract_span_question(self, span: SpanView) -> str | None:
        payload = (
            None
            if span.kind is SpanKind.LLM
            else decode_json_container(span.read_first_source(span.sources.input))
        )
        return (
            self._find_argument_in_prompt(payload)
            or _extract_text(payload, extract_question, "user")
            or get_last_text(span.input_messages, "user")
        )

    def _find_argument_in_prompt(self, payload: Any) -> str | None:
        """Return the argument in `payload` that the first prompt quotes, if no key names one."""
        if not (texts := list_question_candidates(payload)):
            return None
        call = find_first_user_facing_call(self.calls, self.spans_by_id)
        prompt = get_last_text(call.input_messages, "user") if call else None
        return find_quoted_text(prompt, texts) if prompt else None

    def _extract_full_answer(self, span: SpanView) -> str | None:
        """Return the answer of `span`, without unwrapping a JSON object that the model wrote."""
        if not (answer := _extract_span_answer(span)):
            return None
        payload = decode_json_container(span.read_first_source(span.sources.output))
        if type(payload) is dict and self.calls and "messages" not in payload:
            reply = get_final_reply(self.calls[-1].output_messages)
            if decode_json_container(reply) == payload:
                return reply
        return answer


def _extract_span_answer(span: SpanView) -> str | None:
    payload = None if span.kind is SpanKind.LLM else span.read_first_source(span.sources.output)
    return _extract_text(payload, extract_answer, "assistant") or get_final_reply(
        span.output_messages
    )


def _extract_text(value: Any, extract: Callable[[Any], str | None], role: str) -> str | None:
    """Return the text that `extract` finds, else all of `value` unless it is a message list."""
    if value is None or is_truncated_json(value):
        return None
    value = decode_json_container(value)
    if text := extract(value):
        return text
    is_empty = not value or value == {"args": [], "kwargs": {}}
    return None if (is_empty and value != 0) or parse_messages(value, role) else to_text(value)
