"""Storage backends for the gateway's idempotency keys.

A row, committed before the effect starts, prevents a second execution. The lock only tells a
running caller from a crashed one. It is released when its owner dies, so no lease is needed.
"""

import os
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_CREATE_TABLE = """
CREATE TABLE IF NOT EXISTS sluiceway_effects (
    key text PRIMARY KEY,
    task_id text NOT NULL,
    step_id text NOT NULL,
    operation text NOT NULL,
    digest text NOT NULL,
    started_at double precision NOT NULL,
    done boolean NOT NULL DEFAULT false,
    result text
)"""
_COLUMNS = "key, task_id, step_id, operation, digest, started_at, done, result"


@dataclass(frozen=True)
class EffectRecord:
    key: str
    task_id: str
    step_id: str
    operation: str
    digest: str
    started_at: float
    done: bool = False
    result: str | None = None


class EffectStoreSession(ABC):
    """One connection, which opens on first use and holds at most one key's lock."""

    @abstractmethod
    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run and commit one statement, whose placeholders are question marks."""

    @abstractmethod
    def try_lock(self, key: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def claim_key(self, record: EffectRecord) -> EffectRecord | None:
        """Insert `record` and return None, or return the existing record with the same key."""
        while True:
            if self.execute(
                f"INSERT INTO sluiceway_effects ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, false, NULL)"
                " ON CONFLICT (key) DO NOTHING RETURNING key",
                *(
                    record.key,
                    record.task_id,
                    record.step_id,
                    record.operation,
                    record.digest,
                    record.started_at,
                ),
            ):
                return None
            if existing := self.get_record(record.key):
                return existing

    def get_record(self, key: str) -> EffectRecord | None:
        rows = self.execute(f"SELECT {_COLUMNS} FROM sluiceway_effects WHERE key = ?", key)
        return EffectRecord(*rows[0]) if rows else None

    def list_unfinished(self) -> list[EffectRecord]:
        rows = self.execute(
            f"SELECT {_COLUMNS} FROM sluiceway_effects WHERE NOT done ORDER BY started_at"
        )
        return [EffectRecord(*row) for row in rows]

    def store_result(self, key: str, result: str | None) -> None:
        self.execute(
            "UPDATE sluiceway_effects SET done = true, result = ? WHERE key = ? AND result IS NULL",
            *(result, key),
        )

    def replace_result(self, key: str, result: str) -> None:
        sql = "UPDATE sluiceway_effects SET done = true, result = ? WHERE key = ?"
        self.execute(sql, result, key)

    def release_key(self, key: str) -> None:
        self.execute("DELETE FROM sluiceway_effects WHERE key = ? AND NOT done", key)

    def delete_finished(self, age_seconds: float) -> int:
        sql = "DELETE FROM sluiceway_effects WHERE done AND started_at < ? RETURNING 1"
        return len(self.execute(sql, time.time() - age_seconds))


class EffectStore(ABC):
    @abstractmethod
    def session(self) -> EffectStoreSession: ...


class PostgresStore(EffectStore):
    """A store shared by any number of processes. Each running or waiting call uses a connection."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._has_table = False

    def session(self) -> EffectStoreSession:
        return _PostgresSession(self)

    def _connect(self) -> Any:
        import psycopg

        connection = psycopg.connect(self._url, autocommit=True, connect_timeout=10)
        # TCP keepalives release the lock of a host that failed without closing its socket.
        connection.execute(
            "SET synchronous_commit = on; SET tcp_keepalives_idle = 20;"
            "SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4"
        )
        if not self._has_table:
            # Check first, so that a role without CREATE privilege can use an existing table.
            if connection.execute("SELECT to_regclass('sluiceway_effects')").fetchone() == (None,):
                with connection.transaction():
                    connection.execute(
                        "SELECT pg_advisory_xact_lock(hashtext('sluiceway_effects'))"
                    )
                    connection.execute(_CREATE_TABLE)
            self._has_table = True
        return connection


class _PostgresSession(EffectStoreSession):
    def __init__(self, store: PostgresStore) -> None:
        self._store = store
        self._connection: Any = None

    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        if self._connection is None or self._connection.closed:
            self._connection = self._store._connect()
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def store_result(self, key: str, result: str | None) -> None:
        import psycopg

        try:
            super().store_result(key, result)
        except psycopg.OperationalError:
            # The connection was dropped while idle during the effect. Reconnect and retry.
            self._connection.close()
            super().store_result(key, result)

    def try_lock(self, key: str) -> bool:
        return bool(self.execute("SELECT pg_try_advisory_lock(?)", int(key[:15], 16))[0][0])

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()


class SQLiteStore(EffectStore):
    """A store in a file, for one process at a time. Keys persist across restarts."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if str(path) in ("", ":memory:"):
            raise ValueError(f"path must be a file, so that keys survive a crash; got {path!r}.")
        self._path = Path(path).resolve()
        self._path.touch(mode=0o600)
        session = self.session()
        session.execute("PRAGMA journal_mode = WAL")
        session.execute(_CREATE_TABLE)
        session.close()

    def session(self) -> EffectStoreSession:
        return _SQLiteSession(self._path)


class _SQLiteSession(EffectStoreSession):
    _lock_owners: dict[tuple[Path, str], "_SQLiteSession"] = {}
    _lock_owners_mutex = threading.Lock()

    def __init__(self, path: Path) -> None:
        self._path = path
        self._locked_key: str | None = None
        self._connection: sqlite3.Connection | None = None

    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        if self._connection is None:
            self._connection = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
        return self._connection.execute(sql, parameters).fetchall()

    def try_lock(self, key: str) -> bool:
        with self._lock_owners_mutex:
            if self._lock_owners.setdefault((self._path, key), self) is not self:
                return False
        self._locked_key = key
        return True

    def close(self) -> None:
        if self._locked_key is not None:
            with self._lock_owners_mutex:
                del self._lock_owners[self._path, self._locked_key]
        if self._connection is not None:
            self._connection.close()
