"""Checks on an agent's execution: tool errors, loops, repeated side effects and resource use."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evals.checks.scores import DETERMINISTIC_METHOD, PASSED, build_failure, build_not_measurable
from evals.core.diagnosis import LOOP_REPEATS, describe_loop, find_loop, find_unrecovered_failure
from evals.core.types import RawScore, ScoreState
from sluiceway_sdk import attributes
from sluiceway_sdk.repetition import find_repetition
from traces.dialects.calls import iter_ancestors
from traces.dialects.span import SpanView
from traces.trace_view import TraceView

_NO_TOOLS = build_not_measurable("No tool was called.")
_NO_EFFECTS = build_not_measurable("No span is marked as a side effect.")
_NOT_RECORDED = build_not_measurable("The trace does not say.")
_EFFECT_ATTRIBUTES = (
    attributes.TASK_ID,
    attributes.STEP_ID,
    attributes.EFFECT_KEY,
    attributes.EFFECT_OUTCOME,
)


def check_tool_errors(trace: TraceView, *, count_recovered: bool) -> RawScore:
    if not trace.tools:
        return _NO_TOOLS
    if trace.tool_spans and not any(span.error for span in trace.tool_spans):
        return PASSED
    if count_recovered:
        call = next((call for call in trace.tool_calls if call.error), None)
    else:
        call = find_unrecovered_failure(trace.tool_calls)
    if call is None:
        return PASSED
    return build_failure(
        f"{call.name} failed: {(call.error_message or 'no message')[:300]}", call.span_id
    )


def check_repetition(trace: TraceView) -> RawScore:
    names = [span.tool_name for span in trace.tool_spans]
    may_loop = len(names) - len(set(names)) >= LOOP_REPEATS - 1 if names else bool(trace.tools)
    if may_loop and (call := find_loop(trace.tool_calls)):
        return build_failure(describe_loop(call), call.span_id)
    if trace.output and (repeated_text := find_repetition(trace.output)):
        return build_failure(f"The answer keeps repeating {repeated_text[:80]!r}.")
    return PASSED


def measure_latency_ms(trace: TraceView) -> RawScore:
    return build_measurement(trace.duration_ms)


def measure_tokens(trace: TraceView) -> RawScore:
    if trace.input_tokens is None:
        return _NOT_RECORDED
    return build_measurement(trace.input_tokens + (trace.output_tokens or 0))


def measure_cost_usd(trace: TraceView) -> RawScore:
    return _NOT_RECORDED if trace.cost_usd is None else build_measurement(trace.cost_usd)


def build_measurement(value: float) -> RawScore:
    return RawScore(ScoreState.SCORED, float(value), method=DETERMINISTIC_METHOD)


def explain_missing_usage(trace: TraceView) -> str:
    if not trace.model_calls:
        return "No model call was traced. Instrument the model's client with OpenTelemetry."
    if not all(call.usage for call in trace.model_calls):
        return "A model call's span has no token counts. A streamed call must ask for its usage."
    unpriced = sorted(
        {call.model or "a model" for call in trace.model_calls if call.span.cost_usd is None}
    )
    return f"No price is known for {', '.join(unpriced)}. Add one in the project's settings."


class _SideEffect(NamedTuple):
    span: SpanView
    trace: TraceView
    task: str | None
    step: str | None
    key: str | None
    is_resent: bool


def has_side_effects(trace: TraceView) -> bool:
    return any(map(_is_side_effect, trace.spans))


def check_side_effects(trace: TraceView, task_views: Sequence[TraceView] = ()) -> RawScore:
    """Fail `trace` if it repeated a side effect, or retried one with another idempotency key."""
    if not has_side_effects(trace):
        return _NO_EFFECTS
    effects = [effect for view in (trace, *task_views) for effect in _iter_side_effects(view)]
    idempotency_keys: dict[tuple[str | None, ...], str] = {}
    seen_calls: set[tuple[str | None, ...]] = set()
    steps_by_call: dict[tuple[str, str], set[str | None]] = {}
    for effect in sorted(effects, key=lambda effect: effect.span.start_ns):
        span, step = effect.span, effect.step
        in_this_trace = effect.trace is trace
        for name, *operation in _iter_operation_keys(effect, seen_calls):
            if (
                effect.key
                and idempotency_keys.setdefault((name, *operation), effect.key) != effect.key
                and in_this_trace
            ):
                reason = f"The idempotency key of step {name} changed between attempts."
                return build_failure(reason, span.span_id)
        call = span.tool_call
        if call is None or span.error or not span.get(attributes.SIDE_EFFECT):
            continue
        # If the arguments were not captured, only the task id distinguishes two calls.
        call_identity = effect.task if call.arguments is None else call.arguments
        arguments = json.dumps(call_identity, sort_keys=True, default=str)
        earlier_steps = steps_by_call.setdefault((call.name, arguments), set())
        # Calls with different step ids are separate operations, even with equal arguments.
        is_repeat = bool(earlier_steps) and (
            step is None or step in earlier_steps or None in earlier_steps
        )
        if (
            is_repeat
            and in_this_trace
            and not effect.is_resent
            and (call.arguments is not None or step)
        ):
            return build_failure(f"{call.name} ran twice with the same arguments.", span.span_id)
        earlier_steps.add(step)
    return PASSED


def _iter_operation_keys(
    effect: _SideEffect, seen_calls: set[tuple[str | None, ...]]
) -> Iterator[tuple[str | None, ...]]:
    """Yield the keys that identify a retry of `effect`. Each key starts with a step id."""
    span = effect.span
    if effect.step:
        yield effect.step, effect.task
    if not (effect.step and span.input and attributes.EFFECT_OUTCOME in span.values):
        return
    # Matches a retry that generates a new task id.
    yield effect.step, span.name, span.input
    # Matches a retry that generates a new step id. Only the first such call in an attempt counts:
    # a second one is a separate operation.
    ancestor_spans = iter_ancestors(span, effect.trace.spans_by_id)
    attempt = next(
        (ancestor for ancestor in ancestor_spans if attributes.ATTEMPT in ancestor.values), None
    )
    if attempt is None or (attempt.span_id, span.name, span.input) in seen_calls:
        return
    seen_calls.add((attempt.span_id, span.name, span.input))
    if step := attempt.get(attributes.STEP_ID):
        yield str(step), str(attempt.get(attributes.TASK_ID)), span.name, span.input


def _is_side_effect(span: SpanView) -> bool:
    return attributes.SIDE_EFFECT in span.values or attributes.EFFECT_KEY in span.values


def _iter_side_effects(trace: TraceView) -> Iterator[_SideEffect]:
    for span in filter(_is_side_effect, trace.spans):
        span_chain = [span, *iter_ancestors(span, trace.spans_by_id)]
        task, step, key, outcome = (
            next(
                (str(candidate.get(name)) for candidate in span_chain if name in candidate.values),
                None,
            )
            for name in _EFFECT_ATTRIBUTES
        )
        yield _SideEffect(span, trace, task, step, key, outcome == attributes.EffectOutcome.RESENT)
