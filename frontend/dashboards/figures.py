"""Build Plotly figures as plain JSON. Plotly parses HTML in labels, so user text is escaped."""

from collections.abc import Iterable
from datetime import datetime
from html import escape
from itertools import cycle
from math import sqrt
from typing import Any

from django.utils import timezone
from django.utils.text import Truncator

from evals.core.statistics import RateSummary
from evals.trends.compounding import CompoundingReport
from evals.trends.queries import TrafficSelection
from evals.trends.score_distribution import SCORE_BIN_WIDTH, ScoreBin
from evals.trends.usage import UsageSummary
from frontend.dashboards.links import build_square_url
from frontend.dashboards.overview import OverviewReport, TrendBucket
from frontend.dashboards.reports import SignatureReport
from frontend.dashboards.time_range import TimeRange, build_traces_url
from frontend.templatetags.ui import duration, percent, words

Figure = dict[str, Any]

CAUSE_COLOURS = {
    "healthy": "var(--series-6)",
    "retrieval_miss": "var(--series-2)",
    "hallucination": "var(--series-5)",
    "lucky_guess": "var(--series-4)",
    "reasoning_error": "var(--series-3)",
    "off_topic": "var(--series-1)",
    "refusal": "var(--series-8)",
    "tool_failure": "var(--series-7)",
    "loop": "var(--muted)",
    "crash": "var(--text)",
}
# For evaluators that fail a trace without a diagnosis.
_FALLBACK_COLOURS = ("var(--line-strong)", "var(--warn)", "var(--bad)")
_HOVER_TEMPLATE = "%{hovertext}<extra></extra>"
_PERCENT_AXIS = {"tickformat": ".2~%", "rangemode": "tozero"}
_DOTTED_LINE = {"color": "var(--muted)", "width": 1, "dash": "dot"}
MAX_LATENCY_BARS = 12
CHART_WIDTH_CHARACTERS = 52


def _assign_colours(causes: Iterable[str]) -> Iterable[tuple[str, str]]:
    other_causes = sorted(set(causes) - CAUSE_COLOURS.keys())
    return [*CAUSE_COLOURS.items(), *zip(other_causes, cycle(_FALLBACK_COLOURS))]


def _format_label(text: str, max_length: int) -> str:
    """Truncate and escape `text`, except for quotes, whose entities Plotly does not decode."""
    return escape(Truncator(text).chars(max_length), quote=False)


def _format_local_time(timestamp: datetime) -> str:
    """Format `timestamp` in the viewer's time zone, because Plotly has no time zone support."""
    return f"{timezone.localtime(timestamp):%Y-%m-%d %H:%M}"


def _format_midpoint(bucket: TrendBucket) -> str:
    return _format_local_time(bucket.start + (bucket.end - bucket.start) / 2)


def _format_bucket_name(bucket: TrendBucket) -> str:
    start = timezone.localtime(bucket.start)
    hours = (bucket.end - bucket.start).total_seconds() / 3600
    day = f"{start:%a} {start.day} {start:%b}"
    return f"{day}, {start:%H:%M}" if hours < 2 else day if hours < 26 else f"Starting {day}"


def _format_proportion(proportion: RateSummary) -> str:
    interval = f"{percent(proportion.low)} to {percent(proportion.high)}"
    return f"{percent(proportion.value)} of {proportion.count:,} passed (95% CI {interval})"


def _build_error_bars(proportions: list[RateSummary]) -> Figure:
    return {
        "array": [proportion.high - (proportion.value or 0) for proportion in proportions],
        "arrayminus": [(proportion.value or 0) - proportion.low for proportion in proportions],
        "color": "var(--line-strong)",
        "thickness": 1.5,
        "width": 0,
    }


def _build_release_annotations(
    time_range: TimeRange, releases: dict[str, datetime]
) -> list[Figure]:
    """Right-align each release's name at its marker. `releases` is ordered newest first.

    Where names would overlap, only the newest is displayed.
    """
    character_width = (time_range.current.end - time_range.previous.start) / CHART_WIDTH_CHARACTERS
    position = {
        "yref": "paper",
        "y": 1,
        "yanchor": "bottom",
        "xanchor": "right",
        "showarrow": False,
    }
    annotations, right_limit = [], time_range.current.end
    for release, released_at in releases.items():
        length = min(len(release), 12)
        if released_at <= right_limit:
            annotations.append(
                {
                    **position,
                    "x": _format_local_time(released_at),
                    "text": _format_label(release, length),
                }
            )
            right_limit = released_at - (length + 1) * character_width
    return annotations


def _build_time_layout(time_range: TimeRange, overview: OverviewReport) -> Figure:
    """Build a time-series layout that shades the previous period and marks each release."""
    start, middle, end = map(
        _format_local_time,
        (time_range.previous.start, time_range.current.start, time_range.current.end),
    )
    full_height = {"yref": "paper", "y0": 0, "y1": 1}
    shade = {"type": "rect", "layer": "below", "fillcolor": "var(--page)", "line": {"width": 0}}
    shapes = [{**shade, **full_height, "x0": start, "x1": middle}]
    for released_at in map(_format_local_time, overview.releases.values()):
        shapes.append(
            {
                "type": "line",
                **full_height,
                "x0": released_at,
                "x1": released_at,
                "line": _DOTTED_LINE,
            }
        )
    annotations = _build_release_annotations(time_range, overview.releases)
    tick_format = "%H:%M" if time_range.period == "24h" else "%-d %b"
    axis = {
        "type": "date",
        "range": [start, end],
        "tickformat": tick_format,
        "ticklabelstandoff": 6,
    }
    return {"xaxis": axis, "yaxis": _PERCENT_AXIS, "shapes": shapes, "annotations": annotations}


def build_pass_rate_figure(time_range: TimeRange, overview: OverviewReport) -> Figure:
    buckets = [bucket for bucket in overview.trend if bucket.pass_rate.count]
    line = {
        "mode": "lines+markers",
        "x": [_format_midpoint(bucket) for bucket in buckets],
        "y": [bucket.pass_rate.value for bucket in buckets],
        "error_y": _build_error_bars([bucket.pass_rate for bucket in buckets]),
        "hovertext": [
            f"{_format_bucket_name(bucket)}<br>{_format_proportion(bucket.pass_rate)}"
            for bucket in buckets
        ],
        "hovertemplate": _HOVER_TEMPLATE,
        "customdata": [
            build_traces_url(time_range.current.replace_period(bucket.start, bucket.end))
            for bucket in buckets
        ],
    }
    layout = _build_time_layout(time_range, overview) | {
        "yaxis": {"tickformat": ".0%", "range": [0, 1.04]}
    }
    return {"data": [line], "layout": layout}


def build_diagnoses_figure(time_range: TimeRange, overview: OverviewReport) -> Figure:
    series = []
    for cause, colour in _assign_colours(
        cause for bucket in overview.trend for cause in bucket.failure_shares
    ):
        if buckets := [bucket for bucket in overview.trend if bucket.failure_shares.get(cause)]:
            series.append(
                {
                    "type": "bar",
                    "name": words(cause),
                    "marker": {"color": colour},
                    "x": [_format_midpoint(bucket) for bucket in buckets],
                    "y": [bucket.failure_shares[cause] for bucket in buckets],
                    "width": [
                        (bucket.end - bucket.start).total_seconds() * 800 for bucket in buckets
                    ],
                    "hovertext": [
                        f"{_format_bucket_name(bucket)}: {bucket.pass_rate.count:,} evaluated"
                        for bucket in buckets
                    ],
                    "hovertemplate": f"{words(cause)}, %{{y:.1%}}<br>{_HOVER_TEMPLATE}",
                    "customdata": [
                        build_traces_url(
                            time_range.current.replace_period(bucket.start, bucket.end), cause=cause
                        )
                        for bucket in buckets
                    ],
                }
            )
    layout = _build_time_layout(time_range, overview) | {"barmode": "stack", "showlegend": True}
    return {"data": series, "layout": layout}


def build_signature_figure(
    selection: TrafficSelection, signatures: SignatureReport, squares: list[ScoreBin]
) -> Figure:
    max_count = max(square.count for square in squares)
    series = []
    for cause, colour in _assign_colours(square.most_common_diagnosis for square in squares):
        if cause_squares := [square for square in squares if square.most_common_diagnosis == cause]:
            sizes = [8 + 30 * sqrt(square.count / max_count) for square in cause_squares]
            series.append(
                {
                    "mode": "markers",
                    "name": words(cause),
                    "x": [square.recall + SCORE_BIN_WIDTH / 2 for square in cause_squares],
                    "y": [square.faithfulness + SCORE_BIN_WIDTH / 2 for square in cause_squares],
                    "marker": {"color": colour, "size": sizes, "line": {"width": 0}},
                    "hovertext": [
                        "<br>".join(
                            f"{words(name)}: {count:,}" for name, count in square.diagnoses.items()
                        )
                        for square in cause_squares
                    ],
                    "hovertemplate": _HOVER_TEMPLATE,
                    "customdata": [build_square_url(selection, square) for square in cause_squares],
                }
            )
    return {"data": series, "layout": _build_quadrant_layout(signatures)}


def _build_quadrant_layout(signatures: SignatureReport) -> Figure:
    x, y = signatures.recall_threshold, signatures.faithfulness_threshold
    quadrants = (
        (x, y, "right", "bottom", "Retrieval miss"),
        (x, y, "left", "bottom", "Healthy,<br>reasoning error<br>or off topic"),
        (x, y, "right", "top", "Retrieval miss<br>or lucky guess"),
        (x, y, "left", "top", "Hallucination<br>or lucky guess"),
    )
    axis = {"range": [-0.02, 1.02], "showgrid": False}
    return {
        "xaxis": {**axis, "title": {"text": "Context recall"}},
        "yaxis": {**axis, "title": {"text": "Faithfulness"}},
        "showlegend": True,
        "legend": {"itemsizing": "constant"},
        "shapes": [
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "line": _DOTTED_LINE},
            {"type": "line", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": _DOTTED_LINE},
        ],
        "annotations": [
            {
                "x": x,
                "y": y,
                "xanchor": x_anchor,
                "align": x_anchor,
                "yanchor": y_anchor,
                "text": text,
            }
            | {"showarrow": False, "borderpad": 8}
            for x, y, x_anchor, y_anchor, text in quadrants
        ],
    }


def build_success_by_length_figure(
    selection: TrafficSelection, report: CompoundingReport
) -> Figure:
    lengths, max_steps = report.lengths, report.lengths[-1].steps
    max_count = max(length.success.count for length in lengths)
    measured = {
        "name": "Measured",
        "mode": "markers",
        "marker": {"size": [6 + 14 * sqrt(length.success.count / max_count) for length in lengths]},
        "x": [length.steps for length in lengths],
        "y": [length.success.value for length in lengths],
        "error_y": _build_error_bars([length.success for length in lengths]),
        "hovertext": [
            f"{length.steps} steps<br>{_format_proportion(length.success)}" for length in lengths
        ],
        "hovertemplate": _HOVER_TEMPLATE,
        "customdata": [build_traces_url(selection, steps=length.steps) for length in lengths],
    }
    steps = list(range(0, max_steps + 2, max(1, max_steps // 100)))
    predicted = {
        "name": f"Predicted from {percent(report.step_success, 1)} success per step",
        "mode": "lines",
        "line": {"dash": "dash"},
        "x": steps,
        "y": [(report.step_success or 0) ** count for count in steps],
        "hovertemplate": "%{x} steps: %{y:.0%} predicted<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": "Number of steps in the task"}},
        "yaxis": {"tickformat": ".0%", "range": [-0.03, 1.04]},
    }
    return {"data": [measured, predicted], "layout": layout}


def build_latency_figure(
    selection: TrafficSelection, kind: str, usages: list[UsageSummary]
) -> Figure:
    displayed = usages[:MAX_LATENCY_BARS][::-1]
    # Use row indexes as y values, because two names may be equal after truncation.
    row_indexes = list(range(len(displayed)))
    names = [_format_label(usage.name, 20) for usage in displayed]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label,
            "y": row_indexes,
            "x": [getattr(usage.latency, field) / 1000 for usage in displayed],
            "hovertext": [
                f"{label}: {duration(getattr(usage.latency, field))}" for usage in displayed
            ],
            "hovertemplate": _HOVER_TEMPLATE,
            "customdata": [
                build_traces_url(selection, **{kind: usage.name}) for usage in displayed
            ],
        }
        for field, label in (("p95", "95th percentile"), ("median", "Median"))
    ]
    layout = {
        "barmode": "overlay",
        "xaxis": {"ticksuffix": " s", "showgrid": True, "tickangle": 0, "nticks": 3},
        "showlegend": False,
        "margin": {"t": 8},
        "yaxis": {"tickvals": row_indexes, "ticktext": names, "showgrid": False},
        "colorway": ["var(--line-strong)", "var(--series-1)"],
    }
    return {"data": bars, "layout": layout}
