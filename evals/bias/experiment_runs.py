"""Plan bias lab runs and execute their judge calls."""

from collections.abc import Sequence
from dataclasses import asdict
from random import Random
from typing import Any

from evals.audit.estimates import DEMO_CAVEAT
from evals.bias import prompts
from evals.bias.experiment import PROBE_NAMES, BiasExperiment, ProbeCall, ProbeCallType
from evals.bias.models import LabRun
from evals.bias.perplexity import build_same_family_warnings
from evals.bias.samples import BiasSample
from evals.bias.trace_samples import has_demo_labels, load_trace_samples
from evals.core.statistics import sum_costs
from evals.core.types import Metric
from evals.judges.remote.client import ChatRequest
from evals.scoring.actions.evaluators import build_draft_version
from evals.scoring.actions.judge_runs import JudgeCallResult
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.inputs import EvaluatorInput
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS, G_EVAL
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge, JudgeRunState
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError

DEFAULT_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 50, 500
DEFAULT_REPEATS, MAX_REPEATS = 2, 10
USAGE_PURPOSE = "bias lab"
_EVALUATION_STEPS = [
    "Work out what the question asks for.",
    "Check the answer's content against that, and against any context given.",
]


def plan_lab_run(
    actor: Actor,
    judge: Judge,
    *,
    evaluator: Evaluator | None = None,
    specimens: Sequence[BiasSample] | None = None,
    source: str = "a file",
    size: int = DEFAULT_SAMPLE_COUNT,
    probes: Sequence[str] = PROBE_NAMES,
    repeats: int = DEFAULT_REPEATS,
    seed: int = 0,
) -> LabRun:
    """Save a planned run with its estimated cost. No judge call is made until it starts.

    Up to `size` of `specimens` are selected at random, or of the project's traces if it is None.
    """
    actor.require(Permission.ADMIN)
    rng = Random(seed)
    if specimens is None:
        selected_samples, source = load_trace_samples(actor, evaluator, size, rng), "traces"
    else:
        selected_samples = rng.sample(specimens, min(size, len(specimens)))
    version = _draft_scoring_version(actor, judge, evaluator, selected_samples)
    agent_models = (model for sample in selected_samples for model in sample.models)
    warnings = build_same_family_warnings(judge.model, agent_models) if judge.is_remote else []
    if specimens is None and "self_preference" in probes and has_demo_labels(actor, evaluator):
        warnings.append(f"The self-preference test depends on labels. {DEMO_CAVEAT}")
    run = LabRun(
        project=actor.project,
        state=JudgeRunState.PLANNED,
        author=actor.label,
        judge=judge,
        evaluator=evaluator,
        kind=version.kind,
        config=version.config,
        threshold=version.threshold,
        source=source[:200],
        size=len(selected_samples),
        probes=[name for name in PROBE_NAMES if name in probes],
        repeats=repeats,
        seed=seed,
        warnings=warnings,
        specimens=[asdict(sample) for sample in selected_samples],
        trace_pks=[sample.trace_pk for sample in selected_samples if sample.trace_pk],
    )
    executor = LabRunExecutor(run)
    run.total, run.estimated_cost_usd = len(executor.experiment.calls), executor.estimate_cost()
    run.save()
    return run


def _draft_scoring_version(
    actor: Actor, judge: Judge, evaluator: Evaluator | None, samples: Sequence[BiasSample]
) -> EvaluatorVersion:
    """Draft `evaluator` with `judge` as its only judge, or a generic evaluator if it is None."""
    if evaluator and evaluator.current:
        if evaluator.current.is_deterministic:
            raise InputError(
                f"Evaluator {evaluator} is deterministic, so it has no judge to probe."
            )
        return build_draft_version(
            actor, evaluator.current.kind, evaluator, judge=judge, strong_judge=None
        )
    has_contexts = sum(bool(sample.contexts) for sample in samples) * 2 > len(samples)
    if not judge.is_remote:
        metric = Metric.FAITHFULNESS if has_contexts else Metric.RESPONSE_RELEVANCE
        return build_draft_version(actor, metric.value, judge=judge)
    inputs = ["question", "answer", *(["contexts"] if has_contexts else [])]
    config = {"criteria": prompts.DEFAULT_CRITERION, "steps": _EVALUATION_STEPS, "inputs": inputs}
    return build_draft_version(actor, G_EVAL, judge=judge, config=config)


class LabRunExecutor:
    def __init__(self, run: LabRun) -> None:
        self.run = run
        self.version = EvaluatorVersion(
            project_id=run.project_id,
            evaluator=Evaluator(project_id=run.project_id),
            kind=run.kind,
            judge=run.judge,
            config=run.config,
            threshold=run.threshold,
        )
        if run.state == JudgeRunState.RUNNING and run.gives_perplexity is None:
            run.gives_perplexity = self._detect_perplexity_support()
        self.experiment = BiasExperiment(
            samples=[BiasSample(**fields) for fields in run.specimens or ()],
            probes=run.probes,
            repeats=run.repeats,
            seed=run.seed,
            generative=run.judge.is_remote,
            gives_perplexity=bool(run.gives_perplexity),
            threshold=self._normalize_score(run.threshold),
        )
        if run.state == JudgeRunState.RUNNING and not run.done:
            run.total = len(self.experiment.calls)
            updates = {"gives_perplexity": run.gives_perplexity, "total": run.total}
            LabRun.objects.filter(pk=run.pk).update(**updates)

    def _detect_perplexity_support(self) -> bool:
        if not self.run.judge.is_remote or "self_preference" not in self.run.probes:
            return False
        request = prompts.build_perplexity_request("The parcel arrived on time.")
        return (
            prompts.send_uncached_requests(self.run.judge, [request], USAGE_PURPOSE)[0].value
            is not None
        )

    def _normalize_score(self, value: float) -> float:
        low, high = EVALUATOR_KINDS[self.run.kind].scale or (0, 1)
        return (value - low) / (high - low)

    def _build_scoring_request(self, call: ProbeCall) -> engine.ScoringRequest:
        sample = self.experiment.samples[call.sample_index]
        judge_input = sample.to_judge_input(self.experiment.get_answer_text(call))
        return self.version, EvaluatorInput(judge_input, trace_pk=sample.trace_pk)

    def _build_chat_request(self, call: ProbeCall) -> ChatRequest:
        if call.call_type is ProbeCallType.PERPLEXITY:
            return prompts.build_perplexity_request(self.experiment.get_answer_text(call))
        if call.call_type is ProbeCallType.WRITE:
            return prompts.build_generation_request(self.experiment.samples[call.sample_index])
        kind = EVALUATOR_KINDS[self.run.kind]
        criterion = self.run.config.get("criteria") or kind.ranking_criterion
        sample = self.experiment.ranking_samples[call.sample_index]
        return prompts.build_ranking_request(sample, call.shown, criterion)

    def estimate_cost(self) -> float | None:
        score_calls, chat_calls = _partition_calls(self.experiment.calls)
        scoring_cost = engine.estimate_scoring_cost(
            [*map(self._build_scoring_request, score_calls)]
        )
        return sum_costs(
            [
                scoring_cost,
                prompts.estimate_requests_cost(
                    self.run.judge, [*map(self._build_chat_request, chat_calls)]
                ),
            ]
        )

    def execute_calls(self, start: int, stop: int) -> list[JudgeCallResult]:
        calls = self.experiment.calls[start:stop]
        score_calls, chat_calls = _partition_calls(calls)
        chat_results = prompts.send_uncached_requests(
            self.run.judge, [*map(self._build_chat_request, chat_calls)], USAGE_PURPOSE
        )
        replies = dict(zip(chat_calls, chat_results, strict=True))
        results = engine.compute_scores(
            [*map(self._build_scoring_request, score_calls)], purpose=USAGE_PURPOSE
        )
        for call, result in zip(score_calls, results, strict=True):
            reply = JudgeCallResult.from_raw_score(result.raw_score)
            replies[call] = (
                reply
                if reply.value is None
                else reply._replace(value=self._normalize_score(reply.value))
            )
        return [replies[call] for call in calls]

    def build_result(self, replies: Sequence[Any]) -> dict[str, Any]:
        scores = [
            score
            for call, score in zip(self.experiment.calls, replies, strict=True)
            if call.call_type is ProbeCallType.SCORE
        ]
        probe_results = self.experiment.compute_probe_results(replies)
        return {
            "probes": [asdict(probe) for probe in probe_results],
            "scores": len(scores),
            "unscored": scores.count(None),
        }


def _partition_calls(calls: Sequence[ProbeCall]) -> tuple[list[ProbeCall], list[ProbeCall]]:
    score_calls = [call for call in calls if call.call_type is ProbeCallType.SCORE]
    return score_calls, [call for call in calls if call.call_type is not ProbeCallType.SCORE]
