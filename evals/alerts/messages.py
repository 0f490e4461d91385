"""Webhook and email formats of an alert, and webhook signing."""

import base64
import hmac
import html
import secrets
from dataclasses import dataclass
from datetime import datetime

import orjson

_SECRET_PREFIX = "whsec_"


@dataclass(frozen=True)
class AlertMessage:
    id: str
    cause: str
    project: str
    title: str
    detail: str
    url: str
    raised_at: datetime


def generate_webhook_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def build_webhook_body(message: AlertMessage) -> bytes:
    """Build the JSON payload. Slack reads `text`; other receivers read `alert`."""
    # Titles contain trace text. Escaping it and disabling `mrkdwn` prevents mention and link
    # injection.
    text = html.escape(f"[{message.project}] {message.title}\n{message.detail}", quote=False)
    return orjson.dumps({"text": f"{text}\n<{message.url}>", "mrkdwn": False, "alert": message})


def build_signature_headers(
    secret: str, message_id: str, sent_at: int, body: bytes
) -> dict[str, str]:
    """Sign `body` with the Standard Webhooks scheme, which has verifiers in most languages."""
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def format_email_subject(message: AlertMessage) -> str:
    return " ".join(f"[{message.project}] {message.title}".split())


def format_email_body(message: AlertMessage) -> str:
    return f"{message.title}\n\n{message.detail}\n\n{message.url}\n"
