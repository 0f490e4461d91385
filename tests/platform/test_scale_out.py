import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import Cluster
from tests.instance import wait_until
from tests.scripted_model import ScriptedModel, build_passing_judge_response

CONCURRENCY = 4


def respond_slowly(request):
    time.sleep(0.05)
    return build_passing_judge_response(request)


@pytest.mark.full
def test_killing_services_loses_no_traces_and_bounds_repeated_judge_calls(tmp_path):
    done = threading.Event()
    with (
        ScriptedModel(respond_slowly) as model,
        Cluster(tmp_path, model.url, CONCURRENCY) as cluster,
    ):

        def send_until_done():
            sent_count = 0
            while not done.wait(0.05) and sent_count < 3000:
                cluster.send_trace(sent_count)
                sent_count += 1
            return sent_count

        services = [(service, index) for index in (0, 1) for service in ("web", "judge", "worker")]
        for name in [*services, ("scheduler", 0)]:
            cluster.start_service(*name)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(send_until_done)
            try:
                for name in services:
                    judged = cluster.count_judged_traces()
                    wait_until(lambda: cluster.count_judged_traces() > judged + 40)  # noqa: B023
                    cluster.kill_service(*name)
                    cluster.start_service(*name)
            finally:
                done.set()
        sent_count = sending.result()
        wait_until(lambda: cluster.count_judged_traces() == sent_count)
        assert cluster.query_scalar("SELECT sum(span_count) FROM traces_trace") == 3 * sent_count
        score_count_query = (
            "SELECT count(*) FROM evals_score WHERE state = 'scored' AND judge_id IS NOT NULL"
        )
        request_counts = Counter(json.dumps(request.body) for request in model.requests)
        assert cluster.query_scalar(score_count_query) == len(request_counts)
        judges_killed = 2
        assert request_counts.total() - len(request_counts) <= judges_killed * CONCURRENCY
        trend_count_query = (
            "SELECT sum((outcomes #> '{verdict,n}')::float) FROM trends_bucket WHERE grain = 900"
        )
        wait_until(lambda: cluster.query_scalar(trend_count_query) == sent_count)
