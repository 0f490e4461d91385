"""Estimate the cost of a gate run before it starts."""

from itertools import islice

from django.db.models import Avg

from evals.core.types import ContextPassage, JudgeInput
from evals.scoring.evaluators.engine import estimate_scoring_cost
from evals.scoring.evaluators.inputs import EvaluatorInput
from evals.scoring.models import EvaluatorVersion, Judge
from goldens.case_schema import GoldenCase
from goldens.gate.history import query_table_runs
from goldens.gate.runs import count_simulated_turns
from goldens.gate.simulated_user import estimate_turn_cost
from goldens.models import Standard
from goldens.set_queries import load_manifest, load_version_cases
from traces.models import Trace, TraceOrigin

CASE_SAMPLE_SIZE = 50
RECENT_TRACE_COUNT = 500
# Placeholders of typical length, for cases that have no source trace.
TYPICAL_ANSWER = "The order was delivered in March and can be returned within thirty days. " * 4
TYPICAL_PASSAGES = [TYPICAL_ANSWER * 4] * 4


def estimate_run_cost(standard: Standard) -> dict[str, float | None]:
    """Return the agent, judge and simulated user costs in USD. None means an unknown price."""
    trials_per_case = standard.rules.table.trials
    single_trial_costs = {
        "agent_usd": _estimate_agent_cost(standard),
        "judges_usd": _estimate_judge_cost(standard),
        "simulated_user_usd": _estimate_simulated_user_cost(standard),
    }
    return {name: cost and cost * trials_per_case for name, cost in single_trial_costs.items()}


def _estimate_agent_cost(standard: Standard) -> float | None:
    """Use the mean cost of the last run's trials, or else of recent production traces."""
    last_run = query_table_runs(standard.table_id).filter(verdict__isnull=False).first()
    cost_per_trial = (
        last_run.trials.aggregate(cost=Avg("agent_cost_usd"))["cost"] if last_run else None
    )
    if cost_per_trial is None:
        traces = Trace.objects.filter(project=standard.project_id, origin=TraceOrigin.PRODUCTION)
        recent = traces.order_by("-start_time").values("cost_usd")[:RECENT_TRACE_COUNT]
        cost_per_trial = recent.aggregate(cost=Avg("cost_usd"))["cost"]
    return None if cost_per_trial is None else cost_per_trial * standard.version.case_count


def _estimate_judge_cost(standard: Standard) -> float | None:
    rules, manifest = standard.rules, load_manifest(standard.version)
    version_ids = {name: pin.version_id for name, pin in rules.pins.items() if pin.judge}
    if not version_ids or not manifest:
        return 0.0
    versions = EvaluatorVersion.objects.select_related("judge").in_bulk(version_ids.values())
    sample = list(islice(manifest, 0, None, max(1, len(manifest) // CASE_SAMPLE_SIZE)))
    requests = [
        (versions[version_ids[name]], _build_typical_input(case))
        for case in load_version_cases(standard.version, sample).values()
        if case
        for name in rules.get_evaluator_names(case)
        if name in version_ids
    ]
    cost = estimate_scoring_cost(requests)
    return cost and cost * len(manifest) / len(sample)


def _build_typical_input(case: GoldenCase) -> EvaluatorInput:
    contexts = tuple(map(ContextPassage, case.origin.passages or TYPICAL_PASSAGES))
    judge_input = JudgeInput(case.question, TYPICAL_ANSWER, contexts, case.reference_text)
    return EvaluatorInput(judge_input, assertions=case.assertions)


def _estimate_simulated_user_cost(standard: Standard) -> float | None:
    if not (turn_count := count_simulated_turns(standard)):
        return 0.0
    judge = Judge.objects.filter(pk=standard.rules.user_judge_id or 0).first()
    cost_per_turn = estimate_turn_cost(judge) if judge else None
    return cost_per_turn and cost_per_turn * turn_count
