from typing import Any

from django.dispatch import receiver
from django.urls import reverse

from evals.alerts.incidents import Incident, raise_alert
from evals.alerts.models import AlertCause
from evals.triage.models import FailureMode, ModeState
from evals.triage.signals import mode_opened


@receiver(mode_opened)
def raise_failure_mode_alert(mode: FailureMode, **_: Any) -> None:
    has_regressed = mode.state == ModeState.REGRESSED
    release = mode.last_release if has_regressed else mode.first_release
    event_text = "It was resolved, and is back" if has_regressed else "First seen"
    time_text = f"in release {release}" if release else f"on {mode.last_seen:%d %b %Y, %H:%M} UTC"
    incident = Incident(
        subject=f"{mode.pk}/{mode.regressions}",
        headline="Failure mode regressed" if has_regressed else "New failure mode",
        detail=f"{mode.cause_label}. {event_text} {time_text}.",
        path=reverse("triage:mode", args=[mode.project.slug, mode.pk]),
        mode_id=mode.pk,
    )
    raise_alert(mode.project_id, AlertCause.FAILURE_MODE, incident)
