"""The queue of pending judge jobs. It is stored in Postgres, and workers lease jobs from it."""

import logging
import threading
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.db import Error, connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.models import EvaluatorVersion, Job, JobPriority, JudgingSettings
from evals.scoring.pipeline.leases import IS_UNLEASED, lock_unleased_rows, set_lease
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError
from traces.ingest_config import load_ingest_config

logger = logging.getLogger(__name__)

LEASE_DURATION = timedelta(seconds=12)
LEASE_RENEWAL_SECONDS = 2.0
# A job leased this often without a saved result may be crashing its workers, so it then runs alone.
MAX_BATCHED_ATTEMPTS = 2


@dataclass(frozen=True)
class JudgingRequest:
    trace_pk: int
    version_ids: Sequence[int]
    reference: str | None = None
    assertions: Sequence[str] = ()


def enqueue_gate_jobs(project: Project, requests: Iterable[JudgingRequest]) -> None:
    """Queue a gate run's traces at top priority. Each is pending until its `Job` is deleted."""
    requests = [request for request in requests if request.version_ids]
    version_ids = {pk for request in requests for pk in request.version_ids}
    if EvaluatorVersion.objects.filter(project=project, pk__in=version_ids).count() != len(
        version_ids
    ):
        raise InputError("An evaluator version does not belong to this project.")
    # Mask expectations in the same way as the answers that they are compared with.
    mask = load_ingest_config(project.pk).masker.mask_json
    jobs = (
        Job(
            project=project,
            trace_id=request.trace_pk,
            priority=JobPriority.GATE,
            wanted={str(pk): 0.0 for pk in request.version_ids},
            expectation=mask({"reference": request.reference, "assertions": [*request.assertions]}),
        )
        for request in requests
    )
    Job.objects.bulk_create(jobs, batch_size=1000)


def cancel_jobs(trace_pks: Collection[int]) -> None:
    """Delete the jobs of `trace_pks`. A worker that has leased one discards its results."""
    Job.objects.filter(trace__in=trace_pks).delete()


def load_job_deferrals(trace_pks: Collection[int]) -> dict[int, bool]:
    """Return, for each of `trace_pks` with a job, whether it is deferred by the daily budget."""
    return dict(Job.objects.filter(trace__in=trace_pks).values_list("trace", "deferred"))


def load_deferred_evaluator_ids(
    catalog: EvaluatorCatalog, trace_pks: Collection[int]
) -> dict[int, set[int]]:
    """Return, by trace, the evaluators that are deferred until the next day's budget."""
    evaluator_ids: dict[int, set[int]] = defaultdict(set)
    jobs = Job.objects.filter(trace__in=trace_pks, deferred=True)
    for trace_pk, version_ids in jobs.values_list("trace", "wanted"):
        evaluator_ids[trace_pk].update(catalog.versions[int(pk)].evaluator_id for pk in version_ids)
    return evaluator_ids


def _get_due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(due_at__lte=Now())


def load_ready_projects(
    excluded_project_ids: Collection[int] = (),
) -> list[tuple[int, JobPriority]]:
    """Return (project id, priority) for projects with jobs, by priority and then `served_at`."""
    available_jobs = (
        _get_due_jobs()
        .filter(IS_UNLEASED, project=OuterRef("project"))
        .order_by("priority", "due_at")
    )
    rows = (
        JudgingSettings.objects.exclude(project__in=excluded_project_ids)
        .annotate(priority=Subquery(available_jobs.values("priority")[:1]))
        .order_by("priority", "served_at")
        .values_list("project", "priority")
    )
    return [(project, JobPriority(priority)) for project, priority in rows if priority is not None]


@transaction.atomic
def lease_jobs(project_id: int, priority: JobPriority, limit: int) -> list[Job]:
    """Lease up to `limit` of the oldest jobs, one per trace, skipping traces already leased."""
    leased_for_trace = Job.objects.filter(trace=OuterRef("trace"), leased_until__gte=Now())
    candidates = _get_due_jobs().filter(
        ~Exists(leased_for_trace), project=project_id, priority=priority
    )
    oldest_jobs = lock_unleased_rows(candidates.order_by("due_at"), limit)
    repeatedly_failed = [job for job in oldest_jobs if job.attempts >= MAX_BATCHED_ATTEMPTS]
    jobs = repeatedly_failed[:1] or list(
        {job.trace_id: job for job in reversed(oldest_jobs)}.values()
    )
    lease = uuid.uuid4()
    selected_jobs = Job.objects.filter(pk__in=[job.pk for job in jobs])
    set_lease(selected_jobs, LEASE_DURATION, lease=lease, attempts=F("attempts") + 1)
    JudgingSettings.objects.filter(project=project_id).update(served_at=Now())
    for job in jobs:
        job.lease, job.attempts = lease, job.attempts + 1
    return jobs


def get_leased_jobs(jobs: Sequence[Job]) -> QuerySet[Job]:
    """Return those of `jobs`, which share one lease, that no other worker has leased since."""
    return Job.objects.filter(pk__in=[job.pk for job in jobs], lease=jobs[0].lease)


def release_jobs(jobs: Sequence[Job]) -> None:
    """Release those of `jobs` that are still leased, without counting the attempt."""
    get_leased_jobs(jobs).update(lease=None, leased_until=None, attempts=F("attempts") - 1)


@contextmanager
def renew_lease(jobs: Sequence[Job]) -> Iterator[None]:
    """Renew the lease on `jobs` while the block runs, so a slow judge needs no long lease."""
    finished = threading.Event()

    def renew_until_finished() -> None:
        while not finished.wait(LEASE_RENEWAL_SECONDS):
            try:
                with transaction.atomic():
                    unlocked = get_leased_jobs(jobs).select_for_update(skip_locked=True)
                    set_lease(Job.objects.filter(pk__in=unlocked), LEASE_DURATION)
            except Error as error:
                logger.warning("Could not renew lease %s: %s", jobs[0].lease, error)
                connection.close()
        connection.close()

    renewal_thread = threading.Thread(target=renew_until_finished, daemon=True)
    renewal_thread.start()
    try:
        yield
    finally:
        finished.set()
        renewal_thread.join()


def resume_postponed_jobs(project_id: int) -> None:
    """Make deferred and retrying jobs due now, after a change that may let them succeed."""
    is_postponed = Q(deferred=True) | Q(retries__gt=0)
    Job.objects.filter(is_postponed, project=project_id, due_at__gt=Now()).update(due_at=Now())
