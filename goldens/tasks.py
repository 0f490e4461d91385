from goldens.candidates import draft_candidates
from goldens.gate.state_machine import advance_open_runs
from sluiceway.common.periodic_tasks import periodic_task


@periodic_task(1)
def advance_gate_runs() -> None:
    advance_open_runs()


@periodic_task(30)
def refresh_candidates() -> None:
    draft_candidates()
