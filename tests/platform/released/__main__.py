"""Write the upgrade test's data with a released `sluiceway` program.

    python -m tests.platform.released PATH/TO/sluiceway NAME

`NAME.zip` is a backup, `NAME.key` a full API key of its project `shop`, and `NAME.json.gz` what the
release responds after restoring the backup. If `NAME.zip` exists, only the responses are written.
"""

import gzip
import json
import tempfile
from pathlib import Path

import click

from tests.instance import Instance
from tests.platform.released.clients import load_tables, sign_in_as_admin
from tests.platform.released.responses import record_responses
from tests.platform.released.seed import Seeder, respond_as_judge
from tests.receivers import run_webhook_receiver
from tests.scripted_model import ScriptedModel

OUTPUT_DIRECTORY = Path(__file__).resolve().parent


def write_backup(instance, backup_path, key_path):
    with (
        ScriptedModel(respond_as_judge) as model,
        run_webhook_receiver() as webhook,
        instance,
        sign_in_as_admin(instance) as browser,
    ):
        seeder = Seeder(instance, browser, model.url, webhook.url)
        key_path.write_text(f"{seeder.api_key}\n")
        for step in seeder.list_steps():
            click.echo(step.__name__)
            step()
        with seeder.create_backlog():
            instance.run("backup", backup_path)
            empty = [name for name, rows in load_tables(seeder.database_url).items() if not rows]
    click.echo(f"Empty tables: {', '.join(empty)}")


def write_responses(instance, backup_path, responses_path):
    instance.run("restore", backup_path)
    with instance, sign_in_as_admin(instance) as browser:
        responses = record_responses(browser, instance.get_status()["database_url"])
    responses_path.write_bytes(gzip.compress(json.dumps(responses, indent=1).encode(), mtime=0))
    unanswered = [
        route
        for route, by_path in responses.items()
        if not any(response["status"] == 200 for response in by_path.values())
    ]
    click.echo(f"Routes without a 200 response: {', '.join(unanswered)}")


@click.command(help=__doc__)
@click.argument("program", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("name")
def main(program, name):
    backup_path = OUTPUT_DIRECTORY / f"{name}.zip"
    # An inherited PYTHONPATH would make `program` import this checkout.
    options = {"program": program.absolute(), "env": {"PYTHONPATH": ""}}
    if not backup_path.exists():
        with tempfile.TemporaryDirectory() as directory:
            key_path = OUTPUT_DIRECTORY / f"{name}.key"
            write_backup(Instance(Path(directory), **options), backup_path, key_path)
    with tempfile.TemporaryDirectory() as directory:
        responses_path = OUTPUT_DIRECTORY / f"{name}.json.gz"
        write_responses(Instance(Path(directory), **options), backup_path, responses_path)


if __name__ == "__main__":
    main()
