"""The remote judge against a real llama.cpp server. The model is too small to judge well, so
this checks the protocol: structured output, logprobs and usage."""

import pytest

from evals.core.types import Metric
from evals.judges.remote import geval
from evals.scoring.actions.evaluators import create_evaluator
from evals.scoring.actions.judges import probe_judge
from evals.scoring.models import Judge, JudgeUsage
from evals.scoring.queries import load_trace_scores
from tests.builders import store_trace
from tests.judging import drain_scoring_queue, set_metrics_judge
from tests.llama_server import run_llama_server

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]


def test_llama_cpp_scores_all_metrics_and_g_eval(project, admin):
    with run_llama_server() as base_url:
        judge = Judge.objects.create(
            project=project,
            name="llama",
            base_url=base_url,
            model="smollm2",
            allow_private=True,
            concurrency=1,
            timeout_seconds=600,
        )
        probe = probe_judge(admin, judge)
        assert (probe.works, probe.structured_output, probe.logprobs) == (True, True, True), probe
        set_metrics_judge(judge)
        config = {"criteria": "The answer is polite and clear."}
        tone = create_evaluator(admin, "tone", "g_eval", judge=judge, config=config)
        trace = store_trace(project, reference="Within 30 days of delivery.")
        drain_scoring_queue()

    scores = load_trace_scores(trace)
    assert tone.current.config["steps"]
    assert {
        metric: scores[metric].reason for metric in Metric if scores[metric].value is None
    } == {}
    assert scores["tone"].method == geval.WEIGHTED_METHOD, scores["tone"].reason
    assert 1 < scores["tone"].value < 5
    assert scores["tone"].value != round(scores["tone"].value)
    assert JudgeUsage.objects.get(purpose="tone").input_tokens > 100
