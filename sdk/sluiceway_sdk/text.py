"""Sanitize and truncate untrusted text. The server uses these functions too."""

NUL_REPLACEMENT = "\N{SYMBOL FOR NULL}"


def sanitize_text(value: object) -> str:
    """Return `value` as text without NUL or unpaired surrogates.

    JSON allows both, but Postgres cannot store NUL, and UTF-8 cannot encode a surrogate.
    """
    text = str(value).replace("\0", NUL_REPLACEMENT)
    return text if text.isascii() else text.encode(errors="replace").decode()


def truncate_text(text: str, max_length: int) -> str:
    """Return at most `max_length` characters of `text`; if truncated, the last is an ellipsis."""
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
