"""Count new verdicts and sample audit items from them."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from evals.audit.item_snapshot import build_snapshot
from evals.audit.judge_status import refresh_judge_statuses
from evals.audit.models import Audit, Counted, Item, Notice, Plan, Tally
from evals.audit.plans import load_plans, lock_audit
from evals.audit.sampling_design import (
    Stratum,
    StratumDistribution,
    apply_daily_cap,
    compute_selection_probabilities,
    get_stratum,
    hash_to_unit_interval,
)
from evals.core.score_status import SampleRole, Visibility
from evals.core.types import build_judge_input
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from evals.scoring.models import Assessment, Job, ReferenceSource, Score, TraceVerdictValue
from evals.scoring.pipeline.references import load_references
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from traces.models import Trace, TraceOrigin
from traces.queries import batch_by_size, load_views

NOTICES_PER_BATCH = 10
DRAIN_TIME_LIMIT_SECONDS = 3
# A gate run is small: the project's sampling rate alone would give too few labels for a correction.
GATE_RUN_SAMPLE_SIZE = 40
COPIED_TRACE_FIELDS = ("gate_run", "environment", "release", "agent", "session_id", "user_id")

CaseExpectation = tuple[str | None, Sequence[str]]


class VerdictContribution(NamedTuple):
    """One verdict's contribution to the daily totals (`Tally`)."""

    day: str
    passed: bool
    diagnosis: str
    weight: float
    sampled: bool = False


@dataclass(frozen=True)
class AuditableVerdict:
    """An evaluator version's verdict, or a trace's overall verdict if `version_id` is None."""

    trace_pk: int
    trace_hex: str
    start_time: datetime
    version_id: int | None
    passed: bool
    probability: float
    value: float | None = None
    # The distance between `value` and the threshold, as a fraction of the score range.
    margin: float = 1.0
    diagnosis: str = ""

    @property
    def stratum(self) -> Stratum:
        return get_stratum(self.passed, self.margin)

    @property
    def contribution(self) -> VerdictContribution:
        day = self.start_time.astimezone(UTC).date().isoformat()
        return VerdictContribution(day, self.passed, self.diagnosis, 1 / self.probability)


def sample_pending_verdicts(project_id: int) -> bool:
    """Process the project's oldest batch of `Notice` rows. Return whether there were any."""
    if not Notice.objects.filter(project=project_id).exists():
        return False
    with transaction.atomic():
        lock_audit(project_id)
        trace_pks = Notice.dequeue_traces(project_id, NOTICES_PER_BATCH)
        changed_audits = _SamplingBatch(project_id, trace_pks).sample_verdicts()
    refresh_judge_statuses(audit for audit in changed_audits if audit.labels)
    return True


def drain_pending_verdicts(project_id: int) -> None:
    """Process notices for up to `DRAIN_TIME_LIMIT_SECONDS`.

    Call it before reading a queue or a report, so that the latest verdicts are included.
    """
    deadline = time.monotonic() + DRAIN_TIME_LIMIT_SECONDS
    while sample_pending_verdicts(project_id) and time.monotonic() < deadline:
        pass


def _load_judge_verdicts(scores: QuerySet[Score]) -> Iterator[AuditableVerdict]:
    rows = scores.filter(passed__isnull=False, version__judge__isnull=False).exclude(
        visibility=Visibility.SUPERSEDED
    )
    columns = ("trace", "trace__trace_id", "start_time", "version", "passed", "probability")
    values = rows.values_list(*columns, "value", "threshold", "version__kind")
    for pk, trace_hex, start, version, passed, probability, value, threshold, kind in values:
        low, high = EVALUATOR_KINDS[kind].scale or (0, 1)
        margin = abs(value - threshold) / (high - low)
        yield AuditableVerdict(pk, trace_hex, start, version, passed, probability, value, margin)


def _load_production_verdicts(trace_pks: Collection[int]) -> list[AuditableVerdict]:
    scores = Score.objects.filter(trace__in=trace_pks).exclude(sample_role=SampleRole.UNSAMPLED)
    verdicts = list(_load_judge_verdicts(scores))
    assessments = Assessment.objects.filter(trace__in=trace_pks, origin=TraceOrigin.PRODUCTION)
    columns = ("population_verdict", "probability", "population_diagnosis")
    for pk, trace_hex, start, verdict, probability, diagnosis in assessments.exclude(
        population_verdict=TraceVerdictValue.NOT_JUDGED
    ).values_list("trace", "trace__trace_id", "start_time", *columns):
        passed = verdict == TraceVerdictValue.PASS
        verdicts.append(
            AuditableVerdict(pk, trace_hex, start, None, passed, probability, diagnosis=diagnosis)
        )
    return sorted(verdicts, key=lambda verdict: (verdict.start_time, verdict.trace_hex))


def _get_or_create_audits(
    project_id: int, verdicts: Iterable[AuditableVerdict]
) -> dict[int | None, Audit]:
    stored_audits = Audit.objects.filter(project=project_id).select_related("version__evaluator")
    audits = {audit.version_id: audit for audit in stored_audits}
    for version_id in {verdict.version_id for verdict in verdicts} - audits.keys():
        audits[version_id] = Audit.objects.create(project_id=project_id, version_id=version_id)
    return audits


def _get_plan(audit: Audit, plans: Mapping[int | None, Plan]) -> Plan:
    return plans.get(audit.version.evaluator_id if audit.version else None, plans[None])


def _sample_item(
    audit: Audit, plan: Plan, verdict: AuditableVerdict, probability: float
) -> Item | None:
    if hash_to_unit_interval("audit", audit.evaluator_name, verdict.trace_hex) >= probability:
        return None
    return Item(
        project_id=audit.project_id,
        audit=audit,
        trace_id=verdict.trace_pk,
        trace_hex=verdict.trace_hex,
        start_time=verdict.start_time,
        passed=verdict.passed,
        value=verdict.value,
        diagnosis=verdict.diagnosis,
        stratum=verdict.stratum,
        probability=probability,
        weight=1 / (verdict.probability * probability),
        overlap=hash_to_unit_interval("overlap", audit.evaluator_name, verdict.trace_hex)
        < plan.overlap,
    )


class _SamplingBatch:
    """Counts and samples the verdicts of `trace_pks`. Unchanged verdicts have no effect."""

    def __init__(self, project_id: int, trace_pks: Collection[int]) -> None:
        self.project_id = project_id
        self.verdicts = _load_production_verdicts(trace_pks)
        self.audits = _get_or_create_audits(project_id, self.verdicts)
        self.plans = load_plans(project_id)
        self.entries: dict[int, dict[int, VerdictContribution]] = defaultdict(dict)
        for counted in Counted.objects.filter(pk__in=trace_pks):
            for audit_id, fields in counted.entries.items():
                self.entries[counted.pk][int(audit_id)] = VerdictContribution(*fields)
        days = {verdict.contribution.day for verdict in self.verdicts}
        days |= {_get_previous_day(day) for day in days}
        days |= {
            entry.day for trace_entries in self.entries.values() for entry in trace_entries.values()
        }
        stored_totals = Tally.objects.filter(audit__project=project_id, day__in=days)
        self.daily_totals = {
            (totals.audit_id, totals.day.isoformat()): totals for totals in stored_totals
        }
        self.changed_totals_keys: set[tuple[int, str]] = set()
        self.changed_trace_pks: set[int] = set()

    def sample_verdicts(self) -> list[Audit]:
        self._withdraw_changed_verdicts()
        new_verdicts = [
            (audit, verdict)
            for verdict in self.verdicts
            if (audit := self.audits[verdict.version_id]).pk not in self.entries[verdict.trace_pk]
            and _get_plan(audit, self.plans).rate
        ]
        for audit, verdict in new_verdicts:
            self._add_to_daily_totals(audit.pk, verdict.contribution, sign=1)
        # Pending judge jobs count towards the day's volume before their verdicts exist.
        has_daily_cap = any(plan.daily_cap for plan in self.plans.values())
        pending_job_count = (
            Job.objects.filter(project=self.project_id).count() if has_daily_cap else 0
        )
        _save_items(
            [
                item
                for pair in new_verdicts
                if (item := self._sample_verdict(*pair, pending_job_count))
            ]
        )
        return self._save_totals()

    def _withdraw_changed_verdicts(self) -> None:
        current_entries = {
            (verdict.trace_pk, self.audits[verdict.version_id].pk): verdict.contribution
            for verdict in self.verdicts
        }
        for trace_pk, entries in self.entries.items():
            for audit_id, entry in list(entries.items()):
                if current_entries.get((trace_pk, audit_id)) == entry._replace(sampled=False):
                    continue
                self._add_to_daily_totals(audit_id, entries.pop(audit_id), sign=-1)
                self.changed_trace_pks.add(trace_pk)
                if entry.sampled:
                    Item.objects.filter(audit=audit_id, trace=trace_pk).withdraw_items()

    def _add_to_daily_totals(self, audit_id: int, entry: VerdictContribution, sign: int) -> None:
        key = audit_id, entry.day
        if key not in self.daily_totals:
            self.daily_totals[key] = Tally(audit_id=audit_id, day=date.fromisoformat(entry.day))
        totals = self.daily_totals[key]
        totals.count += sign
        totals.weight += sign * entry.weight
        totals.success_weight += sign * entry.weight * entry.passed
        totals.squared_weight += sign * entry.weight**2
        totals.sampled += sign * entry.sampled
        self.changed_totals_keys.add(key)

    def _sample_verdict(
        self, audit: Audit, verdict: AuditableVerdict, pending_job_count: int
    ) -> Item | None:
        plan, entry = _get_plan(audit, self.plans), verdict.contribution
        today = self.daily_totals[audit.pk, entry.day]
        yesterday = self.daily_totals.get((audit.pk, _get_previous_day(entry.day)))
        volume = max(today.count + pending_job_count, yesterday.count if yesterday else 0)
        mix = StratumDistribution(audit.mix) if audit.mix else StratumDistribution()
        probability = mix.record_verdict(
            verdict.stratum, apply_daily_cap(plan.rate, plan.daily_cap, volume)
        )
        audit.mix = mix.counts
        item = _sample_item(audit, plan, verdict, probability)
        today.sampled += item is not None
        self.entries[verdict.trace_pk][audit.pk] = entry._replace(sampled=item is not None)
        self.changed_trace_pks.add(verdict.trace_pk)
        return item

    def _save_totals(self) -> list[Audit]:
        Counted.objects.bulk_create(
            [Counted(pk, self.entries[pk]) for pk in self.changed_trace_pks],
            update_conflicts=True,
            unique_fields=["trace_pk"],
            update_fields=["entries"],
        )
        Tally.objects.bulk_create(
            [self.daily_totals[key] for key in self.changed_totals_keys],
            update_conflicts=True,
            unique_fields=["audit", "day"],
            update_fields=["count", "weight", "success_weight", "squared_weight", "sampled"],
        )
        changed_ids = {audit_id for audit_id, _ in self.changed_totals_keys}
        changed_audits = [audit for audit in self.audits.values() if audit.pk in changed_ids]
        Audit.objects.bulk_update(changed_audits, ["mix"])
        return changed_audits


def _get_previous_day(day: str) -> str:
    return (date.fromisoformat(day) - timedelta(days=1)).isoformat()


def _save_items(
    items: list[Item], expectations: Mapping[int, CaseExpectation] | None = None
) -> None:
    items_by_trace = defaultdict(list)
    for item in items:
        items_by_trace[item.trace_id].append(item)
    for traces in batch_by_size(Trace.objects.filter(pk__in=items_by_trace)):
        views = load_views(traces)
        references = load_references(traces[0].project_id, views)
        populated_items = []
        for trace in (trace for trace in traces if trace.pk in views):
            # Omit reviewers' references: the judge did not see them, and they suggest the verdict.
            reference_texts = (
                candidate.text
                for candidate in references[trace.pk]
                if candidate.source != ReferenceSource.REVIEWER
            )
            reference, assertions = (expectations or {}).get(
                trace.pk, (next(reference_texts, None), ())
            )
            snapshot = build_snapshot(build_judge_input(views[trace.pk], reference), assertions)
            for item in items_by_trace[trace.pk]:
                for name in COPIED_TRACE_FIELDS:
                    setattr(item, name, getattr(trace, name))
                item.agent_models, item.material = trace.models, snapshot
                populated_items.append(item)
        Item.objects.bulk_create(populated_items)


@transaction.atomic
def audit_gate_run(
    actor: Actor, run_id: str, expectations: Mapping[int, CaseExpectation] | None = None
) -> int:
    """Sample audit items from a gate run's verdicts and return the item count. Idempotent.

    `expectations` maps a trace's primary key to the reference and assertions of its golden case.
    """
    if not actor.has_permission(Permission.AUDIT):
        actor.require(Permission.RUN_GATE)
    project_id = actor.project.pk
    lock_audit(project_id)
    if existing_count := actor.rows(Item).filter(gate_run=run_id).count():
        return existing_count
    verdicts = list(_load_judge_verdicts(actor.rows(Score).filter(trace__gate_run=run_id)))
    if not verdicts:
        raise InputError(
            f"Gate run {run_id} has no verdict from a model judge, or its traces have expired."
        )
    plans, items = load_plans(project_id), []
    for version_id, audit in _get_or_create_audits(project_id, verdicts).items():
        if version_verdicts := [
            verdict for verdict in verdicts if verdict.version_id == version_id
        ]:
            plan = _get_plan(audit, plans)
            counts = [
                sum(verdict.stratum == stratum for verdict in version_verdicts)
                for stratum in Stratum
            ]
            probabilities = compute_selection_probabilities(
                counts, max(plan.rate, GATE_RUN_SAMPLE_SIZE / len(version_verdicts))
            )
            items += [
                item
                for verdict in version_verdicts
                if (item := _sample_item(audit, plan, verdict, probabilities[verdict.stratum]))
            ]
    _save_items(items, expectations)
    log_change(actor, "drew an audit of gate run", run_id, items=len(items))
    return len(items)
