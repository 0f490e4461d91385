from typing import Any

from django import template

from evals.core.diagnosis import Diagnosis
from evals.triage.reviews import FAILURE_DIAGNOSES
from frontend.triage.review_views import build_panel_context

register = template.Library()


@register.inclusion_tag("triage/_review_panel.html", takes_context=True)
def review_panel(context: template.Context) -> dict[str, Any]:
    base_context = {name: context[name] for name in ("project", "can", "request")}
    return base_context | build_panel_context(context["actor"], context["trace"])


@register.simple_tag
def failure_diagnoses() -> tuple[Diagnosis, ...]:
    return FAILURE_DIAGNOSES
