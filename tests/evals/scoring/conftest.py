import pytest

from tests.judging import set_metrics_judge


@pytest.fixture
def judge(project, model):
    """A mock remote judge, set as the judge of the project's four metrics."""
    scripted = model.create_judge(project)
    set_metrics_judge(scripted)
    return scripted
