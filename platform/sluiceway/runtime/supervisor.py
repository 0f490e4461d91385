"""Start child processes, restart those that exit, and stop all of them on shutdown."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from sluiceway_sdk.errors import SluicewayError

logger = logging.getLogger(__name__)

RESTART_DELAY_SECONDS = 1
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    name: str
    argv: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str] | None = None
    user: int | None = None
    log: Path | None = None
    stdin: str = ""
    pass_fds: Sequence[int] = ()
    stop_signal: signal.Signals = signal.SIGTERM
    stop_timeout: float = 5
    orphan_signal: signal.Signals = signal.SIGKILL
    restart: bool = True


def set_parent_death_signal(death_signal: signal.Signals = signal.SIGKILL) -> None:
    """Have Linux send `death_signal` to this process when its parent exits, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(death_signal))


def spawn_service(service: Service) -> subprocess.Popen[bytes]:
    log = (
        os.open(service.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if service.log else None
    )
    process = subprocess.Popen(
        service.argv,
        cwd=service.cwd,
        env=service.env,
        user=service.user,
        group=service.user,
        extra_groups=None if service.user is None else [],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        pass_fds=service.pass_fds,
        # With a separate process group, Ctrl-C reaches only the supervisor, which stops in order.
        process_group=0,
        preexec_fn=lambda: set_parent_death_signal(service.orphan_signal),
    )
    if log is not None:
        os.close(log)
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(service.stdin.encode())
    return process


@dataclass
class _Child:
    service: Service
    process: subprocess.Popen[bytes]
    started: float = field(default_factory=time.time)

    def kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Supervisor:
    def __init__(self, on_change: Callable[[dict[str, tuple[int, float]]], None]) -> None:
        self._children: dict[str, _Child] = {}
        self._on_change = on_change

    def start(self, service: Service) -> None:
        self._children[service.name] = _Child(service, spawn_service(service))
        self._report_processes()

    def wait_until_ready(
        self, name: str, is_ready: Callable[[], bool], timeout: float = 300
    ) -> None:
        child, deadline = self._children[name], time.monotonic() + timeout
        while not is_ready():
            if child.process.poll() is not None or time.monotonic() > deadline:
                log_hint = f"; see {child.service.log}" if child.service.log else ""
                raise SluicewayError(f"The {name} service did not start{log_hint}.")
            time.sleep(0.03)

    def restart_exited_services(self) -> None:
        """Restart the services that have exited, except those with `restart=False`."""
        for name, child in list(self._children.items()):
            exit_code = child.process.poll()
            if exit_code is None or time.time() < child.started + RESTART_DELAY_SECONDS:
                continue
            child.kill_group()
            if child.service.restart:
                logger.warning("The %s service exited with code %s; restarting.", name, exit_code)
                self.start(child.service)
            else:
                del self._children[name]
                self._report_processes()

    def stop(self, *, keep: Sequence[str] = ()) -> None:
        stopping = [self._children.pop(name) for name in list(self._children) if name not in keep]
        start_time = time.monotonic()
        for child in stopping:
            child.process.send_signal(child.service.stop_signal)
        for child in stopping:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(
                    max(0, start_time + child.service.stop_timeout - time.monotonic())
                )
            child.kill_group()

    def _report_processes(self) -> None:
        self._on_change({name: (c.process.pid, c.started) for name, c in self._children.items()})


def find_process(pid: int, start_time: float) -> psutil.Process | None:
    """Return process `pid`, or None if it has exited or `start_time` shows the pid was reused."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if abs(process.create_time() - start_time) < 5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def terminate_orphans(recorded_processes: Mapping[str, tuple[int, float]]) -> None:
    """Stop the processes that a killed supervisor left running."""
    orphans = [
        process for entry in recorded_processes.values() if (process := find_process(*entry))
    ]
    for process in orphans:
        with suppress(psutil.Error):
            process.send_signal(signal.SIGINT)
    for process in psutil.wait_procs(orphans, timeout=10)[1]:
        with suppress(psutil.Error):
            process.kill()
