import os
from pathlib import Path

import click

from sluiceway.commands._options import data_option
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway_sdk.errors import SluicewayError


@click.command("backup")
@data_option
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(data_directory: DataDirectory, file: Path) -> None:
    """Save everything to FILE, the secret key included. The instance may keep running."""
    from django.conf import settings

    from sluiceway.runtime.backups import write_backup
    from sluiceway.runtime.database_upgrade import open_database
    from sluiceway.runtime.instance import ensure_databases

    if not data_directory.is_initialised and "DATABASE_URL" not in os.environ:
        raise SluicewayError(f"There is no Sluiceway data in {data_directory.path}.")
    # Do not migrate first: backups are taken before an upgrade.
    with ensure_databases(data_directory):
        open_database()
        write_backup(file, os.environ["DATABASE_URL"], settings.SECRET_KEY)
    click.echo(f"Wrote {file}. It holds every trace and the secret key, so keep it private.")
