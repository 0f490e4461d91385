import json
import shutil
import subprocess
from pathlib import Path

import pytest

from evals.judges.local.runtime.model_registry import fetch_english_models
from sluiceway.runtime import conda_packages
from tests.platform.own_network import run_in_network_namespace

pytestmark = pytest.mark.full

ROOT = Path(__file__).parents[2]
PUBLIC_URL = "https://sluiceway.example.com"


def run_compose_config(directory):
    shutil.copy(ROOT / "docker-compose.yml", directory)
    prefix = conda_packages.install_packages("compose", "docker-compose").parent
    program = next(path for path in prefix.rglob("docker-compose") if path.is_file())
    command = [program, "config", "--format=json"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_compose_has_no_default_secrets(tmp_path):
    result = run_compose_config(tmp_path)
    assert result.returncode
    assert "_PASSWORD" in result.stderr


def test_compose_services_run_with_their_configured_commands(tmp_path):
    (tmp_path / ".env").write_text(
        f"POSTGRES_PASSWORD=first\nREDIS_PASSWORD=second\nSLUICEWAY_PUBLIC_URL={PUBLIC_URL}\n"
    )
    services = json.loads(run_compose_config(tmp_path).stdout)["services"]
    assert {
        port["host_ip"] for service in services.values() for port in service.get("ports", [])
    } == {"127.0.0.1"}
    fetch_english_models()
    stack = "tests.platform.compose_stack"
    report = json.loads(run_in_network_namespace(stack, tmp_path, json.dumps(services)))
    assert report["diagnosis"] == "healthy"
    assert report["http_redirect_url"] == f"{PUBLIC_URL}/projects/"
    assert report["cookies"]
    assert all("Secure" in cookie for cookie in report["cookies"])
