from collections.abc import Callable

from sluiceway.common.periodic_tasks import periodic_task
from traces import counters, retention, summary_rebuild
from traces.storage.sql import execute_query


@periodic_task(2)
def rebuild_summaries() -> None:
    _run_with_advisory_lock(summary_rebuild.rebuild_stale_summaries)


@periodic_task(300)
def apply_retention() -> None:
    _run_with_advisory_lock(retention.apply_retention)
    counters.delete_expired_counts()


def _run_with_advisory_lock(job: Callable[[], None]) -> None:
    """Run `job` unless its previous run is still active, so slow jobs cannot fill every thread."""
    parameters = {"name": f"{job.__module__}.{job.__name__}"}
    [(locked,)] = execute_query("SELECT pg_try_advisory_lock(hashtext(%(name)b))", parameters)
    if locked:
        try:
            job()
        finally:
            execute_query("SELECT pg_advisory_unlock(hashtext(%(name)b))", parameters)
