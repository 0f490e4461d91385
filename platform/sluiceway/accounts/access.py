"""Per-project authorization. Pages, the API and commands all check permissions through `Actor`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from django.core.exceptions import PermissionDenied
from django.db.models import Model, OuterRef, Q, QuerySet, Subquery
from django.http import Http404

from sluiceway.accounts.models import ApiKey, Membership, Project, Role, Scope, User


class Permission(StrEnum):
    INGEST = "send traces"
    READ = "read traces and scores"
    READ_STANDARD = "read golden sets, criteria and gate reports"
    REVIEW = "triage failures"
    AUDIT = "label audit items"
    EDIT_STANDARD = "change golden sets and criteria"
    RUN_GATE = "run the gate"
    MONITOR = "read the service's status"
    ADMIN = "change the project's settings"
    APPROVE = "approve a relaxed standard"


_READ_PERMISSIONS = frozenset({Permission.READ, Permission.READ_STANDARD, Permission.MONITOR})

ROLE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.VIEWER: _READ_PERMISSIONS,
    Role.REVIEWER: _READ_PERMISSIONS
    | {Permission.REVIEW, Permission.EDIT_STANDARD, Permission.RUN_GATE},
    Role.EXPERT: _READ_PERMISSIONS | {Permission.AUDIT},
    Role.ADMIN: frozenset(Permission),
}
SCOPE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Scope.INGEST: frozenset({Permission.INGEST}),
    Scope.GATE: frozenset({Permission.INGEST, Permission.READ_STANDARD, Permission.RUN_GATE}),
    Scope.METRICS: frozenset({Permission.MONITOR}),
    Scope.FULL: frozenset(Permission) - {Permission.APPROVE},
}


@dataclass(frozen=True)
class Actor:
    """A signed-in user, an API key or the server's operator, acting in one project."""

    project: Project
    permissions: frozenset[Permission]
    label: str
    user: User | None = None
    role: str | None = None
    key: ApiKey | None = None

    @classmethod
    def for_user(cls, user: User, slug: str) -> Self:
        """Return `user`'s actor in project `slug`. Non-members get 404, as if it did not exist."""
        user_role = Membership.objects.filter(project=OuterRef("pk"), user=user).values("role")
        project = Project.objects.annotate(role=Subquery(user_role)).filter(slug=slug).first()
        role = Role.ADMIN if user.is_superuser else project and project.role
        if project is None or not role:
            raise Http404("There is no such project.")
        return cls(project, ROLE_PERMISSIONS[role], user.email, user=user, role=role)

    @classmethod
    def for_key(cls, key: ApiKey) -> Self:
        return cls(
            key.project, SCOPE_PERMISSIONS[key.scope], f"key {key.name} ({key.hint})", key=key
        )

    @classmethod
    def for_operator(cls, project: Project, label: str = "command line") -> Self:
        """Return the actor for server commands and tasks, with the permissions of a full key."""
        return cls(project, SCOPE_PERMISSIONS[Scope.FULL], label)

    @property
    def is_instance_admin(self) -> bool:
        return self.user is not None and self.user.is_superuser

    def has_permission(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.has_permission(permission):
            actor_description = (
                f"A key of scope {self.key.scope}"
                if self.key
                else f"The {self.role or 'operator'} role"
            )
            scopes = [
                str(name) for name, allowed in SCOPE_PERMISSIONS.items() if permission in allowed
            ]
            hint = f" Use a key of scope {' or '.join(scopes)}." if self.key and scopes else ""
            raise PermissionDenied(f"{actor_description} may not {permission}.{hint}")

    def rows[Row: Model](self, source: type[Row] | QuerySet[Row]) -> QuerySet[Row]:
        rows = source if isinstance(source, QuerySet) else source._default_manager.all()
        return rows.filter(project=self.project)

    def get[Row: Model](self, source: type[Row] | QuerySet[Row], /, **lookup: Any) -> Row:
        """Fetch one of this project's rows, or raise 404."""
        rows = self.rows(source)
        try:
            return rows.get(**lookup)
        except rows.model.DoesNotExist:  # type: ignore[attr-defined]
            raise Http404(f"There is no such {rows.model._meta.verbose_name}.") from None


def get_user_projects(user: User) -> QuerySet[Project]:
    projects = (
        Project.objects.all()
        if user.is_superuser
        else Project.objects.filter(memberships__user=user)
    )
    return projects.order_by("name")


def get_project_users(project: Project, *roles: Role) -> QuerySet[User]:
    """Return the active users with one of `roles` (default: any). Instance admins are admins."""
    roles = roles or tuple(Role)
    has_role = Q(pk__in=project.memberships.filter(role__in=roles).values("user"))
    if Role.ADMIN in roles:
        has_role |= Q(is_superuser=True)
    return User.objects.filter(has_role, is_active=True).order_by("email")
