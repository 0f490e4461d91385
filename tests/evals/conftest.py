import pytest

from evals.scoring.remote import dispatcher
from tests.scripted_model import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    """A mock judge server that passes everything until the test sets `model.script`."""
    monkeypatch.setattr(dispatcher, "INITIAL_BACKOFF_SECONDS", 0.001)
    with ScriptedModel() as server:
        yield server
