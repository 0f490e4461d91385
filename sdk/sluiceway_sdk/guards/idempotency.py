"""Idempotent side effects: at most one execution per task and step, regardless of retries."""

import asyncio
import datetime
import hashlib
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, fields, is_dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, TypedDict, TypeVar, Unpack, cast, is_typeddict, overload

import meteorjson
from opentelemetry.trace import Span
from pydantic import TypeAdapter
from pydantic_core import to_json

from sluiceway_sdk import attributes, replay
from sluiceway_sdk.attributes import EffectOutcome, Guard
from sluiceway_sdk.decorators import (
    get_return_type,
    get_signature,
    is_capture_enabled,
    wrap_as_side_effect,
)
from sluiceway_sdk.guards.errors import EffectBusy, EffectInDoubt, KeyConflict, NotDone, ResultLost
from sluiceway_sdk.guards.execution import (
    ASYNC_EXECUTOR,
    SYNC_EXECUTOR,
    EventLoopRequired,
    GuardExecutor,
    run_without_event_loop,
    start_guard_span,
)
from sluiceway_sdk.guards.stores import EffectRecord, EffectStore, EffectStoreSession
from sluiceway_sdk.spans import build_value_attributes, inherit_attributes, inherited_attributes

T = TypeVar("T")
Arguments = Mapping[str, Any]


class _RunOptions(TypedDict, total=False):
    task_id: str | None
    step_id: str | None
    honours_key: bool


def idempotency_key(task_id: str, step_id: str) -> str:
    """Return the key of a step's side effect: a SHA-256 digest, which is valid in a header."""
    return hashlib.sha256(meteorjson.dumps([task_id, step_id])).hexdigest()


def idempotency_headers() -> dict[str, str]:
    """Return the running effect's `Idempotency-Key` header, to send to the downstream service."""
    key = inherited_attributes.get().get(attributes.EFFECT_KEY)
    if key is None:
        raise RuntimeError("idempotency_headers() works only inside an effect that a Gateway runs.")
    return {"Idempotency-Key": str(key)}


@dataclass(frozen=True)
class _EffectCall:
    function: Callable[..., Any]
    arguments: Arguments
    record: EffectRecord
    result_type: TypeAdapter[Any]
    honours_key: bool

    def __str__(self) -> str:
        return f"step {self.record.step_id!r} of task {self.record.task_id!r}"


@dataclass(frozen=True)
class Gateway:
    """Runs a side effect once per task and step, and returns the stored result to every retry."""

    store: EffectStore
    wait: timedelta = timedelta(seconds=60)
    """How long a caller waits for another that is running the same effect."""
    key_lifetime: timedelta = timedelta(hours=23)
    """How long downstream services retain a key. Older calls are never resent."""

    def run(
        self,
        function: Callable[..., T],
        arguments: Arguments,
        *,
        task_id: str | None = None,
        step_id: str | None = None,
        honours_key: bool = False,
    ) -> T:
        """Call `function(**arguments)`. The ids default to those of the enclosing task and step.

        Set `honours_key` only if the function sends `idempotency_headers()` to a service that
        deduplicates by that key. A call that is in doubt is then resent.
        """
        effect = _prepare_call(function, arguments, task_id, step_id, honours_key)
        if inspect.iscoroutinefunction(effect.function):
            raise EventLoopRequired(f"{effect.record.operation} is async: use arun(), not run().")
        return cast(T, run_without_event_loop(self._run_effect(effect, SYNC_EXECUTOR)))

    @overload
    async def arun(
        self,
        function: Callable[..., Awaitable[T]],
        arguments: Arguments,
        **options: Unpack[_RunOptions],
    ) -> T: ...
    @overload
    async def arun(
        self, function: Callable[..., T], arguments: Arguments, **options: Unpack[_RunOptions]
    ) -> T: ...
    async def arun(
        self,
        function: Callable[..., Any],
        arguments: Arguments,
        *,
        task_id: str | None = None,
        step_id: str | None = None,
        honours_key: bool = False,
    ) -> Any:
        effect = _prepare_call(function, arguments, task_id, step_id, honours_key)
        return await self._run_effect(effect, ASYNC_EXECUTOR)

    def in_doubt(self) -> list[EffectRecord]:
        """Return the effects that started, recorded no result, and are no longer running."""
        with closing(self.store.session()) as session:
            unfinished = session.list_unfinished()
        return [record for record in unfinished if self._is_abandoned(record.key)]

    def resolve(self, task_id: str, step_id: str, *, happened: bool, result: Any = None) -> None:
        """Resolve an effect in doubt. If `happened`, retries return `result`; if not, they run it.

        `result` replaces any stored result, which is how to recover from `ResultLost`.
        """
        key = idempotency_key(task_id, step_id)
        with closing(self.store.session()) as session:
            run_without_event_loop(self._acquire_lock(session, key, SYNC_EXECUTOR))
            record = session.get_record(key)
            is_correction = happened and result is not None
            if record is None or (record.result is not None and not is_correction):
                raise LookupError(f"Step {step_id!r} of task {task_id!r} is not in doubt.")
            if happened:
                session.replace_result(key, to_json(result).decode())
            elif record.done:
                raise ValueError(f"Step {step_id!r} of task {task_id!r} is known to have happened.")
            else:
                session.release_key(key)

    def forget(self, older_than: timedelta) -> int:
        """Delete finished effects that started more than `older_than` ago, and return their count.

        A retry of a deleted effect executes it again.
        """
        with closing(self.store.session()) as session:
            return session.delete_finished(older_than.total_seconds())

    def _is_abandoned(self, key: str) -> bool:
        with closing(self.store.session()) as session:
            record = session.get_record(key) if session.try_lock(key) else None
            return record is not None and not record.done

    async def _run_effect(self, effect: _EffectCall, runner: GuardExecutor) -> Any:
        record = effect.record
        effect_attributes = {
            attributes.TASK_ID: record.task_id,
            attributes.STEP_ID: record.step_id,
            attributes.EFFECT_KEY: record.key,
        }
        capture = is_capture_enabled(effect.function)
        input_attributes = build_value_attributes("input", effect.arguments) if capture else {}
        values = {attributes.GUARD: Guard.EFFECT.value, **input_attributes}
        with (
            inherit_attributes(effect_attributes),
            start_guard_span(f"{record.operation}, once", values) as span,
        ):
            if replay.blocks_side_effects():
                # Bypass the store: a trial's replayed result must never reach a real task's retry.
                return await runner.call_function(effect.function, **effect.arguments)
            _set_outcome(span, EffectOutcome.REFUSED)
            with closing(self.store.session()) as session:
                await self._acquire_lock(session, record.key, runner)
                stored_json = await self._run_locked(effect, session, span, runner)
            result = _deserialize_result(effect, stored_json)
            if capture:
                span.set_attributes(build_value_attributes("output", result))
            return result

    async def _acquire_lock(
        self, session: EffectStoreSession, key: str, runner: GuardExecutor
    ) -> None:
        deadline, delay = time.monotonic() + self.wait.total_seconds(), 0.005
        while not await runner.call_blocking(session.try_lock, key):
            record = await runner.call_blocking(session.get_record, key)
            if record and record.done:
                return  # Reading a result needs no lock, so waiters need not acquire it in turn.
            if time.monotonic() >= deadline:
                raise EffectBusy(f"Another caller is still running this effect after {self.wait}.")
            await runner.sleep(delay)
            delay = min(delay * 2, 0.25)

    async def _run_locked(
        self, effect: _EffectCall, session: EffectStoreSession, span: Span, runner: GuardExecutor
    ) -> str | None:
        key = effect.record.key
        existing = await _claim_key(session, effect.record, runner)
        if existing and existing.digest != effect.record.digest:
            raise KeyConflict(
                f"The key of {effect} was used for {existing.operation} with other arguments. "
                "A new operation needs a step id of its own."
            )
        if existing and existing.done:
            _set_outcome(span, EffectOutcome.REPLAYED)
            return existing.result
        _set_outcome(span, EffectOutcome.IN_DOUBT)
        if existing:
            self._require_safe_resend(effect, existing)
        try:
            result = await runner.call_function(effect.function, **effect.arguments)
        except NotDone:
            # A failed resend does not prove that the first call failed.
            if existing is None:
                await runner.call_blocking(session.release_key, key)
                _set_outcome(span, EffectOutcome.NOT_DONE)
            raise
        stored_json = _serialize_result(effect, result)
        await runner.call_blocking(session.store_result, key, stored_json)
        _set_outcome(span, EffectOutcome.RESENT if existing else EffectOutcome.EXECUTED)
        return stored_json

    def _require_safe_resend(self, effect: _EffectCall, existing: EffectRecord) -> None:
        if not effect.honours_key:
            cause = "the downstream service is not known to honour the key"
        elif time.time() - existing.started_at > self.key_lifetime.total_seconds():
            cause = "the key is older than key_lifetime, so the service may have expired it"
        else:
            return
        raise EffectInDoubt(
            f"{existing.operation} in {effect} started but recorded no result, and {cause}. "
            "Check whether it took effect, then call Gateway.resolve()."
        )


async def _claim_key(
    session: EffectStoreSession, record: EffectRecord, runner: GuardExecutor
) -> EffectRecord | None:
    claim_results: list[EffectRecord | None] = []
    try:
        await runner.call_blocking(lambda: claim_results.append(session.claim_key(record)))
    except asyncio.CancelledError:
        # This call inserted the row and never started the function, so nothing is in doubt.
        if claim_results == [None]:
            await runner.call_blocking(session.release_key, record.key)
        raise
    return claim_results[0]


def _prepare_call(
    function: Callable[..., Any],
    arguments: Arguments,
    task_id: str | None,
    step_id: str | None,
    honours_key: bool,
) -> _EffectCall:
    """Validate the call, so that a usage error is raised before the key is claimed."""
    task = inherited_attributes.get().get(attributes.TASK_ID) if task_id is None else task_id
    step = inherited_attributes.get().get(attributes.STEP_ID) if step_id is None else step_id
    if task in (None, "") or step in (None, ""):
        raise ValueError(
            "An effect needs a task id and a step id that are the same on every retry. "
            "Pass them, or run inside using(task_id=...) and a Step."
        )
    operation = getattr(function, "__name__", "<lambda>")
    if operation == "<lambda>":
        raise TypeError("function must be a named function: a lambda or partial hides arguments.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{operation} is a generator, so it would not run inside the gateway.")
    get_signature(function).bind(**arguments)
    try:
        canonical = _to_canonical_json([operation, dict(arguments)])
    except TypeError as error:
        raise TypeError(f"The arguments of {operation} must be plain data: {error}") from error
    task, step = str(task), str(step)
    digest = hashlib.sha256(canonical).hexdigest()
    record = EffectRecord(idempotency_key(task, step), task, step, operation, digest, time.time())
    declared_type = get_return_type(function)
    # On Python 3.11, pydantic rejects typing.TypedDict, whose instances are plain dicts anyway.
    result_type: TypeAdapter[Any] = TypeAdapter(
        Any if is_typeddict(declared_type) else declared_type
    )
    return _EffectCall(wrap_as_side_effect(function), arguments, record, result_type, honours_key)


def _to_canonical_json(value: Any) -> bytes:
    """Return the JSON that a digest hashes. Stores hold digests, so it must never change."""
    options = (
        meteorjson.OPT_SORT_KEYS
        | meteorjson.OPT_NON_STR_KEYS
        | meteorjson.OPT_PASSTHROUGH_DATACLASS
    )
    try:
        return meteorjson.dumps(
            _format_times(value), lambda part: _format_times(_to_serializable(part)), options
        )
    except RecursionError as error:
        raise TypeError("a value contains itself or is nested too deeply") from error


def _format_times(value: Any) -> Any:
    """Replace each `time` in `value` that has 10,000 to 99,999 microseconds with a string.

    Digests were defined by orjson 3.13, which omits the leading zero of such a fraction.
    """
    if isinstance(value, dict):
        return {_format_time(key): _format_times(item) for key, item in dict.items(value)}
    if isinstance(value, list) or type(value) is tuple:
        return [_format_times(item) for item in value]
    if isinstance(value, Enum) and not isinstance(value, str | int):
        return _format_times(value.value)
    return _format_time(value)


def _format_time(value: Any) -> Any:
    part = value.value if isinstance(value, Enum) else value
    if type(part) is datetime.time and part.tzinfo is None and 10_000 <= part.microsecond < 100_000:
        return f"{part:%H:%M:%S}.{part.microsecond}"
    return value


def _to_serializable(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value):  # meteorjson would omit fields that start with an underscore
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, set | frozenset):
        return sorted(value, key=_to_canonical_json)  # set order differs between processes
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Decimal | PurePath):
        return str(value)
    raise TypeError


def _serialize_result(effect: _EffectCall, result: Any) -> str | None:
    try:
        return effect.result_type.dump_json(result, by_alias=True, warnings=False).decode()
    except ValueError:
        return None


def _deserialize_result(effect: _EffectCall, stored_json: str | None) -> Any:
    """Parse `stored_json`. The first caller also gets this value, so that it equals a retry's."""
    message_prefix = f"{effect.record.operation} in {effect} happened, but its result"
    if stored_json is None:
        raise ResultLost(
            f"{message_prefix} is not JSON-serializable. Pass a result to Gateway.resolve()."
        )
    try:
        return effect.result_type.validate_json(stored_json)
    except ValueError as error:
        raise ResultLost(
            f"{message_prefix} does not match its return annotation. "
            "Correct the annotation, or pass a result to Gateway.resolve()."
        ) from error


def _set_outcome(span: Span, outcome: EffectOutcome) -> None:
    span.set_attribute(attributes.EFFECT_OUTCOME, outcome.value)
