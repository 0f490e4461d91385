"""Record what a release responds on each GET route of its OpenAPI document."""

import json
from urllib.parse import urlencode

import yaml

from tests.platform.released.clients import run_query

SHOP = "project_id = (SELECT id FROM accounts_project WHERE slug = 'shop')"
GOLDEN_VERSIONS = f"""goldens_goldenset s JOIN goldens_goldenversion v ON golden_set_id = s.id
                      WHERE s.{SHOP}"""
# A path prefix, and the query for the values of its parameters. The longest prefix applies.
PATH_PARAMETERS = {
    "audit/replays/{replay_id}": f"SELECT id FROM audit_replay WHERE {SHOP}",
    "audit/reports/{audit_id}": f"SELECT id FROM audit_audit WHERE {SHOP}",
    "backfills/{backfill_id}": f"SELECT id FROM evals_backfill WHERE {SHOP}",
    "bias/runs/{run_id}": f"SELECT id FROM bias_labrun WHERE {SHOP}",
    "comparisons/{run_id}": f"SELECT id FROM bias_comparison WHERE {SHOP}",
    "criteria/{name}": f"SELECT name FROM goldens_criteriatable WHERE {SHOP}",
    "evaluators/{name}": f"SELECT name FROM evals_evaluator WHERE {SHOP}",
    "failure-modes/{mode_id}": f"SELECT id FROM triage_failuremode WHERE {SHOP}",
    "gate/runs/{run_id}": f"SELECT id FROM goldens_gaterun WHERE {SHOP}",
    "golden-proposals/{trace_id}": f"""SELECT trace_id FROM traces_trace WHERE {SHOP}
                                       AND id IN (SELECT trace_id FROM triage_occurrence)""",
    "golden-sets/{name}": f"SELECT name FROM goldens_goldenset WHERE {SHOP}",
    "golden-sets/{name}/cases/{case_id}": f"""SELECT name, case_id FROM goldens_goldenset s
        JOIN goldens_draftcase ON golden_set_id = s.id WHERE {SHOP}""",
    "golden-sets/{name}/versions/{number}": f"SELECT name, number FROM {GOLDEN_VERSIONS}",
    "judges/{judge_id}": f"SELECT id FROM evals_judge WHERE {SHOP}",
    "traces/{trace_id}": f"SELECT trace_id FROM traces_trace WHERE {SHOP}",
}
SPAN_ROUTE = "traces/{trace_id}/spans/{span_id}"


def fetch_response(browser, path):
    """Return the status and the body of `GET /api/v1/{path}`, with JSON and JSON Lines parsed."""
    response = browser.get(f"/api/v1/{path}{'&' if '?' in path else '?'}project=shop")
    text = response.text.replace(str(browser.base_url).rstrip("/"), "<instance>")
    try:
        documents = [json.loads(line) for line in text.splitlines()]
    except ValueError:
        return {"status": response.status_code, "body": text}
    is_json = response.headers["content-type"].startswith("application/json")
    return {"status": response.status_code, "body": documents[0] if is_json else documents}


def list_queries(route, database_url):
    """Return the query parameters to request `route` with. Periods are absolute, not relative."""
    days = f"SELECT min(start_time)::date, max(start_time)::date FROM traces_trace WHERE {SHOP}"
    [(first_day, last_day)] = run_query(database_url, days)
    if route.startswith("dashboards/"):
        return [{"first_day": first_day, "last_day": last_day}]
    period = {"start": f"{first_day}T00:00Z", "end": f"{last_day}T23:59:59Z"}
    filters = [{"q": "jacket"}, {"verdict": "fail"}, {"session": "session-1"}, {"origin": "gate"}]
    return {
        "backfill-quote": [period | {"evaluator": "faithfulness"}],
        "criteria-starter": [{"golden_set": "returns"}],
        "gate/estimate": [{"criteria": "returns"}],
        "golden-sets/{name}/export": [{}, {"as": "csv"}],
        "traces": [{}, *filters],
    }.get(route, [{}])


def list_paths(route, browser, database_url):
    if "{" not in route:
        return [route]
    prefix = max((prefix for prefix in PATH_PARAMETERS if route.startswith(prefix)), key=len)
    rows = sorted(run_query(database_url, PATH_PARAMETERS[prefix]))
    if route == SPAN_ROUTE:
        rows = [
            (trace_id, span["span_id"])
            for (trace_id,) in rows[:5]
            for span in fetch_response(browser, f"traces/{trace_id}")["body"]["spans"]
        ]
    template = "/".join("{}" if part.startswith("{") else part for part in route.split("/"))
    return [template.format(*row) for row in rows]


def record_responses(browser, database_url):
    """Map each GET route to its requests' paths, and each path to its response."""
    schema = yaml.safe_load(browser.get("/api/v1/schema").text)
    routes = [
        path.removeprefix("/api/v1/")
        for path, operations in schema["paths"].items()
        if "get" in operations and path.startswith("/api/v1/")
    ]
    responses = {}
    for route in routes:
        queries = list_queries(route, database_url)
        paths = [
            f"{path}?{urlencode(query)}".removesuffix("?")
            for path in list_paths(route, browser, database_url)
            for query in queries
        ]
        responses[route] = {path: fetch_response(browser, path) for path in paths}
    return responses
