"""HTTP and SQL helpers that work with every release. They import none of the server's code."""

import hashlib
import json
import time
from contextlib import contextmanager

import httpx2
import psycopg
from psycopg import sql

from tests.instance import wait_until

QUESTION = "How many days do I have to return a {item}?"
ANSWER = "You can return a {item} within {days} days of delivery."
POLICY = "A {item} can be returned within 30 days of delivery."


class Browser(httpx2.Client):
    """A cookie session that sends the CSRF token and raises on an error status in `call_api`."""

    def __init__(self, url, project="shop"):
        super().__init__(base_url=url, follow_redirects=True, timeout=120, trust_env=False)
        self.project = project

    def build_csrf_headers(self):
        token = next(cookie.value for cookie in self.cookies.jar if "csrf" in cookie.name)
        return {"X-CSRFToken": token}

    def submit_form(self, path, **fields):
        self.get(path).raise_for_status()
        return self.post(path, data=fields, headers=self.build_csrf_headers()).raise_for_status()

    def call_api(self, method, path, body=None, **query):
        response = self.request(
            method,
            f"/api/v1/{path}",
            json=body,
            params={"project": self.project} | query,
            headers=self.build_csrf_headers(),
        )
        assert response.is_success, (method, path, response.text)
        return response.json() if response.content else None

    def wait_until_judged(self):
        wait_until(lambda: self.call_api("GET", "stats")["pending_evaluations"] == 0, 600)


@contextmanager
def sign_in_as_admin(instance):
    with Browser(instance.url) as browser:
        browser.get(instance.link).raise_for_status()
        if not any("session" in cookie.name for cookie in browser.cookies.jar):
            browser.submit_form(instance.link)  # 0.1.0 asks for confirmation.
        yield browser


def run_query(database_url, statement, parameters=None):
    with psycopg.connect(database_url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return [] if cursor.description is None else cursor.fetchall()


def load_tables(database_url):
    """Map each table in the catalog to its rows. A partition's rows are listed under its parent."""
    with psycopg.connect(database_url, options="-c timezone=UTC") as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        names = connection.execute(
            """SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
               AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY 1"""
        ).fetchall()
        select = sql.SQL("SELECT to_jsonb(t) FROM {} t")
        return {
            name: [row for (row,) in connection.execute(select.format(sql.Identifier(name)))]
            for (name,) in names
        }


def make_id(name, length=32):
    return hashlib.sha256(name.encode()).hexdigest()[:length]


def encode_attributes(attributes):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
        for key, value in attributes.items()
    ]


def post_otlp(url, api_key, signal, body):
    headers = {"Authorization": f"Bearer {api_key}"}
    response = httpx2.post(
        f"{url}/v1/{signal}", json=body, headers=headers, timeout=60, trust_env=False
    )
    response.raise_for_status()


def send_trace(
    url, api_key, name, *, item="jacket", days=30, release="1.0", history=(), error="", root=None
):
    """Export one turn and return its trace id. `days` other than 30 contradicts the passage.

    `error` makes the tool call fail, and `root` holds more attributes for the root span.
    """
    trace_id, start_ns = make_id(name), time.time_ns() - 60 * 10**9
    question, answer = QUESTION.format(item=item), ANSWER.format(item=item, days=days)

    def build_span(span_name, kind, attributes, error_message=""):
        return {
            "traceId": trace_id,
            "spanId": make_id(name + kind, 16),
            "parentSpanId": "" if kind == "AGENT" else make_id(name + "AGENT", 16),
            "name": span_name,
            "startTimeUnixNano": start_ns,
            "endTimeUnixNano": start_ns + 10**9,
            "attributes": encode_attributes({"openinference.span.kind": kind} | attributes),
            "status": {"code": 2, "message": error_message} if error_message else {},
        }

    model_call = {
        "llm.model_name": "shop-model",
        "llm.token_count.prompt": 400,
        "llm.token_count.completion": 40,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": answer,
    }
    for index, content in enumerate([*history, question]):
        model_call[f"llm.input_messages.{index}.message.role"] = ("user", "assistant")[index % 2]
        model_call[f"llm.input_messages.{index}.message.content"] = content
    tool_call = {"tool.name": "lookup_item", "input.value": json.dumps({"item": item})}
    passage = {"retrieval.documents.0.document.content": POLICY.format(item=item)}
    exchange = {"input.value": question, "output.value": answer}
    spans = [
        build_span("search_policy", "RETRIEVER", passage),
        build_span("lookup_item", "TOOL", tool_call, error),
        build_span("chat", "LLM", model_call),
        build_span("support", "AGENT", exchange | (root or {})),
    ]
    resource = {
        "service.name": "shop",
        "service.version": release,
        "deployment.environment.name": "production",
    }
    resource_spans = {
        "resource": {"attributes": encode_attributes(resource)},
        "scopeSpans": [{"spans": spans}],
    }
    post_otlp(url, api_key, "traces", {"resourceSpans": [resource_spans]})
    return trace_id
