from django.conf import settings
from django.urls import reverse

from sluiceway.accounts.models import Project


def build_page_url(project: Project, route: str, *arguments: object) -> str:
    return settings.PUBLIC_URL + reverse(route, args=[project.slug, *arguments])


def build_case_path(project: Project, set_name: str, case_id: str) -> str:
    return reverse("goldens:case", args=[project.slug, set_name], query={"id": case_id})
