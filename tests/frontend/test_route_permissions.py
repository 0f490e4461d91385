"""Request every route as each role, with each key scope, anonymously, and as a non-member."""

import re
from pathlib import Path
from uuid import UUID

import pytest
import yaml
from django.apps import apps
from django.db import transaction
from django.db.models import UUIDField
from django.test import Client
from django.urls import get_resolver
from model_bakery import baker

from tests.builders import store_trace
from traces.models import Trace

ENDPOINTS_BY_PERMISSION = yaml.safe_load(Path(__file__).with_name("routes.yaml").read_text())
ENDPOINTS = [
    (*endpoint.split(" "), permission)
    for permission, endpoints in ENDPOINTS_BY_PERMISSION.items()
    for endpoint in endpoints
]
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

READER_PERMISSIONS = {"signed_in", "read", "read_standard", "monitor"}
PROJECT_PERMISSIONS = set(ENDPOINTS_BY_PERMISSION) - {"instance_admin"}
INSTANCE_PERMISSIONS = ("signed_in", "instance_admin")
PERMISSIONS_BY_ROLE = {
    "viewer": READER_PERMISSIONS,
    "reviewer": READER_PERMISSIONS | {"review", "edit_standard", "run_gate"},
    "expert": READER_PERMISSIONS | {"audit"},
    "admin": PROJECT_PERMISSIONS,
}
PERMISSIONS_BY_SCOPE = {
    "ingest": {"signed_in", "ingest"},
    "gate": {"signed_in", "ingest", "read_standard", "run_gate"},
    "metrics": {"signed_in", "monitor"},
    "full": PROJECT_PERMISSIONS - {"approve"},
}

ID, TRACE_ID, NAME = 900_001, "ab" * 16, "confidential"
MODELS_IN_URLS = (
    *("accounts.ApiKey", "accounts.Invitation", "accounts.Membership", "traces.Price"),
    *("evals.Backfill", "evals.Judge", "alerts.Delivery", "triage.FailureMode"),
    *("audit.Item", "audit.Replay", "bias.LabRun", "bias.Matchup"),
    *("goldens.Candidate", "goldens.GateRun", "goldens.GoldenSet", "goldens.Standard"),
)


def collect_routes(patterns=None, prefix="/"):
    views_by_route = {}
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"\(\?P(<\w+>).*?\)|[$^]", r"\1", str(entry.pattern))
        is_resolver = hasattr(entry, "url_patterns")
        views_by_route |= (
            collect_routes(entry.url_patterns, route) if is_resolver else {route: entry.callback}
        )
    return views_by_route


def is_page(route):
    return not re.match(r"/(api/.|v1/|metrics)", route)


def is_otlp(route):
    return re.search(r"(^|otel)/v1/", route)


def request_route(client, method, route, slug="support"):
    values = {"int": ID, "uuid": UUID(int=ID), "trace_id": TRACE_ID, "kind": "regex", "slug": slug}

    def substitute_parameter(match):
        converter, name = match.groups()
        return str(values.get(name) or values.get(converter.replace("slug", "str")) or NAME)

    url = re.sub(r"<(\w+):(\w+)>", substitute_parameter, route) + f"?project={slug}"
    body = (
        ("", "application/x-www-form-urlencoded") if is_page(route) else ("{}", "application/json")
    )
    with transaction.atomic():
        response = client.generic(method, url, *body if method != "GET" else ())
        response.full_text = (
            b"".join(response) if response.streaming else response.content
        ).decode()
        transaction.set_rollback(True)
    return response


def get_private_endpoints():
    return [
        (method, route, permission)
        for method, route, permission in ENDPOINTS
        if permission != "public"
    ]


def test_routes_file_lists_every_route_and_method(signed_in):
    assert set(collect_routes()) == {route for _, route, _ in ENDPOINTS}
    admin, listed = signed_in("admin"), {(method, route) for method, route, _ in ENDPOINTS}
    in_projects = {
        route
        for _, route, permission in get_private_endpoints()
        if permission not in INSTANCE_PERMISSIONS
    }
    unlisted = {
        (method, route)
        for route in in_projects
        for method in METHODS
        if (method, route) not in listed and request_route(admin, method, route).status_code != 405
    }
    assert unlisted == set()


def test_private_routes_reject_anonymous_requests(project):
    for method, route, _ in get_private_endpoints():
        response = request_route(Client(), method, route)
        redirects_to_login = response.status_code == 302 and response.url.startswith(
            "/accounts/login/"
        )
        assert redirects_to_login if is_page(route) else response.status_code == 401, (
            method,
            route,
        )


def find_unexpected_statuses(client, allowed, endpoints):
    unexpected = {}
    for method, route, permission in endpoints:
        status = request_route(client, method, route).status_code
        if status >= 500 or (status in (401, 403)) == (permission in allowed):
            unexpected[method, route] = status
    return unexpected


@pytest.mark.parametrize("role", PERMISSIONS_BY_ROLE)
def test_role_has_exactly_its_permissions(signed_in, role):
    endpoints = [endpoint for endpoint in get_private_endpoints() if not is_otlp(endpoint[1])]
    assert find_unexpected_statuses(signed_in(role), PERMISSIONS_BY_ROLE[role], endpoints) == {}


@pytest.mark.parametrize("scope", PERMISSIONS_BY_SCOPE)
def test_api_key_has_exactly_its_scope_permissions(api_with, scope):
    endpoints = [endpoint for endpoint in get_private_endpoints() if not is_page(endpoint[1])]
    assert find_unexpected_statuses(api_with(scope), PERMISSIONS_BY_SCOPE[scope], endpoints) == {}


def test_api_key_cannot_access_pages(api):
    pages = [endpoint for endpoint in get_private_endpoints() if is_page(endpoint[1])]
    assert {request_route(api, method, route).status_code for method, route, _ in pages} == {302}


def test_project_routes_return_404_for_non_member(project, non_member_client):
    for method, route, permission in get_private_endpoints():
        if permission not in INSTANCE_PERMISSIONS and not is_otlp(route):
            assert request_route(non_member_client, method, route).status_code == 404, (
                method,
                route,
            )


def create_row(model, created_rows):
    """Create a `model` row and its required relations, with the `ID` and `NAME` used in URLs."""
    if model not in created_rows:
        field_values = {"pk": UUID(int=ID) if isinstance(model._meta.pk, UUIDField) else ID}
        for field in model._meta.concrete_fields:
            if field.is_relation and not field.null:
                field_values[field.name] = create_row(field.related_model, created_rows)
            elif field.name in ("name", "title"):
                field_values[field.name] = NAME
        created_rows[model] = baker.make(model, **field_values)
    return created_rows[model]


@pytest.fixture
def rows_of_every_model(project):
    trace = store_trace(project, NAME, NAME, trace_id=TRACE_ID, release=NAME, session=NAME)
    created_rows = {Trace: trace, type(project): project}
    for label in MODELS_IN_URLS:
        create_row(apps.get_model(label), created_rows)


def test_rows_of_another_project_are_inaccessible_by_id(rows_of_every_model, non_member_client):
    for method, route, permission in get_private_endpoints():
        if permission in INSTANCE_PERMISSIONS or is_otlp(route):
            continue
        response = request_route(non_member_client, method, route, slug="other")
        if re.search(r"<(int|uuid):|<str:trace_id>", route):
            assert response.status_code in (400, 404), (method, route)
        elif method == "GET" and "<" not in route.replace("<str:slug>", ""):
            assert NAME not in response.full_text, route
        elif method == "GET" and "<slug:kind>" not in route:
            assert response.status_code in (400, 404), route
