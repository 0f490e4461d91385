"""After `kill -9` of any service under load, every acknowledged span is stored exactly once."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psycopg
import pytest

from tests.builders import build_export_request, build_trace_request
from tests.instance import Instance, wait_until

SENDER_COUNT = 3
TRACES_PER_BATCH = 10


class LoadGenerator:
    """Sends each trace in two batches, and resends a batch only if it did not get a 200.

    A duplicate therefore cannot hide the loss of an acknowledged batch.
    """

    def __init__(self, url, key):
        headers = {"authorization": f"Bearer {key}", "content-type": "application/x-protobuf"}
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=30)
        self.trace_ids, self.stopped = [], threading.Event()

    def send_until_stopped(self):
        while not self.stopped.wait(0.1):
            # A trace without an answer needs no model judge, which keeps the test short.
            requests = [build_trace_request(answer=None) for _ in range(TRACES_PER_BATCH)]
            traces = [request.resource_spans[0].scope_spans[0].spans for request in requests]
            self.send_until_acknowledged([spans[0] for spans in traces])
            self.send_until_acknowledged([span for spans in traces for span in spans[1:]])
            self.trace_ids += [spans[0].trace_id.hex() for spans in traces]

    def send_until_acknowledged(self, spans):
        def is_acknowledged():
            try:
                status = self.http.post("/v1/traces", content=body).status_code
            except httpx2.TransportError:
                return False
            assert status in (200, 503)
            return status == 200

        body = build_export_request(spans).SerializeToString()
        wait_until(is_acknowledged)

    def wait_for_more_traces(self):
        target_count = len(self.trace_ids) + 2 * SENDER_COUNT * TRACES_PER_BATCH
        wait_until(lambda: len(self.trace_ids) >= target_count)


def assert_no_loss_after_kills(directory, services):
    with Instance(directory) as instance, instance.create_client("kills") as client:
        generator = LoadGenerator(instance.url, client.api_key)
        with ThreadPoolExecutor(SENDER_COUNT) as pool:
            senders = [pool.submit(generator.send_until_stopped) for _ in range(SENDER_COUNT)]
            try:
                for service in services:
                    generator.wait_for_more_traces()
                    for pid in wait_until(lambda name=service: instance.get_status()["pids"][name]):
                        with suppress(ProcessLookupError):  # a child may exit with its parent
                            os.kill(pid, signal.SIGKILL)
                generator.wait_for_more_traces()
            finally:
                generator.stopped.set()
            for sender in senders:
                sender.result()
        wait_until(lambda: client.get("stats")["pending_evaluations"] == 0, 240)
        with psycopg.connect(instance.get_status()["database_url"]) as database:
            stored = database.execute(
                """
                SELECT t.trace_id, t.span_count, t.input_tokens,
                       (SELECT sum(length(ids)) / 8 FROM traces_chunk WHERE trace_pk = t.id),
                       EXISTS (SELECT FROM evals_assessment a WHERE a.trace_id = t.id)
                FROM traces_trace t
                """
            ).fetchall()
    assert sorted(stored) == [
        (trace_id, 3, 400, 3, True) for trace_id in sorted(generator.trace_ids)
    ]


@pytest.mark.full
def test_acknowledged_spans_survive_web_and_postgres_kill(tmp_path):
    assert_no_loss_after_kills(tmp_path, ["web", "postgres"])


@pytest.mark.long
@pytest.mark.timeout(900)
def test_acknowledged_spans_are_stored_and_evaluated_after_each_service_is_killed(tmp_path):
    assert_no_loss_after_kills(
        tmp_path, ["web", "postgres", "redis", "judge", "worker", "scheduler"] * 2
    )
