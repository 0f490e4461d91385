import click

from sluiceway.commands._options import data_option, use_database
from sluiceway.runtime.data_directory import DataDirectory


@click.command("migrate")
@data_option
def command(data_directory: DataDirectory) -> None:
    """Apply this release's database migrations. `up` does this automatically."""
    with use_database(data_directory):
        click.echo("The database is up to date.")
