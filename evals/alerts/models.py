"""Alerts, alert channels, and the deliveries of alerts to channels."""

import uuid
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from evals.triage.models import FailureMode
from sluiceway.accounts.models import ProjectRow
from sluiceway.common.encryption import EncryptedTextField


class AlertCause(models.TextChoices):
    FAILURE_MODE = "failure_mode", "A new or regressed failure mode"
    PASS_RATE = "pass_rate", "A significant fall in a pass rate"
    BUDGET = "budget", "A spent judging budget"
    JUDGE_DRIFT = "judge_drift", "A drifting judge"
    TRAFFIC = "traffic", "Traffic that stops"


TEST_CAUSE = "test"


class ChannelKind(models.TextChoices):
    WEBHOOK = "webhook"
    EMAIL = "email"


class Channel(ProjectRow):
    kind = models.CharField(max_length=10, choices=ChannelKind)
    name = models.CharField(max_length=80)
    # Encrypted, because a Slack webhook URL is a credential: anyone who has it can post.
    address = EncryptedTextField()
    secret = EncryptedTextField(blank=True, default="")
    allow_private = models.BooleanField(default=False)
    causes = ArrayField(models.CharField(max_length=20, choices=AlertCause))
    enabled = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def destination(self) -> str:
        """The address for display. A webhook URL's credentials and path are omitted."""
        if self.kind == ChannelKind.EMAIL:
            return self.address
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"


class Alert(ProjectRow):
    """One incident. At most one alert is open per project, `cause` and `subject`."""

    uid = models.UUIDField(default=uuid.uuid4)
    cause = models.CharField(max_length=20)
    subject = models.CharField(max_length=100)
    headline = models.CharField(max_length=300)
    detail = models.TextField()
    path = models.TextField()
    # A mode's title can contain trace text. It is never copied here, so erasure has one source row.
    mode = models.ForeignKey(FailureMode, models.CASCADE, null=True, related_name="+")
    # Pass rate name -> its value before the drop, which is the target for recovery.
    baselines = models.JSONField(default=dict)
    raised_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "cause", "subject"],
                condition=models.Q(closed_at=None),
                name="one_open_alert",
            )
        ]
        indexes = [models.Index(fields=["project", "cause", "raised_at"], name="alert_time")]

    @property
    def title(self) -> str:
        return f"{self.headline}: {self.mode.title}" if self.mode else self.headline


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    HELD = "held", "Held back"


class Delivery(ProjectRow):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    # SET_NULL keeps the delivery log when a channel is removed.
    channel = models.ForeignKey(Channel, models.SET_NULL, null=True, related_name="deliveries")
    channel_name = models.CharField(max_length=80)
    state = models.CharField(max_length=10, choices=DeliveryState, default=DeliveryState.PENDING)
    # The number of attempts since the delivery was queued or last retried manually.
    tries = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=timezone.now)
    # True during an attempt. `due_at` is then the lease expiry, after which another worker retries.
    sending = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(state="pending"), name="delivery_due"
            )
        ]


class DeliveryAttempt(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    at = models.DateTimeField(default=timezone.now)
    succeeded = models.BooleanField()
    result = models.CharField(max_length=300)

    class Meta:
        ordering = ["id"]
