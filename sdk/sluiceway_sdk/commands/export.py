import sys

import click

from sluiceway_sdk.client import Client


@click.command("export")
@click.argument("trace_ids", nargs=-1)
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="NAME=VALUE",
    help="A filter of the trace list, such as period=7d or user=user-17.",
)
def command(trace_ids: tuple[str, ...], filters: tuple[str, ...]) -> None:
    """Print traces as lines of OTLP JSON, which `sluiceway import` reads.

    Without TRACE_IDS or --filter, exports all production traces.
    """
    if trace_ids and filters:
        raise click.UsageError("Pass TRACE_IDS or --filter, not both.")
    if not all("=" in expression for expression in filters):
        raise click.UsageError("Write each filter as NAME=VALUE.")
    with Client() as client:
        for trace_id in trace_ids:
            sys.stdout.buffer.write(
                client.request("GET", f"traces/{trace_id}/otlp").content + b"\n"
            )
        if not trace_ids:
            query_params = [expression.partition("=")[::2] for expression in filters]
            with client.stream("GET", "export", params=query_params) as response:
                sys.stdout.buffer.writelines(response.iter_bytes())
