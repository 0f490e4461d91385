"""Assign failures to modes, creating and reopening modes as needed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from evals.triage import clustering, titles
from evals.triage.actions import SYSTEM_AUTHOR, save_mode_change
from evals.triage.clustering import FailureCluster, FailureSignature, Vector
from evals.triage.counters import maintain_counters
from evals.triage.models import (
    FailureMode,
    FailureSource,
    Meaning,
    ModePattern,
    ModeState,
    Occurrence,
    Review,
    ReviewOpinion,
)
from evals.triage.regressions import is_regression
from evals.triage.reviews import load_latest_reviews
from evals.triage.signals import mode_opened
from evals.triage.summaries import refresh_stale_examples, update_summary
from traces.models import Trace, TraceOrigin

ClusterKey = tuple[str, str, bool]
ANY_RELEASE = ""


@dataclass(frozen=True)
class DetectedFailure:
    trace: Trace
    source: FailureSource
    signature: FailureSignature
    vector: Vector


def load_clusters(
    project_id: int, causes: Collection[str]
) -> dict[ClusterKey, list[FailureCluster]]:
    clusters: dict[ClusterKey, list[FailureCluster]] = defaultdict(list)
    for row in ModePattern.objects.filter(project=project_id, cause__in=causes).order_by("-pk"):
        centre = None if row.centre is None else clustering.unpack_vector(row.centre)
        cluster = FailureCluster(
            row.mode_id, centre, row.radius, is_manual=row.taught_by_id is not None
        )
        clusters[row.cause, row.step, row.is_error].append(cluster)
    return clusters


def create_mode(
    project_id: int, key: ClusterKey, centre: Vector | None, radius: float
) -> FailureCluster:
    cause, step, _ = key
    mode = FailureMode.objects.create(
        project_id=project_id, cause=cause, step=step, title=titles.build_general_title(cause, step)
    )
    return save_cluster(project_id, key, FailureCluster(mode.pk, centre, radius))


def save_cluster(project_id: int, key: ClusterKey, cluster: FailureCluster) -> FailureCluster:
    cause, step, is_error = key
    ModePattern.objects.create(
        project_id=project_id,
        mode_id=cluster.mode_id,
        rule_version=clustering.RULE_VERSION,
        cause=cause,
        step=step,
        is_error=is_error,
        centre=None if cluster.centre is None else clustering.pack_vector(cluster.centre),
        radius=cluster.radius,
    )
    return cluster


def publish_opened_mode(mode_id: int) -> None:
    mode = FailureMode.objects.get(pk=mode_id)
    update_summary(mode, retitle=not mode.worked_on)
    if mode.trace_count:
        mode_opened.send(FailureMode, mode=mode)


def assign_modes(
    project_id: int, trace_pks: Collection[int], failures: Sequence[DetectedFailure]
) -> None:
    """Update the occurrences of `trace_pks`, of which only `failures` currently fail.

    The caller must be inside `lock_modes`.
    """
    reviews = load_latest_reviews(trace_pks)
    stored = Occurrence.objects.select_related("meaning").in_bulk(trace_pks)
    failures_by_pk = {failure.trace.pk: failure for failure in failures}
    stale_pks = [
        pk for pk, row in stored.items() if _is_stale(row, failures_by_pk.get(pk), reviews.get(pk))
    ]
    new_failures = [
        failures_by_pk[pk] for pk in failures_by_pk.keys() - (stored.keys() - set(stale_pks))
    ]
    if not stale_pks and not new_failures:
        return
    new_failures.sort(key=lambda failure: failure.trace.start_time)
    clusters = load_clusters(project_id, {failure.signature.cause for failure in new_failures})
    rows = [
        _build_occurrence(
            failure,
            _get_or_create_mode_id(project_id, failure, clusters),
            reviews.get(failure.trace.pk),
        )
        for failure in new_failures
    ]
    modes = list(FailureMode.objects.filter(pk__in={row.mode_id for row in rows}).order_by("pk"))
    with maintain_counters(project_id, {*stale_pks, *(row.pk for row in rows)}):
        Occurrence.objects.filter(pk__in=stale_pks).delete()
        Occurrence.objects.bulk_create(rows)
        Meaning.objects.bulk_create(
            Meaning(
                occurrence=row,
                text=failure.signature.text,
                vector=clustering.pack_vector(failure.vector),
            )
            for row, failure in zip(rows, new_failures, strict=True)
        )
    for mode in modes:
        is_new = mode.state == ModeState.NEW and not mode.trace_count
        if is_new or _reopen_if_regressed(mode, [row for row in rows if row.mode_id == mode.pk]):
            publish_opened_mode(mode.pk)
    refresh_stale_examples(project_id, stale_pks)


def _is_stale(row: Occurrence, failure: DetectedFailure | None, review: Review | None) -> bool:
    """Return whether `row` must be deleted or reassigned. A review overrides any later score."""
    was_rediagnosed = row.source == FailureSource.REVIEWER
    if review and (review.diagnosis or was_rediagnosed):
        return review.moved_to is None and (review.diagnosis != row.cause or not was_rediagnosed)
    if row.pinned or row.opinion:
        return False
    return failure is None or failure.signature != FailureSignature(
        row.cause, row.step, row.meaning.text, row.is_error
    )


def _get_or_create_mode_id(
    project_id: int, failure: DetectedFailure, clusters: dict[ClusterKey, list[FailureCluster]]
) -> int:
    signature = failure.signature
    key = (signature.cause, signature.step, signature.is_error)
    cluster = clustering.select_cluster(signature, failure.vector, clusters[key])
    if cluster is None:
        centre = failure.vector if clustering.needs_own_mode(signature, clusters[key]) else None
        cluster = create_mode(project_id, key, centre, clustering.SAME_ERROR_SIMILARITY)
        clusters[key].append(cluster)
    return cluster.mode_id


def _build_occurrence(failure: DetectedFailure, mode_id: int, review: Review | None) -> Occurrence:
    trace = failure.trace
    return Occurrence(
        project_id=trace.project_id,
        trace_id=trace.pk,
        mode_id=mode_id,
        rule_version=clustering.RULE_VERSION,
        cause=failure.signature.cause,
        step=failure.signature.step,
        is_error=failure.signature.is_error,
        source=failure.source,
        start_time=trace.start_time,
        release=trace.release,
        environment=trace.environment,
        user_id=trace.user_id,
        opinion=review.opinion if review else ReviewOpinion.NONE,
    )


def _reopen_if_regressed(mode: FailureMode, occurrences: Sequence[Occurrence]) -> bool:
    if mode.resolved_at is None:
        return False
    known_releases = mode.known_releases
    candidates = [
        row
        for row in occurrences
        if row.release not in known_releases and row.opinion != ReviewOpinion.DISMISSED
    ]
    releases = {row.release for row in candidates if row.release}
    release_start_times = (
        load_release_start_times(mode.project_id, {*known_releases, *releases}) if releases else {}
    )
    for row in candidates:
        if is_regression(
            row.release, row.start_time, mode.resolved_at, known_releases, release_start_times
        ):
            mode.state, mode.resolved_at, mode.known_releases = ModeState.REGRESSED, None, []
            mode.regressions += 1
            detail = f"in release {row.release}" if row.release else "after it was resolved"
            save_mode_change(mode, SYSTEM_AUTHOR, f"reopened it because it occurred again {detail}")
            return True
    mode.known_releases = [*known_releases, *releases]
    mode.save(update_fields=["known_releases"])
    return False


def load_release_start_times(project_id: int, releases: Collection[str]) -> dict[str, datetime]:
    production = Trace.objects.filter(project=project_id, origin=TraceOrigin.PRODUCTION)
    times = production.order_by("start_time").values_list("start_time", flat=True)
    start_times = {
        name: (times.filter(release=name) if name else times).first() for name in releases
    }
    return {name: first for name, first in start_times.items() if first}
