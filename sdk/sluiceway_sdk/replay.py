"""Replays a golden case's recorded tool results, and blocks side effects in gate runs."""

import contextlib
import json
import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

# Set on a tool's span, so that the server knows which calls were not executed.
REPLAY_ATTRIBUTE = "sluiceway.replay"
REPLAYED = "replayed"
BLOCKED = "blocked"

TRIAL_FILE_VARIABLE = "SLUICEWAY_TRIAL"
BLOCK_SIDE_EFFECTS_VARIABLE = "SLUICEWAY_BLOCK_SIDE_EFFECTS"
# An entry in a trial's W3C trace state, which propagates to every service that the agent calls.
BLOCK_SIDE_EFFECTS_TRACE_STATE = ("sluiceway", "no-side-effects")


class SideEffectBlocked(RuntimeError):
    """A tool with side effects was called in a gate run, and no recording matches the call."""


class RecordedToolError(RuntimeError):
    """Raised when the replayed recording is of a call that failed."""


@dataclass(frozen=True)
class ReplayedResult:
    result: Any


def is_json_equal(left: Any, right: Any) -> bool:
    """Compare two values with JSON semantics: 1 equals 1.0, but not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(is_json_equal(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(is_json_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


class _TrialRecordings:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.allow_side_effects = bool(settings.get("allow_side_effects"))
        self._recordings: list[dict[str, Any]] = settings.get("tool_results", [])
        self._replay_counts: Counter[int] = Counter()
        self._lock = threading.Lock()

    def get_next_recording(
        self, name: str, arguments: Any, *, pinned_only: bool
    ) -> dict[str, Any] | None:
        """Return the next recording that matches `name` and `arguments`, or None.

        Identical calls get their recordings in order, and then the last one repeatedly.
        A recording without arguments matches every call of its tool.
        """
        indexes = [
            index
            for index, recording in enumerate(self._recordings)
            if recording["tool"] == name
            and (recording.get("pinned") or not pinned_only)
            and (
                recording.get("arguments") is None
                or is_json_equal(recording["arguments"], arguments)
            )
        ]
        if not indexes:
            return None
        with self._lock:
            replay_count = self._replay_counts[indexes[0]]
            self._replay_counts[indexes[0]] += 1
        return self._recordings[indexes[min(replay_count, len(indexes) - 1)]]


def _load_trial_from_environment() -> _TrialRecordings | None:
    path = os.environ.get(TRIAL_FILE_VARIABLE)
    return _TrialRecordings(json.loads(Path(path).read_bytes())) if path else None


_current_trial: ContextVar[_TrialRecordings | None] = ContextVar(
    "sluiceway_trial",
    default=_load_trial_from_environment(),  # noqa: B039
)


@contextlib.contextmanager
def replaying(settings: Mapping[str, Any] | None) -> Iterator[None]:
    """Run a block as a gate trial. An HTTP agent passes the request's `sluiceway` field."""
    with contextlib.ExitStack() as stack:
        if settings is not None:
            stack.callback(_current_trial.reset, _current_trial.set(_TrialRecordings(settings)))
            parent = TraceContextTextMapPropagator().extract(settings.get("trace", {}))
            if _get_trace_id(parent) not in (trace.INVALID_TRACE_ID, _get_trace_id(None)):
                stack.callback(context.detach, context.attach(parent))
        yield


def _get_trace_id(otel_context: context.Context | None) -> int:
    return trace.get_current_span(otel_context).get_span_context().trace_id


def is_in_trial() -> bool:
    return _current_trial.get() is not None


def is_in_gate_run() -> bool:
    return is_in_trial() or _has_block_marker()


def blocks_side_effects() -> bool:
    trial = _current_trial.get()
    return not trial.allow_side_effects if trial else _has_block_marker()


def _has_block_marker() -> bool:
    """Return whether the environment or the trace state blocks side effects.

    These reach threads, processes and services that have no access to the trial's recordings.
    """
    state = trace.get_current_span().get_span_context().trace_state
    return BLOCK_SIDE_EFFECTS_VARIABLE in os.environ or (
        bool(state) and BLOCK_SIDE_EFFECTS_TRACE_STATE in state.items()
    )


def intercept_tool_call(
    name: str, arguments: Mapping[str, Any], *, side_effects: bool
) -> ReplayedResult | None:
    """Return the recorded result of a tool call, or None if the tool should be executed.

    Call this inside the tool's span.
    """
    must_replay = side_effects and blocks_side_effects()
    recording = None
    if trial := _current_trial.get():
        json_arguments = json.loads(json.dumps(arguments, default=str))
        recording = trial.get_next_recording(name, json_arguments, pinned_only=not must_replay)
    if recording is None:
        if must_replay:
            raise _record_blocked_call(name)
        return None
    trace.get_current_span().set_attribute(REPLAY_ATTRIBUTE, REPLAYED)
    if recording.get("error") is not None:
        raise RecordedToolError(recording["error"])
    # Return a deep copy: trials share the recording, and an agent may mutate the result.
    return ReplayedResult(json.loads(json.dumps(recording.get("result"))))


def _record_blocked_call(name: str) -> SideEffectBlocked:
    trace.get_current_span().set_attribute(REPLAY_ATTRIBUTE, BLOCKED)
    return SideEffectBlocked(f"{name} has side effects, and the case has no recording of this call")
