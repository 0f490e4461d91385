import json
from contextlib import suppress

import click
import psutil

from sluiceway.commands._options import data_option
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.supervisor import find_process
from sluiceway_sdk.errors import SluicewayError


@click.command("status")
@data_option
@click.option("--json", "as_json", is_flag=True, help="Also gives the database's URL and password.")
def command(data_directory: DataDirectory, as_json: bool) -> None:
    """Show the addresses and process ids of a running instance's services."""
    from sluiceway.runtime.instance import get_running_state

    state = get_running_state(data_directory)
    if state is None or "web" not in state.processes:
        raise SluicewayError(f"Sluiceway is not running on {data_directory.path}.")
    pids = {
        name: _list_process_tree_pids(*process_info)
        for name, process_info in state.processes.items()
    }
    if as_json:
        addresses = ("url", "grpc_address", "database_url", "redis_url")
        click.echo(json.dumps({name: getattr(state, name) for name in addresses} | {"pids": pids}))
        return
    click.echo(f"Web   {state.url}\ngRPC  {state.grpc_address}\nData  {data_directory.path}\n")
    for name, service_pids in pids.items():
        click.echo(f"{name:<10} {f'process {service_pids[0]}' if service_pids else 'restarting'}")


def _list_process_tree_pids(pid: int, start_time: float) -> list[int]:
    with suppress(psutil.Error):
        if process := find_process(pid, start_time):
            return [pid, *(child.pid for child in process.children(recursive=True))]
    return []
