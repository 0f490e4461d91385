"""Run the scoring pipeline synchronously, in place of the workers."""

from evals.scoring.actions import backfills, evaluators
from evals.scoring.models import Evaluator
from evals.scoring.pipeline.run_checks import check_due_traces
from evals.scoring.pipeline.run_judges import judge_next_batch
from evals.scoring.queries import load_trace_scores
from sluiceway.accounts.access import Actor
from tests.builders import build_export_request, build_span, store_traces
from traces.queries import load_views


def drain_scoring_queue():
    """Run checks, judge jobs and backfills until none is due."""
    while (
        check_due_traces()
        or judge_next_batch()
        or backfills.enqueue_backfill_jobs()
        or judge_next_batch()
    ):
        pass


def revise_named_evaluator(project, name, **changes):
    evaluator = Evaluator.objects.get(project=project, name=name)
    return evaluators.update_evaluator(Actor.for_operator(project), evaluator, **changes)


def set_metrics_judge(judge):
    """Use `judge`, such as `ScriptedModel.create_judge(project)`, for all four metrics."""
    evaluators.set_metric_judge(Actor.for_operator(judge.project), judge)


def run_checks():
    """Run only the deterministic evaluators. Jobs for model judges stay queued."""
    while check_due_traces():
        pass


def load_score_states(trace):
    return {name: str(score.state) for name, score in load_trace_scores(trace).items()}


def add_late_span(trace, attributes):
    """Store a span that arrives after `trace` has settled."""
    root = load_views([trace])[trace.pk].root.proto
    late_span = build_span("late", attributes, parent=root, start_ns=root.end_time_unix_nano, ms=0)
    store_traces(trace.project, [build_export_request([late_span])])
    trace.refresh_from_db()
