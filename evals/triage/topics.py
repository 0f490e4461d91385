"""Find a topic that fails far more often than its fraction of the traffic explains."""

import math
from dataclasses import dataclass

import numpy as np

from evals.triage.clustering import Vector

MIN_FAILURES = 4
MIN_LIFT = 8.0
# Many centres and radii are tested repeatedly, so the threshold is strict: this log-likelihood
# ratio corresponds to a p-value near 0.00001.
MIN_LOG_LIKELIHOOD_RATIO = 10.0
RADII = (0.35, 0.45, 0.55, 0.65, 0.75)
# A topic's neighbourhood extends to the nearest 5% of passing questions.
NEIGHBORHOOD_FRACTION = 0.05
MIN_NEIGHBORHOOD_SIMILARITY = 0.3
# With fewer passing questions than this, assume this many, the missing ones being off the topic.
MIN_BASELINE_SIZE = 30


@dataclass(frozen=True)
class FailureTopic:
    centre: Vector
    radius: float
    rows: list[int]
    log_likelihood_ratio: float


def find_topic(failing_vectors: Vector, passing_vectors: Vector) -> FailureTopic | None:
    """Return the topic with the highest likelihood ratio, given unit vectors of questions."""
    if len(failing_vectors) < MIN_FAILURES:
        return None
    passing_vectors = passing_vectors.reshape(-1, failing_vectors.shape[1])
    candidates = [
        topic
        for radius in RADII
        if (topic := _find_topic_at_radius(radius, failing_vectors, passing_vectors))
    ]
    return max(candidates, key=lambda topic: topic.log_likelihood_ratio, default=None)


def compute_neighborhood_radius(centre: Vector, passing_vectors: Vector) -> float:
    """Return the minimum similarity to `centre` at which another topic is merged into this one.

    It is derived from `passing_vectors`, because all questions to a specialised agent are similar.
    """
    if len(passing_vectors) < MIN_BASELINE_SIZE:
        return RADII[-2]
    return max(
        MIN_NEIGHBORHOOD_SIMILARITY,
        float(np.quantile(passing_vectors @ centre, 1 - NEIGHBORHOOD_FRACTION)),
    )


def _find_topic_at_radius(
    radius: float, failing_vectors: Vector, passing_vectors: Vector
) -> FailureTopic | None:
    membership = failing_vectors @ failing_vectors.T >= radius
    for _ in range(2):
        membership = _compute_leave_one_out_similarity(membership, failing_vectors) >= radius
    sums = membership.astype(np.float32) @ failing_vectors
    centres = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    failing_counts = membership.sum(axis=1)
    passing_counts = (centres @ passing_vectors.T >= radius).sum(axis=1)
    baseline_size = max(len(passing_vectors), MIN_BASELINE_SIZE)
    ratios = [
        _compute_log_likelihood_ratio(
            int(failing_count), len(failing_vectors), int(passing_count), baseline_size
        )
        for failing_count, passing_count in zip(failing_counts, passing_counts, strict=True)
    ]
    best_index = int(np.argmax(ratios))
    if ratios[best_index] < MIN_LOG_LIKELIHOOD_RATIO:
        return None
    return FailureTopic(
        centres[best_index],
        radius,
        np.flatnonzero(membership[best_index]).tolist(),
        ratios[best_index],
    )


def _compute_leave_one_out_similarity(groups: np.ndarray, vectors: Vector) -> Vector:
    """Return each vector's cosine with each group's centre, excluding itself to avoid bias."""
    membership = groups.astype(np.float32)
    sums = membership @ vectors
    dots = sums @ vectors.T
    squared_norms = (sums * sums).sum(axis=1, keepdims=True) - membership * (2 * dots - 1)
    similarity: Vector = (dots - membership) / np.sqrt(np.maximum(squared_norms, 1e-3))
    return similarity


def _compute_log_likelihood_ratio(
    failing_count: int, failing_total: int, passing_count: int, passing_total: int
) -> float:
    if (
        failing_count < MIN_FAILURES
        or failing_count / failing_total < MIN_LIFT * passing_count / passing_total
    ):
        return 0.0
    pooled = _compute_log_likelihood(failing_count + passing_count, failing_total + passing_total)
    return (
        _compute_log_likelihood(failing_count, failing_total)
        + _compute_log_likelihood(passing_count, passing_total)
        - pooled
    )


def _compute_log_likelihood(hits: int, total: int) -> float:
    return sum(count * math.log(count / total) for count in (hits, total - hits) if count)
