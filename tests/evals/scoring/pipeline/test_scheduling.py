"""Tests of job priority, worker failure and load shedding."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F, Sum
from django.db.models.functions import Now
from django.utils import timezone

from evals.scoring.actions import backfills
from evals.scoring.evaluators import engine
from evals.scoring.models import (
    Assessment,
    CachedReply,
    Evaluator,
    Job,
    JobPriority,
    Judge,
    JudgingSettings,
    Score,
)
from evals.scoring.pipeline import job_queue, load_shedding
from evals.scoring.pipeline import run_checks as pipeline_run_checks
from evals.scoring.pipeline.run_judges import judge_next_batch
from evals.scoring.queries import load_judging_progress
from tests.builders import build_trace_request, store_trace, store_traces
from tests.instance import wait_until
from tests.judging import (
    add_late_span,
    drain_scoring_queue,
    load_score_states,
    run_checks,
    set_metrics_judge,
)
from tests.scripted_model import build_passing_judge_response
from traces import erasure
from traces.models import ChangedTrace

SECOND = timedelta(seconds=1)


def store_distinct_traces(project, count):
    requests = [
        build_trace_request(
            f"Where is parcel {n}?", f"Parcel {n} is in Oslo.", trace_id=f"{n + 1:032x}"
        )
        for n in range(count)
    ]
    return store_traces(project, requests)


def load_faithfulness_evaluator(project):
    return Evaluator.objects.get(project=project, name="faithfulness")


def wrap_with_connection_close(function):
    def run(*arguments):
        try:
            return function(*arguments)
        finally:
            connection.close()

    return run


def test_gate_jobs_run_first_and_backfills_last_across_projects(project, other_project, admin):
    store_trace(project)
    run_checks()
    Job.objects.all().delete()
    backfills.start_backfill(
        admin, load_faithfulness_evaluator(project), timezone.now() - 99 * SECOND, timezone.now()
    )
    backfills.enqueue_backfill_jobs()
    store_trace(other_project)
    run_checks()
    assert job_queue.load_ready_projects() == [
        (other_project.pk, JobPriority.LIVE),
        (project.pk, JobPriority.BACKFILL),
    ]
    gate_trace = store_trace(project, gate_run=1)
    job_queue.enqueue_gate_jobs(
        project,
        [
            job_queue.JudgingRequest(
                gate_trace.pk, [load_faithfulness_evaluator(project).current_id]
            )
        ],
    )
    assert job_queue.load_ready_projects()[0] == (project.pk, JobPriority.GATE)


def test_project_is_not_blocked_by_backlog_of_another(project, other_project, model):
    for current_project in (project, other_project):
        set_metrics_judge(model.create_judge(current_project))
    store_traces(
        project, [build_trace_request() for _ in range(pipeline_run_checks.BATCH_SIZE + 20)]
    )
    quiet_trace = store_trace(other_project)
    pipeline_run_checks.check_due_traces()
    judge_next_batch()
    judge_next_batch()
    assert load_score_states(quiet_trace)["faithfulness"] == "scored"
    assert ChangedTrace.objects.filter(project=project).exists()


def test_slow_batch_saves_partial_results_and_releases_remaining_jobs(
    project, admin, judge, monkeypatch
):
    monkeypatch.setattr("evals.scoring.pipeline.run_judges.MAX_BATCH_SECONDS", 0)
    Judge.objects.update(concurrency=1)
    store_distinct_traces(project, 7)
    run_checks()
    Job.objects.all().delete()
    now = timezone.now()
    backfill = backfills.start_backfill(
        admin, load_faithfulness_evaluator(project), now - 99 * SECOND, now
    )
    backfills.enqueue_backfill_jobs()
    judge_next_batch()
    assert Score.objects.count() == 2
    assert list(Job.objects.values_list("lease", "attempts")) == [(None, 0)] * 5

    live = store_trace(project)
    run_checks()
    judge_next_batch()
    assert (load_score_states(live)["faithfulness"], Job.objects.count()) == ("scored", 5)
    drain_scoring_queue()
    backfill.refresh_from_db()
    assert (backfill.done, Score.objects.count()) == (7, 7 + 4)


def test_jobs_become_available_when_lease_expires(project, judge):
    trace = store_trace(project)
    run_checks()
    assert job_queue.lease_jobs(project.pk, JobPriority.LIVE, 8)
    assert judge_next_batch() == 0
    Job.objects.update(leased_until=F("leased_until") - job_queue.LEASE_DURATION - SECOND)
    drain_scoring_queue()
    assert load_score_states(trace)["faithfulness"] == "scored"


def test_calls_completed_before_crash_are_not_repeated(project, judge, model, monkeypatch):
    store_distinct_traces(project, 4)
    run_checks()
    with monkeypatch.context() as patch:
        patch.setattr("evals.scoring.pipeline.run_judges.ScoreWriter", lambda *_: 1 / 0)
        judge_next_batch()
    assert (len(model.requests), Score.objects.count()) == (12, 0)
    Job.objects.update(due_at=Now())
    drain_scoring_queue()
    assert (len(model.requests), Score.objects.count()) == (12, 16)


def test_trace_that_crashes_judging_gets_error_without_affecting_others(
    project, judge, monkeypatch
):
    bad_trace, *others = store_distinct_traces(project, 3)
    score = engine.compute_scores
    monkeypatch.setattr(
        engine,
        "compute_scores",
        lambda requests: (
            1 / all(item.trace_pk != bad_trace.pk for _, item in requests) and score(requests)
        ),
    )
    run_checks()
    while Job.objects.update(due_at=Now()):
        judge_next_batch()
    assert load_score_states(bad_trace)["faithfulness"] == "judge_error"
    assert [load_score_states(trace)["faithfulness"] for trace in others] == ["scored", "scored"]


def test_trace_that_crashes_checks_is_postponed_without_affecting_others(project, monkeypatch):
    bad_trace, *_ = store_distinct_traces(project, 5)
    load_views = pipeline_run_checks.load_views
    monkeypatch.setattr(
        pipeline_run_checks,
        "load_views",
        lambda traces: 1 / (bad_trace not in traces) and load_views(traces),
    )
    run_checks()
    assert (Assessment.objects.count(), ChangedTrace.objects.get().trace_id) == (4, bad_trace.pk)


def test_span_ingested_during_checks_keeps_trace_in_outbox(project, monkeypatch):
    trace = store_trace(project)
    load_views = pipeline_run_checks.load_views
    monkeypatch.setattr(
        pipeline_run_checks,
        "load_views",
        lambda traces: (load_views(traces), add_late_span(trace, {}))[0],
    )
    pipeline_run_checks.check_due_traces()
    assert ChangedTrace.objects.filter(trace=trace).exists()


@pytest.mark.django_db(transaction=True)
def test_concurrent_workers_score_each_trace_once(project, judge, model, monkeypatch):
    class AlwaysEmptySet(set):  # Simulates a separate process per thread.
        add = remove = lambda *_: None

    monkeypatch.setattr("evals.scoring.pipeline.run_judges._active_project_ids", AlwaysEmptySet())
    monkeypatch.setattr(pipeline_run_checks, "BATCH_SIZE", 5)
    store_distinct_traces(project, 30)
    with ThreadPoolExecutor(3) as workers:
        for worker in [
            workers.submit(wrap_with_connection_close(drain_scoring_queue)) for _ in range(3)
        ]:
            worker.result()
    assert (len(model.requests), Score.objects.count(), Job.objects.count()) == (90, 120, 0)


@pytest.mark.django_db(transaction=True)
def test_lease_is_renewed_while_worker_runs(project, monkeypatch):
    monkeypatch.setattr(job_queue, "LEASE_RENEWAL_SECONDS", 0.01)
    store_trace(project)
    run_checks()
    leased = job_queue.lease_jobs(project.pk, JobPriority.LIVE, 1)
    initial_expiry = Job.objects.get().leased_until
    with job_queue.renew_lease(leased):
        assert wait_until(lambda: Job.objects.get().leased_until > initial_expiry)


@pytest.mark.django_db(transaction=True)
def test_trace_erased_during_judging_leaves_no_rows(project, admin, judge, model):
    trace = store_trace(project)
    erase = wrap_with_connection_close(lambda: erasure.erase_traces(admin, trace_id=trace.trace_id))
    model.script = lambda request: (erase(), build_passing_judge_response(request))[1]
    drain_scoring_queue()
    assert len(model.requests) == 3
    assert not any(
        model_class.objects.exists() for model_class in (Score, Assessment, CachedReply, Job)
    )


def simulate_lag(project, minutes):
    Job.objects.update(due_at=Now() - timedelta(minutes=minutes))
    JudgingSettings.objects.filter(project=project).update(pace=0.01)
    load_shedding.update_load_probabilities()


def test_load_shedding_starts_after_fifteen_minutes_of_lag(project, judge):
    traces = store_traces(
        project, [build_trace_request(trace_id=f"{n + 1:032x}") for n in range(300)]
    )
    run_checks()
    gate_trace = store_trace(project, gate_run=1)
    job_queue.enqueue_gate_jobs(
        project,
        [
            job_queue.JudgingRequest(
                gate_trace.pk, [load_faithfulness_evaluator(project).current_id]
            )
        ],
    )
    simulate_lag(project, 14)
    assert Job.objects.count() == 301
    simulate_lag(project, 16)
    assert load_judging_progress(project).probability == 0.25
    shed_trace = next(trace for trace in traces if not trace.jobs.exists())
    store_traces(project, [build_trace_request(trace_id=f"{n + 999:032x}") for n in range(100)])
    drain_scoring_queue()

    sample = Score.objects.population().filter(evaluator__name="faithfulness")
    assert set(sample.values_list("probability", flat=True)) == {0.25}
    counted = Assessment.objects.filter(population_verdict="pass")
    assert counted.aggregate(n=Sum(1 / F("probability")))["n"] == pytest.approx(400, rel=0.2)
    assert load_score_states(gate_trace)["faithfulness"] == "scored"
    assert (
        load_score_states(shed_trace)["faithfulness"],
        load_score_states(shed_trace)["leaks"],
    ) == (
        "not_sampled",
        "scored",
    )

    load_shedding.update_load_probabilities()
    load_shedding.update_load_probabilities()
    assert load_judging_progress(project).probability == 1
    add_late_span(shed_trace, {})
    drain_scoring_queue()
    assert load_score_states(shed_trace)["faithfulness"] == "not_sampled"


def test_small_backlog_after_outage_is_not_shed():
    assert load_shedding.compute_next_probability(1.0, 2000, timedelta(hours=3), throughput=3) == 1


def test_weighted_count_is_unbiased_during_surge_and_sampling_ends_after():
    rng, throughput, queue, probability = random.Random(4), 3, [], 1.0
    arrived = estimated = 0
    for tick in range(480):  # 30 s each: two hours at 30 times the throughput, then two at a third
        new_values = [rng.random() for _ in range(2700 if tick < 240 else 30)]
        arrived += len(new_values)
        queue += [(tick, value, probability) for value in new_values if value < probability]
        estimated += sum(1 / job_probability for _, _, job_probability in queue[: 30 * throughput])
        del queue[: 30 * throughput]
        lag = (tick - queue[0][0]) * 30 * SECOND if queue else timedelta()
        assert lag <= 2 * load_shedding.MAX_LAG
        probability = load_shedding.compute_next_probability(
            probability, len(queue), lag, throughput
        )
        if probability < 1:
            queue = [
                (queued_at, value, min(job_probability, probability))
                for queued_at, value, job_probability in queue
                if value < probability
            ]
    assert (probability, queue) == (1, [])
    assert estimated == pytest.approx(arrived, rel=0.03)
