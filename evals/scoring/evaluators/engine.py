"""Compute scores with evaluator versions, saved or not. This module stores no scores."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evals.core.preconditions import RULE_METHOD, apply_preconditions
from evals.core.statistics import sum_costs
from evals.core.types import Metric, RawScore, ScoreState
from evals.judges.local import subprocess_runner
from evals.judges.remote import geval, statement_prompts
from evals.judges.remote.client import (
    BudgetExhaustedError,
    InvalidReplyError,
    JudgeError,
    JudgeRejectedError,
    RequestGenerator,
)
from evals.judges.remote.messages import MAX_INPUT_CHARACTERS
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.check_runner import RETIRED_VERSION_SCORE, CheckRunner
from evals.scoring.evaluators.inputs import EvaluatorInput, ThresholdedScore, apply_threshold
from evals.scoring.evaluators.kinds import ASSERTIONS, EVALUATOR_KINDS, G_EVAL, METRICS_BY_NAME
from evals.scoring.models import EvaluatorVersion, Judge
from evals.scoring.remote.dispatcher import JudgeCall, estimate_request_cost, execute_calls
from sluiceway_sdk.errors import SluicewayError

ScoringRequest = tuple[EvaluatorVersion, EvaluatorInput]


@dataclass
class _JudgeTask:
    version: EvaluatorVersion
    options: Any
    evaluator_input: EvaluatorInput
    purpose: str
    judge: Judge
    threshold: float
    raw_score: RawScore = field(init=False)
    is_retryable: bool = False
    cost_usd: float | None = 0.0

    def escalate(self) -> None:
        version = self.version
        assert version.strong_judge
        assert version.strong_threshold is not None
        self.judge, self.threshold = version.strong_judge, version.strong_threshold
        self.is_retryable = False


def compute_scores(
    requests: Sequence[ScoringRequest], *, purpose: str | None = None, in_process: bool = True
) -> list[ThresholdedScore]:
    """Return one score per request, in order.

    Cost is recorded under `purpose`, which defaults to the evaluator's name. If `in_process` is
    false, the local judge runs in a subprocess.
    """
    results: dict[int, ThresholdedScore] = {}
    tasks: dict[int, _JudgeTask] = {}
    runners: dict[int, CheckRunner] = {}
    for index, (version, evaluator_input) in enumerate(requests):
        if version.is_retired:
            # While an upgrade rolls out, a worker of the right release may take the next attempt.
            results[index] = ThresholdedScore(
                RETIRED_VERSION_SCORE, None, version.threshold, version.judge, True
            )
        elif version.is_deterministic:
            if id(version) not in runners:
                runners[id(version)] = CheckRunner(version)
            results[index] = _run_check(runners[id(version)], evaluator_input)
        elif isinstance(task := _build_task(version, evaluator_input, purpose), RawScore):
            results[index] = apply_threshold(version, task, version.judge, version.threshold)
        else:
            tasks[index] = task
    _run_judges(list(tasks.values()), in_process)
    uncertain_tasks = [task for task in tasks.values() if _is_uncertain(task)]
    for task in uncertain_tasks:
        task.escalate()
    _run_judges(uncertain_tasks, in_process)
    return [results.get(index) or _finalize_task(tasks[index]) for index in range(len(requests))]


def estimate_scoring_cost(requests: Sequence[ScoringRequest]) -> float | None:
    """Estimate the USD cost of `compute_scores(requests)`; None if a model's price is unknown.

    Assumes that nothing is cached and that a cascade escalates every score.
    """
    costs: list[float | None] = []
    for version, evaluator_input in requests:
        if version.is_deterministic:
            continue
        if isinstance(task := _build_task(version, evaluator_input, ""), RawScore):
            continue
        for judge in {task.judge, version.strong_judge or task.judge}:
            lacks_logprobs = judge.gives_logprobs is False or "logprobs" in judge.refused_parameters
            uses_sampling = version.kind == G_EVAL and lacks_logprobs
            chat_requests = next(_generate_requests(task), []) if judge.is_remote else []
            sample_count = geval.SAMPLE_COUNT if uses_sampling else 1
            costs += [
                estimate_request_cost(judge, request) for request in chat_requests
            ] * sample_count
    return sum_costs(costs)


def compute_fingerprint(version: EvaluatorVersion, evaluator_input: EvaluatorInput) -> int:
    """Hash only those parts of `evaluator_input` that affect the score of `version`."""
    return filters.compute_digest(
        *_get_input_texts(version, evaluator_input), str(_is_critical(version, evaluator_input))
    )


def uses_reference(version: EvaluatorVersion) -> bool:
    return "reference" in _get_input_names(version)


def _get_input_names(version: EvaluatorVersion) -> Sequence[str]:
    return EVALUATOR_KINDS[version.kind].input_names or version.config.get("inputs", ())


def _get_input_texts(
    version: EvaluatorVersion, evaluator_input: EvaluatorInput
) -> list[str | None]:
    judge_input = evaluator_input.judge_input
    parts: list[str | None] = list(evaluator_input.assertions) if version.kind == ASSERTIONS else []
    for name in _get_input_names(version):
        if name == "contexts":
            contexts = judge_input.contexts
            parts += [None] if contexts is None else [context.text for context in contexts]
            parts.append(str(_is_trace_incomplete(evaluator_input)))
        elif name == "tool_calls":
            calls = [
                (call.name, call.arguments, call.result, call.error)
                for call in judge_input.tool_calls
            ]
            parts.append(json.dumps(calls, ensure_ascii=False, default=str))
        else:
            parts.append(getattr(judge_input, name))
    return parts


def _run_check(runner: CheckRunner, evaluator_input: EvaluatorInput) -> ThresholdedScore:
    if evaluator_input.view is None:
        raw_score = RawScore(
            ScoreState.NOT_MEASURABLE, reason="This evaluator needs a trace with its spans."
        )
        return ThresholdedScore(raw_score, None, runner.version.threshold)
    return runner.score_trace(evaluator_input.view, evaluator_input.task_views)


def _build_task(
    version: EvaluatorVersion, evaluator_input: EvaluatorInput, purpose: str | None
) -> _JudgeTask | RawScore:
    """Return the task for a judge, or the score if a precondition decides it without one."""
    assert version.judge
    options = EVALUATOR_KINDS[version.kind].parse_config(version.config)
    if version.kind in METRICS_BY_NAME and (
        rule_score := apply_preconditions(
            METRICS_BY_NAME[version.kind], evaluator_input.judge_input
        )
    ):
        return rule_score
    if version.kind == ASSERTIONS:
        evaluator_input = replace(
            evaluator_input, assertions=[*options.assertions, *evaluator_input.assertions]
        )
        if not evaluator_input.assertions:
            return RawScore(
                ScoreState.NOT_MEASURABLE, method=RULE_METHOD, reason="There are no assertions."
            )
        if (
            evaluator_input.judge_input.answer is None
            and not evaluator_input.judge_input.tool_calls
        ):
            return RawScore(
                ScoreState.NOT_MEASURABLE, method=RULE_METHOD, reason="The answer was not captured."
            )
    purpose = version.evaluator.name if purpose is None else purpose
    task = _JudgeTask(version, options, evaluator_input, purpose, version.judge, version.threshold)
    if _is_critical(version, evaluator_input):
        task.escalate()
    return task


def _is_critical(version: EvaluatorVersion, evaluator_input: EvaluatorInput) -> bool:
    if not (version.strong_judge_id and version.critical_filter and evaluator_input.view):
        return False
    return filters.matches_filter(version.critical_filter, evaluator_input.view)


def _is_uncertain(task: _JudgeTask) -> bool:
    version, value = task.version, task.raw_score.value
    if version.strong_judge_id in (None, task.judge.pk):
        return False
    if value is None:
        return task.raw_score.state in (ScoreState.ABSTAINED, ScoreState.JUDGE_ERROR)
    low, high = EVALUATOR_KINDS[version.kind].scale or (0.0, 1.0)
    return low < value < high and abs(value - task.threshold) < version.doubt * (high - low)


def _run_judges(tasks: Sequence[_JudgeTask], in_process: bool) -> None:
    by_judge: dict[Judge, list[_JudgeTask]] = defaultdict(list)
    for task in tasks:
        by_judge[task.judge].append(task)
    for judge, judge_tasks in by_judge.items():
        if judge.is_remote:
            _judge_remotely(judge, judge_tasks)
        else:
            _judge_locally(judge_tasks, in_process)


def _judge_locally(tasks: Sequence[_JudgeTask], in_process: bool) -> None:
    metric_tasks = [task for task in tasks if task.version.kind in METRICS_BY_NAME]
    assertion_tasks = [task for task in tasks if task.version.kind == ASSERTIONS]
    run_local_judge = (
        subprocess_runner.run_in_process if in_process else subprocess_runner.run_in_subprocess
    )
    try:
        raw_scores, groups = run_local_judge(
            [
                (METRICS_BY_NAME[task.version.kind], task.evaluator_input.judge_input)
                for task in metric_tasks
            ],
            [
                [
                    (text, task.evaluator_input.judge_input)
                    for text in task.evaluator_input.assertions
                ]
                for task in assertion_tasks
            ],
        )
    except SluicewayError as error:  # The models could not be downloaded.
        for task in tasks:
            task.raw_score, task.is_retryable = (
                RawScore(ScoreState.JUDGE_ERROR, reason=str(error)),
                True,
            )
        return
    for task, raw_score in zip(metric_tasks, raw_scores, strict=True):
        task.raw_score = raw_score
    for task, group in zip(assertion_tasks, groups, strict=True):
        task.raw_score = _combine_assertion_scores(group, task.threshold)


def _combine_assertion_scores(raw_scores: Sequence[RawScore], threshold: float) -> RawScore:
    """Return the lowest score, with all evidence; if none fails, prefer one that is unscored."""
    scored = sorted(
        (item for item in raw_scores if item.value is not None), key=lambda item: item.value or 0.0
    )
    unscored = [raw_score for raw_score in raw_scores if raw_score.value is None]
    fails = scored and (scored[0].value or 0.0) < threshold
    deciding = scored[0] if fails or not unscored else unscored[0]
    return replace(
        deciding, evidence=tuple(claim for item in raw_scores for claim in item.evidence)
    )


def _generate_requests(task: _JudgeTask) -> RequestGenerator:
    kind, options, judge_input = task.version.kind, task.options, task.evaluator_input.judge_input
    size = sum(len(part or "") for part in _get_input_texts(task.version, task.evaluator_input))
    if size > MAX_INPUT_CHARACTERS:
        reason = f"The judge input has {size:,} characters; the limit is {MAX_INPUT_CHARACTERS:,}."
        return RawScore(ScoreState.ABSTAINED, method=RULE_METHOD, reason=reason)
    if kind == G_EVAL:
        generator = geval.judge_criteria(
            options.criteria, options.steps, options.inputs, judge_input
        )
    elif kind == ASSERTIONS:
        generator = statement_prompts.judge_assertions(
            task.evaluator_input.assertions, judge_input, options.guidance
        )
    else:
        generator = statement_prompts.judge_metric(
            METRICS_BY_NAME[kind], judge_input, options.guidance
        )
    return (yield from generator)


def _judge_remotely(judge: Judge, tasks: Sequence[_JudgeTask]) -> None:
    """Advance the request generators of `tasks` in lockstep, so their calls run concurrently."""
    active: list[tuple[_JudgeTask, RequestGenerator, list[JudgeCall]]] = [
        (task, _generate_requests(task), []) for task in tasks
    ]
    while active := [step for previous in active if (step := _advance_generator(*previous))]:
        execute_calls(judge, [call for _, _, calls in active for call in calls])


def _advance_generator(
    task: _JudgeTask, generator: RequestGenerator, completed_calls: list[JudgeCall]
) -> tuple[_JudgeTask, RequestGenerator, list[JudgeCall]] | None:
    """Send `completed_calls` to `generator` and return its next calls; None once `task` is done."""
    task.cost_usd = sum_costs([task.cost_usd, *(call.cost_usd for call in completed_calls)])
    if error := next((call.error for call in completed_calls if call.error), None):
        # An outage or a wrong key can be fixed; a bad reply or a rejected request would recur.
        task.is_retryable = not isinstance(
            error, InvalidReplyError | JudgeRejectedError | BudgetExhaustedError
        )
        task.raw_score = _build_error_score(error)
        return None
    try:
        chat_requests = (
            generator.send([call.result for call in completed_calls])
            if completed_calls
            else next(generator)
        )
    except StopIteration as stop:
        task.raw_score = stop.value
        return None
    trace_pks = [] if task.evaluator_input.trace_pk is None else [task.evaluator_input.trace_pk]
    return (
        task,
        generator,
        [JudgeCall(request, task.purpose, trace_pks) for request in chat_requests],
    )


def _build_error_score(error: JudgeError) -> RawScore:
    state = (
        ScoreState.PENDING if isinstance(error, BudgetExhaustedError) else ScoreState.JUDGE_ERROR
    )
    return RawScore(state, reason=str(error))


def _is_trace_incomplete(evaluator_input: EvaluatorInput) -> bool:
    return evaluator_input.view is not None and evaluator_input.view.incomplete


def _finalize_task(task: _JudgeTask) -> ThresholdedScore:
    raw_score = replace(task.raw_score, cost_usd=task.cost_usd)
    if task.judge.pk == task.version.strong_judge_id and raw_score.method:
        escalation_reason = (
            "critical path" if _is_critical(task.version, task.evaluator_input) else "uncertain"
        )
        raw_score = replace(
            raw_score, method=f"{raw_score.method}; strong judge ({escalation_reason})"
        )
    result = apply_threshold(task.version, raw_score, task.judge, task.threshold)
    result.is_retryable = task.is_retryable
    uses_context = task.version.kind in (Metric.CONTEXT_RECALL, Metric.FAITHFULNESS)
    if result.passed is False and uses_context and _is_trace_incomplete(task.evaluator_input):
        reason = "The tracing library dropped part of a span, so the context may be incomplete."
        result.raw_score = replace(raw_score, state=ScoreState.ABSTAINED, value=None, reason=reason)
        result.passed = None
    return result
