"""Preview an unsaved evaluator version on recent traces, without storing scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from evals.scoring.evaluators import engine, filters
from evals.scoring.evaluators.inputs import EvaluatorInput, ThresholdedScore
from evals.scoring.models import EvaluatorVersion
from evals.scoring.pipeline.references import load_references
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError
from traces.models import Trace
from traces.queries import batch_by_size, load_views

DEFAULT_TRACE_COUNT, MAX_TRACE_COUNT = 5, 20
USAGE_PURPOSE = "trying evaluators"


@dataclass(frozen=True)
class PreviewResult:
    trace: Trace
    result: ThresholdedScore


def load_evaluator_inputs(traces: Sequence[Trace]) -> list[EvaluatorInput]:
    """Load the evaluator input of each of `traces`, which must belong to one project."""
    evaluator_inputs = []
    for batch in batch_by_size(traces):
        views = load_views(batch)
        references = load_references(batch[0].project_id, views)
        for pk, view in views.items():
            evaluator_inputs.append(
                EvaluatorInput.from_view(
                    view, references[pk][0].text if references[pk] else None, trace_pk=pk
                )
            )
    return evaluator_inputs


def preview_version(
    actor: Actor, version: EvaluatorVersion, trace_filter: object, count: int = DEFAULT_TRACE_COUNT
) -> list[PreviewResult]:
    actor.require(Permission.ADMIN)
    matching = actor.rows(Trace).filter(
        filters.build_filter_condition(filters.clean_filter(trace_filter))
    )
    traces = {
        trace.pk: trace for trace in matching.order_by("-start_time")[: min(count, MAX_TRACE_COUNT)]
    }
    if not traces:
        raise InputError("No trace matches the filter yet. Send some traces, or widen the filter.")
    evaluator_inputs = load_evaluator_inputs(list(traces.values()))
    requests = [(version, evaluator_input) for evaluator_input in evaluator_inputs]
    results = engine.compute_scores(requests, purpose=USAGE_PURPOSE, in_process=False)
    return [
        PreviewResult(traces[evaluator_input.trace_pk], result)
        for evaluator_input, result in zip(evaluator_inputs, results, strict=True)
        if evaluator_input.trace_pk
    ]
