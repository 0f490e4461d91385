"""The Celery app. The broker only triggers tasks: pending work is always stored in Postgres."""

import os
import warnings
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from django.db import close_old_connections

from sluiceway.common.periodic_tasks import BEAT_SCHEDULE

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sluiceway.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("sluiceway")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Web threads send tasks too, and Celery's "current app" is otherwise for one thread only.
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Do nothing. Connecting a receiver stops Celery from replacing Django's log handlers."""


@signals.task_prerun.connect
def close_stale_connections(**_: Any) -> None:
    """Close unusable connections, as Django does before a request. Tasks reuse connections."""
    close_old_connections()


@signals.worker_ready.connect
def install_quiet_sigterm_handler(sender: Any, **_: Any) -> None:
    """Install Celery's SIGTERM handler without its shutdown message."""
    from celery.apps.worker import install_worker_term_handler  # type: ignore[attr-defined]

    install_worker_term_handler(sender.controller, verbose=False)


def run_worker(queue: str, threads: int) -> None:
    # Celery warns about running as root because of pickled tasks; these tasks use JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    app.start(
        [
            *("--quiet", "worker", f"--queues={queue}", f"--concurrency={threads}"),
            # Threads share one copy of the local model, which runs outside the GIL.
            "--pool=threads",
            f"--hostname={queue}-{os.getpid()}@%h",
            *("--without-gossip", "--without-mingle", "--without-heartbeat"),
        ]
    )


def run_scheduler() -> None:
    app.loader.import_default_modules()
    # A past `last_run_at` makes each task run at startup, so a restart postpones none.
    past_time = app.now().replace(year=2000, month=1, day=1)
    app.conf.beat_schedule = {
        name: entry | {"last_run_at": past_time} for name, entry in BEAT_SCHEDULE.items()
    }
    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler"])
