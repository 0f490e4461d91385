"""Tests of the judge, evaluator, backfill and cost API."""

import pytest
from django.db import DatabaseError, transaction

from evals.scoring.models import Evaluator, EvaluatorVersion, Judge, Score
from evals.trends import cost_report
from evals.trends.aggregation import aggregate_pending_batch
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Change, User
from tests.builders import build_trace_request, store_trace, store_traces
from tests.judging import drain_scoring_queue
from tests.scripted_model import (
    ScriptedFailure,
    build_passing_judge_response,
    build_score_completion,
)

TONE_EVALUATOR = {"kind": "g_eval", "judge": "scripted", "config": {"criteria": "It is polite."}}


@pytest.fixture
def judge(project, model):
    return model.create_judge(project)


@pytest.fixture
def instance_admin(project, signed_in):
    user = User.objects.create_superuser("owner@example.com")
    return signed_in(Actor.for_user(user, project.slug))


def post_judge(client, model, **fields):
    body = {"name": "own", "base_url": model.url, "model": "m", "allow_private": True} | fields
    return client.post("/api/v1/judges", body, content_type="application/json")


def test_new_project_has_default_evaluators(api):
    evaluators = {item["name"]: item for item in api.get("/api/v1/evaluators").json()["results"]}
    assert evaluators.keys() == {
        *("context_recall", "faithfulness", "correctness", "response_relevance", "goal_success"),
        *("tool_errors", "repetition", "leaks", "side_effects", "latency_ms", "tokens", "cost_usd"),
    }
    assert len({item["dimension"] for item in evaluators.values()}) == 5
    assert (
        evaluators["faithfulness"]["version"]["judge"],
        evaluators["leaks"]["version"]["judge"],
    ) == (
        "local",
        None,
    )


def test_evaluator_kinds_include_config_schema(api):
    kinds = {item["name"]: item for item in api.get("/api/v1/evaluator-kinds").json()["results"]}
    assert kinds["g_eval"]["config_schema"]["required"] == ["criteria"]


def test_private_judge_address_requires_instance_admin(api, signed_in, instance_admin, model):
    for client in (api, signed_in("admin")):
        assert "instance admin" in post_judge(client, model).json()["detail"]
    assert (
        "private network" in post_judge(instance_admin, model, allow_private=False).json()["detail"]
    )
    assert post_judge(instance_admin, model).status_code == 201
    assert model.requests == []


def test_api_key_is_never_exposed_and_base_url_is_immutable(instance_admin, api, model):
    created = post_judge(instance_admin, model, api_key="sk-made-up").json()
    path = f"/api/v1/judges/{created['id']}"
    assert api.patch(path, {"api_key": "sk-made-up-2"}).json()["has_key"]
    assert api.patch(path, {"base_url": model.url + "2"}).status_code == 400
    exposed = [api.get("/api/v1/judges").json(), list(Change.objects.values())]
    assert "made-up" not in str(exposed)


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "not an address"},
        {"base_url": "http://127.0.0.1:99999/v1"},
        {"name": "local"},
        {"concurrency": 0},
        {"timeout_seconds": "nan"},
        {"input_price": 1},
        {"api_key": "ключ"},
    ],
)
def test_create_judge_rejects_invalid_fields(instance_admin, model, fields):
    assert post_judge(instance_admin, model, **fields).status_code in (400, 409)
    assert Judge.objects.count() == 1


def test_judge_test_reports_endpoint_capabilities(api, judge, model):
    path = f"/api/v1/judges/{judge.pk}/test"
    model.script = lambda request: {"answer": "ready"}
    response = api.post(path).json()
    assert (response["works"], response["logprobs"], response["structured_output"]) == (
        True,
        False,
        True,
    )
    model.script = lambda request: ScriptedFailure(401)
    assert "API key" in api.post(path).json()["message"]


def test_delete_judge_conflicts_if_judge_was_used(api, project, judge, model):
    unused = model.create_judge(project, "spare")
    assert api.post(f"/api/v1/judges/{judge.pk}/use", {"strong": True}).status_code == 204
    assert api.delete(f"/api/v1/judges/{judge.pk}").status_code == 409
    assert api.delete(f"/api/v1/judges/{unused.pk}").status_code == 204


def test_only_versioned_fields_create_new_version(api):
    path = "/api/v1/evaluators/faithfulness"
    changes = [{"sample_rate": 0.5}, {"threshold": 0.7}, {"threshold": 0.7, "enabled": False}]
    assert [api.patch(path, change).json()["version"]["number"] for change in changes] == [1, 2, 2]
    assert [v["threshold"] for v in api.get(f"{path}/versions").json()["results"]] == [0.7, 0.5]


def test_database_rejects_update_of_evaluator_version(project):
    with pytest.raises(DatabaseError, match="immutable"), transaction.atomic():
        EvaluatorVersion.objects.update(threshold=0)


def test_threshold_is_remembered_per_judge(api, judge):
    changes = [{"threshold": 0.6}, {"judge": "scripted"}, {"threshold": 1}, {"judge": "local"}]
    changes.append({"strong_judge": "scripted"})
    versions = [
        api.patch("/api/v1/evaluators/faithfulness", change).json()["version"] for change in changes
    ]
    assert [version["threshold"] for version in versions] == [0.6, 0.9, 1, 0.6, 0.6]
    assert versions[-1]["strong_threshold"] == 1


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("faithfulness", {"threshold": 2, "sample_rate": 0.5}),
        ("faithfulness", {"sample_rate": 0}),
        ("faithfulness", {"treshold": 0.4}),
        ("faithfulness", {"filter": {"colour": ["red"]}}),
        ("faithfulness", {"filter": {"agent": [1]}}),
        ("faithfulness", {"judge": "theirs"}),
        ("faithfulness", {"strong_judge": "local"}),
        ("leaks", {"judge": "local"}),
        ("leaks", {"sample_rate": 0.5}),
    ],
)
def test_invalid_evaluator_update_changes_nothing(api, other_project, model, name, change):
    model.create_judge(other_project, "theirs")
    before = api.get(f"/api/v1/evaluators/{name}").json()
    assert api.patch(f"/api/v1/evaluators/{name}", change).status_code == 400
    assert api.get(f"/api/v1/evaluators/{name}").json() == before


def test_preview_saves_nothing_and_create_reuses_its_steps(api, project, judge):
    assert "No trace" in api.post("/api/v1/evaluator-trials", TONE_EVALUATOR).json()["detail"]
    trace = store_trace(project)
    preview = api.post("/api/v1/evaluator-trials", TONE_EVALUATOR).json()
    assert [(item["trace_id"], item["value"]) for item in preview["results"]] == [
        (trace.trace_id, 5)
    ]
    assert not Score.objects.exists()
    assert not Evaluator.objects.filter(name="tone").exists()
    saved = api.post("/api/v1/evaluators", TONE_EVALUATOR | {"name": "tone"})
    assert saved.json()["version"]["config"] == preview["config"]
    assert api.post("/api/v1/evaluators", TONE_EVALUATOR | {"name": "tone"}).status_code == 409


def test_changing_criteria_regenerates_steps(api, judge, model):
    config = api.post("/api/v1/evaluators", TONE_EVALUATOR | {"name": "tone"}).json()["version"][
        "config"
    ]
    model.script = lambda request: {"steps": ["Count the words."]}
    changed = api.patch("/api/v1/evaluators/tone", {"config": config | {"criteria": "Brief."}})
    assert changed.json()["version"]["config"]["steps"] == ["Count the words."]


def test_budget_requires_prices_for_all_judges(api, project, model):
    unpriced = model.create_judge(project, input_price=None, output_price=None)
    limits = {"daily_budget_usd": 5}
    assert "unknown" in api.patch("/api/v1/judging/limits", limits).json()["detail"]
    api.patch(f"/api/v1/judges/{unpriced.pk}", {"input_price": 0, "output_price": 0})
    assert api.patch("/api/v1/judging/limits", limits).json()["daily_budget_usd"] == 5


def test_cost_report_gives_advice_per_agent(api, project, judge, model):
    for metric in ("context_recall", "faithfulness", "correctness", "response_relevance"):
        api.patch(f"/api/v1/evaluators/{metric}", {"enabled": False})
    api.post("/api/v1/evaluators", TONE_EVALUATOR | {"name": "tone"})
    api.patch("/api/v1/judging/limits", {"failure_cost_usd": 0.0005})
    model.script = lambda request: (
        build_score_completion(1)
        if "Go away" in request.judge_input["answer"]
        else build_passing_judge_response(request)
    )
    requests = [build_trace_request(answer=f"Go away, {n}.", agent="rude") for n in range(3)]
    requests += [build_trace_request(answer=f"Gladly, {n}.", agent="kind") for n in range(10)]
    store_traces(project, requests)
    drain_scoring_queue()
    aggregate_pending_batch(project.pk)
    report = api.get("/api/v1/judging/cost").json()
    assert report["evaluation_usd"] == pytest.approx(14 * 0.0002)
    assert report["agent_usd"] == pytest.approx(13 * 0.000084)
    advice = {row["agent"]: (row["failures"], row["advice"]) for row in report["worth"]}
    assert advice == {"rude": (3, "pays"), "kind": (0, "costs more")}


def test_cost_report_excludes_failures_found_by_free_versions(api, project, judge):
    for metric in ("context_recall", "correctness", "response_relevance"):
        api.patch(f"/api/v1/evaluators/{metric}", {"enabled": False})
    store_trace(project, passages=[""])  # A precondition fails it, so no model is loaded.
    drain_scoring_queue()
    assert Score.objects.get(evaluator__name="faithfulness").passed is False
    api.patch("/api/v1/evaluators/faithfulness", {"judge": "scripted"})
    store_trace(project)
    drain_scoring_queue()
    (cost_benefit,) = api.get("/api/v1/judging/cost").json()["worth"]
    assert (cost_benefit["verdicts"], cost_benefit["failures"]) == (1, 0)


def test_local_judge_preview_runs_in_subprocess(api, project, monkeypatch, tmp_path):
    def run_preview():
        response = api.post("/api/v1/evaluator-trials", {"evaluator": "faithfulness", "traces": 1})
        return response.json()["results"][0]

    monkeypatch.delattr("evals.judges.local.judge.LocalJudge")
    monkeypatch.setenv("SLUICEWAY_MODELS", str(tmp_path))
    store_trace(project, answer="Возврат возможен в течение тридцати дней.")
    assert run_preview()["state"] == "abstained"
    store_trace(project)
    assert "Fill the directory" in run_preview()["reason"]


def test_cost_advice_is_undecided_for_few_verdicts():
    assert (
        cost_report.compute_cost_advice(10, 0, cost_usd=0.1, failure_cost_usd=20)
        == "too early to say"
    )
    assert (
        cost_report.compute_cost_advice(10_000, 0, cost_usd=100, failure_cost_usd=20)
        == "costs more"
    )


def test_backfill_can_be_estimated_started_and_cancelled(api, project):
    store_trace(project)
    parameters = {"evaluator": "leaks", "start": "2020-01-01T00:00:00Z"}
    estimate = api.get("/api/v1/backfill-quote", parameters).json()
    assert (estimate["traces"], estimate["cost_usd"]) == (1, 0)
    path = f"/api/v1/backfills/{api.post('/api/v1/backfills', parameters).json()['id']}"
    assert api.delete(path).status_code == 204
    assert [item["state"] for item in api.get("/api/v1/backfills").json()["results"]] == [
        "cancelled"
    ]


def test_evaluator_update_is_forbidden_for_gate_key_and_reviewer(api_with, signed_in):
    for client in (api_with("gate"), signed_in("reviewer")):
        response = client.patch("/api/v1/evaluators/leaks", "{}", content_type="application/json")
        assert response.status_code == 403
