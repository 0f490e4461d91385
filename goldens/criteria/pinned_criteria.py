"""A criteria table with the evaluator versions that were pinned when it was frozen."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from evals.core.types import passes_threshold
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from goldens.case_schema import GoldenCase
from goldens.criteria.schema import (
    TOOL_PARAMETER_EVALUATOR,
    TOOL_SELECTION_EVALUATOR,
    TRAJECTORY_EVALUATOR,
    CriteriaSpec,
    Criterion,
)
from sluiceway_sdk.formatting import format_number, format_percent


class Measurement(NamedTuple):
    """One evaluator's score of one trial. `passed` uses the evaluator's own threshold."""

    value: float | None = None
    passed: bool | None = None

    def meets_criterion(self, criterion: Criterion) -> bool | None:
        if self.value is None:
            return None
        return criterion.is_within_bounds(self.value) if criterion.has_bounds else self.passed


@dataclass(frozen=True, slots=True)
class EvaluatorPin:
    """A snapshot of an evaluator at freeze time. Trajectory evaluators have no stored version."""

    kind: str
    threshold: float = 1.0
    lower_is_better: bool = False
    version_id: int | None = None
    version: int | None = None
    judge: str = ""
    # The case field that the evaluator requires: "reference", "assertions" or "".
    needs: str = ""
    edition: str = ""

    def applies_to_case(self, case: GoldenCase) -> bool:
        """Return whether the evaluator applies to `case`.

        This depends only on the case, so an agent cannot avoid a criterion by omitting output.
        """
        expected = case.constraints
        if self.kind == TRAJECTORY_EVALUATOR:
            return bool(expected)
        if self.kind == TOOL_SELECTION_EVALUATOR:
            return bool(expected.required)
        if self.kind == TOOL_PARAMETER_EVALUATOR:
            return any(entry.arguments for entry in expected.required)
        return not self.needs or getattr(case, self.needs) not in (None, [])

    def apply_threshold(self, value: float | None) -> Measurement:
        if value is None:
            return Measurement()
        return Measurement(value, passes_threshold(value, self.threshold, self.lower_is_better))

    def scores_like(self, other: EvaluatorPin) -> bool:
        """Return whether `other` pins the same evaluator version and scoring behaviour."""
        return (self.version_id, self.edition) == (other.version_id, other.edition)

    def __str__(self) -> str:
        if self.version is None:
            return f"edition {self.edition or 1}"
        judge = f" judged by {self.judge}" if self.judge else ""
        return f"v{self.version}{judge}" + (f" (edition {self.edition})" if self.edition else "")


@dataclass(frozen=True)
class PinnedCriteria:
    table: CriteriaSpec
    pins: dict[str, EvaluatorPin]
    user_judge_id: int | None = None

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        pins = {name: EvaluatorPin(**pin) for name, pin in document["pins"].items()}
        return cls(CriteriaSpec.model_validate(document["table"]), pins, document["user_judge_id"])

    @property
    def document(self) -> dict[str, Any]:
        return {
            "table": self.table.document,
            "pins": {name: asdict(pin) for name, pin in self.pins.items()},
            "user_judge_id": self.user_judge_id,
        }

    def get_evaluator_names(self, case: GoldenCase) -> list[str]:
        applicable = {c.evaluator for c in self.table.criteria if c.matches_tags(case.tags)}
        return [
            name
            for name, pin in self.pins.items()
            if name in applicable and pin.applies_to_case(case)
        ]

    def get_bounds(self, criterion: Criterion) -> tuple[float, float]:
        """Return the passing range: `criterion`'s own bounds, else its evaluator's threshold."""
        if criterion.has_bounds:
            low, high = criterion.min, criterion.max
            return -math.inf if low is None else low, math.inf if high is None else high
        pin = self.pins[criterion.evaluator]
        return (-math.inf, pin.threshold) if pin.lower_is_better else (pin.threshold, math.inf)

    def describe_bounds(self, criterion: Criterion) -> str:
        low, high = self.get_bounds(criterion)
        low_text, high_text = (format_number(bound, 6) for bound in (low, high))
        if math.isfinite(low) and math.isfinite(high):
            return f"{low_text} to {high_text}"
        return f"at least {low_text}" if math.isfinite(low) else f"at most {high_text}"

    def describe_requirement(self, criterion: Criterion) -> str:
        condition = f"{criterion.evaluator} {self.describe_bounds(criterion)}"
        kind = EVALUATOR_KINDS.get(self.pins[criterion.evaluator].kind)
        if criterion.evaluator == TRAJECTORY_EVALUATOR and not criterion.has_bounds:
            condition = "all constraints"
        elif kind and kind.is_binary and not criterion.has_bounds:
            condition = f"a passing {criterion.evaluator} check"
        if not criterion.is_blocking:
            return condition
        required_trials = (
            "every trial"
            if criterion.required_rate == 1
            else f"{format_percent(criterion.required_rate)} of trials"
        )
        return f"{condition} in {required_trials}" + " (95% CI lower bound)" * criterion.lower_bound
