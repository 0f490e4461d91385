"""Approval or rejection of a relaxed standard by an admin."""

from django.core.exceptions import PermissionDenied
from django.db import transaction

from goldens.criteria.standards import load_pending_standard
from goldens.gate.impact_analysis import analyze_impact_on_blocked_runs
from goldens.models import Approval, CriteriaTable, Standard
from goldens.serialization import clean_reason
from sluiceway.accounts.access import Actor, Permission, get_project_users
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import ApiKey, Role
from sluiceway.common.errors import Conflict, InputError


def load_eligible_approvers(standard: Standard) -> list[str]:
    """Return the emails of the admins who may approve `standard`.

    These are the admins who are not its authors. If there are none, they are all admins but the
    latest author, or else the sole admin. A change made with an API key is attributed to the
    key's creator.
    """
    admins = [user.email for user in get_project_users(standard.project, Role.ADMIN)]
    keys = ApiKey.objects.filter(project=standard.project).select_related("created_by", "project")
    creator_by_key_label = {
        Actor.for_key(key).label: key.created_by.email for key in keys if key.created_by
    }
    authors = [creator_by_key_label.get(author, author) for author in standard.authors]
    uninvolved = [admin for admin in admins if admin not in authors]
    latest_author = next((author for author in authors if author in admins), None)
    return uninvolved or [admin for admin in admins if admin != latest_author] or admins


@transaction.atomic
def decide_proposal(actor: Actor, standard: Standard, *, grant: bool, reason: str = "") -> Approval:
    actor.require(Permission.APPROVE)
    table = CriteriaTable.objects.select_for_update(no_key=True).get(pk=standard.table_id)
    if load_pending_standard(table) != standard:
        raise Conflict(f"Proposal {standard.pk} is already decided, or a newer one replaced it.")
    if grant and actor.label not in load_eligible_approvers(standard):
        raise PermissionDenied("You proposed this change, so another admin must approve it.")
    reason = clean_reason(reason)
    if grant and not (reason or standard.reason):
        raise InputError("Approval requires a reason, because the proposal does not give one.")
    approval = Approval.objects.create(
        standard=standard,
        granted=grant,
        admin=actor.label,
        reason=reason,
        effects=analyze_impact_on_blocked_runs(standard),
    )
    action = "approved a looser standard" if grant else "rejected a looser standard"
    log_change(actor, action, standard, reason=reason or standard.reason, effects=approval.effects)
    return approval
