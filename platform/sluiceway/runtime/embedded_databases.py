"""The embedded Postgres and Redis. Both listen on loopback and require generated passwords."""

import os
import pwd
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg

from sluiceway.runtime import conda_packages
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.supervisor import Service, Supervisor, spawn_service
from sluiceway_sdk.errors import SluicewayError

POSTGRES_MAJOR = 17
LOOPBACK = "127.0.0.1"
FIRST_UNASSIGNED_PORT = 10_000
# Under root, the databases run as a uid without an account, so no other user shares their files.
SERVICE_UID = 60731
_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


def install_databases() -> Path:
    return conda_packages.install_packages(
        "stores", f"postgresql {POSTGRES_MAJOR}.*", "redis-server"
    )


def install_postgres(major: int) -> Path:
    if major == POSTGRES_MAJOR:
        return install_databases()
    return conda_packages.install_packages(f"postgres-{major}", f"postgresql {major}.*")


def find_free_port(preferred: int = 0) -> int:
    with suppress(OSError), socket.create_server((LOOPBACK, preferred)) as probe:
        return int(probe.getsockname()[1])
    return find_free_port()


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def start_postgres(data_directory: DataDirectory, supervisor: Supervisor, port: int) -> str:
    """Start Postgres, creating its cluster on first use, and return the database URL."""
    password = data_directory.ensure_secret("postgres_password")
    if not data_directory.is_initialised:
        _create_cluster(data_directory, password)
    if _is_root() and data_directory.postgres_directory.stat().st_uid != SERVICE_UID:
        _chown_recursively(data_directory.postgres_directory, SERVICE_UID)
    options = {
        "listen_addresses": LOOPBACK,
        "port": port,
        "unix_socket_directories": "",
        "shared_buffers": f"{min(psutil.virtual_memory().total // 8, 2**30) // 2**20}MB",
        "max_wal_size": "4GB",
        "max_connections": 200,
        "work_mem": "16MB",
        "random_page_cost": 1.1,
        "jit": "off",
        # A failed statement would otherwise copy trace content into the log.
        "log_min_error_statement": "panic",
        "log_error_verbosity": "terse",
    }
    supervisor.start(
        Service(
            "postgres",
            [
                install_databases() / "postgres",
                *("-D", _get_cluster_path_for_child(data_directory.postgres_directory)),
                *(f"--{name}={value}" for name, value in options.items()),
            ],
            cwd=data_directory.postgres_directory,
            env=_ENVIRONMENT,
            user=SERVICE_UID if _is_root() else None,
            log=data_directory.path / "postgres.log",
            stop_signal=signal.SIGINT,
            orphan_signal=signal.SIGINT,
            stop_timeout=60,
        )
    )
    url = f"postgresql://sluiceway:{password}@{LOOPBACK}:{port}/sluiceway"
    supervisor.wait_until_ready("postgres", lambda: _can_connect(url))
    return url


def start_redis(data_directory: DataDirectory, supervisor: Supervisor, port: int) -> str:
    """Start Redis and return its URL. Persistence is off: pending work is stored in Postgres."""
    password = data_directory.ensure_secret("redis_password")
    supervisor.start(
        Service(
            "redis",
            [install_databases() / "redis-server", "-"],
            # On standard input, because any user can read a command line.
            stdin=f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\n',
            cwd=Path("/"),
            env=_ENVIRONMENT,
            user=SERVICE_UID if _is_root() else None,
            log=data_directory.path / "redis.log",
        )
    )
    supervisor.wait_until_ready("redis", lambda: accepts_connections(port))
    return f"redis://:{password}@{LOOPBACK}:{port}/0"


def _is_root() -> bool:
    return os.geteuid() == 0


def _get_cluster_path_for_child(cluster: Path) -> Path:
    """Return a path to `cluster` that a child process running in that directory can open.

    After dropping root it may be unable to traverse the parents, but /proc/self/cwd still works.
    """
    return Path("/proc/self/cwd") if _is_root() else cluster


def _chown_recursively(cluster: Path, uid: int) -> None:
    for path in [*cluster.rglob("*"), cluster]:
        os.chown(path, uid, uid, follow_symlinks=False)


def _create_cluster(data_directory: DataDirectory, password: str) -> None:
    """Create the cluster in a temporary directory, so an interruption leaves no partial one."""
    print(
        f"Creating a new, empty database in {data_directory.path}. To use existing data, pass "
        "--data or set SLUICEWAY_DATA.",
        file=sys.stderr,
    )
    bin_directory, temp_directory = install_databases(), data_directory.path / "postgres.new"
    shutil.rmtree(temp_directory, ignore_errors=True)
    temp_directory.mkdir(mode=0o700)
    # Unlike the server, these two programs need a user that has a name.
    user = pwd.getpwnam("nobody").pw_uid if _is_root() else None
    if user is not None:
        _chown_recursively(temp_directory, user)
    log = data_directory.path / "postgres.log"

    def run_program(program: str, *arguments: str, stdin: str = "") -> None:
        argv = [str(bin_directory / program), *arguments]
        environment = _ENVIRONMENT | {"PGDATA": str(_get_cluster_path_for_child(temp_directory))}
        if spawn_service(
            Service(program, argv, temp_directory, environment, user, log, stdin)
        ).wait():
            raise SluicewayError(f"Could not create the database; see {log}.")

    locale = ("--encoding=UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
    run_program("initdb", "--username=sluiceway", "--auth=reject", "--no-instructions", *locale)
    setup = f"ALTER ROLE sluiceway PASSWORD '{password}'\nCREATE DATABASE sluiceway\n"
    run_program("postgres", "--single", "--exit_on_error=on", "postgres", stdin=setup)
    (temp_directory / "pg_hba.conf").write_text(f"host all all {LOOPBACK}/32 scram-sha-256\n")
    temp_directory.rename(data_directory.postgres_directory)


def _can_connect(database_url: str) -> bool:
    with suppress(psycopg.OperationalError), psycopg.connect(database_url):
        return True
    return False
