import json
from pathlib import Path
from typing import Any

import click

from sluiceway_sdk.client import Client
from sluiceway_sdk.commands._judge_runs import (
    INPUT_FILE,
    confirm_and_run,
    judge_option,
    seed_option,
    yes_option,
)


@click.command()
@click.argument("file", type=INPUT_FILE, required=False)
@judge_option
@click.option("--evaluator", help="Score with this evaluator's prompt, not a general one.")
@click.option("--size", type=int, help="Number of rows or traces to sample. Default: 50.")
@click.option(
    "--probe",
    "probes",
    multiple=True,
    help="position, verbosity, sycophancy, self_preference or resolution. Default: all.",
)
@click.option("--repeats", type=int, help="Repetitions of each answer order. Default: 2.")
@seed_option
@yes_option
@click.option("--json", "as_json", is_flag=True, help="Print the report card as JSON.")
def command(file: Path | None, yes: bool, as_json: bool, **options: Any) -> None:
    """Probe a judge for bias, on FILE or on the project's traces."""
    with Client() as client:
        run = confirm_and_run(client, "bias/runs", file, options, yes)
    click.echo(json.dumps(run, indent=2) if as_json else format_report_card(run["result"]))


def format_report_card(card: dict[str, Any]) -> str:
    lines = []
    for probe in card["probes"]:
        lines += [f"{probe['title']}: {probe['finding'].replace('_', ' ')}", f"  {probe['note']}"]
        for effect in probe["effects"]:
            interval = "" if effect["low"] is None else "({low:.2f} to {high:.2f})".format(**effect)
            line = "  {name:40} {value:6.2f} {0:18} n={count}".format(interval, **effect)
            lines.append(line + ("  detected" if effect["finding"] == "detected" else ""))
    if card["unscored"]:
        lines.append("The judge gave no score for {unscored} of {scores} texts.".format(**card))
    return "\n".join(lines)
