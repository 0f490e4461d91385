"""Alert conditions: a pass rate drops, a pass rate recovers, or traffic stops."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import log

from evals.core.statistics import WeightedRate

# Short windows detect a large drop within minutes; a small drop needs a day of traces.
RECENT_WINDOWS = tuple(timedelta(hours=hours) for hours in (0.25, 1, 6, 24))
BASELINE_PERIOD = timedelta(days=7)
MIN_JUDGED_TRACES = 20
MIN_RATE_DROP = 0.02
# Equivalent to p < 0.0001. Many rates are tested every minute, so a 95% interval would give daily
# false positives.
MIN_LOG_LIKELIHOOD_RATIO = 7.0

MIN_IDLE_DURATION = timedelta(minutes=15)
MIN_EXPECTED_TRACES = 20

# The rate in each interval between `get_window_boundaries(now)`, keyed by the interval's start.
RateHistory = Mapping[datetime, WeightedRate]


@dataclass(frozen=True)
class RateDrop:
    since: datetime
    recent: WeightedRate
    before: WeightedRate


def get_window_boundaries(now: datetime) -> list[datetime]:
    return sorted(
        [
            now,
            *(now - window for window in RECENT_WINDOWS),
            now - max(RECENT_WINDOWS) - BASELINE_PERIOD,
        ]
    )


def detect_rate_drop(history: RateHistory, now: datetime) -> RateDrop | None:
    """Find the shortest window whose rate is significantly below the baseline - `MIN_RATE_DROP`."""
    for window in RECENT_WINDOWS:
        recent, before = _split_history(history, now - window)
        if min(recent.count, before.count) >= MIN_JUDGED_TRACES and _is_significantly_lower(
            recent, before
        ):
            return RateDrop(now - window, recent, before)
    return None


def has_recovered(history: RateHistory, now: datetime, baseline: float) -> bool:
    """Return whether every window with enough traces is within `MIN_RATE_DROP` of `baseline`.

    This is stricter than detecting no drop (hysteresis), so a borderline drop alerts only once.
    """
    recent = [_split_history(history, now - window)[0] for window in RECENT_WINDOWS]
    rates = [rate.value or 0.0 for rate in recent if rate.count >= MIN_JUDGED_TRACES]
    return bool(rates) and min(rates) >= baseline - MIN_RATE_DROP


def _split_history(history: RateHistory, since: datetime) -> tuple[WeightedRate, WeightedRate]:
    recent = sum((rate for start, rate in history.items() if start >= since), WeightedRate())
    return recent, sum((rate for start, rate in history.items() if start < since), WeightedRate())


def _is_significantly_lower(recent: WeightedRate, before: WeightedRate) -> bool:
    """Run a likelihood ratio test. The usual intervals are too narrow at so small a p-value."""
    null_rate, observed_rate = before.interval.low - MIN_RATE_DROP, recent.value or 0.0
    if observed_rate >= null_rate:
        return False
    proportions = ((observed_rate, null_rate), (1 - observed_rate, 1 - null_rate))
    divergence = sum(
        observed * log(observed / expected) for observed, expected in proportions if observed
    )
    return recent.effective_count * divergence >= MIN_LOG_LIKELIHOOD_RATIO


def has_traffic_stopped(
    first_trace_time: datetime,
    last_trace_time: datetime,
    now: datetime,
    is_busy: Callable[[datetime, datetime], bool],
) -> bool:
    """Return whether the idle period since `last_trace_time` is abnormal for this project.

    `is_busy(start, end)` returns whether a period had `MIN_EXPECTED_TRACES` traces. The same hours
    must have been busy a week ago and on another day since, so that nights, weekends and a single
    burst raise no alert. A project under a day old is compared with the period before it went idle.
    """
    idle_duration = now - last_trace_time
    if idle_duration < MIN_IDLE_DURATION:
        return False
    # Ignore the first third of the idle period: traffic ends at a slightly different time each day.
    start = last_trace_time + idle_duration / 3

    def was_busy(offset: timedelta) -> bool:
        return is_busy(start - offset, min(now - offset, last_trace_time))

    day_offsets = [
        timedelta(days=day_count)
        for day_count in range(1, 8)
        if last_trace_time - timedelta(days=day_count) >= first_trace_time
    ]
    if len(day_offsets) < 7:
        return was_busy(day_offsets[0] if day_offsets else idle_duration)
    return was_busy(day_offsets[-1]) and any(map(was_busy, day_offsets[:-1]))
