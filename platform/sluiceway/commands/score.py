import json
import sys
from collections import Counter
from typing import BinaryIO

import click

from evals.core.diagnosis import MetricThresholds, diagnose_failure
from evals.core.types import Metric
from sluiceway.common.tabular_files import MAX_FILE_BYTES


@click.command("score")
@click.argument("file", type=click.File("rb"))
@click.option("--explain", is_flag=True, help="Add each metric's state, reason and evidence.")
@click.option(
    "--threshold",
    "thresholds",
    type=(click.Choice([metric.value for metric in Metric]), click.FloatRange(0, 1)),
    multiple=True,
    metavar="METRIC VALUE",
    help="The score below which a metric fails. Default: 0.5.",
)
def command(file: BinaryIO, explain: bool, thresholds: tuple[tuple[str, float], ...]) -> None:
    """Score and diagnose the rows of FILE, with no server.

    FILE is JSON Lines or CSV with the columns id, question, contexts, answer and reference, or
    RAGAS's names for them; - reads standard input. Prints one line of JSON for each row.
    """
    from evals.core.datasets import build_example_report, parse_examples
    from evals.core.preconditions import score_metrics
    from evals.judges.local.judge import LocalJudge

    rows = parse_examples(file.read(MAX_FILE_BYTES + 1))
    judge, metric_thresholds = LocalJudge(), MetricThresholds(**dict(thresholds))
    diagnosis_counts: Counter[str] = Counter()
    for row in rows:
        [scores] = score_metrics(judge, [row.judge_input])
        result = diagnose_failure(row.judge_input, scores, metric_thresholds)
        click.echo(json.dumps(build_example_report(row, scores, result, explain=explain)))
        diagnosis_counts[result.diagnosis] += 1
    if sys.stderr.isatty():
        click.echo(", ".join(f"{n} {name}" for name, n in diagnosis_counts.most_common()), err=True)
