import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from evals.audit import tasks
from evals.audit.models import Item, Label, Plan
from evals.audit.report import load_current_reports
from evals.bias import tasks as bias_tasks
from evals.bias.models import Matchup
from tests.evals.audit.scenario import get_true_label
from tests.evals.bias import judges

AUDIT_URL, BIAS_URL = "/p/support/audit/", "/p/support/bias/"


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [
        violation["id"]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ] == []


@pytest.mark.django_db(transaction=True)
def test_keyboard_labels_appear_in_confusion_matrix(scenario, visit):
    scenario.send_traces(correct_passes=1, false_passes=1, correct_failures=1)
    Item.objects.filter(audit__version=None).withdraw_items()
    page = visit(f"{AUDIT_URL}queue/?evaluator=faithfulness", "expert")
    assert_accessible(page)

    def press_and_expect(key, expected_text):
        page.keyboard.press(key)
        expect(page.locator("#label-form")).to_contain_text(expected_text)

    first_item_id = page.locator("[name=item]").input_value()
    press_and_expect("s", "2 of 3")
    press_and_expect("u", "1 of 3")
    assert page.locator("[name=item]").input_value() == first_item_id
    page.keyboard.type("nfussy point\n")
    for expected_text in ("2 of 3", "3 of 3", "No items to label"):
        press_and_expect(get_true_label(page.locator("p.lead").inner_text())[0], expected_text)

    assert Label.objects.get(item=first_item_id, undone=False).note == "fussy point"
    page.goto(page.url.replace("queue/?evaluator=faithfulness", f"{scenario.audit.pk}/"))
    expect(page.locator("#matrix strong")).to_have_text(["1", "1", "0", "1"])
    assert_accessible(page)


def test_queue_html_is_independent_of_verdict(scenario, signed_in):
    scenario.send_traces(correct_passes=1, correct_failures=1)

    normalized_pages = {
        re.sub(
            r"\w{64}|[0-9a-f-]{36}|good believed|bad doubted|\d of \d|max=.\d",
            "",
            response.text,
        )
        for client in (signed_in("expert"), signed_in("expert"))
        for response in [
            client.get(f"{AUDIT_URL}queue/?evaluator=faithfulness", HTTP_HX_REQUEST="true")
        ]
    }

    assert (len(normalized_pages), scenario.items.exclude(claimed_by="").count()) == (1, 2)


def test_matrix_cell_lists_only_its_traces_escaped(scenario, signed_in):
    (missed,) = scenario.send_answers(["It is <b>bad</b>."])
    (good,) = scenario.send_traces(correct_passes=1)
    client = signed_in("admin")
    scenario.submit_true_labels(actor=client.actor)

    html = client.get(f"{AUDIT_URL}{scenario.audit.pk}/items/?judge=pass&expert=fail").text

    assert missed.trace_id in html
    assert good.trace_id not in html
    assert "<b>bad" not in html


def test_relabel_after_viewing_verdict_is_not_counted(scenario, signed_in):
    (missed,) = scenario.send_answers(["It is <b>bad</b>."])
    client = signed_in("admin")
    scenario.submit_true_labels(actor=client.actor)

    client.get(f"{AUDIT_URL}{scenario.audit.pk}/items/?judge=pass&expert=fail")
    client.post(f"{AUDIT_URL}items/{scenario.items.get(trace=missed).pk}/", {"label": "pass"})

    assert Label.objects.filter(turn="late").count() == 1
    assert load_current_reports(client.actor)["faithfulness"].matrix["judge_pass_expert_fail"] == 1


def test_disputes_page_resolves_dispute(scenario, signed_in):
    scenario.set_audit_plan(rate=1, overlap=1)
    scenario.send_traces(correct_passes=1)
    item, first_expert, second_expert = (
        scenario.items.get(),
        signed_in("expert"),
        signed_in("expert"),
    )
    first_expert.post(
        f"{AUDIT_URL}queue/", {"item": item.pk, "label": "pass", "note": "Looks right."}
    )
    second_expert.post(f"{AUDIT_URL}queue/", {"item": item.pk, "label": "fail"})

    assert "Looks right." in second_expert.get(f"{AUDIT_URL}disputes/").text
    response = first_expert.post(
        f"{AUDIT_URL}disputes/", {"item": item.pk, "label": "fail"}, follow=True
    )

    assert ("No disputes" in response.text, scenario.items.get().expert_passed) == (True, False)


def test_csv_page_exports_items_and_imports_labels(scenario, signed_in):
    scenario.send_traces(correct_passes=1)
    client = signed_in("expert")
    csv_data = b"".join(client.post(f"{AUDIT_URL}sheets/", {"export": ""}).streaming_content)

    def import_csv(data):
        file = SimpleUploadedFile("audit.csv", data)
        return client.post(f"{AUDIT_URL}sheets/", {"import": "", "file": file}, follow=True).text

    assert "No row has a label" in import_csv(csv_data)
    assert "1 labelled" in import_csv(csv_data.replace(b",,\r\n", b",pass,\r\n"))


def test_only_admin_can_change_audit_plan(scenario, signed_in):
    form_data = {
        "evaluator": scenario.version.evaluator_id,
        "rate": 8,
        "daily_cap": 40,
        "overlap": 20,
    }
    assert signed_in("expert").post(f"{AUDIT_URL}plan/", form_data).status_code == 403

    admin = signed_in("admin")
    assert ">8%<" in admin.post(f"{AUDIT_URL}plan/", form_data, follow=True).text
    assert Plan.objects.exclude(evaluator=None).values_list("rate", "daily_cap").get() == (0.08, 40)
    admin.post(f"{AUDIT_URL}plan/", {"evaluator": "faithfulness", "remove": ""})
    assert Plan.objects.count() == 1


def test_replay_page_estimates_runs_and_adopts_replay(scenario, signed_in):
    scenario.send_traces(correct_passes=8, false_passes=6, correct_failures=4)
    scenario.submit_true_labels()
    client, url = signed_in("admin"), f"{AUDIT_URL}{scenario.audit.pk}/replays/"
    form_data = {"judge": scenario.version.judge_id, "prompt": "Be strict."}

    assert "18 items. Estimated cost: $" in client.post(url, form_data).text
    client.post(url, form_data | {"start": ""})
    tasks.advance_replays()
    assert ">Better<" in client.get(url).text
    response = client.post(
        f"{AUDIT_URL}replays/{scenario.audit.replays.get().pk}/", {"adopt": ""}, follow=True
    )

    assert "Earlier versions" in response.text


def test_bias_pages_run_lab_and_comparison(scenario, signed_in):
    scenario.model.script = judges.build_judge_script(rank=judges.rank_in_presented_order)
    client = signed_in("admin")
    csv_data = "question,answer,answer_b\n" + "".join(f"Q{n}?,<i>A{n}.,B{n}.\n" for n in range(10))

    def run_from_page(list_url, **form_data):
        form_data |= {
            "judge": scenario.version.judge_id,
            "file": SimpleUploadedFile("a.csv", csv_data.encode()),
        }
        url = client.post(list_url, form_data).url
        assert "No calls have been made yet" in client.get(url).text
        client.post(url)
        bias_tasks.advance_runs()
        return client.get(url).text

    assert "Advantage of slot 1" in run_from_page(BIAS_URL, size=10, probes=["position"])
    assert "Position, in pairs: Bias detected" in client.get(BIAS_URL).text
    assert "Review 10" in run_from_page(f"{BIAS_URL}comparisons/", criterion="Short.", shuffles=0)
    response = client.post(
        f"{BIAS_URL}ties/", {"matchup": Matchup.objects.first().pk, "choice": ""}, follow=True
    )
    assert ("9 to review" in response.text, "<i>A" in response.text) == (True, False)


QUERY_COUNTS = {
    AUDIT_URL: 12,
    AUDIT_URL + "{judged}/": 12,
    AUDIT_URL + "{overall}/": 13,
    AUDIT_URL + "{judged}/items/": 10,
    AUDIT_URL + "{judged}/replays/": 9,
    AUDIT_URL + "queue/": 13,
    AUDIT_URL + "disputes/": 5,
    AUDIT_URL + "plan/": 6,
    BIAS_URL: 8,
    BIAS_URL + "comparisons/": 8,
    BIAS_URL + "ties/": 6,
}


@pytest.fixture
def audit_ids(scenario):
    """Label some items, and return the audit ids that the URLs in `QUERY_COUNTS` need."""
    scenario.send_traces(correct_passes=2, false_passes=1, correct_failures=2)
    scenario.submit_true_labels(Item.objects.order_by("trace")[:8])
    Item.objects.filter(state="open", audit__version=None).withdraw_items()
    overall_audit_id = Item.objects.filter(audit__version=None)[0].audit_id
    return {"judged": scenario.audit.pk, "overall": overall_audit_id}


@pytest.mark.parametrize(("url", "expected_queries"), QUERY_COUNTS.items())
def test_page_runs_expected_number_of_queries(audit_ids, signed_in, url, expected_queries):
    client = signed_in("admin")

    with CaptureQueriesContext(connection) as captured_queries:
        assert client.get(url.format(**audit_ids)).status_code == 200

    assert len(captured_queries) == expected_queries


def test_pages_return_404_for_non_member(audit_ids, non_member_client):
    for url in QUERY_COUNTS:
        assert non_member_client.get(url.format(**audit_ids)).status_code == 404, url
