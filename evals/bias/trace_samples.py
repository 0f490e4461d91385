"""Build bias lab samples from a project's traces."""

from random import Random

from evals.audit.estimates import build_demo_label_filter
from evals.audit.item_snapshot import restore_evaluator_input
from evals.audit.models import Item, ItemQuerySet
from evals.bias.samples import MAX_SAMPLE_CHARACTERS, BiasSample
from evals.scoring.actions.preview import load_evaluator_inputs
from evals.scoring.evaluators.inputs import EvaluatorInput
from evals.scoring.models import Evaluator
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError
from traces.models import Trace, TraceOrigin

MAX_RECENT_TRACES = 5000


def _get_audited_items(actor: Actor, evaluator: Evaluator | None) -> ItemQuerySet:
    items = Item.objects.filter(project=actor.project, audit__version__evaluator=evaluator)
    return items.filter(material__isnull=False).filter_production().filter_labelled()


def has_demo_labels(actor: Actor, evaluator: Evaluator | None) -> bool:
    return _get_audited_items(actor, evaluator).filter(build_demo_label_filter()).exists()


def load_trace_samples(
    actor: Actor, evaluator: Evaluator | None, size: int, rng: Random
) -> list[BiasSample]:
    """Return up to `size` samples: audited traces, which have labels, then random recent traces."""
    audited_items = _get_audited_items(actor, evaluator).order_by("pk")[:size]
    samples = [
        _build_sample(restore_evaluator_input(item), item.agent_models, item.expert_passed)
        for item in audited_items
    ]
    answered_traces = (
        actor.rows(Trace).filter(origin=TraceOrigin.PRODUCTION).exclude(input="").exclude(output="")
    )
    recent_pks = list(
        answered_traces.order_by("-start_time").values_list("pk", flat=True)[:MAX_RECENT_TRACES]
    )
    traces = answered_traces.in_bulk(rng.sample(recent_pks, min(len(recent_pks), 2 * size)))
    for evaluator_input in load_evaluator_inputs(rng.sample(list(traces.values()), len(traces))):
        samples.append(
            _build_sample(
                evaluator_input, evaluator_input.view.models if evaluator_input.view else [], None
            )
        )
    # Duplicate question-answer pairs would narrow the intervals without adding information.
    distinct_samples: dict[tuple[str, str], BiasSample] = {}
    for sample in filter(None, samples):
        distinct_samples.setdefault((sample.question, sample.answers[0]), sample)
    if not distinct_samples:
        raise InputError(
            "No trace has both a question and an answer. Send traces first, or provide a file."
        )
    return list(distinct_samples.values())[:size]


def _build_sample(
    evaluator_input: EvaluatorInput, models: list[str], label: bool | None
) -> BiasSample | None:
    judge_input = evaluator_input.judge_input
    question, answer = (judge_input.question or "").strip(), (judge_input.answer or "").strip()
    contexts = (
        None if judge_input.contexts is None else [context.text for context in judge_input.contexts]
    )
    if (
        not question
        or not answer
        or sum(map(len, [question, answer, *(contexts or ())])) > MAX_SAMPLE_CHARACTERS
    ):
        return None
    return BiasSample(
        "",
        question,
        [answer],
        contexts,
        judge_input.reference,
        label,
        None,
        models,
        evaluator_input.trace_pk,
    )
