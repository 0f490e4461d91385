"""User actions on failure modes: edit, comment and merge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from django.db.models import F
from django.utils import timezone

from evals.triage.counters import lock_modes, maintain_counters
from evals.triage.models import Activity, FailureMode, ModeHour, ModeState, Occurrence
from evals.triage.signals import modes_merged
from evals.triage.titles import MAX_TITLE_CHARS
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import User
from sluiceway.common.errors import Conflict, InputError

MAX_COMMENT_CHARS = 10_000
SYSTEM_AUTHOR = "Sluiceway"
# The other states are set automatically: by a failure in a later release, or by a golden case.
SELECTABLE_STATES = (ModeState.NEW, ModeState.ACKNOWLEDGED, ModeState.RESOLVED, ModeState.IGNORED)


class FieldSentinel(Enum):
    """Marks a field as unchanged, because None means "unassign"."""

    UNCHANGED = "as is"


@dataclass(frozen=True)
class ModeEdit:
    title: str | None = None
    state: str | None = None
    assignee: User | FieldSentinel | None = FieldSentinel.UNCHANGED


def edit_modes(
    actor: Actor, expected_revisions: Mapping[int, int], edit: ModeEdit
) -> list[FailureMode]:
    """Apply `edit` atomically to the modes in `expected_revisions` (mode id -> revision)."""
    actor.require(Permission.REVIEW)
    with lock_modes(actor.project.pk):
        modes = _load_modes_at_revisions(actor, expected_revisions)
        for mode in modes:
            if changes := _apply_edit(mode, edit):
                save_mode_change(mode, actor.label, ", ".join(changes))
    return modes


def _load_modes_at_revisions(
    actor: Actor, expected_revisions: Mapping[int, int]
) -> list[FailureMode]:
    modes = list(
        actor.rows(FailureMode).filter(pk__in=expected_revisions).order_by("-trace_count", "pk")
    )
    if missing_ids := set(expected_revisions) - {mode.pk for mode in modes}:
        raise InputError(f"There is no failure mode {min(missing_ids)}.")
    for mode in modes:
        if mode.merged_into_id:
            raise Conflict(
                f"“{mode.title}” has been merged into another failure mode. Nothing was saved."
            )
        if mode.revision != expected_revisions[mode.pk]:
            last_change = mode.activity.filter(is_comment=False).order_by("pk").last()
            detail = f": {last_change.author} {last_change.text}" if last_change else ""
            raise Conflict(
                f"“{mode.title}” changed after you loaded it{detail}. Nothing was saved."
            )
    return modes


def _apply_edit(mode: FailureMode, edit: ModeEdit) -> list[str]:
    changes = []
    if edit.title is not None and (title := clean_title(edit.title)) != mode.title:
        mode.title, mode.renamed = title, True
        changes.append(f"renamed it “{title}”")
    if edit.state is not None and edit.state != mode.state:
        if edit.state not in SELECTABLE_STATES:
            raise InputError(
                f"state must be one of {', '.join(SELECTABLE_STATES)}; got {edit.state[:40]!r}."
            )
        _set_state(mode, ModeState(edit.state))
        changes.append(f"marked it as {edit.state}")
    if edit.assignee is not FieldSentinel.UNCHANGED and edit.assignee != mode.assignee:
        mode.assignee = edit.assignee
        changes.append(f"assigned it to {edit.assignee or 'nobody'}")
    return changes


def _set_state(mode: FailureMode, state: ModeState) -> None:
    mode.state = state
    mode.resolved_at = timezone.now() if state is ModeState.RESOLVED else None
    mode.known_releases = _load_releases(mode) if state is ModeState.RESOLVED else []


def _load_releases(mode: FailureMode) -> list[str]:
    return list(mode.tallies.filter(field="release").values_list("value", flat=True))


def clean_title(title: str) -> str:
    title = " ".join(title.replace("\0", " ").split())
    if not 0 < len(title) <= MAX_TITLE_CHARS:
        raise InputError(
            f"The title must have 1 to {MAX_TITLE_CHARS} characters; got {len(title)}."
        )
    return title


def save_mode_change(mode: FailureMode, author: str, description: str) -> None:
    """Save the editable fields of `mode`, not its counts, and add `description` to its history."""
    mode.revision += 1
    mode.worked_on = True
    mode.save(
        update_fields=[
            *("title", "renamed", "state", "assignee", "merged_into", "revision"),
            *("resolved_at", "known_releases", "regressions", "worked_on"),
        ]
    )
    Activity.objects.create(project_id=mode.project_id, mode=mode, author=author, text=description)


def add_comment(actor: Actor, mode: FailureMode, text: str) -> Activity:
    actor.require(Permission.REVIEW)
    text = text.replace("\0", "").strip()
    if not 0 < len(text) <= MAX_COMMENT_CHARS:
        raise InputError(
            f"The comment must have 1 to {MAX_COMMENT_CHARS:,} characters; got {len(text):,}."
        )
    with lock_modes(actor.project.pk):
        mode = load_surviving_mode(mode.pk)
        FailureMode.objects.filter(pk=mode.pk).update(worked_on=True)
        return Activity.objects.create(
            project=actor.project, mode=mode, author=actor.label, text=text, is_comment=True
        )


def mark_covered(mode: FailureMode, actor: Actor) -> None:
    """Mark `mode` as covered by a golden case, unless it is resolved or ignored."""
    with lock_modes(mode.project_id):
        mode = load_surviving_mode(mode.pk)
        if mode.is_open and mode.state != ModeState.COVERED:
            _set_state(mode, ModeState.COVERED)
            save_mode_change(mode, actor.label, "covered it with a golden case")


def load_surviving_mode(mode_id: int) -> FailureMode:
    """Return the mode with `mode_id`, or the mode that it was merged into."""
    mode = FailureMode.objects.get(pk=mode_id)
    return mode.merged_into or mode


def merge_modes(
    actor: Actor, expected_revisions: Mapping[int, int], into: int | None = None
) -> FailureMode:
    """Merge the modes into `into` (default: the largest), which also gets their later failures."""
    actor.require(Permission.REVIEW)
    if len(expected_revisions) < 2 or (into is not None and into not in expected_revisions):
        raise InputError("Select at least two failure modes, including the one to merge into.")
    with lock_modes(actor.project.pk):
        modes = _load_modes_at_revisions(actor, expected_revisions)
        target = next(mode for mode in modes if into in (None, mode.pk))
        sources = [mode for mode in modes if mode is not target]
        _move_to_target(target, sources)
        for source in sources:
            source.merged_into = target
            save_mode_change(source, actor.label, f"merged it into failure mode {target.pk}")
            source.activity.filter(is_comment=True).update(mode=target)
            modes_merged.send(FailureMode, source=source, target=target)
        target.assignee_id = next(filter(None, (m.assignee_id for m in [target, *sources])), None)
        if target.state == ModeState.RESOLVED:
            target.known_releases = _load_releases(target)
        source_ids = ", ".join(str(source.pk) for source in sources)
        save_mode_change(target, actor.label, f"merged failure mode {source_ids} into it")
    target.refresh_from_db()
    return target


def _move_to_target(target: FailureMode, sources: Sequence[FailureMode]) -> None:
    occurrences = Occurrence.objects.filter(mode__in=sources)
    with maintain_counters(target.project_id, list(occurrences.values_list("pk", flat=True))):
        occurrences.update(mode=target, pinned=True)
    # The hourly counts that remain on `sources` belong to expired traces.
    for source_hour in ModeHour.objects.filter(mode__in=sources):
        hour, _ = target.hours.get_or_create(hour=source_hour.hour, defaults={"count": 0})
        target.hours.filter(pk=hour.pk).update(count=F("count") + source_hour.count)
        source_hour.delete()
    for source in sources:
        source.patterns.update(mode=target)
        source.absorbed.update(merged_into=target)
