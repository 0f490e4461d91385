"""Kill real workers, Redis and Postgres while a slow judge is scoring."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress

import psycopg
import pytest

from sluiceway_sdk.errors import SluicewayError
from tests.instance import Instance, wait_until
from tests.live_judging import (
    CALLS_PER_TRACE,
    run_extra_worker,
    send_parcel_traces,
    use_scripted_judge,
)
from tests.scripted_model import build_passing_judge_response

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

TRACE_COUNT, CONCURRENCY = 240, 4


def test_killed_services_lose_no_jobs_and_repeat_only_in_flight_calls(tmp_path, model):
    model.script = lambda request: (time.sleep(0.2), build_passing_judge_response(request))[1]
    with Instance(tmp_path) as instance, run_extra_worker(instance) as second_worker:
        api = instance.create_client("kills")
        use_scripted_judge(instance, api, "kills", model, concurrency=CONCURRENCY)
        send_parcel_traces(api, range(TRACE_COUNT))
        for service in ("judge", "redis", "second", "postgres", "judge"):
            pid = (
                second_worker.pid
                if service == "second"
                else instance.get_status()["pids"][service][0]
            )
            request_count = len(model.requests)
            wait_until(lambda request_count=request_count: len(model.requests) > request_count + 20)
            os.kill(pid, signal.SIGKILL)

        def is_done():
            with suppress(SluicewayError):
                return api.get("judging")["pending"] == 0

        wait_until(is_done, 400)
        with psycopg.connect(instance.get_status()["database_url"]) as database:
            scores = database.execute("SELECT state, count(*) FROM evals_score GROUP BY 1")
            assert dict(scores.fetchall()) == {
                "scored": 3 * TRACE_COUNT,
                "not_measurable": TRACE_COUNT,
            }

    counts_by_body = Counter(str(request.body) for request in model.requests)
    assert len(counts_by_body) == CALLS_PER_TRACE * TRACE_COUNT
    # Four of the kills interrupt one worker each; killing Redis interrupts none.
    assert len(model.requests) - len(counts_by_body) <= 4 * CONCURRENCY
