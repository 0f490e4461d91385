"""Remove a lab run's stored text when the run ends or one of its traces is erased."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from evals.audit.models import Item
from evals.bias.models import Comparison, LabRun
from evals.scoring.models import JudgeRunState
from traces.erasure import Erasure, register_erasure_handler

PLANNED_RUN_RETENTION = timedelta(days=1)
_REDACTED_FIELDS: dict[str, object] = {"specimens": None, "replies": [], "trace_pks": []}
_UNFINISHED_STATES = (JudgeRunState.PLANNED, JudgeRunState.RUNNING)


def delete_unneeded_run_text() -> None:
    finished_runs = LabRun.objects.exclude(state__in=_UNFINISHED_STATES).filter(
        specimens__isnull=False
    )
    finished_runs.update(**_REDACTED_FIELDS)
    abandoned = Q(
        state=JudgeRunState.PLANNED, created_at__lt=timezone.now() - PLANNED_RUN_RETENTION
    )
    LabRun.objects.filter(abandoned).delete()
    Comparison.objects.filter(abandoned).delete()


@register_erasure_handler
def stop_runs_on_erased_traces(erasure: Erasure) -> None:
    if erasure.expired:
        return
    runs_with_text = LabRun.objects.filter(project=erasure.project_id, specimens__isnull=False)
    for pk, trace_pks in runs_with_text.values_list("pk", "trace_pks"):
        # An expired trace may exist only as an item snapshot, which the audit has just erased.
        erased_items = Item.objects.filter(
            trace__in=trace_pks, material__isnull=True, expert_passed__isnull=False
        )
        if set(trace_pks) & set(erasure.trace_pks) or erased_items.exists():
            run, reason = runs_with_text.filter(pk=pk), "One of its traces was erased."
            run.filter(state__in=_UNFINISHED_STATES).update(
                state=JudgeRunState.FAILED, last_error=reason
            )
            run.update(**_REDACTED_FIELDS)
