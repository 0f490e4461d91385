import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from sluiceway.accounts import members
from sluiceway.accounts.models import Membership, User


class OidcProviderHandler(BaseHTTPRequestHandler):
    """The endpoints of an OpenID Connect provider that a server calls."""

    def send_json(self):
        origin = f"http://127.0.0.1:{self.server.server_port}"
        endpoints = {
            f"{n}_endpoint": f"{origin}/{n}" for n in ("authorization", "token", "userinfo")
        }
        body = {
            "/.well-known/openid-configuration": {"issuer": origin, **endpoints},
            "/token": {"access_token": "token", "token_type": "Bearer"},
            "/userinfo": self.server.user_info,
        }[self.path]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = send_json  # noqa: N815


@pytest.fixture
def sign_in_with_sso(db, client, settings):
    with HTTPServer(("127.0.0.1", 0), OidcProviderHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        app = {"provider_id": "sso", "name": "Company", "client_id": "id", "secret": "secret"}
        app["settings"] = {"server_url": f"http://127.0.0.1:{server.server_port}"}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}

        def sign_in(email, verified=True):
            """Sign in as `email`. Return the signed-in user's email address, or None."""
            server.user_info = {"sub": email, "email": email, "email_verified": verified}
            assert "Continue with Company" in client.get("/accounts/login/").text
            redirect_url = client.post("/accounts/oidc/sso/login/").url
            state = parse_qs(urlsplit(redirect_url).query)["state"][0]
            client.get("/accounts/oidc/sso/login/callback/", {"code": "code", "state": state})
            user = User.objects.filter(pk=client.session.get("_auth_user_id")).first()
            return user and user.email

        yield sign_in
        server.shutdown()


def test_sso_creates_account_for_invited_user(sign_in_with_sso, admin):
    members.create_invitation(
        admin, email="new@example.com", role="expert", request_url="http://testserver"
    )
    assert sign_in_with_sso("New@example.com") == "new@example.com"
    assert Membership.objects.get(user__email="new@example.com").role == "expert"


def test_sso_signs_in_existing_member(sign_in_with_sso, admin):
    assert sign_in_with_sso(admin.user.email) == admin.user.email


def test_sso_rejects_uninvited_user(sign_in_with_sso):
    assert sign_in_with_sso("stranger@example.com") is None
    assert not User.objects.exists()


def test_sso_rejects_unverified_email(sign_in_with_sso, admin):
    members.create_invitation(
        admin, email="new@example.com", role="expert", request_url="http://testserver"
    )
    assert sign_in_with_sso(admin.user.email, verified=False) is None
    assert sign_in_with_sso("new@example.com", verified=False) is None
