"""Freeze criteria into standards. A relaxed standard is inactive until an admin approves it."""

import difflib
from collections.abc import Collection, Iterator

from django.db import transaction
from django.db.models import Q, QuerySet

from evals.core.types import Metric
from evals.judges.revisions import build_edition, is_current_edition
from evals.scoring.evaluators.kinds import ASSERTIONS
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge
from goldens.criteria.pinned_criteria import EvaluatorPin, PinnedCriteria
from goldens.criteria.relaxation import CaseEdit, find_case_relaxations, find_criteria_relaxations
from goldens.criteria.schema import TRAJECTORY_EVALUATORS, CriteriaSpec
from goldens.links import build_page_url
from goldens.models import (
    CriteriaTable,
    FrozenCriteria,
    GateRun,
    GoldenSet,
    GoldenVersion,
    Standard,
)
from goldens.serialization import clean_reason, compute_digest
from goldens.set_queries import load_manifest, load_version_cases
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError

ADOPTED_FILTER = Q(loosenings=[]) | Q(approval__granted=True)


def query_standards() -> QuerySet[Standard]:
    related = Standard.objects.select_related(
        "table", "criteria", "version__golden_set", "approval"
    )
    return related.defer("version__manifest")


def query_table_standards(table: CriteriaTable) -> QuerySet[Standard]:
    return query_standards().filter(table=table)


def load_active_standard(table: CriteriaTable) -> Standard | None:
    return query_table_standards(table).filter(ADOPTED_FILTER).first()


def load_active_standards(actor: Actor) -> dict[int, Standard]:
    """Return the active standard of each criteria table in the project, keyed by table id."""
    adopted = query_standards().filter(ADOPTED_FILTER, project=actor.project)
    return {
        standard.table_id: standard
        for standard in adopted.order_by("table", "-pk").distinct("table")
    }


def load_pending_standard(table: CriteriaTable) -> Standard | None:
    """Return the table's undecided proposal, if any. The newest replaces all earlier ones."""
    newest = query_table_standards(table).first()
    return newest if newest and newest.is_undecided else None


def load_pending_standards(actor: Actor) -> list[Standard]:
    newest = actor.rows(Standard).order_by("table", "-pk").distinct("table").values("pk")
    return list(query_standards().filter(pk__in=newest, approval=None).exclude(loosenings=[]))


def load_runnable_standard(actor: Actor, name: str) -> Standard:
    table = actor.rows(CriteriaTable).filter(name=name).first()
    standard = table and load_active_standard(table)
    if standard and not (retirement_message := load_retirement_message(standard)):
        return standard
    if proposal := table and load_pending_standard(table):
        url = build_page_url(actor.project, "gate:proposal", proposal.pk)
        raise InputError(f"{name} cannot run until an admin approves {proposal} at {url}")
    if standard:
        raise InputError(retirement_message)
    raise InputError(
        f"No frozen criteria are named {name}. Freeze them with `sluiceway criteria freeze FILE`."
    )


def load_retirement_message(standard: Standard) -> str:
    """Return the reason why `standard` can no longer run, or "" if it can."""
    return next(load_retirement_messages([standard]), "")


def load_retirement_messages(standards: Collection[Standard]) -> Iterator[str]:
    pins = [pin for standard in standards for pin in standard.rules.pins.values()]
    versions = EvaluatorVersion.objects.select_related("judge", "strong_judge").in_bulk(
        {pin.version_id for pin in pins if pin.version_id}
    )

    def is_retired(pin: EvaluatorPin) -> bool:
        if pin.version_id:
            return versions[pin.version_id].is_retired
        return not is_current_edition(pin.edition, pin.kind)

    for standard in standards:
        if names := [name for name, pin in standard.rules.pins.items() if is_retired(pin)]:
            yield (
                f"{standard.criteria} pins {', '.join(names)}, whose scoring changed in "
                "an upgrade. Freeze the criteria again, and have an admin approve them."
            )


@transaction.atomic
def save_draft(actor: Actor, table: CriteriaSpec) -> CriteriaTable:
    actor.require(Permission.EDIT_STANDARD)
    row, _ = CriteriaTable.objects.update_or_create(
        project=actor.project, name=table.name, defaults={"draft": table.document}
    )
    log_change(actor, "edited draft criteria", row)
    return row


@transaction.atomic
def freeze_criteria(
    actor: Actor, table: CriteriaSpec, reason: str = ""
) -> tuple[FrozenCriteria, bool]:
    """Freeze `table` and return `(frozen_criteria, created)`.

    If nothing differs from the newest frozen version, return that one with `created` False.
    """
    actor.require(Permission.EDIT_STANDARD)
    # Lock the set first, as `publish_version` does, so that a new table cannot miss a version.
    if not actor.rows(GoldenSet).select_for_update(no_key=True).filter(name=table.set_name):
        raise InputError(f"There is no golden set named {table.set_name}.")
    document = pin_evaluators(actor, table).document
    row, _ = CriteriaTable.objects.update_or_create(
        project=actor.project, name=table.name, defaults={"draft": None}
    )
    newest, digest = row.frozen.first(), compute_digest(document)
    if newest and newest.digest == digest:
        _propose_standard(actor, row, newest, clean_reason(reason))
        return newest, False
    frozen = row.frozen.create(
        project=actor.project,
        number=newest.number + 1 if newest else 1,
        document=document,
        digest=digest,
        author=actor.label,
        reason=clean_reason(reason),
    )
    log_change(actor, "froze criteria", frozen, digest=digest, reason=frozen.reason)
    _propose_standard(actor, row, frozen, frozen.reason)
    return frozen, True


def load_available_pins(actor: Actor) -> dict[str, EvaluatorPin]:
    pins = {}
    for evaluator in actor.rows(Evaluator).select_related("current__judge").order_by("name"):
        if version := evaluator.current:
            pins[evaluator.name] = EvaluatorPin(
                version.kind,
                version.threshold,
                version.lower_is_better,
                version.pk,
                version.number,
                version.judge.name if version.judge else "",
                _get_required_case_field(version),
                version.edition,
            )
    for name in TRAJECTORY_EVALUATORS:
        # Revision 1 is stored as no edition, so that stored criteria keep their digests.
        pins[name] = EvaluatorPin(
            name, edition="" if is_current_edition("", name) else build_edition(name)
        )
    return pins


def _get_required_case_field(version: EvaluatorVersion) -> str:
    if version.kind == ASSERTIONS and not version.config.get("assertions"):
        return "assertions"
    uses_reference = version.kind == Metric.CORRECTNESS or "reference" in version.config.get(
        "inputs", ()
    )
    return "reference" if uses_reference else ""


def pin_evaluators(actor: Actor, table: CriteriaSpec) -> PinnedCriteria:
    available = load_available_pins(actor)
    for name in table.evaluators:
        if name not in available:
            close_matches = difflib.get_close_matches(name, available, n=1)
            hint = (
                f"Did you mean {close_matches[0]}?"
                if close_matches
                else f"Available evaluators: {', '.join(available)}."
            )
            raise InputError(f"There is no evaluator named {name}. {hint}")
    pins = {name: available[name] for name in table.evaluators}
    if table.simulated_user is None:
        return PinnedCriteria(table, pins)
    judge = actor.rows(Judge).filter(name=table.simulated_user).first()
    if judge is None or not judge.is_remote:
        raise InputError(f"simulated_user: no remote judge is named {table.simulated_user}.")
    return PinnedCriteria(table, pins, judge.pk)


def propose_standards_for_version(actor: Actor, version: GoldenVersion) -> None:
    """Propose a standard with `version` for each table that uses its set's latest version."""
    for table in actor.rows(CriteriaTable).select_for_update(no_key=True).order_by("pk"):
        proposal, active = load_pending_standard(table), load_active_standard(table)
        if latest := proposal or active:
            followed_sets = {
                standard.rules.table.golden_set for standard in (latest, active or latest)
            }
            if version.golden_set.name in followed_sets:
                _propose_standard(actor, table, latest.criteria, version.reason)


def _load_golden_version(criteria: FrozenCriteria) -> GoldenVersion:
    table = criteria.rules.table
    versions = GoldenVersion.objects.filter(
        project=criteria.project_id, golden_set__name=table.set_name
    )
    if table.pinned_version:
        versions = versions.filter(number=table.pinned_version)
    if version := versions.first():
        return version
    raise InputError(
        f"{table.golden_set} is not published. Run `sluiceway goldens publish {table.set_name}`."
    )


def _propose_standard(
    actor: Actor, table: CriteriaTable, criteria: FrozenCriteria, reason: str
) -> None:
    version, active, proposal = (
        _load_golden_version(criteria),
        load_active_standard(table),
        load_pending_standard(table),
    )
    if proposal and (proposal.criteria, proposal.version) == (criteria, version):
        if reason not in proposal.reason:
            _create_standard(
                actor, proposal.replaces, criteria, version, reason, proposal.loosenings
            )
        return
    if active is None:
        active = _find_closest_active_standard(actor, criteria, version)
    elif (active.criteria, active.version) == (criteria, version):
        return
    elif any(find_relaxations(active, criteria, version)):
        active = _adopt_non_relaxing_part(actor, active, criteria, reason)
    relaxations = list(find_relaxations(active, criteria, version)) if active else []
    reasons = [proposal.reason if proposal and relaxations else "", reason]
    _create_standard(
        actor, active, criteria, version, " ".join(dict.fromkeys(reasons)).strip(), relaxations
    )


def _find_closest_active_standard(
    actor: Actor, criteria: FrozenCriteria, version: GoldenVersion
) -> Standard | None:
    """Return the active standard on the same golden set that `criteria` relaxes least.

    A new table is compared with it, so that renaming a table does not bypass approval. Return None
    before the set's first run, when there are no results that a table could be fitted to.
    """
    if not GateRun.objects.filter(standard__version__golden_set=version.golden_set_id).exists():
        return None
    active_standards = [
        standard
        for standard in load_active_standards(actor).values()
        if standard.version.golden_set_id == version.golden_set_id
    ]
    return min(
        active_standards,
        key=lambda s: len(list(find_relaxations(s, criteria, version))),
        default=None,
    )


def _adopt_non_relaxing_part(
    actor: Actor, active: Standard, criteria: FrozenCriteria, reason: str
) -> Standard:
    """Activate the new cases alone or the new criteria alone, if that relaxes nothing.

    New cases then need not wait for the approval of relaxed criteria, nor stricter criteria for
    the approval of relaxed cases. Return the standard that is active afterwards.
    """
    combinations = [(active.criteria, _load_golden_version(active.criteria))]
    if criteria.rules.table.golden_set == active.rules.table.golden_set:
        combinations.append((criteria, active.version))
    for combination in combinations:
        if combination != (active.criteria, active.version) and not any(
            find_relaxations(active, *combination)
        ):
            return _create_standard(actor, active, *combination, reason)
    return active


def find_relaxations(
    active: Standard, criteria: FrozenCriteria, version: GoldenVersion
) -> Iterator[str]:
    yield from find_criteria_relaxations(active.rules, criteria.rules)
    if version.golden_set_id != active.version.golden_set_id:
        return
    old, new = load_manifest(active.version), load_manifest(version)
    changed_ids = [case_id for case_id, digest in old.items() if new.get(case_id) != digest]
    before, after = (
        load_version_cases(active.version, changed_ids),
        load_version_cases(version, changed_ids),
    )
    edits = {case_id: CaseEdit(before[case_id], after.get(case_id)) for case_id in changed_ids}
    yield from find_case_relaxations(active.rules, edits)


def _create_standard(
    actor: Actor,
    active: Standard | None,
    criteria: FrozenCriteria,
    version: GoldenVersion,
    reason: str,
    relaxations: list[str] | None = None,
) -> Standard:
    authors = [actor.label]
    if active and relaxations:
        adopted_number = active.criteria.number if active.table_id == criteria.table_id else 0
        later_criteria = criteria.table.frozen.filter(number__gt=adopted_number)
        authors += later_criteria.values_list("author", flat=True)
        later_versions = version.golden_set.versions.filter(
            pk__gt=active.version_id, number__lte=version.number
        )
        authors += later_versions.values_list("author", flat=True)
    standard = Standard.objects.create(
        project=actor.project,
        table=criteria.table,
        criteria=criteria,
        version=version,
        replaces=active,
        loosenings=relaxations or [],
        reason=reason,
        authors=list(dict.fromkeys(authors)),
    )
    if relaxations:
        log_change(
            actor, "proposed a looser standard", standard, changes=len(relaxations), reason=reason
        )
    return standard
