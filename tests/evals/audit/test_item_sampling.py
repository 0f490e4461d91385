from datetime import timedelta

import pytest
from django.utils import timezone

from evals.audit import tasks
from evals.audit.estimates import load_rate_correction
from evals.audit.item_sampling import audit_gate_run
from evals.audit.labelling import LabelSubmission, label_items
from evals.audit.models import Counted, Item, Label, LabelSource, Notice
from evals.audit.report import load_current_reports
from evals.audit.sampling_design import hash_to_unit_interval
from evals.core.statistics import WeightedRate
from evals.scoring.pipeline.job_queue import JudgingRequest, enqueue_gate_jobs
from evals.scoring.pipeline.references import add_reference
from sluiceway.common.errors import InputError
from tests.builders import store_trace
from tests.judging import revise_named_evaluator
from traces.erasure import Erasure, delete_traces, erase_traces
from traces.models import Trace


def load_faithfulness_report(audit_scenario):
    return load_current_reports(audit_scenario.operator)["faithfulness"]


def expire_all_traces(audit_scenario):
    delete_traces(Erasure(audit_scenario.project.pk, expired=True), Trace.objects.all())


def test_sampling_follows_rate_oversamples_failures_and_is_reproducible(scenario):
    scenario.set_audit_plan(rate=0.1)
    scenario.send_answers(
        [f"It is {'bad doubted' if index % 10 == 0 else 'good'}." for index in range(400)]
    )

    items = list(scenario.items)
    assert 25 <= len(items) <= 55
    failures, passes = (
        [item.probability for item in items if item.passed is passed] for passed in (False, True)
    )
    assert min(failures) > max(passes) > 0
    assert all(
        hash_to_unit_interval("audit", "faithfulness", item.trace_hex) < item.probability
        for item in items
    )
    assert (
        load_faithfulness_report(scenario).verdicts,
        load_faithfulness_report(scenario).sampled,
    ) == (
        400,
        len(items),
    )


def test_sampling_is_idempotent_for_repeated_notices(scenario):
    traces = scenario.send_traces(correct_passes=3, correct_failures=1)
    before = list(Item.objects.values_list("pk", "state")), load_faithfulness_report(scenario)

    Notice.objects.create(project=scenario.project, trace_pks=[trace.pk for trace in traces])
    tasks.sample_audit_items()

    assert (
        list(Item.objects.values_list("pk", "state")),
        load_faithfulness_report(scenario),
    ) == before
    assert not Notice.objects.exists()


def test_evaluator_plan_overrides_default_plan_with_rate_zero(scenario):
    scenario.set_audit_plan(rate=0)
    scenario.set_audit_plan("faithfulness", rate=1)
    scenario.send_traces(correct_passes=3)

    assert Item.objects.count() == scenario.items.count() == 3


def test_daily_cap_lowers_sampling_rate_for_whole_day(scenario):
    scenario.set_audit_plan(rate=1, daily_cap=10)
    traces = scenario.send_traces(correct_passes=100)

    assert all(item.probability == pytest.approx(0.1, rel=0.35) for item in scenario.items)
    sampled_trace_pks = {item.trace_id for item in scenario.items}
    assert sampled_trace_pks & {trace.pk for trace in traces[:50]}
    assert sampled_trace_pks & {trace.pk for trace in traces[50:]}


@pytest.mark.parametrize(
    "values", [{"rate": 1.5}, {"rate": float("nan")}, {"rate": 0.1, "daily_cap": 0}]
)
def test_set_plan_rejects_out_of_range_values(scenario, values):
    with pytest.raises(InputError):
        scenario.set_audit_plan(**values)


def test_changed_verdict_is_counted_once_and_resampled(scenario):
    (trace,) = scenario.send_traces(correct_passes=1)
    scenario.submit_true_labels()
    late_span = {"trace_id": trace.trace_id, "at": trace.start_time - timedelta(seconds=1)}
    store_trace(scenario.project, answer="It is bad doubted.", **late_span)
    scenario.process_pending_work()

    report = load_faithfulness_report(scenario)
    assert (report.verdicts, report.sampled, report.labelled, report.raw_rate) == (1, 1, 0, 0)
    assert sorted(scenario.items.values_list("state", "passed")) == [
        ("open", False),
        ("withdrawn", True),
    ]


def test_reviewer_reference_does_not_change_audit_items(scenario, member):
    revise_named_evaluator(
        scenario.project, "correctness", enabled=True, judge=scenario.version.judge
    )
    (trace,) = scenario.send_traces(correct_failures=1)
    before = set(Item.objects.values_list("pk", "state"))

    add_reference(member("reviewer"), trace, "The parcel is late.")
    scenario.process_pending_work()

    assert trace.scores.filter(evaluator__name="correctness", passed__isnull=False).exists()
    assert set(Item.objects.values_list("pk", "state")) == before


def test_gate_run_is_audited_separately_from_production(scenario):
    traces = scenario.send_traces(
        correct_passes=8, false_passes=2, correct_failures=2, gate_run="7"
    )
    enqueue_gate_jobs(
        scenario.project, [JudgingRequest(trace.pk, [scenario.version.pk]) for trace in traces]
    )
    scenario.process_pending_work()
    assert not Item.objects.exists()

    expectations = {traces[0].pk: ("It is on its way.", ["It names the parcel."])}
    assert audit_gate_run(scenario.operator, "7", expectations) == 12
    assert audit_gate_run(scenario.operator, "7") == 12
    scenario.submit_true_labels()

    assert scenario.items.get(trace=traces[0]).material["reference"] == "It is on its way."
    correction = load_rate_correction(
        scenario.project, scenario.version.pk, WeightedRate.from_counts(10, 12), gate_run="7"
    )
    assert correction.corrected.value == correction.corrected.low == pytest.approx(8 / 12)
    assert load_faithfulness_report(scenario).labelled == 0
    with pytest.raises(InputError, match="no verdict"):
        audit_gate_run(scenario.operator, "8")


def test_labels_and_report_persist_after_trace_expiry(scenario):
    scenario.send_traces(correct_passes=8, false_passes=2, correct_failures=3)
    scenario.submit_true_labels(scenario.items[:12])
    before = load_faithfulness_report(scenario)

    expire_all_traces(scenario)

    assert load_faithfulness_report(scenario) == before
    assert scenario.submit_true_labels().labelled == 1
    assert not Counted.objects.exists()


def test_unlabelled_item_loses_snapshot_after_retention_period(scenario):
    scenario.send_traces(correct_passes=2)
    scenario.submit_true_labels(scenario.items[:1])
    expire_all_traces(scenario)
    tasks.withdraw_abandoned_items()
    assert not scenario.items.filter(material__isnull=True).exists()

    Item.objects.update(keep_until=timezone.now())
    tasks.withdraw_abandoned_items()

    assert [item.material is None for item in scenario.items] == [False, True]


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize(
    "erasure_target", [{"user_id": "user-17"}, {"session_id": "s-1"}, {"trace_id": f"{1:032x}"}]
)
def test_erasure_removes_snapshot_and_notes_but_keeps_label(scenario, erasure_target, expired):
    (trace,) = scenario.send_traces(false_passes=1, user="user-17", session="s-1")
    (other,) = scenario.send_traces(correct_passes=1, user="user-18")
    submission = LabelSubmission(
        scenario.items.get(trace=trace).pk, "fail", "They live at 4 Mill Lane."
    )
    label_items(scenario.operator, [submission], source=LabelSource.API)
    if expired:
        expire_all_traces(scenario)

    erase_traces(scenario.operator, **erasure_target)

    remaining = Item.objects.filter(trace=trace.pk).values_list(
        "state", "material", "user_id", "session_id"
    )
    assert sorted(remaining) == [("labelled", None, "", ""), ("withdrawn", None, "", "")]
    assert Label.objects.get().note == ""
    assert load_faithfulness_report(scenario).matrix["judge_pass_expert_fail"] == 1
    assert scenario.items.get(trace=other.pk).material
