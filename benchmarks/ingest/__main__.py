import json
import tempfile
from pathlib import Path

import click

from benchmarks.ingest.scenarios import LoadPlan, measure_peer, measure_sluiceway
from benchmarks.ingest.systems import MLflow, PeerSystem, Phoenix, Sluiceway
from benchmarks.isolation import reexec_in_network_namespace

SYSTEMS = {system.name.lower(): system for system in (Sluiceway, MLflow, Phoenix)}


@click.command()
@click.option("--spans", default=1_000_000, show_default=True, help="Spans to send to Sluiceway.")
@click.option(
    "--peer-seconds",
    default=60.0,
    show_default=True,
    help="Seconds to send spans to each of the other products.",
)
@click.option("--only", multiple=True, type=click.Choice(list(SYSTEMS)))
@click.option("--output", type=click.Path(path_type=Path), help="Also save the results as JSON.")
def main(spans, peer_seconds, only, output):
    """Measure ingest and reads, in a network namespace with only loopback (Linux only)."""
    plan = LoadPlan(spans // 100, peer_seconds)
    systems = [SYSTEMS[name]() for name in only or SYSTEMS]
    reexec_in_network_namespace(
        "benchmarks.ingest", *(system for system in systems if isinstance(system, PeerSystem))
    )
    click.echo("Generating the load (the first run takes minutes)", err=True)
    plan.generate_loads()
    results = {}
    for system in systems:
        click.echo(f"Measuring {system.name}", err=True)
        measure = measure_peer if isinstance(system, PeerSystem) else measure_sluiceway
        with tempfile.TemporaryDirectory() as directory, system.run_server(Path(directory)):
            results[system.name] = measure(system, plan)
        if output:
            output.write_text(json.dumps(results, indent=2))
    _print_report(results)


def _print_report(results):
    _print_table({name: result["ingest"] | result["reads"] for name, result in results.items()})
    if sluiceway_results := results.get(Sluiceway.name):
        _print_table(sluiceway_results["variants"], transposed=True)
        _print_table(
            {
                name: sluiceway_results[name]
                for name in sluiceway_results
                if name.startswith("reads ")
            }
        )


def _print_table(columns, transposed=False):
    rows = list(dict.fromkeys(row for column in columns.values() for row in column))
    cells = [["", *columns]]
    cells += [
        [row, *(_format_number(column.get(row)) for column in columns.values())] for row in rows
    ]
    cells = list(zip(*cells, strict=True)) if transposed else cells
    lines = [cells[0], ["---"] * len(cells[0]), *cells[1:]]
    click.echo("\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n")


def _format_number(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


main()
