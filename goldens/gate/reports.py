"""Build a run's report from its stored verdict, the current case text and current audit figures."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from evals.audit.blinding import load_hidden_trace_pks
from evals.audit.estimates import load_rate_correction
from evals.audit.item_sampling import audit_gate_run
from evals.audit.models import Item
from evals.core.statistics import WeightedRate
from goldens.criteria.pinned_criteria import PinnedCriteria
from goldens.criteria.schema import TRAJECTORY_EVALUATOR
from goldens.gate import causes
from goldens.gate.case_masking import load_masked_cases
from goldens.gate.decision import TrialCounts, TrialResult
from goldens.gate.history import query_earlier_attempts, query_runs
from goldens.gate.results import UNTRACED_AGENT_WARNING, build_trial_result, get_failure_cause
from goldens.links import build_page_url
from goldens.models import GateRun, Standard, Trial
from goldens.set_queries import filter_manifest, load_manifest, load_outlines
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import Conflict
from sluiceway_sdk.formatting import format_number
from traces.models import Trace

CASES_PER_PAGE = 25
MAX_LISTED_ATTEMPTS = 50
OUTCOMES_WORST_FIRST = (False, None, True)
HIDDEN_CASES_WARNING = "The cases are hidden from you until this run's audit items are labelled."

GateReport = dict[str, Any]


def serialize_standard(standard: Standard) -> dict[str, Any]:
    table, version = standard.rules.table, standard.version
    return {
        "criteria": table.name,
        "criteria_version": standard.criteria.number,
        "criteria_digest": standard.criteria.digest,
        "golden_set": version.golden_set.name,
        "golden_version": version.number,
        "golden_digest": version.digest,
        "cases": version.case_count,
        "trials": table.trials,
    }


def get_decision(run: GateRun) -> str | None:
    return run.verdict.decision if hasattr(run, "verdict") else None


def build_report(
    actor: Actor, run: GateRun, offset: int = 0, limit: int = CASES_PER_PAGE
) -> GateReport:
    """Build the report of `run`. `offset` and `limit` select the page of each case list."""
    if get_decision(run) is None:
        raise Conflict(f"Run {run.pk} has no verdict yet.")
    summary, case_lists = run.verdict.summary, run.verdict.case_lists
    hidden = should_hide_cases(actor, run)
    end = offset if hidden else offset + limit
    displayed_ids = {name: ids[offset:end] for name, ids in case_lists.items()}
    rows = _build_case_rows(run, {case_id for ids in displayed_ids.values() for case_id in ids})
    return {
        "decision": run.verdict.decision,
        "reasons": summary["reasons"],
        "notices": summary["notices"] + [HIDDEN_CASES_WARNING] * hidden,
        "run": run.pk,
        "release": run.release,
        "agent": run.agent,
        "url": build_page_url(run.project, "gate:report", run.pk),
        "started_at": run.started_at.isoformat(),
        "decided_at": run.verdict.decided_at.isoformat(),
        "standard": serialize_standard(run.standard),
        "criteria": [
            row | {"corrected": _load_corrected_rate(run, row)} for row in summary["criteria"]
        ],
        **{name: summary[name] for name in ("overall", "baseline", "diagnoses", "repairs", "cost")},
        "cases": {
            name: {"count": len(ids), "shown": [rows[case_id] for case_id in displayed_ids[name]]}
            for name, ids in case_lists.items()
        },
        "attempts": [
            {"run": other.pk, "decision": get_decision(other), "at": other.started_at.isoformat()}
            for other in query_earlier_attempts(run)[:MAX_LISTED_ATTEMPTS]
        ],
    }


def should_hide_cases(actor: Actor, run: GateRun) -> bool:
    """Return whether `actor` is a blind auditor of `run`.

    Even a list of failing cases would reveal the judge's verdicts.
    """
    audited_trace_pks = (
        actor.rows(Item).filter(gate_run=str(run.pk)).values_list("trace", flat=True)
    )
    return bool(load_hidden_trace_pks(actor, audited_trace_pks))


def _load_corrected_rate(run: GateRun, row: dict[str, Any]) -> dict[str, Any] | None:
    version_id = run.standard.rules.pins[row["evaluator"]].version_id
    if not row["judge"] or not (judged := WeightedRate.from_counts(*row["judged"])).count:
        return None
    estimate = load_rate_correction(run.project, version_id, judged, gate_run=str(run.pk))
    if estimate.corrected is None:
        return None
    # Crashed trials were not judged, so the audit's correction does not apply to them.
    judged_fraction = judged.count / (row["passed"] + row["failed"])
    rate, low, high = (
        judged_fraction * value
        for value in (estimate.corrected.value, *estimate.corrected.interval)
    )
    return {
        "rate": rate,
        "interval": [low, high],
        "labels": estimate.labels,
        "caveat": estimate.caveat,
    }


def _build_case_rows(run: GateRun, case_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    if not case_ids:
        return {}
    version, baseline = run.standard.version, run.verdict.summary["baseline"]
    outlines = load_outlines(version.golden_set, filter_manifest(load_manifest(version), case_ids))
    baseline_run = query_runs().get(pk=baseline["run"]) if baseline else None
    before = _summarize_cases(baseline_run, outlines) if baseline_run else {}
    after = _summarize_cases(run, outlines)
    return {
        case_id: {
            "id": case_id,
            "input": outline.get("question", "(redacted)"),
            "reference": outline.get("reference"),
            "before": before.get(case_id),
            "after": after.get(case_id),
        }
        for case_id, outline in outlines.items()
    }


def _summarize_cases(
    run: GateRun, outlines: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """Return the trial counts and the worst trial of each case in `outlines`."""
    rules, unproven = run.standard.rules, run.verdict.summary["unproven"]
    trials_by_case: dict[str, list[tuple[Trial, TrialResult]]] = defaultdict(list)
    for trial in run.trials.filter(case_id__in=outlines).order_by("number"):
        tags = outlines[trial.case_id].get("tags", ())
        trials_by_case[trial.case_id].append((trial, build_trial_result(trial, tags, unproven)))
    summaries = {}
    for case_id, trials in trials_by_case.items():
        outcomes = [result.get_outcome(rules.table.criteria) for _, result in trials]
        trial, result = trials[
            min(range(len(trials)), key=lambda index: OUTCOMES_WORST_FIRST.index(outcomes[index]))
        ]
        failed = result.get_failed_criteria(rules.table.criteria)
        cause = get_failure_cause(rules, trial, failed) if failed or result.broken else ""
        summaries[case_id] = TrialCounts.from_outcomes(outcomes)._asdict() | {
            "trials": len(trials),
            "answer": trial.answer,
            "trace_id": trial.trace_id,
            "diagnosis": cause and causes.format_cause_label(cause),
            "problems": list(_list_problems(rules, trial, result)),
        }
    return summaries


def _list_problems(
    rules: PinnedCriteria, trial: Trial, result: TrialResult
) -> Iterator[dict[str, Any]]:
    if trial.detail and not trial.notes:
        yield {"criterion": None, "text": trial.detail, "span_id": None}
        return
    for criterion in rules.table.criteria:
        if not criterion.is_blocking or not result.counts_for_criterion(criterion) or result.broken:
            continue
        measure = result.measures[criterion.evaluator]
        if measure.meets_criterion(criterion):
            continue
        note, span_id = trial.notes.get(criterion.evaluator, ("", None))
        if measure.value is None:
            is_discarded = trial.measures[criterion.evaluator][0] is not None
            note = f"not scored. {UNTRACED_AGENT_WARNING if is_discarded else note}"
        elif criterion.evaluator != TRAJECTORY_EVALUATOR or not note:
            bounds = rules.describe_bounds(criterion)
            note = (
                f"{criterion.evaluator} is {format_number(measure.value)}, but must be "
                f"{bounds}. {note}"
            )
        text = f"{criterion.name}: {note}".strip()
        yield {"criterion": criterion.name, "text": text, "span_id": span_id}


def sample_run_for_audit(actor: Actor, run: GateRun) -> int:
    """Sample the run's judge verdicts for the audit, and return the number of items.

    Experts see each item with its case's reference and assertions.
    """
    if get_decision(run) is None:
        raise Conflict(f"Run {run.pk} has no verdict yet.")
    cases = load_masked_cases(run.standard.version)
    case_id_by_trace_id = dict(run.trials.values_list("trace_id", "case_id"))
    traces = actor.rows(Trace).filter(gate_run=str(run.pk)).values_list("pk", "trace_id")
    expectations = {
        pk: (case.reference_text, case.assertions)
        for pk, trace_id in traces
        if (case := cases.get(case_id_by_trace_id.get(trace_id, "")))
    }
    return audit_gate_run(actor, str(run.pk), expectations=expectations)
