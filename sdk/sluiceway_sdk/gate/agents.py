"""The three ways to call an agent: a Python function, a command and an HTTP endpoint."""

import asyncio
import atexit
import contextlib
import contextvars
import inspect
import json
import os
import pkgutil
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import httpx2
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from sluiceway_sdk import replay
from sluiceway_sdk.decorators import get_signature
from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.gate.background import ProcessTracker, RunnerThread, find_busy_threads

MAX_ANSWER_BYTES = 4 * 2**20
ERROR_TAIL_BYTES = 1000


class AgentCrashed(Exception):
    """The agent failed without an answer. The message gives the cause."""


class AgentTimeout(Exception):
    """The agent did not answer within the timeout."""


@dataclass(frozen=True)
class AgentTurn:
    input: Any
    history: list[dict[str, str]]
    session_id: str
    replay: dict[str, Any]


class GateAgent(Protocol):
    name: str
    # Whether the agent's spans are created in this process, where they can be counted.
    in_process: bool
    # How long after an answer the agent's last spans may still arrive.
    settle_seconds: float

    def run_turn(self, turn: AgentTurn, timeout: float) -> Any: ...

    def list_background_work(self) -> list[str]:
        """Describe each task, thread or process of the agent that is still running."""


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    data = value.model_dump(mode="json") if hasattr(value, "model_dump") else value
    return json.dumps(data, ensure_ascii=False, default=str)


def call_with_timeout(timeout: float, callback: Callable[[], Any]) -> Any:
    """Return `callback()`, or raise `AgentTimeout` after `timeout` seconds.

    It runs in a daemon thread, because a hung thread cannot be stopped, only abandoned.
    """
    future: Future[Any] = Future()

    def run_callback() -> None:
        try:
            future.set_result(callback())
        except BaseException as error:
            future.set_exception(error)

    thread_context = contextvars.copy_context()
    RunnerThread(target=thread_context.run, args=(run_callback,), daemon=True).start()
    try:
        error = future.exception(max(timeout, 0))
    except TimeoutError:
        raise AgentTimeout from None
    if isinstance(error, AgentCrashed | AgentTimeout):
        raise error
    if error is not None:
        raise AgentCrashed(f"{type(error).__name__}: {error}") from error
    return future.result()


class FunctionAgent:
    """Calls a function with the input, and with `history` and `session_id` if it accepts them."""

    in_process = True
    settle_seconds = 0.0

    def __init__(self, function: Callable[..., Any], name: str = "") -> None:
        self.function = function
        self.name = name or f"{function.__module__}:{getattr(function, '__name__', 'agent')}"
        signature = get_signature(function)
        self._optional_parameters = {"history", "session_id"}.intersection(
            list(signature.parameters)[1:]
        )
        try:
            signature.bind("input", **dict.fromkeys(self._optional_parameters))
        except TypeError as error:
            raise SluicewayError(f"{self.name} cannot be called with one input: {error}.") from None
        self._loop_lock = threading.Lock()
        self._initial_threads = set(threading.enumerate())

    @classmethod
    def load(cls, target: str) -> "FunctionAgent":
        if ":" not in target:
            raise SluicewayError(f"--agent must have the form module:function; got {target!r}.")
        sys.path.insert(0, str(Path.cwd()))
        try:
            function = pkgutil.resolve_name(target)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise SluicewayError(f"Could not load the agent {target}. {cause}") from error
        if not callable(function):
            raise SluicewayError(f"{target} is not a function.")
        return cls(function, target)

    def run_turn(self, turn: AgentTurn, timeout: float) -> Any:
        with replay.replaying(turn.replay):
            return call_with_timeout(timeout, lambda: self._call_function(turn, timeout))

    def list_background_work(self) -> list[str]:
        with self._loop_lock:
            tasks = asyncio.all_tasks(self._loop)
        return [
            *(f"the task {getattr(task.get_coro(), '__name__', task)}" for task in tasks),
            *(f"the thread {thread.name}" for thread in find_busy_threads(self._initial_threads)),
        ]

    def _call_function(self, turn: AgentTurn, timeout: float) -> Any:
        available = {"history": deepcopy(turn.history), "session_id": turn.session_id}
        result = self.function(
            deepcopy(turn.input), **{name: available[name] for name in self._optional_parameters}
        )
        if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
            with self._loop_lock:
                future = asyncio.run_coroutine_threadsafe(_await_result(result), self._loop)
            try:
                future.exception(timeout)
            except TimeoutError:
                future.cancel()
                raise AgentTimeout from None
            result = future.result()
        return "".join(map(to_text, result)) if isinstance(result, Iterator) else result

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """The event loop shared by all trials: async clients bind to the first loop they use."""
        loop = asyncio.new_event_loop()
        RunnerThread(target=loop.run_forever, daemon=True).start()
        return loop


async def _await_result(result: Any) -> Any:
    try:
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            return "".join([to_text(chunk) async for chunk in result])
        return result
    except SystemExit as error:  # It would stop the shared event loop.
        raise AgentCrashed(f"SystemExit: {error}") from None


def build_trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers


class CommandAgent:
    """Runs a command, without a shell, with the input on stdin and the answer on stdout."""

    in_process = False
    settle_seconds = 0.0

    def __init__(self, command: str) -> None:
        try:
            self._arguments = shlex.split(command)
        except ValueError as error:
            raise SluicewayError(f"Could not parse --command: {error}.") from None
        if not self._arguments or not shutil.which(self._arguments[0]):
            raise SluicewayError(f"--command {command!r} does not name an executable program.")
        # Only the program and its script: later arguments may hold a secret.
        self.name = shlex.join(self._arguments[:2])
        # Each process has its own session and gets no SIGINT from Ctrl-C, so kill them at exit.
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._descendants = ProcessTracker()
        atexit.register(lambda: list(map(_kill_process_group, list(self._processes))))

    def run_turn(self, turn: AgentTurn, timeout: float) -> str:
        with tempfile.TemporaryDirectory(prefix="sluiceway-trial-") as name:
            directory = Path(name)
            trial = turn.replay | {"history": turn.history, "session_id": turn.session_id}
            (directory / "trial.json").write_text(json.dumps(trial))
            (directory / "in").write_bytes(to_text(turn.input).encode())
            if exit_code := self._run_process(directory, timeout):
                with (directory / "err").open("rb") as stderr_file:
                    stderr_file.seek(max(0, stderr_file.seek(0, os.SEEK_END) - ERROR_TAIL_BYTES))
                    tail = stderr_file.read().decode(errors="replace").strip()
                raise AgentCrashed(f"The command ended with status {exit_code}. {tail}".strip())
            with (directory / "out").open("rb") as output:
                return _decode_answer(output.read(MAX_ANSWER_BYTES + 1)).rstrip("\r\n")

    def _run_process(self, directory: Path, timeout: float) -> int:
        environment = os.environ | {
            **{name.upper(): value for name, value in build_trace_headers().items()},
            replay.TRIAL_FILE_VARIABLE: str(directory / "trial.json"),
        }
        with (
            (directory / "in").open("rb") as stdin,
            (directory / "out").open("wb") as stdout,
            (directory / "err").open("wb") as stderr,
        ):
            self._descendants.track_command(stderr)
            try:
                process = subprocess.Popen(
                    self._arguments,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    env=environment,
                    pass_fds=[stderr.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                raise AgentCrashed(f"The command did not start: {error}") from None
        self._processes.add(process)
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            _kill_process_group(process)
            raise AgentTimeout from None
        finally:
            self._processes.discard(process)

    def list_background_work(self) -> list[str]:
        return ["a process that the command started"] * self._descendants.count_running()


def _kill_process_group(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class HttpAgent:
    """Sends a JSON POST. The response is text, or JSON with an `output` or `answer` field."""

    in_process = False
    # OpenTelemetry's batch processor sends every five seconds by default.
    settle_seconds = 6.0

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise SluicewayError(f"Could not parse --url: {error}") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise SluicewayError("--url must start with http:// or https://.")
        self.name = str(self._url.copy_with(userinfo=b"", query=None))
        self._http = httpx2.Client(headers=headers, limits=httpx2.Limits(max_connections=None))

    def run_turn(self, turn: AgentTurn, timeout: float) -> Any:
        return call_with_timeout(timeout, lambda: self._post_turn(turn, timeout))

    def list_background_work(self) -> list[str]:
        return []

    def _post_turn(self, turn: AgentTurn, timeout: float) -> Any:
        body = {
            "input": turn.input,
            "history": turn.history,
            "session_id": turn.session_id,
            "sluiceway": turn.replay | {"trace": build_trace_headers()},
        }
        content = bytearray()
        try:
            with self._http.stream(
                "POST", self._url, json=body, headers=build_trace_headers(), timeout=timeout
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_ANSWER_BYTES:
                        break
        except httpx2.TimeoutException:
            raise AgentTimeout from None
        text = _decode_answer(content)
        if not response.is_success:
            raise AgentCrashed(f"The endpoint answered {response.status_code}. {text[:500]}")
        if response.headers.get("content-type", "").partition(";")[0] != "application/json":
            return text
        response_body = json.loads(text)
        return (
            response_body.get("output", response_body.get("answer", response_body))
            if isinstance(response_body, dict)
            else response_body
        )


def _decode_answer(content: bytes | bytearray) -> str:
    if len(content) > MAX_ANSWER_BYTES:
        raise AgentCrashed(f"The answer is longer than {MAX_ANSWER_BYTES // 2**20} MiB.")
    return content.decode(errors="replace")
