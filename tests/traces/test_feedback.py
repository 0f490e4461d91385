import base64

import pytest
from rest_framework.test import APIClient

from tests.builders import store_trace
from tests.traces.test_masking import FAKE_API_KEY
from traces.models import Feedback, Trace
from traces.queries import load_views

TRACE_ID = "ab" * 16
THUMBS_DOWN = {"trace_id": TRACE_ID, "name": "thumbs", "value": 0}


def test_feedback_is_accepted_before_its_trace(project, api_with, api):
    payload = THUMBS_DOWN | {"comment": f"Wrong\n{FAKE_API_KEY}"}
    assert api_with("ingest").post("/api/v1/feedback", payload).status_code == 201
    assert not Trace.objects.exists()
    trace = store_trace(project, trace_id=TRACE_ID)
    assert load_views([trace])[trace.pk].span_count == 3
    [entry] = api.get("/api/v1/feedback", {"trace_id": TRACE_ID}).json()["results"]
    assert (entry["value"], entry["comment"]) == (0, "Wrong\n[masked:api_key]")


def test_feedback_retry_is_idempotent_and_same_key_replaces(api):
    for payload in (
        THUMBS_DOWN,
        THUMBS_DOWN,
        THUMBS_DOWN | {"key": "k"},
        THUMBS_DOWN | {"key": "k", "value": 1},
    ):
        api.post("/api/v1/feedback", payload)
    assert list(Feedback.objects.values_list("value", flat=True)) == [0, 1]


@pytest.mark.parametrize(
    "overrides", [{"trace_id": "abc"}, {"value": None}, {"value": "NaN"}, {"name": ""}]
)
def test_invalid_feedback_returns_400_and_stores_nothing(api, overrides):
    assert api.post("/api/v1/feedback", THUMBS_DOWN | overrides).status_code == 400
    assert not Trace.all_objects.exists()


def build_langfuse_client(api_key):
    client = APIClient()
    credentials = base64.b64encode(f"pk-lf-any:{api_key}".encode()).decode()
    client.credentials(HTTP_AUTHORIZATION=f"Basic {credentials}")
    return client


def test_langfuse_scores_are_stored_as_feedback(api_with):
    client = build_langfuse_client(api_with("ingest").key)
    score = {"id": "1", "traceId": TRACE_ID, "name": "tone", "value": "polite"}
    event = {"id": "e", "type": "score-create", "body": score | {"id": "2", "value": 0.5}}

    scores_response = client.post("/api/public/scores", [score, {"name": "of a session"}]).json()
    events_response = client.post("/api/public/ingestion", {"batch": [event, {"id": "t"}]}).json()

    assert (scores_response["accepted"], scores_response["rejected"]) == (1, 1)
    assert [[item["id"] for item in events_response[key]] for key in ("successes", "errors")] == [
        ["e"],
        ["t"],
    ]
    assert list(Feedback.objects.values_list("value", "label")) == [(None, "polite"), (0.5, "")]


def test_langfuse_key_check_returns_project(api_with):
    client = build_langfuse_client(api_with("ingest").key)
    assert client.get("/api/public/projects").json()["data"][0]["name"] == "Support"
