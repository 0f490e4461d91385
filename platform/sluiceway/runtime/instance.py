"""Run a data directory's services, for `sluiceway up` or for the duration of another command."""

import fcntl
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from filelock import Timeout

from sluiceway.runtime import embedded_databases
from sluiceway.runtime.data_directory import DataDirectory, RunState
from sluiceway.runtime.supervisor import Supervisor, terminate_orphans
from sluiceway_sdk.errors import SluicewayError

DATABASE_SERVICES = ("postgres", "redis")
START_TIMEOUT_SECONDS = 300


class AlreadyRunning(SluicewayError):
    pass


class SupervisedInstance:
    def __init__(self, data_directory: DataDirectory) -> None:
        self.data_directory = data_directory
        self.state = self.previous_state = data_directory.read_state()
        self.supervisor = Supervisor(lambda processes: self.update_state(processes=processes))

    def update_state(self, **changes: object) -> None:
        self.state = replace(self.state, **changes)  # type: ignore[arg-type]
        # A full disk must not crash the supervisor, which would stop every service.
        with suppress(OSError):
            self.data_directory.write_state(self.state)

    def start_databases(self) -> None:
        """Start Postgres and Redis unless the environment sets their URLs. Reuse the last ports."""
        database_url = os.environ.get("DATABASE_URL") or embedded_databases.start_postgres(
            self.data_directory, self.supervisor, _choose_port(self.previous_state.database_url)
        )
        redis_url = os.environ.get("REDIS_URL") or embedded_databases.start_redis(
            self.data_directory, self.supervisor, _choose_port(self.previous_state.redis_url)
        )
        self.update_state(database_url=database_url, redis_url=redis_url)


def _choose_port(url: str) -> int:
    port = urlsplit(url).port or 0
    return embedded_databases.find_free_port(
        port if port >= embedded_databases.FIRST_UNASSIGNED_PORT else 0
    )


@contextmanager
def supervise_instance(
    data_directory: DataDirectory, *, for_a_command: bool = False
) -> Iterator[SupervisedInstance]:
    """Lock `data_directory` and yield its instance. On exit, stop all the services it started."""
    lock = data_directory.get_supervisor_lock()
    try:
        lock.acquire(timeout=0.3)
    except Timeout:
        # A script may start `up` and `key create` at once, and either may come first.
        if for_a_command or not data_directory.read_state().for_a_command:
            raise AlreadyRunning(
                f"Sluiceway is already running on {data_directory.path}."
            ) from None
        message = f"Waiting for another command to finish with {data_directory.path}"
        print(message, file=sys.stderr)
        lock.acquire(timeout=-1)
    instance = SupervisedInstance(data_directory)
    try:
        instance.update_state(ready=False, for_a_command=for_a_command)
        terminate_orphans(instance.previous_state.processes)
        instance.update_state(processes={})
        yield instance
    finally:
        instance.update_state(ready=False)
        instance.supervisor.stop(keep=DATABASE_SERVICES)
        instance.supervisor.stop()
        instance.update_state(processes={}, for_a_command=False)
        lock.release()


def get_running_state(data_directory: DataDirectory) -> RunState | None:
    """Return the state of the instance running on `data_directory`. Wait if it is starting."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while data_directory.path.exists() and time.monotonic() < deadline:
        try:
            with data_directory.get_supervisor_lock():
                return None
        except Timeout:
            if (state := data_directory.read_state()).ready:
                return state
        time.sleep(0.1)
    return None


def configure_django(data_directory: DataDirectory, state: RunState | None = None) -> None:
    """Set the environment so that this process and its children use the given instance."""
    os.environ["SLUICEWAY_DATA"] = str(data_directory.path)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sluiceway.settings")
    if state:
        os.environ.setdefault("DATABASE_URL", state.database_url)
        os.environ.setdefault("REDIS_URL", state.redis_url)


@contextmanager
def ensure_databases(data_directory: DataDirectory) -> Iterator[None]:
    """Use the configured or running databases, or start the embedded ones for this block."""
    with ExitStack() as exit_stack:
        is_configured = "DATABASE_URL" in os.environ and "REDIS_URL" in os.environ
        configure_django(
            data_directory,
            None if is_configured else _attach_or_start_databases(data_directory, exit_stack),
        )
        yield


def _attach_or_start_databases(data_directory: DataDirectory, exit_stack: ExitStack) -> RunState:
    while True:
        if get_running_state(data_directory):
            with ExitStack() as usage_lock:
                usage_lock.enter_context(data_directory.lock_database_usage(fcntl.LOCK_SH))
                if (state := data_directory.read_state()).ready:
                    if state.for_a_command:
                        exit_stack.push(usage_lock.pop_all())
                    return state
        with suppress(AlreadyRunning):
            instance = exit_stack.enter_context(
                supervise_instance(data_directory, for_a_command=True)
            )
            exit_stack.callback(_wait_for_other_commands, instance)
            instance.start_databases()
            instance.update_state(ready=True)
            return instance.state


def _wait_for_other_commands(instance: SupervisedInstance) -> None:
    """Block until the other commands that use this instance's databases have finished."""
    instance.update_state(ready=False)
    with instance.data_directory.lock_database_usage(fcntl.LOCK_EX):
        pass
