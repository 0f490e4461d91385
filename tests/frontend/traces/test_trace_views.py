import re
import shlex
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from frontend.traces.claim_highlighting import segment_answer
from sluiceway.demo.traffic import simulate
from sluiceway_sdk import attributes
from tests.builders import PASSAGE, build_export_request, build_span, build_tool_call, store_trace
from traces.ingest.pipeline import ingest_request
from traces.models import Price, Trace

HTMX_HEADERS = {"HX-Request": "true"}


def build_trace_url(trace):
    return f"/p/support/traces/{trace.trace_id}/"


def ingest_spans(project, spans):
    ingest_request(project, build_export_request(spans))
    return Trace.objects.get(trace_id=spans[0].trace_id.hex())


def test_page_says_when_agent_used_no_tool_or_retrieval(project, viewer):
    message = "The agent used no tool or retrieval in this turn."
    without_context = store_trace(project, passages=None)
    with_tool = store_trace(project, passages=None, tools=[build_tool_call("lookup_order")])

    assert message in viewer.get(build_trace_url(without_context)).text
    assert message not in viewer.get(build_trace_url(with_tool)).text


def test_page_highlights_contradicted_claim_and_its_passage(viewer, failed_trace):
    page = viewer.get(build_trace_url(failed_trace)).text

    assert re.search(r'<mark class="bad"[^>]*>You can return an order within 90 days.</mark>', page)
    assert re.search(f"<blockquote>.*{PASSAGE}.*</blockquote>", page, re.DOTALL)
    assert "Not measurable" in page
    assert "these diagnoses are also possible" in page
    assert "Add a reference answer" not in page


def test_viewer_cannot_add_reference(viewer, failed_trace):
    url = f"{build_trace_url(failed_trace)}reference/"

    assert viewer.post(url, {"reference": "Within 30 days."}).status_code == 403


def test_reviewer_reference_triggers_rejudging(signed_in, failed_trace, run_judges):
    reviewer, form = signed_in("reviewer"), {"reference": "Within 30 days."}

    assert (
        reviewer.post(f"{build_trace_url(failed_trace)}reference/", {"reference": " "}).status_code
        == 400
    )
    saved = reviewer.post(f"{build_trace_url(failed_trace)}reference/", form, headers=HTMX_HEADERS)
    assert saved.context["score_display"].is_pending
    assert reviewer.get(f"{build_trace_url(failed_trace)}reading/").status_code == 204
    run_judges()

    score_display = reviewer.get(f"{build_trace_url(failed_trace)}reading/").context[
        "score_display"
    ]
    assert (score_display.reference, score_display.reference_source) == (
        "Within 30 days.",
        "Reviewer",
    )
    assert [score_row.score.state for score_row in score_display.metric_rows] == ["scored"] * 4


def test_failed_span_is_selected_unless_url_names_another(project, viewer, run_judges):
    trace = store_trace(
        project, tools=[build_tool_call("lookup_order", {"id": 7}, error="timed out")]
    )
    run_judges()

    response = viewer.get(build_trace_url(trace))
    root = response.context["view"].root

    assert response.context["span"].name == "lookup_order"
    assert "suspect</span>" in response.text
    assert (
        viewer.get(f"{build_trace_url(trace)}?span={root.span_id}").context["span"].name
        == "support"
    )
    assert viewer.get(f"{build_trace_url(trace)}?span=gone").status_code == 200


def test_waterfall_links_all_3000_spans_including_orphans_and_cycles(project, viewer):
    spans = [build_span("root")]
    for number in range(2996):
        spans.append(build_span(f"deep {number}", parent=spans[-1]))
    orphan, first, second = (build_span(name, parent=spans[0]) for name in ("orphan", "a", "b"))
    orphan.parent_span_id = b"missing!"
    first.parent_span_id, second.parent_span_id = second.span_id, first.span_id
    spans += [orphan, first, second]
    trace = ingest_spans(project, spans)

    page = viewer.get(build_trace_url(trace)).text
    panel = viewer.get(
        f"{build_trace_url(trace)}?span={second.span_id.hex()}",
        headers=HTMX_HEADERS | {"HX-Target": "span"},
    )

    assert '<span class="badge">3,000</span>' in page
    assert sorted(re.findall(r'href="\?span=(\w+)"', page)) == sorted(
        s.span_id.hex() for s in spans
    )
    assert panel.context["span"].name == "b"
    assert "waterfall" not in panel.text


def test_large_attribute_is_truncated_on_page_but_not_in_api(project, viewer):
    trace = ingest_spans(project, [root := build_span("pdf", {"text": "x" * 5_000_000})])

    page = viewer.get(build_trace_url(trace)).text
    span_data = viewer.get(f"/api/v1/traces/{trace.trace_id}/spans/{root.span_id.hex()}").json()

    assert len(page) < 50_000
    assert "4,998,000 more characters" in page
    assert len(span_data["attributes"]["text"]) == 5_000_000


def test_trace_pages_escape_html(project, viewer, run_judges):
    markup = '"><img src=x>'
    labels = dict.fromkeys(("agent", "release", "environment", "session", "user", "model"), markup)
    guard = {attributes.TASK_ID: markup, attributes.STEP_ID: markup, markup: markup}
    tools = [build_tool_call(markup, {markup: markup}, error=markup)]
    trace = store_trace(project, markup, markup, [markup], tools=tools, attributes=guard, **labels)
    run_judges()
    spans = viewer.get(build_trace_url(trace)).context["view"].spans

    paths = [f"{build_trace_url(trace)}?span={span_view.span_id}" for span_view in spans]
    paths += [
        f"/p/support/{page}/?id={markup}&release={markup}" for page in ("traces", "session", "task")
    ]
    for path in paths:
        page = viewer.get(path).text
        assert "&lt;img src=x&gt;" in page
        assert "<img src=x" not in page


def test_page_reports_dropped_attributes_and_missing_root(project, viewer):
    trace = ingest_spans(
        project, [build_span("chat", parent=build_span(), dropped_attributes_count=19)]
    )

    page = viewer.get(build_trace_url(trace)).text

    assert "dropped 19 attributes" in page
    assert "root span has not been received" in page


@pytest.mark.parametrize("trace_id", ["0" * 32, "not-hex"])
def test_unknown_trace_returns_404(viewer, trace_id):
    assert viewer.get(f"/p/support/traces/{trace_id}/").status_code == 404


def test_session_lists_turns_in_order_with_full_answers(project, viewer):
    now, long_answer = timezone.now(), "All of it. " * 200 + "The end."
    store_trace(project, "Second?", long_answer, session="a/b", at=now - timedelta(minutes=1))
    store_trace(project, "First?", "Yes.", session="a/b", at=now - timedelta(minutes=2))
    store_trace(project, "Elsewhere?", session="other")

    turns = viewer.get("/p/support/session/?id=a%2Fb").context["turns"]

    assert [(turn.question, turn.answer) for turn in turns] == [
        ("First?", "Yes."),
        ("Second?", long_answer),
    ]
    assert viewer.get("/p/support/session/").status_code == 404


def test_session_cost_is_unknown_if_any_turn_cost_is_unknown(project, viewer):
    store_trace(project, session="s")
    store_trace(project, session="s", model="house-7b")

    assert "Cost unknown" in viewer.get("/p/support/session/?id=s").text


def test_trace_and_task_pages_show_sdk_guard_activity(project, viewer):
    guarded_spans = [
        sdk_span
        for trace in simulate(timezone.now())
        if any(attributes.GUARD in sdk_span.attributes for sdk_span in trace.spans)
        for sdk_span in trace.spans
    ]
    Price.objects.create(project=project, model="*", input=1, output=1)
    ingest_request(project, encode_spans(guarded_spans))
    reports = {
        trace: viewer.get(build_trace_url(trace)).context["guards"] for trace in Trace.objects.all()
    }
    interventions = [
        intervention
        for report in filter(None, reports.values())
        for intervention in report.interventions
    ]
    resumed = next(trace for trace, report in reports.items() if report and report.resumed)

    task = viewer.get("/p/support/task/", {"id": resumed.task_id})

    assert {"retry", "fallback", "rollback", "replay"} <= {
        intervention.mark.label for intervention in interventions
    }
    assert all(
        intervention.because
        for intervention in interventions
        if intervention.mark.label in ("fallback", "rollback")
    )
    assert any(report and report.extra_cost_usd for report in reports.values())
    assert "View the task" in viewer.get(build_trace_url(resumed)).text
    assert [bool(turn.steps) for turn in task.context["turns"]] == [True, True]
    assert task.text.index("Started") < task.text.index("Resumed from a checkpoint")


@settings(max_examples=100, derandomize=True)
@given(st.text("ab ", max_size=12), st.lists(st.text("ab ", max_size=4), max_size=4))
def test_answer_segments_concatenate_to_original_answer(answer, texts):
    segments = segment_answer(answer, [{"text": text, "verdict": "supported"} for text in texts])

    assert "".join(segment.text for segment in segments) == answer
    assert all(
        segment.text == texts[segment.claim_number - 1].strip()
        for segment in segments
        if segment.claim_number
    )


def test_onboarding_curl_command_ingests_trace(project, signed_in, viewer):
    admin = signed_in("admin")
    assert "YOUR_KEY" in viewer.get("/p/support/traces/").text
    assert viewer.post("/p/support/first-trace/key/").status_code == 403

    def send_curl_request(curl):
        _, url, _, authorization, _, _, _, body = shlex.split(curl.replace("\\\n", ""))
        headers = dict([authorization.split(": ")])
        return Client().post(url, body, content_type="application/json", headers=headers)

    def extract_curl_command(response):
        return next(
            context["text"]
            for context in response.context
            if context.get("text", "").startswith("curl")
        )

    assert (
        send_curl_request(extract_curl_command(admin.get("/p/support/traces/"))).status_code == 401
    )
    assert "Requests rejected: 1" in admin.get("/p/support/first-trace/").text
    assert (
        send_curl_request(
            extract_curl_command(admin.post("/p/support/first-trace/key/"))
        ).status_code
        == 200
    )
    assert "What is the capital of France?" in admin.get("/p/support/first-trace/").text


def test_trace_and_session_pages_run_expected_number_of_queries(
    project, viewer, failed_trace, django_assert_num_queries
):
    for _ in range(3):
        store_trace(project, session="s")

    with django_assert_num_queries(15):
        viewer.get(build_trace_url(failed_trace))
    with django_assert_num_queries(7):
        viewer.get("/p/support/session/?id=s")


def test_task_page_shows_question_missing_from_first_trace(project, viewer):
    for question in (None, "Pay invoice 7"):
        store_trace(
            project, question, None, None, model=None, attributes={"sluiceway.task.id": "t"}
        )

    assert viewer.get("/p/support/task/?id=t").context["question"] == "Pay invoice 7"
