"""A pytest plugin that runs a real Postgres and Redis for the test session."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import ensure_databases

DOWNLOAD_SETTINGS = {"SLUICEWAY_CACHE", "SLUICEWAY_CONDA_CHANNEL", "SLUICEWAY_MODELS"}


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config):
    """Start the databases before pytest-django reads the settings, once per xdist worker."""
    for name in os.environ.keys() - DOWNLOAD_SETTINGS:
        if name.startswith(("SLUICEWAY_", "OTEL_", "DATABASE_URL", "REDIS_URL")):
            del os.environ[name]
    cleanup = ExitStack()
    early_config.add_cleanup(cleanup.close)
    data_directory = Path(
        cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sluiceway-tests-"))
    )
    cleanup.enter_context(ensure_databases(DataDirectory(data_directory)))
    return (yield)
