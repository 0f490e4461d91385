"""Onboarding for a new project: code snippets that send a trace, and polling for its arrival."""

import json
import secrets
import shlex
import time

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.decorators import project_view
from sluiceway.accounts import keys
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import Scope
from traces.counters import load_recent_activity
from traces.models import Trace

API_KEY_PLACEHOLDER = "YOUR_KEY"
_PYTHON_SNIPPET = """import sluiceway_sdk

sluiceway_sdk.init(url="{url}", api_key="{key}")


@sluiceway_sdk.retriever
def search(query):
    return ["Unused goods may be returned within 30 days of delivery."]


@sluiceway_sdk.agent
def support(question):
    search(question)
    return "You can return unused goods within 30 days of delivery."


support("How long do I have to return an order?")"""
_EXPORTER_SNIPPET = """export OTEL_EXPORTER_OTLP_ENDPOINT={url}
export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
export OTEL_EXPORTER_OTLP_HEADERS='Authorization=Bearer%20{key}'"""
_LANGFUSE_SNIPPET = """export LANGFUSE_HOST={url}
export LANGFUSE_PUBLIC_KEY=sluiceway
export LANGFUSE_SECRET_KEY={key}"""


def build_setup_snippets(request: HttpRequest, key: str | None) -> dict[str, str]:
    url, key = request.build_absolute_uri("/").rstrip("/"), key or API_KEY_PLACEHOLDER
    return {
        "curl": _build_curl_command(url, key),
        "python": _PYTHON_SNIPPET.format(url=url, key=key),
        "exporter": _EXPORTER_SNIPPET.format(url=shlex.quote(url), key=key),
        "langfuse": _LANGFUSE_SNIPPET.format(url=shlex.quote(url), key=key),
    }


def _build_curl_command(url: str, key: str) -> str:
    now_ns = time.time_ns()
    attributes = {
        "openinference.span.kind": "AGENT",
        "input.value": "What is the capital of France?",
        "output.value": "The capital of France is Paris.",
        "sluiceway.reference": "Paris.",
    }
    span = {
        "name": "first_trace",
        "traceId": secrets.token_hex(16),
        "spanId": secrets.token_hex(8),
        "startTimeUnixNano": str(now_ns - 10**9),
        "endTimeUnixNano": str(now_ns),
        "attributes": [
            {"key": name, "value": {"stringValue": text}} for name, text in attributes.items()
        ],
    }
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    return (
        f"curl {shlex.quote(f'{url}/v1/traces')} \\\n  -H 'Authorization: Bearer {key}' \\\n"
        f"  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(body)}"
    )


@project_view(post=Permission.ADMIN)
def create_ingest_key(request: HttpRequest, actor: Actor) -> HttpResponse:
    _, key = keys.create_key(actor, name="First trace", scope=Scope.INGEST)
    return render(request, "traces/_onboarding.html#setup", {"key": key})


@project_view(Permission.READ)
def poll_first_trace(request: HttpRequest, actor: Actor) -> HttpResponse:
    first_trace = actor.rows(Trace).order_by("start_time").first()
    rejections = [] if first_trace else load_recent_activity(actor.project).rejections
    return render(
        request,
        "traces/_onboarding.html#first_trace_status",
        {"first_trace": first_trace, "rejections": rejections},
    )
