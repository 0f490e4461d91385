"""The chunk table has one partition per project and day.

A trace stays in the partition of the day it was first received, regardless of its spans'
timestamps. A resent or late span is therefore stored with the earlier ones, and retention can drop
a whole day.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

from django.db import connection, transaction

from traces.limits import MAX_WAIT_SECONDS
from traces.storage.sql import execute_query

TABLE_PREFIX = "traces_chunk_"


@dataclass(frozen=True)
class ChunkPartition:
    project_id: int
    day: date

    @classmethod
    def from_key(cls, key: int) -> Self:
        project_id, day = divmod(key, 10**8)
        return cls(project_id, date.fromisoformat(str(day)))

    @property
    def key(self) -> int:
        day = self.day
        return self.project_id * 10**8 + day.year * 10**4 + day.month * 100 + day.day

    @property
    def table(self) -> str:
        return f"{TABLE_PREFIX}{self.key}"


def create_partition(partition: ChunkPartition) -> None:
    """Create and attach a table. Unlike CREATE ... PARTITION OF, this blocks no read or write."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL lock_timeout = '{MAX_WAIT_SECONDS}s'")
        cursor.execute("LOCK TABLE ONLY traces_chunk IN SHARE UPDATE EXCLUSIVE MODE")
        cursor.execute("SELECT FROM pg_tables WHERE tablename = %s", [partition.table])
        if not cursor.rowcount:
            cursor.execute(f"CREATE TABLE {partition.table} (LIKE traces_chunk INCLUDING ALL)")
            cursor.execute(
                f"ALTER TABLE traces_chunk ATTACH PARTITION {partition.table} "
                f"FOR VALUES IN ({partition.key})"
            )


def drop_partition(partition: ChunkPartition) -> None:
    """Drop `partition`, or raise OperationalError if its lock is not acquired within 500 ms.

    Waiting longer would block ingest behind a long reader, such as a backup.
    """
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '500ms'")
        cursor.execute(f"DROP TABLE IF EXISTS {partition.table}")


def list_partitions() -> list[ChunkPartition]:
    rows = execute_query(
        "SELECT inhrelid::regclass::text FROM pg_inherits "
        "WHERE inhparent = 'traces_chunk'::regclass ORDER BY 1",
        {},
    )
    return [ChunkPartition.from_key(int(table.removeprefix(TABLE_PREFIX))) for (table,) in rows]


def load_size_bytes(partitions: list[ChunkPartition]) -> int:
    [(size,)] = execute_query(
        "SELECT coalesce(sum(pg_total_relation_size(to_regclass(name))), 0) "
        "FROM unnest(%(tables)b::text[]) AS name",
        {"tables": [partition.table for partition in partitions]},
    )
    return int(size)
