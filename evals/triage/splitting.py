"""Split a topic with an unusually high failure rate out of a general mode."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache

from django.db.models import F, Q

from evals.core.diagnosis import Diagnosis
from evals.scoring.models import Job, JobPriority
from evals.triage import clustering
from evals.triage.assignment import (
    ANY_RELEASE,
    create_mode,
    load_clusters,
    load_release_start_times,
    publish_opened_mode,
    save_cluster,
)
from evals.triage.clustering import FailureCluster, Vector
from evals.triage.counters import lock_modes, maintain_counters
from evals.triage.embedding import embed_with_cache
from evals.triage.models import FailureMode, ModePattern, Occurrence
from evals.triage.regressions import find_onset_releases
from evals.triage.summaries import (
    OccurrenceSample,
    load_newest_sample,
    load_passing_questions,
    update_summary,
)
from evals.triage.topics import MIN_FAILURES, FailureTopic, compute_neighborhood_radius, find_topic

# A mode is refined again when its `changes` reach a tenth of its `trace_count`, or this number.
REFINE_CHANGE_THRESHOLD = 100
# A topic that started with a release needs this many failures, since others may yet fail with it.
MIN_RELEASE_TOPIC_FAILURES = 12
OUT_OF_ORDER_TOLERANCE = timedelta(hours=1)


def load_modes_to_refine() -> list[FailureMode]:
    has_enough_changes = Q(changes__gte=F("trace_count") / 10) | Q(
        changes__gte=REFINE_CHANGE_THRESHOLD
    )
    return list(
        FailureMode.objects.filter(has_enough_changes, changes__gt=0).order_by("project", "pk")
    )


def refine_project_modes(project_id: int, modes: Sequence[FailureMode]) -> None:
    load_passing_vectors = cache(lambda: embed_with_cache(load_passing_questions(project_id)))
    if _has_unjudged_history(project_id, modes):
        return
    for mode in modes:
        fallback_patterns = mode.patterns.filter(centre=None, is_error=False)
        # Skip loops: they cluster on the topics that use the tool, which adds no information.
        for fallback in fallback_patterns.exclude(cause=Diagnosis.LOOP):
            while _split_next_topic(fallback, load_passing_vectors):
                pass
        with lock_modes(project_id):
            mode.refresh_from_db()
            update_summary(mode, retitle=not mode.worked_on)
            FailureMode.objects.filter(pk=mode.pk).update(changes=0)


def _has_unjudged_history(project_id: int, modes: Sequence[FailureMode]) -> bool:
    """Return whether older traces await a judge, as in an import, so that onsets are unknown."""
    newest = max((mode.last_seen for mode in modes if mode.last_seen), default=None)
    pending_jobs = Job.objects.filter(project=project_id, priority=JobPriority.LIVE, deferred=False)
    return (
        newest is not None
        and pending_jobs.filter(trace__start_time__lt=newest - OUT_OF_ORDER_TOLERANCE).exists()
    )


def _split_next_topic(fallback: ModePattern, load_passing_vectors: Callable[[], Vector]) -> bool:
    # Embedding is slow, so it runs before taking the lock that blocks reviewers.
    if len(_load_unmatched_sample(fallback).trace_pks) < MIN_FAILURES:
        return False
    passing_vectors = load_passing_vectors()
    with lock_modes(fallback.project_id):
        fallback.refresh_from_db()
        sample = _load_unmatched_sample(fallback)
        if fallback.centre is not None:
            return False
        topic = _find_independent_topic(fallback.project_id, sample, passing_vectors)
        return topic is not None and _split_off_topic(fallback, sample, topic, passing_vectors)


def _load_unmatched_sample(fallback: ModePattern) -> OccurrenceSample:
    """Return the mode's newest traces that match only `fallback`; none if the mode is closed."""
    mode = FailureMode.objects.get(pk=fallback.mode_id)
    occurrences = mode.occurrences.filter(cause=fallback.cause, step=fallback.step, is_error=False)
    sample = load_newest_sample(
        occurrences.filter(pinned=False) if mode.is_open else occurrences.none()
    )
    clusters = _load_sibling_clusters(fallback)
    rows = [
        row
        for row, vector in enumerate(sample.vectors)
        if sample.texts[row] and not clustering.find_nearest_cluster(clusters, vector)
    ]
    return sample.select_rows(rows)


def _find_independent_topic(
    project_id: int, sample: OccurrenceSample, passing_vectors: Vector
) -> FailureTopic | None:
    """Find a topic in `sample`, unless it started failing in the same release as the other rows."""
    if not (topic := find_topic(sample.vectors, passing_vectors)):
        return None
    topic_sample = sample.select_rows(topic.rows)
    releases = Occurrence.objects.filter(pk__in=topic_sample.trace_pks).values_list(
        "release", flat=True
    )
    release_start_times = load_release_start_times(project_id, {ANY_RELEASE, *releases})
    other_sample = sample.select_rows(sorted(set(range(len(sample.start_times))) - set(topic.rows)))
    onset_releases = find_onset_releases(topic_sample.start_times, release_start_times)
    if not onset_releases:
        return topic
    shared_onsets = onset_releases & find_onset_releases(
        other_sample.start_times, release_start_times
    )
    return None if shared_onsets or len(topic.rows) < MIN_RELEASE_TOPIC_FAILURES else topic


def _load_sibling_clusters(fallback: ModePattern) -> list[FailureCluster]:
    return load_clusters(fallback.project_id, [fallback.cause])[
        fallback.cause, fallback.step, False
    ]


def _split_off_topic(
    fallback: ModePattern, sample: OccurrenceSample, topic: FailureTopic, passing_vectors: Vector
) -> bool:
    project_id, key = fallback.project_id, (fallback.cause, fallback.step, False)
    clusters = _load_sibling_clusters(fallback)
    if not clustering.is_below_pattern_limit(clusters):
        return False
    topic_pks = [sample.trace_pks[row] for row in topic.rows]
    topic_clusters = [
        FailureCluster(
            cluster.mode_id,
            cluster.centre,
            compute_neighborhood_radius(cluster.centre, passing_vectors),
        )
        for cluster in clusters
        if cluster.centre is not None and not cluster.is_manual
    ]
    if neighbor := clustering.find_nearest_cluster(topic_clusters, topic.centre):
        save_cluster(project_id, key, FailureCluster(neighbor.mode_id, topic.centre, topic.radius))
        _move_occurrences(project_id, topic_pks, neighbor.mode_id)
    elif len(topic_pks) * 2 > fallback.mode.trace_count and fallback.mode.patterns.count() == 1:
        # The topic is most of the mode, so it keeps the mode's history and the other traces move.
        fallback.centre, fallback.radius = clustering.pack_vector(topic.centre), topic.radius
        fallback.save(update_fields=["centre", "radius"])
        if other_pks := list(set(sample.trace_pks) - set(topic_pks)):
            _move_to_new_mode(project_id, other_pks, create_mode(project_id, key, None, 0.0))
        update_summary(fallback.mode, retitle=True)
        return False
    else:
        _move_to_new_mode(
            project_id, topic_pks, create_mode(project_id, key, topic.centre, topic.radius)
        )
    return True


def _move_to_new_mode(project_id: int, trace_pks: list[int], new_cluster: FailureCluster) -> None:
    _move_occurrences(project_id, trace_pks, new_cluster.mode_id)
    publish_opened_mode(new_cluster.mode_id)


def _move_occurrences(project_id: int, trace_pks: list[int], mode_id: int) -> None:
    with maintain_counters(project_id, trace_pks):
        Occurrence.objects.filter(pk__in=trace_pks).update(mode=mode_id)
