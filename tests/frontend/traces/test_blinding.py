import pytest

from evals.audit.item_sampling import sample_pending_verdicts
from evals.audit.labelling import LabelSubmission, label_items
from evals.audit.models import Item, LabelSource
from evals.audit.plans import set_plan
from tests.builders import build_tool_call, store_trace


@pytest.fixture
def audited_trace(project, admin, run_judges):
    set_plan(admin, rate=1, overlap=0)
    answer = "You can return an order within 90 days."
    tools = [build_tool_call("lookup_order")]
    trace = store_trace(project, answer=answer, tools=tools, session="s", reference="30 days.")
    run_judges()
    sample_pending_verdicts(project.pk)
    return trace


def fetch_all_pages(client, trace):
    paths = (
        *("/p/support/traces/", "/p/support/traces.csv", "/p/support/session/?id=s"),
        *(f"/p/support/traces/{trace.trace_id}/{part}" for part in ("", "reading/")),
        *("/api/v1/traces", "/api/v1/trace-counts", f"/api/v1/traces/{trace.trace_id}"),
    )
    return {path: client.get(path).getvalue().decode().lower() for path in paths}


def test_verdict_is_hidden_from_expert_until_trace_is_labelled(signed_in, viewer, audited_trace):
    expert = signed_in("expert")
    diagnosis = audited_trace.assessment.diagnosis
    words = (diagnosis, diagnosis.replace("_", " "))

    for path, text in fetch_all_pages(viewer, audited_trace).items():
        assert any(word in text for word in words), path
    for path, text in fetch_all_pages(expert, audited_trace).items():
        assert not any(word in text for word in (*words, "<mark", "contradicted")), path
    for query in ("verdict=fail", f"diagnosis={diagnosis}", "score=faithfulness<0.5"):
        assert len(viewer.get(f"/api/v1/traces?{query}").json()["results"]) == 1
        assert expert.get(f"/api/v1/traces?{query}").json()["results"] == []
    assert expert.get("/p/support/traces/").context["facets"].counted == 1

    answers = [LabelSubmission(item.pk, "fail") for item in Item.objects.all()]
    label_items(expert.actor, answers, source=LabelSource.API)

    assert expert.get(f"/api/v1/traces/{audited_trace.trace_id}").json()["diagnosis"] == diagnosis
