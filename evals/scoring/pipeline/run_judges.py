"""Lease a batch of jobs, run the model judges, and save the scores."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import batched

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Max
from django.db.models.functions import Now
from django.utils import timezone

from evals.core.score_status import SampleRole, ScoreUse
from evals.core.types import RawScore, ScoreState
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.inputs import EvaluatorInput, ThresholdedScore
from evals.scoring.models import (
    Backfill,
    CachedReply,
    Evaluator,
    EvaluatorVersion,
    Job,
    JobPriority,
    JudgeKind,
    JudgingSettings,
    ReferenceSource,
    Score,
)
from evals.scoring.pipeline import job_queue as queue
from evals.scoring.pipeline.assessments import assess_traces
from evals.scoring.pipeline.references import ResolvedReference, load_references
from evals.scoring.pipeline.score_writer import ScoreRequest, ScoreWriter, TraceScoringState
from evals.scoring.pipeline.task_traces import load_task_views
from traces.models import Trace, TraceOrigin
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

logger = logging.getLogger(__name__)

MIN_BATCH_SIZE, MAX_BATCH_SIZE = 8, 256
# The batch size adapts to this duration, which is how long higher-priority work may have to wait.
TARGET_BATCH_SECONDS = 2.0
# A batch sized on fast traces may contain slow ones. After this, the remaining jobs are released.
MAX_BATCH_SECONDS = 6.0
MAX_CONCURRENT_PROJECTS = 3
MAX_ATTEMPTS = 6
RETRY_DELAYS = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1), timedelta(hours=6))

_lock = threading.Lock()
_active_project_ids: set[int] = set()
_batch_sizes: dict[tuple[int, JobPriority], int] = {}


@dataclass
class _JobPlan:
    job: Job
    requests: list[ScoreRequest] = field(default_factory=list)

    @property
    def unscored(self) -> list[ScoreRequest]:
        return [
            request for request in self.requests if request.evaluator_input and not request.result
        ]


def judge_next_batch() -> int:
    """Judge one batch of the next project in order, and return the number of jobs.

    A process runs one batch per project at a time, so a slow endpoint blocks only its own project.
    """
    for project_id, priority in queue.load_ready_projects():
        with _lock:
            if (
                project_id in _active_project_ids
                or len(_active_project_ids) >= MAX_CONCURRENT_PROJECTS
            ):
                continue
            _active_project_ids.add(project_id)
        try:
            if job_count := _judge_batch(project_id, priority):
                return job_count
        finally:
            _active_project_ids.remove(project_id)
    return 0


def _judge_batch(project_id: int, priority: JobPriority) -> int:
    size = max(
        MIN_BATCH_SIZE,
        _load_max_concurrency(project_id),
        _batch_sizes.get((project_id, priority), 0),
    )
    if not (jobs := queue.lease_jobs(project_id, priority, size)):
        return 0
    start_time = time.monotonic()
    try:
        with queue.renew_lease(jobs):
            _run_jobs(EvaluatorCatalog(project_id), jobs)
    except OperationalError, InterfaceError:
        raise
    except Exception:
        logger.exception("Could not judge %d traces; they will be retried", len(jobs))
        retry_at = Now() + timedelta(seconds=jobs[0].attempts)
        queue.get_leased_jobs(jobs).update(lease=None, leased_until=None, due_at=retry_at)
    target_size = int(len(jobs) * TARGET_BATCH_SECONDS / (time.monotonic() - start_time))
    _batch_sizes[project_id, priority] = min(target_size, 2 * size, MAX_BATCH_SIZE)
    return len(jobs)


def _load_max_concurrency(project_id: int) -> int:
    """Return the highest concurrency of the remote judges; a smaller batch would underuse them."""
    remote_evaluators = Evaluator.objects.filter(
        project=project_id, current__judge__kind=JudgeKind.REMOTE
    )
    concurrency = Max("current__judge__concurrency", default=0)
    return int(remote_evaluators.aggregate(concurrency=concurrency)["concurrency"])


def _run_jobs(catalog: EvaluatorCatalog, jobs: Sequence[Job]) -> None:
    if jobs[0].attempts > MAX_ATTEMPTS + 1:  # The attempt to record the error also failed.
        logger.error("Trace %s can't be read; deleting its job", jobs[0].trace_id)
        queue.get_leased_jobs(jobs).delete()
        return
    by_trace = {job.trace_id: job for job in jobs}
    deadline = time.monotonic() + MAX_BATCH_SECONDS
    for traces in batch_by_size(Trace.objects.filter(pk__in=list(by_trace)), MAX_BATCH_SIZE):
        _judge_traces(catalog, traces, [by_trace[trace.pk] for trace in traces], deadline)
        if time.monotonic() > deadline:
            queue.release_jobs(jobs)
            return
    queue.get_leased_jobs(jobs).delete()  # The traces of any remaining jobs have been deleted.


def _judge_traces(
    catalog: EvaluatorCatalog, traces: Sequence[Trace], jobs: Sequence[Job], deadline: float
) -> None:
    read_at = timezone.now()
    views = load_views(traces)
    plans = _plan_jobs(catalog, jobs, traces, views)
    _score_until(deadline, [plan for plan in plans if plan.unscored])
    plans = [plan for plan in plans if not plan.unscored]
    with transaction.atomic():
        writer = ScoreWriter(catalog, traces, views, read_at)
        leased_pks = set(
            queue.get_leased_jobs(jobs).select_for_update().values_list("pk", flat=True)
        )
        if erased_pks := list(views.keys() - writer.trace_states.keys()):
            CachedReply.objects.filter(traces__overlap=erased_pks).delete()
        plans = [
            plan
            for plan in plans
            if plan.job.pk in leased_pks and plan.job.trace_id not in erased_pks
        ]
        for plan in plans:
            _add_results(writer, writer.trace_states[plan.job.trace_id], plan)
        _finish_jobs(catalog.project_id, plans)
        assess_traces(writer.catalog, list(writer.trace_states.values()))
        writer.save()


def _plan_jobs(
    catalog: EvaluatorCatalog,
    jobs: Sequence[Job],
    traces: Sequence[Trace],
    views: dict[int, TraceView],
) -> list[_JobPlan]:
    references = load_references(catalog.project_id, views)
    task_views = load_task_views(traces, views)
    scores: dict[int, list[Score]] = defaultdict(list)
    for score in Score.objects.not_superseded().filter(trace__in=list(views)).defer("evidence"):
        scores[score.trace_id].append(score)
    plans = []
    for job in jobs:
        if view := views.get(pk := job.trace_id):
            evaluator_input = replace(
                EvaluatorInput.from_view(view, trace_pk=pk), task_views=task_views.get(pk, ())
            )
            requests = _plan_requests(catalog, job, evaluator_input, references[pk], scores[pk])
            plans.append(_JobPlan(job, list(requests)))
    return plans


def _score_until(deadline: float, plans: Sequence[_JobPlan]) -> None:
    """Score `plans`, oldest first, until `deadline`. At least one group is always scored."""
    oldest_first = sorted(plans, key=lambda plan: plan.job.due_at)
    for group in batched(oldest_first, _compute_group_size(plans), strict=False):
        requests = [request for plan in group for request in plan.unscored]
        results = _compute_results(requests, group[0].job.attempts)
        for request, result in zip(requests, results, strict=True):
            request.result = result
        if time.monotonic() > deadline:
            return


def _compute_group_size(plans: Sequence[_JobPlan]) -> int:
    """Return how many traces saturate a remote judge. The local judge gains nothing by batching."""
    versions = {request.version for plan in plans for request in plan.unscored}
    judges = [
        judge for version in versions for judge in (version.judge, version.strong_judge) if judge
    ]
    sizes = (2 * judge.concurrency if judge.is_remote else 1 for judge in judges)
    return max(sizes, default=MAX_BATCH_SIZE)


def _compute_results(requests: Sequence[ScoreRequest], attempts: int) -> list[ThresholdedScore]:
    if attempts <= MAX_ATTEMPTS:
        return engine.compute_scores(
            [
                (request.version, request.evaluator_input)
                for request in requests
                if request.evaluator_input
            ]
        )
    reason = f"Judging this trace failed {MAX_ATTEMPTS} times. See the server log for the cause."
    raw_score = RawScore(ScoreState.JUDGE_ERROR, reason=reason)
    versions = [request.version for request in requests]
    return [
        ThresholdedScore(raw_score, None, version.threshold, version.judge) for version in versions
    ]


def _plan_requests(
    catalog: EvaluatorCatalog,
    job: Job,
    evaluator_input: EvaluatorInput,
    references: Sequence[ResolvedReference],
    scores: list[Score],
) -> Iterator[ScoreRequest]:
    """Yield the score requests of `job`. `references` are the trace's, in order of precedence."""
    if job.expectation is not None:
        # Use only the case's reference: the agent under test controls the span attribute.
        text = job.expectation["reference"]
        references = [] if text is None else [ResolvedReference(text, ReferenceSource.GOLDEN)]
        evaluator_input = replace(evaluator_input, assertions=job.expectation["assertions"])
    unbiased_references = [
        reference for reference in references if reference.source != ReferenceSource.REVIEWER
    ]
    for version, probability in _resolve_versions(catalog, job):
        existing_scores = [score for score in scores if score.evaluator_id == version.evaluator_id]
        # Samples from one hash are nested, so the probability of being in either is the larger.
        counted_scores = [
            score for score in existing_scores if score.sample_role == SampleRole.COUNTED
        ]
        probability = max([probability, *(score.probability for score in counted_scores)])
        displayed = _build_request(version, evaluator_input, references, probability)
        requests = [displayed]
        if probability and not version.is_deterministic:
            counted = _build_request(version, evaluator_input, unbiased_references, probability)
            if counted.fingerprint == displayed.fingerprint:
                requests = [replace(counted, uses=ScoreUse.DISPLAY | ScoreUse.RATES)]
            else:
                requests = [replace(counted, uses=ScoreUse.RATES), displayed]
        for request in requests:
            if job.priority in (JobPriority.LIVE, JobPriority.REQUESTED) and _is_already_scored(
                request, existing_scores
            ):
                continue
            if not version.is_deterministic and request.find_reusable_score(existing_scores):
                request.evaluator_input = None
            yield request


def _resolve_versions(catalog: EvaluatorCatalog, job: Job) -> list[tuple[EvaluatorVersion, float]]:
    """Return the (version, sampling probability) pairs that `job` needs.

    Gate and backfill jobs pin their versions; other jobs use the current ones, if enabled.
    """
    requested = [
        (catalog.versions[int(key)], min(probability, job.load_probability))
        for key, probability in job.wanted.items()
    ]
    if job.priority in (JobPriority.GATE, JobPriority.BACKFILL):
        return requested
    return [
        (catalog.current_versions[version.evaluator_id], probability)
        for version, probability in requested
        if version.evaluator.enabled
    ]


def _build_request(
    version: EvaluatorVersion,
    evaluator_input: EvaluatorInput,
    references: Sequence[ResolvedReference],
    probability: float,
) -> ScoreRequest:
    text, source = references[0] if references and engine.uses_reference(version) else (None, "")
    evaluator_input = replace(
        evaluator_input, judge_input=replace(evaluator_input.judge_input, reference=text)
    )
    return ScoreRequest(
        version,
        engine.compute_fingerprint(version, evaluator_input),
        probability=probability,
        reference_source=source,
        evaluator_input=evaluator_input,
    )


def _is_already_scored(request: ScoreRequest, existing_scores: Sequence[Score]) -> bool:
    """Return whether a score of this input, by any version, already has all of `request.uses`.

    A new version alone therefore causes no rescoring.
    """
    return any(
        score.fingerprint == request.fingerprint
        and score.state != ScoreState.JUDGE_ERROR
        and request.uses in score.status.uses
        for score in existing_scores
    )


def _add_results(writer: ScoreWriter, state: TraceScoringState, plan: _JobPlan) -> None:
    for request in plan.requests:
        version, result = request.version, request.result
        if result and version.is_deterministic and state.trace.origin == TraceOrigin.PRODUCTION:
            writer.add_check(state, version, result)
        elif not result or result.raw_score.state is not ScoreState.PENDING:
            writer.add_score(state, request)


def _finish_jobs(project_id: int, plans: Sequence[_JobPlan]) -> None:
    finished = [plan for plan in plans if not _reschedule_job(plan)]
    Job.objects.filter(pk__in=[plan.job.pk for plan in finished]).delete()
    JudgingSettings.objects.filter(project=project_id).update(
        judged_since_review=F("judged_since_review") + len(plans)
    )
    for backfill_id in {plan.job.backfill_id for plan in plans if plan.job.backfill_id}:
        requests = [
            request
            for plan in plans
            if plan.job.backfill_id == backfill_id
            for request in plan.requests
        ]
        Backfill.objects.filter(pk=backfill_id).update(
            done=F("done") + sum(plan.job.backfill_id == backfill_id for plan in finished),
            cost_usd=F("cost_usd")
            + sum(request.result.raw_score.cost_usd or 0 for request in requests if request.result),
        )


def _reschedule_job(plan: _JobPlan) -> bool:
    """Reschedule the requests that hit the budget or an unavailable judge; False if none did."""
    job = plan.job
    results = [(request, request.result) for request in plan.requests if request.result]
    over_budget = [
        request for request, result in results if result.raw_score.state is ScoreState.PENDING
    ]
    # Gate jobs are not retried: the gate is waiting, and counts an error as unscored.
    may_retry = job.priority != JobPriority.GATE and job.retries < len(RETRY_DELAYS)
    retryable = [request for request, result in results if result.is_retryable and may_retry]
    if not over_budget and not retryable:
        return False
    now = timezone.now()
    midnight = datetime.combine(now.date() + timedelta(days=1), datetime.min.time(), UTC)
    Job.objects.filter(pk=job.pk).update(
        wanted={
            str(request.version.pk): request.probability for request in (*over_budget, *retryable)
        },
        load_probability=1.0,
        deferred=bool(over_budget),
        due_at=midnight if over_budget else now + RETRY_DELAYS[job.retries],
        retries=job.retries + (not over_budget),
        attempts=0,
        lease=None,
        leased_until=None,
    )
    return True
