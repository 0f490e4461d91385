"""The warnings that a report shows with its verdict, under the key `notices`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from evals.audit.agreement import TrustLevel as Trust
from goldens.criteria.pinned_criteria import PinnedCriteria
from goldens.criteria.standards import load_active_standard, load_pending_standard
from goldens.gate import history
from goldens.gate.results import UNTRACED_AGENT_WARNING, GateRunResults
from goldens.gate.trial_evaluation import needs_agent_spans
from goldens.models import Approval, GateRun, TrialExitReason
from sluiceway_sdk.formatting import format_count

MAX_LISTED_RELAXATIONS = 3


def build_warnings(
    run: GateRun,
    baseline_run: GateRun | None,
    run_results: GateRunResults,
    trust: Mapping[str, str],
) -> Iterator[str]:
    standard = run.standard
    yield from map(_format_approval_warning, _query_approvals_since(run, baseline_run))
    if proposal := load_pending_standard(standard.table):
        yield (
            f"{proposal} relaxes the standard and is pending approval, so this run used {standard}."
        )
    if (active := load_active_standard(standard.table)) != standard:
        yield f"The standard changed to {active} while this run was in progress."
    if changes := describe_evaluator_changes(run, baseline_run):
        yield (
            "The last release used different evaluator versions: "
            f"{'; '.join(changes.values())}. Those criteria are not compared, and this "
            "change alone can make a case appear regressed or fixed."
        )
    attempts = Counter(
        decision or "unfinished"
        for decision in history.query_earlier_attempts(run).values_list(
            "verdict__decision", flat=True
        )
    )
    if attempts:
        outcomes = ", ".join(f"{count} {decision}" for decision, count in attempts.items())
        subject = "of this release" if run.release else "since the last release"
        yield f"This is attempt {attempts.total() + 1} {subject}. Earlier attempts: {outcomes}."
    blocking = {c.evaluator for c in standard.rules.table.criteria if c.is_blocking}
    if unproven := [
        name for name, status in trust.items() if status == Trust.UNPROVEN and name in blocking
    ]:
        judge_names = ", ".join(f"{name} ({standard.rules.pins[name].judge})" for name in unproven)
        yield f"Unproven judges (too few audit labels to confirm their accuracy): {judge_names}."
    yield from _build_coverage_warnings(standard.rules, run_results)
    for other_run in history.query_blocked_runs_of_other_tables(run):
        yield (
            f"Other criteria on this golden set, {other_run.standard.criteria}, blocked "
            f"their latest run ({other_run.pk})."
        )
    if run.allow_side_effects:
        yield "Tools with side effects were executed, not replayed."


def _build_coverage_warnings(rules: PinnedCriteria, run_results: GateRunResults) -> Iterator[str]:
    """Yield warnings about the spans and cases that the verdict does not cover."""
    blocking = [criterion for criterion in rules.table.criteria if criterion.is_blocking]
    reads_spans = any(needs_agent_spans(rules.pins[c.evaluator]) for c in blocking)
    answered = [trial for trial in run_results.trials if trial.ending == TrialExitReason.ANSWERED]
    if reads_spans and answered and not any(trial.traced for trial in run_results.trials):
        yield UNTRACED_AGENT_WARNING
    ignored = [
        result
        for result in run_results.results
        if not any(map(result.counts_for_criterion, blocking))
    ]
    if ignored:
        cases = format_count(len({result.case_id for result in ignored}), "case")
        warning = f"No blocking criterion applies to {cases}."
        if broken_count := sum(result.broken for result in ignored):
            warning += (
                f" In those cases, {format_count(broken_count, 'trial')} crashed, timed "
                "out or made a forbidden call."
            )
        yield warning


def _query_approvals_since(run: GateRun, baseline_run: GateRun | None) -> Iterable[Approval]:
    """Return the approvals granted since `baseline_run`, including that of `run.standard`."""
    first_standard_id = min(baseline_run.standard_id + 1, run.standard_id) if baseline_run else 0
    return Approval.objects.filter(
        granted=True,
        standard__table=run.standard.table_id,
        standard__pk__range=(first_standard_id, run.standard_id),
    ).select_related("standard")


def _format_approval_warning(approval: Approval) -> str:
    changes = approval.standard.loosenings
    listed_changes = " ".join(changes[:MAX_LISTED_RELAXATIONS])
    if remaining := changes[MAX_LISTED_RELAXATIONS:]:
        listed_changes += f" And {len(remaining):,} more."
    reason = approval.standard.reason or approval.reason
    sentences = [
        f"The standard was relaxed on {approval.created_at:%Y-%m-%d}, approved by "
        f"{approval.admin} (“{reason}”).",
        listed_changes,
        *approval.effects,
    ]
    return " ".join(sentences)


def describe_evaluator_changes(run: GateRun, baseline_run: GateRun | None) -> dict[str, str]:
    """Describe, by name, each evaluator whose version differs from that in `baseline_run`."""
    baseline_pins = baseline_run.standard.rules.pins if baseline_run else {}
    return {
        name: f"{name} was {baseline_pins[name]}, and is now {pin}"
        for name, pin in run.standard.rules.pins.items()
        if name in baseline_pins and not baseline_pins[name].scores_like(pin)
    }
