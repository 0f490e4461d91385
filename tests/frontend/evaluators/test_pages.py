import pytest
from playwright.sync_api import expect

from evals.scoring.actions.evaluators import create_evaluator
from evals.scoring.models import Backfill, Evaluator, Judge, JudgingSettings
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import User
from tests.builders import store_trace
from tests.judging import drain_scoring_queue, revise_named_evaluator, set_metrics_judge
from tests.scripted_model import ScriptedCompletion, ScriptedModel, build_passing_judge_response

PROJECT_URL = "/p/support"


@pytest.fixture
def model():
    def respond(request):
        ready = ScriptedCompletion('{"answer": "ready"}', [("{", {"{": 1.0})])
        return ready if "ready" in request.instructions else build_passing_judge_response(request)

    with ScriptedModel(respond) as scripted_model:
        yield scripted_model


def get_form_data(form):
    """Return the data that a browser would submit for the unedited `form`."""
    values = {field.name: field.value() for field in form}
    return {name: value for name, value in values.items() if value not in (None, False)}


@pytest.mark.parametrize(
    ("path", "max_queries"),
    [
        ("evaluators/", 14),
        ("evaluators/faithfulness/", 10),
        ("judges/", 6),
        ("judging-cost/", 10),
        ("backfills/", 6),
    ],
)
def test_page_stays_within_query_limit_and_escapes_judge_name(
    project, admin, signed_in, model, django_assert_max_num_queries, path, max_queries
):
    set_metrics_judge(model.create_judge(project, "<b>bold</b>"))
    for number in range(3):
        create_evaluator(admin, f"own-{number}", "faithfulness")
        revise_named_evaluator(project, "faithfulness", threshold=number / 10)
    store_trace(project)
    drain_scoring_queue()
    client = signed_in(admin)
    with django_assert_max_num_queries(max_queries):
        page = client.get(f"{PROJECT_URL}/{path}").text
    assert "<b>bold" not in page


def test_viewer_cannot_edit_evaluator(signed_in):
    viewer, path = signed_in("viewer"), f"{PROJECT_URL}/evaluators/leaks/"
    assert ">Save<" not in viewer.get(path).text
    assert viewer.post(path).status_code == 403


def test_evaluator_page_returns_404_for_non_member(project, non_member_client):
    assert non_member_client.get(f"{PROJECT_URL}/evaluators/leaks/").status_code == 404


def test_saving_unchanged_form_creates_no_version(project, admin, signed_in, model):
    schema = {"json_schema": {"type": "object", "title": "答"}}
    create_evaluator(admin, "shape", "json_schema", config=schema, filter={"agent": ["a = b"]})
    create_evaluator(admin, "words", "regex", config={"pattern": " x ", "must_match": False})
    create_evaluator(
        admin, "tone", "g_eval", judge=model.create_judge(project), config={"criteria": "A\nB"}
    )
    client = signed_in(admin)
    before = list(Evaluator.objects.order_by("pk").values())
    for evaluator in before:
        path = f"{PROJECT_URL}/evaluators/{evaluator['name']}/"
        assert client.post(path, get_form_data(client.get(path).context["form"])).status_code == 302
    assert list(Evaluator.objects.order_by("pk").values()) == before


def test_changing_judge_applies_its_default_threshold(project, signed_in, model):
    client, path = signed_in("admin"), f"{PROJECT_URL}/evaluators/faithfulness/"
    form_data = get_form_data(client.get(path).context["form"])
    client.post(path, form_data | {"judge": model.create_judge(project).pk})
    assert Evaluator.objects.get(name="faithfulness").current.threshold == 0.9


def test_stale_evaluator_form_is_rejected(project, signed_in):
    client, path = signed_in("admin"), f"{PROJECT_URL}/evaluators/faithfulness/"
    form_data = get_form_data(client.get(path).context["form"])
    revise_named_evaluator(project, "faithfulness", threshold=0.1)
    assert "Another user has saved a new version" in client.post(path, form_data).text


def test_invalid_evaluator_shows_error_and_keeps_input(signed_in):
    form_data = {"name": "words", "dimension": "quality", "pattern": "(unclosed"}
    page = signed_in("admin").post(f"{PROJECT_URL}/evaluator-kinds/regex/", form_data).text
    assert "not valid RE2" in page
    assert "(unclosed" in page


def test_judge_form_keeps_stored_key_unless_removed(project, signed_in, model):
    judge = model.create_judge(project, api_key="sk-made-up")
    client, path = signed_in("admin"), f"{PROJECT_URL}/judges/{judge.pk}/"
    page = client.get(path)
    assert "sk-made-up" not in page.text
    client.post(path, get_form_data(page.context["form"]) | {"concurrency": 2})
    assert Judge.objects.filter(pk=judge.pk, concurrency=2).get().api_key == "sk-made-up"
    client.post(path, get_form_data(page.context["form"]) | {"remove_key": "on"})
    assert Judge.objects.get(pk=judge.pk).api_key == ""


def test_cost_page_sets_daily_budget(signed_in):
    page = signed_in("admin").post(
        f"{PROJECT_URL}/judging-cost/", {"daily_budget_usd": 2.5}, follow=True
    )
    assert JudgingSettings.objects.get().daily_budget_usd == 2.5
    assert "of $2.50" in page.text


def test_admin_adds_judge_previews_evaluator_and_starts_backfill(visit, project, model):
    store_trace(project)
    owner = Actor.for_user(User.objects.create_superuser("owner@example.com"), project.slug)
    page = visit(f"{PROJECT_URL}/judges/", owner)
    page.get_by_label("Name").fill("mini")
    page.get_by_label("Base URL").fill(model.url)
    page.get_by_label("Model").fill("gpt-4o-mini")
    page.get_by_label("private network").check()
    page.get_by_role("button", name="Add judge").click()
    page.get_by_role("button", name="Test connection").click()
    expect(page.locator("#connection-result")).to_contain_text("mini answered", timeout=30_000)

    page.goto(page.url.partition("/judges/")[0] + "/evaluator-kinds/g_eval/")
    page.get_by_label("Criteria").fill("The answer is polite.")
    page.get_by_role("button", name="Preview on recent traces").click()
    expect(page.get_by_text("weighted by logprobs")).to_be_visible(timeout=30_000)
    expect(page.get_by_label("Steps")).to_have_value(
        "Read the answer.\nCompare it with the criteria."
    )
    page.get_by_label("Name").fill("tone")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Backfill").click()
    expect(page.get_by_text("About $0.0001")).to_be_visible()
    page.get_by_role("button", name="Start backfill").click()
    expect(page.get_by_text("0 of 1")).to_be_visible()
    assert Backfill.objects.get().version.config["steps"][0] == "Read the answer."
