"""The input and output types of evaluators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evals.core.types import JudgeInput, RawScore, build_judge_input, passes_threshold

if TYPE_CHECKING:
    from evals.scoring.models import EvaluatorVersion, Judge
    from traces.trace_view import TraceView


@dataclass(frozen=True, slots=True)
class EvaluatorInput:
    """Set `trace_pk` for a stored trace, so that erasing it also deletes its cached replies."""

    judge_input: JudgeInput
    view: TraceView | None = None
    assertions: Sequence[str] = ()
    trace_pk: int | None = None
    # The other traces of the same task.
    task_views: Sequence[TraceView] = ()

    @classmethod
    def from_view(
        cls,
        view: TraceView,
        reference: str | None = None,
        assertions: Sequence[str] = (),
        trace_pk: int | None = None,
    ) -> EvaluatorInput:
        return cls(build_judge_input(view, reference), view, assertions, trace_pk)


@dataclass(slots=True)
class ThresholdedScore:
    """A raw score, compared with the threshold of the judge that produced it.

    The state is pending if the daily budget is exhausted. `is_retryable` marks an error that a
    retry may resolve.
    """

    raw_score: RawScore
    passed: bool | None
    threshold: float
    judge: Judge | None = None
    is_retryable: bool = False


def apply_threshold(
    version: EvaluatorVersion, raw_score: RawScore, judge: Judge | None, threshold: float
) -> ThresholdedScore:
    value = raw_score.value
    passed = None if value is None else passes_threshold(value, threshold, version.lower_is_better)
    return ThresholdedScore(raw_score, passed, threshold, judge)
