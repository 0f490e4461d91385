import gzip
import json

from evals.scoring.models import Job
from evals.trends.aggregation import aggregate_pending_batch
from evals.triage.models import UngroupedTrace
from frontend.traces import serializers
from tests.builders import (
    build_export_request,
    build_span,
    build_trace_request,
    store_trace,
    store_traces,
)
from tests.judging import add_late_span
from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_expected_traces
from traces.ingest.pipeline import ingest_request


def test_replayed_captures_produce_expected_traces(api):
    for capture_directory in CAPTURE_DIRECTORIES:
        for request in json.loads((capture_directory / "requests.json").read_text()):
            headers = dict(request["headers"])
            body = (capture_directory / request["file"]).read_bytes()
            response = api.generic(
                "POST", request["path"], body, headers["content-type"], headers=headers
            )
            assert response.status_code == 200, (capture_directory.name, response.content)
        for expected in load_expected_traces(capture_directory):
            data = api.get(f"/api/v1/traces/{expected['trace_id']}").json()
            assert {name: data[name] for name in expected} == expected, capture_directory.name


def test_scores_are_pending_and_diagnosis_is_null_until_judged(project, api, run_judges):
    url = f"/api/v1/traces/{store_trace(project).trace_id}"

    before = api.get(url).json()
    run_judges()
    after = api.get(url).json()

    def get_state_and_value(data, name):
        return data["scores"][name]["state"], data["scores"][name]["value"]

    assert (before["diagnosis"], get_state_and_value(before, "faithfulness")) == (
        None,
        ("pending", None),
    )
    assert (after["diagnosis"], get_state_and_value(after, "faithfulness")) == (
        "healthy",
        ("scored", 1),
    )
    assert get_state_and_value(after, "correctness") == ("not_measurable", None)


def test_response_fields_match_schema(api, failed_trace):
    trace = api.get(f"/api/v1/traces/{failed_trace.trace_id}").json()
    span_detail = api.get(
        f"/api/v1/traces/{failed_trace.trace_id}/spans/{trace['spans'][0]['span_id']}"
    ).json()

    for data, serializer_class in (
        (trace, serializers.TraceSerializer),
        (trace["spans"][0], serializers.SpanSerializer),
        (trace["scores"]["faithfulness"], serializers.TraceScoreSerializer),
        (span_detail, serializers.SpanDetailSerializer),
        (api.get("/api/v1/traces").json()["results"][0], serializers.TraceSummarySerializer),
        (api.get("/api/v1/trace-counts").json(), serializers.FacetsSerializer),
        (api.get("/api/v1/stats").json(), serializers.StatsSerializer),
    ):
        assert data.keys() == serializer_class().fields.keys()
    assert "spans" not in api.get(f"/api/v1/traces/{failed_trace.trace_id}?spans=false").json()


def test_non_json_values_are_serialized_as_strict_json(project, api):
    values = {"output.value": '{"x": NaN}', "ratio": float("inf"), "blob": b"\xff", "a\0": "\0"}
    ingest_request(project, build_export_request([root := build_span("odd", values)]))

    text = api.get(f"/api/v1/traces/{root.trace_id.hex()}").text
    data = json.loads(text, parse_constant=lambda name: 1 / 0)

    assert data["output"] == '{"x": NaN}'
    assert data["spans"][0]["attributes"]["ratio"] == "inf"


def test_large_trace_is_compressed_only_if_client_accepts_gzip(project, api):
    url = f"/api/v1/traces/{store_trace(project, answer='Long. ' * 30_000).trace_id}"

    compressed = api.get(url, headers={"Accept-Encoding": "gzip"})

    assert compressed["Content-Encoding"] == "gzip"
    assert json.loads(gzip.decompress(compressed.content)) == api.get(url).json()


def test_pagination_returns_every_match_once(project, api):
    store_traces(project, [build_trace_request(f"Needle {number}") for number in range(5)])
    store_trace(project, "Hay")

    inputs, url = [], "/api/v1/traces?q=needle&limit=2"
    while url:
        data = api.get(url).json()
        inputs, url = inputs + [trace["input"] for trace in data["results"]], data["next"]

    assert sorted(inputs) == [f"Needle {number}" for number in range(5)]


def test_trace_in_several_queues_counts_as_one_pending(project, api, run_judges):
    trace, _ = store_trace(project), store_trace(project)
    run_judges()
    UngroupedTrace.objects.all().delete()
    aggregate_pending_batch(project.pk)
    add_late_span(trace, {})
    UngroupedTrace.objects.create(project=project, trace=trace)
    Job.objects.bulk_create(Job(project=project, trace=trace, wanted={}) for _ in range(2))

    assert api.get("/api/v1/stats").json()["pending_evaluations"] == 1
    assert api.get("/api/v1/judging").json()["pending"] == 1


def test_stats_count_pending_work_of_own_project(project, other_project, api, run_judges):
    store_trace(other_project)
    store_trace(project, answer="You can return an order within 90 days.")

    assert api.get("/api/v1/stats").json() == {"traces": 1, "spans": 3, "pending_evaluations": 1}
    run_judges()
    assert api.get("/api/v1/stats").json()["pending_evaluations"] == 1
    UngroupedTrace.objects.all().delete()
    aggregate_pending_batch(project.pk)
    assert api.get("/api/v1/stats").json()["pending_evaluations"] == 0


def test_trace_api_requires_read_key_of_same_project(project, other_project, api_with):
    trace = store_trace(project)

    for path in ("stats", "traces", "trace-counts", f"traces/{trace.trace_id}"):
        assert api_with("ingest").get(f"/api/v1/{path}").status_code == 403
    other_api = api_with("full", of=other_project)
    assert other_api.get(f"/api/v1/traces/{trace.trace_id}").status_code == 404
