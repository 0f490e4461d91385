"""Executors that run a guard's single coroutine implementation with or without an event loop."""

import asyncio
import inspect
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Protocol, TypeVar, cast

from opentelemetry.util.types import AttributeValue

from sluiceway_sdk.guards.errors import is_graph_interrupt
from sluiceway_sdk.spans import SPAN_KIND_ATTRIBUTE, ActiveSpan, inherited_attributes, tracer

T = TypeVar("T")


class GuardExecutor(Protocol):
    async def call_function(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """Call the user's `function`."""

    async def call_blocking(self, function: Callable[..., T], /, *args: Any) -> T:
        """Call an SDK `function` that blocks on the database."""

    async def sleep(self, seconds: float) -> None: ...


class EventLoopRequired(TypeError):
    """An async function was passed to `run` instead of `arun`."""


class SyncExecutor:
    """Never suspends, so it needs no event loop, and also works inside a running one."""

    async def call_function(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        result = function(*args, **kwargs)
        if inspect.iscoroutine(result):
            result.close()
            raise EventLoopRequired(f"{result.__qualname__} is async: use arun(), not run().")
        return result

    async def call_blocking(self, function: Callable[..., T], /, *args: Any) -> T:
        return function(*args)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class AsyncExecutor:
    async def call_function(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        result = function(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    async def call_blocking(self, function: Callable[..., T], /, *args: Any) -> T:
        future = asyncio.ensure_future(asyncio.to_thread(function, *args))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            # A thread cannot be cancelled. Wait for it, so that cleanup does not race with it.
            while not future.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([future])
            raise

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


SYNC_EXECUTOR, ASYNC_EXECUTOR = SyncExecutor(), AsyncExecutor()


def run_without_event_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    coroutine.close()
    raise EventLoopRequired("The guard's coroutine was suspended: use arun(), not run().")


class _GuardSpan(ActiveSpan):
    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        super().__exit__(
            error_type, None if error is None or is_graph_interrupt(error) else error, traceback
        )


def start_guard_span(name: str, values: dict[str, AttributeValue]) -> ActiveSpan:
    span_attributes = {**inherited_attributes.get(), SPAN_KIND_ATTRIBUTE: "CHAIN", **values}
    return _GuardSpan(tracer.start_span(name, attributes=span_attributes))
