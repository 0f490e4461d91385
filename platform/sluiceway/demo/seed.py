"""Seed the demo project. Each stage skips existing data, so an interrupted run can resume."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched

from django.conf import settings
from django.db import connection
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import SpanExportResult

from evals.audit.models import Notice, Plan
from evals.audit.plans import set_plan
from evals.scoring.models import Job
from evals.triage.models import UngroupedTrace
from frontend.accounts.demo import DEMO_FINISHED
from sluiceway.accounts import keys
from sluiceway.accounts.access import Actor
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import ApiKey, Change, Scope
from sluiceway.accounts.projects import ensure_project
from sluiceway.demo import standard
from sluiceway.demo.chat import MODELS
from sluiceway.demo.labels import label_items_from_faults
from sluiceway.demo.traffic import DemoTrace, simulate
from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import SluicewayError
from traces.models import ChangedTrace, Price, Trace
from traces.price_overrides import set_price

KEY_NAME = "demo set-up"
TRACES_PER_BATCH = 100


def seed_demo() -> bool:
    """Seed the demo. Return False if it is already complete or another process is seeding it."""
    project = ensure_project("Demo")
    actor = Actor.for_operator(project, "demo")
    if not _try_acquire_seed_lock() or actor.rows(Change).filter(action=DEMO_FINISHED).exists():
        return False
    traces = simulate(end=project.created_at)
    failures = standard.select_failures_to_promote(traces)
    _configure_project(actor)
    with _open_client(actor) as client:
        # Judging is FIFO, and the golden set depends on these traces, so send them first.
        _send_traces(actor, client, failures)
        _send_traces(actor, client, traces[::-1])
        _send_feedback(client, traces)
        while _has_pending_work(actor, failures):
            time.sleep(1)
        standard.publish_standard(actor, failures)
        standard.gate_releases(actor, client)
    faults = {trace.trace_id: trace.fault for trace in traces}
    while _has_pending_work(actor, traces) or actor.rows(Notice).exists():
        label_items_from_faults(actor, faults)
        time.sleep(3)
    label_items_from_faults(actor, faults)
    log_change(actor, DEMO_FINISHED, project.name)
    return True


def _try_acquire_seed_lock() -> bool:
    """Take a session-level advisory lock, because the web UI can also start seeding."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(hashtext('fill the demo'))")
        return bool(cursor.fetchone()[0])


def _configure_project(actor: Actor) -> None:
    for model in MODELS.values():
        if not actor.rows(Price).filter(model=model.name).exists():
            set_price(actor, model.name, model.input_usd_per_million, model.output_usd_per_million)
    if not actor.rows(Plan).exists():
        set_plan(actor, rate=0.1)


@contextmanager
def _open_client(actor: Actor) -> Iterator[Client]:
    try:
        _, secret = keys.create_key(actor, name=KEY_NAME, scope=Scope.FULL, days=1)
        with Client(settings.LOCAL_URL, secret) as client:
            yield client
    finally:
        # This also revokes keys left by a killed run.
        for key in actor.rows(ApiKey).filter(name=KEY_NAME, revoked_at=None):
            keys.revoke_key(actor, key.pk)


def _send_traces(actor: Actor, client: Client, traces: Sequence[DemoTrace]) -> None:
    stored = actor.rows(Trace).filter(trace_id__in=[trace.trace_id for trace in traces])
    stored_ids = set(stored.values_list("trace_id", flat=True))
    missing = [trace for trace in traces if trace.trace_id not in stored_ids]
    headers = {"Authorization": f"Bearer {client.api_key}"}
    exporter = OTLPSpanExporter(f"{client.url}/v1/traces", headers=headers, timeout=120)
    for batch in batched(missing, TRACES_PER_BATCH, strict=False):
        spans = [span for trace in batch for span in trace.spans]
        if exporter.export(spans) is not SpanExportResult.SUCCESS:
            raise SluicewayError(f"Could not export the demo's traces to {client.url}.")


def _send_feedback(client: Client, traces: Sequence[DemoTrace]) -> None:
    for trace in traces:
        if trace.thumb is not None:
            feedback = {"name": "thumbs", "value": int(trace.thumb), "comment": trace.comment}
            client.post("feedback", {"trace_id": trace.trace_id, **feedback})


def _has_pending_work(actor: Actor, traces: Sequence[DemoTrace]) -> bool:
    ids = [trace.trace_id for trace in traces]
    # Query in pipeline order, so that work moving to the next stage between queries is not missed.
    return (
        actor.rows(ChangedTrace).filter(trace__trace_id__in=ids).exists()
        or actor.rows(Job).filter(trace__trace_id__in=ids).exists()
        or actor.rows(UngroupedTrace).filter(trace__trace_id__in=ids).exists()
    )
