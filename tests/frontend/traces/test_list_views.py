import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from frontend.traces import facets, list_views
from frontend.traces.filters import load_matching_traces
from tests.builders import build_tool_call, build_trace_request, store_trace, store_traces

LIST_URL = "/p/support/traces/"


def get_listed_inputs(client, query=""):
    response = client.get(f"{LIST_URL}?{query}")
    assert response.status_code == 200
    return [row.trace.input for row in response.context["rows"]]


def get_chips(client, query=""):
    groups = client.get(f"{LIST_URL}?{query}").context["chips"]
    return {chip.label: chip for group in groups.values() for chip in group}


def test_each_filter_matches_expected_trace(project, viewer):
    labels = {"release": "2.0", "environment": "staging", "session": "s/1", "user": "user-17"}
    attributes = {"sluiceway.task.id": "claim-9", "plan": "gold"}
    options = {"model": "gpt-4.1", "agent": "billing", "error": "boom", "attributes": attributes}
    tools = [build_tool_call("refund", result="voucher-code-77")]
    matching_trace = store_trace(project, "退货 policy?", tools=tools, **labels, **options)
    store_trace(project, "Older", at=timezone.now() - timedelta(days=3))
    queries = (
        "q=policy q=退货 release=2.0 environment=staging session=s%2F1 user=user-17 task=claim-9 "
        "model=gpt-4.1 agent=billing tool=refund status=error period=24h steps=3 steps=3-9 "
        "steps=3- attribute=plan attribute=plan%3Dgold q=ucher-cod&deep=1"
    )

    for query in (*queries.split(), f"q={matching_trace.trace_id.upper()}"):
        assert get_listed_inputs(viewer, query) == ["退货 policy?"], query
    assert (
        get_listed_inputs(viewer, "status=ok")
        == get_listed_inputs(viewer, "steps=1-2")
        == ["Older"]
    )
    assert (
        get_listed_inputs(viewer, "attribute=plan%3Dsilver")
        == get_listed_inputs(viewer, "q=voucher")
        == []
    )


def test_gate_traces_are_listed_only_on_request(project, viewer):
    store_trace(project, "Gate", gate_run=7)
    store_trace(project, "Live")

    assert get_listed_inputs(viewer) == ["Live"]
    assert (
        get_listed_inputs(viewer, "run=7") == get_listed_inputs(viewer, "origin=gate") == ["Gate"]
    )
    assert get_listed_inputs(viewer, "origin=all") == ["Live", "Gate"]


def test_filter_table_and_export_use_viewer_time_zone(project, viewer):
    store_trace(project, "Late", at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    viewer.cookies["tz"] = "Asia/Shanghai"

    page = viewer.get(f"{LIST_URL}?start=2026-03-02&end=2026-03-02").text
    exported = viewer.get("/p/support/traces.csv").getvalue().decode()

    assert "2 Mar" in page
    assert "Time zone: Asia/Shanghai" in page
    assert "2026-03-02T07:30:00+08:00" in exported
    assert get_listed_inputs(viewer, "start=2026-03-01&end=2026-03-01") == []
    assert get_listed_inputs(viewer, "end=2026-03-01T23:30:00Z") == []


def test_list_distinguishes_crashed_failed_and_pending_traces(
    project, viewer, failed_trace, run_judges
):
    store_trace(project, "Crash", None, error="boom")
    store_trace(project, "Right")
    run_judges()
    store_trace(project, "Waiting")

    rows = viewer.get(LIST_URL).context["rows"]

    assert [row.badge[0] for row in rows] == ["Evaluating…", "Pass", "Crashed", "Fail"]
    assert "Waiting" in get_listed_inputs(viewer, "verdict=not_judged")
    for query in (f"diagnosis={rows[3].diagnosis}", "score=faithfulness:fail"):
        assert get_listed_inputs(viewer, query) == [failed_trace.input]
    assert get_listed_inputs(viewer, "score=faithfulness>=0&score=faithfulness<0.5") == [
        failed_trace.input
    ]
    assert get_listed_inputs(viewer, "score=faithfulness<0.5&score=faithfulness>=0") == [
        failed_trace.input
    ]


def test_chip_count_equals_number_of_linked_traces(project, viewer, failed_trace, run_judges):
    store_traces(project, [build_trace_request(release=release) for release in "112"])
    run_judges()

    chips = get_chips(viewer)

    assert {"Pass": 3, "Fail": 1, "1": 2, "2": 2}.items() <= {
        label: chip.count for label, chip in chips.items()
    }.items()
    for chip in chips.values():
        assert len(viewer.get(chip.href).context["rows"]) == chip.count
    filtered_chips = get_chips(viewer, "release=2")
    assert (filtered_chips["Pass"].count, filtered_chips["2"].is_active) == (1, True)
    assert len(viewer.get(filtered_chips["2"].href).context["rows"]) == 4


def test_list_reports_when_facet_counts_are_truncated(project, viewer, monkeypatch):
    monkeypatch.setattr(facets, "MAX_COUNTED_TRACES", 2)
    store_traces(project, [build_trace_request() for _ in range(3)])

    assert "Filter counts cover only the newest 2" in viewer.get(LIST_URL).text


def test_pagination_returns_each_trace_once_despite_ties_and_inserts(project, viewer):
    start_time = timezone.now() - timedelta(hours=1)
    store_traces(
        project, [build_trace_request(f"Q{number}", at=start_time) for number in range(60)]
    )

    first_context = viewer.get(LIST_URL).context
    store_trace(project, "Newer")
    remaining_inputs = get_listed_inputs(viewer, f"cursor={first_context['result_page'].next}")

    inputs = [row.trace.input for row in first_context["rows"]] + remaining_inputs
    assert sorted(inputs) == sorted(f"Q{number}" for number in range(60))


@pytest.mark.parametrize(
    "query",
    [
        *("period=soon", "start=yesterday", "end=9999-12-31", "steps=many", "verdict=maybe"),
        *("mode=x", "score=nonsense", "score=missing:fail", "cursor=zzz"),
        "release=1&release=2",
    ],
)
def test_invalid_filter_gives_same_error_on_page_and_api(project, viewer, api, query):
    store_trace(project)

    page, api_response = viewer.get(f"{LIST_URL}?{query}"), api.get(f"/api/v1/traces?{query}")

    assert (page.status_code, api_response.status_code) == (400, 400)
    assert page.context["error"] == api_response.json()["detail"]


def test_csv_export_includes_every_match_and_escapes_formulas(project, viewer, monkeypatch):
    monkeypatch.setattr(list_views, "EXPORT_BATCH_SIZE", 2)
    store_traces(
        project, [build_trace_request("=1+1", release="2", model="house") for _ in range(5)]
    )
    store_trace(project, release="1")

    text = viewer.get("/p/support/traces.csv?release=2").getvalue().decode("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["input"], row["cost_usd"], row["models"]) for row in rows] == [
        ("'=1+1", "", "house")
    ] * 5


def test_bulk_filter_includes_span_scan_matches(project, admin):
    gold = store_trace(project, attributes={"plan": "gold"})
    store_trace(project)

    assert list(load_matching_traces(admin, {"attribute": "plan=gold"})) == [gold]


def test_traces_are_inaccessible_from_another_project(project, other_project, non_member_client):
    trace = store_trace(project, session="s")
    other_project_url = f"/p/other/traces/{trace.trace_id}/"

    for path in (LIST_URL, "/p/support/traces.csv", other_project_url, "/p/other/session/?id=s"):
        assert non_member_client.get(path).status_code == 404
    assert non_member_client.get(f"/p/other/traces/?q={trace.trace_id}").context["rows"] == []


def test_list_runs_expected_number_of_queries(
    project, viewer, failed_trace, django_assert_num_queries
):
    store_traces(project, [build_trace_request() for _ in range(20)])

    with django_assert_num_queries(6):
        viewer.get(LIST_URL)
