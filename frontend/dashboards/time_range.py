"""Parse a dashboard's time range and filters from its URL, in the viewer's time zone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any

from django import forms
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode

from evals.audit.blinding import require_no_pending_labels
from evals.trends.buckets import round_up_to_bucket
from evals.trends.queries import FILTER_NAMES, TrafficSelection
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError

PERIODS = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "14d": "Last 14 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "custom": "Custom range",
}
DEFAULT_PERIOD = "7d"
MAX_DAYS = 732
MAX_DAILY_BUCKETS = 31
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class TimeRangeForm(forms.Form):
    period = forms.ChoiceField(choices=list(PERIODS.items()), required=False)
    first_day = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    last_day = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    environment = forms.CharField(required=False)
    release = forms.CharField(required=False)
    model = forms.CharField(required=False)
    agent = forms.CharField(required=False)


@dataclass(frozen=True)
class TimeRange:
    period: str
    current: TrafficSelection
    previous: TrafficSelection
    # Bucket boundaries of a chart over both periods. One of them separates the two periods.
    edges: list[datetime]

    @property
    def first_day(self) -> date:
        return timezone.localdate(self.current.start)

    @property
    def last_day(self) -> date:
        return timezone.localdate(self.current.end - timedelta(seconds=1))

    @property
    def buckets(self) -> list[TrafficSelection]:
        return [self.current.replace_period(start, end) for start, end in pairwise(self.edges)]

    def exclude_filter(self, name: str) -> TrafficSelection:
        return replace(self.current, **{name: ""})  # type: ignore[arg-type]


def parse_time_range(actor: Actor, query: Mapping[str, Any]) -> TimeRange:
    form = TimeRangeForm(query)
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InputError(f"{name}: {errors[0]}")
    validated_data = form.cleaned_data
    first_day, last_day = validated_data["first_day"], validated_data["last_day"]
    period = validated_data["period"] or ("custom" if first_day or last_day else DEFAULT_PERIOD)
    if period == "24h":
        current_hour = timezone.localtime().replace(minute=0, second=0, microsecond=0)
        edges = [current_hour.astimezone(UTC) + offset * HOUR for offset in range(-47, 2)]
    elif period == "custom":
        last_day = last_day or timezone.localdate()
        edges = _compute_calendar_edges(
            first_day or max(last_day, date.min + 6 * DAY) - 6 * DAY, last_day
        )
    else:
        today = timezone.localdate()
        edges = _compute_calendar_edges(today - (int(period[:-1]) - 1) * DAY, today)
    require_no_pending_labels(actor, edges[0], edges[-1])
    middle = edges[len(edges) // 2]
    current = TrafficSelection(
        actor.project, middle, edges[-1], **{name: validated_data[name] for name in FILTER_NAMES}
    )
    return TimeRange(period, current, current.replace_period(edges[0], middle), edges)


def _compute_calendar_edges(first_day: date, last_day: date) -> list[datetime]:
    """Return bucket edges for `first_day` to `last_day`, and for an equal period before it."""
    day_count = (last_day - first_day).days + 1
    if day_count < 1:
        raise InputError(f"`first_day` ({first_day}) must not be after `last_day` ({last_day}).")
    if day_count > MAX_DAYS or first_day.year < 1980 or last_day.year > 2200:
        raise InputError(
            f"The period must span at most {MAX_DAYS} days, between 1980 and 2200; "
            f"got {first_day} to {last_day}."
        )
    bucket_days = 1 if day_count <= MAX_DAILY_BUCKETS else 7 if day_count <= 190 else 30
    offsets = [*range(-day_count, 0, bucket_days), *range(0, day_count, bucket_days), day_count]
    return [_get_local_midnight(first_day + offset * DAY) for offset in offsets]


def _get_local_midnight(day: date) -> datetime:
    return round_up_to_bucket(datetime.combine(day, time(), timezone.get_current_timezone()))


def build_traces_url(selection: TrafficSelection, **extra_filters: str | int | list[str]) -> str:
    """Build the trace list's URL for `selection`, narrowed by `extra_filters`."""
    period = {"start": selection.start, "end": selection.end}
    query = {name: timezone.localtime(timestamp).isoformat() for name, timestamp in period.items()}
    path = reverse("traces:list", args=[selection.project.slug])
    return f"{path}?{urlencode(query | selection.filters | extra_filters, doseq=True)}"
