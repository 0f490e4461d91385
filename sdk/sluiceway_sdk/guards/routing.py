"""Self-healing routing: falls back to a stronger model on a low-confidence or invalid reply."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from opentelemetry.trace import Span

from sluiceway_sdk import attributes
from sluiceway_sdk.attributes import AttemptCause, Guard, GuardOutcome
from sluiceway_sdk.guards.checks import Check, run_checks
from sluiceway_sdk.guards.completions import Completion, confidence, read_response
from sluiceway_sdk.guards.errors import RouteFailed
from sluiceway_sdk.guards.execution import (
    ASYNC_EXECUTOR,
    SYNC_EXECUTOR,
    GuardExecutor,
    run_without_event_loop,
    start_guard_span,
)
from sluiceway_sdk.guards.steps import record_error_rejection
from sluiceway_sdk.spans import SpanAttributes, build_value_attributes


@dataclass(frozen=True)
class Routed:
    text: str
    model: str
    confidence: float | None
    response: Any
    """The model call's return value, or the list of its chunks if it was a stream."""


@dataclass(frozen=True)
class Router:
    """Tries `models` from the weakest to the strongest, and returns the first accepted reply.

    A reply without logprobs is rejected, unless its model is named in `without_logprobs`.
    """

    models: Sequence[str]
    min_confidence: float = 0.7
    without_logprobs: Collection[str] = ()
    checks: Sequence[Check] = ()
    capture: bool = True
    """Whether each reply's text is recorded on its span."""

    def __post_init__(self) -> None:
        if isinstance(self.models, str) or not self.models:
            raise ValueError(
                f"models must be a non-empty list of names, weakest first; got {self.models!r}."
            )
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1; got {self.min_confidence}.")
        if unknown := set(self.without_logprobs) - set(self.models):
            raise ValueError(f"without_logprobs names unknown models: {sorted(unknown)}.")

    def run(self, call: Callable[[str], Any]) -> Routed:
        """Route a request. `call` takes a model name, and returns a reply or a stream."""
        return run_without_event_loop(self._run_models(call, SYNC_EXECUTOR))

    async def arun(self, call: Callable[[str], Any]) -> Routed:
        return await self._run_models(call, ASYNC_EXECUTOR)

    async def _run_models(self, call: Callable[[str], Any], runner: GuardExecutor) -> Routed:
        reasons: dict[str, str] = {}
        with start_guard_span("route", {attributes.GUARD: Guard.ROUTE.value}) as span:
            for number, model in enumerate(self.models, 1):
                values: SpanAttributes = {attributes.ATTEMPT: number, attributes.ROUTE_MODEL: model}
                if reasons:
                    values[attributes.ATTEMPT_CAUSE] = AttemptCause.FALLBACK.value
                with start_guard_span(f"route to {model}", values) as attempt_span:
                    result = await self._try_model(call, model, attempt_span, runner)
                    if isinstance(result, str):
                        attempt_span.set_attribute(attributes.ATTEMPT_REJECTION, result)
                        reasons[model] = result
                        continue
                outcome = GuardOutcome.RESCUED if reasons else GuardOutcome.PASSED
                span.set_attribute(attributes.GUARD_OUTCOME, outcome.value)
                span.set_attribute(attributes.ROUTE_MODEL, model)
                return result
            span.set_attribute(attributes.GUARD_OUTCOME, GuardOutcome.FAILED.value)
            raise RouteFailed(reasons)

    async def _try_model(
        self, call: Callable[[str], Any], model: str, span: Span, runner: GuardExecutor
    ) -> Routed | str:
        try:
            reader = await read_response(await runner.call_function(call, model), runner)
        except Exception as error:
            return record_error_rejection(span, error)
        reply = reader.merge_chunks()
        reply_confidence = confidence(reply.logprobs)
        if self.capture:
            span.set_attributes(build_value_attributes("output", reply.text))
        if reply_confidence is not None:
            span.set_attribute(attributes.ROUTE_CONFIDENCE, reply_confidence)
        if reader.repeated_text:
            excerpt = repr(reader.repeated_text[:80]) if self.capture else "itself"
            return f"The reply keeps repeating {excerpt}."
        return (
            self._find_rejection_reason(reply, reply_confidence, model)
            or await run_checks(self.checks, reply.text, runner)
            or Routed(reply.text, model, reply_confidence, reader.response)
        )

    def _find_rejection_reason(
        self, reply: Completion, reply_confidence: float | None, model: str
    ) -> str | None:
        if reply.truncated:
            return "The reply was cut off."
        if not reply.text.strip() and not reply.calls_tools:
            return "The reply is empty."
        if reply_confidence is None:
            return None if model in self.without_logprobs else "The reply has no logprobs."
        if reply_confidence < self.min_confidence:
            return f"Confidence {reply_confidence:.2f} is below {self.min_confidence:.2f}."
        return None
