"""django-allauth adapters that allow sign-up by invitation only."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest

from sluiceway.accounts import members
from sluiceway.accounts.models import User


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_reset_password_from_key_url(self, key: str) -> str:
        """Build the reset URL from PUBLIC_URL, because the client controls the Host header."""
        return (
            f"{settings.PUBLIC_URL}{urlsplit(super().get_reset_password_from_key_url(key)).path!s}"
        )

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Suppress allauth's flash messages: the next page already shows the sign-in state."""


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Allow sign-up only for an invited email address that the provider has verified."""
        email = sociallogin.user.email.lower()
        is_verified = any(
            a.verified and a.email.lower() == email for a in sociallogin.email_addresses
        )
        return is_verified and members.get_pending_invitations(email=email).exists()

    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> User:
        user: User = super().save_user(request, sociallogin, form)
        for invitation in members.get_pending_invitations(email=user.email):
            members.accept_invitation(invitation, user)
        return user
