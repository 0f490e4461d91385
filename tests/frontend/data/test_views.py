from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tests.builders import store_trace
from traces import summary_rebuild
from traces.models import ChangedTrace, DataPolicy, Trace

PAGES = ["", "retention/", "erasure/", "prices/"]


@pytest.mark.parametrize("path", PAGES)
def test_page_stays_within_query_limit(project, signed_in, path, django_assert_max_num_queries):
    store_trace(project, model="own-model")
    admin = signed_in("admin")
    with django_assert_max_num_queries(8):
        assert admin.get(f"/p/support/data/{path}").status_code == 200


@pytest.mark.parametrize("path", PAGES)
def test_page_requires_project_admin(signed_in, non_member_client, path):
    url = f"/p/support/data/{path}"
    assert signed_in("reviewer").post(url).status_code == 403
    assert non_member_client.get(url).status_code == 404


def test_admin_previews_and_saves_masking_rule_then_erases_user(project, visit):
    page = visit("/p/support/data/")
    page.get_by_label("Email addresses").check()
    page.get_by_label("Custom rules").fill(r"customer: CUST-\d+")
    page.get_by_label("Test text").fill("<b>CUST-7</b> is user-17@example.com")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("pre")).to_contain_text("<b>[masked:customer:")
    assert not DataPolicy.objects.exists()
    page.get_by_role("button", name="Save rules").click()
    expect(page.get_by_label("Custom rules")).to_have_value(r"customer: CUST-\d+")
    store_trace(project, "Where is my parcel?", user="user-17@example.com")

    page.get_by_role("link", name="Erasure").click()
    page.get_by_label("ID", exact=True).fill("user-17@example.com")
    page.get_by_role("button", name="Find traces").click()
    expect(page.get_by_role("link", name="Where is my parcel?")).to_be_visible()
    assert Trace.objects.exists()
    page.get_by_role("button", name="Erase permanently").click()
    expect(page.get_by_text("Erased 1 trace.")).to_be_visible()
    assert not Trace.objects.exists()


def test_retention_that_deletes_traces_requires_confirmation(project, signed_in):
    store_trace(project, at=timezone.now() - timedelta(days=10))
    admin, url = signed_in("admin"), "/p/support/data/retention/"
    assert "1 trace is older" in admin.post(url, {"days": 3}).text
    assert admin.post(url, {"days": 2, "confirmed": 3}).status_code == 200
    assert not DataPolicy.objects.exists()
    admin.post(url, {"days": 3, "confirmed": 3})
    assert DataPolicy.objects.get().retention_days == 3


def test_invalid_masking_rule_shows_error_and_keeps_input(signed_in):
    response = signed_in("admin").post("/p/support/data/", {"rules": "id: (unclosed"})
    assert "missing )" in response.text
    assert "id: (unclosed" in response.text


def test_price_override_applies_to_stored_and_new_traces(project, api, signed_in):
    def rebuild_and_get_costs():
        summary_rebuild.rebuild_stale_summaries()
        return list(Trace.objects.order_by("pk").values_list("cost_usd", flat=True))

    store_trace(project, model="Own-7b", tokens=(1000, 100))
    list_priced_trace = store_trace(project)
    ChangedTrace.objects.all().delete()
    assert "?model=Own-7b" in signed_in("admin").get("/p/support/data/prices/").text

    price = api.post("/api/v1/prices", {"model": "own-*", "input": 2, "output": 10}).json()
    store_trace(project, model="own-70b", tokens=(0, 100))

    assert rebuild_and_get_costs() == [0.003, list_priced_trace.cost_usd, 0.001]
    assert ChangedTrace.objects.count() == 2
    api.delete(f"/api/v1/prices/{price['id']}")
    assert rebuild_and_get_costs() == [None, list_priced_trace.cost_usd, None]


def test_rebuild_updates_only_incorrect_summaries(project, api):
    corrupted, intact = store_trace(project, "Lost words?"), store_trace(project)
    Trace.objects.filter(pk=corrupted.pk).update(input="", words=None)
    ChangedTrace.objects.all().delete()
    assert api.post("/api/v1/rebuild").json() == {"waiting": 2}
    summary_rebuild.rebuild_stale_summaries()
    assert api.get("/api/v1/traces?q=lost").json()["results"][0]["input"] == "Lost words?"
    assert ChangedTrace.objects.get().trace != intact
    assert api.get("/api/v1/rebuild").json() == {"waiting": 0}


def test_masking_api_preview_matches_ingest(project, api):
    rules = {"kinds": ["card"], "rules": [{"name": "order", "pattern": r"A-\d+"}]}
    assert api.put("/api/v1/masking", rules).json() == rules
    masked = api.post("/api/v1/masking/try", rules | {"sample": "A-17"}).json()["masked"]
    assert masked == store_trace(project, "A-17", session="s-1").input != "A-17"


def test_retention_api_accepts_only_positive_days(api):
    assert api.put("/api/v1/retention", {"days": 30}).json()["days"] == 30
    assert api.put("/api/v1/retention", {"days": 0}).status_code == 400


def test_erasure_api_deletes_traces_unless_dry_run(project, api):
    store_trace(project, session="s-1")
    subject = {"session_id": "s-1"}
    assert api.post("/api/v1/erasures", subject | {"dry_run": True}).json()["traces"] == 1
    assert api.post("/api/v1/erasures", subject).json() == {"traces": 1, "survivors": []}
    assert api.get("/api/v1/retention").json()["traces"] == 0
