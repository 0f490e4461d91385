"""Admission control for HTTP and gRPC: authentication, concurrency limits and rejection counts."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache

from django.db import InterfaceError, InternalError, OperationalError, connection

from sluiceway.accounts.access import Permission
from sluiceway.accounts.keys import authenticate_api_key
from sluiceway.accounts.models import ApiKey, Project
from traces.counters import save_outcome_counts
from traces.ingest_status import IngestStatus, RequestRejected
from traces.limits import MAX_BACKLOG, MAX_CONCURRENT_WRITERS, MAX_WAIT_SECONDS
from traces.storage.sql import SqlStatement, encode_bigint, execute_prepared

logger = logging.getLogger(__name__)

DATABASE_OUTAGE_ERRORS = (
    OperationalError,
    InterfaceError,
    InternalError,
)  # InternalError: a read-only standby
ACTIVE_KEY_QUERY = """
    SELECT id FROM accounts_apikey WHERE id = $1::bigint AND revoked_at IS NULL
        AND coalesce(expires_at, 'infinity') > clock_timestamp()
"""

# Each process admits a bounded backlog, which leaves threads free for pages, and lets only a few
# requests write concurrently: more would contend for the GIL and all finish later.
_backlog_slots = threading.BoundedSemaphore(MAX_BACKLOG)
_writer_slots = threading.BoundedSemaphore(MAX_CONCURRENT_WRITERS)
# Rejections during overload or an outage are buffered here until the database accepts writes.
_unsaved_counts: defaultdict[int | None, Counter[IngestStatus]] = defaultdict(Counter)
_unsaved_counts_lock = threading.Lock()


@contextmanager
def admit_request(authorization: str) -> Iterator[Project]:
    """Acquire a backlog slot, authenticate `authorization` and yield the key's project.

    Overload, an invalid key and a database outage are counted and raised as `RequestRejected`.
    """
    project_id = None
    try:
        with _acquire_slot(_backlog_slots, timeout=0):
            key = _load_ingest_key(authorization, int(time.monotonic() // 60))
            if key is None or not _is_key_active(key):
                raise RequestRejected(IngestStatus.BAD_KEY)
            project_id = key.project_id
            yield key.project
    except DATABASE_OUTAGE_ERRORS as error:
        logger.warning(
            "Rejected an export, database unavailable: %s", str(error).partition("\n")[0]
        )
        _count_rejection(project_id, IngestStatus.DATABASE_DOWN)
        raise RequestRejected(IngestStatus.DATABASE_DOWN) from error
    except RequestRejected as rejection:
        _count_rejection(project_id, rejection.outcome)
        if rejection.outcome is not IngestStatus.OVERLOADED:
            _flush_rejection_counts()
        raise
    _flush_rejection_counts()


def acquire_writer_slot() -> AbstractContextManager[bool]:
    """Limit concurrent decoding and writing, to bound memory. Yields whether the caller waited."""
    return _acquire_slot(_writer_slots, timeout=MAX_WAIT_SECONDS)


@lru_cache(maxsize=1024)
def _load_ingest_key(authorization: str, _minute: int) -> ApiKey | None:
    """Return the API key if it may ingest. Cacheable, since its project and scope never change.

    `_minute` expires the cache entry, so that the key's use is recorded once a minute.
    """
    actor = authenticate_api_key(authorization)
    return actor.key if actor and actor.has_permission(Permission.INGEST) else None


def _is_key_active(key: ApiKey) -> bool:
    """Query whether `key` is active. Runs per request, so it replaces Django's health check."""
    statement = SqlStatement(ACTIVE_KEY_QUERY, [encode_bigint(key.pk)])
    try:
        [rows] = execute_prepared(statement)
    except OperationalError:
        connection.close_if_health_check_failed()
        [rows] = execute_prepared(statement)
    return bool(rows)


@contextmanager
def _acquire_slot(semaphore: threading.BoundedSemaphore, timeout: float) -> Iterator[bool]:
    waited = not semaphore.acquire(blocking=False)
    if waited and not semaphore.acquire(timeout=timeout):
        raise RequestRejected(IngestStatus.OVERLOADED)
    try:
        yield waited
    finally:
        semaphore.release()


def _count_rejection(project_id: int | None, outcome: IngestStatus) -> None:
    with _unsaved_counts_lock:
        _unsaved_counts[project_id][outcome] += 1


def _flush_rejection_counts() -> None:
    if not _unsaved_counts:
        return
    with _unsaved_counts_lock:
        counts_by_project = dict(_unsaved_counts)
        _unsaved_counts.clear()
    with suppress(*DATABASE_OUTAGE_ERRORS):  # a lost count must not fail the request
        for project_id, counts in counts_by_project.items():
            save_outcome_counts(project_id, counts)
