"""Seed the demo project on request. The change log stores the request, so it survives a restart."""

import subprocess
import sys
import threading

from django.db import transaction

from sluiceway.accounts.access import Actor
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import Change, Project, User
from sluiceway.accounts.projects import create_project
from sluiceway.runtime.supervisor import set_parent_death_signal

DEMO_REQUESTED, DEMO_FINISHED = "asked for the demo", "finished the demo"

_attempt_lock = threading.Lock()


@transaction.atomic
def request_demo(admin: User) -> Project:
    project = create_project(admin, "Demo")
    log_change(Actor.for_user(admin, project.slug), DEMO_REQUESTED, project.name)
    return project


def seed_demo_if_pending() -> None:
    """Seed the demo project if it was requested and has not finished.

    Each worker process makes at most one attempt, so a failing demo is not retried indefinitely.
    """
    changes = Change.objects.filter(
        project__slug="demo", action__in=[DEMO_REQUESTED, DEMO_FINISHED]
    )
    if set(changes.values_list("action", flat=True)) == {DEMO_REQUESTED} and _attempt_lock.acquire(
        False
    ):
        # Use a subprocess, because the demo's gate runs install a global tracer provider.
        command = [sys.executable, "-P", "-m", "sluiceway.demo"]
        subprocess.run(command, check=False, preexec_fn=set_parent_death_signal)
