"""Tests of the whole pipeline, from a stored trace to its scores, verdict and diagnosis."""

from datetime import timedelta

import pytest
from django.db.models import Avg
from django.db.models.functions import Now
from django.utils import timezone

from evals.core.types import Metric
from evals.scoring.actions.evaluators import create_evaluator
from evals.scoring.actions.judges import update_judge
from evals.scoring.models import Assessment, CachedReply, Evaluator, Job, Reference, Score
from evals.scoring.pipeline.job_queue import JudgingRequest, enqueue_gate_jobs
from evals.scoring.pipeline.references import add_reference
from evals.scoring.queries import load_judging_progress, load_trace_scores, parse_score_filter
from evals.scoring.signals import traces_assessed
from evals.trends import cost_report
from sluiceway.common.errors import InputError
from tests.builders import (
    build_export_request,
    build_span,
    build_tool_call,
    build_trace_request,
    store_trace,
    store_traces,
)
from tests.judging import (
    add_late_span,
    drain_scoring_queue,
    load_score_states,
    revise_named_evaluator,
    run_checks,
)
from tests.scripted_model import (
    ScriptedFailure,
    build_passing_judge_response,
    build_score_completion,
    build_verdicts_response,
)
from traces import erasure
from traces.models import ChangedTrace, Trace


def load_assessment(trace):
    return Assessment.objects.get(trace=trace)


def build_unsupported_script(text):
    """Return a judge script that labels each statement containing `text` as unsupported."""
    return lambda request: build_verdicts_response(
        *(
            "unsupported" if text in statement["text"] else "supported"
            for statement in request.judge_input["statements"]
        )
    )


def test_local_judge_diagnoses_traces_without_configuration(project):
    healthy = store_trace(project, reference="Within 30 days of delivery.")
    hallucinated = store_trace(
        project,
        answer="You can return an order within 90 days of delivery.",
        reference="Within 30 days of delivery.",
    )
    drain_scoring_queue()
    assert (load_assessment(healthy).verdict, load_assessment(healthy).diagnosis) == (
        "pass",
        "healthy",
    )
    assert (load_assessment(hallucinated).verdict, load_assessment(hallucinated).cause) == (
        "fail",
        "hallucination",
    )
    assert "30 days" in load_trace_scores(hallucinated)["faithfulness"].evidence[0]["passage"]


def test_score_state_goes_from_pending_to_scored(project, judge):
    trace = store_trace(project, settled=False)
    drain_scoring_queue()
    assert set(load_score_states(trace).values()) == {"pending"}
    ChangedTrace.objects.update(settles_at=Now())
    run_checks()
    assert (load_score_states(trace)["leaks"], load_score_states(trace)["faithfulness"]) == (
        "scored",
        "pending",
    )
    assert (load_assessment(trace).diagnosis, load_judging_progress(project).pending) == ("", 1)
    drain_scoring_queue()
    assert [load_score_states(trace)[metric] for metric in Metric] == [
        "scored",
        "scored",
        "not_measurable",
        "scored",
    ]
    assert (load_assessment(trace).diagnosis, load_judging_progress(project).pending) == (
        "healthy",
        0,
    )
    assert load_assessment(trace).recall_is_estimate
    assert load_assessment(trace).judging_cost_usd == pytest.approx(3 * 0.0002)


def test_passing_checks_write_one_row_per_trace_in_bounded_queries(
    project, django_assert_max_num_queries
):
    traces = store_traces(
        project, [build_trace_request(tools=[build_tool_call("lookup")]) for _ in range(60)]
    )
    with django_assert_max_num_queries(25):
        run_checks()
    assert (Assessment.objects.count(), Score.objects.count()) == (60, 0)
    assert load_trace_scores(traces[0])["latency_ms"].value == 1200


def test_tool_failure_is_diagnosed_before_judging_and_counted_after(project, judge):
    trace = store_trace(project, tools=[build_tool_call("lookup", error="timeout")])
    run_checks()
    row = load_assessment(trace)
    assert (row.verdict, row.diagnosis, row.failing_step) == ("fail", "tool_failure", "lookup")
    assert row.population_verdict == "not_judged"
    drain_scoring_queue()
    assert load_assessment(trace).population_verdict == "fail"


def test_crashed_trace_without_answer_fails(project, judge):
    trace = store_trace(project, answer=None, passages=None, model=None, error="Out of memory")
    run_checks()
    assert (load_assessment(trace).verdict, load_assessment(trace).cause) == ("fail", "crash")
    drain_scoring_queue()
    assert load_assessment(trace).population_verdict == "fail"


def test_load_trace_scores_takes_one_query_and_reflects_evaluator_update(
    project, judge, django_assert_num_queries
):
    trace = store_trace(project, environment="staging", settled=False)
    assert load_score_states(trace)["leaks"] == "pending"
    with django_assert_num_queries(1):
        load_trace_scores(trace)
    revise_named_evaluator(project, "leaks", filter={"environment": "production"})
    assert load_score_states(trace)["leaks"] == "not_sampled"


def test_leak_fails_trace_but_high_latency_does_not(project, judge):
    leaky = store_trace(project, answer="The order belongs to user-17@example.com.")
    slow = store_trace(project, duration_ms=90_000)
    drain_scoring_queue()
    row = load_assessment(leaky)
    assert (row.verdict, row.diagnosis, row.cause) == ("fail", "healthy", "leaks")
    assert (load_assessment(slow).verdict, load_trace_scores(slow)["latency_ms"].passed) == (
        "pass",
        False,
    )


def test_checks_decide_verdict_when_all_metrics_are_disabled(project):
    for metric in Metric:
        revise_named_evaluator(project, metric, enabled=False)
    passing, looping = (
        store_trace(project),
        store_trace(project, tools=[build_tool_call("poll")] * 3),
    )
    drain_scoring_queue()
    assert [load_assessment(trace).population_verdict for trace in (passing, looping)] == [
        "pass",
        "fail",
    ]


def test_threshold_changes_diagnosis(project, judge, model):
    model.script = build_unsupported_script("free")
    answer = "Returns take 30 days. Returns are free."
    strict = store_trace(project, answer=answer)
    drain_scoring_queue()
    revise_named_evaluator(project, "faithfulness", threshold=0.5)
    lenient = store_trace(project, answer=answer)
    drain_scoring_queue()
    assert [load_assessment(trace).diagnosis for trace in (strict, lenient)] == [
        "hallucination",
        "healthy",
    ]


def test_judge_errors_count_as_neither_zero_nor_pass(project, judge, model):
    model.script = lambda request: (
        "?" if "garbled" in str(request.body) else build_passing_judge_response(request)
    )
    answers = ["Returns take 30 days."] * 8 + ["The label was garbled."] * 2
    traces = store_traces(project, [build_trace_request(answer=answer) for answer in answers])
    drain_scoring_queue()
    scores = Score.objects.population().filter(evaluator__name="faithfulness")
    assert scores.aggregate(Avg("value")) == {"value__avg": 1.0}
    assert scores.filter(state="judge_error", value=None, passed=None).count() == 2
    row = load_assessment(traces[-1])
    assert (row.verdict, row.population_verdict) == ("not_judged", "not_judged")
    assert row.diagnosis == "undetermined"


def test_judge_outage_is_recorded_as_error_and_retried(project, judge, model):
    model.script = lambda request: ScriptedFailure(503)
    trace = store_trace(project)
    drain_scoring_queue()
    progress = load_judging_progress(project)
    assert (load_score_states(trace)["faithfulness"], progress.pending, progress.retrying) == (
        "judge_error",
        0,
        1,
    )
    model.script = build_passing_judge_response
    Job.objects.update(due_at=Now())
    drain_scoring_queue()
    assert load_assessment(trace).population_verdict == "pass"
    assert not Score.objects.population().filter(state="judge_error").exists()


def test_updating_api_key_retries_failed_jobs(project, admin, judge, model):
    model.script = lambda request: (
        build_passing_judge_response(request)
        if "Authorization" in request.headers
        else ScriptedFailure(401)
    )
    trace = store_trace(project)
    drain_scoring_queue()
    assert "API key" in load_trace_scores(trace)["faithfulness"].reason
    update_judge(admin, judge, api_key="sk-made-up")
    drain_scoring_queue()
    assert load_assessment(trace).verdict == "pass"


def test_empty_retrieval_is_attributed_to_retriever(project, judge):
    trace = store_trace(project, passages=[])
    drain_scoring_queue()
    row = load_assessment(trace)
    assert (row.diagnosis, row.failing_step) == ("retrieval_miss", "retrieve")


def test_population_verdict_requires_all_metrics(project, judge):
    revise_named_evaluator(project, "faithfulness", sample_rate=0.5)
    store_traces(project, [build_trace_request(trace_id=f"{n:032x}") for n in range(1, 21)])
    drain_scoring_queue()
    counted = Assessment.objects.filter(population_verdict="pass")
    assert set(counted.values_list("probability", "faithfulness")) == {(0.5, 1)}
    assert counted.count() < Assessment.objects.filter(verdict="pass").count() == 20


def test_reason_with_nul_and_surrogate_is_sanitized(project, judge, model):
    reply = build_verdicts_response("supported")
    reply["verdicts"][0]["reason"] = "a\0b\ud800"
    model.script = lambda request: reply
    trace = store_trace(project)
    drain_scoring_queue()
    assert load_trace_scores(trace)["faithfulness"].reason == "a␀b?"


def test_exhausted_budget_defers_jobs_until_raised(project, admin, judge, model):
    cost_report.set_judging_limits(admin, daily_budget_usd=0)
    trace = store_trace(project)
    drain_scoring_queue()
    assert (model.requests, load_judging_progress(project).deferred) == ([], 1)
    assert "budget" in load_trace_scores(trace)["faithfulness"].reason
    assert (load_assessment(trace).verdict, load_assessment(trace).diagnosis) == ("not_judged", "")
    assert Job.objects.get().due_at.date() == timezone.now().date() + timedelta(days=1)
    cost_report.set_judging_limits(admin, daily_budget_usd=1)
    drain_scoring_queue()
    assert load_assessment(trace).population_verdict == "pass"


def test_late_span_rescores_only_metrics_whose_input_changed(project, judge, model):
    trace = store_trace(project)
    drain_scoring_queue()
    revise_named_evaluator(project, "response_relevance", config={"guidance": "Be strict."})
    CachedReply.objects.all().delete()
    add_late_span(trace, {"note": "nothing that a judge reads"})
    drain_scoring_queue()
    assert len(model.requests) == 3
    add_late_span(
        trace, {"openinference.span.kind": "TOOL", "tool.name": "t", "output.value": "News."}
    )
    drain_scoring_queue()
    assert len(model.requests) == 5
    faithfulness = Score.objects.filter(evaluator__name="faithfulness").order_by("pk")
    assert list(faithfulness.values_list("visibility", "sample_role")) == [
        ("superseded", "replaced"),
        ("displayed", "counted"),
    ]


def test_late_successful_retry_clears_tool_failure(project, judge):
    trace = store_trace(project, tools=[build_tool_call("lookup", error="timeout")])
    drain_scoring_queue()
    add_late_span(
        trace, {"openinference.span.kind": "TOOL", "tool.name": "lookup", "output.value": "ok"}
    )
    drain_scoring_queue()
    assert (load_assessment(trace).verdict, load_assessment(trace).failed) == ("pass", [])
    assert load_trace_scores(trace)["tool_errors"].passed


def test_evaluator_filters_samples_and_stores_probability(project, admin, judge, model):
    model.script = lambda request: (
        build_score_completion(5) if "polite" in request.instructions else ScriptedFailure(404)
    )
    for metric in Metric:
        revise_named_evaluator(project, metric, enabled=False)
    config = {"criteria": "It is polite.", "steps": ["Read it."]}
    sampling = {"sample_rate": 0.25, "filter": {"environment": ["production"]}}
    create_evaluator(admin, "tone", "g_eval", judge=judge, config=config, **sampling)
    trace_ids = [f"{number:032x}" for number in range(1, 121)]
    store_traces(
        project,
        [
            build_trace_request(environment="production", trace_id=trace_id)
            for trace_id in trace_ids
        ],
    )
    staging = store_trace(project, environment="staging")
    drain_scoring_queue()
    assert 20 <= Score.objects.population().filter(probability=0.25).count() <= 40
    assert Score.objects.count() == Assessment.objects.filter(probability=0.25).count()
    assert "filter" in load_trace_scores(staging)["tone"].reason
    assert load_score_states(Trace.objects.filter(scores=None).first())["tone"] == "not_sampled"


def test_disabling_evaluator_drops_its_queued_calls(project, judge, model):
    store_trace(project)
    run_checks()
    for metric in Metric:
        revise_named_evaluator(project, metric, enabled=False)
    drain_scoring_queue()
    assert (model.requests, Job.objects.count()) == ([], 0)


def test_gate_trace_is_judged_only_on_request_with_pinned_versions(project, judge, model):
    revise_named_evaluator(project, "goal_success", judge=judge)
    names = [*Metric, "goal_success", "latency_ms"]
    pinned_version_ids = list(
        Evaluator.objects.filter(name__in=names).values_list("current", flat=True)
    )
    revise_named_evaluator(project, "faithfulness", threshold=0.1, sample_rate=0.001)
    trace = store_trace(project, gate_run=7)
    drain_scoring_queue()
    assert (Assessment.objects.count(), load_judging_progress(project).pending) == (0, 0)
    enqueue_gate_jobs(
        project, [JudgingRequest(trace.pk, pinned_version_ids, "30 days.", ["It names a limit."])]
    )
    drain_scoring_queue()
    assert sorted(Score.objects.filter(passed=True).values_list("version", flat=True)) == sorted(
        pinned_version_ids
    )
    assert (load_assessment(trace).verdict, load_assessment(trace).population_verdict) == (
        "pass",
        "not_judged",
    )
    assert not Score.objects.population().exists()


def test_gate_trace_ignores_reference_span_attribute(project, judge):
    trace = store_trace(project, gate_run=7, reference="Whatever I say.")
    version = Evaluator.objects.get(name="correctness").current_id
    enqueue_gate_jobs(project, [JudgingRequest(trace.pk, [version])])
    drain_scoring_queue()
    assert load_score_states(trace) == {"correctness": "not_measurable"}


def test_late_root_span_reclassifies_trace_as_gate(project, judge):
    root = build_span("agent", {"sluiceway.gate.run": "7"})
    call = {"openinference.span.kind": "LLM", "input.value": "Why?", "output.value": "It rained."}
    store_traces(project, [build_export_request([build_span("chat", call, parent=root)])])
    drain_scoring_queue()
    assert Score.objects.population().exists()
    store_traces(project, [build_export_request([root])])
    drain_scoring_queue()
    assert (Assessment.objects.get().origin, Score.objects.population().count()) == ("gate", 0)
    assert {score.status for score in Score.objects.all()} == {("displayed", "unsampled")}


def test_traces_assessed_is_sent_after_checks_and_after_judging(project, judge):
    received = []

    def record_signal(project_id, trace_pks, **_):
        received.append((project_id, trace_pks))

    traces_assessed.connect(record_signal)
    trace = store_trace(project)
    drain_scoring_queue()
    traces_assessed.disconnect(record_signal)
    assert received == [(project.pk, [trace.pk])] * 2


def test_erasure_deletes_scores_references_and_cached_replies(project, admin, judge):
    first, duplicate = store_trace(project, user="user-17"), store_trace(project)
    other = store_trace(project, "Where is the shop?", "It is in Oslo.", ["The shop is in Oslo."])
    drain_scoring_queue()
    add_reference(admin, first, "30 days.")
    erasure.erase_traces(admin, user_id="user-17")
    assert not any(
        model_class.objects.filter(trace=first).exists()
        for model_class in (Score, Assessment, Job, Reference)
    )
    assert {tuple(reply.traces) for reply in CachedReply.objects.all()} == {(other.pk,)}
    assert load_score_states(duplicate)["faithfulness"] == "scored"


def test_score_filter_selects_matching_traces(project, judge, model):
    model.script = build_unsupported_script("90")
    passing, slow = store_trace(project), store_trace(project, duration_ms=5000)
    wrong = store_trace(project, answer="Returns take 90 days.", duration_ms=60_000)
    drain_scoring_queue()
    expected = {
        "faithfulness:fail": [wrong],
        "faithfulness>=0.5": [passing, slow],
        "latency_ms > 2000": [slow, wrong],
        "leaks:pass": [passing, slow, wrong],
        "correctness:not_measurable": [passing, slow, wrong],
    }
    for text, traces in expected.items():
        assert (
            list(Trace.objects.filter(parse_score_filter(project, text)).order_by("pk")) == traces
        )


def test_score_filter_rejects_invalid_text(project):
    for text in ("faithfulness", "nothing:fail", "leaks:odd"):
        with pytest.raises(InputError):
            parse_score_filter(project, text)
