"""Evaluate trials from their traces: run deterministic evaluators, and enqueue judge jobs."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from evals.core.diagnosis import Diagnosis, find_loop, find_unrecovered_failure
from evals.scoring.evaluators.check_runner import CheckRunner
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from evals.scoring.models import EvaluatorVersion
from evals.scoring.pipeline.job_queue import JudgingRequest, enqueue_gate_jobs
from goldens.case_schema import GoldenCase
from goldens.criteria.pinned_criteria import EvaluatorPin, Measurement
from goldens.criteria.schema import TRAJECTORY_EVALUATORS
from goldens.gate.case_masking import load_masked_cases
from goldens.gate.causes import TrialFailureCause
from goldens.models import GateRun, Trial, TrialExitReason, TrialStage
from goldens.trajectories.evaluators import (
    evaluate_blocked_side_effects,
    evaluate_trajectory,
)
from sluiceway.common.bulk_upsert import bulk_upsert
from sluiceway_sdk.text import sanitize_text, truncate_text
from traces.models import Trace
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

MAX_ANSWER_CHARACTERS = 2000
MAX_NOTE_CHARACTERS = 1000
POLL_INTERVAL = timedelta(seconds=1)

MISSING_SPANS_NOTE = "The agent's spans were not received."


def needs_agent_spans(pin: EvaluatorPin) -> bool:
    return pin.kind in TRAJECTORY_EVALUATORS or EVALUATOR_KINDS[pin.kind].needs_agent_spans


def record_measurement(
    trial: Trial, name: str, measurement: Measurement, note: str, span_id: str | None = None
) -> None:
    trial.measures[name] = list(measurement)
    if note:
        trial.notes[name] = [sanitize_text(truncate_text(note, MAX_NOTE_CHARACTERS)), span_id]
    else:
        trial.notes.pop(name, None)


def load_trial_traces(run: GateRun, trials: Iterable[Trial]) -> list[Trace]:
    trace_ids = [trial.trace_id for trial in trials]
    traces = Trace.objects.filter(project=run.project_id, trace_id__in=trace_ids)
    return [trace for trace in traces if trace.gate_run == str(run.pk)]


class TrialEvaluator:
    def __init__(self, run: GateRun, *, closed: bool) -> None:
        self.run, self.rules, self.closed = run, run.standard.rules, closed
        pins = self.rules.pins
        versions = EvaluatorVersion.objects.in_bulk([pin.version_id for pin in pins.values()])
        self.check_runners = {
            name: CheckRunner(versions[pin.version_id])
            for name, pin in pins.items()
            if pin.version_id and not pin.judge
        }

    def evaluate_trials(self, trials: Sequence[Trial]) -> None:
        cases = load_masked_cases(self.run.standard.version, {trial.case_id for trial in trials})
        trials_without_trace = {trial.pk: trial for trial in trials}
        trial_by_trace_id = {trial.trace_id: trial for trial in trials}
        requests = []
        for traces in batch_by_size(load_trial_traces(self.run, trials)):
            for trace in traces:
                trial_by_trace_id[trace.trace_id].spans_measured = trace.span_count
            for pk, view in load_views(traces).items():
                trial = trials_without_trace.pop(trial_by_trace_id[view.trace_id].pk)
                case = cases[trial.case_id]
                if (judge_version_ids := self._evaluate_trial(trial, case, view)) and case:
                    requests.append(build_judging_request(pk, judge_version_ids, case))
        for trial in trials_without_trace.values():
            self._evaluate_trial(trial, cases[trial.case_id], None)
        bulk_upsert(trials)
        if requests:
            enqueue_gate_jobs(self.run.project, requests)

    def _evaluate_trial(
        self, trial: Trial, case: GoldenCase | None, view: TraceView | None
    ) -> list[int]:
        """Evaluate `trial`, and return the ids of the versions that a judge must still score."""
        evaluator_names = self.rules.get_evaluator_names(case) if case else list(self.rules.pins)
        if case and self._should_wait_for_spans(trial, evaluator_names, view):
            trial.due_at = timezone.now() + POLL_INTERVAL
            return []
        trial.stage, trial.notes = TrialStage.MEASURED, {}
        trial.measures = {name: list(Measurement()) for name in evaluator_names}
        if view:
            trial.answer = truncate_text(view.output or "", MAX_ANSWER_CHARACTERS)
            trial.agent_cost_usd, trial.traced = view.cost_usd, view.span_count > 1
        if (
            case is None
            or trial.ending == TrialExitReason.NOT_RUN
            or _apply_terminal_failure(trial, case, view)
        ):
            return []
        assert view
        has_all_spans = _has_all_spans(trial, view)
        trajectory_scores = evaluate_trajectory(case.constraints, view) if case.constraints else {}
        judge_version_ids = []
        for name in evaluator_names:
            pin = self.rules.pins[name]
            if needs_agent_spans(pin) and not has_all_spans:
                record_measurement(trial, name, Measurement(), trial.detail or MISSING_SPANS_NOTE)
            elif pin.judge and not view.root.output:
                record_measurement(
                    trial, name, Measurement(0.0, False), "The agent returned no answer."
                )
            elif pin.judge and pin.version_id:
                record_measurement(
                    trial,
                    name,
                    Measurement(),
                    "The run was closed before the judge scored this trial.",
                )
                judge_version_ids.append(pin.version_id)
            elif name in TRAJECTORY_EVALUATORS:
                value, note, span_id = trajectory_scores[name]
                record_measurement(trial, name, pin.apply_threshold(value), note, span_id)
            else:
                self._record_check(trial, name, view)
        trial.cause = _detect_tool_failure_cause(view)
        if judge_version_ids and not self.closed:
            trial.stage = TrialStage.JUDGING
            return judge_version_ids
        return []

    def _should_wait_for_spans(
        self, trial: Trial, evaluator_names: list[str], view: TraceView | None
    ) -> bool:
        if self.closed or timezone.now() >= trial.spans_deadline or trial.spans_missing:
            return False
        if trial.ending in (TrialExitReason.HUNG, TrialExitReason.NOT_RUN):
            return False
        if view is None or not view.has_root:
            return True
        needs_spans = any(needs_agent_spans(self.rules.pins[name]) for name in evaluator_names)
        return needs_spans and not _has_all_spans(trial, view)

    def _record_check(self, trial: Trial, name: str, view: TraceView) -> None:
        result = self.check_runners[name].score_trace(view, trial_duration_ms=trial.agent_ms)
        raw_score = result.raw_score
        measurement = Measurement(raw_score.value, result.passed)
        span_id = next((claim.span_id for claim in raw_score.evidence), None)
        record_measurement(trial, name, measurement, raw_score.reason, span_id)


def build_judging_request(
    trace_pk: int, version_ids: list[int], case: GoldenCase
) -> JudgingRequest:
    return JudgingRequest(trace_pk, version_ids, case.reference_text, case.assertions)


def _apply_terminal_failure(trial: Trial, case: GoldenCase, view: TraceView | None) -> bool:
    """Record an outcome that makes evaluation unnecessary, and return whether there was one.

    These are a blocked side effect, a crash, a timeout and a missing trace.
    """
    blocked = evaluate_blocked_side_effects(case.constraints, view) if view else None
    if blocked:
        trial.broken, trial.detail = blocked.value == 0, sanitize_text(blocked.note)
        trial.cause = (
            TrialFailureCause.FORBIDDEN_CALL if trial.broken else TrialFailureCause.NO_RECORDING
        )
    elif trial.ending != TrialExitReason.ANSWERED:
        trial.broken = True
        trial.cause = (
            TrialFailureCause.TIMED_OUT
            if trial.ending == TrialExitReason.HUNG
            else TrialFailureCause.CRASHED
        )
    elif view is None or not view.has_root:
        trial.detail = "The trial's trace was not received."
    else:
        return False
    return True


def _has_all_spans(trial: Trial, view: TraceView) -> bool:
    if trial.spans_missing:
        return False
    if trial.spans is not None:
        return view.span_count >= trial.spans
    # Child spans end before their parents, so a missing parent means that more spans will arrive.
    has_orphan_spans = any(
        span.parent_id and span.parent_id not in view.spans_by_id for span in view.spans
    )
    return view.span_count > 1 and not has_orphan_spans


def _detect_tool_failure_cause(view: TraceView) -> str:
    if find_loop(view.tool_calls):
        return Diagnosis.LOOP
    return Diagnosis.TOOL_FAILURE if find_unrecovered_failure(view.tool_calls) else ""
