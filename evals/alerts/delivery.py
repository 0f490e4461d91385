"""Send pending deliveries to their channels, and log each attempt."""

import smtplib
import time
from dataclasses import dataclass
from datetime import timedelta

import httpx2
from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone

from evals.alerts import messages
from evals.alerts.models import TEST_CAUSE, Alert, Channel, ChannelKind, Delivery, DeliveryState
from sluiceway.common.http_client import AddressRejected, build_guarded_client

TIMEOUT_SECONDS = 10
RETRY_DELAYS = tuple(timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 15, 60, 180, 720))
LEASE_DURATION = timedelta(minutes=2)
# Limits the workers that unresponsive receivers can occupy; above 1, so one cannot block the rest.
MAX_CONCURRENT_DELIVERIES = 2
NO_MAIL_SERVER_MESSAGE = "No mail server is configured. Set SLUICEWAY_EMAIL_URL and restart."


@dataclass(frozen=True)
class DeliveryResult:
    succeeded: bool
    text: str
    final: bool = False


def attempt_next_delivery() -> bool:
    """Attempt the delivery that has been due longest. Return False if none can be attempted."""
    now, pending = timezone.now(), Delivery.objects.filter(state=DeliveryState.PENDING)
    busy_channel_ids = list(
        pending.filter(sending=True, due_at__gt=now).values_list("channel", flat=True)
    )
    with transaction.atomic():
        due = (
            pending.filter(due_at__lte=now).exclude(channel__in=busy_channel_ids).order_by("due_at")
        )
        delivery = due.select_for_update(skip_locked=True).first()
        if delivery is None or len(busy_channel_ids) >= MAX_CONCURRENT_DELIVERIES:
            return False
        delivery.sending, delivery.due_at, delivery.tries = (
            True,
            now + LEASE_DURATION,
            delivery.tries + 1,
        )
        delivery.save(update_fields=["sending", "due_at", "tries"])
    attempt_delivery(delivery)
    return True


def attempt_delivery(delivery: Delivery, *, retry: bool = True) -> DeliveryResult:
    result = _send_message(delivery.channel, _build_message(delivery.alert))
    if retry and not (result.succeeded or result.final) and delivery.tries <= len(RETRY_DELAYS):
        delivery.due_at = timezone.now() + RETRY_DELAYS[delivery.tries - 1]
    else:
        delivery.state = DeliveryState.DELIVERED if result.succeeded else DeliveryState.FAILED
        delivery.due_at = None
    delivery.sending = False
    with transaction.atomic():
        delivery.save(update_fields=["state", "due_at", "sending"])
        delivery.attempts.create(succeeded=result.succeeded, result=result.text[:300])
    return result


def _build_message(alert: Alert) -> messages.AlertMessage:
    return messages.AlertMessage(
        id=f"msg_{alert.uid.hex}",
        cause=alert.cause,
        project=alert.project.name,
        title=alert.title,
        detail=alert.detail,
        url=settings.PUBLIC_URL + alert.path,
        raised_at=alert.raised_at,
    )


def _send_message(channel: Channel | None, message: messages.AlertMessage) -> DeliveryResult:
    if channel is None:
        return DeliveryResult(False, "The channel was removed.", final=True)
    if not channel.enabled and message.cause != TEST_CAUSE:
        return DeliveryResult(False, "The channel is paused.", final=True)
    return (_send_email if channel.kind == ChannelKind.EMAIL else _send_webhook)(channel, message)


def _send_webhook(channel: Channel, message: messages.AlertMessage) -> DeliveryResult:
    body = messages.build_webhook_body(message)
    headers = messages.build_signature_headers(channel.secret, message.id, int(time.time()), body)
    headers |= {"Content-Type": "application/json", "User-Agent": "Sluiceway"}
    try:
        # Never read the response body: it may be unbounded, or expose data from behind a firewall.
        with (
            build_guarded_client(
                allow_private=channel.allow_private, timeout=TIMEOUT_SECONDS
            ) as client,
            client.stream("POST", channel.address, content=body, headers=headers) as response,
        ):
            status = response.status_code
    except AddressRejected as error:
        return DeliveryResult(False, str(error))
    except httpx2.TimeoutException:
        return DeliveryResult(False, f"The request timed out after {TIMEOUT_SECONDS} seconds.")
    except httpx2.HTTPError as error:
        return DeliveryResult(False, f"The connection failed: {error}")
    if 300 <= status < 400:
        return DeliveryResult(False, f"HTTP {status}. Redirects are not followed.", final=True)
    is_retryable = status >= 500 or status in (408, 425, 429)
    return DeliveryResult(status < 300, f"HTTP {status}", final=not is_retryable)


def _send_email(channel: Channel, message: messages.AlertMessage) -> DeliveryResult:
    if not settings.EMAIL_CONFIGURED:
        return DeliveryResult(False, NO_MAIL_SERVER_MESSAGE, final=True)
    email = EmailMessage(
        messages.format_email_subject(message),
        messages.format_email_body(message),
        to=[channel.address],
        # A constant Message-ID across attempts lets the recipient's server discard duplicates.
        headers={"Message-ID": f"<{message.id}@sluiceway>", "Auto-Submitted": "auto-generated"},
    )
    try:
        email.send()
    except smtplib.SMTPRecipientsRefused as error:
        code, _ = next(iter(error.recipients.values()))
        return DeliveryResult(
            False, f"The mail server rejected the address ({code}).", final=code >= 500
        )
    except OSError as error:
        return DeliveryResult(False, f"Sending to the mail server failed: {error}")
    return DeliveryResult(True, "Accepted by the mail server")
