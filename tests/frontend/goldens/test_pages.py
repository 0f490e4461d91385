import io
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from goldens import set_queries
from goldens.criteria import standards
from goldens.models import CriteriaTable, GoldenSet
from tests.builders import build_tool_call, store_trace
from tests.failures import assess_traces
from tests.goldens.harness import (
    TRAJECTORY_GATE,
    GateHarness,
    build_lookup_case,
    build_skipping_agent,
    passing_agent,
)

SET_URL = "/p/support/goldens/sets/support"
MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def gate(project):
    return GateHarness(project)


@pytest.fixture
def seeded_pages(gate):
    """Create two versions, a release, a blocked run and a proposal. Return query limits by URL."""
    cases = [
        build_lookup_case(f"c{index}", reference=MARKUP, tags=["orders"]) for index in range(6)
    ]
    gate.publish_cases(*cases)
    gate.freeze_criteria(TRAJECTORY_GATE)
    gate.run_agent(passing_agent, release="1")
    run = gate.run_agent(build_skipping_agent("c0", "c1"), release=MARKUP)["run"]
    gate.publish_cases(*cases[2:], reason=MARKUP)
    failure = store_trace(
        gate.project, MARKUP, MARKUP, tools=[build_tool_call("lookup", {"order": "c0"})]
    )
    assess_traces([failure], "hallucination")
    proposal = standards.load_pending_standard(CriteriaTable.objects.get()).pk
    return {
        "/p/support/goldens": 8,
        SET_URL: 8,
        f"{SET_URL}?version=1&q=orders": 8,
        f"{SET_URL}/versions": 7,
        f"{SET_URL}/diff?old=1&new=2": 9,
        f"{SET_URL}/case?id=c0": 11,
        f"{SET_URL}/edit?id=c2": 6,
        f"/p/support/goldens/promote/{failure.trace_id}": 9,
        "/p/support/gate": 9,
        f"/p/support/gate/runs/{run}": 12,
        "/p/support/gate/criteria/support": 8,
        "/p/support/gate/edit?name=support": 7,
        f"/p/support/gate/proposals/{proposal}": 20,
    }


def test_pages_stay_within_query_limits(seeded_pages, signed_in, django_assert_max_num_queries):
    client = signed_in("admin")
    for url, max_queries in seeded_pages.items():
        with django_assert_max_num_queries(max_queries, info=url):
            assert client.get(url).status_code == 200, url


def test_pages_escape_html(seeded_pages, signed_in):
    client = signed_in("admin")
    for url in seeded_pages:
        response = client.get(url)
        assert (response.status_code, MARKUP in response.text) == (200, False), url


def test_pages_return_404_for_non_member(seeded_pages, non_member_client):
    for url in seeded_pages:
        assert non_member_client.get(url).status_code == 404, url


def get_form_data(response):
    """Return the data that a browser would submit for the unedited form in `response`."""
    fields = {field.html_name: field.value() for field in response.context["form"]}
    return {
        name: value.replace("\n", "\r\n") if isinstance(value, str) else value
        for name, value in fields.items()
        if value not in (None, False)
    }


def load_draft_case(case_id):
    return set_queries.find_case(GoldenSet.objects.get(), "draft", case_id).document


@pytest.mark.parametrize("reference", [0, False, "", None, " two\nlines\r"])
def test_editing_one_field_preserves_other_fields(gate, signed_in, reference):
    case = build_lookup_case(
        "a", input={"q": 0}, reference=reference, assertions=["[a]\nb"], note=1
    )
    gate.publish_cases(case)
    client, url = signed_in("reviewer"), f"{SET_URL}/edit?id=a"
    form = get_form_data(client.get(url))
    assert client.post(url, form | {"tags": "new"}).status_code == 302
    assert repr(sorted(load_draft_case("a").items())) == repr(
        sorted((case | {"tags": ["new"]}).items())
    )
    assert "since you opened it" in client.post(url, form | {"tags": "stale"}).text


def test_invalid_trajectory_shows_error_and_keeps_input(gate, signed_in):
    gate.publish_cases(build_lookup_case("a"))
    client, url = signed_in("reviewer"), f"{SET_URL}/edit?id=a"
    form = get_form_data(client.get(url))
    response = client.post(url, form | {"trajectory": '{"require": []}', "reference": "Typed."})
    assert "require is not a known field" in response.text
    assert "Typed." in response.text


def test_pinned_checkbox_pins_recorded_tool_result(gate, signed_in):
    gate.publish_cases(build_lookup_case("a", tool_results=[{"tool": "search", "result": []}]))
    client, url = signed_in("reviewer"), f"{SET_URL}/edit?id=a"
    form = get_form_data(client.get(url))
    client.post(url, form | {"pinned": ["search"], "reference": "json:0"})
    assert (
        load_draft_case("a")["tool_results"][0]["pinned"],
        load_draft_case("a")["reference"],
    ) == (True, 0)


def test_set_page_imports_publishes_and_exports_cases(signed_in):
    client = signed_in("reviewer")
    client.post(f"{SET_URL}/import", {"file": io.BytesIO(b"id,input\na,Hello\n")})
    digest = client.get(SET_URL).context["digest"]
    client.post(f"{SET_URL}/import", {"file": io.BytesIO(b"id,input\nb,Unseen\n")})
    assert client.post(f"{SET_URL}/publish", {"seen": digest}).status_code == 409
    client.post(f"{SET_URL}/publish", {"seen": client.get(SET_URL).context["digest"]})
    assert (
        client.get(f"{SET_URL}/export?as=csv").text == "\ufeffid,input\r\na,Hello\r\nb,Unseen\r\n"
    )
    assert signed_in("viewer").post(f"{SET_URL}/publish").status_code == 403


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [
        violation["id"]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ] == [], page.url


def test_candidate_is_promoted_published_and_approved_in_browser(gate, admin, visit):
    calls = [build_tool_call("verify"), build_tool_call("refund", {"order": "A-17"})]
    store_trace(
        gate.project, "Refund order B-2", tools=[build_tool_call("refund", {"order": "B-2"})]
    )
    assess_traces([store_trace(gate.project, "Refund order A-17", "No.", tools=calls)], "refusal")

    page = visit("/p/support/goldens", admin)
    page.keyboard.press("g")
    expect(page.get_by_label("Reference answer")).to_be_focused()
    page.keyboard.type("It is refunded.")
    expect(page.get_by_text("1 of 2 recent traces meet these constraints")).to_be_visible()
    for checkbox in page.get_by_label("Select as a correct trajectory").all():
        checkbox.check()
    page.get_by_role("button", name="Generate from selected traces").click()
    expect(page.get_by_text("2 of 2 recent traces meet these constraints")).to_be_visible()
    page.get_by_label("Required calls").fill('{"required": [{"tool": "verify"}]}')
    expect(page.get_by_text("1 of 1 recent traces meet these constraints")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("Control+Enter")

    page.get_by_placeholder("Reason for this version").fill("The first.")
    page.get_by_role("button", name="Publish version 1").click()
    page.get_by_role("link", name="Gate", exact=True).click()
    page.get_by_role("link", name="New criteria").click()
    assert_accessible(page)
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_role("heading", name="regressions v1")).to_be_visible()

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Pass rate").nth(1).fill("0.5")
    page.get_by_label("Reason").fill("Too strict for now.")
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_text("decreases from 90% to 50%")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("heading", name=re.compile("regressions v2"))).to_be_visible()
