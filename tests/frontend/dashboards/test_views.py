import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evals.scoring.models import Assessment
from evals.scoring.signals import traces_assessed
from evals.trends.aggregation import aggregate_pending_batch
from sluiceway_sdk.attributes import ATTEMPT_CAUSE, GUARD, GUARD_OUTCOME, STEP_ID
from tests.builders import (
    build_export_request,
    build_span,
    build_tool_call,
    build_trace_request,
    store_traces,
)
from tests.judging import drain_scoring_queue
from traces.erasure import Erasure, delete_traces
from traces.models import ChangedTrace, Price, Trace

KIND = "openinference.span.kind"
FAILING_TOOLS = [build_tool_call("lookup_order", error="timed out")]
LEAKING_ANSWER = "You can return an order within 30 days of delivery. Card 4111 1111 1111 1111."
PAGES = ["", "signatures/", "compounding/", "cost-and-latency/", "releases/"]


@pytest.fixture
def send_traces(project):
    def send_and_judge(count, days_ago=0, **options):
        options.setdefault("at", timezone.now() - timedelta(days=days_ago, seconds=5))
        traces = store_traces(project, [build_trace_request(**options) for _ in range(count)])
        drain_scoring_queue()
        while aggregate_pending_batch(project.pk):
            pass
        return traces

    return send_and_judge


@pytest.fixture
def regressed_traffic(send_traces):
    send_traces(30, days_ago=8, release="1.0", tools=[build_tool_call("lookup_order")])
    send_traces(18, release="1.1", tools=[build_tool_call("lookup_order")])
    send_traces(12, release="1.1", tools=FAILING_TOOLS)


def get_dashboard(api, name="overview", **query):
    response = api.get(f"/api/v1/dashboards/{name}", query)
    assert response.status_code == 200, response.text
    return response.json()


def parse_figures(page):
    return [json.loads(unescape(text)) for text in re.findall('data-figure="(.*?)"', page.text)]


def count_linked_traces(viewer, url):
    query = url.partition("?")[2]
    return len(viewer.get(f"/api/v1/traces?{query}&limit=100").json()["results"])


def test_overview_reports_pass_rate_change_and_contributors(regressed_traffic, api, signed_in):
    report = get_dashboard(api)
    assert (report["pass_rate"]["now"]["value"], report["pass_rate"]["direction"]) == (0.6, "down")
    assert [
        (contributor["value"], contributor["added_failures"]) for contributor in report["causes"]
    ] == [("tool_failure", 12)]
    assert [(contributor["kind"], contributor["value"]) for contributor in report["traffic"]] == [
        ("release", "1.1")
    ]
    assert set(report["releases"]) == {"1.0", "1.1"}
    text = " ".join(re.sub("<.*?>", "", signed_in("viewer").get("/p/support/").text).split())
    assert "60% −40.0 points 18/30" in text
    assert "Previous period: 100% (30/30) The drop is statistically significant" in text
    assert "Traces without a tool error ↓ 60% 18/30" in text


def test_chart_points_link_to_their_traces(regressed_traffic, signed_in):
    viewer = signed_in("viewer")
    trace_counts = {
        name: [
            count_linked_traces(viewer, url)
            for figure in parse_figures(viewer.get(f"/p/support/{name}"))
            for series in figure["data"]
            for url in series.get("customdata", [])
        ]
        for name in PAGES[:4]
    }
    assert trace_counts == {
        "": [30, 30, 12],
        "signatures/": [30],
        "compounding/": [30],
        "cost-and-latency/": [30] * 6,
    }


def test_crashes_and_failed_checks_appear_as_linked_causes(send_traces, api, signed_in):
    send_traces(3, answer=None, error="KeyError: 'ward'")
    send_traces(2, answer=LEAKING_ANSWER, passages=[LEAKING_ANSWER])
    viewer = signed_in("viewer")
    causes = {entry["value"]: entry["failures"] for entry in get_dashboard(api)["causes"]}
    assert causes == {"crash": 3, "leaks": 2}
    diagnosis_series = parse_figures(viewer.get("/p/support/"))[1]["data"]
    trace_counts = {
        entry["name"]: count_linked_traces(viewer, entry["customdata"][0])
        for entry in diagnosis_series
    }
    assert trace_counts == {"Crash": 3, "Leaks": 2}


def test_signature_point_links_only_to_traces_of_its_recall_kind(send_traces, signed_in):
    send_traces(2, reference="30 days")
    send_traces(3)
    viewer = signed_in("viewer")
    figures = parse_figures(viewer.get("/p/support/signatures/"))
    assert [
        count_linked_traces(viewer, figure["data"][0]["customdata"][0]) for figure in figures
    ] == [
        2,
        3,
    ]


def test_overview_polls_until_aggregation_completes(project, signed_in):
    viewer = signed_in("viewer")
    store_traces(project, [build_trace_request()])
    for step in (drain_scoring_queue, lambda: aggregate_pending_batch(project.pk)):
        assert "hx-trigger" in viewer.get("/p/support/").text
        step()
    assert "hx-trigger" not in viewer.get("/p/support/").text


def test_overview_reports_backlog_only_above_normal_lag(send_traces, project, signed_in):
    viewer = signed_in("viewer")
    send_traces(1)
    store_traces(project, [build_trace_request()], settled=False)
    assert "Evaluation is in progress" not in viewer.get("/p/support/").text
    ChangedTrace.objects.update(settles_at=timezone.now() - timedelta(minutes=1))
    assert "Evaluation is in progress" in viewer.get("/p/support/").text


def test_compounding_predicts_task_success_from_step_success(regressed_traffic, api):
    report = get_dashboard(api, "compounding")
    assert report["step_success"] == pytest.approx(1 - 12 / 90)
    assert report["lengths"][0]["predicted"] == pytest.approx((1 - 12 / 90) ** 3)
    assert [(repair["name"], repair["gain"]) for repair in report["repairs"]] == [
        ("lookup_order", 0.4)
    ]


def test_compounding_groups_step_names_that_differ_by_id(send_traces, api):
    for name in ("pay-20481", "pay-0b1e7c52-9d3a-4f6b-8c21-5e7f9a0b3c4d", "step-7"):
        send_traces(1, tools=[build_tool_call(name, error="timed out")])
    repairs = get_dashboard(api, "compounding")["repairs"]
    assert [(repair["name"], repair["runs"]) for repair in repairs] == [("pay-…", 2), ("step-7", 1)]


def test_release_comparison_flags_only_significant_differences(regressed_traffic, api):
    report = get_dashboard(api, "releases")
    assert (report["baseline"], report["candidate"]) == ("1.0", "1.1")
    regressed = {row["name"] for row in report["differences"] if row["outcome"] == "worse"}
    assert regressed == {"pass rate", "tool_errors", "tool_failure"}


def test_unknown_price_gives_null_cost(send_traces, api):
    send_traces(2, model="house-model")
    report = get_dashboard(api, "cost-and-latency")
    assert (report["total"]["cost_usd"], report["models"][0]["tokens"]) == (None, 880)


@pytest.mark.parametrize("name", ["environment", "release", "model", "agent"])
def test_filter_narrows_dashboard_metrics(send_traces, api, name):
    send_traces(2, **{name: "one"})
    send_traces(3, **{name: "two"})
    assert get_dashboard(api, **{name: "two"})["pass_rate"]["now"]["count"] == 3


@pytest.mark.parametrize(
    ("zone", "day"),
    [("UTC", "2026-03-10"), ("Asia/Shanghai", "2026-03-11"), ("Asia/Kathmandu", "2026-03-11")],
)
def test_trend_buckets_use_viewer_time_zone(send_traces, signed_in, zone, day):
    send_traces(1, at=datetime(2026, 3, 10, 23, 30, tzinfo=UTC))
    viewer = signed_in("viewer")
    page = viewer.get(
        "/p/support/", {"first_day": "2026-03-09", "last_day": "2026-03-12", "tz": zone}
    )
    [line] = parse_figures(page)[0]["data"]
    assert [x[:10] for x in line["x"]] == [day]
    assert count_linked_traces(viewer, line["customdata"][0]) == 1
    assert zone in page.text


def test_reassessed_trace_is_counted_once_with_its_weight(send_traces, api, project):
    first, _ = send_traces(2)
    Assessment.objects.filter(pk=first.pk).update(population_verdict="fail", probability=0.25)
    for _ in range(2):
        traces_assessed.send(None, project_id=project.pk, trace_pks=[first.pk])
        aggregate_pending_batch(project.pk)
    pass_rate = get_dashboard(api)["pass_rate"]["now"]
    assert (pass_rate["count"], pass_rate["value"], pass_rate["successes"]) == (2, 0.2, None)


def test_overview_excludes_gate_runs_and_other_projects(send_traces, api, api_with, other_project):
    send_traces(1)
    send_traces(2, gate_run="7")
    assert get_dashboard(api)["usage"]["latency"]["count"] == 1
    assert get_dashboard(api_with("full", of=other_project))["usage"]["latency"]["count"] == 0


def test_trends_persist_after_traces_expire(send_traces, signed_in, project):
    send_traces(3)
    delete_traces(Erasure(project.pk, expired=True), Trace.all_objects.all())
    assert "3/3" in signed_in("viewer").get("/p/support/").text


def test_release_annotations_do_not_overlap(send_traces, signed_in):
    for days_ago, release in ((9, "1.0.0"), (1.1, "1.1.0"), (1, "1.1.1")):
        send_traces(1, days_ago=days_ago, release=release)
    layout = parse_figures(signed_in("viewer").get("/p/support/"))[0]["layout"]
    assert [annotation["text"] for annotation in layout["annotations"]] == ["1.1.1", "1.0.0"]
    assert [shape["type"] for shape in layout["shapes"]].count("line") == 3


def test_chart_labels_escape_html(send_traces, signed_in):
    send_traces(1, release='<b>"x"</b>')
    [annotation] = parse_figures(signed_in("viewer").get("/p/support/"))[0]["layout"]["annotations"]
    assert annotation["text"] == '&lt;b&gt;"x"&lt;/b&gt;'


@pytest.mark.parametrize(
    "query",
    [
        "period=9z",
        "tz=Shanghai",
        "first_day=yesterday",
        "first_day=2026-02-02&last_day=2026-02-01",
        "last_day=0001-01-01",
    ],
)
def test_invalid_time_range_returns_400(api, query):
    assert api.get(f"/api/v1/dashboards/overview?{query}").status_code == 400


def test_pages_run_expected_number_of_queries(regressed_traffic, signed_in):
    viewer, counts = signed_in("viewer"), []
    for name in PAGES:
        with CaptureQueriesContext(connection) as queries:
            assert viewer.get(f"/p/support/{name}").status_code == 200
        counts.append(len(queries))
    assert counts == [25, 9, 6, 7, 11]


def test_compounding_counts_guard_rescues_and_their_cost(project, api):
    def build_guarded_request(outcome, attempts):
        root = build_span("task", {KIND: "AGENT", "input.value": "Hi", "output.value": "Hello!"})
        guard = {KIND: "CHAIN", GUARD: "step", STEP_ID: "draft", GUARD_OUTCOME: outcome}
        trace_spans = [root, step := build_span("draft", guard, parent=root)]
        for cause in [None, "retry"][:attempts]:
            attempt = build_span(
                "attempt", {KIND: "CHAIN", ATTEMPT_CAUSE: cause}, parent=step, ms=5
            )
            call = {KIND: "LLM", "llm.model_name": "house", "llm.token_count.prompt": 10**6}
            trace_spans += [attempt, build_span("chat", call, parent=attempt, ms=4)]
        return build_export_request(trace_spans)

    Price.objects.create(project=project, model="house", input=2, output=2)
    store_traces(
        project,
        [
            build_guarded_request("passed", 1),
            build_guarded_request("rescued", 2),
            build_guarded_request("failed", 2),
        ],
    )
    drain_scoring_queue()
    aggregate_pending_batch(project.pk)
    guards = get_dashboard(api, "compounding")["guards"]
    assert (guards["tasks"], guards["troubled"], guards["rescued"]) == (3, 2, 1)
    assert (guards["extra_calls"], guards["extra_cost_usd"]) == (2, 4)


@pytest.mark.parametrize("path", PAGES[1:])
def test_dashboard_of_empty_project_prompts_for_first_trace(signed_in, path):
    assert "Send your first trace" in signed_in("viewer").get(f"/p/support/{path}").text
