"""Project membership: invitations, roles and removal."""

from datetime import timedelta
from urllib.parse import urljoin

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import Invitation, Membership, Project, Role, User
from sluiceway.accounts.tokens import generate_token, hash_token
from sluiceway.common.errors import Conflict, InputError

INVITATION_LIFETIME = timedelta(days=7)


@transaction.atomic
def create_invitation(
    actor: Actor, *, email: str, role: str, request_url: str
) -> tuple[Invitation, str]:
    """Invite `email`, replacing any earlier invitation. Return the invitation and its link.

    Without a public URL, the link is based on `request_url`, which is known to be reachable.
    """
    _require_can_manage_roles(actor, role)
    email, token = email.strip().lower(), generate_token()
    if actor.rows(Membership).filter(user__email=email).exists():
        raise Conflict(f"{email} is already a member.")
    actor.rows(Invitation).filter(email=email).delete()
    invitation = Invitation.objects.create(
        project=actor.project,
        email=email,
        role=role,
        digest=hash_token(token),
        expires_at=timezone.now() + INVITATION_LIFETIME,
    )
    log_change(actor, "invited", email, role=role)
    return invitation, urljoin(settings.CONFIGURED_URL or request_url, f"/invitation/{token}")


@transaction.atomic
def withdraw_invitation(actor: Actor, invitation_id: int) -> None:
    actor.require(Permission.ADMIN)
    invitation = actor.get(Invitation, pk=invitation_id)
    invitation.delete()
    log_change(actor, "withdrew invitation", invitation.email)


def get_pending_invitations(**lookup: object) -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), **lookup).order_by("email")


def find_invitation(token: str) -> Invitation:
    if (
        invitation := get_pending_invitations(digest=hash_token(token))
        .select_related("project")
        .first()
    ):
        return invitation
    raise InputError("This invitation has been used, withdrawn or has expired. Ask for a new one.")


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    if user.email != invitation.email:
        raise InputError(f"This invitation is for {invitation.email}, and you are {user.email}.")
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise Conflict("This invitation has just been used or withdrawn.")
    Membership.objects.update_or_create(
        project=invitation.project, user=user, defaults={"role": invitation.role}
    )
    actor = Actor.for_user(user, invitation.project.slug)
    log_change(actor, "joined", user.email, role=invitation.role)


@transaction.atomic
def create_invited_user(invitation: Invitation, *, name: str, password: str) -> User:
    user = User.objects.create_user(invitation.email, password, name=name)
    accept_invitation(invitation, user)
    return user


@transaction.atomic
def set_role(actor: Actor, membership_id: int, role: str) -> Membership:
    membership = _lock_member(actor, membership_id, new_role=role)
    if membership.role != role:
        log_change(actor, "changed role", membership.user.email, before=membership.role, after=role)
        membership.role = role
        membership.save(update_fields=["role"])
    return membership


@transaction.atomic
def remove_member(actor: Actor, membership_id: int) -> None:
    membership = _lock_member(actor, membership_id, new_role=None)
    membership.delete()
    log_change(actor, "removed member", membership.user.email, role=membership.role)


def _require_can_manage_roles(actor: Actor, *roles: str | None) -> None:
    actor.require(Permission.ADMIN)
    # Otherwise an API key could create an admin account and use it to gain Permission.APPROVE.
    if Role.ADMIN in roles and not actor.has_permission(Permission.APPROVE):
        raise PermissionDenied("Only a signed-in admin may add or remove an admin.")


def _lock_member(actor: Actor, membership_id: int, new_role: str | None) -> Membership:
    # Lock the project so that two admins cannot demote each other concurrently.
    Project.objects.select_for_update(no_key=True).get(pk=actor.project.pk)
    membership = actor.get(Membership, pk=membership_id)
    _require_can_manage_roles(actor, membership.role, new_role)
    other_admins = actor.rows(Membership).filter(role=Role.ADMIN).exclude(pk=membership.pk)
    loses_admin = membership.role == Role.ADMIN and new_role != Role.ADMIN
    if loses_admin and not actor.is_instance_admin and not other_admins.exists():
        raise InputError("Make somebody else an admin first.")
    return membership
