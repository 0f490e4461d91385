"""Postgres advisory locks, keyed by name and project and held until the transaction ends."""

from django.db import connection


def acquire_project_lock(lock_name: str, project_id: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_advisory_xact_lock(hashtext(%s), %s::int)", [lock_name, project_id]
        )


def try_acquire_project_lock(lock_name: str, project_id: int) -> bool:
    """Acquire the lock without blocking. Return False if another transaction holds it."""
    with connection.cursor() as cursor:
        query = "SELECT pg_try_advisory_xact_lock(hashtext(%s), %s::int)"
        cursor.execute(query, [lock_name, project_id])
        return bool(cursor.fetchone()[0])
