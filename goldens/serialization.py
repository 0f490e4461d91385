"""Strict parsing, JSON encoding and content hashing for cases and criteria tables."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from sluiceway.common.errors import InputError
from sluiceway.common.nesting import exceeds_depth
from sluiceway.common.tabular_files import reject_duplicate_keys
from sluiceway_sdk.text import sanitize_text

MAX_NESTING = 50
MAX_REASON_CHARACTERS = 2000
MAX_REPORTED_ERRORS = 3

# One line without leading or trailing whitespace, which would make different names look equal.
LABEL_PATTERN = r"^[^\s\x00-\x1f]([^\x00-\x1f]*[^\s\x00-\x1f])?$"
LabelText = Annotated[str, Field(min_length=1, max_length=200, pattern=LABEL_PATTERN)]


class StrictModel(BaseModel):
    """Rejects unknown keys, because a misspelled key would silently drop a constraint."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_document[Model: BaseModel](model: type[Model], document: Any) -> Model:
    if not isinstance(document, dict):
        raise InputError("expected an object with named fields")
    if exceeds_depth(document, MAX_NESTING):
        raise InputError(f"values are nested more than {MAX_NESTING} levels deep")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(
            "; ".join(map(_format_validation_error, error.errors()[:MAX_REPORTED_ERRORS]))
        ) from None


def _format_validation_error(error: ErrorDetails) -> str:
    location = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    if error["type"] == "missing":
        return f"{location} is required"
    if error["type"] == "extra_forbidden":
        return f"{location} is not a known field"
    if error.get("ctx", {}).get("pattern") == LABEL_PATTERN:
        return f"{location} must be one line, with no space at either end"
    message = error["msg"].removeprefix("Value error, ")
    return f"{location}: {message}" if location else message


def to_json(value: Any, *, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)


def from_json(text: str, field: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=reject_duplicate_keys)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{field} is not valid JSON ({error})") from None


def to_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def compute_digest(document: Any) -> str:
    """Return the SHA-256 hex digest of `document` as compact ASCII JSON with sorted keys."""
    canonical = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def clean_reason(reason: str) -> str:
    if len(reason) > MAX_REASON_CHARACTERS:
        raise InputError(
            f"The reason has {len(reason):,} characters; the maximum is {MAX_REASON_CHARACTERS:,}."
        )
    return sanitize_text(reason.strip())
