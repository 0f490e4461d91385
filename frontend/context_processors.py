"""Template context for every page: navigation, the project switcher and the user's permissions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from sluiceway.accounts.access import Actor, Permission, get_user_projects


@dataclass(frozen=True)
class NavigationItem:
    label: str
    url_name: str
    icon: str = ""
    permission: Permission = Permission.READ


NAVIGATION = {
    "Monitoring": [
        NavigationItem("Overview", "dashboards:overview", "overview"),
        NavigationItem("Traces", "traces:list", "traces"),
        NavigationItem("Triage", "triage:inbox", "inbox"),
    ],
    "Release": [
        NavigationItem("Golden sets", "goldens:sets", "star"),
        NavigationItem("Gate", "gate:runs", "gate"),
    ],
    "Evaluation": [
        NavigationItem("Audit", "audit:report", "audit"),
        NavigationItem("Evaluators", "evaluators:list", "scale"),
        NavigationItem("Bias lab", "bias:lab", "flask"),
    ],
    "Settings": [
        NavigationItem("Alerts", "alerts:settings", "bell", Permission.ADMIN),
        NavigationItem("Data", "data:settings", "database", Permission.ADMIN),
        NavigationItem("Team and keys", "team:members", "people", Permission.ADMIN),
        NavigationItem("Status", "operations:status", "pulse"),
    ],
}


def build_layout_context(request: HttpRequest) -> dict[str, Any]:
    base_context = {
        "time_zone": timezone.get_current_timezone_name(),
        "email_configured": settings.EMAIL_CONFIGURED,
    }
    actor: Actor | None = vars(request).get("actor")
    if actor is None or actor.user is None:
        return base_context
    namespace = request.resolver_match.namespace if request.resolver_match else ""
    return base_context | {
        "actor": actor,
        "project": actor.project,
        "can": {permission.name.lower(): True for permission in actor.permissions},
        # Callables are evaluated lazily, so a fragment without the layout runs no query for them.
        "navigation": partial(_build_navigation, actor, namespace),
        "own_projects": partial(get_user_projects, actor.user),
        "demo": get_user_projects(actor.user).filter(slug="demo").first,
    }


def _build_navigation(actor: Actor, namespace: str) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for heading, items in NAVIGATION.items():
        for item in items:
            if actor.has_permission(item.permission):
                href = reverse(item.url_name, args=[actor.project.slug])
                is_current = item.url_name.startswith(f"{namespace}:")
                link = {"label": item.label, "icon": item.icon, "href": href, "current": is_current}
                groups.setdefault(heading, []).append(link)
    return groups
