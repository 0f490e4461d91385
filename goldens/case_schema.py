"""The schema of a golden case."""

import difflib
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from goldens.serialization import (
    LabelText,
    StrictModel,
    compute_digest,
    parse_document,
    to_json,
    to_text,
)
from goldens.trajectories.constraints import Trajectory
from sluiceway.common.errors import InputError
from sluiceway_sdk.replay import is_json_equal

MAX_CASE_BYTES = 16 * 1024 * 1024
MAX_TURNS = 30
_CONSTRAINTS_JSON_PATTERN = re.compile(r'\{\s*"(required|forbidden)"\s*:\s*\[\s*\{\s*"tool"')

NonEmptyText = Annotated[str, Field(min_length=1)]


class RecordedToolResult(StrictModel):
    tool: LabelText
    arguments: dict[str, Any] | None = None
    result: Any = None
    error: str | None = None
    pinned: bool = False


class HistoryMessage(StrictModel):
    role: Annotated[str, Field(min_length=1, max_length=40)]
    content: str


class SimulatedUser(StrictModel):
    goal: NonEmptyText
    max_turns: Annotated[int, Field(ge=2, le=MAX_TURNS)] = 6


class CaseSource(StrictModel):
    """Data copied from the source trace, because the case outlives the trace."""

    trace_id: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None
    failure_mode: int | None = None
    diagnosis: str | None = None
    answer: str | None = None
    passages: list[str] = []


class GoldenCase(StrictModel):
    # Extra fields are users' own annotations, which import and export must preserve.
    model_config = ConfigDict(extra="allow")

    id: LabelText
    input: Any
    reference: Any = None
    universal: bool = False
    tags: Annotated[list[LabelText], Field(max_length=100)] = []
    assertions: Annotated[list[NonEmptyText], Field(max_length=100)] = []
    trajectory: Trajectory | None = None
    tool_results: list[RecordedToolResult] = []
    history: list[HistoryMessage] = []
    follow_ups: Annotated[list[NonEmptyText], Field(max_length=MAX_TURNS)] = []
    simulated_user: SimulatedUser | None = None
    source: CaseSource | str | None = None

    @field_validator("id", mode="before")
    @classmethod
    def _coerce_integer_id(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @field_validator("tags", "assertions", "tool_results", "history", "follow_ups", mode="before")
    @classmethod
    def _coerce_null_to_list(cls, value: Any) -> Any:
        return [] if value is None else value

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if self.input is None:
            raise ValueError("input is required")
        if self.follow_ups and self.simulated_user:
            raise ValueError("follow_ups and simulated_user are mutually exclusive")
        for name, value in (self.model_extra or {}).items():
            contains_constraints = _CONSTRAINTS_JSON_PATTERN.match(to_text(value))
            if suggestion := "trajectory" if contains_constraints else _suggest_field_name(name):
                raise ValueError(f"{name} is not a known field; did you mean {suggestion}?")
            if not name or name != re.sub(r"[\s_-]+", "_", name.casefold()):
                raise ValueError(f"field name {name!r:.200} must be lower case with underscores")
        return self

    @cached_property
    def document(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.document)

    @cached_property
    def json_text(self) -> str:
        return to_json(self.document)

    @property
    def question(self) -> str:
        return to_text(self.input)

    @property
    def reference_text(self) -> str | None:
        return None if self.reference is None else to_text(self.reference)

    @property
    def simulated_turns(self) -> int:
        return self.simulated_user.max_turns if self.simulated_user else 0

    @property
    def is_multi_turn(self) -> bool:
        return bool(self.follow_ups or self.simulated_user)

    @property
    def constraints(self) -> Trajectory:
        return self.trajectory or NO_CONSTRAINTS

    @property
    def origin(self) -> CaseSource:
        return self.source if isinstance(self.source, CaseSource) else NO_SOURCE


NO_CONSTRAINTS = Trajectory()
NO_SOURCE = CaseSource()
CASE_FIELDS = tuple(GoldenCase.model_fields)
# Column names that other tools use -> case field.
FIELD_ALIASES = {
    "question": "input",
    "user_input": "input",
    "expected": "reference",
    "expected_output": "reference",
    "expected_answer": "reference",
    "ground_truth": "reference",
    "case_id": "id",
}


@lru_cache(maxsize=1024)
def _suggest_field_name(name: str) -> str | None:
    if name in ("required", "forbidden"):
        return f"trajectory.{name}"
    close_matches = difflib.get_close_matches(name.lower(), CASE_FIELDS, n=1, cutoff=0.85)
    return close_matches[0] if close_matches else FIELD_ALIASES.get(name)


def parse_case(document: Any) -> GoldenCase:
    case = parse_document(GoldenCase, document)
    try:
        size = len(case.json_text.encode())
    except ValueError, TypeError:
        raise InputError(
            "a value cannot be encoded as JSON (NaN, infinity or invalid Unicode)"
        ) from None
    if size > MAX_CASE_BYTES:
        raise InputError(
            f"case {case.id!r} is {size:,} bytes; the maximum is {MAX_CASE_BYTES // 2**20} MiB"
        )
    return case


def apply_case_edits(document: Mapping[str, Any], edits: Mapping[str, Any]) -> GoldenCase:
    """Parse `document` with `edits` applied. An edit of None removes the field."""
    removed_fields = {name for name, value in edits.items() if value is None}
    return parse_case({k: v for k, v in {**document, **edits}.items() if k not in removed_fields})


def get_changed_fields(before: GoldenCase, after: GoldenCase) -> list[str]:
    old, new = before.document, after.document
    return [name for name in {**old, **new} if not is_json_equal(old.get(name), new.get(name))]
