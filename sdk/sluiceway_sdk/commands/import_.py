import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import click
from rich.console import Console
from rich.progress import Progress

from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import ApiError, SluicewayError
from sluiceway_sdk.otlp_files import ExportRequest, read_export_requests

MAX_ATTEMPTS = 30


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
def command(files: tuple[str, ...]) -> None:
    """Load saved OTLP: protobuf or JSON, gzip or zstd, or a Collector file exporter's output.

    Spans that are already stored are skipped. Exits with 1 if any spans were rejected.
    """
    totals: Counter[str] = Counter()
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with (
        Client() as client,
        Progress(console=console, disable=not console.is_terminal) as progress_bar,
    ):
        task = progress_bar.add_task(
            "Importing", total=sum(Path(name).stat().st_size for name in files)
        )
        for name in files:
            completed_bytes = int(progress_bar.tasks[0].completed)
            with Path(name).open("rb", buffering=0) as file:
                for location, result in _import_file(client, name, file, totals):
                    if result["rejected"]:
                        console.print(f"{location}: {result['explanation']}")
                    progress_bar.update(
                        task, completed=completed_bytes + file.tell() if file.seekable() else None
                    )
    click.echo(_format_summary(totals))
    if totals["rejected"]:
        raise SystemExit(1)


def _import_file(
    client: Client, name: str, file: IO[bytes], totals: Counter[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    location = name
    try:
        for request in read_export_requests(file):
            location = f"{name}, {request.location}" if request.location else name
            result = _post_request(client, request)
            totals.update({key: value for key, value in result.items() if isinstance(value, int)})
            yield location, result
            location = name
    except SluicewayError as error:
        partial_summary = f" Before that: {_format_summary(totals)}" if totals.total() else ""
        raise SluicewayError(f"{location}: {error}{partial_summary}") from error


def _post_request(
    client: Client, request: ExportRequest, remaining_attempts: int = MAX_ATTEMPTS
) -> dict[str, Any]:
    headers = {"Content-Type": "application/json" if request.is_json else "application/x-protobuf"}
    try:
        return dict(client.request("POST", "import", content=request.body, headers=headers).json())
    except ApiError as error:
        if error.status != 503 or remaining_attempts == 1:
            raise
    time.sleep(1)
    return _post_request(client, request, remaining_attempts - 1)


def _format_summary(totals: Counter[str]) -> str:
    return (
        f"Stored {totals['spans_stored']:,} spans and {totals['logs_stored']:,} log records; "
        f"{totals['resent']:,} were already there and {totals['rejected']:,} were rejected."
    )
