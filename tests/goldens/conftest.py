import pytest

from tests.goldens.harness import GateHarness


@pytest.fixture
def gate(project):
    return GateHarness(project)
