"""Upgrade the database to this release."""

import django
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from sluiceway.common.encryption import check_secret_key
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.version import __version__

_MIGRATION_LOCK = 0x51_01CE


def open_database() -> None:
    django.setup()
    try:
        connection.ensure_connection()
    except OperationalError as error:
        cause = str(error).splitlines()[0]
        raise SluicewayError(f"Could not connect to Postgres: {cause}") from error
    check_secret_key()


def prepare_database(*, upgrade: bool = True) -> None:
    """Set up Django and upgrade the database. With `upgrade=False`, raise if it is outdated."""
    open_database()
    with connection.cursor() as cursor:
        # Several services may start at once; closing the connection releases the lock.
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
    try:
        from evals.scoring.actions.upgrade import (
            load_outdated_versions,  # needs Django
            upgrade_evaluators,  # needs Django
        )

        has_pending_migrations = _has_pending_migrations()
        if not upgrade and (has_pending_migrations or load_outdated_versions()):
            raise SluicewayError(
                "The database is out of date, or another release is running on it. Stop Sluiceway, "
                "then run `sluiceway up` or `sluiceway migrate`."
            )
        if has_pending_migrations:
            call_command("migrate", verbosity=0, skip_checks=True)
        upgrade_evaluators()
    finally:
        connection.close()


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    replaced = {key for migration in loader.replacements.values() for key in migration.replaces}
    if unknown := set(loader.applied_migrations) - set(loader.disk_migrations) - replaced:
        app, name = min(unknown)
        raise SluicewayError(
            f"This data was written by a newer Sluiceway than {__version__} (it has the "
            f"migration {app}.{name}). Upgrade Sluiceway, or restore an older backup."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
