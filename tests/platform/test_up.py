"""`sluiceway up` from first start to backup. The tests share one instance and run in order."""

import os
import re
import signal
import socket
import stat
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
import psycopg
import pytest
import redis

from sluiceway.runtime.backups import read_backup_secret_key
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.embedded_databases import find_free_port, start_postgres
from sluiceway.runtime.instance import supervise_instance
from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import SluicewayError
from tests.builders import build_trace_request
from tests.instance import SLUICEWAY, Instance, build_subprocess_env, wait_until

ROOT = Path(__file__).parents[2]


def send_trace(url, key):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
    body = build_trace_request().SerializeToString()
    return httpx2.post(f"{url}/v1/traces", content=body, headers=headers, timeout=30)


def get_stats(instance, key):
    with Client(instance.url, key) as client:
        return client.get("stats")


def list_child_processes(instance):
    return psutil.Process(instance.process.pid).children(recursive=True)


def filter_alive(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


@contextmanager
def run_postgres(data_directory):
    with supervise_instance(data_directory) as instance:
        yield start_postgres(data_directory, instance.supervisor, find_free_port())


def dump_data_directory(data_directory):
    with run_postgres(data_directory) as url:
        return dump_database(url)


def dump_database(url):
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            table: connection.execute(f'SELECT t::text FROM "{table}" t ORDER BY 1').fetchall()
            for (table,) in tables.fetchall()
        }


def run_failing_command(tmp_path, *arguments, **environment):
    result = subprocess.run(
        [SLUICEWAY, *arguments, "--data", tmp_path / "data"],
        env=build_subprocess_env(**environment),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("up")) as running_instance:
        running_instance.api_key = running_instance.create_key("Support")
        assert send_trace(running_instance.url, running_instance.api_key).status_code == 200
        yield running_instance


def test_up_listens_on_loopback_only(up):
    listening = [
        connection.laddr.ip
        for process in list_child_processes(up)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}


def test_databases_are_inaccessible_to_other_local_users(up):
    status = up.get_status()
    postgres, cache = (urlsplit(status[name]) for name in ("database_url", "redis_url"))
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(host="127.0.0.1", port=postgres.port, user="sluiceway", password="guess")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", cache.port).ping()
    assert stat.S_IMODE(up.data.stat().st_mode) == 0o700
    command_lines = " ".join(
        word for process in list_child_processes(up) for word in process.cmdline()
    )
    assert postgres.password not in command_lines
    assert cache.password not in command_lines


def test_second_up_is_rejected(up):
    assert "already running" in run_failing_command(up.directory, "up", "--port=0")


def test_manage_py_uses_the_running_instance(up):
    script = "print(Project.objects.filter(name='Support').count())"
    command = [sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", script]
    assert subprocess.check_output(command, env=up.env, text=True) == "1\n"


def test_database_outage_returns_503_and_recovers(up):
    postgres, status_codes = up.get_status()["pids"]["postgres"][0], []

    def check_recovered():
        status_codes.append(httpx2.get(f"{up.url}/healthz", timeout=30).status_code)
        return 503 in status_codes and status_codes[-1] == 200

    # Paused, the supervisor can't restart Postgres before the outage has been seen.
    up.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(postgres, signal.SIGINT)
        wait_until(lambda: check_recovered() or 503 in status_codes)
        assert send_trace(up.url, up.api_key).status_code == 503
    finally:
        up.process.send_signal(signal.SIGCONT)
    wait_until(check_recovered)
    assert set(status_codes) <= {200, 503}
    assert send_trace(up.url, up.api_key).status_code == 200
    wait_until(lambda: get_stats(up, up.api_key)["pending_evaluations"] == 0)


def test_restart_after_sigkill_keeps_data_and_leaves_no_orphans(up):
    before = list_child_processes(up)
    up.process.kill()
    up.process.wait()
    up.start()
    assert filter_alive(before) == []
    assert get_stats(up, up.api_key)["traces"] == 2


def test_sigint_stops_all_processes(up):
    before = list_child_processes(up)
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(60) == 0
    assert filter_alive(before) == []
    assert not re.search("(?i)shutdown|deprecat", up.log.read_text())


def test_restore_reproduces_backed_up_rows(up, tmp_path):
    up.stop()
    up.run("backup", "stopped.zip")
    assert stat.S_IMODE((up.directory / "stopped.zip").stat().st_mode) == 0o600
    up.run("restore", "stopped.zip", "--data", tmp_path / "data")
    directories = [DataDirectory(up.data), DataDirectory(tmp_path / "data")]
    assert dump_data_directory(directories[0]) == dump_data_directory(directories[1])
    assert dump_data_directory(directories[1])["evals_score"]
    assert directories[0].ensure_secret("secret_key") == directories[1].ensure_secret("secret_key")
    assert "already holds data" in run_failing_command(
        tmp_path, "restore", up.directory / "stopped.zip"
    )


def test_restore_supports_external_postgres(up, tmp_path):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as server:
        server.execute("CREATE ROLE tenant LOGIN PASSWORD 'p@ss word'")
        server.execute("CREATE DATABASE moved OWNER tenant")
        url = f"postgresql://tenant:p%40ss%20word@127.0.0.1:{server.info.port}/moved"
    database_env = {"DATABASE_URL": url, "REDIS_URL": os.environ["REDIS_URL"]}
    backup, existing_directory = up.directory / "stopped.zip", DataDirectory(tmp_path / "data")
    key = existing_directory.ensure_secret("secret_key")
    assert "another instance" in run_failing_command(tmp_path, "restore", backup, **database_env)
    assert existing_directory.ensure_secret("secret_key") == key
    command = [SLUICEWAY, "restore", backup, "--data", tmp_path / "new"]
    subprocess.run(command, env=build_subprocess_env(**database_env), check=True)
    assert dump_database(url) == dump_data_directory(DataDirectory(up.data))


def test_commands_and_up_can_start_concurrently(up):
    up.stop()
    command = [SLUICEWAY, "key", "create", "--project=Support"]
    commands = [subprocess.Popen(command, env=up.env, stdout=subprocess.DEVNULL) for _ in "ab"]
    wait_until(lambda: DataDirectory(up.data).read_state().for_a_command)
    # With a public URL, the address that it listens on must still pass its own health check.
    up.options, up.env = ["--host=127.0.0.2"], up.env | {"SLUICEWAY_PUBLIC_URL": "http://box.test"}
    up.start()
    assert [process.wait() for process in commands] == [0, 0]


def test_up_rejects_data_from_newer_release(up):
    up.stop()
    with run_postgres(DataDirectory(up.data)) as url, psycopg.connect(url) as connection:
        connection.execute(
            "INSERT INTO django_migrations VALUES (9999, 'traces', '9999_future', now())"
        )
    assert "newer Sluiceway" in run_failing_command(up.directory, "up", "--port=0")


def test_restore_rejects_truncated_backup(tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 and no more")
    assert "not a Sluiceway backup" in run_failing_command(
        tmp_path, "restore", tmp_path / "cut.zip"
    )
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    "members",
    [
        {"manifest.json": '{"format": 1, "secret_key": "k"}'},
        {"manifest.json": '{"format": 1, "secret_key": null}', "database.dump": ""},
        {"manifest.json": '{"format": "one", "secret_key": "k"}', "database.dump": ""},
        {"manifest.json": "[]", "database.dump": ""},
    ],
)
def test_backup_with_invalid_members_is_rejected(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "repacked.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(SluicewayError, match=r"damaged|not a Sluiceway backup"):
        read_backup_secret_key(tmp_path / "repacked.zip")


def test_backup_bit_flip_is_rejected_or_harmless(tmp_path):
    file = tmp_path / "backup.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", '{"format": 1, "secret_key": "key"}')
        archive.writestr("database.dump", "rows")
    original = file.read_bytes()
    for offset, bit in product(range(len(original)), (1, 8, 128)):
        file.write_bytes(
            original[:offset] + bytes([original[offset] ^ bit]) + original[offset + 1 :]
        )
        with suppress(SluicewayError):
            assert read_backup_secret_key(file) == "key"


def test_up_reports_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} is already in use" in run_failing_command(
            tmp_path, "up", f"--port={port}"
        )


def test_up_reports_failed_download(tmp_path):
    (tmp_path / "empty-channel").mkdir()
    line = run_failing_command(
        tmp_path,
        *("up", "--port=0"),
        SLUICEWAY_CACHE=str(tmp_path / "cache"),
        SLUICEWAY_CONDA_CHANNEL=(tmp_path / "empty-channel").as_uri(),
    )
    assert "Could not install postgresql" in line
