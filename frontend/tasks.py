from frontend.accounts.demo import seed_demo_if_pending
from frontend.operations.status import HEARTBEAT_INTERVAL_SECONDS, record_heartbeat
from sluiceway.common.periodic_tasks import periodic_task


@periodic_task(HEARTBEAT_INTERVAL_SECONDS)
def record_worker_heartbeat() -> None:
    record_heartbeat("worker")


@periodic_task(HEARTBEAT_INTERVAL_SECONDS, queue="judge")
def record_judge_heartbeat() -> None:
    record_heartbeat("judge")


@periodic_task(3)
def load_demo() -> None:
    seed_demo_if_pending()
