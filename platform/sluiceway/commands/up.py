import click

from sluiceway.commands._options import data_option
from sluiceway.runtime.data_directory import DataDirectory


@click.command("up")
@data_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--grpc-port", type=click.IntRange(1, 65535), help="For OTLP over gRPC. Default: any free port."
)
@click.option("--demo", is_flag=True, help="Fill a demo project with a support agent's traffic.")
def command(
    data_directory: DataDirectory, host: str, port: int, grpc_port: int | None, demo: bool
) -> None:
    """Start all services in the foreground."""
    from sluiceway.runtime import launch

    launch.run_instance(data_directory, launch.LaunchOptions(host, port, grpc_port, demo))
