"""The operations that the gate runner calls: start a run, load cases, submit trials, close."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from goldens.criteria.standards import load_runnable_standard
from goldens.models import GateRun, OpenRun, Standard, Trial, TrialExitReason, TrialStage
from goldens.set_queries import load_cases, load_manifest
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError


@dataclass(frozen=True)
class TrialSubmission:
    case: str
    number: int
    trace_id: str
    ending: TrialExitReason
    detail: str = ""
    spans: int | None = None
    spans_missing: bool = False
    agent_ms: float = 0.0
    user_cost_usd: float | None = 0.0


@transaction.atomic
def start_run(
    actor: Actor,
    criteria: str,
    release: str = "",
    agent: str = "",
    allow_side_effects: bool = False,
) -> GateRun:
    actor.require(Permission.RUN_GATE)
    standard = load_runnable_standard(actor, criteria)
    if standard.rules.user_judge_id is None and count_simulated_turns(standard):
        raise InputError(
            f"{standard.version} has cases with a simulated user, but the criteria name no judge "
            "for it. Add `simulated_user: JUDGE` to the criteria, and freeze them again."
        )
    run = GateRun.objects.create(
        project=actor.project,
        standard=standard,
        release=release,
        agent=agent,
        allow_side_effects=allow_side_effects,
        trial_count=standard.version.case_count * standard.rules.table.trials,
        started_by=actor.label,
    )
    OpenRun.objects.create(run=run)
    # Redacted cases cannot be run. They are unscored until a new version removes them.
    manifest = load_manifest(standard.version)
    redacted = standard.version.golden_set.texts.filter(body="").values_list("case_id", "digest")
    Trial.objects.bulk_create(
        Trial(
            run=run,
            case_id=case_id,
            number=number,
            ending=TrialExitReason.NOT_RUN,
            detail="The case was redacted.",
        )
        for case_id, digest in redacted
        if manifest.get(case_id) == digest
        for number in range(1, standard.rules.table.trials + 1)
    )
    return run


def count_simulated_turns(standard: Standard) -> int:
    """Return the maximum number of simulated user messages in one trial of every case."""
    manifest = load_manifest(standard.version)
    texts = standard.version.golden_set.texts.filter(outline__simulated_turns__gt=0)
    rows = texts.values_list("case_id", "digest", "outline__simulated_turns")
    return sum(turns - 1 for case_id, digest, turns in rows if manifest.get(case_id) == digest)


def load_runner_cases(run: GateRun) -> Iterator[dict[str, Any]]:
    """Yield the cases of `run` without references and constraints, which the agent never needs."""
    version = run.standard.version
    for _, case in load_cases(version.golden_set, load_manifest(version)):
        if case:
            runner_fields = {"id", "input", "history", "follow_ups", "tool_results"}
            yield case.model_dump(include=runner_fields) | {"simulated_turns": case.simulated_turns}


def record_heartbeat(actor: Actor, run: GateRun) -> None:
    """Update the run's `heard_at`, or raise `Conflict` if it is closed.

    Inside a transaction, the row lock also prevents the run from closing.
    """
    actor.require(Permission.RUN_GATE)
    if actor.label != run.started_by:
        raise PermissionDenied(f"Only the API key that started run {run.pk} may submit to it.")
    if not OpenRun.objects.filter(run=run, closed=False).update(heard_at=timezone.now()):
        raise Conflict(f"Run {run.pk} is closed.")


@transaction.atomic
def add_trials(
    actor: Actor,
    run: GateRun,
    trials: Sequence[TrialSubmission],
    settle_seconds: float = 0,
    wait_seconds: float = 15,
    unseen: str = "",
) -> None:
    """Store `trials`. A duplicate submission is ignored, so a trial cannot be retried.

    `unseen` describes untracked work that may belong to any trial. If it is set, the traces of
    all trials are treated as incomplete.
    """
    if unseen:  # Lock in the workers' order, so that none evaluates these trials concurrently.
        GateRun.objects.select_for_update(no_key=True).get(pk=run.pk)
    manifest, trials_per_case = load_manifest(run.standard.version), run.standard.rules.table.trials
    for trial in trials:
        if trial.case not in manifest or not 1 <= trial.number <= trials_per_case:
            raise InputError(
                f"Run {run.pk} has no trial {trial.number} of case {trial.case!r}. The case must "
                f"be in {run.standard.version}, and the number from 1 to {trials_per_case}."
            )
    try:
        record_heartbeat(actor, run)
    except Conflict:
        # If the response to the last batch was lost, its retry may arrive after the verdict.
        submitted_trace_ids = {trial.trace_id for trial in trials}
        if run.trials.filter(trace_id__in=submitted_trace_ids).count() < len(submitted_trace_ids):
            raise
        return
    due_at = timezone.now() + timedelta(seconds=settle_seconds)
    rows = (
        Trial(
            run=run,
            case_id=trial.case,
            number=trial.number,
            trace_id=trial.trace_id,
            ending=trial.ending,
            detail=trial.detail,
            spans=trial.spans,
            spans_missing=trial.spans_missing,
            agent_ms=trial.agent_ms,
            user_cost_usd=trial.user_cost_usd,
            due_at=due_at,
            spans_deadline=due_at + timedelta(seconds=wait_seconds),
        )
        for trial in trials
    )
    Trial.objects.bulk_create(rows, ignore_conflicts=True)
    if unseen:
        complete_trials = run.trials.filter(
            ending=TrialExitReason.ANSWERED, broken=False, spans_missing=False
        )
        complete_trials.update(spans_missing=True, detail=unseen, stage=TrialStage.AWAITING_SPANS)


def count_measured_trials(run: GateRun) -> int:
    return run.trials.filter(stage=TrialStage.MEASURED).count()


def close_run(actor: Actor, run: GateRun) -> None:
    """Close `run`. Trials that are missing or not yet evaluated count as unscored."""
    actor.require(Permission.RUN_GATE)
    OpenRun.objects.filter(run=run).update(closed=True)
