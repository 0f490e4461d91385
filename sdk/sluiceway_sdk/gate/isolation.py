"""Runs a function agent's trials in a child process, so that it cannot set the gate's exit code.

The child appends events to a journal file. If it dies, the journal identifies the trials that
were running.
"""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sluiceway_sdk import replay
from sluiceway_sdk.client import Client
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.gate.agents import FunctionAgent
from sluiceway_sdk.gate.runner import (
    GateOptions,
    GateReport,
    GateRunClient,
    ProgressCallback,
    RunInterrupted,
)

HEARTBEAT_INTERVAL_SECONDS = 0.5
# Added to the trial timeout. An agent that holds the GIL also blocks the heartbeat thread.
HEARTBEAT_GRACE_SECONDS = 10
# Time for the agent's exit handlers. Python would otherwise join hung threads indefinitely.
EXIT_TIMEOUT_SECONDS = 5
STDERR_FILENO = 2


@dataclass
class _Journal:
    """The child's state, rebuilt from its events. Most events set the field of the same name."""

    run_id: int | None = None
    progress: tuple[int, int] | None = None
    running_trials: set[tuple[str, int]] = field(default_factory=set)
    is_complete: bool = False
    error_message: str = ""
    interruption_message: str = ""
    _partial_line: bytes = b""

    def apply_events(self, data: bytes) -> None:
        *lines, self._partial_line = (self._partial_line + data).split(b"\n")
        for name, value in map(json.loads, lines):
            if name == "began":
                self.running_trials.add(tuple(value))
            elif name == "ended":
                self.running_trials.discard(tuple(value))
            elif name != "heartbeat":
                setattr(self, name, value)


def run_gate_in_subprocess(
    client: Client, name: str, target: str, options: GateOptions, progress: ProgressCallback
) -> GateReport:
    """Like `run_gate`, for the function `target`.

    The child reads the server's URL and the API key from the environment.
    """
    journal = _Journal()
    with tempfile.TemporaryDirectory(prefix="sluiceway-gate-") as directory:
        try:
            exit_reason = _supervise_child(
                Path(directory, "journal"), journal, name, target, options, progress
            )
        except BaseException:
            if journal.run_id:
                GateRunClient(client, journal.run_id, options, progress).abandon()
            raise
    if journal.interruption_message:
        raise RunInterrupted(journal.interruption_message)
    if journal.run_id is None:
        raise SluicewayError(
            journal.error_message or f"Could not load the agent {target}. {exit_reason}"
        )
    run = GateRunClient(client, journal.run_id, options, progress)
    with run.close_on_error():
        if journal.error_message:
            raise SluicewayError(journal.error_message)
        if not journal.is_complete:
            run.close_early(
                [
                    _build_crashed_trial(case, number, exit_reason)
                    for case, number in journal.running_trials
                ]
            )
        return run.await_verdict()


def _build_crashed_trial(case: str, number: int, exit_reason: str) -> dict[str, Any]:
    return {
        "case": case,
        "number": number,
        "trace_id": secrets.token_hex(16),
        "ending": "crashed",
        "detail": (
            f"{exit_reason} This trial was under way; --concurrency 1 shows which one caused it."
        ),
        "agent_ms": 0,
    }


def _supervise_child(
    path: Path,
    journal: _Journal,
    name: str,
    target: str,
    options: GateOptions,
    progress: ProgressCallback,
) -> str:
    """Monitor the child until it exits or times out, and return the exit reason."""
    path.touch()
    arguments = json.dumps([str(path), name, target, asdict(options)])
    extra_environment = (
        {} if options.allow_side_effects else {replay.BLOCK_SIDE_EFFECTS_VARIABLE: "1"}
    )
    # -P, so that the repository's modules cannot shadow the gate's own imports.
    command = [sys.executable, "-P", "-m", __name__, arguments]
    child = subprocess.Popen(command, stdout=STDERR_FILENO, env=os.environ | extra_environment)
    with child, path.open("rb") as file, contextlib.ExitStack() as stack:
        stack.callback(child.kill)
        last_event_time = time.monotonic()
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(HEARTBEAT_INTERVAL_SECONDS)
            if data := file.read():
                journal.apply_events(data)
                last_event_time = time.monotonic()
            if journal.progress:
                progress("running", *journal.progress)
            if (status := child.returncode) is not None:
                cause = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                return f"The agent's process {cause}."
            finished = journal.is_complete or journal.error_message or journal.interruption_message
            timeout = (
                EXIT_TIMEOUT_SECONDS if finished else options.timeout + HEARTBEAT_GRACE_SECONDS
            )
            if (journal.run_id or finished) and time.monotonic() - last_event_time > timeout:
                return f"The agent's process froze for {timeout:g} seconds."


def _run_child(path: str, name: str, target: str, settings: dict[str, Any]) -> None:
    journal, parent_pid = os.open(path, os.O_WRONLY | os.O_APPEND), os.getppid()
    finished = threading.Event()

    def write_event(event: str, value: Any = True) -> None:
        os.write(journal, json.dumps([event, value]).encode() + b"\n")

    def send_heartbeats() -> None:
        while not finished.wait(HEARTBEAT_INTERVAL_SECONDS):
            if os.getppid() != parent_pid:
                os._exit(1)
            write_event("heartbeat")

    # The parent also receives SIGINT, and kills this process.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=send_heartbeats, daemon=True).start()
    try:
        with Client() as client:  # Before the agent's import can change the environment.
            agent = FunctionAgent.load(target)
            run, trials_per_case = GateRunClient.start(
                client,
                name,
                agent,
                GateOptions(**settings),
                lambda _, *counts: write_event("progress", counts),
            )
            write_event("run_id", run.id)
            with run.close_on_error():
                run.run_trials(
                    agent, trials_per_case, lambda event, *trial: write_event(event, trial)
                )
        write_event("is_complete")
    except RunInterrupted as error:
        write_event("interruption_message", str(error))
    except SluicewayError as error:
        write_event("error_message", str(error))
    finally:
        finished.set()


if __name__ == "__main__":
    _run_child(*json.loads(sys.argv.pop()))
