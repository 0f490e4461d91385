from axe_playwright_python.sync_playwright import Axe
from django.core.management import call_command
from prometheus_client.parser import text_string_to_metric_families

from frontend.operations.status import record_heartbeat
from tests.builders import store_trace


def test_metrics_endpoint_reports_status(project, api_with):
    store_trace(project)
    record_heartbeat("worker")
    scraper = api_with("metrics")
    api_with("ingest").post("/v1/traces", "not OTLP", content_type="application/json")
    response = scraper.get("/metrics", HTTP_ACCEPT="application/openmetrics-text;version=1.0.0")
    samples = {
        (sample.name, sample.labels.get("service", "")): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }
    assert samples["sluiceway_pending_traces", ""] == samples["sluiceway_rejected", ""] == 1
    assert samples["sluiceway_spans_a_second", ""] == 3 / 300
    assert (
        samples["sluiceway_service_up", "worker"],
        samples["sluiceway_service_up", "judge"],
    ) == (
        1,
        0,
    )


def test_status_page_shows_rejection_reason(signed_in, client):
    client.post("/v1/traces", "{}", content_type="application/json", HTTP_AUTHORIZATION="Bearer x")
    page = signed_in("viewer").get("/p/support/status/")
    [rejection] = page.context["status"].rejections
    assert "key" in rejection.reason
    assert "1 request<" in page.text


def test_openapi_schema_is_valid_and_complete(db, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(tmp_path / "schema"))
    assert "/api/v1/traces/{trace_id}" in (tmp_path / "schema").read_text()


def test_api_reference_renders_with_sufficient_contrast(visit):
    page = visit("/api/", "viewer")
    # Swagger UI renders only the routes in the viewport.
    page.get_by_text("/api/v1/alerts").first.wait_for(timeout=120_000)
    results = Axe().run(page, options={"runOnly": ["color-contrast"]})
    assert not results.violations_count, results.generate_report()


def test_only_api_reference_allows_inline_styles(signed_in):
    client = signed_in("viewer")
    page, api_reference = client.get("/p/support/status/"), client.get("/api/")
    assert "'unsafe-inline'" not in page["Content-Security-Policy"]
    assert "style-src 'self' 'unsafe-inline';" in api_reference["Content-Security-Policy"]
    for response in (page, api_reference):
        assert response["Content-Security-Policy"].startswith("default-src 'self';")
        assert response["Cache-Control"] == "private, no-cache"
