#!/usr/bin/env python3
"""Install Sluiceway in a virtual environment of its own, on the Python that the server needs.

This file needs no clone and only the standard library of Python 3.11 or newer. If the machine
lacks the server's Python, it is downloaded from conda-forge into the environment's directory.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHON_VERSION = "3.14"
CONDA_SPEC = f"python {PYTHON_VERSION}.* *_cp{PYTHON_VERSION.replace('.', '')}"
INTERPRETER_DIRECTORY = "interpreter"

# onnxruntime and other dependencies have no wheels for free-threaded builds.
PROBE_SCRIPT = f"""
import ensurepip, sys, sysconfig
assert sysconfig.get_python_version() == {PYTHON_VERSION!r}
assert sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
print(sys._base_executable)
"""

DOWNLOAD_SCRIPT = """
import asyncio, sys, rattler

async def download(channel, spec, prefix, cache):
    gateway = rattler.Gateway(cache_dir=f"{cache}/index", show_progress=True)
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], [spec], gateway, virtual_packages=virtual_packages)
    await rattler.install(records, prefix, cache_dir=f"{cache}/packages", show_progress=True)

try:
    asyncio.run(download(*sys.argv[1:]))
except Exception as error:
    sys.exit(" ".join(str(error).split()))
"""


def run_step(description: str, *command: str | Path) -> None:
    """Print `description` and run `command`. If it fails, exit with a one-line error."""
    print(description, file=sys.stderr, flush=True)
    if exit_code := subprocess.call(command, stdin=subprocess.DEVNULL):
        sys.exit(f"Error: this step exited with code {exit_code}: {description}")


def install_with_pip(directory: Path, requirement: str) -> None:
    pip = (directory / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check")
    run_step(f"Installing {requirement}", *pip, "install", "--upgrade", requirement)


def probe_interpreter(command: str | Path) -> str | None:
    """Return the real executable behind `command` if it is the server's Python, or else None."""
    if not shutil.which(command):
        return None
    # A pyenv shim runs only a version that is selected.
    environment = os.environ | {"PYENV_VERSION": PYTHON_VERSION}
    result = subprocess.run(
        [command, "-I", "-c", PROBE_SCRIPT], env=environment, capture_output=True, text=True
    )
    return result.stdout.strip() if result.returncode == 0 else None


def find_interpreter() -> str | None:
    on_path = [Path(directory, f"python{PYTHON_VERSION}") for directory in os.get_exec_path()]
    candidates: list[str | Path] = [sys.executable, *on_path]
    return next(filter(None, map(probe_interpreter, candidates)), None)


def download_interpreter(prefix: Path) -> Path:
    channel = os.environ.get("SLUICEWAY_CONDA_CHANNEL") or "conda-forge"
    with tempfile.TemporaryDirectory(prefix="sluiceway-install-") as name:
        scratch = Path(name)
        run_step(
            f"Python {PYTHON_VERSION} was not found, so it will be downloaded",
            *(sys.executable, "-m", "venv", scratch),
        )
        install_with_pip(scratch, "py-rattler")
        run_step(
            f"Downloading Python {PYTHON_VERSION} from {channel}",
            *(scratch / "bin/python", "-I", "-c", DOWNLOAD_SCRIPT),
            *(channel, CONDA_SPEC, prefix, scratch / "cache"),
        )
    return prefix / "bin/python"


def create_environment(directory: Path) -> None:
    """Make `directory` a virtual environment with uv. One on another Python is replaced."""
    if not probe_interpreter(directory / "bin/python"):
        contents = {path.name for path in directory.glob("*")} - {INTERPRETER_DIRECTORY}
        if contents and "pyvenv.cfg" not in contents:
            sys.exit(f"Error: {directory} is not empty and is not a virtual environment.")
        # Anything else in the directory is the user's.
        for name in ("bin", "include", "lib", INTERPRETER_DIRECTORY):
            shutil.rmtree(directory / name, ignore_errors=True)
        python = find_interpreter() or download_interpreter(directory / INTERPRETER_DIRECTORY)
        run_step(f"Creating {directory} with {python}", python, "-m", "venv", directory)
    install_with_pip(directory, "uv")


def install_server(directory: Path, source: str, bin_directory: Path) -> None:
    uv = (directory / "bin/uv", "pip", "install", "--python", directory / "bin/python")
    options = ("--compile-bytecode", "--upgrade", "--reinstall-package=sluiceway")
    run_step("Installing Sluiceway", *uv, *options, source)
    link = bin_directory / "sluiceway"
    bin_directory.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(directory / "bin/sluiceway")
    command = link.name if shutil.which(link.name) == str(link) else link
    print(f"Sluiceway is installed. Start it with: {command} up")


def main() -> None:
    parser = argparse.ArgumentParser(prog="install.py", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("source", nargs="?", help="git+URL, a wheel, or a clone's directory")
    source.add_argument(
        "--environment-only", action="store_true", help="create the environment, and stop"
    )
    for option, default, purpose in [
        ("--directory", "~/.local/lib/sluiceway", "the virtual environment"),
        ("--bin-directory", "~/.local/bin", "where the sluiceway command is linked"),
    ]:
        parser.add_argument(
            option,
            default=default,
            type=lambda text: Path(text).expanduser().absolute(),
            help=f"{purpose} (default: %(default)s)",
        )
    arguments = parser.parse_args()
    try:
        create_environment(arguments.directory)
        if arguments.source:
            install_server(arguments.directory, arguments.source, arguments.bin_directory)
    except OSError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
