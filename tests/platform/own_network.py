"""A network namespace whose only address is its own loopback."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.instance import build_subprocess_env

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def run_in_network_namespace(module, path, stdin=""):
    """Run `python -m module path` in a new namespace. `module` must call `enable_loopback`."""
    privileges = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    result = subprocess.run(
        ["unshare", "--net", *privileges, sys.executable, "-m", module, path],
        input=stdin,
        cwd=Path(__file__).parents[2],
        env=build_subprocess_env(),
        stdout=subprocess.PIPE,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def enable_loopback():
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "this network has routes"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


if __name__ == "__main__":
    enable_loopback()
    sys.exit(pytest.main([sys.argv[1], "--timeout=0", "--tb=short", "--show-capture=no"]))
