"""Drain an outbox that `traces_assessed` fills."""

import time
from collections.abc import Callable

from sluiceway.accounts.models import ProjectRow
from sluiceway.common.periodic_tasks import isolate_project_errors

TIME_LIMIT_SECONDS = 10


def drain_outbox(
    outbox: type[ProjectRow], process_batch: Callable[[int], bool], task_name: str
) -> None:
    """Call `process_batch(project_id)` round-robin for the projects with rows in `outbox`.

    A project is dropped when its call returns False or raises. No round starts after
    `TIME_LIMIT_SECONDS`.
    """

    def process_project(project_id: int) -> bool:
        with isolate_project_errors(task_name, project_id):
            return process_batch(project_id)
        return False

    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    project_ids = list(outbox._default_manager.values_list("project", flat=True).distinct())
    while project_ids and time.monotonic() < deadline:
        project_ids = list(filter(process_project, project_ids))
