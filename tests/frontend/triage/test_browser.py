"""Browser tests of triage."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from evals.triage.models import FailureMode, Occurrence
from evals.triage.reviews import ReviewAction, ReviewDecision, review_trace
from tests.failures import load_failure_mode, store_diagnosed_traces, store_tool_error_traces

INBOX_URL = "/p/support/triage/"


@pytest.fixture
def failures(project):
    """Newest first, as the review queue shows them."""
    return store_diagnosed_traces(
        project, [f"Where is parcel {index}?" for index in range(10)], release="1.1"
    )[::-1]


def load_opinion_initials(traces):
    occurrences = Occurrence.objects.in_bulk([trace.pk for trace in traces])
    return "".join((occurrences[trace.pk].opinion or "-")[0] for trace in traces)


def assert_accessible(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page).response["violations"]
        serious = [
            violation for violation in violations if violation["impact"] in ("serious", "critical")
        ]
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def press_and_wait_for_navigation(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_review_queue_applies_buffered_keys_in_order(visit, failures):
    page = visit(INBOX_URL, "reviewer")
    press_and_wait_for_navigation(page, "t")
    position = page.locator("#position")
    expect(position).to_have_text("1 of 10")
    assert_accessible(page)
    page.keyboard.type("ccx2cccxcc")
    expect(page.get_by_text("10 of 10 reviewed")).to_be_visible(timeout=30_000)
    assert load_opinion_initials(failures) == "ccdrcccdcc"

    page.keyboard.type("uuukkj")
    expect(position).to_have_text("7 of 10", timeout=30_000)
    page.wait_for_load_state("networkidle")
    assert load_opinion_initials(failures) == "ccdrccc---"
    page.reload()
    expect(position).to_have_text("7 of 10")
    page.keyboard.press("?")
    for action in ("Next", "Previous", "Confirm", "not a failure", "refusal", "golden set", "Undo"):
        expect(page.locator("#shortcuts")).to_contain_text(action)


def test_review_conflict_discards_buffered_keys(visit, admin, failures):
    page = visit(f"{INBOX_URL}queue/", "reviewer")
    review_trace(admin, failures[0], ReviewDecision(ReviewAction.CONFIRM), None)
    intercepted = []
    page.route("**/queue/**", lambda route: intercepted.append(route), times=1)
    page.keyboard.type("xxx")
    while not intercepted:
        page.wait_for_timeout(10)
    intercepted[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text(f"{admin.label} already confirmed")
    assert load_opinion_initials(failures) == "c---------"
    page.keyboard.press("x")
    expect(page.locator("#position")).to_have_text("2 of 10")
    assert load_opinion_initials(failures) == "d---------"


def test_keyboard_resolves_renames_and_merges_modes(project, visit, failures):
    store_tool_error_traces(
        project, "timed out", "timed out", "timed out", "Denied", "Denied", "Disk full"
    )
    page = visit(INBOX_URL, "reviewer")
    assert_accessible(page)
    page.keyboard.type("jj")
    press_and_wait_for_navigation(page, "r")
    assert FailureMode.objects.get(state="resolved").title.endswith("timed out")
    page.keyboard.type("xjx")
    page.once("dialog", lambda dialog: dialog.accept())
    press_and_wait_for_navigation(page, "m")
    expect(page.locator("#modes tbody tr")).to_have_count(2)
    page.keyboard.press("k")
    press_and_wait_for_navigation(page, "Enter")
    expect(page.get_by_label("Question and answer")).to_contain_text("Where is parcel")
    assert_accessible(page)
    page.keyboard.press("e")
    page.get_by_label("Title").fill("Parcels are not indexed")
    press_and_wait_for_navigation(page, "Enter")
    page.keyboard.press("m")
    page.get_by_label("Failure mode to merge").select_option(label="lookup_order fails: Denied (3)")
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.locator("#toasts")).to_contain_text("Merged into “Parcels are not indexed”")
    assert load_failure_mode(failures[0]).trace_count == 13


def test_trace_list_reviews_one_trace_or_all_matches(visit, failures):
    page = visit("/p/support/traces/?release=1.1", "reviewer")
    page.get_by_role("button", name="Bulk review").click()
    page.get_by_role("button", name="Mark as not a failure").click()
    expect(page.locator("#bulk-result")).to_contain_text("Saved for 10 traces")
    assert load_opinion_initials(failures) == "d" * 10
    page.keyboard.press("u")
    expect(page.locator("#bulk-result")).to_contain_text("Undone for 10 traces")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Where is parcel 9?").click()
    panel = page.locator("#review-panel")
    for text, key in (("Not reviewed", "c"), ("confirmed", "u"), ("Not reviewed", "m")):
        expect(panel).to_contain_text(text)
        page.keyboard.press(key)
    panel.get_by_label("Or create a failure mode").fill("Parcel nine")
    page.keyboard.press("Enter")
    expect(panel.get_by_role("link", name="Parcel nine")).to_be_visible()


def test_alerts_page_is_accessible(visit, failures):
    page = visit("/p/support/alerts/")
    expect(page.get_by_role("link", name="New failure mode")).to_be_visible()
    assert_accessible(page)


def test_keyboard_promotes_trace_to_golden_case(visit, failures):
    page = visit(INBOX_URL, "reviewer")
    expect(page.get_by_text("1 candidate to review")).to_be_visible()
    press_and_wait_for_navigation(page, "t")
    press_and_wait_for_navigation(page, "g")
    expect(page.get_by_label("Reference answer")).to_be_focused()
    expect(page.get_by_label("Reference answer")).to_be_empty()
    page.keyboard.type("It is in the depot.")
    press_and_wait_for_navigation(page, "Control+Enter")
    expect(page.locator("#position")).to_have_text("2 of 10")
    assert load_failure_mode(failures[0]).state == "covered"
    page.goto(page.url.partition("queue/")[0])
    expect(page.locator(".coverage")).to_contain_text("100% of production failures")
    page.get_by_role("link", name="retrieve misses").click()
    page.get_by_label("Details").locator("a[href*=goldens]").click()
    expect(page.locator("main")).to_contain_text("It is in the depot.")
