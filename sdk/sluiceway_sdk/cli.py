"""The `sluiceway` CLI: client commands, plus server commands if the server is installed."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

import click

from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.version import __version__


class CommandError(click.ClickException):
    # Not click's default of 1, which means "blocked" to a pipeline that runs the gate.
    exit_code = 2


@cache
def _find_command_modules() -> dict[str, str]:
    """Map command names to module names by file name, without importing any command."""
    client_commands = import_module("sluiceway_sdk.commands")
    modules = _list_command_modules(client_commands.__name__, list(client_commands.__path__))
    for entry_point in entry_points(group="sluiceway.commands"):
        # find_spec does not import the package: client commands must load no server code.
        top_package, _, subpackage = entry_point.value.partition(".")
        spec = find_spec(top_package)
        roots = spec.submodule_search_locations if spec else None
        modules |= _list_command_modules(
            entry_point.value, [f"{root}/{subpackage}" for root in roots or []]
        )
    return modules


def _list_command_modules(package: str, directories: list[str]) -> dict[str, str]:
    return {
        module.name.rstrip("_").replace("_", "-"): f"{package}.{module.name}"
        for module in pkgutil.iter_modules(directories)
        if not module.name.startswith("_")
    }


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_find_command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _find_command_modules().get(cmd_name)
        return import_module(module).command if module else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SluicewayError as error:
            raise CommandError(str(error)) from error


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Trace, judge, audit and gate LLM agents."""
