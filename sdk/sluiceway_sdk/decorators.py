"""Decorators that trace agents, tools and retrievers, with OpenInference attributes."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar, get_type_hints, overload

import meteorjson
from opentelemetry import context
from opentelemetry.trace import Span, set_span_in_context

from sluiceway_sdk import attributes, replay
from sluiceway_sdk.documents import build_document_attributes
from sluiceway_sdk.spans import (
    SPAN_KIND_ATTRIBUTE,
    ActiveSpan,
    SpanAttributes,
    build_value_attributes,
    inherited_attributes,
    record_error,
    tracer,
)

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # By default signature() evaluates annotations, and fails on a name that is not yet defined.
    get_signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    get_signature = inspect.signature

F = TypeVar("F", bound=Callable[..., Any])

MAX_STREAM_ITEMS = 100_000


@overload
def agent(function: F, /) -> F: ...
@overload
def agent(*, name: str | None = None, capture: bool = True) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None, capture: bool = True) -> Any:
    """Trace an agent. Its argument is the trace's question, and its result the answer."""
    return _decorate(function, lambda target: _TracedFunction(target, "AGENT", name, capture))


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, name: str | None = None, side_effects: bool = False, capture: bool = True
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    side_effects: bool = False,
    capture: bool = True,
) -> Any:
    """Trace a tool. With `side_effects`, a gate run replays it instead of executing it."""
    return _decorate(
        function, lambda target: _TracedFunction(target, "TOOL", name, capture, side_effects)
    )


@overload
def retriever(function: F, /) -> F: ...
@overload
def retriever(*, name: str | None = None, capture: bool = True) -> Callable[[F], F]: ...
def retriever(function: Any = None, /, *, name: str | None = None, capture: bool = True) -> Any:
    """Trace a retriever. It returns strings, or mappings or objects with a text, id and score."""
    return _decorate(function, lambda target: _TracedFunction(target, "RETRIEVER", name, capture))


def wrap_as_side_effect(function: F) -> F:
    """Return `function` as a tool with side effects, decorating it if necessary."""
    traced = getattr(function, "__sluiceway__", None)
    if traced is None:
        return tool(side_effects=True)(function)
    if not traced.side_effects:
        raise TypeError(f"Decorate {traced.name} with @tool(side_effects=True).")
    return function


def is_capture_enabled(function: Callable[..., Any]) -> bool:
    """Return whether the decorated `function` records its arguments and result."""
    return bool(function.__sluiceway__.capture)  # type: ignore[attr-defined]


def get_return_type(function: Callable[..., Any]) -> Any:
    annotation = get_signature(function).return_annotation
    if annotation is inspect.Signature.empty:
        return Any
    # Evaluate only the return annotation: a parameter's type may exist only under TYPE_CHECKING.
    holder = SimpleNamespace(__annotations__={"return": annotation})
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    hints = get_type_hints(holder, namespace, include_extras=not isinstance(annotation, str))
    return hints["return"]


def _decorate(function: Any, build_traced_function: Callable[[Any], "_TracedFunction"]) -> Any:
    def decorator(target: Callable[..., Any]) -> Any:
        if not callable(target):
            raise TypeError(f"Expected a function; got {target!r}. Pass a name as name=...")
        traced = build_traced_function(target)
        wrapper = functools.wraps(target)(_select_wrapper(target)(traced))
        wrapper.__sluiceway__ = traced  # type: ignore[attr-defined]
        return wrapper

    return decorator if function is None else decorator(function)


class _TracedFunction:
    """A decorated function, with its metadata precomputed to minimize the per-call overhead."""

    def __init__(
        self,
        function: Callable[..., Any],
        kind: str,
        name: str | None,
        capture: bool,
        side_effects: bool = False,
    ) -> None:
        self.function, self.kind, self.capture = function, kind, capture
        self.side_effects = side_effects
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        parameters = get_signature(function).parameters.values()
        self.positional_names = [
            parameter.name
            for parameter in parameters
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        ]
        self.varargs_name = next(
            (
                parameter.name
                for parameter in parameters
                if parameter.kind is parameter.VAR_POSITIONAL
            ),
            None,
        )
        self.receiver_name = next(
            (
                first_name
                for first_name in self.positional_names[:1]
                if first_name in ("self", "cls")
            ),
            None,
        )
        self.static_attributes: SpanAttributes = {SPAN_KIND_ATTRIBUTE: kind}
        if kind != "RETRIEVER":
            self.static_attributes[f"{kind.lower()}.name"] = self.name
        if side_effects:
            self.static_attributes[attributes.SIDE_EFFECT] = True

    def start_span(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Span, dict[str, Any]]:
        arguments = dict(zip(self.positional_names, args))  # noqa: B905 (the keyword is slow)
        if self.receiver_name:
            arguments.pop(self.receiver_name, None)
        if self.varargs_name and len(args) > len(self.positional_names):
            arguments[self.varargs_name] = args[len(self.positional_names) :]
        arguments |= kwargs
        values = {**inherited_attributes.get(), **self.static_attributes}
        if self.capture:
            is_single_argument = self.kind != "TOOL" and len(arguments) == 1
            values |= build_value_attributes(
                "input", next(iter(arguments.values())) if is_single_argument else arguments
            )
        return tracer.start_span(self.name, attributes=values), arguments

    def replay_call(self, arguments: dict[str, Any]) -> replay.ReplayedResult | None:
        # Outside a trial there are no recordings, so only side effects need intercepting.
        should_intercept = replay.is_in_gate_run() if self.side_effects else replay.is_in_trial()
        if not should_intercept or self.kind == "AGENT":
            return None
        # Recordings store arguments in their span encoding, so compare them in that form.
        try:
            arguments = meteorjson.loads(
                str(build_value_attributes("input", arguments)["input.value"])
            )
        except meteorjson.JSONDecodeError:
            arguments = dict(arguments)
        replayed = replay.intercept_tool_call(self.name, arguments, side_effects=self.side_effects)
        return replayed and replay.ReplayedResult(self._convert_to_return_type(replayed.result))

    def record_result(self, span: Span, result: object) -> None:
        if not self.capture or not span.is_recording():
            return
        if self.kind == "RETRIEVER" and isinstance(result, (list, tuple)) and result:
            span.set_attributes(build_document_attributes(result))
        else:
            # For two attributes, this is faster than set_attributes.
            for key, value in build_value_attributes("output", result).items():
                span.set_attribute(key, value)

    def _convert_to_return_type(self, recorded: Any) -> Any:
        """Convert the JSON value `recorded` to the function's declared return type, if possible."""
        from pydantic import PydanticUserError, TypeAdapter, ValidationError

        try:
            declared_type = get_return_type(self.function)
            if declared_type is str and not isinstance(recorded, str):
                return meteorjson.dumps(recorded).decode()
            return TypeAdapter(declared_type).validate_python(recorded)
        except (NameError, PydanticUserError, ValidationError):
            return recorded


def _select_wrapper(
    function: Callable[..., Any],
) -> Callable[[_TracedFunction], Callable[..., Any]]:
    call_method = function if inspect.isroutine(function) else type(function).__call__
    for is_kind, wrap in (
        (inspect.isasyncgenfunction, _wrap_async_generator),
        (inspect.isgeneratorfunction, _wrap_generator),
        (inspect.iscoroutinefunction, _wrap_coroutine),
    ):
        if is_kind(function) or is_kind(call_method):
            return wrap
    return _wrap_function


def _wrap_function(traced: _TracedFunction) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        span, arguments = traced.start_span(args, kwargs)
        with ActiveSpan(span):
            replayed = traced.replay_call(arguments)
            result = replayed.result if replayed else traced.function(*args, **kwargs)
            traced.record_result(span, result)
            return result

    return wrapper


def _wrap_coroutine(traced: _TracedFunction) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        span, arguments = traced.start_span(args, kwargs)
        with ActiveSpan(span):
            replayed = traced.replay_call(arguments)
            result = replayed.result if replayed else await traced.function(*args, **kwargs)
            traced.record_result(span, result)
            return result

    return wrapper


class _StreamContext:
    """Activates a generator's span and `using()` values only while the generator is running."""

    def __init__(self, span: Span) -> None:
        self.context, self.values = set_span_in_context(span), inherited_attributes.get()
        self.items: list[Any] = []

    def __enter__(self) -> None:
        self.tokens = context.attach(self.context), inherited_attributes.set(self.values)

    def __exit__(self, *_: object) -> None:
        self.context, self.values = context.get_current(), inherited_attributes.get()
        context.detach(self.tokens[0])
        inherited_attributes.reset(self.tokens[1])

    def record_item(self, item: Any) -> Any:
        if len(self.items) < MAX_STREAM_ITEMS:
            self.items.append(item)
        return item


@contextmanager
def _trace_stream(
    traced: _TracedFunction,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    replay_stream: Callable[[Any], Any],
) -> Iterator[tuple[_StreamContext, Any]]:
    """Start a span for a generator call, and yield its `_StreamContext` and the generator.

    If the call is replayed, the generator is `replay_stream` of the recorded result.
    """
    span, arguments = traced.start_span(args, kwargs)
    stream = _StreamContext(span)
    try:
        with stream:
            replayed = traced.replay_call(arguments)
            generator = (
                replay_stream(replayed.result) if replayed else traced.function(*args, **kwargs)
            )
        yield stream, generator
    except BaseException as error:
        record_error(span, error)
        raise
    finally:
        items = stream.items
        is_text = traced.kind != "RETRIEVER" and all(isinstance(item, str) for item in items)
        traced.record_result(span, "".join(items) if is_text else items)
        span.end()


# These two wrappers reimplement `yield from`, which cannot switch the context for each item.
def _wrap_generator(traced: _TracedFunction) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with _trace_stream(traced, args, kwargs, _replay_stream) as (stream, generator):
            resume, value = generator.send, None
            while True:
                try:
                    with stream:
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = generator.send, (yield stream.record_item(item))
                except GeneratorExit:
                    with stream:
                        generator.close()
                    raise
                except BaseException as error:
                    resume, value = generator.throw, error

    return wrapper


def _wrap_async_generator(traced: _TracedFunction) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with _trace_stream(traced, args, kwargs, _replay_async_stream) as (stream, generator):
            resume, value = generator.asend, None
            while True:
                try:
                    with stream:
                        item = await resume(value)
                except StopAsyncIteration:
                    return
                try:
                    resume, value = generator.asend, (yield stream.record_item(item))
                except GeneratorExit:
                    with stream:
                        await generator.aclose()
                    raise
                except BaseException as error:
                    resume, value = generator.athrow, error

    return wrapper


def _replay_stream(recorded: Any) -> Generator[Any, Any, None]:
    yield from [recorded] if isinstance(recorded, str | Mapping) else recorded


async def _replay_async_stream(recorded: Any) -> AsyncGenerator[Any, Any]:
    for item in _replay_stream(recorded):
        yield item
