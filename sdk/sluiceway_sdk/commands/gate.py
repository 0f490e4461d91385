"""`sluiceway gate`: run an agent against a frozen standard, and exit with the verdict."""

import contextlib
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress as ProgressBars

from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.formatting import format_costs, format_dollars, format_run_size
from sluiceway_sdk.gate.agents import CommandAgent, GateAgent, HttpAgent
from sluiceway_sdk.gate.isolation import run_gate_in_subprocess
from sluiceway_sdk.gate.rendering import RENDERERS, print_report
from sluiceway_sdk.gate.runner import (
    GateOptions,
    GateReport,
    ProgressCallback,
    RunInterrupted,
    run_gate,
)

EXIT_CODES = {"release": 0, "blocked": 1, "inconclusive": 3}
LOG_INTERVAL_SECONDS = 10
PIPE_WIDTH = 140

DEFAULT_OPTIONS = GateOptions()
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
TIMEOUT_SECONDS = click.FloatRange(0, 86_400, min_open=True)


@click.command(context_settings={"show_default": True})
@click.argument("name")
@click.option("--agent", "function", metavar="MODULE:FUNCTION", help="A sync or async function.")
@click.option("--command", "program", help="A program: input on stdin, answer on stdout.")
@click.option("--url", help="An HTTP endpoint that takes a JSON POST.")
@click.option("--header", "headers", multiple=True, metavar="NAME:VALUE", help="Sent to --url.")
@click.option(
    "--release",
    default="",
    envvar=["SLUICEWAY_RELEASE", "GITHUB_SHA", "CI_COMMIT_SHA"],
    show_envvar=True,
    help="The version under test. The report lists earlier runs of the same version.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=DEFAULT_OPTIONS.concurrency,
    help="Number of trials to run at once.",
)
@click.option(
    "--timeout",
    type=TIMEOUT_SECONDS,
    default=DEFAULT_OPTIONS.timeout,
    help="Seconds for each answer.",
)
@click.option(
    "--span-wait",
    type=click.FloatRange(0, 600),
    default=DEFAULT_OPTIONS.span_wait,
    help="Seconds to wait for late spans, and for background work after the last answer.",
)
@click.option("--ignore-background", is_flag=True, help="Do not wait for background work.")
@click.option(
    "--verdict-timeout",
    type=TIMEOUT_SECONDS,
    default=DEFAULT_OPTIONS.verdict_timeout,
    help="Seconds to wait for judges; scores still pending after that count as unscored.",
)
@click.option("--allow-side-effects", is_flag=True, help="Run tools with side effects for real.")
@click.option(
    "--max-cost", type=click.FloatRange(0), help="Do not run if the estimate exceeds this, in USD."
)
@click.option("--dry-run", is_flag=True, help="Print the estimate, run nothing, and exit with 3.")
@click.option(
    "--format", "output_format", type=click.Choice(["table", *RENDERERS]), default="table"
)
@click.option("--json", type=OUTPUT_FILE, help="Also write the report to this file as JSON.")
@click.option("--markdown", type=OUTPUT_FILE, help="Also write it as Markdown.")
@click.option("--junit", type=OUTPUT_FILE, help="Also write it as JUnit XML.")
def command(
    name: str,
    function: str | None,
    program: str | None,
    url: str | None,
    headers: tuple[str, ...],
    max_cost: float | None,
    dry_run: bool,
    output_format: str,
    **settings: Any,
) -> None:
    """Run an agent against the criteria table NAME.

    Exits with 0 to release, 1 if blocked, 2 for a usage error, and 3 if inconclusive.
    """
    output_paths = {
        file_format: path for file_format in RENDERERS if (path := settings.pop(file_format))
    }
    options = GateOptions(**settings)
    if not dry_run and [function, program, url].count(None) != 2:
        raise click.UsageError("Pass exactly one of --agent, --command and --url.")
    for path in output_paths.values():
        if not path.resolve().parent.is_dir():
            raise click.UsageError(f"The parent directory of {path} does not exist.")
        if path.is_file():
            path.write_bytes(b"")  # An interrupted run must not leave a stale verdict.
    with _exit_inconclusive_on_error(), Client() as client:
        _show_estimate(client.get("gate/estimate", criteria=name), max_cost)
        if dry_run:
            sys.exit(EXIT_CODES["inconclusive"])
        with _show_progress() as progress:
            if function is not None:
                report = run_gate_in_subprocess(client, name, function, options, progress)
            else:
                report = run_gate(
                    client, name, _build_agent(program, url, headers), options, progress
                )
        _write_report(report, output_paths, output_format)
    sys.exit(EXIT_CODES[report["decision"]])


def _write_report(report: GateReport, output_paths: dict[str, Path], output_format: str) -> None:
    for file_format, path in output_paths.items():
        path.write_text(RENDERERS[file_format](report), encoding="utf-8")
    if output_format == "table":
        print_report(report, Console(width=None if sys.stdout.isatty() else PIPE_WIDTH))
    else:
        sys.stdout.write(RENDERERS[output_format](report))
    sys.stdout.flush()


def _build_agent(program: str | None, url: str | None, headers: tuple[str, ...]) -> GateAgent:
    if program is not None:
        return CommandAgent(program)
    if not all(":" in header and header.isascii() for header in headers):
        raise click.UsageError("Write each --header as NAME:VALUE, in ASCII.")
    pairs = (header.split(":", 1) for header in headers)
    return HttpAgent(url or "", {name.strip(): value.strip() for name, value in pairs})


def _show_estimate(estimate: dict[str, Any], max_cost: float | None) -> None:
    standard, cost = estimate["standard"], estimate["cost"]
    click.echo(f"{format_run_size(standard)}. Estimated cost: {format_costs(cost)}.", err=True)
    if max_cost is None:
        return
    if None in cost.values():
        raise SluicewayError("Part of the cost is unknown, so --max-cost cannot be checked.")
    if (total := sum(cost.values())) > max_cost:
        raise SluicewayError(f"The estimate of {format_dollars(total)} is above --max-cost.")


@contextlib.contextmanager
def _exit_inconclusive_on_error() -> Iterator[None]:
    """Exit with 3 on an interrupt or unexpected error: a pipeline reads 1 as "blocked"."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
        return
    except RunInterrupted as error:
        click.echo(f"INCONCLUSIVE: {error}", err=True)
    except KeyboardInterrupt:
        click.echo("INCONCLUSIVE: the run was stopped.", err=True)
    except (SluicewayError, click.ClickException):
        raise
    except Exception:
        traceback.print_exc()
    sys.exit(EXIT_CODES["inconclusive"])


@contextlib.contextmanager
def _show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar on a terminal, or else logs periodically."""
    if sys.stderr.isatty():
        with ProgressBars(console=Console(stderr=True), transient=True) as bars:
            task = bars.add_task("starting")
            yield lambda stage, done, total: bars.update(
                task, description=f"{stage} {done:,}/{total:,}", completed=done, total=total
            )
        return
    last_log_times = {"running": 0.0, "judging": 0.0}

    def log_progress(stage: str, done: int, total: int) -> None:
        if (
            not last_log_times[stage]
            or time.monotonic() - last_log_times[stage] >= LOG_INTERVAL_SECONDS
        ):
            last_log_times[stage] = time.monotonic()
            click.echo(f"{stage}: {done:,} of {total:,} trials", err=True)

    yield log_progress
