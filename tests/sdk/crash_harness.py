"""Runs the report-review examples in real processes, and sends them SIGKILL at random points.

Workers are forked from a server that has preloaded the libraries, so restarts are fast.
"""

import importlib
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sluiceway_sdk.guards import Gateway, PostgresStore

sys.path.append(str(Path(__file__).parents[2] / "sdk" / "examples"))

from bank import Bank
from report_review import ReviewSettings, build_review_steps, fetch_report

KILL_POINTS = (
    "between steps",
    "before the bank pays",
    "after the bank pays",
    "as the bank replies",
)
_LIBRARIES = {
    "langgraph_review": ["langgraph.graph", "langgraph.checkpoint.postgres"],
    "temporal_review": ["temporalio.worker", "temporalio.contrib.opentelemetry"],
}


class WorkerKillingBank(Bank):
    """Kills the worker during its payment request, where a crash can cause a double payment."""

    point = worker = None
    kill_delay = 0.0

    def pay(self, key, order):
        if self.point == "before the bank pays":
            self.kill_worker()
            raise ConnectionResetError
        payment = super().pay(key, order)
        if self.point == "after the bank pays":
            self.kill_worker()
        elif self.point == "as the bank replies":
            threading.Timer(self.kill_delay, self.worker.kill).start()
        return payment

    def kill_worker(self):
        self.worker.kill()
        time.sleep(0.02)

    def log_payment(self, payment):
        pass


@dataclass
class ReviewOutcome:
    """The payments, kills and steps recorded for one report."""

    owed_cents: int
    paid_cents: list = field(default_factory=list)
    kills: Counter = field(default_factory=Counter)
    steps_run: list = field(default_factory=list)
    resolved: int = 0
    answer: str = ""


@contextmanager
def start_bank(honours_keys):
    with WorkerKillingBank(honours_keys) as bank:
        threading.Thread(target=bank.serve_forever, args=[0.02], daemon=True).start()
        yield bank
        bank.shutdown()


def install_temporal():
    # Imported lazily: an SDK-only environment has no server package, and has `temporal` on PATH.
    from sluiceway.runtime.conda_packages import install_packages

    return install_packages("temporal", "temporalio-cli") / "temporal"


@contextmanager
def start_temporal_server():
    program = shutil.which("temporal") or install_temporal()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **output_options) as server:
        try:
            address = f"127.0.0.1:{port}"
            readiness_command = [program, "operator", "namespace", "describe", "-n", "default"]
            while subprocess.run(
                [*readiness_command, "--address", address], **output_options
            ).returncode:
                assert server.poll() is None, "Temporal's server did not start"
                time.sleep(0.5)
            yield address
        finally:
            server.terminate()


def run_review_with_kills(example, settings: ReviewSettings, bank, points, rng):
    """Restart the task until it finishes, killing one process at each of `points`."""
    outcome = ReviewOutcome(sum(map(sum, fetch_report(settings.report_id))))
    gateway, points = Gateway(PostgresStore(settings.database)), list(points)
    while not outcome.answer:
        point = points.pop(0) if points else None
        lines, exit_code = _run_worker_process(example, settings, bank, point, rng)
        outcome.steps_run.append([line[6:] for line in lines if line.startswith("done: ")])
        outcome.answer = next((line for line in lines if line.startswith("Paid")), "")
        payments = [
            payment for payment in bank.payments if payment["report_id"] == settings.report_id
        ]
        if exit_code == -signal.SIGKILL:
            outcome.kills[point] += 1
        elif not outcome.answer:
            # The task raised EffectInDoubt. Resolve it from the bank's records.
            assert "Check whether it took effect" in "\n".join(lines), "\n".join(lines)
            result = payments[0]["payment_id"] if payments else None
            gateway.resolve(settings.report_id, "pay", happened=bool(payments), result=result)
            outcome.resolved += 1
    outcome.paid_cents = [payment["cents"] for payment in payments]
    return outcome


def get_step_ids(settings):
    return [step.id for step in build_review_steps(settings)]


def _run_worker_process(example, settings, bank, point, rng):
    process_context = multiprocessing.get_context("forkserver")
    libraries = [name for names in _LIBRARIES.values() for name in names]
    process_context.set_forkserver_preload([*libraries, __name__, "psycopg", "pytest"])
    reader, writer = process_context.Pipe(duplex=False)
    worker = process_context.Process(target=_run_example, args=(example, settings, writer))
    bank.point, bank.worker, bank.kill_delay = point, worker, rng.uniform(0, 0.008)
    remaining_steps = rng.randint(1, 6) if point == "between steps" else -1
    worker.start()
    writer.close()
    lines = []
    with reader, os.fdopen(os.dup(reader.fileno())) as output:
        for line in output:
            lines.append(line.strip())
            remaining_steps -= line.startswith("done: ")
            if remaining_steps == 0:
                time.sleep(bank.kill_delay)
                with suppress(ProcessLookupError):
                    worker.kill()
    worker.join()
    return lines, worker.exitcode


def _run_example(example, settings, writer):
    os.dup2(writer.fileno(), 1)
    os.dup2(writer.fileno(), 2)
    importlib.import_module(example).main(settings)
