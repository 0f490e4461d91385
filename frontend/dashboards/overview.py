"""Compute the overview dashboard's metrics, for both the page and the API."""

from dataclasses import dataclass
from datetime import datetime

from evals.audit.estimates import RateCorrection, load_rate_correction
from evals.audit.judge_status import JudgeStatus, load_judge_statuses
from evals.core.statistics import RateSummary
from evals.scoring.models import Dimension, Evaluator
from evals.trends import queries
from evals.trends.aggregates import Aggregates
from evals.trends.change_attribution import (
    FailureContributor,
    RateChange,
    rank_causes,
    rank_traffic_segments,
)
from evals.trends.queries import TrafficSelection, load_new_releases
from evals.trends.usage import UsageSummary, compute_trace_usage
from evals.triage.queries import load_top_modes
from frontend.dashboards.time_range import TimeRange

MAX_CONTRIBUTORS = 4
MAX_TOP_MODES = 3


@dataclass(frozen=True)
class EvaluatorRate:
    name: str
    is_estimate: bool
    pass_rate: RateChange
    errors: int
    # Both are None for a deterministic evaluator, which has no judge to audit.
    trust: JudgeStatus | None
    correction: RateCorrection | None


@dataclass(frozen=True)
class TrendBucket:
    start: datetime
    end: datetime
    traces: int
    pass_rate: RateSummary
    failure_shares: dict[str, float]


@dataclass(frozen=True)
class OverviewFailureMode:
    id: int
    title: str
    state: str
    first_release: str
    traces: int
    traces_before: int


@dataclass(frozen=True)
class OverviewReport:
    start: datetime
    end: datetime
    pass_rate: RateChange
    correction: RateCorrection
    modes: list[OverviewFailureMode]
    causes: list[FailureContributor]
    traffic: list[FailureContributor]
    dimensions: dict[str, list[EvaluatorRate]]
    usage: UsageSummary
    usage_before: UsageSummary
    trend: list[TrendBucket]
    releases: dict[str, datetime]


def build_overview(time_range: TimeRange) -> OverviewReport:
    current, previous = (
        queries.load_traffic_breakdown(selection, "outcomes", "evaluators", "spend")
        for selection in (time_range.current, time_range.previous)
    )
    verdicts = current.total.get_rate("verdict")
    bucket_aggregates = queries.load_time_series(time_range.current, time_range.edges, "outcomes")
    return OverviewReport(
        start=time_range.current.start,
        end=time_range.current.end,
        pass_rate=RateChange.from_rates(verdicts, previous.total.get_rate("verdict")),
        correction=_compute_correction(time_range.current, None, current.total, "verdict"),
        modes=_load_top_modes(time_range.current),
        causes=rank_causes(current.total, previous.total)[:MAX_CONTRIBUTORS],
        traffic=rank_traffic_segments(current, previous)[:MAX_CONTRIBUTORS],
        dimensions=_compute_dimension_rates(time_range.current, current.total, previous.total),
        usage=compute_trace_usage("This period", current.total),
        usage_before=compute_trace_usage("The period before", previous.total),
        trend=[
            _build_trend_bucket(bucket, aggregates)
            for bucket, aggregates in zip(time_range.buckets, bucket_aggregates, strict=True)
        ],
        releases=load_new_releases(
            time_range.current.project, time_range.previous.start, time_range.current.end
        ),
    )


def _compute_correction(
    selection: TrafficSelection, evaluator_id: int | None, aggregates: Aggregates, name: str
) -> RateCorrection:
    return load_rate_correction(
        selection.project,
        None,
        aggregates.get_rate(name),
        evaluator_id=evaluator_id,
        start=selection.start,
        end=selection.end,
        **selection.filters,
    )


def _load_top_modes(selection: TrafficSelection) -> list[OverviewFailureMode]:
    return [
        OverviewFailureMode(
            mode.pk,
            mode.title,
            mode.state,
            mode.first_release,
            mode_counts.trace_count,
            mode_counts.previous_trace_count,
        )
        for mode_counts in load_top_modes(
            selection.project, selection.start, selection.end, MAX_TOP_MODES
        )
        for mode in [mode_counts.mode]
    ]


def _build_trend_bucket(bucket: TrafficSelection, aggregates: Aggregates) -> TrendBucket:
    verdicts = aggregates.get_rate("verdict")
    fractions = {
        cause: weight / verdicts.weight
        for cause, weight in aggregates.get_amounts("causes").items()
    }
    return TrendBucket(
        bucket.start,
        bucket.end,
        aggregates.get_count("traces"),
        RateSummary.from_rate(verdicts),
        fractions,
    )


def _compute_dimension_rates(
    selection: TrafficSelection, current: Aggregates, previous: Aggregates
) -> dict[str, list[EvaluatorRate]]:
    evaluators = Evaluator.objects.filter(project=selection.project).select_related("current")
    trust_by_version = load_judge_statuses(
        evaluator.current.pk
        for evaluator in evaluators
        if evaluator.current and evaluator.current.judge_id
    )
    dimensions: dict[str, list[EvaluatorRate]] = {name: [] for name in Dimension.values}
    for evaluator in sorted(evaluators, key=lambda evaluator: evaluator.pk):
        version_id = evaluator.current_id if evaluator.current_id in trust_by_version else None
        names = [f"evaluator:{evaluator.pk}{suffix}" for suffix in ("", "~")]
        for name in filter(current.get_amounts, names):
            # The audit does not separate estimated from measured scores, so an evaluator that
            # has both gets no correction.
            is_correctable = version_id and not all(map(current.get_amounts, names))
            dimensions[evaluator.dimension].append(
                EvaluatorRate(
                    evaluator.name,
                    is_estimate=name == names[1],
                    pass_rate=RateChange.from_rates(
                        current.get_rate(name), previous.get_rate(name)
                    ),
                    errors=current.get_count(name, "errors"),
                    trust=trust_by_version[version_id] if version_id else None,
                    correction=_compute_correction(selection, evaluator.pk, current, name)
                    if is_correctable
                    else None,
                )
            )
    return dimensions
