from evals.scoring.pipeline.outboxes import drain_outbox
from evals.trends.aggregation import aggregate_pending_batch
from evals.trends.models import Uncounted
from sluiceway.common.periodic_tasks import periodic_task


@periodic_task(2)
def aggregate_trends() -> None:
    drain_outbox(Uncounted, aggregate_pending_batch, "Aggregating trends")
