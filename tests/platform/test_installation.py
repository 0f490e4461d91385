"""Installation on a machine whose only Python is not the server's."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx2
import pytest

import install
from sluiceway.runtime import conda_packages
from sluiceway_sdk.client import Client
from tests.instance import Instance, build_subprocess_env, wait_until

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def test_files_agree_on_python_version():
    version = (ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert version == install.PYTHON_VERSION
    assert project["requires-python"].startswith(f">={version},<")
    assert set(re.findall(r"FROM python:([\d.]+)", (ROOT / "Dockerfile").read_text())) == {version}


def test_installer_refuses_directory_with_other_files(tmp_path):
    (tmp_path / "lib").mkdir()
    command = [sys.executable, ROOT / "install.py", "--directory", tmp_path, "sluiceway.whl"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, (tmp_path / "lib").exists()) == (1, True)
    assert "is not a virtual environment" in result.stderr


@pytest.fixture(scope="module")
def other_python():
    return conda_packages.install_packages("python3.15", "python 3.15.* *_cp315") / "python"


@pytest.fixture
def environment(tmp_path, other_python):
    """Environment variables whose PATH has Python 3.15, make, git and no other Python."""
    directory = tmp_path / "path"
    directory.mkdir()
    (directory / "python3").symlink_to(other_python)
    # Git's shell scripts need the last three.
    for name in ("git", "make", "touch", "basename", "sed", "uname"):
        (directory / name).symlink_to(shutil.which(name))
    return build_subprocess_env(PATH=str(directory), MAKEFLAGS="")


@pytest.fixture
def repository(tmp_path):
    """A git repository with the working tree's files."""
    path = tmp_path / "repository"
    git = ["git", f"--git-dir={path}/.git", "-c", "user.name=test", "-c", "user.email=test@test"]
    subprocess.run(["git", "init", "--quiet", path], check=True)
    for arguments in (["add", "--all"], ["commit", "--quiet", "--message=Test"]):
        subprocess.run([*git, f"--work-tree={ROOT}", *arguments], check=True)
    subprocess.run([*git, "reset", "--quiet", "--hard"], cwd=path, check=True)
    return path


def run_installer(directory, source, environment):
    """Pipe the installer into Python, as the README does, and return its progress output."""
    options = ["--directory", directory / "venv", "--bin-directory", directory / "bin"]
    result = subprocess.run(
        ["python3", "-", source, *options],
        input=(ROOT / "install.py").read_text(),
        cwd=directory,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.full
def test_server_refuses_other_python(other_python):
    command = [other_python, "-B", "-c", "import sluiceway"]
    result = subprocess.run(command, cwd=ROOT / "platform", capture_output=True, text=True)
    assert result.returncode == 2
    assert "needs Python 3.14, and this is 3.15" in result.stderr


@pytest.mark.full
def test_make_replaces_old_environment_with_downloaded_python(repository, environment):
    subprocess.run(["python3", "-m", "venv", ".venv"], cwd=repository, env=environment, check=True)
    command = ["make", "demo", "ARGS=--help"]
    output = subprocess.check_output(command, cwd=repository, env=environment, text=True)
    assert "Usage: sluiceway up" in output
    assert (repository / ".venv/bin/python").resolve().is_relative_to(repository)


@pytest.mark.full
def test_git_url_installs_with_python_on_path(tmp_path, repository, environment):
    Path(environment["PATH"], "python3.14").symlink_to(os.path.realpath(sys.executable))
    progress = run_installer(tmp_path, f"git+file://{repository}", environment)
    assert "Downloading Python" not in progress
    assert "--demo" in subprocess.check_output([tmp_path / "bin/sluiceway", "up", "-h"], text=True)


@pytest.mark.full
def test_wheel_runs_demo_with_downloaded_python(tmp_path, environment):
    subprocess.run([UV, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    assert "Downloading Python 3.14" in run_installer(tmp_path, wheel.name, environment)
    with Instance(tmp_path, "--demo", program=tmp_path / "bin/sluiceway") as instance:
        api = Client(instance.url, instance.create_key("Demo"))
        wait_until(lambda: api.get("failure-modes")["results"], 240)
        with httpx2.Client(follow_redirects=True) as browser:
            overview = browser.get(instance.link)
            assert "Overview" in overview.text
            for path in re.findall(r'"(/static/[^"#]+)', overview.text):
                assert browser.get(instance.url + path).status_code == 200
