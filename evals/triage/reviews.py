"""Record and undo reviewers' decisions on traces: confirm, rediagnose, dismiss and move."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID, uuid4

import numpy as np
from django.db.models import QuerySet

from evals.audit.blinding import mark_verdicts_seen
from evals.core.diagnosis import Diagnosis
from evals.triage import clustering
from evals.triage.actions import clean_title, load_surviving_mode, save_mode_change
from evals.triage.counters import lock_modes, maintain_counters
from evals.triage.models import (
    FailureMode,
    Meaning,
    ModePattern,
    Occurrence,
    Review,
    ReviewOpinion,
    UngroupedTrace,
)
from evals.triage.signals import mode_opened
from evals.triage.summaries import refresh_stale_examples
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError
from traces.models import Trace, TraceOrigin

MAX_BULK_TRACES = 10_000
MAX_PATTERNS_PER_MOVE = 20
FAILURE_DIAGNOSES = tuple(
    d for d in Diagnosis if d not in (Diagnosis.HEALTHY, Diagnosis.UNDETERMINED)
)


class ReviewAction(StrEnum):
    CONFIRM = "confirm"
    REDIAGNOSE = "rediagnose"
    DISMISS = "dismiss"
    MOVE = "move"


@dataclass(frozen=True)
class ReviewDecision:
    """REDIAGNOSE requires `diagnosis`. MOVE requires `mode`, or the `title` of a new mode."""

    action: ReviewAction
    diagnosis: str = ""
    mode: FailureMode | None = None
    title: str = ""


@dataclass(frozen=True)
class ReviewResult:
    batch: UUID
    changed: int
    skipped: int = 0


def load_latest_reviews(trace_pks: Collection[int]) -> dict[int, Review]:
    newest = Review.objects.filter(trace__in=trace_pks).order_by("trace_id", "-pk")
    return {review.trace_id: review for review in newest.distinct("trace_id")}


def review_trace(
    actor: Actor, trace: Trace, decision: ReviewDecision, seen_review_id: int | None
) -> ReviewResult:
    """Record `decision` for `trace`. `seen_review_id` is the newest review that `actor` saw."""
    actor.require(Permission.REVIEW)
    if trace.origin != TraceOrigin.PRODUCTION:
        raise InputError(
            f"Trace {trace.trace_id} is from a gate run; only production traces can be reviewed."
        )
    mark_verdicts_seen(actor, [trace.pk])
    with lock_modes(actor.project.pk):
        latest = load_latest_reviews([trace.pk])
        if (
            (latest_review := latest.get(trace.pk))
            and latest_review.pk != seen_review_id
            and _overrides_other_reviewer(actor, latest_review)
        ):
            raise Conflict(
                f"Your review was not saved, because {latest_review.author} "
                f"already {latest_review}."
            )
        result = _record_decision(actor, [trace.pk], decision, latest)
    if not result.changed:
        raise InputError(f"Trace {trace.trace_id} has no failure mode. Set its diagnosis first.")
    return result


def review_traces(actor: Actor, traces: QuerySet[Trace], decision: ReviewDecision) -> ReviewResult:
    """Record `decision` for all `traces`, except those that another user has reviewed."""
    actor.require(Permission.REVIEW)
    project_traces = traces.filter(project=actor.project, origin=TraceOrigin.PRODUCTION).order_by()
    pks = set(project_traces.values_list("pk", flat=True)[: MAX_BULK_TRACES + 1])
    if len(pks) > MAX_BULK_TRACES:
        raise InputError(
            f"The filter matches more than {MAX_BULK_TRACES:,} traces, the maximum for one action. "
            "Narrow the filter."
        )
    mark_verdicts_seen(actor, pks)
    with lock_modes(actor.project.pk):
        latest = load_latest_reviews(pks)
        history = Review.objects.filter(trace__in=list(latest), is_undo=False).in_bulk()
        # A move does not change the opinion, so it conflicts only with another move.
        field_name = "moved_to" if decision.action is ReviewAction.MOVE else "opinion"
        editable_pks = [
            pk
            for pk in pks
            if _find_field_author(field_name, latest.get(pk), history) in ("", actor.label)
        ]
        result = _record_decision(actor, editable_pks, decision, latest)
    return ReviewResult(result.batch, result.changed, len(pks) - result.changed)


def _overrides_other_reviewer(actor: Actor, latest_review: Review) -> bool:
    return (
        latest_review.author != actor.label and _get_effective_review_id(latest_review) is not None
    )


def _find_field_author(
    field_name: str, latest_review: Review | None, history: Mapping[int | None, Review]
) -> str:
    """Return the author who set the current value of `field_name`; later reviews only copy it."""
    author, review = "", history.get(_get_effective_review_id(latest_review))
    while (
        review
        and getattr(latest_review, field_name)
        and getattr(review, field_name) == getattr(latest_review, field_name)
    ):
        author, review = review.author, history.get(review.previous)
    return author


def _get_effective_review_id(latest_review: Review | None) -> int | None:
    """Return the id of the review in effect. For an undo, that is the review that it restored."""
    if latest_review is None:
        return None
    return latest_review.previous if latest_review.is_undo else latest_review.pk


def _record_decision(
    actor: Actor, pks: Sequence[int], decision: ReviewDecision, latest: Mapping[int, Review]
) -> ReviewResult:
    if decision.action is ReviewAction.REDIAGNOSE and decision.diagnosis not in FAILURE_DIAGNOSES:
        raise InputError(
            f"diagnosis must be one of {', '.join(FAILURE_DIAGNOSES)}; "
            f"got {decision.diagnosis[:40]!r}."
        )
    mode_ids = dict(Occurrence.objects.filter(pk__in=pks).values_list("pk", "mode"))
    if decision.action is not ReviewAction.REDIAGNOSE:
        pks = [pk for pk in pks if pk in mode_ids]
    batch = uuid4()
    if not pks:
        return ReviewResult(batch, 0)
    target = (
        _get_or_create_target(actor, decision, pks[0])
        if decision.action is ReviewAction.MOVE
        else None
    )
    reviews = []
    for pk in pks:
        review = _copy_review(actor, batch, pk, latest.get(pk))
        review.previous, review.found_in = (
            _get_effective_review_id(latest.get(pk)),
            mode_ids.get(pk),
        )
        _apply_decision(review, decision, target)
        reviews.append(review)
    _save_reviews(actor, reviews, dict.fromkeys(pks, target.pk) if target else {})
    if target:
        _create_manual_patterns(target, pks)
        if decision.mode is None:
            target.refresh_from_db()
            mode_opened.send(FailureMode, mode=target)
    return ReviewResult(batch, len(reviews))


def _copy_review(actor: Actor, batch: UUID, trace_pk: int, source: Review | None) -> Review:
    review = Review(project=actor.project, trace_id=trace_pk, batch=batch, author=actor.label)
    if source:
        review.opinion, review.diagnosis = source.opinion, source.diagnosis
        review.moved_to = source.moved_to
    return review


def _apply_decision(review: Review, decision: ReviewDecision, target: FailureMode | None) -> None:
    if target:
        review.moved_to = target.pk
    elif decision.action is ReviewAction.REDIAGNOSE:
        review.opinion, review.diagnosis = ReviewOpinion.REDIAGNOSED, decision.diagnosis
        review.moved_to = None
    elif decision.action is ReviewAction.DISMISS:
        review.opinion = ReviewOpinion.DISMISSED
    else:
        review.opinion = ReviewOpinion.REDIAGNOSED if review.diagnosis else ReviewOpinion.CONFIRMED


def _get_or_create_target(
    actor: Actor, decision: ReviewDecision, first_trace_pk: int
) -> FailureMode:
    if decision.mode:
        return load_surviving_mode(decision.mode.pk)
    if not decision.title.strip():
        raise InputError("Select a failure mode, or enter a title for a new one.")
    occurrence = Occurrence.objects.get(pk=first_trace_pk)
    mode = FailureMode.objects.create(
        project=actor.project,
        title=clean_title(decision.title),
        renamed=True,
        cause=occurrence.cause,
        step=occurrence.step,
    )
    save_mode_change(mode, actor.label, "created it")
    return mode


def _save_reviews(actor: Actor, reviews: Sequence[Review], moves: Mapping[int, int]) -> None:
    """Save `reviews` and update their occurrences. Rediagnosed traces are queued for grouping."""
    Review.objects.bulk_create(reviews, batch_size=2000)
    pks = [review.trace_id for review in reviews]
    pks_by_change: dict[tuple[str, int | None, bool], list[int]] = defaultdict(list)
    for review in reviews:
        change = (review.opinion, moves.get(review.trace_id), review.moved_to is not None)
        pks_by_change[change].append(review.trace_id)
    with maintain_counters(actor.project.pk, pks):
        for (opinion, mode_id, pinned), trace_pks in pks_by_change.items():
            mode_fields = (
                {"mode": load_surviving_mode(mode_id), "pinned": pinned} if mode_id else {}
            )
            Occurrence.objects.filter(pk__in=trace_pks).update(opinion=opinion, **mode_fields)
    ModePattern.objects.filter(taught_by__in=list(moves)).delete()
    refresh_stale_examples(actor.project.pk, pks)
    UngroupedTrace.objects.bulk_create(
        UngroupedTrace(project=actor.project, trace_id=review.trace_id)
        for review in reviews
        if review.diagnosis or review.is_undo
    )


def _create_manual_patterns(target: FailureMode, pks: Sequence[int]) -> None:
    """Create patterns that assign future near duplicates of the traces in `pks` to `target`."""
    meanings = list(Meaning.objects.filter(pk__in=pks[:200]).select_related("occurrence"))
    vectors = np.array([clustering.unpack_vector(meaning.vector) for meaning in meanings])
    for row in clustering.select_distinct_rows(
        vectors, range(len(meanings)), MAX_PATTERNS_PER_MOVE
    ):
        occurrence = meanings[row].occurrence
        target.patterns.create(
            project_id=target.project_id,
            rule_version=clustering.RULE_VERSION,
            cause=occurrence.cause,
            step=occurrence.step,
            is_error=occurrence.is_error,
            centre=meanings[row].vector,
            radius=clustering.NEAR_DUPLICATE_SIMILARITY,
            taught_by_id=occurrence.pk,
        )


def find_undoable_review(actor: Actor, latest: Collection[Review]) -> Review | None:
    """Return `actor`'s newest review that is still in effect, which the next undo reverts."""
    effective_reviews = Review.objects.filter(
        pk__in=[pk for latest_review in latest if (pk := _get_effective_review_id(latest_review))]
    )
    return effective_reviews.filter(author=actor.label).order_by("pk").last()


def undo_reviews(actor: Actor, batch: UUID, trace_pk: int | None = None) -> ReviewResult:
    """Undo `actor`'s reviews in `batch`, or only that of `trace_pk`. Skip superseded reviews."""
    actor.require(Permission.REVIEW)
    with lock_modes(actor.project.pk):
        own_reviews = actor.rows(Review).filter(batch=batch, author=actor.label, is_undo=False)
        batch_reviews = list(own_reviews.filter(trace=trace_pk) if trace_pk else own_reviews)
        if not batch_reviews:
            raise InputError("The action to undo does not exist, or belongs to another member.")
        latest = load_latest_reviews([review.trace_id for review in batch_reviews])
        effective_reviews = [
            review
            for review in batch_reviews
            if _get_effective_review_id(latest[review.trace_id]) == review.pk
        ]
        if not effective_reviews:
            latest_review = latest[batch_reviews[0].trace_id]
            raise Conflict(f"Nothing was undone: {latest_review.author} has changed the review.")
        previous_reviews = Review.objects.in_bulk(
            [r.previous for r in effective_reviews if r.previous]
        )
        undo_batch, restored, moves = uuid4(), [], {}
        for review in effective_reviews:
            copy = _copy_review(
                actor, undo_batch, review.trace_id, previous_reviews.get(review.previous)
            )
            copy.previous, copy.is_undo = review.previous, True
            restored.append(copy)
            if review.moved_to != copy.moved_to and review.found_in:
                moves[review.trace_id] = review.found_in
        _save_reviews(actor, restored, moves)
    return ReviewResult(undo_batch, len(restored), len(batch_reviews) - len(restored))
