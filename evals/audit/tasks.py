from django.utils import timezone

from evals.audit.item_sampling import sample_pending_verdicts
from evals.audit.models import Item, ItemState, Notice, Replay
from evals.audit.replays import ReplayExecutor
from evals.scoring.actions import judge_runs
from evals.scoring.pipeline.outboxes import drain_outbox
from sluiceway.common.periodic_tasks import periodic_task


@periodic_task(2)
def sample_audit_items() -> None:
    drain_outbox(Notice, sample_pending_verdicts, "Sampling audit items")


@periodic_task(2, queue="judge")
def advance_replays() -> None:
    judge_runs.advance_next_run(Replay, ReplayExecutor)


@periodic_task(3600)
def withdraw_abandoned_items() -> None:
    Item.objects.filter(state=ItemState.OPEN, keep_until__lt=timezone.now()).withdraw_items()
