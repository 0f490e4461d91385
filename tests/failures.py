"""Create failing traces and run triage on them synchronously, in place of the workers."""

from evals.scoring.models import Assessment, TraceVerdictValue
from evals.scoring.signals import traces_assessed
from evals.triage.failure_detection import group_next_batch
from evals.triage.models import FailureMode, Occurrence, UngroupedTrace
from evals.triage.splitting import load_modes_to_refine, refine_project_modes
from tests.builders import build_tool_call, build_trace_request, store_traces
from traces.models import ChangedTrace


def run_triage():
    """Cluster all ungrouped traces. Unlike the Celery tasks, this propagates exceptions."""
    for project_id in UngroupedTrace.objects.values_list("project", flat=True).distinct():
        while group_next_batch(project_id):
            pass
    for mode in load_modes_to_refine():
        refine_project_modes(mode.project_id, [mode])


def store_diagnosed_traces(project, questions, diagnosis="retrieval_miss", **options):
    """Store one trace per question with the given `diagnosis`, without running a judge."""
    requests = [build_trace_request(question, **options) for question in questions]
    return assess_traces(store_traces(project, requests), diagnosis)


def assess_traces(traces, diagnosis):
    failed, project = diagnosis != "healthy", traces[0].project
    ChangedTrace.objects.filter(trace__in=traces).delete()
    Assessment.objects.filter(trace__in=traces).delete()
    Assessment.objects.bulk_create(
        Assessment(
            project=project,
            trace=trace,
            start_time=trace.start_time,
            origin=trace.origin,
            verdict=TraceVerdictValue.FAIL if failed else TraceVerdictValue.PASS,
            population_verdict=TraceVerdictValue.FAIL if failed else TraceVerdictValue.PASS,
            diagnosis=diagnosis,
            population_diagnosis=diagnosis,
            cause=diagnosis if failed else "",
            failing_step=next(iter(trace.tools), "retrieve") if failed else "",
        )
        for trace in traces
    )
    traces_assessed.send(None, project_id=project.pk, trace_pks=[trace.pk for trace in traces])
    run_triage()
    return traces


def store_tool_error_traces(project, *messages, name="lookup_order", **options):
    requests = [
        build_trace_request(tools=[build_tool_call(name, error=text)], **options)
        for text in messages
    ]
    return assess_traces(store_traces(project, requests), "tool_failure")


def load_failure_mode(trace):
    return Occurrence.objects.get(trace=trace).mode


def load_mode_counts(project):
    """Return the trace count of each listed failure mode, by title."""
    listed = FailureMode.objects.listed().filter(project=project)
    return dict(listed.values_list("title", "trace_count"))


def load_mode_revisions(*failure_modes):
    return {mode.pk: FailureMode.objects.get(pk=mode.pk).revision for mode in failure_modes}
