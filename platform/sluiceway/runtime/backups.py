"""Backups: one zip file with a consistent dump of the database and the instance's secret key."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.embedded_databases import install_postgres
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.version import __version__

BACKUP_FORMAT_VERSION = 1
_MANIFEST, _DUMP = "manifest.json", "database.dump"


def write_backup(file: Path, database_url: str, secret_key: str) -> None:
    """Write a backup to `file` atomically, with mode 0600."""
    manifest = {"format": BACKUP_FORMAT_VERSION, "release": __version__, "secret_key": secret_key}
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as temp_directory:
            temp_file = Path(temp_directory, "backup")
            temp_file.touch(0o600)
            with zipfile.ZipFile(temp_file, "w") as archive:
                archive.writestr(_MANIFEST, json.dumps(manifest))
                with (
                    archive.open(_DUMP, "w", force_zip64=True) as member,
                    _run_postgres_client(
                        "pg_dump", database_url, "--format=custom", "--compress=1"
                    ) as dump,
                ):
                    assert dump.stdout
                    shutil.copyfileobj(dump.stdout, member)
            temp_file.replace(file)
    except OSError as error:
        raise SluicewayError(f"Could not write {file}: {error.strerror}.") from error


def read_backup_secret_key(file: Path) -> str:
    """Check that `file` is an intact backup in a supported format, and return its secret key."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            is_newer, key = manifest["format"] > BACKUP_FORMAT_VERSION, manifest["secret_key"]
            is_intact = _DUMP in archive.namelist() and not archive.testzip()
    # The exceptions that zipfile raises for a corrupt archive have no common base class.
    except Exception as error:
        raise SluicewayError(f"{file} is not a Sluiceway backup, or is truncated.") from error
    if is_newer:
        raise SluicewayError(f"{file} is from Sluiceway {manifest.get('release')}. Upgrade first.")
    if not (is_intact and key and isinstance(key, str)):
        raise SluicewayError(f"{file} is damaged: a part is missing, or its checksum is wrong.")
    if os.environ.get("SLUICEWAY_SECRET_KEY", key) != key:
        raise SluicewayError(
            "SLUICEWAY_SECRET_KEY differs from the backup's key, so stored secrets would be "
            f"unreadable. Unset it, or set it to the one in the backup's {_MANIFEST}."
        )
    return key


def restore_backup(
    file: Path, database_url: str, data_directory: DataDirectory, secret_key: str
) -> None:
    """Load a backup into an empty database, in one transaction."""
    with _connect_database(database_url) as connection:
        if connection.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount:
            raise SluicewayError(
                "The database already holds data. Restore into a new data directory (--data), or "
                "into an empty database."
            )
    if (
        data_directory.has_secret("secret_key")
        and data_directory.ensure_secret("secret_key") != secret_key
    ):
        raise SluicewayError(
            f"{data_directory.path} holds the secret key of another instance, which would be "
            "overwritten. Restore with a new data directory (--data)."
        )
    data_directory.create()
    data_directory.store_secret("secret_key", secret_key)
    options = ("--single-transaction", "--no-owner", "--no-privileges")
    with (
        zipfile.ZipFile(file) as archive,
        archive.open(_DUMP) as member,
        _run_postgres_client("pg_restore", database_url, *options) as restore,
        suppress(BrokenPipeError),
    ):
        assert restore.stdin
        shutil.copyfileobj(member, restore.stdin)
    with _connect_database(database_url) as connection:
        connection.execute("ANALYZE")


def _connect_database(database_url: str) -> psycopg.Connection:
    try:
        return psycopg.connect(database_url, autocommit=True)
    except psycopg.Error as error:
        cause = str(error).splitlines()[0]
        raise SluicewayError(f"Could not connect to Postgres: {cause}") from error


@contextmanager
def _run_postgres_client(
    name: str, database_url: str, *options: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Run the client `name` at the server's major version. The password goes in PGPASSWORD."""
    with _connect_database(database_url) as connection:
        program = install_postgres(connection.info.server_version // 10_000) / name
    parameters = {key: str(value) for key, value in conninfo_to_dict(database_url).items()}
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    with (
        tempfile.TemporaryFile("w+") as stderr_file,
        subprocess.Popen(
            [program, f"--dbname={make_conninfo(**parameters)}", *options],
            env=os.environ | password,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr_file,
        ) as process,
    ):
        yield process
        process.communicate()
        if process.returncode:
            stderr_file.seek(0)
            raise SluicewayError(f"{name} failed: {stderr_file.readline().strip()}")
