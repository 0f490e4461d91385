"""Run deterministic evaluators, for production, previews, backfills and the gate."""

import logging
from collections.abc import Sequence
from typing import Any

from evals.checks.execution import build_measurement, explain_missing_usage
from evals.checks.scores import PASSED, build_not_measurable
from evals.core.types import RawScore, ScoreState
from evals.scoring.evaluators.inputs import ThresholdedScore, apply_threshold
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS, CheckFunction
from evals.scoring.models import EvaluatorVersion
from sluiceway_sdk.text import sanitize_text
from traces.trace_view import TraceView

logger = logging.getLogger(__name__)

RETIRED_VERSION_SCORE = RawScore(
    ScoreState.JUDGE_ERROR, reason="This evaluator version belongs to another release of Sluiceway."
)


class CheckRunner:
    """Runs one deterministic `version` on many traces, with its options parsed once."""

    def __init__(self, version: EvaluatorVersion) -> None:
        self.version, self._kind = version, EVALUATOR_KINDS[version.kind]
        assert self._kind.check, f"{version.kind} needs a judge"
        self._check: CheckFunction = (
            (lambda *_: RETIRED_VERSION_SCORE) if version.is_retired else self._kind.check
        )
        self._options: Any = self._kind.parse_config(version.config)
        self._has_logged_error = False

    def score_trace(
        self,
        view: TraceView,
        task_views: Sequence[TraceView] = (),
        *,
        trial_duration_ms: float | None = None,
    ) -> ThresholdedScore:
        """Score `view`. `task_views` are the other traces of its task.

        Pass `trial_duration_ms` for a gate's trial, whose spans are known to be complete. It is
        the agent's time alone; the trace's duration also includes the simulated user's.
        """
        if trial_duration_ms is None:
            raw_score = self._run_check(view, task_views)
        else:
            raw_score = self._run_trial_check(view, trial_duration_ms)
        return apply_threshold(self.version, raw_score, None, self.version.threshold)

    def _run_check(self, view: TraceView, task_views: Sequence[TraceView]) -> RawScore:
        try:
            return self._check(view, self._options, task_views)
        except Exception as error:  # An error in a user's plugin must affect only its own score.
            if not self._has_logged_error:
                logger.exception("Evaluator of kind %s raised an exception", self.version.kind)
            self._has_logged_error = True
            reason = sanitize_text(f"{type(error).__name__}: {error!s:.300}")
            return RawScore(ScoreState.JUDGE_ERROR, reason=reason)

    def _run_trial_check(self, view: TraceView, duration_ms: float) -> RawScore:
        if self._kind.measures_duration:
            return build_measurement(duration_ms)
        raw_score = self._run_check(view, ())
        if self._kind.passes_without_tool_calls and raw_score.state is ScoreState.NOT_MEASURABLE:
            return PASSED
        if self._kind.measures_usage and raw_score.value is None:
            return build_not_measurable(explain_missing_usage(view))
        return raw_score
