"""Run the deterministic evaluators on due traces from the ingest outbox, and queue judge jobs."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now
from django.utils import timezone

from evals.core.score_status import SampleRole
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.check_runner import CheckRunner
from evals.scoring.evaluators.inputs import ThresholdedScore
from evals.scoring.models import (
    Assessment,
    EvaluatorVersion,
    Job,
    JobPriority,
    JudgingSettings,
    Score,
    TraceVerdictValue,
)
from evals.scoring.pipeline.assessments import assess_traces
from evals.scoring.pipeline.job_queue import LEASE_DURATION
from evals.scoring.pipeline.score_writer import ScoreWriter, TraceScoringState
from evals.scoring.pipeline.task_traces import load_task_views
from evals.scoring.signals import traces_assessed
from sluiceway.common.bulk_upsert import bulk_upsert
from traces.models import ChangedTrace, Trace, TraceOrigin
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

logger = logging.getLogger(__name__)

BATCH_SIZE = 250
RETRY_DELAY = timedelta(hours=1)


def check_due_traces() -> int:
    """Check one batch from each project with due traces, and return the number of traces."""
    due = ChangedTrace.objects.filter(project=OuterRef("project"), settles_at__lte=Now())
    checked_count = 0
    for settings in JudgingSettings.objects.filter(Exists(due)):
        revisions = _lease_outbox_rows(settings.project_id)
        catalog = EvaluatorCatalog(settings.project_id)
        traces = list(Trace.objects.filter(pk__in=list(revisions)).defer("input", "output"))
        production = [trace for trace in traces if trace.origin == TraceOrigin.PRODUCTION]
        for batch in batch_by_size(production, BATCH_SIZE):
            _check_or_bisect(catalog, batch, revisions, settings.load_probability)
        # Gate traces are judged only on request.
        non_production_pks = revisions.keys() - {trace.pk for trace in production}
        if non_production_pks:
            _withdraw_from_production(settings.project_id, list(non_production_pks))
            _delete_outbox_rows({pk: revisions[pk] for pk in non_production_pks})
        checked_count += len(revisions)
    return checked_count


def _lease_outbox_rows(project_id: int) -> dict[int, int]:
    """Lease a batch by postponing its `settles_at`, and return the revisions by trace.

    The rows become due again only if this worker dies.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            """UPDATE traces_changedtrace SET settles_at = statement_timestamp() + %s::interval
               WHERE trace_id = ANY(ARRAY(
                   SELECT trace_id FROM traces_changedtrace
                   WHERE project_id = %s AND settles_at <= statement_timestamp()
                   ORDER BY settles_at LIMIT %s FOR UPDATE SKIP LOCKED))
               RETURNING trace_id, revision""",
            [str(LEASE_DURATION), project_id, BATCH_SIZE],
        )
        return dict(cursor.fetchall())


def _delete_outbox_rows(revisions: Mapping[int, int]) -> None:
    # A row that ingest has locked is about to get a new revision, so it must stay in the outbox.
    with connection.cursor() as cursor:
        cursor.execute(
            """DELETE FROM traces_changedtrace WHERE trace_id = ANY(ARRAY(
                   SELECT trace_id FROM traces_changedtrace
                   WHERE trace_id = ANY(%(pks)s) AND (trace_id, revision) IN (
                       SELECT * FROM unnest(%(pks)s::bigint[], %(revisions)s::integer[]))
                   FOR UPDATE SKIP LOCKED))""",
            {"pks": list(revisions), "revisions": list(revisions.values())},
        )


@transaction.atomic
def _withdraw_from_production(project_id: int, trace_pks: list[int]) -> None:
    """Reclassify assessed production traces whose late root span marks them as gate traces."""
    production_filter = {"trace__in": trace_pks, "origin": TraceOrigin.PRODUCTION}
    moved_count = Assessment.objects.filter(**production_filter).update(
        origin=TraceOrigin.GATE,
        population_verdict=TraceVerdictValue.NOT_JUDGED,
        population_diagnosis="",
    )
    if moved_count:
        Score.objects.filter(**production_filter).update(
            origin=TraceOrigin.GATE, sample_role=SampleRole.UNSAMPLED
        )
        Job.objects.filter(trace__in=trace_pks, priority=JobPriority.LIVE).delete()
        traces_assessed.send(Assessment, project_id=project_id, trace_pks=trace_pks)


def _check_or_bisect(
    catalog: EvaluatorCatalog,
    traces: Sequence[Trace],
    revisions: Mapping[int, int],
    load_probability: float,
) -> None:
    """Check `traces`, bisecting on an error so that one bad trace does not block the others."""
    try:
        _check_batch(catalog, traces, revisions, load_probability)
    except OperationalError, InterfaceError:
        raise
    except Exception:
        if len(traces) > 1:
            half = len(traces) // 2
            _check_or_bisect(catalog, traces[:half], revisions, load_probability)
            _check_or_bisect(catalog, traces[half:], revisions, load_probability)
            return
        logger.exception("Could not check trace %s; retrying in %s", traces[0], RETRY_DELAY)
        ChangedTrace.objects.filter(trace=traces[0]).update(settles_at=Now() + RETRY_DELAY)


def _check_batch(
    catalog: EvaluatorCatalog,
    traces: Sequence[Trace],
    revisions: Mapping[int, int],
    load_probability: float,
) -> None:
    read_at = timezone.now()
    views = load_views(traces)
    results = _run_checks(catalog, traces, views)
    with transaction.atomic():
        writer = ScoreWriter(catalog, traces, views, read_at)
        states = list(writer.trace_states.values())
        for state in states:
            for version, result in results[state.trace.pk]:
                writer.add_check(state, version, result)
        _enqueue_jobs(writer.catalog, states, load_probability, read_at)
        assess_traces(writer.catalog, states)
        writer.save()
        _delete_outbox_rows({trace.pk: revisions[trace.pk] for trace in traces})


def _run_checks(
    catalog: EvaluatorCatalog, traces: Sequence[Trace], views: Mapping[int, TraceView]
) -> dict[int, list[tuple[EvaluatorVersion, ThresholdedScore]]]:
    """Return, by trace, the result of each deterministic evaluator whose filter matches it."""
    task_views = load_task_views(traces, views)
    runners = [
        (CheckRunner(version), version.evaluator.filter)
        for version in catalog.deterministic_versions
    ]
    return {
        trace.pk: [
            (runner.version, runner.score_trace(views[trace.pk], task_views.get(trace.pk, ())))
            for runner, trace_filter in runners
            if not trace_filter or filters.matches_filter(trace_filter, trace)
        ]
        for trace in traces
        if trace.pk in views
    }


def _enqueue_jobs(
    catalog: EvaluatorCatalog,
    states: Sequence[TraceScoringState],
    load_probability: float,
    now: datetime,
) -> None:
    already_sampled_pks = [state.trace.pk for state in states if state.assessment.drawn]
    pending_jobs = Job.objects.filter(trace__in=already_sampled_pks, priority=JobPriority.LIVE)
    probabilities: dict[int, list[float]] = defaultdict(list)
    for trace_pk, probability in pending_jobs.values_list("trace", "load_probability"):
        probabilities[trace_pk].append(probability)
    pending_jobs.filter(lease=None).delete()
    jobs = (
        _build_job(catalog, state, probabilities.get(state.trace.pk, ()), load_probability, now)
        for state in states
    )
    bulk_upsert([job for job in jobs if job])


def _build_job(
    catalog: EvaluatorCatalog,
    state: TraceScoringState,
    pending_probabilities: Sequence[float],
    load_probability: float,
    now: datetime,
) -> Job | None:
    trace = state.trace
    judge_scores = [score for score in state.scores if score.judge_id is not None]
    if state.assessment.drawn:
        # A changed trace keeps its earlier probability, which is 0 if its job was shed.
        load_probability = max(
            [
                *pending_probabilities,
                *(
                    score.probability
                    for score in judge_scores
                    if score.sample_role == SampleRole.COUNTED
                ),
            ],
            default=0.0,
        )
    matching_versions = [
        version
        for version in catalog.judged_versions
        if filters.matches_filter(version.evaluator.filter, trace)
    ]
    state.assessment.drawn |= bool(matching_versions)
    sampling_value = filters.compute_sampling_value(trace.trace_id)
    # Evaluators that already scored the trace run again, at their score's stored probability.
    requested_versions = {
        str(catalog.current_versions[score.evaluator_id].pk): 0.0 for score in judge_scores
    }
    for version in matching_versions:
        if sampling_value < min(version.evaluator.sample_rate, load_probability):
            requested_versions[str(version.pk)] = version.evaluator.sample_rate
    if not requested_versions:
        return None
    return Job(
        project_id=trace.project_id,
        trace_id=trace.pk,
        wanted=requested_versions,
        draw=None if judge_scores else sampling_value,
        load_probability=load_probability,
        due_at=now,
    )
