"""Failure mode queries for pages and the API. Their cost does not grow with the trace count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import (
    Count,
    DateTimeField,
    Exists,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    Value,
)
from django.utils import timezone

from evals.audit.blinding import exclude_hidden_traces, get_blinded_items, load_hidden_trace_pks
from evals.audit.judge_status import load_judge_statuses
from evals.core.types import Metric
from evals.scoring.models import JudgeFlag, Score
from evals.trends.buckets import QUARTER_HOUR_SECONDS, round_up_to_bucket
from evals.trends.queries import TrafficSelection, load_traffic_breakdown
from evals.triage.counters import load_counters
from evals.triage.models import (
    OPEN_STATES,
    FailureMode,
    FailureSource,
    ModeHour,
    ModeState,
    ModeTally,
    Occurrence,
)
from evals.triage.recommendations import (
    JudgeAuditStatus,
    ModeEvidence,
    RepairStep,
    recommend_repair_steps,
)
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Project, Role
from traces.models import Trace, TraceOrigin

EVIDENCE_SAMPLE_SIZE = 100
TRAFFIC_SAMPLE_SIZE = 1000

STATE_FILTERS = {
    "open": Q(state__in=OPEN_STATES),
    **{state.value: Q(state=state) for state in ModeState},
    "all": Q(),
}
ORDERINGS = {
    "traces": "-trace_count",
    "users": "-user_count",
    "last_seen": "-last_seen",
    "newest": "-pk",
}


def find_modes(
    actor: Actor,
    *,
    q: str = "",
    cause: str = "",
    release: str = "",
    environment: str = "",
    assignee: str = "",
) -> QuerySet[FailureMode]:
    """Return the listed modes that match. `assignee` is an email address, "me" or "nobody"."""
    modes = _exclude_blinded_modes(
        actor, FailureMode.objects.listed().filter(project=actor.project)
    )
    for word in q.split()[:10]:
        modes = modes.filter(Q(title__icontains=word) | Q(step__icontains=word))
    if cause:
        modes = modes.filter(cause=cause)
    for field, value in (("release", release), ("environment", environment)):
        if value:
            matching_counters = ModeTally.objects.filter(
                mode=OuterRef("pk"), field=field, value=value
            )
            modes = modes.filter(Exists(matching_counters))
    if assignee == "nobody":
        modes = modes.filter(assignee=None)
    elif assignee:
        modes = modes.filter(assignee__email=actor.label if assignee == "me" else assignee.lower())
    return modes.select_related("assignee")


def find_mode(actor: Actor, mode_id: int) -> FailureMode:
    """Return the mode with `mode_id`, or the mode that it was merged into."""
    stored = FailureMode.objects.select_related("assignee", "project")
    mode = actor.get(_exclude_blinded_modes(actor, stored), pk=mode_id)
    return find_mode(actor, mode.merged_into_id) if mode.merged_into_id else mode


def _exclude_blinded_modes(actor: Actor, modes: QuerySet[FailureMode]) -> QuerySet[FailureMode]:
    """For an expert, exclude `modes` whose `first_seen` or `last_seen` is a blinded trace's time.

    Those timestamps would reveal that the trace failed.
    """
    if actor.role != Role.EXPERT:
        return modes
    is_first_or_last = Q(start_time=OuterRef("first_seen")) | Q(start_time=OuterRef("last_seen"))
    return modes.exclude(
        Exists(
            get_blinded_items(actor).filter(
                is_first_or_last, trace__occurrence__mode=OuterRef("pk")
            )
        )
    )


def query_visible_occurrences(actor: Actor) -> QuerySet[Occurrence]:
    """Return the undismissed occurrences that `actor` may see.

    An occurrence reveals its trace's verdict, so an auditor sees none that awaits a label.
    """
    return exclude_hidden_traces(
        actor, actor.rows(Occurrence).filter(dismissed=False), field="trace"
    )


def load_examples(actor: Actor, mode: FailureMode) -> list[Trace]:
    visible_pks = set(mode.examples) - load_hidden_trace_pks(actor, mode.examples)
    traces = Trace.objects.filter(occurrence__mode=mode).in_bulk(visible_pks)
    return [traces[pk] for pk in mode.examples if pk in traces]


@dataclass(frozen=True)
class DailyCount:
    date: date
    count: int


def load_daily_counts(modes: Sequence[FailureMode], days: int) -> dict[int, list[DailyCount]]:
    """Return each mode's trace counts for the last `days` days in the active zone, oldest first."""
    dates = [timezone.localdate() - timedelta(days=days_ago) for days_ago in reversed(range(days))]
    day_starts = [datetime.combine(day, time.min, timezone.get_current_timezone()) for day in dates]
    # `width_bucket` is much faster than converting each hour to the active time zone.
    day_number = Func(
        "hour",
        Value(day_starts, ArrayField(DateTimeField())),
        function="width_bucket",
        output_field=IntegerField(),
    )
    hours = ModeHour.objects.filter(mode__in=modes, hour__gte=day_starts[0])
    sums = hours.values_list("mode", day_number).annotate(Sum("count"))
    counts = {(mode_id, day): count for mode_id, day, count in sums}
    return {
        mode.pk: [
            DailyCount(day, counts.get((mode.pk, n), 0)) for n, day in enumerate(dates, start=1)
        ]
        for mode in modes
    }


@dataclass(frozen=True)
class ModeSummary:
    releases: dict[str, int]
    environments: dict[str, int]
    sources: dict[str, int]
    opinions: dict[str, int]
    advice: list[RepairStep]


def load_mode_summary(mode: FailureMode) -> ModeSummary:
    counts_by_field = load_counters(mode, ["release", "environment", "source", "opinion"])
    return ModeSummary(
        releases=dict(counts_by_field["release"].most_common()),
        environments=dict(counts_by_field["environment"].most_common()),
        sources=dict(counts_by_field["source"].most_common()),
        opinions={opinion: n for opinion, n in counts_by_field["opinion"].most_common() if opinion},
        advice=recommend_repair_steps(_load_evidence(mode, counts_by_field)),
    )


def _load_evidence(mode: FailureMode, counts_by_field: dict[str, Counter[str]]) -> ModeEvidence:
    newest = mode.occurrences.filter(dismissed=False).order_by("-start_time")
    sample = list(newest.values_list("pk", "start_time", "trace__models")[:EVIDENCE_SAMPLE_SIZE])
    scores = Score.objects.displayed().filter(trace__in=[pk for pk, _, _ in sample])
    fields = ("evaluator__name", "version", "version__judge", "passed", "estimate")
    score_counts = scores.exclude(passed=None).values(*fields).annotate(traces=Count("*"))
    # The order breaks ties between judges that failed equally many traces.
    score_rows = list(score_counts.order_by("-version"))
    recall_rows = [row for row in score_rows if row["evaluator__name"] == Metric.CONTEXT_RECALL]
    models, traffic_models = _count_traces_by_model(mode, sample)
    return ModeEvidence(
        cause=mode.cause,
        step=mode.step,
        sources=counts_by_field["source"],
        opinions=counts_by_field["opinion"],
        judges=_load_judge_statuses(score_rows, len(sample))
        if counts_by_field["source"][FailureSource.JUDGE]
        else (),
        recall_failed_count=sum(row["traces"] for row in recall_rows if not row["passed"]),
        recall_passed_count=sum(row["traces"] for row in recall_rows if row["passed"]),
        recall_estimated_count=sum(row["traces"] for row in recall_rows if row["estimate"]),
        releases=counts_by_field["release"],
        traffic_releases=_count_traffic_by_release(mode),
        models=models,
        traffic_models=traffic_models,
    )


def _load_judge_statuses(
    score_rows: Sequence[Any], sample_size: int
) -> tuple[JudgeAuditStatus, ...]:
    """Return the status of each model judge that failed at least a quarter of `sample_size`."""
    failure_counts: Counter[tuple[int, str]] = Counter()
    for row in score_rows:
        if row["version__judge"] and not row["passed"]:
            failure_counts[row["version"], row["evaluator__name"]] += row["traces"]
    names = dict(
        judge
        for judge, trace_count in failure_counts.most_common()
        if trace_count * 4 >= sample_size
    )
    trust = load_judge_statuses(list(names))
    open_flags = JudgeFlag.objects.filter(version__in=names, cleared_at=None)
    flags = dict(open_flags.values_list("version", "message"))
    return tuple(
        JudgeAuditStatus(name, trust[pk].status, trust[pk].labels, flags.get(pk, ""))
        for pk, name in names.items()
    )


def _query_production_traces(mode: FailureMode) -> QuerySet[Trace]:
    return Trace.objects.filter(project=mode.project_id, origin=TraceOrigin.PRODUCTION)


def _count_traces_by_model(
    mode: FailureMode, sample: Sequence[tuple[int, datetime, list[str]]]
) -> tuple[Counter[str], Counter[str]]:
    if not sample:
        return Counter(), Counter()
    period_traces = _query_production_traces(mode).filter(
        start_time__range=(sample[-1][1], sample[0][1])
    )
    newest = period_traces.order_by("-start_time").values_list("pk", "start_time", "models")
    sample_pks = {pk for pk, _, _ in sample}
    mode_counts: Counter[str] = Counter()
    other_counts: Counter[str] = Counter()
    for pk, _, models in newest[:TRAFFIC_SAMPLE_SIZE]:
        if models:
            (mode_counts if pk in sample_pks else other_counts)[" + ".join(models)] += 1
    return mode_counts, other_counts


def _count_traffic_by_release(mode: FailureMode) -> Counter[str]:
    """Count traces by release from a week before `mode.first_seen`, excluding expired traces."""
    oldest = (
        _query_production_traces(mode)
        .order_by("start_time")
        .values_list("start_time", flat=True)
        .first()
    )
    if not (oldest and mode.first_seen):
        return Counter()
    start = max(oldest, mode.first_seen - timedelta(days=7)) - timedelta(
        seconds=QUARTER_HOUR_SECONDS
    )
    period = TrafficSelection(
        mode.project, round_up_to_bucket(start), round_up_to_bucket(timezone.now())
    )
    releases = load_traffic_breakdown(period, "outcomes").by["release"]
    return Counter(
        {release: aggregate.get_count("traces") for release, aggregate in releases.items()}
    )


@dataclass(frozen=True)
class ModeCountChange:
    mode: FailureMode
    trace_count: int
    previous_trace_count: int


def load_top_modes(
    project: Project, start: datetime, end: datetime, limit: int
) -> list[ModeCountChange]:
    """Return the `limit` open modes with the most traces from `start` to `end`, to the hour.

    Each also has its count for the preceding period of the same length.
    """
    start, end = (timestamp.astimezone(UTC) for timestamp in (start, end))
    start = start.replace(minute=0, second=0, microsecond=0)
    open_modes = FailureMode.objects.listed().filter(project=project, state__in=OPEN_STATES)
    hours = ModeHour.objects.filter(
        mode__in=open_modes, hour__gte=start - (end - start), hour__lt=end
    )
    sums = hours.values_list("mode").annotate(
        traces=Sum("count", filter=Q(hour__gte=start), default=0),
        before=Sum("count", filter=Q(hour__lt=start), default=0),
    )
    top_rows = list(sums.filter(traces__gt=0).order_by("-traces", "mode")[:limit])
    modes = open_modes.in_bulk([mode_id for mode_id, _, _ in top_rows])
    return [
        ModeCountChange(modes[pk], trace_count, previous_count)
        for pk, trace_count, previous_count in top_rows
        if pk in modes
    ]
