"""Edit and publish a golden set's draft."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from django.db import transaction
from django.utils import timezone

from evals.scoring.pipeline.references import set_known_answers
from evals.text.tokenization import extract_terms
from goldens.case_files import MAX_CASES, read_cases
from goldens.case_schema import GoldenCase
from goldens.criteria.schema import NAME_DESCRIPTION, NAME_PATTERN
from goldens.criteria.standards import propose_standards_for_version
from goldens.models import CaseOrigin, CaseText, DraftCase, GoldenSet, GoldenVersion
from goldens.serialization import clean_reason
from goldens.set_queries import (
    CASE_BATCH_SIZE,
    compute_manifest_digest,
    load_cases,
    load_draft_manifest,
    load_manifest,
)
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import Conflict, InputError
from sluiceway_sdk.text import sanitize_text, truncate_text
from traces.models import Trace

MAX_PREVIEW_CHARACTERS = 300


@dataclass(frozen=True)
class CaseImportCounts:
    added: int
    changed: int
    unchanged: int
    removed: int


def get_or_create_set(actor: Actor, name: str) -> GoldenSet:
    actor.require(Permission.EDIT_STANDARD)
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"A set's name must have {NAME_DESCRIPTION}; got {name!r:.100}.")
    return GoldenSet.objects.get_or_create(project=actor.project, name=name)[0]


def lock_set(golden_set: GoldenSet) -> None:
    """Lock the set's row against other writers until the transaction ends."""
    GoldenSet.objects.filter(pk=golden_set.pk).update(changed_at=timezone.now())


def import_cases(
    actor: Actor, name: str, data: bytes, *, replace: bool = False
) -> CaseImportCounts:
    """Add or update the cases of `data` in the draft. `replace` also removes all other cases."""
    actor.require(Permission.EDIT_STANDARD)
    cases = read_cases(data)
    with transaction.atomic():
        golden_set = get_or_create_set(actor, name)
        lock_set(golden_set)
        old_manifest = load_draft_manifest(golden_set)
        removed_ids = old_manifest.keys() - {case.id for case in cases} if replace else set()
        changed_cases = [case for case in cases if old_manifest.get(case.id) != case.digest]
        _remove_cases(golden_set, removed_ids)
        _store_cases(golden_set, changed_cases)
        added_count = sum(case.id not in old_manifest for case in changed_cases)
        counts = CaseImportCounts(
            added_count,
            len(changed_cases) - added_count,
            len(cases) - len(changed_cases),
            len(removed_ids),
        )
        log_change(actor, "imported golden cases", golden_set, **vars(counts))
    return counts


@transaction.atomic
def save_case(
    actor: Actor, golden_set: GoldenSet, case: GoldenCase, *, expected_digest: str | None = None
) -> None:
    """Add or update `case` in the draft, with optimistic locking.

    `expected_digest` is the digest that the editor loaded, "" if the case must be new, or None
    to skip the check.
    """
    actor.require(Permission.EDIT_STANDARD)
    lock_set(golden_set)
    stored_digest = (
        golden_set.draft.filter(case_id=case.id).values_list("text__digest", flat=True).first()
    )
    if stored_digest == case.digest:
        return
    if expected_digest == "" and stored_digest:
        raise Conflict(f"{golden_set} already has a case {case.id}.")
    if expected_digest and expected_digest != stored_digest:
        raise Conflict(f"Case {case.id} was changed since you opened it. Nothing was saved.")
    _store_cases(golden_set, [case])
    log_change(
        actor,
        "edited a golden case" if stored_digest else "added a golden case",
        golden_set,
        case=case.id,
    )


@transaction.atomic
def remove_case(actor: Actor, golden_set: GoldenSet, case_id: str) -> None:
    actor.require(Permission.EDIT_STANDARD)
    lock_set(golden_set)
    _remove_cases(golden_set, [case_id])
    log_change(actor, "removed a golden case", golden_set, case=case_id)


@transaction.atomic
def restore_draft(actor: Actor, version: GoldenVersion) -> None:
    """Replace the draft with the cases of `version`, except those that were since redacted."""
    actor.require(Permission.EDIT_STANDARD)
    golden_set = version.golden_set
    lock_set(golden_set)
    _remove_cases(golden_set, load_draft_manifest(golden_set).keys())
    cases = [case for _, case in load_cases(golden_set, load_manifest(version)) if case]
    _store_cases(golden_set, cases)
    log_change(actor, "restored a golden draft", version)


@transaction.atomic
def publish_version(
    actor: Actor, golden_set: GoldenSet, reason: str = "", *, expected_digest: str = ""
) -> tuple[GoldenVersion, bool]:
    """Publish the draft and return `(version, created)`.

    If the draft equals the newest version, return that one with `created` False.
    `expected_digest`, if set, is the digest of the draft that the publisher reviewed.
    """
    actor.require(Permission.EDIT_STANDARD)
    lock_set(golden_set)
    manifest = load_draft_manifest(golden_set)
    digest = compute_manifest_digest(manifest)
    if expected_digest and expected_digest != digest:
        raise Conflict("The draft changed since you loaded it. Review it, then publish again.")
    newest = golden_set.versions.first()
    if newest and newest.digest == digest:
        return newest, False
    # Every unpublished text is in the draft, because `_delete_unused_texts` deletes the others.
    golden_set.texts.filter(published=False).exclude(body="").update(published=True)
    version = golden_set.versions.create(
        project=actor.project,
        number=newest.number + 1 if newest else 1,
        manifest=list(manifest.items()),
        digest=digest,
        case_count=len(manifest),
        author=actor.label,
        reason=clean_reason(reason),
    )
    log_change(actor, "published a golden version", version, digest=digest, reason=version.reason)
    propose_standards_for_version(actor, version)
    sync_known_answers(golden_set)
    return version, True


def sync_known_answers(golden_set: GoldenSet) -> None:
    """Register published `universal` references as known answers for production traces."""
    newest = golden_set.versions.first()
    manifest = load_manifest(newest) if newest else {}
    universal_texts = golden_set.texts.filter(outline__universal=True).values_list(
        "case_id", "digest"
    )
    universal_manifest = {
        case_id: digest for case_id, digest in universal_texts if manifest.get(case_id) == digest
    }
    answers = {
        sanitize_text(case.question): sanitize_text(case.reference_text)
        for _, case in load_cases(golden_set, universal_manifest)
        if case and case.reference_text and not (case.history or case.is_multi_turn)
    }
    set_known_answers(golden_set.project, f"golden set {golden_set}", answers)


def _store_cases(golden_set: GoldenSet, cases: Sequence[GoldenCase]) -> None:
    for batch in batched(cases, CASE_BATCH_SIZE, strict=False):
        _store_batch(golden_set, batch)
    if (case_count := golden_set.draft.count()) > MAX_CASES:
        raise InputError(f"The set would have {case_count:,} cases; the maximum is {MAX_CASES:,}.")
    _delete_unused_texts(golden_set)


def _store_batch(golden_set: GoldenSet, cases: Sequence[GoldenCase]) -> None:
    existing_texts = golden_set.texts.filter(digest__in=[case.digest for case in cases])
    if redacted_id := existing_texts.filter(body="").values_list("case_id", flat=True).first():
        raise InputError(f"Case {redacted_id} was redacted, and cannot be added again unchanged.")
    text_ids = dict(existing_texts.values_list("digest", "pk"))
    new_texts = [
        _build_case_text(golden_set, case) for case in cases if case.digest not in text_ids
    ]
    text_ids |= {text.digest: text.pk for text in CaseText.objects.bulk_create(new_texts)}
    DraftCase.objects.bulk_create(
        [DraftCase(golden_set=golden_set, case_id=c.id, text_id=text_ids[c.digest]) for c in cases],
        update_conflicts=True,
        unique_fields=["golden_set", "case_id"],
        update_fields=["text"],
    )
    _record_origins(golden_set, cases)


def _build_case_text(golden_set: GoldenSet, case: GoldenCase) -> CaseText:
    return CaseText(
        golden_set=golden_set,
        digest=case.digest,
        case_id=case.id,
        body=case.json_text,
        outline=_build_outline(case),
        terms=extract_question_terms(case),
    )


def extract_question_terms(case: GoldenCase) -> list[str]:
    question = sanitize_text(case.question[:2000])
    return sorted(set(extract_terms(question))) or [question.casefold().strip()]


def _build_outline(case: GoldenCase) -> dict[str, Any]:
    reference = None if case.reference is None else case.reference_text or '""'
    return {
        "question": sanitize_text(truncate_text(case.question, MAX_PREVIEW_CHARACTERS)),
        "reference": reference and sanitize_text(truncate_text(reference, MAX_PREVIEW_CHARACTERS)),
        "tags": case.tags,
        "constraints": len(case.constraints.required) + len(case.constraints.forbidden),
        "assertions": len(case.assertions),
        "universal": case.universal,
        "simulated_turns": case.simulated_turns,
    }


def _record_origins(golden_set: GoldenSet, cases: Sequence[GoldenCase]) -> None:
    trace_id_by_case_id = {case.id: case.origin.trace_id for case in cases if case.origin.trace_id}
    traces = Trace.objects.filter(
        project=golden_set.project_id, trace_id__in=trace_id_by_case_id.values()
    )
    rows = traces.values_list("trace_id", "session_id", "user_id", "occurrence__mode")
    trace_fields = {row[0]: row[1:] for row in rows}
    origins = []
    for case_id, trace_id in trace_id_by_case_id.items():
        session_id, user_id, mode_id = trace_fields.get(trace_id, ("", "", None))
        origins.append(
            CaseOrigin(
                project_id=golden_set.project_id,
                golden_set=golden_set,
                case_id=case_id,
                trace_id=trace_id,
                session_id=session_id,
                user_id=user_id,
                mode_id=mode_id,
            )
        )
    CaseOrigin.objects.bulk_create(origins, ignore_conflicts=True)


def _remove_cases(golden_set: GoldenSet, case_ids: Collection[str]) -> None:
    golden_set.draft.filter(case_id__in=case_ids).delete()
    _delete_unused_texts(golden_set)
    golden_set.origins.filter(case_id__in=case_ids).exclude(
        case_id__in=golden_set.texts.values("case_id")
    ).delete()


def _delete_unused_texts(golden_set: GoldenSet) -> None:
    golden_set.texts.filter(published=False, drafts=None).exclude(body="").delete()
