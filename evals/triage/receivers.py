"""Signal receivers for assessed traces and feedback, and the erasure handler."""

from collections.abc import Collection
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from evals.scoring.signals import traces_assessed
from evals.triage.counters import lock_modes, maintain_counters
from evals.triage.failure_detection import enqueue_traces
from evals.triage.models import FailureMode, ModePattern, Occurrence, Review, UngroupedTrace
from evals.triage.summaries import refresh_stale_examples, update_summary
from traces.erasure import Erasure, register_erasure_handler
from traces.models import Feedback


@receiver(traces_assessed)
def enqueue_assessed_traces(project_id: int, trace_pks: Collection[int], **_: Any) -> None:
    enqueue_traces(project_id, trace_pks)


@receiver(post_save, sender=Feedback)
def enqueue_feedback_trace(instance: Feedback, **_: Any) -> None:
    enqueue_traces(instance.project_id, [instance.trace_id])


@register_erasure_handler
def delete_triage_data(erasure: Erasure) -> None:
    pks = erasure.trace_pks
    with lock_modes(erasure.project_id):
        with maintain_counters(erasure.project_id, pks, update_trend=not erasure.expired):
            Occurrence.objects.filter(pk__in=pks).delete()
        Review.objects.filter(trace__in=pks).delete()
        UngroupedTrace.objects.filter(trace__in=pks).delete()
        refresh_stale_examples(erasure.project_id, pks)
        if not erasure.expired:
            ModePattern.objects.filter(taught_by__in=pks).delete()
        for mode in FailureMode.objects.filter(project=erasure.project_id, quoted__overlap=pks):
            update_summary(mode, retitle=True)
