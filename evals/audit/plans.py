"""Audit plans: the sampling rate, daily cap and overlap for each evaluator."""

from django.db import transaction

from evals.audit.models import Plan
from evals.scoring.models import Evaluator
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from sluiceway.common.locks import acquire_project_lock

MAX_DAILY_CAP = 1_000_000


def load_plans(project_id: int) -> dict[int | None, Plan]:
    """Return plans by evaluator id. The key None, the project's default, is always present."""
    stored_plans = Plan.objects.filter(project=project_id).select_related("evaluator")
    return {None: Plan(project_id=project_id)} | {plan.evaluator_id: plan for plan in stored_plans}


def lock_audit(project_id: int) -> None:
    """Take the transaction-level lock that serialises sampling and erasure of a project's items."""
    acquire_project_lock("audit", project_id)


@transaction.atomic
def set_plan(
    actor: Actor,
    evaluator: Evaluator | None = None,
    *,
    rate: float,
    daily_cap: int | None = None,
    overlap: float = 0.1,
) -> Plan:
    """Set the plan for future verdicts. Existing items keep their sampling probability."""
    actor.require(Permission.ADMIN)
    if not (rate == 0 or 0.0001 <= rate <= 1):
        raise InputError(f"The rate must be 0, or from 0.01% to 100%; got {rate * 100:g}%.")
    if not 0 <= overlap <= 1:
        raise InputError(f"The overlap must be from 0% to 100%; got {overlap * 100:g}%.")
    if daily_cap is not None and not 1 <= daily_cap <= MAX_DAILY_CAP:
        raise InputError(f"The daily cap must be from 1 to {MAX_DAILY_CAP:,}; got {daily_cap:,}.")
    if evaluator and evaluator.current and evaluator.current.is_deterministic:
        raise InputError(f"Evaluator {evaluator} is deterministic, so it has no judge to audit.")
    values = {"rate": rate, "daily_cap": daily_cap, "overlap": overlap}
    plan, _ = Plan.objects.update_or_create(
        project=actor.project, evaluator=evaluator, defaults=values
    )
    log_change(actor, "set the audit plan", evaluator or actor.project, **values)
    return plan


@transaction.atomic
def delete_evaluator_plan(actor: Actor, evaluator: Evaluator) -> None:
    actor.require(Permission.ADMIN)
    if actor.rows(Plan).filter(evaluator=evaluator).delete()[0]:
        log_change(actor, "removed the audit plan", evaluator)
