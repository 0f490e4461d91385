"""Mask text, including JSON embedded in text."""

import hmac
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import orjson

from sluiceway.common.regexes import compile_regex
from traces.masking.patterns import (
    AMBIGUOUS_NAMES,
    CREDENTIAL_KINDS,
    CREDENTIAL_PATTERNS,
    PERSONAL_DATA_PATTERNS,
    PERSONAL_KINDS,
    SECRET_NAMES,
    MaskingPattern,
    is_random_looking,
)

MARKER = re.compile(r"\[masked:([a-z][a-z0-9_]*)(?::[0-9a-f]{12})?\]")
MASKED_SECRET = "[masked:secret]"
SECRET_KEY = re.compile(rf"(?i)(?:{SECRET_NAMES})$")
AMBIGUOUS_KEY = re.compile(rf"(?i)(?:^|[.-])(?:{AMBIGUOUS_NAMES})$")
UNICODE_ESCAPE = re.compile(r"\\+u(?!00[01]|0022|005[cC]|[dD][89a-fA-F])([0-9a-fA-F]{4})")
MIN_MASKED_NUMBER = 10**6  # smaller numbers are counts, such as token counts
MAX_JSON_DEPTH = 100

# Prefilter patterns that trigger a full scan: a credential name as a key in protobuf or JSON, and
# escapes that could hide a match.
KEY_HINT = rf"""(?i:{SECRET_NAMES}|{AMBIGUOUS_NAMES})(?:\x12|\\*["']\s*:)"""
ESCAPE_HINT = r"\\u00[2-7]|(?i:\\u5bc6\\+u(?:7801|94a5))"
LARGE_INTEGER_HINT = r"\x12[\x06-\x0b]\x18"


@dataclass(frozen=True)
class SensitiveMatch:
    kind: str
    text: str  # the value or its marker; equal values have equal markers
    masked: bool

    @property
    def is_credential(self) -> bool:
        return self.kind in CREDENTIAL_KINDS


class Masker:
    """Masks credentials, the personal `kinds`, and matches of `rules` (name to regex).

    A personal data marker ends in a salted hash, so that different values stay distinct: calls
    with different arguments are not mistaken for a loop, and two users are not merged.
    """

    def __init__(
        self, kinds: Collection[str] = (), rules: Mapping[str, str] | None = None, salt: str = ""
    ) -> None:
        personal = [pattern for pattern in PERSONAL_DATA_PATTERNS if pattern.kind in kinds]
        custom = [MaskingPattern(name, regex, start="") for name, regex in (rules or {}).items()]
        self._salt = salt.encode()
        self._has_custom_rules = bool(custom)
        self._masks_numbers = bool(personal or custom)
        hints = [
            KEY_HINT,
            ESCAPE_HINT,
            *(pattern.hint for pattern in (*CREDENTIAL_PATTERNS, *personal)),
        ]
        self._prefilter = compile_regex(
            "|".join(hints + [LARGE_INTEGER_HINT] * bool(personal)).encode(), any_bytes=True
        )
        self._custom_patterns = _compile_patterns(custom)
        self._all_patterns = (
            _compile_patterns([*CREDENTIAL_PATTERNS, *personal]) + self._custom_patterns
        )

    def may_need_masking(self, serialized: bytes) -> bool:
        """Return False only if the protobuf `serialized` has nothing to mask. One RE2 pass."""
        return self._has_custom_rules or self._prefilter.search(serialized) is not None

    def mask_text(self, text: str, depth: int = 0) -> str:
        raw = text.encode()
        if not self._prefilter.search(raw) and not (
            self._custom_patterns
            and ("\\" in text or any(regex.search(raw) for _, regex in self._custom_patterns))
        ):
            return text
        if depth < MAX_JSON_DEPTH and text.lstrip().startswith(("{", "[", '"')):
            try:
                value = orjson.loads(raw)
                masked = self.mask_json(value, depth + 1)
                return text if masked == value else orjson.dumps(masked).decode()
            except orjson.JSONDecodeError, orjson.JSONEncodeError, RecursionError:
                pass  # invalid or truncated JSON
        unescaped = UNICODE_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).encode()
        replaced = self.mask_bytes(unescaped)
        return text if replaced == unescaped else replaced.decode(errors="replace")

    def mask_json(self, value: Any, depth: int = 0, key: str = "") -> Any:
        """Return a masked copy of the decoded JSON `value`. `key` is the key it is stored under."""
        if isinstance(value, str):
            return MASKED_SECRET if is_credential(key, value) else self.mask_text(value, depth)
        if isinstance(value, dict):
            if _is_secret_pair(value.get("name"), value.get("value")):
                value = value | {"value": MASKED_SECRET}
            return {
                self.mask_text(name, depth): self.mask_json(item, depth + 1, name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            if len(value) == 2 and _is_secret_pair(*value):
                return [value[0], MASKED_SECRET]
            return [self.mask_json(item, depth + 1, key) for item in value]
        if type(value) is int:
            if is_credential(key, str(value)):
                return MASKED_SECRET
            if self._masks_numbers and value >= MIN_MASKED_NUMBER:
                masked = self.mask_text(str(value))
                return value if masked.isdigit() else masked
        return value

    def mask_bytes(self, raw: bytes) -> bytes:
        segments, offset = [], 0
        for kind, start, end in self.find_matches(raw):
            segments += [raw[offset:start], self._build_marker(kind, raw[start:end]).encode()]
            offset = end
        return b"".join([*segments, raw[offset:]])

    def find_matches(self, raw: bytes) -> list[tuple[str, int, int]]:
        """Return (kind, start, end) per match in `raw`, merging overlaps and skipping markers."""
        candidates = sorted(self._iter_candidates(raw), key=lambda match: (match[1], -match[2]))
        merged: list[tuple[str, int, int]] = []
        for kind, start, end in candidates:
            if merged and start < merged[-1][2]:
                first_kind, first_start, first_end = merged[-1]
                if end > first_end:
                    merged[-1] = (first_kind or kind, first_start, end)
            else:
                merged.append((kind, start, end))
        return [match for match in merged if match[0]]

    def get_stored_forms(self, value: str) -> set[str]:
        """Return the plain and masked forms in which past rules may have stored `value`."""
        all_kinds_masker = Masker(PERSONAL_KINDS, salt=self._salt.decode())
        masked = {self.mask_text(value), all_kinds_masker.mask_text(value)}
        # A credential's marker has no hash, so it would also match other people's values.
        return {value} | {
            form
            for form in masked
            if not any(kind in CREDENTIAL_KINDS for kind in MARKER.findall(form))
        }

    def _iter_candidates(self, raw: bytes) -> Iterator[tuple[str, int, int]]:
        for marker in re.finditer(MARKER.pattern.encode(), raw):
            yield "", *marker.span()
        for pattern, regex in self._all_patterns:
            for match in regex.finditer(raw):
                start, end = match.span(1)
                if pattern.validate(raw[start:end].decode(errors="replace")):
                    yield pattern.kind, start, end

    def _build_marker(self, kind: str, value: bytes) -> str:
        if kind in CREDENTIAL_KINDS:
            return f"[masked:{kind}]"
        if kind in PERSONAL_KINDS:
            value = value.lower().translate(None, b" ()-" if kind != "email" else b"")
        return f"[masked:{kind}:{hmac.digest(self._salt, value, 'sha256')[:6].hex()}]"


def _compile_patterns(patterns: Iterable[MaskingPattern]) -> list[tuple[MaskingPattern, Any]]:
    return [(pattern, compile_regex(pattern.regex.encode())) for pattern in patterns]


def is_credential(key: str, value: str) -> bool:
    """Return whether `key` identifies `value` as a credential."""
    is_secret_name, is_ambiguous_name = _classify_key(key[-40:])
    if not value or not (is_secret_name or is_ambiguous_name) or MARKER.fullmatch(value):
        return False
    return (
        is_secret_name
        or value.lower().startswith(("basic ", "bearer "))
        or (len(value) >= 16 and is_random_looking(value))
    )


def _is_secret_pair(name: object, value: object) -> bool:
    """Return whether these are a credential's name and value, unlike ["password", "username"]."""
    if not isinstance(name, str) or not isinstance(value, str):
        return False
    return len(value) >= 12 and is_random_looking(value) and is_credential(name, value)


@lru_cache(maxsize=4096)
def _classify_key(key: str) -> tuple[bool, bool]:
    return bool(SECRET_KEY.search(key)), bool(AMBIGUOUS_KEY.search(key))


@cache
def _get_all_kinds_masker() -> Masker:
    return Masker(PERSONAL_KINDS)


def find_sensitive_data(text: str) -> list[SensitiveMatch]:
    """Return the markers in `text`, and any credentials and personal data that are not masked."""
    matches = [
        SensitiveMatch(marker[1], marker[0], masked=True) for marker in MARKER.finditer(text)
    ]
    raw = text.encode(errors="replace")
    if _get_all_kinds_masker().may_need_masking(raw):
        matches += [
            SensitiveMatch(kind, raw[start:end].decode(errors="replace"), masked=False)
            for kind, start, end in _get_all_kinds_masker().find_matches(raw)
        ]
    return matches
