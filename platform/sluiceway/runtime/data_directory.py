"""The data directory: an instance's database files, secrets and run state."""

import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from filelock import FileLock
from platformdirs import user_data_path

from sluiceway_sdk.errors import SluicewayError


@dataclass
class RunState:
    """The current or last addresses and processes of an instance. Stored as `running.json`."""

    database_url: str = ""
    redis_url: str = ""
    url: str = ""
    grpc_address: str = ""
    ready: bool = False
    for_a_command: bool = False
    # Name -> (pid, start time). The start time detects a reused pid.
    processes: dict[str, tuple[int, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class DataDirectory:
    path: Path

    @classmethod
    def from_path(cls, path: Path | None = None) -> Self:
        configured_path = path or os.environ.get("SLUICEWAY_DATA") or user_data_path("sluiceway")
        return cls(Path(configured_path).expanduser().resolve())

    @property
    def postgres_directory(self) -> Path:
        return self.path / "postgres"

    @property
    def is_initialised(self) -> bool:
        return self.postgres_directory.exists()

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._secrets_directory.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            message = f"Cannot create the data directory {self.path}: {error.strerror}."
            raise SluicewayError(message) from error

    def get_supervisor_lock(self) -> FileLock:
        """Return the lock held by the process that supervises this directory's services."""
        self.create()
        return FileLock(self.path / "lock", timeout=0, mode=0o600)

    @contextmanager
    def lock_database_usage(self, mode: int) -> Iterator[None]:
        """Lock the databases that a command started, with the `flock` operation `mode`.

        Other commands hold LOCK_SH while they use them; the owner takes LOCK_EX before stopping.
        """
        with (self._secrets_directory / "guests").open("a") as file:
            fcntl.flock(file, mode)
            yield

    def ensure_secret(self, name: str) -> str:
        """Return a stored secret, generating it on first use."""
        file = self._secrets_directory / name
        if not file.exists():
            self.create()
            with FileLock(self._secrets_directory / "lock", mode=0o600):
                if not file.exists():
                    self.store_secret(name, secrets.token_hex(32))
        return file.read_text().strip()

    def has_secret(self, name: str) -> bool:
        return (self._secrets_directory / name).exists()

    def store_secret(self, name: str, value: str) -> None:
        _write_atomically(self._secrets_directory / name, value)

    def read_state(self) -> RunState:
        try:
            return RunState(**json.loads(self._state_file.read_text()))
        except FileNotFoundError:
            return RunState()

    def write_state(self, state: RunState) -> None:
        _write_atomically(self._state_file, json.dumps(asdict(state)))

    @property
    def _secrets_directory(self) -> Path:
        return self.path / "secrets"

    @property
    def _state_file(self) -> Path:
        return self._secrets_directory / "running.json"


def _write_atomically(file: Path, text: str) -> None:
    """Replace `file` with `text` atomically, with mode 0600."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as temp_file:
        temp_file.write(text)
        temp_file.flush()
        os.fsync(temp_file.fileno())
    Path(temp_file.name).replace(file)
