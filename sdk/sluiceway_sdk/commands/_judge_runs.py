"""Shared by `bias` and `compare`: shows a run's estimated cost, starts it and shows progress."""

import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.formatting import format_dollars

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
judge_option = click.option(
    "--judge", required=True, help="The judge's name, as listed on the Evaluators page."
)
yes_option = click.option("--yes", is_flag=True, help="Accept the estimated cost without asking.")
seed_option = click.option(
    "--seed", type=int, help="Random seed for sampling and answer order. Default: 0."
)


def confirm_and_run(
    client: Client, path: str, file: Path | None, options: Mapping[str, Any], yes: bool
) -> dict[str, Any]:
    parameters = {name: value for name, value in options.items() if value not in (None, ())}
    if file:
        upload = {"file": (file.name, file.read_bytes())}
        run = client.request("POST", path, data=parameters, files=upload).json()
    else:
        run = client.post(path, parameters)
    run_path, cost = f"{path}/{run['id']}", run["estimated_cost_usd"]
    cost_text = "unknown, as the model has no price" if cost is None else format_dollars(cost)
    click.echo(f"{run['total']:,} calls to {run['judge']}. Estimated cost: {cost_text}.", err=True)
    try:
        if cost != 0 and not yes:
            _confirm_cost()
        return _wait_for_run(client, run_path, client.post(run_path))
    except (KeyboardInterrupt, click.Abort):
        client.request("DELETE", run_path)
        raise


def _confirm_cost() -> None:
    if not sys.stdin.isatty():
        raise SluicewayError("The run was not started. Add --yes to accept the cost.")
    click.confirm("Start?", abort=True, err=True)


def _wait_for_run(client: Client, run_path: str, run: dict[str, Any]) -> dict[str, Any]:
    with click.progressbar(length=run["total"], file=sys.stderr, label="Judging") as progress_bar:
        while run["state"] == "running":
            time.sleep(0.5)
            run = client.get(run_path)
            progress_bar.length = run["total"]
            progress_bar.update(run["done"] - progress_bar.pos)
    if run["state"] != "done":
        raise SluicewayError(f"The run stopped after {run['done']} calls. {run['last_error']}")
    for warning in run["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    if run["failed_calls"]:
        click.echo(f"{run['failed_calls']} calls failed. Last error: {run['last_error']}", err=True)
    return run
