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
@click.argument("file", type=INPUT_FILE)
@judge_option
@click.option("--criterion", help="What makes an answer better, in plain words.")
@click.option(
    "--shuffles",
    type=int,
    help="Number of random answer orders, in addition to forward and reverse. Default: 6.",
)
@seed_option
@yes_option
def command(file: Path, yes: bool, **options: Any) -> None:
    """Rank each row's candidate answers, and print one JSON line per row.

    Ties are queued for human review.
    """
    with Client() as client:
        run = confirm_and_run(client, "comparisons", file, options, yes)
        # One page is enough: a comparison's row limit does not exceed the page size.
        matchups = client.get(f"comparisons/{run['id']}/matchups", limit=1000)["results"]
    for matchup in matchups:
        click.echo(json.dumps({"id": matchup["name"], "tie": matchup["tie"], **matchup["summary"]}))
    click.echo(
        "{ties} of {questions} are ties, and wait for review.".format(**run["result"]), err=True
    )
