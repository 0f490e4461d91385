"""Verified steps: check each result, retry with the rejection reason, then roll back."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from opentelemetry.trace import Span

from sluiceway_sdk import attributes
from sluiceway_sdk.attributes import AttemptCause, Guard, GuardOutcome
from sluiceway_sdk.guards.checks import Check, get_retry_reason, run_checks
from sluiceway_sdk.guards.errors import StepFailed
from sluiceway_sdk.guards.execution import (
    ASYNC_EXECUTOR,
    SYNC_EXECUTOR,
    GuardExecutor,
    run_without_event_loop,
    start_guard_span,
)
from sluiceway_sdk.spans import (
    SpanAttributes,
    build_value_attributes,
    inherit_attributes,
    inherited_attributes,
    record_error,
)

State = TypeVar("State")


@dataclass(frozen=True)
class Attempt:
    number: int
    reason: str | None
    """Why the previous attempt was rejected or a later step failed. Include it in the prompt."""


@dataclass(frozen=True)
class Step(Generic[State]):
    """A function from state to state, whose result must pass its checks.

    Each attempt gets a deep copy of the state, so a rejected attempt cannot modify it.
    """

    id: str
    function: Callable[[State, Attempt], State | Awaitable[State]]
    checks: Sequence[Check] = ()
    attempts: int = 3
    capture: bool = True
    """Whether each attempt's result is recorded on its span."""

    def __post_init__(self) -> None:
        if not self.id or "/" in self.id:
            raise ValueError(
                f'Step id must be non-empty and must not contain "/"; got {self.id!r}.'
            )
        if self.attempts < 1:
            raise ValueError(
                f"attempts must be at least 1 for step {self.id}; got {self.attempts}."
            )

    def run(self, state: State) -> State:
        return run_without_event_loop(self._run_attempts(state, SYNC_EXECUTOR))

    async def arun(self, state: State) -> State:
        return await self._run_attempts(state, ASYNC_EXECUTOR)

    async def _run_attempts(
        self, state: State, runner: GuardExecutor, rollback_cause: StepFailed | None = None
    ) -> State:
        parent_step_id = inherited_attributes.get().get(attributes.STEP_ID)
        step_id = f"{parent_step_id}/{self.id}" if parent_step_id else self.id
        values: SpanAttributes = {attributes.GUARD: Guard.STEP.value}
        reason = None
        if rollback_cause:
            values[attributes.ROLLBACK_FROM] = rollback_cause.step_id
            reason = f"The later step {rollback_cause.step_id} failed: {rollback_cause.reasons[-1]}"
        reasons: list[str] = []
        with (
            inherit_attributes({attributes.STEP_ID: step_id}),
            start_guard_span(self.id, values) as span,
        ):
            for number in range(1, self.attempts + 1):
                result, reason, error = await self._run_attempt(
                    state, Attempt(number, reason), runner
                )
                if reason is None:
                    outcome = GuardOutcome.RESCUED if reasons else GuardOutcome.PASSED
                    span.set_attribute(attributes.GUARD_OUTCOME, outcome.value)
                    return result
                reasons.append(reason)
            span.set_attribute(attributes.GUARD_OUTCOME, GuardOutcome.FAILED.value)
            raise StepFailed(step_id, reasons) from error

    async def _run_attempt(
        self, state: State, attempt: Attempt, runner: GuardExecutor
    ) -> tuple[State, str | None, Exception | None]:
        values: SpanAttributes = {attributes.ATTEMPT: attempt.number}
        if attempt.reason is not None:
            cause = AttemptCause.RETRY if attempt.number > 1 else AttemptCause.ROLLBACK
            values[attributes.ATTEMPT_CAUSE] = cause.value
        state_copy = copy.deepcopy(state)
        with start_guard_span(f"{self.id}, attempt {attempt.number}", values) as span:
            try:
                result = await runner.call_function(self.function, state_copy, attempt)
            except Exception as error:
                return state, record_error_rejection(span, error), error
            if self.capture:
                span.set_attributes(build_value_attributes("output", result))
            reason = await run_checks(self.checks, result, runner)
            if reason is not None:
                span.set_attribute(attributes.ATTEMPT_REJECTION, reason)
            return result, reason, None


@dataclass(frozen=True)
class Chain(Generic[State]):
    """Runs `steps` in order. The state after each step with checks is an in-memory checkpoint.

    When a step fails all its attempts, its input may be wrong, so the chain rolls back to the last
    checkpoint before that input. If the same step fails again, it rolls back one checkpoint more.
    """

    steps: Sequence[Step[State]]
    rollbacks: int = 2

    def __post_init__(self) -> None:
        ids = [step.id for step in self.steps]
        if len(set(ids)) < len(ids):
            duplicate_id = next(step_id for step_id in ids if ids.count(step_id) > 1)
            raise ValueError(
                f"Duplicate step id {duplicate_id!r}: the steps would share an idempotency key."
            )

    def run(self, state: State) -> State:
        return run_without_event_loop(self._run_steps(state, SYNC_EXECUTOR))

    async def arun(self, state: State) -> State:
        return await self._run_steps(state, ASYNC_EXECUTOR)

    async def _run_steps(self, state: State, runner: GuardExecutor) -> State:
        checkpoints = {0: state}  # step index -> input state
        index, rollback_count = 0, 0
        rollback_cause: StepFailed | None = None
        failed_index = restored_index = -1
        while index < len(self.steps):
            step = self.steps[index]
            try:
                state = await step._run_attempts(
                    state, runner, rollback_cause if index <= failed_index else None
                )
            except StepFailed as failure:
                limit = restored_index if index == failed_index else index
                if rollback_count >= self.rollbacks or index == 0:
                    raise
                restored_index = max(
                    (checkpoint for checkpoint in checkpoints if checkpoint < limit), default=0
                )
                rollback_cause, failed_index, rollback_count = failure, index, rollback_count + 1
                index, state = restored_index, checkpoints[restored_index]
                continue
            index += 1
            if step.checks:
                checkpoints[index] = state
        return state


def record_error_rejection(span: Span, error: Exception) -> str:
    reason = get_retry_reason(error)
    record_error(span, error)
    span.set_attribute(attributes.ATTEMPT_REJECTION, reason)
    return reason
