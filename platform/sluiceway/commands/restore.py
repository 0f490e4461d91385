import os
from pathlib import Path

import click

from sluiceway.commands._options import data_option
from sluiceway.runtime.data_directory import DataDirectory


@click.command("restore")
@data_option
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(data_directory: DataDirectory, file: Path) -> None:
    """Load a backup into a new data directory, or into the empty database at DATABASE_URL."""
    from sluiceway.runtime.backups import read_backup_secret_key, restore_backup
    from sluiceway.runtime.instance import ensure_databases

    secret_key = read_backup_secret_key(file)
    with ensure_databases(data_directory):
        restore_backup(file, os.environ["DATABASE_URL"], data_directory, secret_key)
    click.echo(f"Restored. Start it with: sluiceway up --data {data_directory.path}")
