import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from evals.scoring.models import Judge
from sluiceway.common.encryption import check_secret_key
from sluiceway.runtime.environment import check_environment
from sluiceway_sdk.errors import SluicewayError
from tests.instance import build_subprocess_env


def test_no_migration_is_missing(db):
    call_command("makemigrations", check=True, dry_run=True)


def test_database_connection_times_out_within_one_minute(db):
    with socket.socket(fileno=os.dup(connection.connection.fileno())) as database_socket:
        assert database_socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30
        assert database_socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 60_000


def test_secret_key_is_generated_and_debug_is_off(tmp_path):
    script = "from sluiceway.settings import *; print(DEBUG, SECRET_KEY)"
    environment = build_subprocess_env(SLUICEWAY_DATA=str(tmp_path))
    debug, key = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert debug == b"False"
    assert len(key) == 64
    assert key.decode() != settings.SECRET_KEY


def test_deployment_checks_pass_behind_tls_proxy(tmp_path):
    manage = Path(__file__).parents[2] / "manage.py"
    environment = build_subprocess_env(
        SLUICEWAY_DATA=str(tmp_path), SLUICEWAY_PUBLIC_URL="https://sluiceway.example.com"
    )
    command = [sys.executable, manage, "check", "--deploy", "--fail-level=WARNING"]
    assert "no issues" in subprocess.check_output(command, env=environment, text=True)


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("SLUICEWAY_PUBLIC_URL", "sluiceway.example.com", "SLUICEWAY_PUBLIC_URL"),
        ("SLUICEWAY_PUBLIC_URL", "https://example.com/sluiceway", "no path"),
        ("SLUICEWAY_LOG_FORMAT", "logfmt", "text or json"),
        ("SLUICEWAY_SECRET_KEY", "hunter2", "32 characters"),
        ("SLUICEWAY_OIDC_URL", "https://example.com", "SLUICEWAY_OIDC_CLIENT_ID"),
        ("SLUICEWAY_ALLOWED_HOSTS", "a.example.com;b.example.com", "commas"),
        ("SLUICEWAY_ALLOWED_HOSTS", "https://example.com", "no scheme"),
        ("SLUICEWAY_OIDC_TRUST_EMAIL", '"true"', "true or false"),
        ("REDIS_URL", "redis://:hunter2/x@example.com:6379/0", "%2F"),
        ("DATABASE_URL", "postgresql://user:hunter2#x@example.com/traces", "%23"),
        ("DATABASE_URL", "mysql://user:hunter2@example.com/traces", "postgresql://"),
    ],
)
def test_invalid_variable_raises_without_revealing_value(
    monkeypatch, name, value, expected_message
):
    monkeypatch.setenv(name, value)
    with pytest.raises(SluicewayError, match=expected_message) as error:
        check_environment()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("netloc", ["", "user:p%2Fw@one:5432,two:5432", "[::1]:5432"])
def test_database_url_accepts_every_host_form(monkeypatch, netloc):
    monkeypatch.setenv("DATABASE_URL", url := f"postgresql://{netloc}/traces")
    check_environment()
    assert os.environ["DATABASE_URL"] == url


def test_empty_variable_is_unset(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "")
    check_environment()
    assert "DATABASE_URL" not in os.environ


@pytest.mark.parametrize("suffix", ["\n", "\r", " "])
def test_variable_whitespace_is_stripped(monkeypatch, suffix):
    monkeypatch.setenv("SLUICEWAY_SECRET_KEY", "k" * 32 + suffix)
    check_environment()
    assert os.environ["SLUICEWAY_SECRET_KEY"] == "k" * 32


def test_secret_may_start_with_dollar_sign(tmp_path):
    secret = "$" + "k" * 32
    names = ("SECRET_KEY", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET")
    environment = build_subprocess_env(
        SLUICEWAY_DATA=str(tmp_path),
        SLUICEWAY_OIDC_URL="https://example.com",
        **{f"SLUICEWAY_{name}": secret for name in names},
    )
    script = "from sluiceway.settings import *; print(SECRET_KEY, SOCIALACCOUNT_PROVIDERS)"
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.count(secret) == len(names)


def test_check_secret_key_rejects_key_that_cannot_decrypt(project, settings):
    check_secret_key()
    Judge.objects.create(project=project, name="mini", model="m", api_key="made-up")
    check_secret_key()
    settings.SECRET_KEY = "another instance's"
    with pytest.raises(SluicewayError, match="not the secret key"):
        check_secret_key()
