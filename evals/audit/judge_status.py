"""Each judge's trust level, and drift detection."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import timedelta

from django.db.models import F, Max, Q

from evals.audit import agreement
from evals.audit.agreement import TrustLevel, compute_trust_level
from evals.audit.estimates import (
    DEMO_CAVEAT,
    build_demo_label_count,
    build_demo_label_filter,
    build_label_aggregates,
    build_rate_aggregates,
    parse_agreement,
    parse_rate,
    sum_judge_rates,
)
from evals.audit.models import Audit, Item
from evals.core.statistics import IntervalEstimate, WeightedRate
from evals.scoring.models import EvaluatorVersion
from sluiceway.accounts.models import Project

DRIFT_WINDOW_DAYS = 7
MIN_DRIFT_LABELS = 20
# The test runs after every label, so an interval that only excludes zero gives false positives.
DRIFT_MARGIN = 0.02


@dataclass(frozen=True)
class JudgeStatus:
    status: TrustLevel = TrustLevel.UNPROVEN
    kappa: IntervalEstimate | None = None
    labels: int = 0
    audit_id: int | None = None
    demo: bool = False

    @classmethod
    def from_audit(cls, audit: Audit, demo: bool) -> JudgeStatus:
        kappa = IntervalEstimate(*audit.kappa) if audit.kappa else None
        return cls(TrustLevel(audit.status), kappa, audit.labels, audit.pk, demo)

    @property
    def label(self) -> str:
        return self.status.replace("_", " ").capitalize()

    @property
    def explanation(self) -> str:
        text = f"Audit labels so far: {self.labels}. More are needed to calculate kappa."
        if self.kappa:
            value, low, high = astuple(self.kappa)
            text = (
                f"Agreement with experts (kappa) is {value:.2f} (95% CI {low:.2f} to "
                f"{high:.2f}), from {self.labels} audit labels."
            )
        return f"{text} {DEMO_CAVEAT}" if self.demo else text


def load_judge_statuses(version_ids: Iterable[int]) -> dict[int, JudgeStatus]:
    """Load each version's status in one query.

    Callers must not display it for a deterministic evaluator, which has no judge.
    """
    requested_ids = set(version_ids)
    audits = Audit.objects.filter(version__in=requested_ids).annotate(
        demo=build_demo_label_filter("item__audit")
    )
    statuses = {audit.version_id: JudgeStatus.from_audit(audit, audit.demo) for audit in audits}
    return {pk: statuses.get(pk, JudgeStatus()) for pk in requested_ids}


def load_drifting_judges(project: Project) -> list[tuple[EvaluatorVersion, str]]:
    """Return (version, message) for each current version whose expert agreement has dropped."""
    audits = Audit.objects.filter(project=project, version__evaluator__current=F("version"))
    drifting = audits.exclude(drift="").select_related("version__evaluator")
    return [(audit.version, audit.drift) for audit in drifting if audit.version]


def refresh_judge_statuses(audits: Iterable[Audit]) -> None:
    for audit in audits:
        items = Item.objects.filter(audit=audit).filter_production().filter_labelled()
        row = items.aggregate(**build_label_aggregates(), newest=Max("start_time"))
        judge_agreement = parse_agreement(sum_judge_rates(audit.tallies.all()), row)
        kappa = judge_agreement.estimate_metric(agreement.compute_kappa)
        audit.status = compute_trust_level(
            kappa.interval if kappa else None, judge_agreement.label_count
        )
        audit.labels, audit.kappa = (
            judge_agreement.label_count,
            list(astuple(kappa)) if kappa else None,
        )
        audit.drift = ""
        if judge_agreement.label_count >= 2 * MIN_DRIFT_LABELS:
            recent = Q(start_time__gt=row["newest"] - timedelta(days=DRIFT_WINDOW_DAYS))
            agrees = Q(passed=F("expert_passed"))
            periods = build_rate_aggregates("recent", recent, agrees) | build_rate_aggregates(
                "earlier", ~recent, agrees
            )
            row = items.aggregate(**periods, demo=build_demo_label_count())
            audit.drift = _describe_drift(parse_rate(row, "recent"), parse_rate(row, "earlier"))
            if audit.drift and row["demo"]:
                audit.drift += f" {DEMO_CAVEAT}"
        audit.save(update_fields=["status", "labels", "kappa", "drift"])


def _describe_drift(recent_rate: WeightedRate, earlier_rate: WeightedRate) -> str:
    change = recent_rate.compute_difference(earlier_rate)
    if (
        not change
        or min(recent_rate.count, earlier_rate.count) < MIN_DRIFT_LABELS
        or change.high > -DRIFT_MARGIN
    ):
        return ""
    return (
        f"Agreement with experts fell from {earlier_rate.value:.0%} ({earlier_rate.count} labels) "
        f"to {recent_rate.value:.0%} ({recent_rate.count} labels) "
        f"in the last {DRIFT_WINDOW_DAYS} days that were audited."
    )
