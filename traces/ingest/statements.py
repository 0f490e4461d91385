"""The SQL statements of ingest: one reads the stored state of some traces, and one writes them."""

from collections.abc import Sequence
from functools import lru_cache

from django.db import connection

from traces.counters import build_count_upsert
from traces.limits import DEBOUNCE_AFTER_ROOT, DEBOUNCE_WITHOUT_ROOT, MAX_WAIT_SECONDS
from traces.models import Trace
from traces.storage.partitions import ChunkPartition

# A summary is derived from all of a trace's spans. Recomputing it for each small addition to a
# large trace would take quadratic time, so above this size it is deferred to the worker.
MAX_INLINE_SUMMARY_BYTES = 256 * 1024

TRACE_FIELDS = [field for field in Trace._meta.fields if not field.primary_key]
COLUMN_NAMES = ", ".join(f'"{field.attname}"' for field in TRACE_FIELDS)
COLUMN_DEFINITIONS = ", ".join(
    f'"{field.attname}" {field.db_type(connection)}' for field in TRACE_FIELDS
)

# Planning costs more than execution, so each plan is cached, possibly while the tables are empty.
# With sequential scans and sorts disabled, ORDER BY forces the index that suits large tables.
SET_PLANNER_OPTIONS = f"""
    SELECT set_config('lock_timeout', '{MAX_WAIT_SECONDS}s', true),
           set_config('plan_cache_mode', 'force_generic_plan', true),
           set_config('enable_seqscan', 'off', true),
           set_config('enable_sort', 'off', true),
           set_config('jit', 'off', true)
"""
LOCK_TRACES = """
    SELECT FROM traces_trace
    WHERE project_id = %(project)b AND trace_id = ANY(%(trace_ids)b::text[])
    ORDER BY trace_id FOR NO KEY UPDATE
"""
IS_TABLE_MISSING = "SELECT to_regclass($1::text) IS NULL"


@lru_cache(maxsize=256)
def build_stored_traces_query(partition: ChunkPartition) -> str:
    """Build a query for one row per chunk of a small trace in `partition`, or per other trace.

    The partition key is a literal, because with a parameter each execution locks all partitions.
    """
    return f"""
        SELECT trace_id, id, partition, revision, span_count, size_bytes, signal, ids, payload
        FROM traces_trace t LEFT JOIN LATERAL (
            SELECT signal, ids, payload FROM traces_chunk
            WHERE partition = {partition.key} AND trace_pk = t.id
                AND t.size_bytes <= {MAX_INLINE_SUMMARY_BYTES}
            ORDER BY revision
        ) chunk ON true
        WHERE project_id = {partition.project_id} AND trace_id = ANY(string_to_array($1, ' '))
        ORDER BY trace_id
    """


def _build_write_query(updated_columns: Sequence[str], extra_ctes: str = "") -> str:
    """Build a query that upserts each row unless its trace was changed or deleted after the read.

    $1 is the rows as JSON, in trace id order. Each has the offset of its chunk in the blob $2.
    $3 is the project id, $4 the current time, $5 the outcome under which stored items are counted,
    and $6 the counts of the other outcomes, as JSON.
    """
    counts_query = """
        SELECT $5::text, sum(item_count) FROM stored HAVING count(*) > 0
        UNION ALL SELECT key, value::bigint FROM json_each_text($6)
    """
    return f"""
        WITH incoming AS (
            SELECT * FROM json_to_recordset($1) AS incoming (
                id bigint, {COLUMN_DEFINITIONS},
                signal smallint, item_count int, blob_offset int, ids_size int, payload_size int
            )
        ), written AS (
            INSERT INTO traces_trace AS t ({COLUMN_NAMES}) SELECT {COLUMN_NAMES} FROM incoming
            WHERE id IS NULL OR id = (
                SELECT id FROM traces_trace
                WHERE project_id = incoming.project_id AND trace_id = ANY(ARRAY[incoming.trace_id])
                ORDER BY trace_id FOR NO KEY UPDATE
            )
            ON CONFLICT (project_id, trace_id) DO UPDATE
                SET {", ".join(f'"{name}" = excluded."{name}"' for name in updated_columns)}
                WHERE t.revision = excluded.revision - 1
            RETURNING id, trace_id, partition, revision, has_root, awaiting_spans
        ), stored AS (
            -- A full join cannot be planned as a nested loop, which would take quadratic time.
            SELECT written.id, written.partition, written.revision,
                   signal, item_count, blob_offset, ids_size, payload_size
            FROM written FULL JOIN incoming USING (trace_id) WHERE coalesce(written.id, 0) > 0
        ), chunk AS (
            INSERT INTO traces_chunk (partition, trace_pk, revision, signal, ids, payload)
            SELECT partition, id, revision, signal,
                   substr($2::bytea, blob_offset + 1, ids_size),
                   substr($2, blob_offset + ids_size + 1, payload_size)
            FROM stored
        ), enqueued AS (
            INSERT INTO traces_changedtrace (trace_id, project_id, revision, settles_at)
            SELECT id, $3::bigint, revision, $4::text::timestamptz + CASE WHEN has_root
                THEN interval '{DEBOUNCE_AFTER_ROOT.total_seconds()} s'
                ELSE interval '{DEBOUNCE_WITHOUT_ROOT.total_seconds()} s' END
            FROM written WHERE NOT awaiting_spans ORDER BY id
            ON CONFLICT (trace_id) DO UPDATE
                SET revision = excluded.revision, settles_at = excluded.settles_at
        ), counted AS ({build_count_upsert("$3", counts_query)}){extra_ctes}
        SELECT trace_id FROM written
    """


WRITE_SUMMARIZED = _build_write_query(
    [field.attname for field in TRACE_FIELDS if field.name not in ("project", "trace_id")]
)
WRITE_UNSUMMARIZED = _build_write_query(
    ["revision", "size_bytes", "partition", "span_count"],
    """, stale AS (
        INSERT INTO traces_stalesummary (trace_id, marked_at)
        SELECT id, $4::text::timestamptz FROM written WHERE NOT awaiting_spans ORDER BY id
        ON CONFLICT DO NOTHING
    )""",
)
