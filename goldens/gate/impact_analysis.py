"""Re-evaluate blocked runs under a proposed standard, to show the approver its impact."""

from collections.abc import Iterator, Mapping

from evals.core.types import Metric
from evals.scoring.evaluators.kinds import ASSERTIONS
from goldens.case_schema import GoldenCase, get_changed_fields
from goldens.criteria.pinned_criteria import EvaluatorPin, Measurement, PinnedCriteria
from goldens.criteria.relaxation import TASK_FIELD_LABELS
from goldens.criteria.schema import TRAJECTORY_EVALUATORS
from goldens.gate import history
from goldens.gate.case_masking import load_masked_cases
from goldens.gate.decision import GateDecision, TrialResult, decide_release
from goldens.gate.results import load_run_results
from goldens.gate.trial_evaluation import load_trial_traces
from goldens.models import GateRun, GoldenVersion, Standard, Trial, TrialExitReason
from goldens.set_queries import load_manifest, load_version_cases
from goldens.trajectories.evaluators import evaluate_trajectory
from traces.queries import batch_by_size, load_views

MAX_ANALYZED_RUNS = 5
# Editing these fields changes how a trial is evaluated, but not the agent's behaviour.
EXPECTATION_FIELDS = {"reference", "assertions", "trajectory"}


def analyze_impact_on_blocked_runs(proposal: Standard) -> list[str]:
    if not any(criterion.is_blocking for criterion in proposal.rules.table.criteria):
        return []
    table_id = (proposal.replaces or proposal).table_id
    released_run = history.load_last_released_run(table_id)
    blocked = history.query_blocked_runs_since(table_id, released_run)[:MAX_ANALYZED_RUNS]
    cases = load_version_cases(proposal.version) if blocked else {}
    effects = []
    for run in blocked:
        baselines = history.load_baseline_case_sets(proposal, released_run, run)
        verdict = decide_release(
            proposal.rules.table.criteria,
            _recompute_results(run, proposal, cases),
            baselines=baselines,
        )
        name = f"blocked run {run.pk}" + (f" ({run.release})" if run.release else "")
        if verdict.decision is GateDecision.RELEASE:
            effects.append(f"With this change, {name} would have been released.")
        elif verdict.decision is GateDecision.INCONCLUSIVE:
            effects.append(
                f"With this change, {name} might have been released: what blocked it no "
                "longer counts."
            )
    return effects


def _recompute_results(
    run: GateRun, proposal: Standard, cases: Mapping[str, GoldenCase | None]
) -> list[TrialResult]:
    """Return `run`'s results under `proposal`. Whatever needs a new run or judge is unscored."""
    rules = proposal.rules
    edits = _load_edited_fields(run.standard.version, proposal.version, cases)
    run_results = load_run_results(run)
    retained_trials = [
        (trial, result)
        for trial, result in zip(run_results.trials, run_results.results, strict=True)
        if trial.case_id in cases and trial.number <= rules.table.trials
    ]
    trials_to_rematch = [
        trial for trial, _ in retained_trials if edits.get(trial.case_id) == {"trajectory"}
    ]
    trajectory_measures = dict(_rematch_trajectories(run, trials_to_rematch, proposal.version))
    results = []
    for trial, result in retained_trials:
        edited_fields = edits.get(trial.case_id, set())
        valid_measures = {
            name: measure
            for name, measure in result.measures.items()
            if rules.pins.get(name) == run.standard.rules.pins[name]
            and not _invalidates_measurement(edited_fields, rules.pins[name])
        }
        valid_measures |= trajectory_measures.get(trial.pk, {})
        crashed = trial.ending != TrialExitReason.ANSWERED and edited_fields <= EXPECTATION_FIELDS
        broken = result.broken and (crashed or not edited_fields)
        results.append(
            _build_result(rules, trial.case_id, cases[trial.case_id], valid_measures, broken)
        )
    added_case_ids = cases.keys() - {trial.case_id for trial, _ in retained_trials}
    return results + [
        _build_result(rules, case_id, cases[case_id], {}, False) for case_id in added_case_ids
    ]


def _load_edited_fields(
    old: GoldenVersion, new: GoldenVersion, cases: Mapping[str, GoldenCase | None]
) -> dict[str, set[str]]:
    """Return, per case id, the changed fields that can affect a measurement."""
    old_manifest, new_manifest = load_manifest(old), load_manifest(new)
    old_cases = load_version_cases(
        old,
        [case_id for case_id in new_manifest if old_manifest.get(case_id) != new_manifest[case_id]],
    )
    edits = {}
    for case_id, before in old_cases.items():
        after = cases[case_id]
        fields = get_changed_fields(before, after) if before and after else ["input"]
        edits[case_id] = set(fields) & {*EXPECTATION_FIELDS, *TASK_FIELD_LABELS, "tool_results"}
    return edits


def _invalidates_measurement(edited_fields: set[str], pin: EvaluatorPin) -> bool:
    if not edited_fields <= EXPECTATION_FIELDS:
        return True
    if pin.kind in TRAJECTORY_EVALUATORS:
        return "trajectory" in edited_fields
    input_fields = {pin.needs, "reference" if pin.kind == Metric.CONTEXT_RECALL else ""}
    return bool(edited_fields & input_fields) or (
        pin.kind == ASSERTIONS and "assertions" in edited_fields
    )


def _rematch_trajectories(
    run: GateRun, trials: list[Trial], version: GoldenVersion
) -> Iterator[tuple[int, dict[str, Measurement]]]:
    cases = load_masked_cases(version, {trial.case_id for trial in trials}) if trials else {}
    trial_by_trace_id = {trial.trace_id: trial for trial in trials if trial.traced}
    for traces in batch_by_size(load_trial_traces(run, trial_by_trace_id.values())):
        for view in load_views(traces).values():
            trial = trial_by_trace_id[view.trace_id]
            if case := cases[trial.case_id]:
                scores = evaluate_trajectory(case.constraints, view).items()
                yield (
                    trial.pk,
                    {
                        name: EvaluatorPin(name).apply_threshold(score.value)
                        for name, score in scores
                    },
                )


def _build_result(
    rules: PinnedCriteria,
    case_id: str,
    case: GoldenCase | None,
    valid_measures: Mapping[str, Measurement],
    broken: bool,
) -> TrialResult:
    names = rules.get_evaluator_names(case) if case else rules.pins
    measures = {name: valid_measures.get(name, Measurement()) for name in names}
    return TrialResult(case_id, measures, case.tags if case else (), broken)
