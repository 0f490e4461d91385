import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from evals.audit.blinding import exclude_hidden_traces, load_hidden_trace_pks
from evals.audit.labelling import (
    LabelSubmission,
    QueueScope,
    claim_items,
    get_available_items,
    label_items,
    undo_label,
)
from evals.audit.models import Item, Label, LabelSource
from evals.audit.report import load_diagnosis_matrix, load_expert_agreement
from sluiceway.common.errors import Conflict, InputError
from tests.evals.audit.scenario import get_true_label
from traces.models import Trace

EVALUATOR_SCOPE = QueueScope(overall=False)


def submit_label(actor, item, label, **options):
    result = label_items(
        actor, [LabelSubmission(item.pk, label)], source=LabelSource.PAGE, **options
    )
    item.refresh_from_db()
    return result


def export_items(api, **options):
    response = api.post("/api/v1/audit/export", options, format="json")
    text = b"".join(response.streaming_content).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def upload_labels(api, text, **fields):
    file = SimpleUploadedFile("labels.csv", text.encode())
    return api.post("/api/v1/audit/import", {"file": file, **fields}, format="multipart")


@pytest.mark.django_db(transaction=True)
def test_concurrent_claims_return_distinct_items(scenario, member):
    scenario.send_traces(correct_passes=4)
    experts = [member("expert") for _ in range(4)]

    def claim_item(expert):
        try:
            return claim_items(expert, EVALUATOR_SCOPE)[0].pk
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        claimed_pks = list(pool.map(claim_item, experts))

    assert len(set(claimed_pks)) == 4
    assert [claim_items(expert, EVALUATOR_SCOPE)[0].pk for expert in experts] == claimed_pks
    assert claim_items(member("expert"), EVALUATOR_SCOPE) == []


def test_scores_are_hidden_from_expert_until_all_trace_items_are_labelled(
    scenario, member, signed_in
):
    (trace,) = scenario.send_traces(correct_failures=1)
    expert = member("expert")
    assert load_hidden_trace_pks(expert, [trace.pk]) == {trace.pk}
    assert not exclude_hidden_traces(expert, Trace.objects.all()).exists()
    assert load_hidden_trace_pks(member("viewer"), [trace.pk]) == set()

    submit_label(expert, scenario.items.get(), "fail")
    response = signed_in(expert).get(f"/api/v1/audit/reports/{scenario.audit.pk}/items")
    assert response.json()["results"] == []

    submit_label(expert, Item.objects.get(state="open"), "fail")
    assert load_hidden_trace_pks(expert, [trace.pk]) == set()


def test_undo_is_allowed_until_verdict_is_seen(scenario, member):
    scenario.set_audit_plan(rate=0)
    scenario.set_audit_plan("faithfulness", rate=1)
    (trace,) = scenario.send_traces(false_passes=1)
    expert, item = member("expert"), scenario.items.get()
    submit_label(expert, item, "pass")

    assert undo_label(expert) == item
    assert load_hidden_trace_pks(expert, [trace.pk]) == {trace.pk}
    submit_label(expert, item, "fail")
    load_hidden_trace_pks(expert, [trace.pk])
    with pytest.raises(Conflict, match="verdict"):
        undo_label(expert)

    assert submit_label(expert, item, "pass").late == 1
    assert item.expert_passed is False
    history = Label.objects.order_by("pk").values_list("passed", "turn", "undone")
    assert list(history) == [(True, "first", True), (False, "first", False), (True, "late", False)]


def test_third_expert_resolves_dispute(scenario, member):
    scenario.set_audit_plan(rate=1, overlap=1)
    scenario.send_traces(correct_passes=2)
    first, second, third = (member("expert") for _ in range(3))
    agreed, disputed = scenario.items
    for item, label in ((agreed, "pass"), (disputed, "fail")):
        submit_label(first, item, "pass")
        assert item not in get_available_items(first, EVALUATOR_SCOPE)
        assert item in get_available_items(second, EVALUATOR_SCOPE)
        submit_label(second, item, label)

    assert (agreed.state, disputed.state, disputed.expert_passed) == ("labelled", "disputed", True)
    assert list(get_available_items(third, EVALUATOR_SCOPE)) == [disputed]
    submit_label(third, disputed, "fail")
    assert (disputed.state, disputed.expert_passed) == ("labelled", False)
    experts = load_expert_agreement(scenario.audit)
    assert (experts.items, experts.agreement.value) == (2, 0.5)
    with pytest.raises(Conflict, match="has a newer label"):
        undo_label(second)


def test_disputing_expert_can_resolve_dispute(scenario, member):
    scenario.set_audit_plan(rate=1, overlap=1)
    scenario.send_traces(correct_passes=1)
    first, item = member("expert"), scenario.items.get()
    submit_label(first, item, "pass")
    submit_label(member("expert"), item, "fail")

    submit_label(first, item, "fail", ruling=True)

    assert (item.state, item.expert_passed) == ("labelled", False)


def test_expert_who_saw_verdict_cannot_resolve_dispute(scenario, member, signed_in):
    scenario.set_audit_plan(rate=0)
    scenario.set_audit_plan("faithfulness", rate=1, overlap=1)
    (trace,) = scenario.send_traces(correct_failures=1)
    first, second, item = member("expert"), member("expert"), scenario.items.get()
    submit_label(first, item, "pass")
    assert load_hidden_trace_pks(first, [trace.pk]) == set()
    submit_label(second, item, "fail")

    assert load_hidden_trace_pks(second, [trace.pk]) == {trace.pk}
    assert signed_in(second).get("/api/v1/audit/report").status_code == 200
    assert "Resolve as fail" not in signed_in(first).get("/p/support/audit/disputes/").text
    with pytest.raises(Conflict, match="Another expert must resolve"):
        submit_label(first, item, "fail", ruling=True)
    assert (item.state, item.expert_passed) == ("disputed", True)

    submit_label(second, item, "fail", ruling=True)
    assert (item.state, item.expert_passed) == ("labelled", False)


def test_dashboards_are_forbidden_while_expert_has_pending_labels(scenario, member, signed_in):
    scenario.send_traces(correct_failures=1, release="alone")
    expert = member("expert")
    client, url = signed_in(expert), "/api/v1/dashboards/overview?release=alone"

    assert client.get(url).status_code == 403
    assert client.get("/p/support/releases/").status_code == 403
    assert client.get("/p/support/").url == "/p/support/audit/queue/"
    assert client.get(f"{url}&first_day=2020-01-01&last_day=2020-01-02").status_code == 200

    scenario.submit_true_labels(Item.objects.all(), expert)
    assert client.get(url).status_code == 200


def test_diagnosis_label_is_accepted_only_for_overall_item(scenario):
    scenario.send_traces(correct_failures=1)
    overall_item = Item.objects.get(audit__version=None)
    with pytest.raises(InputError, match="not one of: pass, fail, skip"):
        submit_label(scenario.operator, scenario.items.get(), "retrieval_miss")

    submit_label(scenario.operator, overall_item, "Retrieval miss")

    (cell,) = load_diagnosis_matrix(scenario.operator, overall_item.audit)
    assert (cell.judge, cell.expert, cell.count) == (overall_item.diagnosis, "retrieval_miss", 1)


def test_items_shown_to_experts_differ_only_in_ids_and_snapshot(scenario, api):
    scenario.set_audit_plan(rate=0.9)
    scenario.send_traces(correct_passes=6, correct_failures=3)

    rows, listed_items = export_items(api), api.get("/api/v1/audit/items").json()["results"]

    varying_keys = ("item", "trace_id", "answer", "material")
    for payloads in (rows, listed_items):
        assert (
            len(
                {
                    str([value for key, value in payload.items() if key not in varying_keys])
                    for payload in payloads
                }
            )
            == 1
        )
    assert {row["label"] for row in rows} == {""}
    assert [row["item"] for row in rows] == sorted(str(item.pk) for item in scenario.items)


def test_csv_export_and_import_round_trip(scenario, api):
    scenario.send_traces(correct_passes=9, false_passes=2, false_failures=1, correct_failures=4)
    csv_text = "".join(
        f"{row['item']};{get_true_label(row['answer']).upper()}\r\n" for row in export_items(api)
    )
    csv_text = f"\ufeffMy labels\r\n\r\nItem;Label\r\n{csv_text}"

    assert upload_labels(api, csv_text).json()["labelled"] == 16
    report = api.get("/api/v1/audit/report").json()

    assert list(report) == ["faithfulness"]
    faithfulness_report = report["faithfulness"]
    assert (
        faithfulness_report["verdicts"],
        faithfulness_report["sampled"],
        faithfulness_report["labelled"],
    ) == (16, 16, 16)
    assert list(faithfulness_report["matrix"].values()) == [9, 2, 1, 4]
    assert (
        faithfulness_report["raw_rate"],
        faithfulness_report["corrected_rate"],
    ) == pytest.approx((11 / 16, 10 / 16))
    assert faithfulness_report["interval"] == pytest.approx([10 / 16, 10 / 16])
    assert export_items(api) == []
    assert upload_labels(api, csv_text).json()["unchanged"] == 16
    assert upload_labels(api, csv_text.replace("FAIL", "pass")).json()["late"] == 6
    assert api.get("/api/v1/audit/report").json() == report


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{1},maybe", "Line 3: The label 'maybe' is not one of"),
        ("17,pass", "Line 3: '17' is not a valid audit item id"),
        ("{0},fail", "Line 3: Line 2 labels the same item differently"),
        ("00000000-0000-0000-0000-000000000000,pass", "Line 3: This project has no audit item"),
    ],
)
def test_import_with_invalid_row_stores_no_labels(scenario, api, row, message):
    scenario.send_traces(correct_passes=2)
    csv_text = f"item,label\n{{0}},pass\n{row}\n".format(
        *scenario.items.values_list("pk", flat=True)
    )

    response = upload_labels(api, csv_text)

    assert (response.status_code, message in response.json()["detail"]) == (400, True)
    assert not Label.objects.exists()


def test_other_project_key_cannot_export_or_label_items(scenario, api_with, other_project):
    scenario.send_traces(correct_passes=1)
    other_project_api = api_with("full", of=other_project)

    assert export_items(other_project_api) == []
    assert (
        upload_labels(other_project_api, f"item,label\n{scenario.items.get().pk},pass").status_code
        == 400
    )


def test_export_with_take_reserves_items_per_labeller(scenario, api):
    scenario.send_traces(correct_passes=5)

    first_ids, second_ids = (
        {row["item"] for row in export_items(api, take=3, labeller=name)} for name in ("one", "two")
    )

    assert (len(first_ids), len(second_ids), first_ids & second_ids) == (3, 2, set())


def test_export_escapes_formulas(scenario, api):
    scenario.send_answers(["=1+1 is good."])

    (row,) = export_items(api)

    assert row["answer"] == "'=1+1 is good."


def test_export_truncates_cells_to_spreadsheet_limit(scenario, api):
    scenario.send_answers(["It is good."], passages=["word " * 10_000])

    (row,) = export_items(api)

    assert len(row["contexts"]) < 32_767
    assert row["contexts"].endswith("label it on the audit page]")


def test_report_hides_totals_while_expert_has_pending_labels(scenario, member, signed_in):
    scenario.set_audit_plan(rate=1, overlap=1)
    scenario.send_traces(correct_failures=1)
    scenario.submit_true_labels(Item.objects.all(), member("expert"))
    second = member("expert")
    client = signed_in(second)

    blinded_report = client.get("/api/v1/audit/report").json()["faithfulness"]
    assert (blinded_report["raw_rate"], set(blinded_report["matrix"].values())) == (None, {0})
    assert load_diagnosis_matrix(second, Item.objects.get(audit__version=None).audit) == []

    scenario.submit_true_labels(Item.objects.all(), second)
    full_report = client.get("/api/v1/audit/report").json()["faithfulness"]
    assert (full_report["raw_rate"], full_report["matrix"]["judge_fail_expert_fail"]) == (0, 1)
