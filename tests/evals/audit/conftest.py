import pytest

from tests.evals.audit.scenario import AuditScenario, build_keyword_judge_response
from tests.scripted_model import ScriptedModel


@pytest.fixture
def scenario(project):
    with ScriptedModel(build_keyword_judge_response) as model:
        yield AuditScenario(project, model)
