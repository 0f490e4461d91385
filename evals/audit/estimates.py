"""Database aggregates of labels and daily totals, as inputs for the agreement estimators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum

from evals.audit.agreement import MIN_LABELS_FOR_CORRECTION, MIN_RELIABLE_LABELS, JudgeAgreement
from evals.audit.models import Item, ItemState, Label, LabelRound, LabelSource, Tally
from evals.core.score_status import SampleRole
from evals.core.statistics import IntervalEstimate, WeightedRate
from evals.scoring.models import Score
from sluiceway.accounts.models import Project

MAX_SKIPPED_FRACTION = 0.2
DEMO_CAVEAT = "The labels were generated from the demo's injected faults, not by experts."
ANSWERED_STATES = (ItemState.SECOND, ItemState.DISPUTED, ItemState.LABELLED, ItemState.SKIPPED)
RATE_FIELDS = ("count", "weight", "success_weight", "squared_weight")


@dataclass(frozen=True)
class RateCorrection:
    """`caveat` explains why `corrected` is None or unreliable; otherwise it is empty."""

    raw: float | None
    corrected: IntervalEstimate | None
    labels: int
    labels_to_halve: int | None
    caveat: str
    skipped: int = 0


def build_rate_aggregates(prefix: str, condition: Q, success_condition: Q) -> dict[str, Any]:
    """Build the aggregates of a `Rate` over items that match `condition`. See `parse_rate`."""
    return {
        f"{prefix}_count": Count("pk", filter=condition),
        f"{prefix}_weight": Sum("weight", filter=condition, default=0.0),
        f"{prefix}_success_weight": Sum(
            "weight", filter=condition & success_condition, default=0.0
        ),
        f"{prefix}_squared_weight": Sum(F("weight") * F("weight"), filter=condition, default=0.0),
    }


def parse_rate(row: Mapping[str, Any], prefix: str) -> WeightedRate:
    return WeightedRate(*(row[f"{prefix}_{field}"] for field in RATE_FIELDS))


def build_label_aggregates() -> dict[str, Any]:
    counted, expert_passed = Q(expert_passed__isnull=False), Q(expert_passed=True)
    return (
        build_rate_aggregates("passes", counted & Q(passed=True), expert_passed)
        | build_rate_aggregates("failures", counted & Q(passed=False), expert_passed)
        | {"skipped": Count("pk", filter=Q(state=ItemState.SKIPPED))}
    )


def build_demo_label_filter(lookup: str = "item") -> Exists:
    """Match the outer rows that have a demo label. `lookup` leads from `Label` to the outer row."""
    return Exists(
        Label.objects.filter(
            **{lookup: OuterRef("pk")}, source=LabelSource.DEMO, turn=LabelRound.FIRST
        )
    )


def build_demo_label_count() -> Count:
    return Count("pk", filter=build_demo_label_filter())


def parse_agreement(judge_rate: WeightedRate, row: Mapping[str, Any]) -> JudgeAgreement:
    return JudgeAgreement(judge_rate, parse_rate(row, "passes"), parse_rate(row, "failures"))


def sum_judge_rates(daily_totals: Iterable[Tally]) -> WeightedRate:
    rates = (
        WeightedRate(*(getattr(totals, field) for field in RATE_FIELDS)) for totals in daily_totals
    )
    return sum(rates, WeightedRate())


def filter_answered_items(items: QuerySet[Item]) -> QuerySet[Item]:
    return items.filter(state__in=ANSWERED_STATES)


def load_rate_correction(
    project: Project,
    version_id: int | None,
    judge_rate: WeightedRate,
    *,
    evaluator_id: int | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    environment: str | None = None,
    release: str | None = None,
    model: str | None = None,
    agent: str | None = None,
    gate_run: str = "",
) -> RateCorrection:
    """Correct `judge_rate`, the pass rate of the verdicts that match the filters, in one query.

    Only labels that match the same filters are used, because a judge's error rate depends on the
    traffic. `evaluator_id` selects the verdicts of all of that evaluator's versions, one per trace.
    If both `evaluator_id` and `version_id` are None, the overall verdict is corrected.
    """
    filters = {
        "start_time__gte": start,
        "start_time__lt": end,
        "environment": environment,
        "release": release,
        "agent": agent,
        "agent_models__contains": model and [model],
    }
    items = Item.objects.filter(audit__project=project)
    if evaluator_id:
        item_scores = Score.objects.filter(
            trace=OuterRef("trace"), version=OuterRef("audit__version")
        )
        replaced = Exists(item_scores.not_superseded().exclude(sample_role=SampleRole.COUNTED))
        items = items.filter(~replaced, audit__version__evaluator=evaluator_id)
    else:
        items = items.filter(audit__version=version_id)
    items = items.filter(
        gate_run=gate_run, **{key: value for key, value in filters.items() if value}
    )
    row = filter_answered_items(items).aggregate(
        **build_label_aggregates(), demo=build_demo_label_count()
    )
    correction = compute_rate_correction(parse_agreement(judge_rate, row), row["skipped"])
    return (
        replace(correction, caveat=f"{correction.caveat} {DEMO_CAVEAT}".strip())
        if row["demo"]
        else correction
    )


def compute_rate_correction(agreement: JudgeAgreement, skipped_count: int) -> RateCorrection:
    corrected = agreement.estimate_corrected_rate()
    return RateCorrection(
        raw=agreement.judge_rate.value,
        corrected=corrected,
        labels=agreement.label_count,
        labels_to_halve=agreement.compute_labels_to_halve(),
        caveat=" ".join(_generate_caveats(agreement, corrected, skipped_count)),
        skipped=skipped_count,
    )


def _generate_caveats(
    agreement: JudgeAgreement, corrected: IntervalEstimate | None, skipped_count: int
) -> Iterable[str]:
    label_count = agreement.label_count
    if label_count < MIN_LABELS_FOR_CORRECTION:
        yield (
            "Too few labels to correct the rate: "
            f"{label_count} of the {MIN_LABELS_FOR_CORRECTION} needed."
        )
    elif corrected is None:
        unlabelled_class = "failures" if agreement.among_passes.count else "passes"
        yield (
            f"Too few labels to correct the rate: none of the judge's {unlabelled_class} is "
            "labelled."
        )
    elif label_count < min(MIN_RELIABLE_LABELS, agreement.judge_rate.count):
        yield (
            f"Few labels ({label_count}): rely on the confidence interval, not the point estimate."
        )
    if skipped_count > MAX_SKIPPED_FRACTION * (label_count + skipped_count):
        yield (
            f"Experts skipped {skipped_count} of {label_count + skipped_count} items. If "
            "those were the difficult ones, the corrected rate is biased."
        )
