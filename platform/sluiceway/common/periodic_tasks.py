"""Periodic tasks. They take no arguments, because they read their pending work from Postgres."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

from celery import shared_task
from django.db import InterfaceError, OperationalError

if TYPE_CHECKING:
    from celery import Task

logger = logging.getLogger(__name__)

BEAT_SCHEDULE: dict[str, dict[str, Any]] = {}


def periodic_task(
    seconds: float, *, queue: str = "default"
) -> Callable[[Callable[[], Any]], Task[[], Any]]:
    """Register the decorated function as a Celery task that is scheduled every `seconds`."""

    def register_task(function: Callable[[], Any]) -> Task[[], Any]:
        name = f"{function.__module__}.{function.__name__}"
        # Runs queued behind a busy worker expire, because the next run does the same work.
        options = {"queue": queue, "expires": max(seconds * 2, 15)}
        BEAT_SCHEDULE[name] = {"task": name, "schedule": seconds, "options": options}

        @wraps(function)
        def run_task() -> None:
            with _suppress_database_outage(name):
                function()

        return shared_task(name=name)(run_task)

    return register_task


@contextmanager
def _suppress_database_outage(task_name: str) -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        cause = str(error).partition("\n")[0]
        logger.warning("%s is postponed: the database is unavailable: %s", task_name, cause)


@contextmanager
def isolate_project_errors(task_name: str, project_id: int) -> Iterator[None]:
    """Log and suppress an error in one project. Its work stays pending for the next run."""
    try:
        with _suppress_database_outage(task_name):
            yield
    except Exception:
        logger.exception("%s failed in project %s.", task_name, project_id)
