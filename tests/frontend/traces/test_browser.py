import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.builders import build_tool_call, store_trace

SERIOUS_IMPACTS = ("serious", "critical")


def find_serious_violations(page):
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in violations
        if violation["impact"] in SERIOUS_IMPACTS
    ]


def test_keyboard_navigates_traces_and_spans(project, visit, failed_trace):
    newer_trace = store_trace(
        project, "Where is A-17?", tools=[build_tool_call("lookup_order", result="shipped")]
    )
    page = visit("/p/support/traces/?period=7d", "reviewer")
    drawer = page.locator("#drawer")
    assert find_serious_violations(page) == []

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(drawer).to_contain_text(newer_trace.trace_id)
    page.keyboard.press("]")
    page.keyboard.press("]")
    expect(page.locator("#span")).to_contain_text("shipped")
    expect(page).to_have_url(re.compile(rf"/traces/{newer_trace.trace_id}/\?span=\w+$"))

    page.keyboard.press("j")
    expect(drawer.locator("mark.bad")).to_contain_text("90 days")
    assert find_serious_violations(page) == []
    page.keyboard.press("Escape")
    expect(drawer).to_be_hidden()
    expect(page).to_have_url(re.compile(r"/traces/\?period=7d$"))


def test_empty_project_polls_for_first_trace_and_its_verdict(project, visit, run_judges):
    page = visit("/p/support/traces/")
    page.get_by_role("button", name="Create API key").click()
    expect(page.locator("#setup")).to_contain_text("Bearer slw_")
    assert find_serious_violations(page) == []

    store_trace(project)
    page.get_by_role("link", name="View trace").click()
    expect(page.get_by_label("Verdict")).to_contain_text("Evaluating…")
    run_judges()

    expect(page.get_by_label("Verdict")).to_contain_text("Healthy")
