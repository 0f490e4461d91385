"""`sluiceway up`: every service of an instance, under one supervisor."""

import errno
import os
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import httpx2

from sluiceway.runtime import embedded_databases
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.database_upgrade import prepare_database
from sluiceway.runtime.instance import SupervisedInstance, configure_django, supervise_instance
from sluiceway.runtime.supervisor import Service
from sluiceway_sdk.errors import SluicewayError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WILDCARD_ADDRESSES = ("0.0.0.0", "::")


@dataclass(frozen=True)
class LaunchOptions:
    host: str
    port: int
    grpc_port: int | None
    demo: bool


def run_instance(data_directory: DataDirectory, launch_options: LaunchOptions) -> None:
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, _handle_stop_signal)
    with (
        suppress(KeyboardInterrupt),
        supervise_instance(data_directory) as instance,
        _open_listener(launch_options.host, launch_options.port) as listener,
    ):
        _start_services(instance, launch_options, listener)
        while True:
            time.sleep(0.25)
            instance.supervisor.restart_exited_services()


def _handle_stop_signal(*_: object) -> None:
    # A second Ctrl-C must not interrupt the shutdown and orphan a process.
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _open_listener(host: str, port: int, option: str = "--port") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is already in use. Choose another with {option}."
            raise SluicewayError(message) from error
        raise SluicewayError(f"Can't listen on {host} port {port}: {error.strerror}.") from error


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _start_services(
    instance: SupervisedInstance, launch_options: LaunchOptions, listener: socket.socket
) -> None:
    with _open_listener(launch_options.host, launch_options.grpc_port or 0, "--grpc-port") as probe:
        grpc_port = probe.getsockname()[1]
        instance.start_databases()
    host = (
        embedded_databases.LOOPBACK
        if launch_options.host in WILDCARD_ADDRESSES
        else launch_options.host
    )
    local_url = f"http://{format_address(host, listener.getsockname()[1])}"
    os.environ["SLUICEWAY_SUPERVISED"] = "1"
    os.environ["SLUICEWAY_LISTEN_HOST"] = launch_options.host
    instance.update_state(url=local_url, grpc_address=format_address(host, grpc_port))
    configure_django(instance.data_directory, instance.state)
    prepare_database()
    link = _create_admin_link(launch_options.demo)

    supervisor, descriptor = instance.supervisor, listener.fileno()
    supervisor.start(
        _build_service(instance, "web", f"--socket={descriptor}", pass_fds=[descriptor])
    )
    supervisor.wait_until_ready("web", lambda: _is_healthy(local_url))
    supervisor.start(
        _build_service(instance, "grpc", f"--host={launch_options.host}", f"--port={grpc_port}")
    )
    for name in ("worker", "judge", "scheduler"):
        supervisor.start(_build_service(instance, name))
    if launch_options.demo:
        argv = [sys.executable, "-P", "-m", "sluiceway.demo"]
        supervisor.start(Service("demo", argv, instance.data_directory.path, restart=False))
    instance.update_state(ready=True)
    print(
        f"\nSluiceway is running, with its data in {instance.data_directory.path}. "
        "Ctrl-C stops it.\n"
        f"Sign in with this link, which works once:\n\n  {link}\n",
        flush=True,
    )


def _create_admin_link(demo: bool) -> str:
    from django.db import connection

    from sluiceway.accounts import projects, sign_in
    from sluiceway.accounts.models import Project

    if demo:
        projects.ensure_project("Demo")
    elif not Project.objects.exists():
        projects.ensure_project("Default")
    link = sign_in.create_link(
        sign_in.ensure_first_admin(), redirect_path="/p/demo/" if demo else "/"
    )
    connection.close()
    return link


def _build_service(
    instance: SupervisedInstance, name: str, *options: str, pass_fds: Sequence[int] = ()
) -> Service:
    argv = [sys.executable, "-P", "-m", "sluiceway_sdk", "serve", name, *options]
    # Interrupted tasks stay pending in Postgres, so a short stop timeout is safe.
    stop_timeout = 5 if name == "web" else 2
    return Service(
        name, argv, instance.data_directory.path, pass_fds=pass_fds, stop_timeout=stop_timeout
    )


def _is_healthy(url: str) -> bool:
    with suppress(httpx2.HTTPError):
        return httpx2.get(f"{url}/healthz", trust_env=False, verify=False, timeout=2).is_success
    return False
