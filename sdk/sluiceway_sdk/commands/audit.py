import json
from typing import IO, Any

import click

from sluiceway_sdk.client import Client
from sluiceway_sdk.formatting import format_percent

labeller_option = click.option(
    "--labeller", help="The reviewer's name, if several reviewers share one API key."
)


@click.group()
def command() -> None:
    """Label a blind sample of verdicts, and measure each judge's agreement with the labels."""


@command.command("export")
@click.option("--evaluator", help="Only this evaluator's items.")
@click.option("--run", help="Only this gate run's items.")
@click.option("--overall", is_flag=True, help="Whole-trace items, whose label may name a cause.")
@click.option("--take", type=int, help="Export this many items, and reserve them for a week.")
@labeller_option
@click.option("-o", "--output", type=click.File("wb"), default="-", help="Default: stdout.")
def export_items(output: IO[bytes], **options: Any) -> None:
    """Export the unlabelled items as CSV, with an empty label column."""
    with Client() as client:
        parameters = {name: value for name, value in options.items() if value is not None}
        csv_content = client.request("POST", "audit/export", json=parameters).content
        output.write(
            csv_content.removeprefix(b"\xef\xbb\xbf") if output.name == "<stdout>" else csv_content
        )
        overall_items = client.get("audit/items", overall=True, limit=1)["results"]
    if overall_items and not any(options[name] for name in ("overall", "evaluator", "run")):
        click.echo("Whole-trace items are waiting too: export them with --overall.", err=True)


@command.command("import")
@click.argument("file", type=click.File("rb"))
@labeller_option
def import_labels(file: IO[bytes], labeller: str | None) -> None:
    """Import an exported CSV file, with pass, fail or skip in its label column."""
    with Client() as client:
        response = client.request(
            "POST",
            "audit/import",
            files={"file": ("labels", file.read())},
            data={"labeller": labeller} if labeller else {},
        )
    click.echo(response.json()["summary"])


@command.command("report")
@click.option("--json", "as_json", is_flag=True, help="Print the full report as JSON.")
def show_report(as_json: bool) -> None:
    """Show each judge's agreement with experts, and its corrected pass rate."""
    with Client() as client:
        reports = client.get("audit/report")
    if as_json:
        click.echo(json.dumps(reports, indent=2))
    else:
        click.echo(
            "\n\n".join(map(_format_report, reports.values())) or "No judge has given a verdict."
        )


def _format_report(report: dict[str, Any]) -> str:
    lines = [
        f"{report['evaluator']} v{report['version']}: {report['status'].replace('_', ' ')}",
        "{verdicts} verdicts, {sampled} sampled, {labelled} labelled".format(**report),
    ]
    if report["labelled"]:
        lines.append(
            "Bad answers passed: {judge_pass_expert_fail}. "
            "Good answers failed: {judge_fail_expert_pass}.".format(**report["matrix"])
        )
    if report["kappa"] is not None:
        lines.append(
            "Kappa {:.2f} ({:.2f} to {:.2f})".format(report["kappa"], *report["kappa_interval"])
        )
    if report["raw_rate"] is not None:
        lines.append(f"Judge's pass rate {format_percent(report['raw_rate'])}")
    if (corrected_rate := report["corrected_rate"]) is not None:
        rates = map(format_percent, (corrected_rate, *report["interval"]))
        lines.append("Corrected {} ({} to {})".format(*rates))
    if report["labels_to_halve"]:
        lines.append(f"About {report['labels_to_halve']} more labels would halve the interval.")
    if report["demo_labels"]:
        lines.append(f"{report['demo_labels']} labels derive from the demo's injected faults.")
    return "\n  ".join(filter(None, [*lines, report["caveat"], report["drift"]]))
