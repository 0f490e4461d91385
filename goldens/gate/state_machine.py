"""The state machine of open gate runs. Each step is idempotent, and any worker may run it."""

import logging
from datetime import timedelta
from itertools import batched

from django.db import transaction
from django.utils import timezone

from goldens.gate.finalization import finalize_run
from goldens.gate.history import query_runs
from goldens.gate.score_collection import collect_scores
from goldens.gate.trial_evaluation import TrialEvaluator
from goldens.models import GateRun, OpenRun, Trial, TrialExitReason, TrialStage
from goldens.set_queries import load_manifest
from traces.models import Trace

TRIAL_BATCH_SIZE = 400
HEARTBEAT_TIMEOUT = timedelta(minutes=10)

logger = logging.getLogger(__name__)


def advance_open_runs() -> None:
    for run in query_runs().filter(pk__in=OpenRun.objects.values("run")).order_by("pk"):
        try:
            while advance_run(run):
                pass
        except Exception:  # An error in one run must not block the others.
            logger.exception("Gate run %s could not be advanced", run.pk)


@transaction.atomic
def advance_run(run: GateRun) -> bool:
    """Run one step of `run`, and return whether another step can run immediately."""
    locked_run = GateRun.objects.filter(pk=run.pk).select_for_update(no_key=True, skip_locked=True)
    if not locked_run.values("pk") or not (open_run := OpenRun.objects.filter(run=run).first()):
        return False
    now = timezone.now()
    pending = run.trials.exclude(stage=TrialStage.MEASURED)
    due = (pending if open_run.closed else pending.filter(due_at__lte=now)).order_by("due_at")
    if trials := list(due.filter(stage=TrialStage.AWAITING_SPANS)[:TRIAL_BATCH_SIZE]):
        TrialEvaluator(run, closed=open_run.closed).evaluate_trials(trials)
    elif trials := list(
        due.filter(stage__in=[TrialStage.JUDGING, TrialStage.DIAGNOSING])[:TRIAL_BATCH_SIZE]
    ):
        collect_scores(run, trials, closed=open_run.closed)
        # Judge jobs run in order, so if none of this batch is done, wait for the next poll.
        return any(trial.stage == TrialStage.MEASURED for trial in trials)
    elif run.trials.count() < run.trial_count:
        if not open_run.closed:
            timed_out = OpenRun.objects.filter(run=run, heard_at__lt=now - HEARTBEAT_TIMEOUT)
            return bool(timed_out.update(closed=True))
        _add_missing_trials(run)
    elif not pending.exists():
        if _requeue_trials_with_new_spans(run):
            return True
        finalize_run(run)
        open_run.delete()
        return False
    return bool(trials) or open_run.closed


def _requeue_trials_with_new_spans(run: GateRun) -> int:
    """Requeue the trials whose traces gained spans after evaluation, and return their count.

    Calls that an agent makes after its answer count too, however early the trial was evaluated.
    """
    # Join in Python: Postgres has no statistics on a run's new rows, and picks a quadratic plan.
    traces = Trace.objects.filter(project=run.project_id, gate_run=str(run.pk))
    span_counts = dict(traces.values_list("trace_id", "span_count"))
    measured = run.trials.values_list("pk", "trace_id", "spans_measured")
    stale_pks = [pk for pk, trace_id, count in measured if span_counts.get(trace_id, 0) > count]
    return Trial.objects.filter(pk__in=stale_pks).update(stage=TrialStage.AWAITING_SPANS)


def _add_missing_trials(run: GateRun) -> None:
    standard = run.standard
    missing = (
        Trial(
            run=run,
            case_id=case_id,
            number=number,
            ending=TrialExitReason.NOT_RUN,
            detail="The trial never ran.",
        )
        for case_id in load_manifest(standard.version)
        for number in range(1, standard.rules.table.trials + 1)
    )
    for batch in batched(missing, TRIAL_BATCH_SIZE, strict=False):
        Trial.objects.bulk_create(batch, ignore_conflicts=True)
