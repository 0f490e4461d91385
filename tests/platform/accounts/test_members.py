import re
from datetime import timedelta

from allauth.account.models import EmailAddress
from django.test import Client
from django.utils import timezone

from frontend.accounts import demo
from sluiceway.accounts import sign_in
from sluiceway.accounts.models import Invitation, Membership, SignInLink, User

PASSWORD = "a long pass phrase"


def create_invitation_link(admin, email, role="reviewer"):
    return admin.post("/p/support/team/", {"email": email, "role": role}).context["link"]


def post_login(email, password):
    return Client().post("/accounts/login/", {"login": email, "password": password})


def test_first_admin_has_no_password_and_single_use_link(project, client):
    link = sign_in.create_link(sign_in.ensure_first_admin())
    assert not sign_in.ensure_first_admin().has_usable_password()
    assert client.get(link, follow=True).redirect_chain[-1][0] == "/p/support/"
    assert "has been used" in Client().get(link).text


def test_expired_sign_in_link_is_rejected(project, client):
    link = sign_in.create_link(sign_in.ensure_first_admin())
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link).status_code == 400


def test_invited_user_can_join_and_sign_in(signed_in, client):
    link = create_invitation_link(signed_in("admin"), "New@Example.com", "expert")
    assert "too short" in client.post(link, {"password": "short"}).text
    assert client.post(link, {"password": PASSWORD}).url == "/p/support/"
    assert Membership.objects.get(user__email="new@example.com").role == "expert"
    assert post_login("NEW@example.com", PASSWORD).status_code == 302
    assert Client().get(link).status_code == 400


def test_invitation_does_not_grant_access_to_existing_account(signed_in, non_member_client, client):
    link = create_invitation_link(signed_in("admin"), non_member_client.actor.user.email)
    assert client.post(link, {"password": PASSWORD}).url.startswith("/accounts/login/")
    assert signed_in("viewer").post(link).status_code == 400
    assert non_member_client.post(link).url == "/p/support/"


def test_expired_invitation_is_rejected(signed_in, client):
    link = create_invitation_link(signed_in("admin"), "late@example.com")
    Invitation.objects.update(expires_at=timezone.now())
    assert client.post(link, {"password": PASSWORD}).status_code == 400


def test_sign_up_requires_invitation(db, client):
    client.post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD})
    assert not User.objects.exists()


def test_api_key_can_manage_roles_except_admin(api, member):
    viewer, admin = (Membership.objects.get(user=member(r).user).pk for r in ("viewer", "admin"))
    assert api.put(f"/api/v1/members/{viewer}", {"role": "expert"}).json()["role"] == "expert"
    assert api.put(f"/api/v1/members/{viewer}", {"role": "admin"}).status_code == 403
    assert api.delete(f"/api/v1/members/{admin}").status_code == 403
    invitation = {"email": "own@example.com", "role": "admin"}
    assert api.post("/api/v1/invitations", invitation).status_code == 403


def test_last_admin_cannot_be_demoted(signed_in):
    admin = signed_in("admin")
    response = admin.post(
        f"/p/support/team/members/{Membership.objects.get().pk}/", {"role": "viewer"}
    )
    assert "Make somebody else an admin first" in response.text


def test_removed_member_loses_access(signed_in):
    viewer, admin = signed_in("viewer"), signed_in("admin")
    membership = Membership.objects.get(user=viewer.actor.user)
    admin.post(f"/p/support/team/members/{membership.pk}/", {"remove": ""})
    assert viewer.get("/p/support/").status_code == 404


def test_sign_in_is_throttled(db):
    User.objects.create_user("viewer@example.com", PASSWORD)
    for _ in range(5):
        post_login("viewer@example.com", "wrong")
    assert "Too many failed" in post_login("viewer@example.com", PASSWORD).text


def test_password_can_be_reset_by_email(db, client, mailoutbox):
    User.objects.create_user("viewer@example.com", "forgotten for good")
    client.post("/accounts/password/reset/", {"email": "viewer@example.com"})
    form_url = client.get(re.search(r"http\S+/key/\S+", mailoutbox[0].body)[0]).url
    client.post(form_url, {"password1": PASSWORD, "password2": PASSWORD})
    assert post_login("viewer@example.com", PASSWORD).status_code == 302


def test_reset_link_ignores_host_header(db, client, mailoutbox, settings):
    settings.ALLOWED_HOSTS = ["*"]
    User.objects.create_user("viewer@example.com", PASSWORD)
    client.post("/accounts/password/reset/", {"email": "viewer@example.com"}, HTTP_HOST="x.invalid")
    assert re.findall(r"(http://[^/]+)/", mailoutbox[0].body) == [settings.PUBLIC_URL]


def test_password_change_requires_current_password_or_sign_in_link(db, client):
    user = User.objects.create_user("viewer@example.com", "forgotten for good")
    change = {"save_password": "", "password": PASSWORD}
    client.force_login(user)
    assert client.post("/account/", change | {"current": "a guess"}).status_code == 200
    client.get(sign_in.create_link(user))
    assert client.post("/account/", change).status_code == 302


def test_member_cannot_change_email_address(signed_in):
    viewer = signed_in("viewer")
    viewer.post("/account/", {"save_profile": "", "name": "On call", "email": "x@example.com"})
    assert User.objects.get(name="On call").email == viewer.actor.user.email


def test_project_creation_requires_instance_admin(signed_in, client):
    assert signed_in("admin").post("/projects/", {"name": "Sales"}).status_code == 403
    client.force_login(sign_in.ensure_first_admin())
    assert client.post("/projects/", {"name": "客服 Bot"}, follow=True).status_code == 200
    assert "already a project" in client.post("/projects/", {"name": "support"}).text


def test_invitation_link_uses_public_url_or_request_host(api, settings):
    def request_link():
        body = {"email": "new@example.com", "role": "viewer"}
        return api.post("/api/v1/invitations", body, HTTP_HOST="box.test:8000").json()["link"]

    settings.ALLOWED_HOSTS = ["*"]
    assert request_link().startswith("http://box.test:8000/invitation/")
    settings.CONFIGURED_URL = "https://sluiceway.example.com"
    assert request_link().startswith("https://sluiceway.example.com/invitation/")


def test_password_reset_ignores_previous_email_address(db, client, mailoutbox):
    admin = User.objects.create_superuser("old@example.com", PASSWORD)
    EmailAddress.objects.create(user=admin, email=admin.email)
    client.force_login(admin)
    client.post("/account/", {"save_profile": "", "email": "new@example.com"})
    Client().post("/accounts/password/reset/", {"email": "old@example.com"})
    assert not mailoutbox


def test_demo_request_starts_seeding_once(db, client, monkeypatch):
    started = []
    monkeypatch.setattr(demo.subprocess, "run", lambda command, **_: started.append(command))
    demo.seed_demo_if_pending()
    assert not started
    client.force_login(sign_in.ensure_first_admin())
    assert client.post("/projects/demo/").url == "/p/demo/"
    demo.seed_demo_if_pending()
    demo.seed_demo_if_pending()
    assert len(started) == 1
