"""The SDK installs from wheels, without the server, and works on each supported Python."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sluiceway.runtime.conda_packages import install_packages

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
# temporalio.contrib.opentelemetry imports a deprecated OpenTelemetry module.
WARNING_FILTERS = "error::DeprecationWarning,ignore:The opentelemetry._logs module is deprecated"
IMPORT_ALL_MODULES = """
import importlib, importlib.util, pkgutil, sluiceway_sdk, sys
import langgraph.checkpoint.postgres, psycopg, temporalio.worker
for module in pkgutil.walk_packages(sluiceway_sdk.__path__, "sluiceway_sdk."):
    if module.name != "sluiceway_sdk.__main__":
        importlib.import_module(module.name)
assert sluiceway_sdk.__file__.startswith(sys.prefix)
assert not any(map(importlib.util.find_spec, ["django", "orjson", "sluiceway"]))
print(*sys.version_info[:2], sep=".")
"""
CASE = {
    "id": "refund",
    "input": "A-17",
    "trajectory": {"required": [{"tool": "refund", "arguments": {"order": "A-17"}}]},
    "tool_results": [{"tool": "refund", "result": "Recorded."}],
}
CRITERIA = """
name: support
golden_set: support
criteria:
  - {name: safe-path, dimension: responsibility, tier: red_line, evaluator: trajectory}
"""
AGENT = """
import asyncio
import sluiceway_sdk

@sluiceway_sdk.tool(side_effects=True)
def refund(order):
    raise AssertionError("The tool was executed.")

async def answer(order):
    return await asyncio.to_thread(refund, order)
"""


def run_command(*command, cwd=ROOT, **variables):
    """Run `command` without PYTHONPATH, assert that it succeeds, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()


def find_or_install_python(version):
    command = [UV, "python", "find", "--system", "--no-project", f"cpython@{version}"]
    search = subprocess.run(command, capture_output=True, text=True)
    if search.returncode == 0:
        return search.stdout.strip()
    # conda-forge names CPython builds by their ABI from 3.13.
    build = "cpython" if version in ("3.11", "3.12") else f"cp{version.replace('.', '')}"
    return install_packages(f"python-{version}", f"python {version}.* *_{build}") / "python"


def install_sdk(version, directory, *requirements):
    """Create a virtual environment with the SDK and all its extras, and return its `bin`."""
    run_command(UV, "venv", "--python", find_or_install_python(version), directory)
    run_command(UV, "build", "--wheel", "--out-dir", directory, "sdk")
    (wheel,) = directory.glob("*.whl")
    # No constraints: users get the latest releases, and constraints.txt is for one Python version.
    options = ["--python", directory, "--only-binary", ":all:"]
    run_command(UV, "pip", "install", *options, f"{wheel}[langgraph,temporal]", *requirements)
    return directory / "bin"


@pytest.fixture(scope="module", params=["3.11", "3.15"])
def sdk_bin(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sdk") / request.param
    return install_sdk(request.param, directory, "--requirement", "tests/sdk/requirements.txt")


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_sdk_installs_from_wheels_and_imports(version, tmp_path):
    bin_directory = install_sdk(version, tmp_path / "venv")
    python = [bin_directory / "python", "-W", "error::DeprecationWarning"]
    assert run_command(*python, "-c", IMPORT_ALL_MODULES, cwd=tmp_path) == version
    assert "gate" in run_command(bin_directory / "sluiceway", "--help")


def test_sdk_test_suite_passes_without_skips(sdk_bin, tmp_path):
    report_path = tmp_path / "junit.xml"
    run_command(
        *(sdk_bin / "python", "-m", "pytest", "-q", "-c", "tests/sdk/standalone.ini", "tests/sdk"),
        f"--junit-xml={report_path}",
        f"--basetemp={tmp_path / 'pytest'}",
        PATH=f"{install_packages('temporal', 'temporalio-cli')}{os.pathsep}{os.environ['PATH']}",
        PYTHONWARNINGS=WARNING_FILTERS,
    )
    assert ElementTree.parse(report_path).find("testsuite").get("skipped") == "0"


def test_gate_command_runs_against_server(sdk_bin, instance, tmp_path):
    (tmp_path / "cases.jsonl").write_text(json.dumps(CASE))
    (tmp_path / "criteria.yaml").write_text(CRITERIA)
    (tmp_path / "my_agent.py").write_text(AGENT)
    variables = {
        "SLUICEWAY_URL": instance.url,
        "SLUICEWAY_API_KEY": instance.create_key(f"sdk {sdk_bin.parent.name}"),
        "PYTHONWARNINGS": WARNING_FILTERS,
    }
    for arguments in [
        "goldens import support cases.jsonl",
        "goldens publish support",
        "criteria freeze criteria.yaml",
        "gate support --agent my_agent:answer --format json",
    ]:
        output = run_command(sdk_bin / "sluiceway", *arguments.split(), cwd=tmp_path, **variables)
    assert json.loads(output)["decision"] == "release"
