"""Derive a trace's verdict from its scores: `diagnose_trace`, then `compute_trace_verdict`.

In both, `scores` has the scores of the evaluators that decide the verdict, by evaluator name, and
`deferred_names` has the required evaluators that are pending because the daily budget is exhausted.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

from evals.core.diagnosis import (
    Diagnosis,
    DiagnosisResult,
    MetricScore,
    MetricThresholds,
    diagnose_failure,
)
from evals.core.types import METRIC_NAMES, Metric, ScoreState, build_judge_input

if TYPE_CHECKING:
    from traces.trace_view import TraceView

# The cause of a trace that ended in an error. No evaluator may have this name.
CRASH_CAUSE = "crash"
_TOOL_CALL_DIAGNOSES = (Diagnosis.LOOP, Diagnosis.TOOL_FAILURE)


class EvaluatorScore(MetricScore, Protocol):
    """The fields of a stored score that a verdict depends on."""

    @property
    def passed(self) -> bool | None: ...
    @property
    def threshold(self) -> float: ...
    @property
    def span_id(self) -> str: ...


class TraceVerdict(NamedTuple):
    """`is_complete` is true once every required judge has answered, so that rates may count it."""

    passed: bool | None
    is_complete: bool
    diagnosis: str = ""
    cannot_rule_out: tuple[str, ...] = ()
    reason: str = ""
    cause: str = ""
    span_id: str = ""
    step: str = ""


class _Failure(NamedTuple):
    cause: str
    reason: str
    span_id: str = ""


def diagnose_trace(
    view: TraceView, scores: Mapping[str, EvaluatorScore], deferred_names: Collection[str]
) -> DiagnosisResult | None:
    """Diagnose a trace from its core metrics and tool calls.

    Without a scored or deferred metric, only a failure that the tool calls explain has a diagnosis.
    """
    metric_scores = {Metric(name): score for name, score in scores.items() if name in METRIC_NAMES}
    has_metrics = bool(metric_scores) or not METRIC_NAMES.isdisjoint(deferred_names)
    if not has_metrics and not _find_non_metric_failure(view, scores):
        return None
    thresholds = MetricThresholds(
        **{metric.value: score.threshold for metric, score in metric_scores.items()}
    )
    result = diagnose_failure(build_judge_input(view), metric_scores, thresholds)
    return result if has_metrics or result.diagnosis in _TOOL_CALL_DIAGNOSES else None


def compute_trace_verdict(
    view: TraceView,
    scores: Mapping[str, EvaluatorScore],
    diagnosis: DiagnosisResult | None,
    required_names: Collection[str],
    deferred_names: Collection[str],
) -> TraceVerdict:
    """Return the verdict. Any failure fails a trace at once; a pass needs every required score.

    The core metrics are required, and so are `required_names`, which is empty if no enabled judge
    decides the verdict. The metrics fail a trace only through `diagnosis`.
    """
    required_scores = [
        score for name, score in scores.items() if name in required_names or name in METRIC_NAMES
    ]
    has_judge_error = any(score.state == ScoreState.JUDGE_ERROR for score in required_scores)
    judges_answered = not has_judge_error and not deferred_names
    is_complete = judges_answered and (bool(required_scores) or not required_names)

    verdict = TraceVerdict(None, is_complete)
    if diagnosis and (diagnosis.passed is False or judges_answered):
        verdict = verdict._replace(
            diagnosis=diagnosis.diagnosis.value,
            cannot_rule_out=tuple(map(str, diagnosis.not_ruled_out)),
            reason=diagnosis.reason,
        )
    elif has_judge_error and not deferred_names:
        verdict = verdict._replace(
            diagnosis=Diagnosis.UNDETERMINED.value,
            reason="A judge returned an error, so the trace could not be diagnosed.",
        )

    if diagnosis and diagnosis.passed is False:
        return verdict._replace(
            passed=False,
            cause=verdict.diagnosis,
            span_id=diagnosis.span_id or "",
            step=diagnosis.step,
        )
    if failure := _find_non_metric_failure(view, scores):
        return verdict._replace(
            passed=False, cause=failure.cause, reason=failure.reason, span_id=failure.span_id
        )
    if diagnosis:
        has_pass = bool(diagnosis.passed)
    else:
        has_pass = not required_names or any(score.passed for score in required_scores)
    return verdict._replace(passed=True) if is_complete and has_pass else verdict


def _find_non_metric_failure(
    view: TraceView, scores: Mapping[str, EvaluatorScore]
) -> _Failure | None:
    """Return the crash, or else the first failing score that is not a core metric's."""
    if view.error:
        return _Failure(CRASH_CAUSE, "The run ended in an error.")
    for name, score in scores.items():
        if score.passed is False and name not in METRIC_NAMES:
            reason = score.reason or f"The trace failed the evaluator {name}."
            return _Failure(name, reason, score.span_id)
    return None
