"""Render daily counts as SVG bars, without a chart library."""

from collections.abc import Sequence
from dataclasses import dataclass

from evals.triage.queries import DailyCount

CHART_HEIGHT = 100
MIN_BAR_HEIGHT = 8


@dataclass(frozen=True)
class SparklineBar:
    day: DailyCount
    x: int
    y: int
    height: int


def build_sparkline_bars(days: Sequence[DailyCount]) -> list[SparklineBar]:
    max_count = max(day.count for day in days)
    heights = [
        max(day.count * CHART_HEIGHT // max_count, MIN_BAR_HEIGHT) if day.count else 0
        for day in days
    ]
    return [
        SparklineBar(day, index * 10, CHART_HEIGHT - height, height)
        for index, (day, height) in enumerate(zip(days, heights, strict=True))
    ]


def build_sparkline_path(days: Sequence[DailyCount]) -> str:
    """Build the bars as a single SVG path, for a list with many sparklines."""
    return "".join(
        f"M{bar.x} {bar.y}h8V{CHART_HEIGHT}h-8z" for bar in build_sparkline_bars(days) if bar.height
    )
