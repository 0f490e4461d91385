"""Admin actions on alert channels and their deliveries."""

from collections.abc import Sequence

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from evals.alerts import delivery
from evals.alerts.incidents import queue_deliveries
from evals.alerts.messages import generate_webhook_secret
from evals.alerts.models import TEST_CAUSE, Alert, Channel, ChannelKind, Delivery, DeliveryState
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import Conflict, InputError
from sluiceway.common.http_client import check_address

MAX_CHANNELS = 20
MAX_ADDRESS_CHARS = 2000


@transaction.atomic
def add_channel(
    actor: Actor,
    *,
    kind: str,
    address: str,
    causes: Sequence[str],
    name: str = "",
    allow_private: bool = False,
) -> Channel:
    actor.require(Permission.ADMIN)
    if allow_private and not actor.is_instance_admin:
        raise PermissionDenied("Only an instance admin can allow an address on a private network.")
    if actor.rows(Channel).count() >= MAX_CHANNELS:
        raise InputError(f"The project already has the maximum of {MAX_CHANNELS} alert channels.")
    channel = Channel(
        project=actor.project, kind=kind, address=address, causes=_validate_causes(causes)
    )
    if kind == ChannelKind.EMAIL:
        _check_email(address)
    else:
        check_address(address, allow_private=allow_private)
        channel.secret, channel.allow_private = generate_webhook_secret(), allow_private
    channel.name = name or channel.destination[:80]
    channel.save()
    log_change(
        actor,
        "added an alert channel",
        channel,
        destination=channel.destination,
        allow_private=channel.allow_private,
    )
    return channel


def _check_email(address: str) -> None:
    if not settings.EMAIL_CONFIGURED:
        raise InputError(delivery.NO_MAIL_SERVER_MESSAGE)
    try:
        validate_email(address)
    except ValidationError:
        raise InputError(
            "The address must be one valid email address. For several recipients, use a "
            "mailing list."
        ) from None


def _validate_causes(causes: Sequence[str]) -> list[str]:
    if not causes:
        raise InputError("Select at least one alert type in `causes`, or pause the channel.")
    return list(dict.fromkeys(causes))


@transaction.atomic
def edit_channel(
    actor: Actor,
    channel: Channel,
    *,
    name: str = "",
    causes: Sequence[str] | None = None,
    enabled: bool | None = None,
) -> Channel:
    """Update `channel`. The address cannot change: it was validated, and may be admin-approved."""
    actor.require(Permission.ADMIN)
    channel.name = name or channel.name
    channel.causes = channel.causes if causes is None else _validate_causes(causes)
    channel.enabled = channel.enabled if enabled is None else enabled
    channel.save(update_fields=["name", "causes", "enabled"])
    log_change(
        actor, "changed an alert channel", channel, causes=channel.causes, enabled=channel.enabled
    )
    return channel


@transaction.atomic
def rotate_secret(actor: Actor, channel: Channel) -> Channel:
    actor.require(Permission.ADMIN)
    if channel.kind != ChannelKind.WEBHOOK:
        raise InputError(f"Only a webhook has a signing secret; this channel is {channel.kind}.")
    channel.secret = generate_webhook_secret()
    channel.save(update_fields=["secret"])
    log_change(actor, "replaced a webhook's secret", channel)
    return channel


@transaction.atomic
def remove_channel(actor: Actor, channel: Channel) -> None:
    actor.require(Permission.ADMIN)
    log_change(actor, "removed an alert channel", channel)
    channel.delete()


def send_test_alert(actor: Actor, channel: Channel) -> delivery.DeliveryResult:
    """Send a test alert synchronously, without retries, and return the result."""
    actor.require(Permission.ADMIN)
    alert = Alert.objects.create(
        project=actor.project,
        cause=TEST_CAUSE,
        headline="Test alert",
        detail=f"{actor.label} sent this alert to test the channel.",
        path=reverse("alerts:settings", args=[actor.project.slug]),
        closed_at=timezone.now(),
    )
    [queued] = queue_deliveries(alert, [channel], hold=True)
    return delivery.attempt_delivery(queued, retry=False)


def retry_delivery(actor: Actor, unsent_delivery: Delivery) -> None:
    actor.require(Permission.ADMIN)
    if unsent_delivery.channel_id is None:
        raise InputError(
            f"Delivery {unsent_delivery.pk} cannot be retried: its channel was removed."
        )
    retryable = Delivery.objects.filter(state__in=[DeliveryState.FAILED, DeliveryState.HELD])
    reset_fields = {"state": DeliveryState.PENDING, "tries": 0, "due_at": timezone.now()}
    if not retryable.filter(pk=unsent_delivery.pk).update(**reset_fields):
        raise Conflict(f"Delivery {unsent_delivery.pk} is already delivered or still pending.")


def get_alert_log(actor: Actor) -> QuerySet[Alert]:
    alerts = actor.rows(Alert).select_related("mode").order_by("-pk")
    return alerts.prefetch_related("deliveries__attempts")
