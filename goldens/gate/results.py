"""Load a run's stored trials as the `TrialResult`s that the decision rules take."""

from collections.abc import Collection
from dataclasses import dataclass

from goldens.criteria.pinned_criteria import Measurement, PinnedCriteria
from goldens.criteria.schema import TRAJECTORY_EVALUATORS, Criterion
from goldens.gate.causes import classify_failure
from goldens.gate.decision import TrialResult
from goldens.gate.trial_evaluation import needs_agent_spans
from goldens.models import GateRun, GoldenVersion, Trial
from goldens.set_queries import load_manifest

UNTRACED_AGENT_WARNING = (
    "The agent emitted no spans in any trial, so its steps cannot be checked. Instrument "
    "it and its tools, for example with the SDK's @agent and @tool."
)


@dataclass(frozen=True)
class GateRunResults:
    trials: list[Trial]
    results: list[TrialResult]
    # Evaluators whose passes are treated as unscored, because the agent emitted no spans.
    unproven_evaluators: list[str]


def load_case_tags(version: GoldenVersion) -> dict[str, list[str]]:
    manifest = load_manifest(version)
    tagged = version.golden_set.texts.filter(outline__tags__0__isnull=False)
    rows = tagged.values_list("case_id", "digest", "outline__tags")
    return {case_id: tags for case_id, digest, tags in rows if manifest.get(case_id) == digest}


def load_run_results(run: GateRun) -> GateRunResults:
    rules, tags = run.standard.rules, load_case_tags(run.standard.version)
    trials = list(run.trials.defer("answer", "detail", "notes").order_by("pk"))
    unproven = (
        [] if any(trial.traced for trial in trials) else _find_unproven_evaluators(rules, trials)
    )
    results = [build_trial_result(trial, tags.get(trial.case_id, ()), unproven) for trial in trials]
    return GateRunResults(trials, results, unproven)


def _find_unproven_evaluators(rules: PinnedCriteria, trials: list[Trial]) -> list[str]:
    """Return the deterministic evaluators that need agent spans and passed some trial.

    An agent without spans cannot be seen to violate a constraint, so these passes prove nothing.
    """
    return [
        name
        for name, pin in rules.pins.items()
        if needs_agent_spans(pin)
        and not pin.judge
        and any(Measurement(*trial.measures.get(name, ())).passed for trial in trials)
    ]


def build_trial_result(
    trial: Trial, tags: Collection[str], unproven: Collection[str]
) -> TrialResult:
    measures = {
        name: Measurement() if passed and name in unproven else Measurement(value, passed)
        for name, (value, passed) in trial.measures.items()
    }
    return TrialResult(trial.case_id, measures, tags, trial.broken)


def get_failure_cause(rules: PinnedCriteria, trial: Trial, failed_criteria: list[Criterion]) -> str:
    failed_trajectory = any(
        criterion.evaluator in TRAJECTORY_EVALUATORS for criterion in failed_criteria
    )
    failed_only_limits = all(
        rules.pins[criterion.evaluator].lower_is_better for criterion in failed_criteria
    )
    return classify_failure(trial.cause, failed_trajectory, failed_only_limits)
