from pathlib import Path

import click


@click.command("models")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
def command(directory: Path) -> None:
    """Download the local judge's models into DIRECTORY.

    On a machine without internet access, set SLUICEWAY_MODELS to a copy of that directory.
    """
    from evals.judges.local.runtime.model_registry import MODEL_DIRECTORY_VARIABLE, copy_models

    try:
        copy_models(directory)
    except OSError as error:
        raise click.ClickException(f"Could not write to {directory}: {error.strerror}.") from error
    click.echo(f"{MODEL_DIRECTORY_VARIABLE}={directory.resolve()}")
