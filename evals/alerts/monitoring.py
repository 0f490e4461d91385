"""Evaluate the alert conditions on trends, traces, spend and audits."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from evals.alerts import conditions
from evals.alerts.conditions import RateDrop, RateHistory
from evals.alerts.incidents import Incident, raise_alert, sync_open_alerts
from evals.alerts.models import Alert, AlertCause
from evals.audit.judge_status import load_drifting_judges
from evals.scoring.models import DailySpend, Evaluator, JudgeFlag
from evals.trends.buckets import round_up_to_bucket
from evals.trends.queries import TrafficSelection, load_time_series
from sluiceway.accounts.models import Project
from sluiceway_sdk.formatting import format_dollars, format_percent
from traces.models import Trace, TraceOrigin

OVERALL_RATE_NAME = "the verdict"
# Pass rate drops within this period of an alert are merged into it.
INCIDENT_MERGE_WINDOW = timedelta(days=1)


@transaction.atomic
def check_alert_conditions(project: Project) -> None:
    now = timezone.now()
    _check_pass_rates(project, now)
    sync_open_alerts(project.pk, AlertCause.TRAFFIC, _detect_stopped_traffic(project, now))
    sync_open_alerts(project.pk, AlertCause.BUDGET, _detect_exhausted_budget(project, now))
    sync_open_alerts(project.pk, AlertCause.JUDGE_DRIFT, _detect_judge_drift(project))


def _load_open_alerts(project: Project, cause: AlertCause) -> list[Alert]:
    return list(Alert.objects.filter(project=project, cause=cause, closed_at=None).order_by("pk"))


def _check_pass_rates(project: Project, now: datetime) -> None:
    end = round_up_to_bucket(now)
    histories = _load_rate_histories(project, end)
    drops = {
        name: drop
        for name in histories
        if (drop := conditions.detect_rate_drop(histories[name], end))
    }
    still_open = []
    for alert in _load_open_alerts(project, AlertCause.PASS_RATE):
        # After `BASELINE_PERIOD`, a rate that is still low has become the new baseline.
        is_resolved = now - alert.raised_at > conditions.BASELINE_PERIOD or all(
            conditions.has_recovered(histories.get(name, {}), end, baseline)
            for name, baseline in alert.baselines.items()
        )
        if is_resolved and not drops.keys() & alert.baselines:
            Alert.objects.filter(pk=alert.pk).update(closed_at=now)
        else:
            still_open.append(alert)
    alerted_names = {name for alert in still_open for name in alert.baselines}
    if not (new_drops := {name: drop for name, drop in drops.items() if name not in alerted_names}):
        return
    incident = _build_rate_drop_incident(project, new_drops)
    if still_open and now - (latest := still_open[-1]).raised_at < INCIDENT_MERGE_WINDOW:
        latest.baselines |= incident.baselines
        latest.save(update_fields=["baselines"])
    else:
        raise_alert(project.pk, AlertCause.PASS_RATE, incident)


def _load_rate_histories(project: Project, end: datetime) -> dict[str, RateHistory]:
    boundaries = conditions.get_window_boundaries(end)
    series_aggregates = load_time_series(
        TrafficSelection(project, boundaries[0], end), boundaries, "outcomes", "evaluators"
    )
    topics = {OVERALL_RATE_NAME: "verdict"}
    for evaluator in Evaluator.objects.filter(project=project, enabled=True).order_by("name"):
        topics[evaluator.name] = f"evaluator:{evaluator.pk}"
        topics[f"{evaluator.name} (estimated)"] = f"evaluator:{evaluator.pk}~"
    return {
        name: {
            start: aggregates.get_rate(topic)
            for start, aggregates in zip(boundaries, series_aggregates, strict=False)
        }
        for name, topic in topics.items()
    }


def _format_rate_name(name: str) -> str:
    return "The pass rate" if name == OVERALL_RATE_NAME else f"The pass rate of {name}"


def _build_rate_drop_incident(project: Project, drops: Mapping[str, RateDrop]) -> Incident:
    name, first_drop = next(iter(drops.items()))
    lines = [
        (
            f"{_format_rate_name(name)} is {format_percent(drop.recent.value or 0, 0)} of "
            f"{drop.recent.count:,} traces since {_format_timestamp(drop.since)}, previously "
            f"{format_percent(drop.before.value or 0, 0)} of {drop.before.count:,}."
        )
        for name, drop in drops.items()
    ]
    return Incident(
        subject=name,
        headline=(
            f"{_format_rate_name(name)} fell "
            f"from {format_percent(first_drop.before.value or 0, 0)} "
            f"to {format_percent(first_drop.recent.value or 0, 0)}"
        ),
        detail="\n".join(lines),
        path=reverse("dashboards:overview", args=[project.slug]) + "?period=24h",
        baselines={name: drop.before.value or 0.0 for name, drop in drops.items()},
    )


def _detect_stopped_traffic(project: Project, now: datetime) -> Iterator[Incident]:
    traces = Trace.objects.filter(
        project=project, origin=TraceOrigin.PRODUCTION, start_time__lte=now
    )
    start_times = traces.order_by("start_time").values_list("start_time", flat=True)
    first_trace_time, last_trace_time = start_times.first(), start_times.last()
    if first_trace_time is None or last_trace_time is None:
        return

    def is_busy(start: datetime, end: datetime) -> bool:
        period = traces.filter(start_time__range=(start, end))
        return period[: conditions.MIN_EXPECTED_TRACES].count() == conditions.MIN_EXPECTED_TRACES

    # A late span can shift `last_trace_time`; only a trace that starts after the alert closes it.
    is_ongoing = any(
        last_trace_time < alert.raised_at
        for alert in _load_open_alerts(project, AlertCause.TRAFFIC)
    )
    if is_ongoing or conditions.has_traffic_stopped(
        first_trace_time, last_trace_time, now, is_busy
    ):
        yield Incident(
            subject="traffic",
            headline="Traces have stopped arriving",
            detail=(
                f"The last trace started at {_format_timestamp(last_trace_time)}. At least "
                f"{conditions.MIN_EXPECTED_TRACES} more were expected since then."
            ),
            path=reverse("traces:list", args=[project.slug]),
        )


def _detect_exhausted_budget(project: Project, now: datetime) -> Iterator[Incident]:
    today = DailySpend.objects.filter(project=project, day=now.astimezone(UTC).date())
    for spend in today.exclude(exhausted_at=None):
        yield Incident(
            subject=spend.day.isoformat(),
            headline="Today's judging budget is exhausted",
            detail=(
                f"Judges have cost {format_dollars(spend.spent_usd)} today. Remote judging is "
                "paused until midnight UTC, or until the budget is raised."
            ),
            path=reverse("evaluators:cost", args=[project.slug]),
        )


def _detect_judge_drift(project: Project) -> Iterator[Incident]:
    flags = JudgeFlag.objects.filter(project=project, cleared_at=None)
    drifting = [
        (version, message, "audit:report") for version, message in load_drifting_judges(project)
    ]
    drifting += [(flag.version, flag.message, "evaluators:list") for flag in flags]
    for version, message, route in drifting:
        headline = f"The judge of {version} is drifting"
        yield Incident(str(version.pk), headline, message, reverse(route, args=[project.slug]))


def _format_timestamp(timestamp: datetime) -> str:
    return f"{timestamp.astimezone(UTC):%H:%M UTC on %d %b}"
