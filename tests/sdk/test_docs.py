"""The Python snippets in the SDK and guard guides run unmodified."""

import re
from pathlib import Path

import openai

from tests import scripted_model
from tests.sdk import crash_harness

GUIDES = Path(__file__).parents[2] / "docs/guides"


def run_snippets(page, **namespace):
    """Execute `page`'s snippets in order. `namespace` has the names that they do not define."""
    text = (GUIDES / page).read_text(encoding="utf-8")
    for snippet in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(snippet, page, "exec"), namespace)
    return namespace


def test_sdk_guide_sends_session_and_passages(spans, monkeypatch):
    monkeypatch.delenv("SLUICEWAY_URL", raising=False)  # so that init() installs no exporter
    run_snippets("trace-with-the-sdk.md")
    assert spans.get_values("session.id") == ["chat-1", "chat-1"]
    answer = spans.get_by_name("support").attributes["output.value"]
    assert spans.get_values("retrieval.documents.0.document.content") == [answer]


def test_step_guide_retries_with_the_rejection_reason():
    def ask_model(text, correction):
        return {"lines": [400, 500], "total": 900 if correction else 800}

    namespace = run_snippets("verify-steps.md", ask_model=ask_model)
    assert namespace["state"]["invoice"]["total"] == 900


def test_gateway_guide_pays_once_when_run_twice(agent_database, monkeypatch):
    monkeypatch.setenv("AGENT_DATABASE_URL", agent_database)
    with crash_harness.start_bank(False) as bank:
        for _ in range(2):
            namespace = run_snippets("run-side-effects-once.md", BANK=bank.url)
    assert [namespace["payment"]] == [payment["payment_id"] for payment in bank.payments]


def test_router_guide_falls_back_to_the_larger_model():
    def build_completion(request):
        probability = 0.3 if request.body["model"] == "small-model" else 0.95
        return scripted_model.ScriptedCompletion("Paris", [("Paris", {"Paris": probability})])

    with scripted_model.ScriptedModel(build_completion) as model:
        client = openai.OpenAI(base_url=model.url, api_key="unused")
        namespace = run_snippets("fall-back-to-a-larger-model.md", client=client)
    assert namespace["reply"].model == "large-model"
