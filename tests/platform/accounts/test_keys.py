from base64 import b64encode
from datetime import timedelta

import pytest
from django.core import serializers
from django.db import IntegrityError
from django.utils import timezone

from sluiceway.accounts.keys import authenticate_api_key
from sluiceway.accounts.models import ApiKey, Change


def test_key_is_shown_once_and_stored_hashed(signed_in):
    admin = signed_in("admin")
    secret = admin.post("/p/support/team/keys/", {"name": "CI", "scope": "gate"}).context["secret"]
    assert authenticate_api_key(f"Bearer {secret}").key.scope == "gate"
    assert secret not in admin.get("/p/support/team/keys/").text
    assert secret not in serializers.serialize(
        "json", [*ApiKey.objects.all(), *Change.objects.all()]
    )


def test_key_authenticates_as_basic_password(api, project):
    header = "Basic " + b64encode(f"anything:{api.key}".encode()).decode()
    assert authenticate_api_key(header).project == project


def test_authorization_header_may_be_percent_encoded(api, project):
    assert authenticate_api_key(f"Bearer%20{api.key}").project == project


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer nope", "Basic ???", "Basic é", "Token x"])
def test_malformed_authorization_header_returns_no_actor(api, header):
    assert authenticate_api_key(header) is None


def test_revoked_key_is_rejected_immediately(api):
    created = api.post("/api/v1/keys", {"name": "agent", "scope": "ingest"}).json()
    assert api.delete(f"/api/v1/keys/{created['id']}").status_code == 204
    assert authenticate_api_key(f"Bearer {created['key']}") is None
    actions = [entry["action"] for entry in api.get("/api/v1/changes").json()["results"]]
    assert actions[:2] == ["revoked key", "created key"]


def test_expired_key_is_rejected(api):
    ApiKey.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    response = api.get("/api/v1/keys")
    assert (response.status_code, "expired" in response.json()["detail"]) == (401, True)


def test_change_log_is_immutable(api):
    with pytest.raises(IntegrityError, match="immutable"):
        Change.objects.all().delete()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"name": ' + "[" * 200 + "]" * 200 + "}", "nested"),
        ('{"name": "x", "scope": "root"}', "scope:"),
    ],
    ids=["broken", "list", "deep", "choice"],
)
def test_invalid_body_returns_400_with_detail(api, body, message):
    response = api.post("/api/v1/keys", body, content_type="application/json")
    assert response.status_code == 400
    assert message in response.json()["detail"]
