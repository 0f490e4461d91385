"""Queries on earlier runs: the baseline, earlier attempts, and baseline case sets."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import JSONField, QuerySet
from django.db.models.expressions import RawSQL

from evals.audit.blinding import load_hidden_trace_pks
from goldens.gate.decision import BaselineCaseSet, GateDecision, TrialCounts
from goldens.models import GateRun, GoldenSet, Standard, Trial
from goldens.set_queries import load_manifest
from sluiceway.accounts.access import Actor
from traces.models import Trace

MAX_CASE_HISTORY_RUNS = 30


def query_runs() -> QuerySet[GateRun]:
    return GateRun.objects.select_related(
        "project", "standard__criteria", "standard__version__golden_set", "verdict"
    ).defer("standard__version__manifest", "verdict__tallies", "verdict__case_lists")


def query_table_runs(table_id: int) -> QuerySet[GateRun]:
    return query_runs().filter(standard__table=table_id)


def load_last_released_run(table_id: int, before: GateRun | None = None) -> GateRun | None:
    released = query_table_runs(table_id).filter(verdict__decision=GateDecision.RELEASE)
    return (released.filter(pk__lt=before.pk) if before else released).first()


def query_blocked_runs_since(table_id: int, released_run: GateRun | None) -> QuerySet[GateRun]:
    blocked = query_table_runs(table_id).filter(verdict__decision=GateDecision.BLOCKED)
    return blocked.filter(pk__gt=released_run.pk) if released_run else blocked


def query_blocked_runs_of_other_tables(run: GateRun) -> QuerySet[GateRun]:
    """Return the latest run of each other table on the same golden set, if it was blocked."""
    other_runs = GateRun.objects.filter(
        standard__version__golden_set=run.standard.version.golden_set_id, verdict__isnull=False
    ).exclude(standard__table=run.standard.table_id)
    latest = other_runs.order_by("standard__table_id", "-pk").distinct("standard__table_id")
    return query_runs().filter(pk__in=latest.values("pk"), verdict__decision=GateDecision.BLOCKED)


def query_earlier_attempts(run: GateRun) -> QuerySet[GateRun]:
    """Return earlier runs with the same `release`; if it is "", those since the last release."""
    attempts = query_table_runs(run.standard.table_id).filter(release=run.release, pk__lt=run.pk)
    if not run.release and (released := load_last_released_run(run.standard.table_id, run)):
        return attempts.filter(pk__gt=released.pk)
    return attempts


def parse_trial_counts(stored: Mapping[str, list[int]]) -> dict[str, TrialCounts]:
    return {case_id: TrialCounts(*counts) for case_id, counts in stored.items()}


def load_baseline_case_sets(
    standard: Standard, released_run: GateRun | None, before: GateRun
) -> list[BaselineCaseSet]:
    """Return the cases of `released_run`, and those on which a criterion has since blocked a run.

    Only runs older than `before` are considered.
    """
    table_ids = [standard.table_id]
    if released_run is None:  # A renamed copy of a table inherits the original's history.
        originals = Standard.objects.filter(table=standard.table_id, replaces__isnull=False)
        table_ids += originals.values_list("replaces__table", flat=True)
        released_run = next(
            filter(None, (load_last_released_run(pk, before) for pk in set(table_ids))), None
        )
    blocked = query_runs().filter(
        standard__table__in=table_ids,
        verdict__decision=GateDecision.BLOCKED,
        pk__gt=released_run.pk if released_run else 0,
        pk__lt=before.pk,
    )
    rows = blocked.reverse().values_list("pk", "standard", "verdict__summary__failed")
    latest_run_ids = {(standard_id, *failed): pk for pk, standard_id, failed in rows}
    blocked_runs = query_runs().filter(pk__in=latest_run_ids.values())
    case_sets = []
    for run in [*([released_run] if released_run else []), *blocked_runs]:
        version = run.standard.version
        if (
            run.standard_id == standard.pk
            or version.golden_set_id != standard.version.golden_set_id
        ):
            continue
        cases = run.verdict.tallies["criteria"]
        if run is released_run:
            case_sets.append(
                BaselineCaseSet(
                    f"{version}, released in run {run.pk}", cases, load_manifest(version)
                )
            )
        else:
            failed = {name: cases[name] for name in run.verdict.summary["failed"]}
            case_sets.append(BaselineCaseSet(f"{version}, blocked in run {run.pk}", failed))
    return case_sets


@dataclass(frozen=True)
class CaseHistoryEntry:
    run: GateRun
    counts: TrialCounts


def load_case_history(actor: Actor, golden_set: GoldenSet, case_id: str) -> list[CaseHistoryEntry]:
    """Return a case's trial counts in the latest runs that counted it, newest first."""
    runs = query_runs().filter(standard__version__golden_set=golden_set)
    counts = RawSQL("tallies -> 'overall' -> %s::text", [case_id], output_field=JSONField())
    recent = runs.filter(verdict__isnull=False).annotate(counts=counts)[:MAX_CASE_HISTORY_RUNS]
    entries = [CaseHistoryEntry(run, TrialCounts(*run.counts)) for run in recent if run.counts]
    trials = Trial.objects.filter(run__in=[entry.run for entry in entries], case_id=case_id)
    traces = actor.rows(Trace).filter(trace_id__in=trials.values("trace_id"))
    run_id_by_trace = dict(traces.values_list("pk", "gate_run"))
    hidden_run_ids = {
        run_id_by_trace[pk] for pk in load_hidden_trace_pks(actor, list(run_id_by_trace))
    }
    return [entry for entry in entries if str(entry.run.pk) not in hidden_run_ids]
