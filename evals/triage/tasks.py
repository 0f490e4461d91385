"""Periodic tasks. They use the judge queue, whose workers already load the embedding model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from evals.judges.local.runtime.model_registry import ModelUnavailable
from evals.scoring.pipeline.outboxes import drain_outbox
from evals.triage.failure_detection import BATCH_SIZE, group_next_batch
from evals.triage.models import UngroupedTrace
from evals.triage.splitting import load_modes_to_refine, refine_project_modes
from sluiceway.common.periodic_tasks import isolate_project_errors, periodic_task

logger = logging.getLogger(__name__)

TASK_NAME = "Grouping failures"


@contextmanager
def _skip_if_model_unavailable(project_id: int) -> Iterator[None]:
    try:
        yield
    except ModelUnavailable as error:
        logger.info("Grouping for project %s is waiting for its model: %s", project_id, error)


@periodic_task(1, queue="judge")
def group_failures() -> None:
    drain_outbox(UngroupedTrace, _group_project_batch, TASK_NAME)


def _group_project_batch(project_id: int) -> bool:
    """Group one batch, and return whether it was full."""
    with _skip_if_model_unavailable(project_id):
        return group_next_batch(project_id) == BATCH_SIZE
    return False


@periodic_task(3, queue="judge")
def refine_modes() -> None:
    for project_id, modes in groupby(load_modes_to_refine(), key=lambda mode: mode.project_id):
        with isolate_project_errors(TASK_NAME, project_id), _skip_if_model_unavailable(project_id):
            refine_project_modes(project_id, list(modes))
