"""Compute the metrics of the dashboards other than the overview, for the pages and the API."""

from dataclasses import dataclass

from evals.audit.judge_status import JudgeStatus, load_judge_statuses
from evals.core.types import Metric
from evals.scoring.models import Evaluator
from evals.trends import queries
from evals.trends.aggregates import Aggregates
from evals.trends.compounding import CompoundingReport, compute_compounding
from evals.trends.queries import load_traffic_breakdown
from evals.trends.release_comparison import ReleaseDifference, compare_release_aggregates
from evals.trends.score_distribution import ScoreBin, compute_score_bins
from evals.trends.usage import UsageReport, compute_usage_report
from frontend.dashboards.time_range import TimeRange
from sluiceway.accounts.models import Project


@dataclass(frozen=True)
class SignatureReport:
    recall_threshold: float
    faithfulness_threshold: float
    squares: list[ScoreBin]


@dataclass(frozen=True)
class ReleaseComparisonReport:
    releases: list[str]
    baseline: str
    candidate: str
    differences: list[ReleaseDifference]


def load_trust_by_evaluator(project: Project) -> dict[str, JudgeStatus]:
    """Return each judge's trust status by evaluator name, omitting deterministic evaluators."""
    judged_evaluators = Evaluator.objects.filter(project=project, current__judge__isnull=False)
    versions = dict(judged_evaluators.order_by("pk").values_list("name", "current"))
    trust = load_judge_statuses(versions.values())
    return {name: trust[version] for name, version in versions.items()}


def load_kind_by_evaluator(project: Project) -> dict[str, str]:
    return dict(Evaluator.objects.filter(project=project).values_list("name", "current__kind"))


def build_signature_report(time_range: TimeRange) -> SignatureReport:
    evaluators = Evaluator.objects.filter(project=time_range.current.project)
    thresholds = dict(evaluators.values_list("name", "current__threshold"))
    return SignatureReport(
        thresholds.get(Metric.CONTEXT_RECALL, 0.5),
        thresholds.get(Metric.FAITHFULNESS, 0.5),
        compute_score_bins(load_traffic_breakdown(time_range.current, "signatures").total),
    )


def build_compounding_report(time_range: TimeRange) -> CompoundingReport:
    return compute_compounding(load_traffic_breakdown(time_range.current, "steps").total)


def build_usage_report(time_range: TimeRange) -> UsageReport:
    releases = queries.load_filter_choices(time_range.current.project, time_range.current.start)[
        "release"
    ]
    return compute_usage_report(
        load_traffic_breakdown(time_range.current, "outcomes", "spend"), releases
    )


def build_release_comparison(
    time_range: TimeRange, baseline: str = "", candidate: str = ""
) -> ReleaseComparisonReport:
    """Compare `baseline` with `candidate`, by default the newest two releases.

    The comparison covers the current and the previous period, because a release that was replaced
    in the previous period has no traffic in the current one.
    """
    both_periods = time_range.exclude_filter("release").replace_period(
        time_range.previous.start, time_range.current.end
    )
    aggregates_by_release = load_traffic_breakdown(
        both_periods, "outcomes", "evaluators", "spend"
    ).by["release"]
    releases = [
        release
        for release in queries.load_filter_choices(both_periods.project, both_periods.start)[
            "release"
        ]
        if release in aggregates_by_release
    ]
    candidate = candidate or time_range.current.release or next(iter(releases), "")
    older_releases = releases[releases.index(candidate) + 1 :] if candidate in releases else []
    baseline = baseline or next(
        iter(older_releases + [release for release in releases if release != candidate]), ""
    )
    names: dict[str, str] = {}
    for pk, name in (
        Evaluator.objects.filter(project=both_periods.project)
        .order_by("pk")
        .values_list("pk", "name")
    ):
        names |= {f"{pk}": name, f"{pk}~": f"{name} (estimate)"}
    baseline_aggregates, candidate_aggregates = (
        aggregates_by_release.get(release, Aggregates()) for release in (baseline, candidate)
    )
    differences = (
        compare_release_aggregates(baseline_aggregates, candidate_aggregates, names)
        if baseline and candidate
        else []
    )
    return ReleaseComparisonReport(releases, baseline, candidate, differences)
