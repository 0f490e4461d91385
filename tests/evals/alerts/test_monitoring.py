from bisect import bisect_left
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from evals.alerts import conditions
from evals.alerts.models import Alert
from evals.alerts.monitoring import check_alert_conditions
from evals.audit.models import Audit
from evals.core.statistics import WeightedRate
from evals.scoring.models import DailySpend, Evaluator, JudgeFlag
from evals.trends.aggregation import aggregate_pending_batch
from tests.builders import build_trace_request, store_traces
from tests.failures import store_diagnosed_traces

MONDAY = datetime(2030, 1, 14, tzinfo=UTC)


def get_past_time(**duration):
    return timezone.now() - timedelta(**duration)


def check_and_list_alerts(project, cause):
    while aggregate_pending_batch(project.pk):
        pass
    check_alert_conditions(project)
    check_alert_conditions(project)
    alerts = Alert.objects.filter(cause=cause).order_by("pk")
    return [(alert.headline, "ended" if alert.closed_at else "open") for alert in alerts]


def freeze_time(monkeypatch, frozen_time):
    monkeypatch.setattr(timezone, "now", lambda: frozen_time)


def test_pass_rate_drop_is_one_alert_until_recovery(project, monkeypatch):
    start = timezone.now()
    store_diagnosed_traces(project, ["Where is it?"] * 100, "healthy", at=get_past_time(days=3))
    assert check_and_list_alerts(project, "pass_rate") == []
    for _ in range(2):
        store_diagnosed_traces(project, ["Where is it?"] * 15, "healthy")
        store_diagnosed_traces(project, ["Where is it?"] * 15, "refusal")
        assert check_and_list_alerts(project, "pass_rate") == [
            ("The pass rate fell from 100% to 50%", "open")
        ]
    freeze_time(monkeypatch, start + timedelta(days=2))
    assert [state for _, state in check_and_list_alerts(project, "pass_rate")] == ["open"]
    store_diagnosed_traces(project, ["Where is it?"] * 30, "healthy")
    assert [state for _, state in check_and_list_alerts(project, "pass_rate")] == ["ended"]


@pytest.mark.parametrize(
    ("recent", "expect_drop"),
    [
        (WeightedRate.from_counts(60, 100), True),
        (WeightedRate.from_counts(83, 100), False),
        (WeightedRate.from_counts(0, 10), False),
        (WeightedRate.from_counts(890_000, 1_000_000), False),
        (WeightedRate.from_counts(100, 100), False),
    ],
)
def test_rate_drop_requires_significance_and_minimum_size(recent, expect_drop):
    first, *_, last, _ = conditions.get_window_boundaries(MONDAY)
    history = {first: WeightedRate.from_counts(900_000, 1_000_000), last: recent}
    assert (conditions.detect_rate_drop(history, MONDAY) is not None) is expect_drop


def find_stop_detection_time(timestamps, since, until):
    """Check every 15 minutes from `since`, and return the first time that traffic has stopped."""

    def is_busy(start, end):
        return (
            bisect_left(timestamps, end) - bisect_left(timestamps, start)
            >= conditions.MIN_EXPECTED_TRACES
        )

    for quarter in range(int((until - since) / timedelta(minutes=15))):
        now = since + timedelta(minutes=15 * quarter)
        if conditions.has_traffic_stopped(
            timestamps[0], timestamps[bisect_left(timestamps, now) - 1], now, is_busy
        ):
            return now
    return None


def generate_office_hours_timestamps(days):
    timestamps = (MONDAY + timedelta(seconds=20 * index) for index in range(days * 24 * 180))
    return [
        timestamp
        for timestamp in timestamps
        if timestamp.weekday() < 5 and 9 <= timestamp.hour < 17
    ]


def test_nights_and_weekends_are_not_reported_as_outages():
    second_week = MONDAY + timedelta(days=8)
    assert (
        find_stop_detection_time(
            generate_office_hours_timestamps(21), second_week, second_week + timedelta(days=10)
        )
        is None
    )


@pytest.mark.parametrize("day", [7, 9])
def test_office_hours_outage_is_detected_within_30_minutes(day):
    outage_start = MONDAY + timedelta(days=day + 7, hours=11)
    timestamps = [
        timestamp for timestamp in generate_office_hours_timestamps(21) if timestamp < outage_start
    ]
    assert find_stop_detection_time(
        timestamps, outage_start, outage_start + timedelta(days=2)
    ) - outage_start <= timedelta(minutes=30)


def test_stopped_traffic_is_one_alert_until_production_trace_arrives(project, monkeypatch):
    store_traces(
        project,
        [build_trace_request(at=get_past_time(minutes=20, seconds=index)) for index in range(25)],
    )
    assert check_and_list_alerts(project, "traffic") == [("Traces have stopped arriving", "open")]
    freeze_time(monkeypatch, timezone.now() + timedelta(days=9))
    store_traces(project, [build_trace_request(gate_run=1)])
    assert check_and_list_alerts(project, "traffic") == [("Traces have stopped arriving", "open")]
    store_traces(project, [build_trace_request()])
    assert check_and_list_alerts(project, "traffic") == [("Traces have stopped arriving", "ended")]


def test_low_traffic_project_raises_no_traffic_alert(project):
    store_traces(
        project, [build_trace_request(at=get_past_time(hours=index + 2)) for index in range(5)]
    )
    assert check_and_list_alerts(project, "traffic") == []


def test_exhausted_budget_raises_one_alert_per_day(project, monkeypatch):
    now = timezone.now()
    spend = DailySpend.objects.create(project=project, day=now.date(), spent_usd=4)
    assert check_and_list_alerts(project, "budget") == []
    DailySpend.objects.filter(pk=spend.pk).update(exhausted_at=now)
    assert check_and_list_alerts(project, "budget") == [
        ("Today's judging budget is exhausted", "open")
    ]
    freeze_time(monkeypatch, now + timedelta(days=1))
    assert check_and_list_alerts(project, "budget") == [
        ("Today's judging budget is exhausted", "ended")
    ]


def test_audit_drift_and_judge_flag_share_one_alert(project):
    version = Evaluator.objects.get(project=project, name="faithfulness").current
    audit = Audit.objects.create(project=project, version=version, drift="Agreement fell.")
    headline = "The judge of faithfulness v1 is drifting"
    assert check_and_list_alerts(project, "judge_drift") == [(headline, "open")]
    JudgeFlag.objects.create(project=project, version=version, message="It collapsed.")
    audit.delete()
    assert check_and_list_alerts(project, "judge_drift") == [(headline, "open")]
    JudgeFlag.objects.update(cleared_at=timezone.now())
    assert check_and_list_alerts(project, "judge_drift") == [(headline, "ended")]
