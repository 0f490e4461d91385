"""Realistic traces for tests, stored through real ingest.

trace = store_trace(project, question="Where is my order?", tools=[build_tool_call("lookup_order")])
"""

import json
import os
from datetime import timedelta

from django.utils import timezone
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from traces.ingest.pipeline import ingest_request
from traces.models import ChangedTrace, Trace
from traces.otlp.signals import TraceRequest

NS_PER_MS = 10**6
QUESTION = "How long do I have to return an order?"
ANSWER = "You can return an order within 30 days of delivery."
PASSAGE = "Orders can be returned within 30 days of delivery for a full refund."


def build_any_value(value):
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": build_key_values(value)})
    if isinstance(value, list):
        return AnyValue(array_value={"values": [build_any_value(item) for item in value]})
    kind = {str: "string", bool: "bool", int: "int", float: "double", bytes: "bytes"}[type(value)]
    return AnyValue(**{f"{kind}_value": value})


def build_key_values(attributes):
    return [
        KeyValue(key=key, value=build_any_value(value))
        for key, value in attributes.items()
        if value is not None
    ]


def build_span(
    name="step", attributes=None, *, parent=None, start_ns=None, ms=10, error=None, **fields
):
    """Build an OTLP span: a child of the span `parent`, or the root of a new trace."""
    start_ns = start_ns or int(timezone.now().timestamp() * 10**6) * 1000
    ids = {"trace_id": parent.trace_id, "parent_span_id": parent.span_id} if parent else {}
    return Span(
        **{"trace_id": os.urandom(16), "span_id": os.urandom(8)} | ids | fields,
        name=name,
        start_time_unix_nano=start_ns,
        end_time_unix_nano=start_ns + int(ms * NS_PER_MS),
        attributes=build_key_values(attributes or {}),
        status=Status(code=Status.STATUS_CODE_ERROR, message=error) if error else None,
    )


def build_export_request(spans, resource=None):
    group = {
        "resource": {"attributes": build_key_values(resource or {})},
        "scope_spans": [{"spans": spans}],
    }
    return TraceRequest(resource_spans=[group])


def build_tool_call(name, arguments=None, result="ok", error=None):
    """Build a tool call for `tools=`. `error` is the error message of a failed call."""
    return {"name": name, "arguments": arguments or {}, "result": result, "error": error}


def build_trace_request(
    question=QUESTION,
    answer=ANSWER,
    passages=(PASSAGE,),
    *,
    tools=(),
    reference=None,
    at=None,
    duration_ms=1200,
    error=None,
    model="gpt-4o-mini",
    tokens=(400, 40),
    agent="support",
    release=None,
    environment=None,
    session=None,
    user=None,
    gate_run=None,
    attributes=None,
    trace_id=None,
):
    """Build an export request for one agent run, with OpenInference attributes and the root last.

    `passages=None` omits the retriever span; `passages=[]` gives it no results. `at` is
    a datetime, `error` is the root span's error message, and `attributes` are set on the root span.
    """
    start_ns = int((at or timezone.now() - timedelta(seconds=2)).timestamp() * 10**6) * 1000
    root_attributes = {
        "openinference.span.kind": "AGENT",
        "input.value": question,
        "output.value": answer,
        "agent.name": agent,
        "session.id": session,
        "user.id": user,
        "sluiceway.reference": reference,
        "sluiceway.gate.run": gate_run and str(gate_run),
    }
    root = build_span(
        agent, root_attributes | (attributes or {}), start_ns=start_ns, ms=duration_ms, error=error
    )
    if trace_id:
        root.trace_id = bytes.fromhex(trace_id)
    steps = [] if passages is None else [_build_retrieval_step(question, passages)]
    steps += [_build_tool_step(**call) for call in tools]
    steps += [_build_model_step(model, tokens, question, answer)] if model else []
    step_ms = duration_ms / (len(steps) + 1)
    children = [
        build_span(
            name, values, parent=root, start_ns=start_ns + offset_ns, ms=step_ms / 2, error=failure
        )
        for index, (name, values, failure) in enumerate(steps)
        for offset_ns in [int((index + 0.5) * step_ms * NS_PER_MS)]
    ]
    resource = {
        "service.name": agent,
        "service.version": release,
        "deployment.environment.name": environment,
    }
    return build_export_request([*children, root], resource)


def store_trace(project, *args, settled=True, **options):
    """Store `build_trace_request(...)` and return its `Trace`. `settled` makes it due now."""
    return store_traces(project, [build_trace_request(*args, **options)], settled=settled)[0]


def store_traces(project, requests, settled=True):
    """Store the traces of `requests` in one batch, which is much faster than one at a time."""
    batch = TraceRequest(
        resource_spans=[group for request in requests for group in request.resource_spans]
    )
    assert ingest_request(project, batch).rejected_count == 0
    ids = [request.resource_spans[0].scope_spans[0].spans[0].trace_id.hex() for request in requests]
    traces_by_id = {t.trace_id: t for t in Trace.objects.filter(project=project, trace_id__in=ids)}
    if settled:
        ChangedTrace.objects.filter(trace__in=traces_by_id.values()).update(
            settles_at=timezone.now()
        )
    return [traces_by_id[trace_id] for trace_id in ids]


def _build_retrieval_step(question, passages):
    documents = {
        f"retrieval.documents.{index}.document.content": text for index, text in enumerate(passages)
    }
    values = {"openinference.span.kind": "RETRIEVER", "input.value": question}
    return "retrieve", values | (documents or {"output.value": "[]"}), None


def _build_tool_step(name, arguments, result, error):
    values = {
        "openinference.span.kind": "TOOL",
        "tool.name": name,
        "input.value": json.dumps(arguments),
        "output.value": None if error else result if type(result) is str else json.dumps(result),
    }
    return name, values, error


def _build_model_step(model, tokens, question, answer):
    values = {
        "openinference.span.kind": "LLM",
        "llm.model_name": model,
        "llm.token_count.prompt": tokens[0],
        "llm.token_count.completion": tokens[1],
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": question,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": answer,
    }
    return f"chat {model}", values, None
