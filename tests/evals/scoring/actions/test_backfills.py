from datetime import timedelta

import pytest
from django.utils import timezone

from evals.scoring.actions import backfills
from evals.scoring.actions.evaluators import create_evaluator
from evals.scoring.models import Assessment, Backfill, Evaluator, Job, Score
from evals.scoring.queries import load_trace_scores
from sluiceway.common.errors import Conflict
from tests.builders import build_trace_request, store_trace, store_traces
from tests.judging import drain_scoring_queue, revise_named_evaluator
from tests.scripted_model import build_verdicts_response


def get_last_day_arguments(name):
    now = timezone.now()
    return Evaluator.objects.get(name=name), now - timedelta(days=1), now


def drain_backfills():
    drain_scoring_queue()
    while Backfill.objects.filter(state="running").exists():
        drain_scoring_queue()


def test_backfill_is_estimated_then_replaces_old_version_scores(project, admin, judge, model):
    traces = store_traces(
        project, [build_trace_request(answer=f"It takes {n} days.") for n in range(5)]
    )
    old_trace = store_trace(project, at=timezone.now() - timedelta(days=3))
    drain_scoring_queue()
    old_version = Evaluator.objects.get(name="faithfulness").current
    revise_named_evaluator(project, "faithfulness", config={"guidance": "Be strict."})
    model.script = lambda request: build_verdicts_response("unsupported")
    model.requests.clear()

    estimate = backfills.estimate_backfill_cost(*get_last_day_arguments("faithfulness"))
    assert (estimate.traces, model.requests) == (5, [])
    assert 0.001 < estimate.cost_usd < 0.01
    backfill = backfills.start_backfill(admin, *get_last_day_arguments("faithfulness"))
    drain_backfills()
    backfill.refresh_from_db()
    assert (backfill.state, backfill.done, backfill.cost_usd) == ("done", 5, pytest.approx(0.001))
    assert Assessment.objects.get(trace=traces[0]).population_diagnosis == "hallucination"
    assert load_trace_scores(old_trace)["faithfulness"].version == old_version
    assert Score.objects.population().filter(evaluator=old_version.evaluator).count() == 6
    assert old_version.scores.not_superseded().exclude(sample_role="unsampled").count() == 6
    assert old_version.scores.filter(visibility="hidden", sample_role="replaced").count() == 5


def test_backfill_of_scored_traces_changes_nothing(project, admin, judge, model):
    store_trace(project)
    drain_scoring_queue()
    backfills.start_backfill(admin, *get_last_day_arguments("faithfulness"))
    drain_backfills()
    assert (len(model.requests), Score.objects.count()) == (3, 4)


def test_backfill_paginates_traces_with_equal_start_time(project, admin, judge, monkeypatch):
    monkeypatch.setattr(backfills, "MAX_QUEUED_JOBS", 4)
    start_time = timezone.now() - timedelta(minutes=1)
    traces = store_traces(project, [build_trace_request(at=start_time) for _ in range(9)])
    drain_scoring_queue()
    create_evaluator(admin, "no-days", "regex", config={"pattern": "days", "must_match": False})
    backfills.start_backfill(admin, *get_last_day_arguments("no-days"))
    drain_backfills()
    assert Assessment.objects.filter(cause="no-days", population_verdict="fail").count() == 9
    revise_named_evaluator(project, "no-days", config={"pattern": "weeks", "must_match": False})
    backfills.start_backfill(admin, *get_last_day_arguments("no-days"))
    drain_backfills()
    assert Assessment.objects.filter(verdict="pass").count() == 9
    assert load_trace_scores(traces[0])["no-days"].version.number == 2


@pytest.mark.parametrize("by_new_version", [False, True])
def test_cancelled_backfill_leaves_no_jobs(project, admin, judge, by_new_version):
    store_trace(project, settled=False)
    backfill = backfills.start_backfill(admin, *get_last_day_arguments("faithfulness"))
    with pytest.raises(Conflict):
        backfills.start_backfill(admin, *get_last_day_arguments("faithfulness"))
    backfills.enqueue_backfill_jobs()
    if by_new_version:
        revise_named_evaluator(project, "faithfulness", threshold=0.3)
    else:
        backfills.cancel_backfill(admin, backfill)
    backfills.enqueue_backfill_jobs()
    assert (Backfill.objects.get().state, Job.objects.count()) == ("cancelled", 0)
