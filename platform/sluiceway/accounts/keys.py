"""Create, authenticate and revoke API keys."""

from base64 import b64decode
from datetime import timedelta
from urllib.parse import unquote

from django.db import transaction
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import ApiKey
from sluiceway.accounts.tokens import generate_token, hash_token

KEY_PREFIX = "slw_"
MAX_KEY_LIFETIME_DAYS = 3650
_LAST_USE_PRECISION = timedelta(minutes=5)


@transaction.atomic
def create_key(
    actor: Actor, *, name: str, scope: str, days: int | None = None
) -> tuple[ApiKey, str]:
    """Create a key. Return its row and the plaintext secret, which is not stored."""
    actor.require(Permission.ADMIN)
    secret = KEY_PREFIX + generate_token()
    key = ApiKey(
        project=actor.project,
        name=name,
        scope=scope,
        hint=secret[:10],
        digest=hash_token(secret),
        created_by=actor.key.created_by if actor.key else actor.user,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    key.clean_fields(exclude=["created_by", "expires_at", "revoked_at", "last_used_at"])
    key.save()
    log_change(actor, "created key", f"{name} ({key.hint})", scope=scope, days=days)
    return key, secret


@transaction.atomic
def revoke_key(actor: Actor, key_id: int) -> None:
    actor.require(Permission.ADMIN)
    key = actor.get(ApiKey, pk=key_id)
    if actor.rows(ApiKey).filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        log_change(actor, "revoked key", f"{key.name} ({key.hint})")


def authenticate_api_key(header: str) -> Actor | None:
    """Return the actor for the key in an `Authorization` header (Bearer or Basic), or None."""
    key = (
        ApiKey.objects.select_related("project")
        .filter(digest=hash_token(_parse_api_key(header)))
        .first()
    )
    if key is None or key.state != "active":
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _LAST_USE_PRECISION:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Actor.for_key(key)


def _parse_api_key(header: str) -> str:
    # Some exporters leave the "%20" of OTEL_EXPORTER_OTLP_HEADERS undecoded.
    scheme, _, credentials = unquote(header).strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            user, _, password = b64decode(credentials).decode().partition(":")
        except ValueError:
            return ""
        return password if password.startswith(KEY_PREFIX) else user
    return credentials.strip() if scheme.lower() == "bearer" else ""
