"""Detect regressions, and the release in which a set of failures started."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

MIN_ONSET_RISE = 3


def is_regression(
    release: str,
    start_time: datetime,
    resolved_at: datetime,
    known_releases: Collection[str],
    release_start_times: Mapping[str, datetime],
) -> bool:
    """Return whether a failure in `release` is later than all of `known_releases`.

    Release names are not sortable, so `release_start_times` orders them by their first trace.
    Old releases are expected to fail until they are replaced. Without release names, a failure is
    a regression if `start_time` is after `resolved_at`.
    """
    if not release or not known_releases:
        return start_time > resolved_at
    if release in known_releases:
        return False
    release_start = release_start_times.get(release, start_time)
    return all(
        release_start > release_start_times[known_release]
        for known_release in known_releases
        if known_release in release_start_times
    )


def find_onset_releases(
    failure_times: Sequence[datetime], release_start_times: Mapping[str, datetime]
) -> set[str]:
    """Return the releases in which the failures at `failure_times` may have started.

    They must start early in the release, at more than `MIN_ONSET_RISE` times their previous rate.
    """
    releases, earliest_start = set(), min(release_start_times.values(), default=None)
    for release, release_start in release_start_times.items():
        later_times = sorted(time for time in failure_times if time >= release_start)
        if (
            earliest_start is None
            or len(later_times) < MIN_ONSET_RISE
            or later_times[0] - release_start > later_times[-1] - later_times[0]
        ):
            continue
        earlier_count = len(failure_times) - len(later_times)
        if len(later_times) * (release_start - earliest_start) > MIN_ONSET_RISE * (
            earlier_count + 1
        ) * (later_times[-1] - release_start):
            releases.add(release)
    return releases
