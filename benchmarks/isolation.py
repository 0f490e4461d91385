"""Run a benchmark in a network namespace that has only loopback (Linux only).

The other products may send telemetry, and Phoenix listens on every interface.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from evals.judges.local.runtime.model_registry import fetch_english_models as download_models
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import supervise_instance

ISOLATED_ENV_VAR = "SLUICEWAY_BENCHMARK_IS_ISOLATED"


def reexec_in_network_namespace(module_name: str, *peers) -> None:
    """Download dependencies, then re-execute `module_name` in the namespace. Returns only there."""
    if ISOLATED_ENV_VAR in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    for name in ("DATABASE_URL", "REDIS_URL"):  # each product gets its own new databases
        os.environ.pop(name, None)
    for peer in peers:
        peer.install()
    download_models()
    with (
        tempfile.TemporaryDirectory() as directory,
        supervise_instance(DataDirectory(Path(directory))) as databases,
    ):
        databases.start_databases()
    user_options = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    command = ["unshare", "--net", *user_options, sys.executable, "-m", module_name, *sys.argv[1:]]
    os.execvpe("unshare", command, os.environ | {ISOLATED_ENV_VAR: "1"})
