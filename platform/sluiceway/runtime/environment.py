"""Validate environment variables. An empty value counts as unset; errors name the variable."""

import os
import re
from urllib.parse import urlsplit

from sluiceway_sdk.errors import SluicewayError

_ORIGIN_FORMAT = (r"https?://[^/\s@?#]+/?", "an address with no path, such as https://example.com")
_BOOLEAN_FORMAT = (r"(?i)true|false|yes|no|on|off|1|0", "true or false")
_VARIABLE_FORMATS = {
    "DATABASE_URL": (r"postgres(ql)?://.*", "a URL that starts with postgresql://"),
    "REDIS_URL": (r"rediss?://.+", "a URL that starts with redis:// or rediss://"),
    "SLUICEWAY_ALLOWED_HOSTS": (
        r"((\*|[\w.-]+|\[[0-9a-fA-F:]+\]) *(, *|$))+",
        "host names with no scheme or port, separated by commas",
    ),
    "SLUICEWAY_DEBUG": _BOOLEAN_FORMAT,
    "SLUICEWAY_EMAIL_URL": (r"smtp(\+tls|\+ssl)?://.+", "a URL such as smtp+tls://host:587"),
    "SLUICEWAY_LOCAL_URL": _ORIGIN_FORMAT,
    "SLUICEWAY_LOG_FORMAT": (r"(?i)text|json", "text or json"),
    "SLUICEWAY_LOG_LEVEL": (r"(?i)debug|info|warning|error", "DEBUG, INFO, WARNING or ERROR"),
    "SLUICEWAY_OIDC_TRUST_EMAIL": _BOOLEAN_FORMAT,
    "SLUICEWAY_OIDC_URL": (r"https?://.+", "the issuer's URL"),
    "SLUICEWAY_PROXY_COUNT": (r"[0-9]+", "a whole number"),
    "SLUICEWAY_PUBLIC_URL": _ORIGIN_FORMAT,
    "SLUICEWAY_SECRET_KEY": (r".{32,}", "at least 32 characters"),
}


def check_environment() -> None:
    for name, value in list(os.environ.items()):
        if name in _VARIABLE_FORMATS or name.startswith("SLUICEWAY_"):
            # A mounted secret often ends with a line break, and a Windows file's lines with a CR.
            os.environ[name] = value.strip()
            if not os.environ[name]:
                del os.environ[name]
    for name, (pattern, expected) in _VARIABLE_FORMATS.items():
        # The message leaves the value out, since it may hold a password.
        if name in os.environ and not re.fullmatch(pattern, os.environ[name]):
            raise SluicewayError(f"{name} must be {expected}.")
        if name in os.environ and name.endswith("_URL"):
            _check_url(name)
    for name in ("SLUICEWAY_OIDC_CLIENT_ID", "SLUICEWAY_OIDC_CLIENT_SECRET"):
        if "SLUICEWAY_OIDC_URL" in os.environ and name not in os.environ:
            raise SluicewayError(f"With SLUICEWAY_OIDC_URL, set {name} too.")


def _check_url(name: str) -> None:
    try:
        # Postgres's URLs may list several hosts.
        for host in urlsplit(os.environ[name]).netloc.rpartition("@")[2].split(","):
            urlsplit(f"//{host}").port  # noqa: B018
    except ValueError:
        # Not chained, because the ValueError quotes the parsed port, which may be password text.
        raise SluicewayError(
            f"{name} has no valid host and port. In a password, write / ? # [ ] as "
            "%2F %3F %23 %5B %5D."
        ) from None
