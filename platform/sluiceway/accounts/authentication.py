"""API key authentication for REST framework, which imports this module before any view."""

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from sluiceway.accounts.access import Actor
from sluiceway.accounts.keys import authenticate_api_key


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Actor] | None:
        if not (header := request.headers.get("Authorization")):
            return None
        if not (actor := authenticate_api_key(header)):
            raise exceptions.AuthenticationFailed("The API key is unknown, expired or revoked.")
        return AnonymousUser(), actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
