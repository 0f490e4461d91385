from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.text import slugify

from sluiceway.accounts.access import Actor
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import Project, User
from sluiceway.common.errors import Conflict, InputError

MAX_NAME_LENGTH = 100


def _build_slug(name: str) -> str:
    slug = slugify(name, allow_unicode=True)
    if not slug or max(len(name), len(slug)) > MAX_NAME_LENGTH:
        raise InputError(
            f"A project name must contain a letter or digit and have at most {MAX_NAME_LENGTH} "
            "characters."
        )
    return slug


def ensure_project(name: str) -> Project:
    """Get or create the project called `name`, ignoring case."""
    name = name.strip()
    project, _ = Project.objects.get_or_create(slug=_build_slug(name), defaults={"name": name})
    if name.casefold() not in (project.name.casefold(), project.slug):
        raise Conflict(f"The name {name!r} has the same slug as the project {project.name!r}.")
    return project


@transaction.atomic
def create_project(admin: User, name: str) -> Project:
    if not admin.is_superuser:
        raise PermissionDenied("Only an instance admin may create a project.")
    if Project.objects.filter(slug=_build_slug(name)).exists():
        raise Conflict(f"There is already a project named {name!r}.")
    project = ensure_project(name)
    log_change(Actor.for_user(admin, project.slug), "created project", project.name)
    return project
