"""Claim audit items and record their labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from evals.audit.blinding import get_unlabelled_items
from evals.audit.judge_status import refresh_judge_statuses
from evals.audit.models import Item, ItemQuerySet, ItemState, Label, LabelRound, LabelSource
from evals.core.diagnosis import Diagnosis
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError

CLAIM_DURATION = timedelta(minutes=30)
MAX_NOTE_LENGTH = 2000
FAILURE_DIAGNOSES = [
    cause for cause in Diagnosis if cause not in (Diagnosis.HEALTHY, Diagnosis.UNDETERMINED)
]
_PASSED_BY_LABEL = {"pass": True, "fail": False, "skip": None, "unsure": None}
_ROUND_BY_STATE = {
    ItemState.OPEN: LabelRound.FIRST,
    ItemState.SECOND: LabelRound.SECOND,
    ItemState.DISPUTED: LabelRound.RULING,
}


@dataclass(frozen=True)
class LabelSubmission:
    """`label` is pass, fail or skip, or a diagnosis if the item is an overall verdict."""

    item: UUID
    label: str
    note: str = ""
    # The position in the input, for error messages, such as "Line 4".
    location: str = ""


@dataclass
class LabellingResult:
    """`late` counts labels submitted once the verdict was visible: stored, but not counted."""

    labelled: int = 0
    skipped: int = 0
    unchanged: int = 0
    late: int = 0

    def __str__(self) -> str:
        late = f" {self.late} arrived after the item's first label: stored, but not counted."
        counts = f"{self.labelled} labelled, {self.skipped} skipped, {self.unchanged} unchanged."
        return counts + (late if self.late else "")


@dataclass(frozen=True)
class QueueScope:
    """A queue filter. `overall` is True for whole-trace items, False for evaluators' items."""

    evaluator: str = ""
    run: str = ""
    overall: bool | None = None


def get_labeller(actor: Actor, name: str = "") -> str:
    """Return the labeller id. `name` separates experts who share an API key; users ignore it."""
    return f"{name.strip()} via {actor.label}" if name.strip() and not actor.user else actor.label


def get_available_items(actor: Actor, scope: QueueScope, name: str = "") -> ItemQuerySet:
    """Return the items that `actor` can label and nobody else has claimed, in queue order."""
    actor.require(Permission.AUDIT)
    labeller = get_labeller(actor, name)
    available = Q(claimed_until=None) | Q(claimed_until__lt=timezone.now()) | Q(claimed_by=labeller)
    items = get_unlabelled_items(actor, labeller).filter(available)
    if scope.evaluator:
        items = items.filter(audit__version__evaluator__name=scope.evaluator)
    if scope.overall is not None:
        items = items.filter(audit__version__isnull=scope.overall)
    return (items.filter(gate_run=scope.run) if scope.run else items).order_by("pk")


@transaction.atomic
def claim_items(
    actor: Actor,
    scope: QueueScope,
    count: int = 1,
    *,
    name: str = "",
    lease: timedelta = CLAIM_DURATION,
) -> list[Item]:
    """Reserve `count` items for the duration of `lease`, starting with those already claimed."""
    labeller, claimed_until = get_labeller(actor, name), timezone.now() + lease
    available = (
        get_available_items(actor, scope, name)
        .select_evaluator()
        .select_for_update(of=["self"], skip_locked=True)
    )
    items = list(available.filter(claimed_by=labeller, claimed_until__isnull=False)[:count])
    if len(items) < count:
        items += available.exclude(pk__in=[item.pk for item in items])[: count - len(items)]
    claimed_items = Item.objects.filter(pk__in=[item.pk for item in items])
    claimed_items.exclude(claimed_until__gt=claimed_until).update(
        claimed_by=labeller, claimed_until=claimed_until
    )
    return items


def label_items(
    actor: Actor,
    submissions: Sequence[LabelSubmission],
    *,
    source: LabelSource,
    name: str = "",
    ruling: bool = False,
) -> LabellingResult:
    """Record all `submissions` atomically.

    With `ruling`, either of the two experts who disagreed can also resolve a disputed item.
    """
    actor.require(Permission.AUDIT)
    labeller, result, new_labels = get_labeller(actor, name), LabellingResult(), []
    with transaction.atomic():
        rows = actor.rows(Item).filter(pk__in=[submission.item for submission in submissions])
        locked_items = rows.select_related("audit").select_for_update(of=["self"]).defer("material")
        items = {item.pk: item for item in locked_items.order_by("pk")}
        history = defaultdict(list)
        for label in Label.objects.filter(item__in=list(items), undone=False).order_by("pk"):
            history[label.item_id].append(label)
        for submission in submissions:
            label = _parse_label(submission, items.get(submission.item), labeller, source)
            if ruling and not can_resolve_dispute(actor, history[submission.item], name):
                raise Conflict(
                    f"You cannot resolve item {submission.item}: you have had access to its "
                    "verdict. Another expert must resolve it."
                )
            label.turn = _get_label_round(label, history[submission.item], ruling)
            _increment_result(result, label)
            if label.turn:
                new_labels.append(label)
                history[submission.item].append(label)
                _update_item_state(label.item, history[submission.item])
        Label.objects.bulk_create(new_labels, batch_size=1000)
        changed_items = {label.item for label in new_labels if label.turn != LabelRound.LATE}
        _save_item_states(changed_items)
    refresh_judge_statuses({item.audit for item in changed_items})
    return result


def can_resolve_dispute(actor: Actor, labels: Iterable[Label], name: str = "") -> bool:
    """Return whether `actor` can resolve the dispute over `labels`.

    A party to the dispute can until they have seen the verdict. That is unknown for an API key,
    so a party who uses one cannot.
    """
    own_labels = (label for label in labels if label.labeller == get_labeller(actor, name))
    return not any(label.verdict_seen or actor.user is None for label in own_labels)


def _parse_label(
    submission: LabelSubmission, item: Item | None, labeller: str, source: LabelSource
) -> Label:
    error_prefix = f"{submission.location}: " if submission.location else ""
    if item is None:
        raise InputError(f"{error_prefix}This project has no audit item {submission.item}.")
    if len(submission.note) > MAX_NOTE_LENGTH:
        raise InputError(
            f"{error_prefix}The note has {len(submission.note):,} characters; "
            f"the maximum is {MAX_NOTE_LENGTH:,}."
        )
    label_text, is_overall = (
        "_".join(submission.label.casefold().split()),
        item.audit.version_id is None,
    )
    passed: bool | None
    if is_overall and label_text in (Diagnosis.HEALTHY, "pass"):
        passed, diagnosis = True, str(Diagnosis.HEALTHY)
    elif is_overall and label_text in FAILURE_DIAGNOSES:
        passed, diagnosis = False, label_text
    elif label_text in _PASSED_BY_LABEL:
        passed, diagnosis = _PASSED_BY_LABEL[label_text], ""
    else:
        allowed = ", ".join(["pass", "fail", "skip", *(FAILURE_DIAGNOSES if is_overall else [])])
        raise InputError(
            f"{error_prefix}The label {submission.label[:40]!r} is not one of: {allowed}."
        )
    return Label(
        project_id=item.project_id,
        item=item,
        labeller=labeller,
        passed=passed,
        diagnosis=diagnosis,
        note=submission.note.strip(),
        source=source,
    )


def _get_label_round(label: Label, history: Sequence[Label], ruling: bool) -> str:
    """Return the `LabelRound` of `label`, or "" if it repeats the labeller's previous label."""
    state = ItemState(label.item.state)
    if ruling and state is ItemState.DISPUTED:
        return LabelRound.RULING
    own_labels = [earlier for earlier in history if earlier.labeller == label.labeller]
    if own_labels:
        is_duplicate = (own_labels[-1].passed, own_labels[-1].diagnosis) == (
            label.passed,
            label.diagnosis,
        )
        return "" if is_duplicate else LabelRound.LATE
    return _ROUND_BY_STATE.get(state, LabelRound.LATE)


def _increment_result(result: LabellingResult, label: Label) -> None:
    if not label.turn:
        result.unchanged += 1
    elif label.turn == LabelRound.LATE:
        result.late += 1
    elif label.passed is None:
        result.skipped += 1
    else:
        result.labelled += 1


def _update_item_state(item: Item, history: Sequence[Label]) -> None:
    """Set `item`'s state and effective label from `history`, without saving.

    The first label counts until a dispute is resolved: excluding disputes would drop hard cases.
    """
    if item.state == ItemState.WITHDRAWN:
        return
    labels_by_round = {
        label.turn: label
        for label in history
        if label.passed is not None or label.turn != LabelRound.RULING
    }
    first, second, ruling = (
        labels_by_round.get(turn)
        for turn in (LabelRound.FIRST, LabelRound.SECOND, LabelRound.RULING)
    )
    if first is None or first.passed is None:
        item.state = ItemState.SKIPPED if first else ItemState.OPEN
    elif item.overlap and second is None:
        item.state = ItemState.SECOND
    elif second and second.passed not in (None, first.passed) and ruling is None:
        item.state = ItemState.DISPUTED
    else:
        item.state = ItemState.LABELLED
    final = ruling or first
    item.expert_passed = final.passed if final else None
    item.expert_diagnosis = final.diagnosis if final else ""


def _save_item_states(items: set[Item]) -> None:
    pks_by_state = defaultdict(list)
    for item in items:
        pks_by_state[item.state, item.expert_passed, item.expert_diagnosis].append(item.pk)
    for (state, passed, diagnosis), pks in pks_by_state.items():
        Item.objects.filter(pk__in=pks).update(
            state=state,
            expert_passed=passed,
            expert_diagnosis=diagnosis,
            claimed_by="",
            claimed_until=None,
        )


def undo_label(actor: Actor) -> Item:
    """Undo `actor`'s latest label, claim its item for them again, and return the item."""
    actor.require(Permission.AUDIT)
    own_labels = (
        actor.rows(Label).filter(labeller=actor.label, undone=False).exclude(turn=LabelRound.LATE)
    )
    with transaction.atomic():
        if (latest_label := own_labels.order_by("-pk").first()) is None:
            raise Conflict("You have no label to undo.")
        # It is unknown whether an API key's holder has seen a verdict.
        if latest_label.verdict_seen or actor.user is None:
            raise Conflict(
                f"You cannot undo your label on item {latest_label.item_id}: "
                "you have had access to its verdict."
            )
        item = (
            Item.objects.select_evaluator()
            .select_for_update(of=["self"])
            .get(pk=latest_label.item_id)
        )
        *history, last = (
            item.labels.filter(undone=False).exclude(turn=LabelRound.LATE).order_by("pk")
        )
        if last != latest_label or item.state == ItemState.WITHDRAWN:
            raise Conflict(
                f"You cannot undo your label on item {item.pk}: "
                "it has a newer label or has been withdrawn."
            )
        own_labels.filter(pk=latest_label.pk).update(undone=True)
        _update_item_state(item, history)
        _save_item_states({item})
        item.claimed_by, item.claimed_until = actor.label, timezone.now() + CLAIM_DURATION
        item.save(update_fields=["claimed_by", "claimed_until"])
    refresh_judge_statuses([item.audit])
    return item
