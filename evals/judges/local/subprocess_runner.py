"""Run the local judge, in this process or in a short-lived subprocess.

Its models take about 2 GB, which a web process would retain after loading them for one preview.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence

from evals.core.types import JudgeInput, Metric, RawScore
from sluiceway.common.errors import InputError

MetricRequests = Sequence[tuple[Metric, JudgeInput]]
AssertionGroups = Sequence[Sequence[tuple[str, JudgeInput]]]
LocalJudgeResults = tuple[list[RawScore], list[list[RawScore]]]

_subprocess_lock = threading.Lock()


def run_in_process(
    metric_requests: MetricRequests, assertion_groups: AssertionGroups
) -> LocalJudgeResults:
    from evals.judges.local.judge import LocalJudge

    judge = LocalJudge()
    return judge.score_metrics(metric_requests), [
        judge.check_assertions(group) for group in assertion_groups
    ]


def run_in_subprocess(
    metric_requests: MetricRequests, assertion_groups: AssertionGroups
) -> LocalJudgeResults:
    command, payload = (
        [sys.executable, "-P", "-m", __name__],
        pickle.dumps((metric_requests, assertion_groups)),
    )
    with _subprocess_lock:
        process = subprocess.run(command, input=payload, stdout=subprocess.PIPE, check=False)
    if process.returncode:
        raise InputError(
            f"The local judge exited with code {process.returncode}: it crashed or ran out of "
            "memory."
        )
    results: LocalJudgeResults | str = pickle.loads(process.stdout)
    if isinstance(results, str):
        raise InputError(results)
    return results


if __name__ == "__main__":
    try:
        pickle.dump(run_in_process(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except InputError as error:
        pickle.dump(str(error), sys.stdout.buffer)
