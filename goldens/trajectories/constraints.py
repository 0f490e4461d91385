"""The schema of an expected trajectory."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from goldens.serialization import LabelText, StrictModel, to_json
from goldens.trajectories import arguments as matching
from sluiceway_sdk.text import truncate_text

MAX_CONSTRAINTS = 200


class RequiredCall(StrictModel):
    tool: LabelText
    arguments: dict[str, Any] = {}

    @field_validator("arguments")
    @classmethod
    def _validate_arguments(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for expected in arguments.values():
            matching.validate_matchers(expected)
        return arguments

    def get_mismatched_arguments(self, actual: Mapping[str, Any] | None) -> list[str]:
        """Return the names of the expected arguments that `actual` lacks or does not match."""
        actual_arguments = actual or {}
        return [
            name
            for name, expected in self.arguments.items()
            if not matching.matches_expected(expected, actual_arguments.get(name, matching.MISSING))
        ]

    def is_subset_of(self, other: RequiredCall) -> bool:
        """Return whether every call that matches this constraint provably matches `other`."""
        return self.tool == other.tool and all(
            matching.implies_expected(self.arguments.get(name, {matching.ANY: True}), expected)
            for name, expected in other.arguments.items()
        )

    def __str__(self) -> str:
        formatted = (
            f"{name}={truncate_text(to_json(value), 80)}" for name, value in self.arguments.items()
        )
        return f"{self.tool}({', '.join(formatted)})" if self.arguments else self.tool


class ForbiddenCall(RequiredCall):
    before: LabelText | None = None
    after: LabelText | None = None

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.before and self.after:
            raise ValueError("set before or after, not both; use two entries to forbid both orders")
        return self

    def __str__(self) -> str:
        if self.before:
            return f"{super().__str__()} before {self.before}"
        return f"{super().__str__()} after {self.after}" if self.after else super().__str__()


class Trajectory(StrictModel):
    required: Annotated[list[RequiredCall], Field(max_length=MAX_CONSTRAINTS)] = []
    forbidden: Annotated[list[ForbiddenCall], Field(max_length=MAX_CONSTRAINTS)] = []

    @property
    def tools(self) -> set[str]:
        order_tools = [
            forbidden_call.before or forbidden_call.after for forbidden_call in self.forbidden
        ]
        return {entry.tool for entry in (*self.required, *self.forbidden)} | {
            name for name in order_tools if name
        }

    def __bool__(self) -> bool:
        return bool(self.required or self.forbidden)
