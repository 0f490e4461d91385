import json
import tempfile
import textwrap
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import click

from benchmarks.conversations.otlp import Row
from benchmarks.conversations.replay import load_models, measure_idle_cpu, replay_conversations
from benchmarks.conversations.sampling import OUTCOMES, SPLITS, sample_conversations
from benchmarks.conversations.summary import list_failing_turns, summarize_conversations
from benchmarks.isolation import reexec_in_network_namespace
from tests.instance import Instance

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "conversations"
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
TURN_COLUMNS = {
    "Turns": "turn_count",
    "Failing": "failing_turn_count",
    "Unjudged": "unjudged_turn_count",
    "Not sampled": "not_sampled_turn_count",
    "Judge error": "judge_error_turn_count",
}

type FileResult = dict[str, Any]


@click.command(context_settings={"show_default": True})
@click.argument("files", nargs=-1, type=INPUT_FILE)
@click.option("--per-outcome", default=30, type=click.IntRange(1), help="Conversations per file.")
@click.option("--split", default="all", type=click.Choice(["all", *SPLITS]), help="Task groups.")
@click.option("--seed", default=0, help="Seed of the sample.")
@click.option("--program", type=INPUT_FILE, help="Another release's `sluiceway` executable.")
@click.option("--findings", default=0, type=click.IntRange(0), help="Failing turns to print.")
@click.option("--output", type=click.Path(path_type=Path), help="Also save the results as JSON.")
def main(
    files: tuple[Path, ...],
    per_outcome: int,
    split: str,
    seed: int,
    program: Path | None,
    findings: int,
    output: Path | None,
) -> None:
    """Replay the conversations in FILES through an instance with default settings (Linux only).

    FILES defaults to ../shared/conversations/*.jsonl. --per-outcome and --findings apply to each
    file's successful conversations and to its failed ones.
    """
    paths = files or sorted(DATA_DIRECTORY.glob("*.jsonl"))
    if not paths:
        raise click.UsageError(f"No FILES were given, and {DATA_DIRECTORY} has no .jsonl file.")
    reexec_in_network_namespace("benchmarks.conversations")
    # An inherited PYTHONPATH would make `program` import this checkout.
    options = {"program": program.absolute(), "env": {"PYTHONPATH": ""}} if program else {}
    results: dict[str, FileResult] = {}
    with (
        tempfile.TemporaryDirectory() as directory,
        Instance(Path(directory), **options) as instance,
    ):
        warm_up, idle_cpu = load_models(instance), measure_idle_cpu()
        overhead = {"model_loading_cpu_seconds": warm_up.cpu_seconds, "idle_cpu": idle_cpu}
        for path in paths:
            click.echo(f"Replaying {path.name}", err=True)
            sample = sample_conversations(path, per_outcome, split, seed)
            results[path.stem] = measure_file(instance, path.stem, sample)
            print_findings(path.stem, results[path.stem], findings, seed)
            if output:
                settings = {"per_outcome": per_outcome, "split": split, "seed": seed}
                output.write_text(json.dumps(settings | overhead | {"files": results}, indent=2))
    print_results(results)
    click.echo(
        f"Model loading: {warm_up.cpu_seconds:.1f} CPU seconds for {len(warm_up.loaded_models)} "
        f"models and {len(warm_up.turns)} short turns, not included above.\n"
        f"Idle instance: {idle_cpu:.2f} CPU seconds per second, included above."
    )


def measure_file(instance: Instance, name: str, sample: dict[str, list[Row]]) -> FileResult:
    replay = replay_conversations(instance, name, [row for rows in sample.values() for row in rows])
    turn_count = sum(map(len, replay.turns.values()))
    result: FileResult = {
        "cpu_seconds_per_turn": replay.cpu_seconds / turn_count if turn_count else None,
        "loaded_models": replay.loaded_models,
    }
    for outcome, rows in sample.items():
        conversations = [replay.turns[row["id"]] for row in rows]
        failing_turns = [turn for turns in conversations for turn in list_failing_turns(turns)]
        summary = summarize_conversations(conversations)
        result[outcome] = asdict(summary) | {"failing_turns": failing_turns}
    return result


def print_findings(name: str, result: FileResult, count: int, seed: int) -> None:
    for outcome in OUTCOMES:
        turns = result[outcome]["failing_turns"]
        for turn in Random(seed).sample(turns, min(count, len(turns))):
            click.echo(f"{name}, {outcome} conversation {turn['session_id']}: {turn['cause']}")
            lines = {"User": turn["input"], "Agent": turn["output"], "Reason": turn["reason"]}
            scores = turn["scores"].items()
            lines |= {key: score["reason"] for key, score in scores if score["passed"] is False}
            for label, text in lines.items():
                click.echo(f"  {label}: {textwrap.shorten(text or '', 600)}")
            click.echo()


def print_results(results: dict[str, FileResult]) -> None:
    verdict_rows, cpu_rows = [], []
    for name, result in results.items():
        for outcome in OUTCOMES:
            summary = result[outcome]
            low, high = summary["flagged_interval"]
            flagged = f"{summary['flagged_count']}/{summary['conversation_count']}"
            counts = [str(summary[key]) for key in TURN_COLUMNS.values()]
            causes = ", ".join(f"{cause} {count}" for cause, count in summary["causes"].items())
            verdict_rows.append([name, outcome, flagged, f"{low:.0%}-{high:.0%}", *counts, causes])
        seconds = result["cpu_seconds_per_turn"]
        cpu = "" if seconds is None else f"{seconds:.2f}"
        cpu_rows.append([name, cpu, ", ".join(result["loaded_models"])])
    header = ["File", "Outcome", "With a failing turn", "95% interval", *TURN_COLUMNS, "Diagnoses"]
    print_table(header, verdict_rows)
    print_table(["File", "CPU seconds per turn", "Includes loading of"], cpu_rows)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    click.echo("\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n")


if __name__ == "__main__":
    main()
