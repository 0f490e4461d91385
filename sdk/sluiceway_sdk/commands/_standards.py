import re
from typing import Any
from urllib.parse import quote

import click


def quote_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise click.UsageError(f"Invalid name {name!r}: use letters, digits, '.', '-' and '_'.")
    return quote(name)


def echo_proposals(proposals: list[dict[str, Any]]) -> None:
    for proposal in proposals:
        click.echo(f"This relaxes the standard {proposal['criteria']}:")
        for relaxation in proposal["loosenings"][:20]:
            click.echo(f"- {relaxation}")
        if omitted := proposal["loosenings"][20:]:
            click.echo(f"- and {len(omitted):,} more")
        for effect in proposal["effects"]:
            click.echo(effect)
        click.echo(f"No run uses it until an admin approves it at {proposal['url']}")
