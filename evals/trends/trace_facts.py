"""Extract the facts that one trace contributes to the trends, and aggregate them.

A trace's facts are stored so that its contribution can be subtracted. Changing `aggregate_facts`
therefore requires a migration that aggregates the stored facts again.
"""

import re
from collections import Counter
from typing import NamedTuple

from evals.trends.aggregates import Aggregates
from sluiceway_sdk import attributes
from sluiceway_sdk.attributes import AttemptCause, EffectOutcome, Guard, GuardOutcome
from traces.dialects.span import SpanView
from traces.dialects.types import SpanKind
from traces.summary import truncate_label
from traces.trace_view import TraceView

TOPICS = ("outcomes", "evaluators", "signatures", "steps", "spend")
SIGNATURE_BINS = 10
MAX_NAME_LENGTH = 80
# Ids in step names would split one step's failures across many keys, and make the aggregates grow
# with the traffic. Short numbers are kept, since "step-7" and "step-8" are different steps.
_ID_PATTERN = re.compile(r"(?<![0-9a-z])(?:[0-9a-f-]{16,}|[0-9]{4,})(?![0-9a-z])", re.IGNORECASE)


class CallFacts(NamedTuple):
    kind: str  # "model" or "tool"
    name: str
    milliseconds: float
    failed: bool
    cost_usd: float | None = None
    tokens: int | None = None


class StepFacts(NamedTuple):
    name: str
    span_id: str
    first_attempt_failed: bool
    failed: bool  # no attempt succeeded


class VerdictFacts(NamedTuple):
    weight: float
    passed: bool | None
    cause: str
    recall: float | None
    recall_is_estimate: bool
    faithfulness: float | None


class EvaluatorFacts(NamedTuple):
    evaluator: str  # the evaluator's id, followed by "~" if the score is an estimate
    passed: bool | None  # None for a judge error
    weight: float


class TraceFacts(NamedTuple):
    start_timestamp: int
    environment: str
    release: str
    agent: str
    models: list[str]
    crashed: bool
    milliseconds: float
    cost_usd: float | None
    tokens: int | None
    calls: list[CallFacts]
    step_count: int
    # Step name -> [runs, runs whose first attempt failed, runs whose every attempt failed]
    steps: dict[str, list[int]]
    guards: dict[str, float]
    judgement: VerdictFacts
    results: list[EvaluatorFacts]


def _normalize_name(name: object) -> str:
    return _ID_PATTERN.sub("…", str(name)[: 2 * MAX_NAME_LENGTH])[:MAX_NAME_LENGTH]


def extract_call_facts(view: TraceView) -> list[CallFacts]:
    model_calls = [
        CallFacts(
            "model",
            truncate_label(call.model) or "unknown",
            round(call.span.duration_ms, 1),
            call.span.error,
            call.span.cost_usd and round(call.span.cost_usd, 9),
            call.usage.input + call.usage.output if call.usage else None,
        )
        for call in view.model_calls
    ]
    return model_calls + [
        CallFacts("tool", truncate_label(span.tool_name), round(span.duration_ms, 1), span.error)
        for span in view.tool_spans
    ]


def count_step_outcomes(view: TraceView, blamed_span: str | None) -> dict[str, list[int]]:
    """Count each step's runs and failures. `blamed_span` is None unless the trace failed."""
    steps = _extract_guarded_steps(view) or _extract_unguarded_steps(view)
    if steps and blamed_span is not None and not any(step.failed for step in steps):
        # A wrong answer raises no error: blame the step that the diagnosis names, else the last.
        index = next(
            (step_index for step_index, step in enumerate(steps) if step.span_id == blamed_span), -1
        )
        steps[index] = steps[index]._replace(first_attempt_failed=True, failed=True)
    counts: dict[str, list[int]] = {}
    for step in steps:
        runs, first_attempt_failures, failures = counts.get(step.name, (0, 0, 0))
        counts[step.name] = [
            runs + 1,
            first_attempt_failures + step.first_attempt_failed,
            failures + step.failed,
        ]
    return counts


def _extract_unguarded_steps(view: TraceView) -> list[StepFacts]:
    named_spans = [(_get_step_name(span), span) for span in view.step_spans]
    ends_in_error = {name: span.error for name, span in named_spans}
    return [
        StepFacts(name, span.span_id, span.error, span.error and ends_in_error[name])
        for name, span in named_spans
    ]


def _get_step_name(span: SpanView) -> str:
    if span.kind is SpanKind.LLM:
        return truncate_label(span.model) or _normalize_name(span.name)
    return _normalize_name(span.tool_name if span.kind is SpanKind.TOOL else span.name)


def _extract_guarded_steps(view: TraceView) -> list[StepFacts]:
    """Extract one entry per guarded step. After a rollback, the last run determines `failed`."""
    steps: dict[str, StepFacts] = {}
    fallback_step_ids = {
        str(span.get(attributes.STEP_ID))
        for span in view.spans
        if span.get(attributes.ATTEMPT_CAUSE) == AttemptCause.FALLBACK
    }
    for span in view.spans:
        if span.get(attributes.GUARD) == Guard.STEP:
            step_id, outcome = str(span.get(attributes.STEP_ID)), span.get(attributes.GUARD_OUTCOME)
            failed = span.error or outcome == GuardOutcome.FAILED
            first_attempt_failed = (
                failed or outcome == GuardOutcome.RESCUED or step_id in fallback_step_ids
            )
            first_attempt_failed = first_attempt_failed or (
                step_id in steps and steps[step_id].first_attempt_failed
            )
            steps[step_id] = StepFacts(
                _normalize_name(step_id), span.span_id, first_attempt_failed, failed
            )
    return list(steps.values())


def count_guard_events(view: TraceView) -> dict[str, float]:
    """Count the trace's runtime guard events, and sum the cost and duration of extra attempts."""
    if not any(attributes.GUARD in span.values for span in view.spans):
        return {}
    counts: Counter[str] = Counter(guarded=1)
    model_span_ids = {call.span.span_id for call in view.model_calls}
    extra_cost, extra_milliseconds, extra_span_ids = 0.0, 0.0, set()
    for span in sorted(view.spans, key=lambda span: (span.start_ns, -span.end_ns)):
        cause, has_extra_parent = (
            span.get(attributes.ATTEMPT_CAUSE),
            span.parent_id in extra_span_ids,
        )
        if cause in tuple(AttemptCause):
            counts[cause] += 1
            extra_milliseconds += 0 if has_extra_parent else span.duration_ms
        if cause or has_extra_parent:
            extra_span_ids.add(span.span_id)
            counts["extra_calls"] += span.span_id in model_span_ids
            counts["unpriced_calls"] += span.span_id in model_span_ids and span.cost_usd is None
            extra_cost += span.cost_usd or 0
        counts["replays"] += span.get(attributes.EFFECT_OUTCOME) == EffectOutcome.REPLAYED
    return {**+counts, "extra_cost": extra_cost, "extra_milliseconds": extra_milliseconds}


def aggregate_facts(facts: TraceFacts) -> dict[str, Aggregates]:
    aggregates_by_topic = {topic: Aggregates() for topic in TOPICS}
    outcomes, judgement = aggregates_by_topic["outcomes"], facts.judgement
    outcomes.add_amounts("traces", n=1, crashed=facts.crashed + 0)
    if judgement.passed is not None:
        outcomes.add_outcome("verdict", judgement.passed, judgement.weight)
        if not judgement.passed:
            outcomes.add_amounts("causes", **{judgement.cause: judgement.weight})
        if judgement.recall is not None and judgement.faithfulness is not None:
            kind = "estimated" if judgement.recall_is_estimate else "measured"
            recall_bin = _get_bin_index(judgement.recall)
            bin_name = f"{kind}:{recall_bin},{_get_bin_index(judgement.faithfulness)}"
            aggregates_by_topic["signatures"].add_amounts(
                bin_name, **{judgement.cause or "healthy": 1}
            )
    for result in facts.results:
        if result.passed is None:
            aggregates_by_topic["evaluators"].add_amounts(f"evaluator:{result.evaluator}", errors=1)
        else:
            aggregates_by_topic["evaluators"].add_outcome(
                f"evaluator:{result.evaluator}", result.passed, result.weight
            )
    _aggregate_steps(aggregates_by_topic["steps"], facts)
    _aggregate_usage(aggregates_by_topic["spend"], facts)
    return aggregates_by_topic


def _get_bin_index(score: float) -> int:
    return min(int(score * SIGNATURE_BINS), SIGNATURE_BINS - 1)


def _aggregate_steps(aggregates: Aggregates, facts: TraceFacts) -> None:
    succeeded, weight = facts.judgement.passed, facts.judgement.weight
    failed_steps = [name for name, (_, _, failures) in facts.steps.items() if failures]
    if facts.guards:
        had_extra_attempt = any(cause in facts.guards for cause in AttemptCause)
        completed = not (failed_steps or facts.crashed or succeeded is False)
        aggregates.add_amounts(
            "guards",
            **facts.guards,
            troubled=had_extra_attempt + 0,
            rescued=had_extra_attempt * completed,
        )
    if succeeded is None or not facts.step_count:
        return
    aggregates.add_outcome(f"length:{facts.step_count}", succeeded, weight)
    for name, (runs, first_attempt_failures, _) in facts.steps.items():
        is_only_failure = not succeeded and failed_steps == [name]
        aggregates.add_amounts(
            f"step:{name}",
            n=runs,
            w=runs * weight,
            bad=first_attempt_failures * weight,
            alone=is_only_failure * weight,
        )


def _aggregate_usage(aggregates: Aggregates, facts: TraceFacts) -> None:
    aggregates.add_value("latency", facts.milliseconds, quantiles=True)
    for name, value in (("cost", facts.cost_usd), ("tokens", facts.tokens)):
        if value is not None:
            aggregates.add_value(name, value)
    for call in facts.calls:
        name = f"{call.kind}:{call.name}"
        aggregates.add_value(name, call.milliseconds, quantiles=True)
        is_priced = call.cost_usd is not None
        amounts = {"failed": call.failed + 0, "priced": is_priced + 0, "cost": call.cost_usd or 0}
        aggregates.add_amounts(name, **amounts, tokens=call.tokens or 0)
