from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from evals.trends.aggregation import aggregate_pending_batch
from tests.builders import build_tool_call, build_trace_request, store_traces
from tests.failures import run_triage
from tests.frontend.dashboards.test_views import PAGES
from tests.frontend.traces.test_browser import find_serious_violations
from tests.judging import drain_scoring_queue

LONG_HTML_NAME = '<img src="x" onerror="alert(1)">' + "long" * 15
FIND_OVERFLOW_SCRIPT = """[...document.querySelectorAll("html, .card")]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText)"""


@pytest.fixture
def traffic(project):
    failing_options = {
        "release": LONG_HTML_NAME,
        "model": LONG_HTML_NAME,
        "tools": [build_tool_call(LONG_HTML_NAME, error="timed out")],
    }
    earlier = timezone.now() - timedelta(days=2)
    store_traces(
        project,
        [build_trace_request(at=earlier, release="1.0") for _ in range(3)]
        + [build_trace_request(**failing_options) for _ in range(2)],
    )
    drain_scoring_queue()
    run_triage()
    aggregate_pending_batch(project.pk)


def wait_for_charts(page):
    expect(page.locator("[data-chart]:not(:has(.main-svg))")).to_have_count(0, timeout=60_000)


def test_dashboards_fit_viewport_and_are_accessible_in_both_themes(traffic, visit):
    for name in PAGES:
        page = visit(f"/p/support/{name}")
        wait_for_charts(page)
        assert page.evaluate(FIND_OVERFLOW_SCRIPT) == [], name
        assert page.locator("main img").count() == 0
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            assert find_serious_violations(page) == [], (name, theme)


def test_clicking_bar_opens_traces_and_period_overrides_its_dates(traffic, visit):
    page = visit("/p/support/")
    wait_for_charts(page)
    bar = page.get_by_label("Diagnoses over time").locator(".bars .point path")
    bar.scroll_into_view_if_needed()
    bar.click(force=True)
    expect(page.locator(".trace-list tbody tr")).to_have_count(2)

    page.get_by_title("Remove this filter").filter(has_text="Tool failure").click()
    page.get_by_label("Period").select_option("7d")
    expect(page.locator(".trace-list tbody tr")).to_have_count(5)


def test_refresh_keeps_charts_and_scroll_position_and_purges_old_charts(traffic, project, visit):
    store_traces(project, [build_trace_request()], settled=False)
    page = visit("/p/support/")
    wait_for_charts(page)
    result = page.evaluate(
        """async () => {
          scrollTo(0, 300);
          const old = document.querySelector("[data-chart]");
          let blankFrames = 0;
          do {
            await new Promise(requestAnimationFrame);
            blankFrames += !document.querySelector("[data-chart] .point");
          } while (old.isConnected);
          return { blankFrames, scrollY, oldData: Boolean(old.data) };
        }"""
    )
    assert result == {"blankFrames": 0, "scrollY": 300, "oldData": False}
