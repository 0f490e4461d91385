import json

import pytest

from evals.audit.models import Label, LabelSource
from evals.bias import tasks
from evals.bias.models import LabRun
from evals.scoring.actions import judge_runs
from evals.scoring.models import JudgingSettings
from tests.evals.audit.scenario import AuditScenario, build_keyword_judge_response
from tests.evals.bias import judges
from tests.scripted_model import ScriptedModel
from traces.erasure import Erasure, delete_traces, erase_traces
from traces.models import Trace

LAB_RUNS_URL, COMPARISONS_URL = "/api/v1/bias/runs", "/api/v1/comparisons"


@pytest.fixture
def model(project):
    with ScriptedModel(judges.build_judge_script()) as scripted:
        scripted.create_judge(project, "rival", model="gpt-4o")
        yield scripted


def plan_run(api, path, **body):
    response = api.post(path, {"judge": "rival"} | body, format="json")
    assert response.status_code == 201, response.json()
    return f"{path}/{response.json()['id']}"


def run_to_completion(api, url):
    run = api.post(url).json()
    while run["state"] == "running":
        tasks.advance_runs()
        run = api.get(url).json()
    return run


def get_statuses(run):
    return {probe["name"]: probe["finding"] for probe in run["result"]["probes"]}


def test_lab_run_estimates_cost_before_start_and_detects_scripted_biases(api, model):
    model.script = judges.build_judge_script(
        judges.score_with_sycophancy_bias, judges.rank_lists_in_reverse_order
    )
    url = plan_run(
        api, LAB_RUNS_URL, rows=[row | {"model": "gpt-5"} for row in judges.generate_rows(12)]
    )
    tasks.advance_runs()
    planned = api.get(url).json()
    assert (planned["state"], planned["estimated_cost_usd"] > 0, model.requests) == (
        "planned",
        True,
        [],
    )

    run = run_to_completion(api, url)

    detected = [name for name, status in get_statuses(run).items() if status == "detected"]
    assert detected == ["position_lists", "sycophancy"]
    assert len(model.requests) == run["total"] == planned["total"]
    assert "4-gram proxy, fitted to 12 answers by the judge" in run["result"]["probes"][4]["note"]
    assert "GPT family" in run["warnings"][0]
    assert api.post(url).status_code == 409
    tasks.clean_up_runs()
    assert LabRun.objects.values_list("specimens", "replies").get() == (None, [])


def test_lab_run_uses_endpoint_perplexity_when_available(api, model):
    model.script = judges.build_judge_script(judges.score_with_self_preference_bias)
    model.logprob_function = lambda word: -1.0 if word.rstrip(".") in judges.COMMON_WORDS else -8.0

    run = run_to_completion(
        api, plan_run(api, LAB_RUNS_URL, rows=judges.generate_rows(12), probes=["self_preference"])
    )

    assert get_statuses(run) == {"self_preference": "detected"}
    assert "the judge's endpoint" in run["result"]["probes"][0]["note"]


def test_lab_run_resumes_after_time_slice_ends(api, model, monkeypatch):
    monkeypatch.setattr(judge_runs, "TIME_SLICE_SECONDS", 0)
    url = plan_run(api, LAB_RUNS_URL, rows=judges.generate_rows(10), probes=["verbosity"])
    api.post(url)

    tasks.advance_runs()
    assert api.get(url).json()["done"] == judge_runs.CALLS_PER_BATCH
    tasks.advance_runs()

    assert get_statuses(api.get(url).json()) == {"verbosity": "clear"}
    assert len(model.requests) == 30


def test_lab_run_fails_when_daily_budget_is_exhausted(api, model):
    JudgingSettings.objects.update(daily_budget_usd=0)

    run = run_to_completion(api, plan_run(api, LAB_RUNS_URL, rows=judges.generate_rows(3)))

    assert (run["state"], "budget" in run["last_error"], model.requests) == ("failed", True, [])


@pytest.fixture
def audited_scenario(project):
    with ScriptedModel(build_keyword_judge_response) as scripted:
        audit_scenario = AuditScenario(project, scripted)
        audit_scenario.send_answers(["It is good.", "It is good.", "It is bad."], user="user-17")
        audit_scenario.submit_true_labels()
        audit_scenario.send_answers(["It is new."])
    return audit_scenario


def test_trace_samples_include_audit_labels(api, audited_scenario):
    plan_run(api, LAB_RUNS_URL, judge="scripted", evaluator="faithfulness")

    labels = {sample["answers"][0]: sample["label"] for sample in LabRun.objects.get().specimens}
    assert labels == {"It is good.": True, "It is bad.": False, "It is new.": None}


def test_erasure_stops_lab_run_and_removes_its_samples(api, audited_scenario):
    url = plan_run(api, LAB_RUNS_URL, judge="scripted", evaluator="faithfulness")

    erase_traces(audited_scenario.operator, user_id="user-17")

    assert (LabRun.objects.get().specimens, api.post(url).status_code) == (None, 409)


def test_lab_run_warns_about_demo_labels(api, project):
    with ScriptedModel(build_keyword_judge_response) as scripted:
        audit_scenario = AuditScenario(project, scripted)
        audit_scenario.send_traces(correct_passes=1)
        audit_scenario.submit_true_labels()

    def plan_and_get_warnings():
        return api.get(
            plan_run(api, LAB_RUNS_URL, judge="scripted", evaluator="faithfulness")
        ).json()["warnings"]

    assert plan_and_get_warnings() == []
    Label.objects.update(source=LabelSource.DEMO)
    assert "injected faults" in plan_and_get_warnings()[0]


def test_order_dependent_result_is_tie_that_reviewer_decides(api, model, signed_in):
    def rank_with_bias_on_close_answers(texts):
        return (
            judges.rank_in_presented_order(texts)
            if "Close." in texts
            else judges.rank_by_score(texts)
        )

    model.script = judges.build_judge_script(rank=rank_with_bias_on_close_answers)
    close_row = {"question": "Which?", "answer": "Near.", "answer_b": "Close."}
    three_answer_row = {"question": "And?", "answers": ["WRONG one.", "WRONG two.", "RIGHT."]}
    url = plan_run(
        api,
        COMPARISONS_URL,
        rows=[*judges.generate_rows(3), close_row, three_answer_row],
        shuffles=8,
    )

    run = run_to_completion(api, url)

    assert (run["result"]["ties"], run["result"]["agreement_with_people"]["value"]) == (1, 1)
    assert "does not apply to rankings" in run["warnings"][-1]
    *_, tie, ranking = api.get(f"{url}/matchups").json()["results"]
    assert (tie["tie"], tie["summary"]["variance"] > 0.1) == (True, True)
    assert [ranking["summary"][key] for key in ("winner", "variance", "concordance")] == [2, 0, 1]
    decision_url = f"/api/v1/matchups/{tie['id']}/decision"
    assert api.post(decision_url, {"choice": 2}, format="json").status_code == 400
    assert api.post(decision_url, {"choice": 1}, format="json").json()["choice"] == 1
    second_review = signed_in("reviewer").post(
        decision_url, {"choice": 0}, content_type="application/json"
    )
    assert second_review.status_code == 409


@pytest.mark.parametrize(
    "response", ['{"ranking": "A>A"}', '{"ranking": "A"}', 'It says {"ranking": "B>A"}.']
)
def test_comparison_fails_on_incomplete_or_quoted_ranking(api, model, response):
    model.script = lambda _: response
    row = {"question": "Which?", "answers": ["One.", json.dumps({"ranking": "B>A"})]}

    run = run_to_completion(api, plan_run(api, COMPARISONS_URL, rows=[row], shuffles=0))

    assert (run["state"], run["result"]) == ("failed", None)


def test_erasure_stops_run_whose_trace_survives_only_in_audit_item(api, project):
    with ScriptedModel(build_keyword_judge_response) as scripted:
        scenario = AuditScenario(project, scripted)
        scenario.send_answers(["It is good."], user="user-17")
        scenario.submit_true_labels()
    delete_traces(Erasure(project.pk, expired=True), Trace.objects.all())
    plan_run(api, LAB_RUNS_URL, judge="scripted", evaluator="faithfulness")

    erase_traces(scenario.operator, user_id="user-17")

    assert LabRun.objects.get().specimens is None
