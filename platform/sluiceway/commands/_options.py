"""Options and helpers shared by the server commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.environment import check_environment


def _resolve_data_directory(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> DataDirectory:
    check_environment()
    return DataDirectory.from_path(path)


data_option = click.option(
    "--data",
    "data_directory",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_resolve_data_directory,
    help="The data directory. Default: $SLUICEWAY_DATA, or ~/.local/share/sluiceway.",
)


@contextmanager
def use_database(data_directory: DataDirectory) -> Iterator[None]:
    """Make the ORM usable, whether or not the instance is running."""
    from sluiceway.runtime.database_upgrade import prepare_database
    from sluiceway.runtime.instance import ensure_databases, get_running_state

    with ensure_databases(data_directory):
        # A running instance may be an older release, which would fail on an upgraded schema.
        state = data_directory.read_state()
        is_running = state.ready and not state.for_a_command and get_running_state(data_directory)
        prepare_database(upgrade=not is_running)
        yield
