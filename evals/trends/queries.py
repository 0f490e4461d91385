"""Trend queries. Their cost depends on the length of the period, not on its trace count."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Self

import orjson
from django.db.models import F, Q, QuerySet, TextField, Window
from django.db.models.functions import Cast, RowNumber

from evals.trends.aggregates import Aggregates
from evals.trends.buckets import BUCKET_WIDTHS, split_into_bucket_ranges
from evals.trends.models import Bucket, Label
from sluiceway.accounts.models import Project

FILTER_NAMES = ("environment", "release", "model", "agent")


@dataclass(frozen=True)
class TrafficSelection:
    """Production traffic from `start` to `end`, both 15-minute aligned. Empty filters match all."""

    project: Project
    start: datetime
    end: datetime
    environment: str = ""
    release: str = ""
    model: str = ""
    agent: str = ""

    @property
    def filters(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in FILTER_NAMES if getattr(self, name)}

    def replace_period(self, start: datetime, end: datetime) -> Self:
        return replace(self, start=start, end=end)


@dataclass(frozen=True)
class TrafficBreakdown:
    total: Aggregates
    # Filter name -> value -> that segment's aggregates. A trace counts for each of its models.
    by: dict[str, dict[str, Aggregates]]


def _get_buckets(selection: TrafficSelection, boundaries: Sequence[datetime]) -> QuerySet[Bucket]:
    timestamps = [int(boundary.timestamp()) for boundary in boundaries]
    starts_by_width: dict[int, list[int]] = {bucket_seconds: [] for bucket_seconds in BUCKET_WIDTHS}
    for start, end in pairwise(timestamps):
        for bucket_range in split_into_bucket_ranges(start, end):
            starts_by_width[bucket_range.bucket_seconds] += range(
                bucket_range.start, bucket_range.end, bucket_range.bucket_seconds
            )
    bucket_filter = Q()
    for bucket_seconds, bucket_starts in starts_by_width.items():
        bucket_filter |= Q(grain=bucket_seconds, start__in=bucket_starts)
    filters = selection.filters
    model_filter = Q(models__contains=[filters.pop("model")]) if selection.model else Q()
    return Bucket.objects.filter(bucket_filter, model_filter, project=selection.project, **filters)


def _cast_to_text(topics: Sequence[str]) -> list[Cast]:
    # orjson parses these several times faster than the driver would.
    return [Cast(topic, TextField()) for topic in topics]


def load_traffic_breakdown(selection: TrafficSelection, *topics: str) -> TrafficBreakdown:
    rows = _get_buckets(selection, [selection.start, selection.end]).values_list(
        "environment", "release", "agent", "models", *_cast_to_text(topics)
    )
    aggregates_by_segment: dict[tuple[str, str, str, tuple[str, ...]], Aggregates] = defaultdict(
        Aggregates
    )
    for environment, release, agent, models, *sums in rows:
        for text in sums:
            aggregates_by_segment[environment, release, agent, tuple(models)].merge_sums(
                orjson.loads(text)
            )
    result = TrafficBreakdown(Aggregates(), {name: {} for name in FILTER_NAMES})
    for (environment, release, agent, models), aggregates in aggregates_by_segment.items():
        result.total.merge_sums(aggregates.sums)
        labels = [("environment", environment), ("release", release), ("agent", agent)]
        for name, value in labels + [("model", model) for model in models]:
            if value:
                result.by[name].setdefault(value, Aggregates()).merge_sums(aggregates.sums)
    return result


def load_time_series(
    selection: TrafficSelection, boundaries: Sequence[datetime], *topics: str
) -> list[Aggregates]:
    """Return the aggregates of `topics` for each interval between consecutive `boundaries`."""
    timestamps = [boundary.timestamp() for boundary in boundaries]
    intervals = [Aggregates() for _ in boundaries[1:]]
    for start, *sums in _get_buckets(selection, boundaries).values_list(
        "start", *_cast_to_text(topics)
    ):
        for text in sums:
            intervals[bisect_right(timestamps, start) - 1].merge_sums(orjson.loads(text))
    return intervals


MAX_FILTER_CHOICES = 100
MAX_RELEASE_MARKERS = 12


def load_filter_choices(project: Project, since: datetime) -> dict[str, list[str]]:
    """Return each filter's values that were in use at or after `since`, newest first."""
    rank = Window(RowNumber(), partition_by="kind", order_by=F("first_seen").desc())
    labels = Label.objects.filter(project=project, last_seen__gte=since).annotate(rank=rank)
    values_by_filter: dict[str, list[str]] = {name: [] for name in FILTER_NAMES}
    for kind, value in (
        labels.filter(rank__lte=MAX_FILTER_CHOICES).order_by("rank").values_list("kind", "value")
    ):
        values_by_filter[kind].append(value)
    return values_by_filter


def load_new_releases(project: Project, start: datetime, end: datetime) -> dict[str, datetime]:
    """Return {release: first_seen} for the latest releases first seen in [`start`, `end`)."""
    labels = Label.objects.filter(
        project=project, kind="release", first_seen__gte=start, first_seen__lt=end
    )
    return dict(
        labels.order_by("-first_seen").values_list("value", "first_seen")[:MAX_RELEASE_MARKERS]
    )


def has_trend_data(project: Project) -> bool:
    """Return whether `project` has any bucket, even if all of its traces have expired."""
    return Bucket.objects.filter(project=project).exists()
