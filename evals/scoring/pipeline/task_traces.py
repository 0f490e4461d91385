"""Load the other traces of a task: a resumed task can repeat a side effect across its traces."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from evals.checks.execution import has_side_effects
from traces.models import Trace
from traces.queries import batch_by_size, load_views
from traces.trace_view import TraceView

MAX_TRACES_PER_TASK = 50


def load_task_views(
    traces: Sequence[Trace], views: Mapping[int, TraceView]
) -> dict[int, list[TraceView]]:
    """Return, for each trace with a side effect, its task's other recent traces that have one."""
    with_effects = [
        trace
        for trace in traces
        if trace.task_id and trace.pk in views and has_side_effects(views[trace.pk])
    ]
    if not with_effects:
        return {}
    recency = Window(RowNumber(), partition_by=F("task_id"), order_by="-start_time")
    related = (
        Trace.objects.filter(
            project=with_effects[0].project_id,
            task_id__in={trace.task_id for trace in with_effects},
        )
        .exclude(task_id="")
        .alias(recency=recency)
        .filter(recency__lte=MAX_TRACES_PER_TASK)
    )
    by_task: dict[tuple[str, ...], dict[int, TraceView]] = defaultdict(dict)
    for batch in batch_by_size(related):
        loaded = {**load_views(trace for trace in batch if trace.pk not in views), **views}
        for trace in batch:
            if trace.pk in loaded and has_side_effects(loaded[trace.pk]):
                by_task[_get_task_key(trace)][trace.pk] = loaded[trace.pk]
    # Gate traces are excluded, because each trial runs the same task from the start.
    return {
        trace.pk: [view for pk, view in by_task[_get_task_key(trace)].items() if pk != trace.pk]
        for trace in with_effects
        if not trace.gate_run
    }


def _get_task_key(trace: Trace) -> tuple[str, ...]:
    return trace.task_id, trace.environment, trace.origin
