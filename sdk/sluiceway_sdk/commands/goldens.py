"""`sluiceway goldens`: keep golden sets in files, and publish them."""

import sys
from pathlib import Path
from typing import BinaryIO

import click

from sluiceway_sdk.client import Client
from sluiceway_sdk.commands._standards import echo_proposals, quote_name
from sluiceway_sdk.formatting import format_count


@click.group()
def command() -> None:
    """Import, publish, export and compare golden sets."""


def _get_set_path(name: str) -> str:
    return f"golden-sets/{quote_name(name)}"


@command.command("list")
def list_sets() -> None:
    """List the project's golden sets."""
    with Client() as client:
        for row in client.get("golden-sets")["results"]:
            latest = f"{row['name']}@{row['version']}" if row["version"] else row["name"]
            click.echo(f"{latest}\t{format_count(row['draft_cases'], 'case')} in the draft")


@command.command("import")
@click.argument("name", metavar="SET")
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Also remove draft cases that are not in FILE.")
def import_cases(name: str, file: BinaryIO, replace: bool) -> None:
    """Import JSON Lines or CSV into the draft of SET, creating SET if necessary."""
    with Client() as client:
        counts = client.request(
            "POST",
            f"{_get_set_path(name)}/import",
            content=file.read(),
            params={"replace": replace},
            headers={"Content-Type": "application/octet-stream"},
        ).json()
    summary = ", ".join(f"{count:,} {change_type}" for change_type, count in counts.items())
    click.echo(f"Draft of {name}: {summary}.")


@command.command("publish")
@click.argument("name", metavar="SET")
@click.option("--reason", "-m", default="", help="Why this version differs from the last.")
def publish_set(name: str, reason: str) -> None:
    """Publish the draft of SET as its next version."""
    with Client() as client:
        version = client.post(f"{_get_set_path(name)}/publish", {"reason": reason})
    state = "Published" if version["created"] else "Nothing changed since"
    click.echo(
        f"{state} {name}@{version['number']} "
        f"({format_count(version['cases'], 'case')}, sha256 {version['digest'][:12]})."
    )
    echo_proposals(version["pending"])


@command.command("export")
@click.argument("reference", metavar="SET[@N|@draft]")
@click.option(
    "--format", "file_format", type=click.Choice(["jsonl", "csv"]), help="[default: jsonl]"
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path))
def export_cases(reference: str, file_format: str | None, output: Path | None) -> None:
    """Export the cases of a version, by default the latest."""
    name, _, version = reference.partition("@")
    file_format = file_format or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    with Client() as client:
        params = {"version": version or "latest", "as": file_format}
        content = client.request("GET", f"{_get_set_path(name)}/export", params=params).content
    if output is None:
        sys.stdout.buffer.write(content)
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        raise click.UsageError(f"Could not write {output}: {error.strerror}.") from error


@command.command("diff")
@click.argument("name", metavar="SET")
@click.argument("old", default="latest")
@click.argument("new", default="draft")
def diff_versions(name: str, old: str, new: str) -> None:
    """Compare two versions: numbers, `latest` or `draft`."""
    with Client() as client:
        changes = client.get(f"{_get_set_path(name)}/diff", old=old, new=new)["results"]
    for change in changes:
        fields = f": {', '.join(change['fields'])}" if change["fields"] else ""
        click.echo(f"{change['change']:8}{change['id']}{fields}")
