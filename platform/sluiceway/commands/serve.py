import os
import threading

import click

from sluiceway.commands._options import data_option
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway_sdk.errors import SluicewayError

host_option = click.option("--host", default="127.0.0.1", show_default=True)
threads_option = click.option("--threads", type=click.IntRange(1), default=4, show_default=True)


@click.group("serve")
def command() -> None:
    """Run one service, for deployments with their own process supervisor."""


def _prepare_service(data_directory: DataDirectory) -> None:
    from sluiceway.runtime.database_upgrade import prepare_database
    from sluiceway.runtime.instance import configure_django, get_running_state

    # Extra OpenBLAS threads would only busy-wait: the services already use all the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    is_supervised = "SLUICEWAY_SUPERVISED" in os.environ
    configure_django(
        data_directory, None if "DATABASE_URL" in os.environ else get_running_state(data_directory)
    )
    if "DATABASE_URL" not in os.environ or "REDIS_URL" not in os.environ:
        raise SluicewayError("Set DATABASE_URL and REDIS_URL, or use `sluiceway up`.")
    if is_supervised:
        import django

        django.setup()
    else:
        prepare_database(upgrade=False)


@command.command("web")
@data_option
@host_option
@click.option("--port", default=8000, show_default=True)
@click.option("--processes", type=click.IntRange(1), help="Default: one for each CPU, 2 to 8.")
@click.option("--socket", type=int, hidden=True, help="An inherited, listening descriptor.")
def serve_web(
    data_directory: DataDirectory, host: str, port: int, processes: int | None, socket: int | None
) -> None:
    """Serve the web pages, the API and OTLP over HTTP."""
    os.environ.setdefault("SLUICEWAY_LISTEN_HOST", host)
    _prepare_service(data_directory)
    from sluiceway.runtime.launch import format_address
    from sluiceway.runtime.web import WebServer

    WebServer(f"fd://{socket}" if socket else format_address(host, port), processes).run()


@command.command("grpc")
@data_option
@host_option
@click.option("--port", default=4317, show_default=True)
def serve_grpc(data_directory: DataDirectory, host: str, port: int) -> None:
    """Serve OTLP over gRPC."""
    _prepare_service(data_directory)
    from traces.ingest.grpc import run_grpc_server

    run_grpc_server(host, port)


@command.command("worker")
@data_option
@threads_option
def serve_worker(data_directory: DataDirectory, threads: int) -> None:
    """Run short background tasks: trends, alerts, retention."""
    os.nice(5)
    _prepare_service(data_directory)
    from sluiceway.celery import run_worker

    run_worker("default", threads)


@command.command("judge")
@data_option
@threads_option
def serve_judge(data_directory: DataDirectory, threads: int) -> None:
    """Run evaluators, at the lowest CPU priority so that ingest and pages stay responsive."""
    os.nice(19)
    _prepare_service(data_directory)
    from sluiceway.celery import run_worker

    threading.Thread(target=_download_judge_models, daemon=True).start()
    run_worker("judge", threads)


def _download_judge_models() -> None:
    """Download the models now, so that the first trace doesn't wait for them."""
    from evals.judges.local.runtime.model_registry import fetch_english_models

    try:
        fetch_english_models()
    except SluicewayError as error:
        click.echo(f"{error} Traces are kept, and judged once it works.", err=True)


@command.command("scheduler")
@data_option
def serve_scheduler(data_directory: DataDirectory) -> None:
    """Schedule the periodic tasks. Run exactly one scheduler."""
    _prepare_service(data_directory)
    from sluiceway.celery import run_scheduler

    run_scheduler()
