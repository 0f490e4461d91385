"""One-time sign-in links, so that no instance ever has a default password."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from sluiceway.accounts.models import SignInLink, User
from sluiceway.accounts.tokens import generate_token, hash_token
from sluiceway.common.errors import InputError

FIRST_ADMIN_EMAIL = "admin@localhost"
LINK_LIFETIME = timedelta(hours=12)


def ensure_first_admin() -> User:
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    return admin or User.objects.create_superuser(FIRST_ADMIN_EMAIL)


def load_user_by_email(email: str) -> User:
    user = User.objects.filter(email=email.strip().lower(), is_active=True).first()
    if user is None:
        raise InputError(f"No active user has the email address {email}.")
    return user


def create_link(user: User, redirect_path: str = "/") -> str:
    token, now = generate_token(), timezone.now()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    SignInLink.objects.create(
        user=user, digest=hash_token(token), landing=redirect_path, expires_at=now + LINK_LIFETIME
    )
    return f"{settings.PUBLIC_URL}/sign-in/{token}"


@transaction.atomic
def consume_link(token: str) -> SignInLink:
    link = (
        SignInLink.objects.select_for_update(of=["self"])
        .filter(digest=hash_token(token), expires_at__gt=timezone.now(), user__is_active=True)
        .first()
    )
    if link is None:
        raise InputError(
            "This link has been used or has expired. `sluiceway login-link` prints a new one."
        )
    link.delete()
    return link
