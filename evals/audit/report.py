"""Audit reports for each evaluator version and for the overall verdict."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.db.models import Count, F, Max, OuterRef, Q, Subquery, Sum
from django.db.models.functions import TruncWeek

from evals.audit import agreement
from evals.audit.agreement import (
    ConfusionMatrix,
    LabelledVerdict,
    TrustLevel,
    build_weighted_matrix,
    compute_trust_level,
)
from evals.audit.blinding import exclude_hidden_traces, has_pending_labels, mark_verdicts_seen
from evals.audit.estimates import (
    build_demo_label_count,
    build_label_aggregates,
    compute_rate_correction,
    filter_answered_items,
    parse_agreement,
    sum_judge_rates,
)
from evals.audit.models import Audit, Item, ItemState, Label, LabelRound, Tally
from evals.core.statistics import ConfidenceInterval, IntervalEstimate, WeightedRate
from evals.scoring.models import Evaluator
from sluiceway.accounts.access import Actor

REPLACED_VERSION_CAVEAT = "This evaluator has a newer version, to which these results do not apply."
WITHHELD_RATES_CAVEAT = (
    "To keep your labels blind, all rates and the traces of your pending items are hidden."
)
CONFUSION_MATRIX_CELLS = dict(
    zip(
        ConfusionMatrix._fields,
        [(True, True), (True, False), (False, True), (False, False)],
        strict=True,
    )
)


@dataclass(frozen=True)
class WeeklyAgreement:
    start: date
    labels: int
    kappa: IntervalEstimate | None
    accuracy: IntervalEstimate | None


@dataclass(frozen=True)
class ExpertAgreement:
    """Inter-rater agreement between experts, an upper bound on measurable judge agreement."""

    items: int
    agreement: IntervalEstimate | None
    kappa: float | None


@dataclass(frozen=True)
class AuditReport:
    """Rates are pass rates. `matrix` holds raw counts; estimates are weighted to all verdicts."""

    id: int
    evaluator: str
    version: int | None
    current: bool
    status: TrustLevel
    verdicts: int
    sampled: int
    labelled: int
    skipped: int
    disputed: int
    demo_labels: int
    last_labelled_trace: datetime | None
    matrix: dict[str, int]
    weighted_matrix: dict[str, float] | None
    kappa: float | None
    kappa_interval: ConfidenceInterval | None
    precision: IntervalEstimate | None
    recall: IntervalEstimate | None
    raw_rate: float | None
    corrected_rate: float | None
    interval: ConfidenceInterval | None
    labels_to_halve: int | None
    caveat: str
    drift: str
    weeks: list[WeeklyAgreement]
    withheld: bool = False


def load_reports(actor: Actor, **filters: Any) -> list[AuditReport]:
    """Load reports, ordered by evaluator and newest version first, in a constant query count."""
    mark_verdicts_seen(actor)
    stored_audits = actor.rows(Audit).filter(**filters).select_related("version__evaluator")
    audits = list(stored_audits.order_by(F("version__evaluator").asc(nulls_first=True), "-version"))
    daily_totals, weeks = defaultdict(list), defaultdict(list)
    for totals in Tally.objects.filter(audit__in=audits):
        daily_totals[totals.audit_id].append(totals)
    for row in _load_weekly_sums(actor, audits):
        weeks[row["audit"]].append(row)
    audit_reports = [
        _build_report(audit, daily_totals[audit.pk], weeks[audit.pk]) for audit in audits
    ]
    if has_pending_labels(actor):
        audit_reports = list(map(_withhold_rates, audit_reports))
    return [
        report if report.version else _add_judge_change_caveat(actor, report)
        for report in audit_reports
    ]


def load_current_reports(actor: Actor) -> dict[str, AuditReport]:
    """Return the report on each evaluator's newest version that has verdicts, by evaluator name."""
    newest_reports: dict[str, AuditReport] = {}
    for report in load_reports(actor, version__isnull=False):
        newest_reports.setdefault(report.evaluator, report)
    return newest_reports


def _withhold_rates(report: AuditReport) -> AuditReport:
    """Clear `report`'s rates, from which an expert could infer a hidden verdict by subtraction."""
    rate_fields = (
        "weighted_matrix kappa kappa_interval precision recall raw_rate corrected_rate interval"
    )
    cleared_fields: dict[str, Any] = dict.fromkeys([*rate_fields.split(), "labels_to_halve"])
    return replace(report, **cleared_fields, weeks=[], caveat=WITHHELD_RATES_CAVEAT, withheld=True)


def _add_judge_change_caveat(actor: Actor, overall: AuditReport) -> AuditReport:
    """Add a caveat to `overall` if some labels predate the latest evaluator revision.

    The overall verdict is not versioned, so its labels may refer to judges that were replaced.
    """
    revised_evaluators = actor.rows(Evaluator).filter(
        enabled=True, decides_verdict=True, current__judge__isnull=False, current__number__gt=1
    )
    last_revised = (
        revised_evaluators.select_related("current").order_by("-current__created_at").first()
    )
    if not (last_revised and last_revised.current):
        return overall
    labelled_items = Item.objects.filter(audit=overall.id).filter_labelled()
    if not (
        outdated_count := labelled_items.filter(
            created_at__lt=last_revised.current.created_at
        ).count()
    ):
        return overall
    caveat = (
        f"{outdated_count:,} of these labels are for verdicts from before {last_revised} "
        f"v{last_revised.current.number}, so the results also reflect earlier judges."
    )
    status = TrustLevel.UNPROVEN if 2 * outdated_count > overall.labelled else overall.status
    return replace(overall, status=status, caveat=f"{overall.caveat} {caveat}".strip())


def _load_weekly_sums(actor: Actor, audits: Sequence[Audit]) -> list[dict[str, Any]]:
    cells = {
        name: Count("pk", filter=Q(passed=judge, expert_passed=expert))
        for name, (judge, expert) in CONFUSION_MATRIX_CELLS.items()
    }
    items = filter_answered_items(Item.objects.filter(audit__in=audits).filter_production())
    rows = (
        exclude_hidden_traces(actor, items, "trace")
        .values("audit", week=TruncWeek("start_time", tzinfo=UTC))
        .annotate(
            **build_label_aggregates(),
            **cells,
            disputed=Count("pk", filter=Q(state=ItemState.DISPUTED)),
            demo=build_demo_label_count(),
            newest=Max("start_time"),
        )
        .order_by("week")
    )
    return [dict(row) for row in rows]


def _build_report(
    audit: Audit, daily_totals: list[Tally], weeks: list[dict[str, Any]]
) -> AuditReport:
    sums: Counter[str] = Counter()
    for week in weeks:
        sums.update({key: value for key, value in week.items() if isinstance(value, int | float)})
    judge_agreement = parse_agreement(sum_judge_rates(daily_totals), sums)
    correction, kappa = (
        compute_rate_correction(judge_agreement, sums["skipped"]),
        judge_agreement.estimate_metric(agreement.compute_kappa),
    )
    corrected, version = correction.corrected, audit.version
    current = version is None or version.evaluator.current_id == version.pk
    caveats = [
        correction.caveat,
        _get_staleness_caveat(daily_totals, weeks),
        "" if current else REPLACED_VERSION_CAVEAT,
    ]
    return AuditReport(
        id=audit.pk,
        evaluator=audit.evaluator_name,
        version=version.number if version else None,
        current=current,
        status=compute_trust_level(kappa.interval if kappa else None, judge_agreement.label_count),
        verdicts=judge_agreement.judge_rate.count,
        sampled=sum(totals.sampled for totals in daily_totals),
        labelled=judge_agreement.label_count,
        skipped=sums["skipped"],
        disputed=sums["disputed"],
        demo_labels=sums["demo"],
        last_labelled_trace=weeks[-1]["newest"] if weeks else None,
        matrix={name: sums[name] for name in CONFUSION_MATRIX_CELLS},
        weighted_matrix=judge_agreement.normalized_matrix._asdict()
        if judge_agreement.label_count and judge_agreement.normalized_matrix
        else None,
        kappa=kappa.value if kappa else None,
        kappa_interval=kappa.interval if kappa else None,
        precision=judge_agreement.estimate_metric(agreement.compute_precision),
        recall=judge_agreement.estimate_metric(agreement.compute_recall),
        raw_rate=correction.raw,
        corrected_rate=corrected.value if corrected else None,
        interval=corrected.interval if corrected else None,
        labels_to_halve=correction.labels_to_halve,
        caveat=" ".join(filter(None, caveats)),
        drift=audit.drift,
        weeks=[_build_weekly_agreement(row, daily_totals) for row in weeks],
    )


def _get_staleness_caveat(daily_totals: list[Tally], weeks: list[dict[str, Any]]) -> str:
    if not weeks:
        return ""
    last_labelled_day = weeks[-1]["newest"].astimezone(UTC).date()
    later_count = sum(totals.count for totals in daily_totals if totals.day > last_labelled_day)
    if later_count * 2 <= sum(totals.count for totals in daily_totals):
        return ""
    return (
        f"Most verdicts are newer than the last labelled trace, which is from {last_labelled_day}."
    )


def _build_weekly_agreement(row: dict[str, Any], daily_totals: list[Tally]) -> WeeklyAgreement:
    start = row["week"].date()
    week_totals = (
        totals for totals in daily_totals if start <= totals.day < start + timedelta(days=7)
    )
    judge_agreement = parse_agreement(sum_judge_rates(week_totals), row)
    return WeeklyAgreement(
        start,
        judge_agreement.label_count,
        judge_agreement.estimate_metric(agreement.compute_kappa),
        judge_agreement.estimate_metric(agreement.compute_accuracy),
    )


def load_expert_agreement(audit: Audit) -> ExpertAgreement:
    labels = Label.objects.filter(undone=False, passed__isnull=False)
    first_label = labels.filter(item=OuterRef("item"), turn=LabelRound.FIRST).values("passed")[:1]
    second_labels = labels.filter(item__audit=audit, turn=LabelRound.SECOND).annotate(
        first=Subquery(first_label)
    )
    rows = second_labels.values_list("first", "passed", "item__weight")
    pairs = [
        LabelledVerdict(first_passed, bool(second_passed), weight)
        for first_passed, second_passed, weight in rows
    ]
    agreement_rate = WeightedRate.from_counts(
        sum(pair.judge_passed == pair.expert_passed for pair in pairs), len(pairs)
    )
    return ExpertAgreement(
        len(pairs), agreement_rate.estimate, agreement.compute_kappa(build_weighted_matrix(pairs))
    )


@dataclass(frozen=True)
class DiagnosisCell:
    """`expert` is empty if the expert failed the trace without giving a diagnosis."""

    judge: str
    expert: str
    count: int
    share: float


def load_diagnosis_matrix(actor: Actor, audit: Audit) -> list[DiagnosisCell]:
    items = exclude_hidden_traces(
        actor, Item.objects.filter(audit=audit, audit__version=None).filter_labelled(), "trace"
    )
    cells = items.values_list("diagnosis", "expert_diagnosis").annotate(Count("pk"), Sum("weight"))
    total_weight = sum(weight for *_, weight in cells)
    return [
        DiagnosisCell(judge, expert, count, weight / total_weight)
        for judge, expert, count, weight in cells
    ]
