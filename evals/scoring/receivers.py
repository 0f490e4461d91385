"""Handlers for project creation and trace erasure."""

from typing import Any

from django.db.models import Q
from django.db.models.signals import post_save
from django.dispatch import receiver

from evals.scoring.models import Assessment, CachedReply, Job, Reference, Score
from sluiceway.accounts.models import Project
from traces.erasure import Erasure, register_erasure_handler


@receiver(post_save, sender=Project)
def create_project_defaults(instance: Project, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        from evals.scoring.actions.defaults import create_default_evaluators

        create_default_evaluators(instance)


@register_erasure_handler
def delete_trace_evaluations(erasure: Erasure) -> None:
    for model in (Job, Score, Assessment, Reference):
        model._default_manager.filter(trace_id__in=erasure.trace_pks).delete()
    contains_trace_text = Q(traces__overlap=list(erasure.trace_pks))
    if not erasure.expired:
        # A reply linked to no trace (from a bias lab file, for example) may contain the same text.
        contains_trace_text |= Q(traces=[])
    CachedReply.objects.filter(contains_trace_text, project=erasure.project_id).delete()
