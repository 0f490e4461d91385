"""Periodic tasks. Each reads its work from Postgres, so a lost task message loses no work."""

import threading
import time
from datetime import timedelta

from django.db.models.functions import Now

from evals.scoring.actions import backfills, judge_health
from evals.scoring.models import CachedReply
from evals.scoring.pipeline import load_shedding, run_checks, run_judges
from sluiceway.common.periodic_tasks import periodic_task

TASK_TIME_LIMIT_SECONDS = 45
CACHE_LIFETIME = timedelta(days=30)

_checks_lock = threading.Lock()


def _try_run_checks() -> int:
    # A second thread running checks would only contend for the GIL.
    if not _checks_lock.acquire(blocking=False):
        return 0
    try:
        return run_checks.check_due_traces()
    finally:
        _checks_lock.release()


# One task runs both stages: round-robin dispatch would always send each to the same of two workers.
@periodic_task(1, queue="judge")
def evaluate_traces() -> None:
    deadline = time.monotonic() + TASK_TIME_LIMIT_SECONDS
    while _try_run_checks() + run_judges.judge_next_batch() and time.monotonic() < deadline:
        pass


# Runs on the judge queue, so that no jobs are shed while no judge worker is running.
@periodic_task(30, queue="judge")
def adjust_sampling() -> None:
    load_shedding.update_load_probabilities()


@periodic_task(2)
def advance_backfills() -> None:
    backfills.enqueue_backfill_jobs()


@periodic_task(60)
def flag_collapsed_judges() -> None:
    judge_health.update_judge_flags()


@periodic_task(3600)
def expire_cached_replies() -> None:
    CachedReply.objects.filter(created_at__lt=Now() - CACHE_LIFETIME).delete()
