import pytest

from evals.judges.local.runtime.model_registry import fetch_english_models
from sluiceway.runtime.embedded_databases import install_databases
from tests.platform.own_network import run_in_network_namespace


@pytest.mark.full
@pytest.mark.timeout(900)
def test_schemathesis_reaches_every_operation_and_finds_no_server_error():
    fetch_english_models()
    install_databases()
    run_in_network_namespace("tests.platform.own_network", "tests/platform/fuzzing.py")
