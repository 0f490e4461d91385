import re
from base64 import b64encode
from html import unescape

import pytest

from evals.audit.item_sampling import sample_pending_verdicts
from evals.audit.plans import set_plan
from evals.triage.models import FailureMode, Occurrence, Review
from sluiceway.common.tabular_files import read_rows
from tests.builders import store_trace
from tests.failures import (
    load_failure_mode,
    run_triage,
    store_diagnosed_traces,
    store_tool_error_traces,
)
from tests.judging import drain_scoring_queue

INBOX_URL = "/p/support/triage/"
API_URL = "/api/v1/failure-modes"
HTMX_HEADERS = {"HX-Request": "true"}


@pytest.fixture
def retrieval_misses(project):
    return store_diagnosed_traces(
        project, ["Where is it?", "Is it blue?", "Can I pay?"], release="1.1"
    )


@pytest.fixture
def timeouts(project):
    return store_tool_error_traces(project, "timed out", "timed out", release="1.0", user="user-17")


@pytest.fixture
def reviewer(signed_in):
    return signed_in("reviewer")


def parse_titles(page):
    return [unescape(title) for title in re.findall(r'class="title clamp"[^>]*>(.*?)<', page.text)]


def post_mode_update(client, *modes, **fields):
    pairs = [f"{mode.pk}:{mode.revision}" for mode in modes]
    return client.post(f"{INBOX_URL}modes/", {"modes": pairs, **fields}, follow=True)


def test_empty_inbox_and_queue_show_empty_state(project, reviewer):
    assert "No failures yet" in reviewer.get(INBOX_URL).text
    assert "No traces to review" in reviewer.get(f"{INBOX_URL}queue/").text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["retrieve", "lookup_order"]),
        ("sort=users", ["lookup_order", "retrieve"]),
        ("q=TIMED", ["lookup_order"]),
        ("release=1.1", ["retrieve"]),
        ("cause=tool_failure&assignee=nobody", ["lookup_order"]),
        ("assignee=me", []),
        ("state=resolved", []),
    ],
)
def test_page_and_api_return_same_filtered_modes(
    reviewer, api, retrieval_misses, timeouts, query, expected
):
    page_titles = parse_titles(reviewer.get(f"{INBOX_URL}?{query}"))
    assert [title.split()[0] for title in page_titles] == expected
    assert [
        mode["title"] for mode in api.get(f"{API_URL}?{query}").json()["results"]
    ] == page_titles


def test_pages_escape_html_and_csv_escapes_formulas(project, reviewer):
    mode = load_failure_mode(store_tool_error_traces(project, "<script>x</script>", name="=cmd")[0])
    for path in (INBOX_URL, f"{INBOX_URL}{mode.pk}/", f"{INBOX_URL}queue/", f"{INBOX_URL}targets/"):
        text = reviewer.get(path, follow=True).text
        assert "&lt;script&gt;x" in text
        assert "<script>x" not in text
    exported = reviewer.get(f"{INBOX_URL}export.csv").getvalue()
    assert b",'=cmd fails" in exported
    assert len(read_rows(exported, required=["title", "state", "trace_count"])) == 1


def test_merge_keeps_comments_of_renamed_and_assigned_modes(reviewer, retrieval_misses, timeouts):
    def reload_mode():
        return load_failure_mode(retrieval_misses[0])

    post_mode_update(reviewer, reload_mode(), title="Index is stale")
    post_mode_update(reviewer, reload_mode(), assignee=reviewer.actor.label)
    assert parse_titles(reviewer.get(f"{INBOX_URL}?assignee=me")) == ["Index is stale"]
    merged_mode = load_failure_mode(timeouts[0])
    reviewer.post(f"{INBOX_URL}{merged_mode.pk}/comments/", {"text": "Same outage"})
    post_mode_update(reviewer, reload_mode(), merged_mode, merge="1")
    post_mode_update(reviewer, reload_mode(), assignee="")
    page = reviewer.get(f"{INBOX_URL}{merged_mode.pk}/", follow=True)
    assert (page.context["mode"].trace_count, page.context["mode"].assignee) == (5, None)
    assert "Same outage" in page.text


def test_stale_update_is_rejected_and_names_last_editor(signed_in, reviewer, retrieval_misses):
    stale_mode, other_client = load_failure_mode(retrieval_misses[0]), signed_in("admin")
    post_mode_update(other_client, stale_mode, state="ignored")
    page = post_mode_update(reviewer, stale_mode, state="resolved", next="//elsewhere.example")
    assert f"{other_client.actor.label} marked it as ignored. Nothing was saved." in page.text
    assert page.redirect_chain == [(INBOX_URL, 302)]


def test_api_edits_merges_and_reviews_modes(
    api, admin, non_member_client, retrieval_misses, timeouts
):
    first, second = api.get(API_URL).json()["results"]
    url = f"{API_URL}/{first['id']}"
    edit = {"revision": 0, "state": "acknowledged", "assignee": admin.label}
    assert api.patch(url, edit | {"assignee": non_member_client.actor.label}).status_code == 400
    assert api.patch(url, edit).json()["assignee"] == admin.label
    assert api.patch(url, edit).status_code == 409
    assert api.post(f"{url}/activity", {"text": "Looking"}).status_code == 201
    both_modes = [{"id": first["id"], "revision": 1}, {"id": second["id"], "revision": 0}]
    assert api.post(f"{API_URL}/merge", {"modes": both_modes}).json()["trace_count"] == 5
    reviews_url = f"/api/v1/traces/{retrieval_misses[0].trace_id}/reviews"
    assert api.post(reviews_url, {"action": "rediagnose"}).status_code == 400
    api.post(reviews_url, {"action": "confirm"})
    assert api.get(reviews_url).json()["results"][0]["opinion"] == "confirmed"
    assert api.post("/api/v1/reviews?relaese=1.0", {"action": "dismiss"}).status_code == 400
    result = api.post("/api/v1/reviews?release=1.0", {"action": "dismiss"}).json()
    assert len(api.get(f"{url}/traces?unreviewed=true").json()["results"]) == 2
    assert api.post(f"/api/v1/reviews/{result['batch']}/undo").json()["changed"] == 2
    detail = api.get(url).json()
    assert (detail["releases"], detail["opinions"]) == ({"1.1": 3, "1.0": 2}, {"confirmed": 1})
    assert sum(day["count"] for day in detail["trend"]) == 5
    assert detail["advice"][0]["name"] == "The score"


def test_queue_selects_traces_round_robin_or_by_filter(reviewer, retrieval_misses, timeouts):
    def get_queue_releases(query=""):
        pks = reviewer.get(f"{INBOX_URL}queue/{query}", follow=True).context["queue"].traces
        return [Occurrence.objects.get(pk=pk).release for pk in pks]

    assert get_queue_releases() == ["1.1", "1.0", "1.1", "1.0", "1.1"]
    assert (
        get_queue_releases(f"?mode={load_failure_mode(timeouts[0]).pk}")
        == get_queue_releases("?user=user-17")
        == ["1.0", "1.0"]
    )


def test_traces_and_modes_of_another_project_are_inaccessible(
    other_project, reviewer, retrieval_misses
):
    [other_trace] = store_diagnosed_traces(other_project, ["A secret question"])
    queue_url = f"{INBOX_URL}queue/?round={other_trace.pk}&at=0"
    assert "A secret question" not in reviewer.get(queue_url).text
    assert reviewer.post(queue_url, {"action": "dismiss"}).status_code == 404
    move = {"action": "move", "target": load_failure_mode(other_trace).pk}
    assert (
        reviewer.post(f"{INBOX_URL}traces/{retrieval_misses[0].trace_id}/", move).status_code == 404
    )
    assert (
        "There is no failure mode"
        in post_mode_update(reviewer, load_failure_mode(other_trace), state="ignored").text
    )
    assert not Review.objects.exists()


def test_viewer_cannot_update_modes(signed_in, retrieval_misses):
    viewer, mode = signed_in("viewer"), load_failure_mode(retrieval_misses[0])
    assert (
        'data-key="r"' not in viewer.get(INBOX_URL).text + viewer.get(f"{INBOX_URL}{mode.pk}/").text
    )
    assert post_mode_update(viewer, mode, state="ignored").status_code == 403


def test_mode_hides_trace_from_expert_until_labelled(project, admin, signed_in):
    set_plan(admin, None, rate=1)
    trace = store_trace(project, answer="You can return an order within 90 days of delivery.")
    drain_scoring_queue()
    run_triage()
    assert sample_pending_verdicts(project.pk)
    mode = FailureMode.objects.get()
    for role, is_visible in (("expert", False), ("viewer", True)):
        client = signed_in(role)
        for path in (
            f"{INBOX_URL}{mode.pk}/",
            f"{API_URL}/{mode.pk}",
            f"{API_URL}/{mode.pk}/traces",
        ):
            assert (trace.trace_id in client.get(path).text) is is_visible
        assert bool(client.get(API_URL).json()["results"]) is is_visible
        assert client.get(f"{INBOX_URL}{mode.pk}/").status_code == (200 if is_visible else 404)


@pytest.mark.parametrize(
    "query",
    [
        "round=x&at=-1",
        "round=1.2&at=99",
        "mode=abc",
        "mode=5.0",
        "round=" + "9" * 30,
        "round=1&mode=٣",
    ],
)
def test_malformed_queue_url_causes_no_server_error(reviewer, retrieval_misses, query):
    assert reviewer.get(f"{INBOX_URL}queue/?{query}", follow=True).status_code in (200, 400)


@pytest.mark.parametrize("mode_count", [1, 6])
def test_query_counts_are_independent_of_mode_count(
    project, reviewer, django_assert_num_queries, mode_count
):
    for index in range(mode_count):
        traces = store_tool_error_traces(
            project, *["timed out"] * (mode_count + 1), name=f"tool_{'abcdef'[index]}"
        )
    mode = load_failure_mode(traces[0])
    queue_url = f"{INBOX_URL}queue/?round={traces[0].pk}.{traces[1].pk}&at=0"
    reviewer.get(queue_url)
    counts = []
    for path in (INBOX_URL, f"{INBOX_URL}{mode.pk}/", queue_url):
        with django_assert_num_queries(1000, exact=False) as queries:
            assert reviewer.get(path).status_code == 200
        counts.append(len(queries))
    with django_assert_num_queries(1000, exact=False) as queries:
        assert (
            "2 of 2" in reviewer.post(queue_url, {"action": "confirm"}, headers=HTMX_HEADERS).text
        )
    assert [*counts, len(queries)] == [19, 24, 14, 31]


def test_pagination_returns_each_mode_once_despite_ties(project, api):
    FailureMode.objects.bulk_create(
        FailureMode(project=project, title="Tied", cause="loop", trace_count=1) for _ in range(1300)
    )
    mode_ids, url = [], "/api/v1/failure-modes?limit=150"
    while url and len(mode_ids) <= 1300:
        data = api.get(url).json()
        mode_ids, url = mode_ids + [mode["id"] for mode in data["results"]], data["next"]
    assert sorted(mode_ids) == sorted(FailureMode.objects.values_list("pk", flat=True))


def test_api_rejects_cursor_from_another_list(api):
    cursor = b64encode(b"p=2026-01-01").decode()
    assert api.get("/api/v1/failure-modes", {"cursor": cursor}).status_code == 400
