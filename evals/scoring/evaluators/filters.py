"""Select traces for an evaluator: a filter, then sampling by a hash of the trace id."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q

from sluiceway.common.errors import InputError
from traces.models import TraceOrigin

# Filter key -> trace attribute, which has the same name on `TraceView` and on `Trace`.
FILTER_FIELDS = {
    "environment": "environment",
    "agent": "agent",
    "release": "release",
    "name": "name",
    "model": "models",
    "tool": "tools",
}
LIST_FIELDS = ("model", "tool")
MAX_VALUES = 100
MAX_VALUE_CHARACTERS = 200

TraceFilter = Mapping[str, Sequence[str]]


def clean_filter(raw_filter: Any) -> dict[str, list[str]]:
    """Validate and normalize `raw_filter`. A trace must have a listed value for every key."""
    if not isinstance(raw_filter, Mapping):
        raise InputError('A filter must be an object such as {"environment": ["production"]}.')
    cleaned = {}
    for key, value in raw_filter.items():
        if key not in FILTER_FIELDS:
            raise InputError(
                f"A filter key must be one of {', '.join(FILTER_FIELDS)}; got {key!r:.60}."
            )
        values = [value] if isinstance(value, str) else value
        if (
            not isinstance(values, list)
            or len(values) > MAX_VALUES
            or not all(map(_is_valid_value, values))
        ):
            raise InputError(
                f"The filter's {key} must be a list of up to {MAX_VALUES} names, each of 1 to "
                f"{MAX_VALUE_CHARACTERS} printable characters."
            )
        if values:
            cleaned[key] = sorted(set(values))
    return cleaned


def _is_valid_value(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_VALUE_CHARACTERS and value.isprintable()


def matches_filter(trace_filter: TraceFilter, trace: object) -> bool:
    for key, allowed_values in trace_filter.items():
        actual = getattr(trace, FILTER_FIELDS[key])
        if not any(
            value in allowed_values for value in (actual if key in LIST_FIELDS else (actual,))
        ):
            return False
    return True


def build_filter_condition(trace_filter: TraceFilter) -> Q:
    """Return the `Trace` condition that selects the production traces matching `trace_filter`."""
    lookups = {
        f"{FILTER_FIELDS[key]}__{'overlap' if key in LIST_FIELDS else 'in'}": list(allowed_values)
        for key, allowed_values in trace_filter.items()
    }
    return Q(origin=TraceOrigin.PRODUCTION, **lookups)


def describe_filter(trace_filter: TraceFilter) -> str:
    return " and ".join(f"{key} is {' or '.join(values)}" for key, values in trace_filter.items())


def compute_sampling_value(trace_id: str) -> float:
    """Hash `trace_id` to [0, 1). The trace is in every sample with a probability above that."""
    # Salted, so that it is independent of the audit's sampling and of the sender's.
    hashed = hashlib.blake2b(trace_id.encode(), digest_size=6, person=b"judging").digest()
    return int.from_bytes(hashed) / 2**48


def compute_digest(*parts: str | None) -> int:
    """Hash `parts` to an integer that fits a Postgres bigint."""
    joined = "\0".join("\1" if part is None else part for part in parts)
    hashed = hashlib.blake2b(joined.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(hashed, signed=True)


def compute_question_digest(question: str | None) -> int | None:
    """Hash `question`, ignoring case, character width and whitespace; None if it is blank."""
    words = unicodedata.normalize("NFKC", question or "").casefold().split()
    return compute_digest(" ".join(words)) if words else None
