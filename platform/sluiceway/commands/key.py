import click

from sluiceway.commands._options import data_option, use_database
from sluiceway.runtime.data_directory import DataDirectory


@click.group("key")
def command() -> None:
    """Create API keys."""


@command.command("create")
@data_option
@click.option("--project", "project_name", required=True, help="Created if it does not exist.")
@click.option("--scope", type=click.Choice(["ingest", "gate", "metrics", "full"]), default="full")
@click.option("--name", default="Command line", help="What the key is for.")
@click.option("--days", type=click.IntRange(1, 3650), help="Days until it expires. Default: never.")
def create_key(
    data_directory: DataDirectory, project_name: str, scope: str, name: str, days: int | None
) -> None:
    """Print a new key. Only its hash is stored."""
    with use_database(data_directory):
        from sluiceway.accounts import keys, projects
        from sluiceway.accounts.access import Actor

        actor = Actor.for_operator(projects.ensure_project(project_name))
        click.echo(keys.create_key(actor, name=name, scope=scope, days=days)[1])
