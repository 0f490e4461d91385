import json
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from evals.alerts import channels, delivery, incidents
from evals.alerts.incidents import Incident, raise_alert
from evals.alerts.models import Alert, AlertCause, Channel, Delivery
from evals.alerts.tasks import deliver_alerts
from evals.triage.actions import ModeEdit, edit_modes
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Change, User
from sluiceway.common.errors import Conflict
from tests.failures import load_failure_mode, load_mode_revisions, store_tool_error_traces
from tests.receivers import run_mail_server, run_webhook_receiver
from traces.erasure import erase_traces


@pytest.fixture
def webhook_server():
    with run_webhook_receiver() as receiver:
        yield receiver


@pytest.fixture
def instance_admin(project):
    return Actor.for_user(User.objects.create_superuser("owner@example.com"), project.slug)


@pytest.fixture
def channel(instance_admin, webhook_server):
    options = {"causes": AlertCause.values, "allow_private": True}
    return channels.add_channel(
        instance_admin, kind="webhook", address=webhook_server.url, **options
    )


@pytest.fixture
def mailbox(settings):
    with run_mail_server() as server:
        settings.MAILERS = {"default": {"OPTIONS": {"host": "127.0.0.1", "port": server.port}}}
        settings.EMAIL_CONFIGURED = True
        yield server


def raise_budget_alert(project, subject="today"):
    return raise_alert(project.pk, AlertCause.BUDGET, Incident(subject, "Spent", "All.", "/"))


def make_due_and_deliver():
    Delivery.objects.filter(state="pending").update(due_at=timezone.now())
    deliver_alerts()


def load_attempt_results():
    return [attempt.result for attempt in Delivery.objects.get().attempts.all()]


def test_alert_is_delivered_for_new_and_regressed_failure_mode(
    project, admin, channel, webhook_server
):
    mode = load_failure_mode(
        store_tool_error_traces(project, "timed out", "timed out", release="1")[0]
    )
    store_tool_error_traces(project, "timed out", release="1")
    edit_modes(admin, load_mode_revisions(mode), ModeEdit(state="resolved"))
    store_tool_error_traces(project, "timed out", release="2")
    store_tool_error_traces(project, "timed out", release="2")
    deliver_alerts()
    opened, regressed = (
        Webhook(channel.secret).verify(body, headers) for headers, body in webhook_server.received
    )
    assert opened["alert"]["title"] == "New failure mode: lookup_order fails: timed out"
    assert opened["alert"]["url"].endswith(f"/p/support/triage/{mode.pk}/")
    assert "regressed" in regressed["text"]
    assert "is back in release 2" in regressed["text"]


def test_rotated_secret_invalidates_old_secret(project, instance_admin, channel, webhook_server):
    old_secret = channel.secret
    new_secret = channels.rotate_secret(instance_admin, channel).secret
    assert channels.send_test_alert(instance_admin, channel).succeeded
    [(headers, body)] = webhook_server.received
    assert Webhook(new_secret).verify(body, headers)["alert"]["cause"] == "test"
    with pytest.raises(WebhookVerificationError):
        Webhook(old_secret).verify(body, headers)


def test_webhook_text_escapes_slack_mentions(project, channel, webhook_server):
    store_tool_error_traces(project, "<!channel> look & see")
    deliver_alerts()
    assert "&lt;!channel&gt; look &amp; see" in json.loads(webhook_server.received[0][1])["text"]


def test_transient_failure_is_retried_with_same_webhook_id(project, channel, webhook_server):
    webhook_server.statuses += [503, 429]
    raise_budget_alert(project)
    deliver_alerts()
    assert load_attempt_results() == ["HTTP 503"]
    for _ in range(3):
        make_due_and_deliver()
    assert load_attempt_results() == ["HTTP 503", "HTTP 429", "HTTP 200"]
    assert len({headers["webhook-id"] for headers, _ in webhook_server.received}) == 1


@pytest.mark.parametrize(("status", "attempts"), [(500, 8), (404, 1), (307, 1)])
def test_failed_delivery_stops_until_admin_retries(
    project, admin, channel, webhook_server, status, attempts
):
    webhook_server.statuses += [status] * attempts
    raise_budget_alert(project)
    for _ in range(10):
        make_due_and_deliver()
    assert (Delivery.objects.get().state, len(webhook_server.received)) == ("failed", attempts)
    channels.retry_delivery(admin, Delivery.objects.get())
    deliver_alerts()
    assert Delivery.objects.get().state == "delivered"
    with pytest.raises(Conflict):
        channels.retry_delivery(admin, Delivery.objects.get())


def test_delivery_is_retried_after_worker_lease_expires(project, channel, webhook_server):
    raise_budget_alert(project)
    Delivery.objects.update(sending=True, due_at=timezone.now() + timedelta(minutes=1))
    raise_budget_alert(project, "tomorrow")
    assert not delivery.attempt_next_delivery()
    make_due_and_deliver()
    assert len(webhook_server.received) == 2


def test_private_address_requires_instance_admin(project, admin, api, channel, webhook_server):
    request_body = {"kind": "webhook", "address": webhook_server.url}
    assert "private network" in api.post("/api/v1/alert-channels", request_body).json()["detail"]
    with pytest.raises(PermissionDenied):
        channels.add_channel(admin, **request_body, causes=["budget"], allow_private=True)
    # The address is validated on every attempt, because its DNS record may have changed.
    Channel.objects.update(allow_private=False)
    raise_budget_alert(project)
    deliver_alerts()
    assert "private network" in load_attempt_results()[0]
    assert webhook_server.received == []


def test_address_and_secret_are_encrypted_and_not_exposed(api, channel):
    with connection.cursor() as cursor:
        cursor.execute("SELECT alerts_channel::text FROM alerts_channel")
        stored = cursor.fetchone()[0]
    exposed_text = stored + api.get("/api/v1/alert-channels").text + str(Change.objects.values())
    assert "127.0.0.1" in exposed_text
    assert "private-path" not in exposed_text
    assert channel.secret not in exposed_text


def test_email_is_retried_after_temporary_smtp_error(project, api, mailbox):
    mailbox.replies.append("451 Try again")
    request_body = {"kind": "email", "address": "reviewer@example.com", "causes": ["failure_mode"]}
    assert api.post("/api/v1/alert-channels", request_body).status_code == 201
    raise_budget_alert(project)
    store_tool_error_traces(project, "timed out\nBcc: nobody")
    for _ in range(2):
        make_due_and_deliver()
    [email] = mailbox.received
    assert (
        email["Subject"] == "[Support] New failure mode: lookup_order fails: timed out Bcc: nobody"
    )
    assert (email["To"], email["Bcc"]) == ("reviewer@example.com", None)
    [email_delivery] = api.get("/api/v1/alerts").json()["results"][0]["deliveries"]
    assert [attempt["succeeded"] for attempt in email_delivery["attempts"]] == [False, True]


@pytest.mark.parametrize(
    ("request_body", "message"),
    [
        ({"kind": "email", "address": "reviewer@example.com"}, "SLUICEWAY_EMAIL_URL"),
        ({"kind": "webhook", "address": "hooks"}, "must start with http"),
        ({"kind": "webhook", "address": "hooks", "causes": []}, "at least one alert type"),
    ],
)
def test_invalid_channel_is_rejected(api, request_body, message):
    assert message in api.post("/api/v1/alert-channels", request_body).json()["detail"]
    assert not Channel.objects.exists()


def test_paused_or_removed_channel_receives_nothing_and_keeps_log(
    project, api, channel, webhook_server
):
    url = f"/api/v1/alert-channels/{channel.pk}"
    raise_budget_alert(project)
    assert api.patch(url, {"enabled": False}).json()["enabled"] is False
    raise_budget_alert(project, "tomorrow")
    assert api.delete(url).status_code == 204
    deliver_alerts()
    assert (load_attempt_results(), webhook_server.received) == (["The channel was removed."], [])


def test_failure_mode_alerts_over_hourly_limit_are_held(
    project, channel, webhook_server, monkeypatch
):
    monkeypatch.setattr(incidents, "MAX_MODE_ALERTS_PER_HOUR", 2)
    for name in "abc":
        store_tool_error_traces(project, "timed out", name=name)
    raise_budget_alert(project)
    deliver_alerts()
    assert len(webhook_server.received) == 3
    assert Delivery.objects.get(state="held").alert.title.endswith("c fails: timed out")


def test_erasure_removes_trace_text_from_alerts(project, admin):
    [trace] = store_tool_error_traces(project, "no such customer Zed")
    assert "Zed" in Alert.objects.get().title
    erase_traces(admin, trace_id=trace.trace_id)
    assert "Zed" not in Alert.objects.get().title + str(Alert.objects.values())
