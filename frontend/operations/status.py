"""Service status. It is read from Postgres, so every web process reports the same values."""

import shutil
import time
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.core.cache import cache
from django.db import connection
from django.utils import timezone

from evals.scoring.queries import load_judging_progress
from evals.trends.buckets import round_up_to_bucket
from evals.trends.queries import TrafficSelection, load_traffic_breakdown
from sluiceway.accounts.models import Project
from sluiceway_sdk.version import __version__
from traces.counters import IngestRejection, load_recent_activity

HEARTBEAT_INTERVAL_SECONDS = 15
HEARTBEAT_TIMEOUT_SECONDS = 120
SERVICES = ("worker", "judge")


@dataclass(frozen=True)
class Heartbeat:
    service: str
    age_seconds: float | None
    is_alive: bool


@dataclass(frozen=True)
class ServiceStatus:
    version: str
    spans_a_second: float  # over the last five minutes
    spans_last_hour: int
    queued_requests: int  # in the last hour; indicates an ingest backlog
    rejections: list[IngestRejection]  # in the last hour
    pending_traces: int
    deferred_traces: int
    retrying_traces: int
    lag_seconds: float
    sampling_probability: float
    judge_errors: int  # on the last day's traces
    heartbeats: list[Heartbeat]
    database_bytes: int
    disk_free_bytes: int | None  # known only for the embedded Postgres


def record_heartbeat(service: str) -> None:
    """Store the current time, which shows that the scheduler, Redis and `service` are running."""
    cache.set(f"heartbeat:{service}", time.time(), timeout=None)


def _load_heartbeats() -> list[Heartbeat]:
    timestamps = cache.get_many([f"heartbeat:{service}" for service in SERVICES])
    heartbeats = []
    for service in SERVICES:
        timestamp = timestamps.get(f"heartbeat:{service}")
        age_seconds = None if timestamp is None else time.time() - timestamp
        heartbeats.append(
            Heartbeat(
                service,
                age_seconds,
                age_seconds is not None and age_seconds < HEARTBEAT_TIMEOUT_SECONDS,
            )
        )
    return heartbeats


def _count_judge_errors(project: Project) -> int:
    now = round_up_to_bucket(timezone.now())
    aggregates = load_traffic_breakdown(
        TrafficSelection(project, now - timedelta(days=1), now), "evaluators"
    ).total
    return sum(aggregates.get_count(name, "errors") for name in aggregates.sums)


def load_service_status(project: Project) -> ServiceStatus:
    last_hour, progress = load_recent_activity(project, 60), load_judging_progress(project)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        [database_bytes] = cursor.fetchone()
    data_directory = settings.DATA_DIRECTORY
    return ServiceStatus(
        version=__version__,
        spans_a_second=load_recent_activity(project, 5).spans_per_second,
        spans_last_hour=last_hour.spans_stored,
        queued_requests=last_hour.queued,
        rejections=last_hour.rejections,
        pending_traces=progress.pending,
        deferred_traces=progress.deferred,
        retrying_traces=progress.retrying,
        lag_seconds=progress.lag_seconds,
        sampling_probability=progress.probability,
        judge_errors=_count_judge_errors(project),
        heartbeats=_load_heartbeats(),
        database_bytes=database_bytes,
        disk_free_bytes=shutil.disk_usage(data_directory.path).free
        if data_directory.is_initialised
        else None,
    )
