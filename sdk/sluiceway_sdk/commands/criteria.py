"""`sluiceway criteria`: write, freeze and read criteria tables."""

from typing import BinaryIO

import click

from sluiceway_sdk.client import Client
from sluiceway_sdk.commands._standards import echo_proposals, quote_name
from sluiceway_sdk.errors import SluicewayError


@click.group()
def command() -> None:
    """Freeze the criteria that a gate checks."""


@command.command("starter")
@click.argument("golden_set", metavar="SET")
def print_starter_table(golden_set: str) -> None:
    """Print a starter criteria table for the golden set SET."""
    with Client() as client:
        click.echo(client.get("criteria-starter", golden_set=golden_set)["yaml"], nl=False)


@command.command("freeze")
@click.argument("file", type=click.File("rb"))
@click.option("--reason", "-m", default="", help="Reason for the change, shown to the approver.")
def freeze_table(file: BinaryIO, reason: str) -> None:
    """Freeze the YAML table in FILE, pinning its thresholds, evaluator versions and judges."""
    try:
        text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.UsageError(f"Save {file.name} as UTF-8.") from None
    with Client() as client:
        frozen = client.post("criteria", {"table": text, "reason": reason})
    state = "Froze" if frozen["created"] else "Nothing changed since"
    click.echo(f"{state} {frozen['name']} v{frozen['number']} (sha256 {frozen['digest'][:12]}).")
    echo_proposals(frozen["pending"])


@command.command("show")
@click.argument("name")
def show_table(name: str) -> None:
    """Print the active version of the criteria table NAME, as YAML."""
    with Client() as client:
        table = client.get(f"criteria/{quote_name(name)}")
    if table["in_force"] is None:
        raise SluicewayError(f"{name} is not in force: it has not been frozen, or not approved.")
    click.echo(table["in_force"]["yaml"], nl=False)
