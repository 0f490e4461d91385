import re

from django.test import Client

from evals.alerts.models import Channel
from sluiceway.accounts.models import User
from tests.receivers import run_webhook_receiver

ALERTS_URL = "/p/support/alerts/"


def test_instance_admin_adds_tests_edits_and_removes_webhook(project, django_assert_num_queries):
    superuser = Client()
    superuser.force_login(User.objects.create_superuser("owner@example.com"))
    with run_webhook_receiver() as webhook:
        form = {"kind": "webhook", "address": webhook.url, "causes": ["budget", "traffic"]}
        assert "private network. Only an instance admin" in superuser.post(ALERTS_URL, form).text
        response = superuser.post(ALERTS_URL, form | {"allow_private": "on"})
        channel = Channel.objects.get()
        assert re.search(r"whsec_[^<]+", response.text)[0] == channel.secret
        channel_url = f"{ALERTS_URL}channels/{channel.pk}/"
        webhook.statuses.append(404)
        assert "Not sent: HTTP 404" in superuser.post(channel_url, {"do": "test"}, follow=True).text
        assert "Sent: HTTP 200" in superuser.post(channel_url, {"do": "test"}, follow=True).text
    superuser.post(channel_url, {"name": "Pager", "causes": ["traffic"]})
    with django_assert_num_queries(9):
        page = superuser.get(ALERTS_URL).text
    assert "Pager" in page
    assert "1 of 5 alert types" in page
    assert "whsec_" not in page
    assert "private-path" not in page
    assert (
        "No alert channels yet" in superuser.post(channel_url, {"do": "remove"}, follow=True).text
    )


def test_project_admin_cannot_allow_private_address(signed_in):
    with run_webhook_receiver() as webhook:
        form = {
            "kind": "webhook",
            "address": webhook.url,
            "causes": ["budget"],
            "allow_private": "on",
        }
        assert "private network. Only an instance" in signed_in("admin").post(ALERTS_URL, form).text
    assert not Channel.objects.exists()
