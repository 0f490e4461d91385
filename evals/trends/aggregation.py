"""Aggregate assessed traces into time buckets, exactly once per trace."""

import zlib
from collections import defaultdict
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import orjson
from django.db import connection, transaction

from evals.trends.aggregates import Aggregates
from evals.trends.buckets import BUCKET_WIDTHS, QUARTER_HOUR_SECONDS, get_bucket_start
from evals.trends.fact_loading import load_trace_facts
from evals.trends.models import Bucket, Counted, Uncounted
from evals.trends.trace_facts import (
    TOPICS,
    CallFacts,
    EvaluatorFacts,
    TraceFacts,
    VerdictFacts,
    aggregate_facts,
)
from sluiceway.common.locks import try_acquire_project_lock

OUTBOX_ROWS_PER_BATCH = 200
TRACES_PER_BATCH = 2000


class TrafficSegment(NamedTuple):
    environment: str
    release: str
    agent: str
    models: tuple[str, ...]

    @property
    def digest(self) -> int:
        return int.from_bytes(
            blake2b(orjson.dumps(list(self)), digest_size=8).digest(), signed=True
        )


BucketDeltas = dict[tuple[int, int, TrafficSegment], dict[str, Aggregates]]


@transaction.atomic
def aggregate_pending_batch(project_id: int) -> bool:
    """Aggregate one batch of traces. Return False if none is pending or the lock is held."""
    if not try_acquire_project_lock("trends", project_id) or not (
        trace_pks := Uncounted.dequeue_traces(project_id, OUTBOX_ROWS_PER_BATCH, TRACES_PER_BATCH)
    ):
        return False
    current_facts = dict(load_trace_facts(project_id, trace_pks))
    previous_facts = Counted.objects.filter(pk__in=list(current_facts)).values_list(
        "facts", flat=True
    )
    deltas: BucketDeltas = defaultdict(lambda: defaultdict(Aggregates))
    for serialized in previous_facts:
        _apply_facts(deltas, _deserialize_facts(serialized), sign=-1)
    for facts in current_facts.values():
        _apply_facts(deltas, facts, sign=1)
    _roll_up_deltas(deltas)
    _save_buckets(project_id, deltas)
    _save_labels(project_id, list(current_facts.values()))
    Counted.objects.bulk_create(
        [Counted(pk, _serialize_facts(facts)) for pk, facts in current_facts.items()],
        update_conflicts=True,
        unique_fields=["trace_pk"],
        update_fields=["facts"],
    )
    return True


def _serialize_facts(facts: TraceFacts) -> bytes:
    return zlib.compress(orjson.dumps(facts, default=list), 1)


def _deserialize_facts(serialized: bytes | memoryview) -> TraceFacts:
    facts = TraceFacts(*orjson.loads(zlib.decompress(serialized)))
    return facts._replace(
        calls=[CallFacts(*call) for call in facts.calls],
        judgement=VerdictFacts(*facts.judgement),
        results=[EvaluatorFacts(*result) for result in facts.results],
    )


def _apply_facts(deltas: BucketDeltas, facts: TraceFacts, sign: int) -> None:
    segment = TrafficSegment(facts.environment, facts.release, facts.agent, tuple(facts.models))
    delta = deltas[
        QUARTER_HOUR_SECONDS, get_bucket_start(facts.start_timestamp, QUARTER_HOUR_SECONDS), segment
    ]
    for topic, aggregates in aggregate_facts(facts).items():
        delta[topic].merge_sums(aggregates.sums, sign)


def _roll_up_deltas(deltas: BucketDeltas) -> None:
    """Add each 15-minute bucket's delta to the wider buckets that contain it."""
    for child_seconds, parent_seconds in pairwise(reversed(BUCKET_WIDTHS)):
        for (bucket_seconds, start, segment), delta in list(deltas.items()):
            if bucket_seconds == child_seconds:
                parent_delta = deltas[
                    parent_seconds, get_bucket_start(start, parent_seconds), segment
                ]
                for topic, aggregates in delta.items():
                    parent_delta[topic].merge_sums(aggregates.sums)


def _save_buckets(project_id: int, deltas: BucketDeltas) -> None:
    stored_buckets = Bucket.objects.filter(
        project=project_id, grain__in=BUCKET_WIDTHS, start__in={start for _, start, _ in deltas}
    )
    existing_buckets = {
        (bucket.grain, bucket.start, bucket.traffic): bucket for bucket in stored_buckets
    }
    buckets = []
    for (bucket_seconds, start, segment), delta in deltas.items():
        digest = segment.digest
        if existing := existing_buckets.get((bucket_seconds, start, digest)):
            for topic in TOPICS:
                delta[topic].merge_sums(getattr(existing, topic))
        columns = segment._asdict() | {topic: delta[topic].get_nonzero_sums() for topic in TOPICS}
        buckets.append(
            Bucket(
                project_id=project_id, grain=bucket_seconds, start=start, traffic=digest, **columns
            )
        )
    Bucket.objects.bulk_create(
        buckets,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["project", "grain", "start", "traffic"],
        update_fields=list(TOPICS),
    )


def _save_labels(project_id: int, trace_facts: list[TraceFacts]) -> None:
    timestamps_by_label: dict[tuple[str, str], list[int]] = defaultdict(list)
    for facts in trace_facts:
        for kind in ("environment", "release", "agent"):
            timestamps_by_label[kind, getattr(facts, kind)].append(facts.start_timestamp)
        for model in facts.models:
            timestamps_by_label["model", model].append(facts.start_timestamp)
    rows = [
        (project_id, kind, value, min(timestamps), max(timestamps))
        for (kind, value), timestamps in timestamps_by_label.items()
        if value
    ]
    with connection.cursor() as cursor:
        cursor.executemany(
            """
            INSERT INTO trends_label AS label (project_id, kind, value, first_seen, last_seen)
            VALUES (%s, %s, %s, to_timestamp(%s), to_timestamp(%s))
            ON CONFLICT (project_id, kind, value) DO UPDATE
            SET first_seen = least(label.first_seen, excluded.first_seen),
                last_seen = greatest(label.last_seen, excluded.last_seen)
            """,
            rows,
        )
