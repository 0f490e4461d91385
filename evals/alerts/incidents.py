"""Open and close alerts. Each is delivered once, to the channels subscribed to its cause."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evals.alerts.models import Alert, AlertCause, Channel, Delivery, DeliveryState

# One bad release can open dozens of failure modes, and users mute a channel with too many alerts.
MAX_MODE_ALERTS_PER_HOUR = 20


@dataclass(frozen=True)
class Incident:
    subject: str
    headline: str
    detail: str
    path: str
    mode_id: int | None = None
    baselines: dict[str, float] = field(default_factory=dict)


@transaction.atomic
def raise_alert(project_id: int, cause: AlertCause, incident: Incident) -> Alert:
    """Open an alert and queue its deliveries, unless one with the same subject is still open."""
    alert, created = Alert.objects.get_or_create(
        project_id=project_id,
        cause=cause,
        subject=incident.subject,
        closed_at=None,
        defaults=asdict(incident),
    )
    if created:
        channels = Channel.objects.filter(
            project=project_id, enabled=True, causes__contains=[cause]
        )
        queue_deliveries(alert, channels, hold=_is_rate_limited(alert))
    return alert


def _is_rate_limited(alert: Alert) -> bool:
    if alert.cause != AlertCause.FAILURE_MODE:
        return False
    recent_alerts = Alert.objects.filter(
        project=alert.project_id,
        cause=alert.cause,
        raised_at__gt=alert.raised_at - timedelta(hours=1),
        deliveries__state__in=[DeliveryState.PENDING, DeliveryState.DELIVERED],
    )
    return recent_alerts.values("pk").distinct().count() >= MAX_MODE_ALERTS_PER_HOUR


def queue_deliveries(alert: Alert, channels: Iterable[Channel], *, hold: bool) -> list[Delivery]:
    return Delivery.objects.bulk_create(
        Delivery(
            project_id=alert.project_id,
            alert=alert,
            channel=channel,
            channel_name=channel.name,
            state=DeliveryState.HELD if hold else DeliveryState.PENDING,
            due_at=None if hold else timezone.now(),
        )
        for channel in channels
    )


def sync_open_alerts(project_id: int, cause: AlertCause, incidents: Iterable[Incident]) -> None:
    """Open an alert for each new entry of `incidents`, and close all other alerts of `cause`."""
    current_pks = [raise_alert(project_id, cause, incident).pk for incident in incidents]
    open_alerts = Alert.objects.filter(project=project_id, cause=cause, closed_at=None)
    open_alerts.exclude(pk__in=current_pks).update(closed_at=timezone.now())
