"""Runs all trials of a gate, uploads the results in batches, and waits for the verdict."""

import contextlib
import json
import os
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import httpx2
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan

from sluiceway_sdk import replay
from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import ApiError, SluicewayError
from sluiceway_sdk.formatting import format_single_line
from sluiceway_sdk.gate.agents import GateAgent
from sluiceway_sdk.gate.background import RunnerThread, wait_for_background_work
from sluiceway_sdk.gate.collector import TrialSpanCollector
from sluiceway_sdk.gate.trials import Messages, TrialRunner

MAX_BATCH_TRIALS = 200
MAX_BATCH_DELAY_SECONDS = 0.5
HEARTBEAT_SECONDS = 30
MAX_EXPORT_BYTES = 8 * 2**20
RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)

ORPHAN_SPAN_MESSAGE = (
    "The span {} belongs to no trial. Start threads with contextvars.copy_context().run."
)
BACKGROUND_WORK_MESSAGE = (
    "The agent was still at work in {}, {:g} seconds after its last answer. Raise --span-wait, "
    "or pass --ignore-background if that is meant to keep running."
)

GateReport = dict[str, Any]
# Called with the stage ("running" or "judging"), the completed trial count and the total.
ProgressCallback = Callable[[str, int, int], None]
# Called with "began" or "ended", a case's id and the trial's number.
TrialEventCallback = Callable[[str, str, int], None]


class RunInterrupted(SluicewayError):
    """The run started but reached no verdict. It is inconclusive, not a usage error."""


@dataclass(frozen=True)
class GateOptions:
    release: str = ""
    concurrency: int = 8
    timeout: float = 120.0
    span_wait: float = 15.0
    verdict_timeout: float = 1800.0
    allow_side_effects: bool = False
    ignore_background: bool = False


def run_gate(
    client: Client,
    name: str,
    agent: GateAgent,
    options: GateOptions | None = None,
    progress: ProgressCallback = lambda stage, done, total: None,
) -> GateReport:
    """Run `agent` against the active version of criteria table `name`, and return the report."""
    run, trials_per_case = GateRunClient.start(
        client, name, agent, options or GateOptions(), progress
    )
    with run.close_on_error():
        run.run_trials(agent, trials_per_case)
        return run.await_verdict()


class GateRunClient:
    def __init__(
        self, client: Client, id: int, options: GateOptions, progress: ProgressCallback
    ) -> None:
        self.client, self.id, self.options, self.progress = client, id, options, progress
        self.path = f"gate/runs/{id}"

    @classmethod
    def start(
        cls,
        client: Client,
        name: str,
        agent: GateAgent,
        options: GateOptions,
        progress: ProgressCallback,
    ) -> tuple[Self, int]:
        """Create a run on the server, and return it with the number of trials per case."""
        body = {
            "criteria": name,
            "release": options.release,
            "agent": agent.name[:300],
            "allow_side_effects": options.allow_side_effects,
        }
        response = client.post("gate/runs", body)
        return cls(client, response["id"], options, progress), response["trials_per_case"]

    @contextlib.contextmanager
    def close_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.abandon()
            if isinstance(error, ApiError):
                raise RunInterrupted(f"Run {self.id} reached no verdict. {error}") from error
            raise

    def abandon(self) -> None:
        with contextlib.suppress(ApiError):
            self.client.post(f"{self.path}/close")

    def close_early(self, last_trials: list[dict[str, Any]]) -> None:
        """Upload `last_trials` and close the run. Trials never uploaded count as unscored."""
        self._send_with_retries("POST", f"{self.path}/trials", json={"trials": last_trials})
        self._send_with_retries("POST", f"{self.path}/close")

    def run_trials(
        self,
        agent: GateAgent,
        trials_per_case: int,
        on_trial_event: TrialEventCallback = lambda *_: None,
    ) -> None:
        lines = self._send_with_retries("GET", f"{self.path}/cases").content.splitlines()
        cases = [json.loads(line) for line in lines]
        trials = [(case, number) for number in range(1, trials_per_case + 1) for case in cases]
        options, completed_count = self.options, 0
        block_side_effects = not options.allow_side_effects
        collector = TrialSpanCollector(
            self.id,
            options.release,
            in_process=agent.in_process,
            block_side_effects=block_side_effects,
        )
        trial_runner = TrialRunner(
            agent, collector, self._request_user_turn, options.timeout, options.allow_side_effects
        )
        has_timed_out = False
        with contextlib.closing(collector), _block_side_effects(block_side_effects):
            self.progress("running", 0, len(trials))
            for batch in _run_in_batches(trial_runner, trials, options.concurrency, on_trial_event):
                completed_count += len(batch)
                has_timed_out |= any(trial["ending"] == "hung" for trial in batch)
                body = {"settle_seconds": agent.settle_seconds, "wait_seconds": options.span_wait}
                # Wait before uploading the last batch, which allows the server to reach a verdict.
                final_fields = (
                    self._finish_background_work(agent, collector, has_timed_out)
                    if completed_count == len(trials)
                    else {}
                )
                self._export_spans(collector.pop_ended_spans())
                # An empty batch is sent too, as a heartbeat for a slow run.
                self._send_with_retries(
                    "POST", f"{self.path}/trials", json={"trials": batch} | body | final_fields
                )
                self.progress("running", completed_count, len(trials))

    def _finish_background_work(
        self, agent: GateAgent, collector: TrialSpanCollector, has_timed_out: bool
    ) -> dict[str, Any]:
        """Wait for the agent's background work, and return extra fields for the last upload.

        The field `unseen` describes work that the gate could not track.
        """
        options = self.options
        remaining_work = (
            []
            if options.ignore_background
            else wait_for_background_work(agent.list_background_work, options.span_wait)
        )
        collector.end_open_spans()
        if collector.orphan_span_name:
            return {
                "unseen": ORPHAN_SPAN_MESSAGE.format(format_single_line(collector.orphan_span_name))
            }
        # A timed-out trial has already failed, and is expected to leave work running.
        if remaining_work and not has_timed_out:
            return {
                "unseen": BACKGROUND_WORK_MESSAGE.format(
                    format_single_line(remaining_work[0]), options.span_wait
                )
            }
        if agent.settle_seconds and not options.ignore_background:
            # An HTTP agent's background work cannot be observed, so the server waits instead.
            return {"settle_seconds": max(agent.settle_seconds, options.span_wait)}
        return {}

    def await_verdict(self) -> GateReport:
        start_time = time.monotonic()
        is_closed = False
        while True:
            state = self._send_with_retries("GET", self.path).json()
            self.progress("judging", state["measured"], state["trials"])
            if state["report"]:
                report: GateReport = state["report"]
                return report
            elapsed = time.monotonic() - start_time
            if elapsed > self.options.verdict_timeout + (60 if is_closed else 0):
                if is_closed:
                    raise RunInterrupted(f"Run {self.id} reached no verdict: is a worker running?")
                # Closing makes the server count pending scores as unscored.
                self._send_with_retries("POST", f"{self.path}/close")
                is_closed = True
            time.sleep(min(2.0, 0.1 + elapsed / 20))

    def _request_user_turn(self, case_id: str, messages: Messages) -> dict[str, Any]:
        body = {"case": case_id, "messages": messages}
        response: dict[str, Any] = self.client.post(f"{self.path}/user-turn", body)
        return response

    def _export_spans(self, spans: Sequence[ReadableSpan]) -> None:
        if not spans:
            return
        content = encode_spans(spans).SerializeToString()
        if len(content) > MAX_EXPORT_BYTES and len(spans) > 1:
            self._export_spans(spans[: len(spans) // 2])
            self._export_spans(spans[len(spans) // 2 :])
        else:
            headers = {"Content-Type": "application/x-protobuf"}
            self._send_with_retries("POST", "/v1/traces", content=content, headers=headers)

    def _send_with_retries(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Send an idempotent request with retries, so that a run survives a server restart."""
        for delay in RETRY_DELAYS_SECONDS:
            try:
                return self.client.request(method, path, **options)
            except ApiError as error:
                if error.status not in (None, 429, 502, 503, 504):
                    raise
            time.sleep(delay)
        return self.client.request(method, path, **options)


@contextlib.contextmanager
def _block_side_effects(is_enabled: bool) -> Iterator[None]:
    """Block side effects through an environment variable, which threads and children inherit."""
    if not is_enabled or replay.BLOCK_SIDE_EFFECTS_VARIABLE in os.environ:
        yield
        return
    os.environ[replay.BLOCK_SIDE_EFFECTS_VARIABLE] = "1"
    try:
        yield
    finally:
        del os.environ[replay.BLOCK_SIDE_EFFECTS_VARIABLE]


def _run_in_batches(
    trial_runner: TrialRunner,
    trials: list[tuple[dict[str, Any], int]],
    concurrency: int,
    on_trial_event: TrialEventCallback,
) -> Iterator[list[dict[str, Any]]]:
    """Run `trials` in `concurrency` threads, and yield their results in batches.

    The result queue is bounded, which limits the number of spans held in memory.
    """
    pending = trials[::-1]
    results: queue.Queue[dict[str, Any] | Exception] = queue.Queue(MAX_BATCH_TRIALS * 2)

    def run_worker() -> None:
        while True:
            try:
                case, number = pending.pop()
            except IndexError:
                return
            try:
                on_trial_event("began", case["id"], number)
                trial = trial_runner.run_trial(case, number)
                on_trial_event("ended", case["id"], number)
                results.put(trial)
            except Exception as error:
                results.put(error)

    for _ in range(min(concurrency, len(trials))):
        RunnerThread(target=run_worker, daemon=True, name="sluiceway-trial").start()
    remaining_count = len(trials)
    try:
        while remaining_count:
            batch = _get_next_batch(results, min(remaining_count, MAX_BATCH_TRIALS))
            remaining_count -= len(batch)
            yield batch
    finally:
        pending.clear()


def _get_next_batch(
    results: "queue.Queue[dict[str, Any] | Exception]", size: int
) -> list[dict[str, Any]]:
    batch: list[dict[str, Any]] = []
    deadline = time.monotonic() + HEARTBEAT_SECONDS
    with contextlib.suppress(queue.Empty):
        while len(batch) < size:
            result = results.get(timeout=max(0, deadline - time.monotonic()))
            if isinstance(result, Exception):
                raise result
            batch.append(result)
            deadline = min(deadline, time.monotonic() + MAX_BATCH_DELAY_SECONDS)
    return batch
