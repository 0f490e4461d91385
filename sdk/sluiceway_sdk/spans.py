"""Shared by all SDK spans: the tracer, inherited attributes and value encoding."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import meteorjson
from opentelemetry import context, trace
from opentelemetry.util.types import AttributeValue

from sluiceway_sdk import attributes
from sluiceway_sdk.version import __version__

INSTRUMENTATION_SCOPE = "sluiceway_sdk"
SPAN_KIND_ATTRIBUTE = "openinference.span.kind"
MAX_VALUE_CHARACTERS = 1_000_000
_VALUE_ATTRIBUTE_KEYS = {
    direction: (f"{direction}.value", f"{direction}.mime_type") for direction in ("input", "output")
}

SpanAttributes = dict[str, AttributeValue]

tracer = trace.get_tracer(INSTRUMENTATION_SCOPE, __version__)
inherited_attributes: ContextVar[Mapping[str, AttributeValue]] = ContextVar(
    "sluiceway_inherited",
    default={},  # noqa: B039 (replaced, never mutated)
)


@contextmanager
def inherit_attributes(values: Mapping[str, AttributeValue]) -> Iterator[None]:
    outer_values = inherited_attributes.get()
    inherited_attributes.set({**outer_values, **values})
    try:
        yield
    finally:
        # Not reset(), which raises if a web framework resumed a generator in another context.
        inherited_attributes.set(outer_values)


class ActiveSpan:
    """Makes a span current for a block, then ends it. Cheaper than `use_span`."""

    __slots__ = ("span", "token")

    def __init__(self, span: trace.Span) -> None:
        self.span = span

    def __enter__(self) -> trace.Span:
        self.token = context.attach(trace.set_span_in_context(self.span))
        return self.span

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        context.detach(self.token)
        if error is not None:
            record_error(self.span, error)
        self.span.end()


def record_error(span: trace.Span, error: BaseException) -> None:
    """Set `span`'s status to error. Cancellation counts: a timed-out tool has not succeeded."""
    if isinstance(error, GeneratorExit | SystemExit):
        return
    span.set_status(trace.StatusCode.ERROR, format_error(error))
    with suppress(Exception):
        span.record_exception(error)


def format_error(error: BaseException) -> str:
    with suppress(Exception):
        if message := str(error):
            return truncate_text(f"{type(error).__name__}: {message}")
    return type(error).__name__


@contextmanager
def using(
    *,
    session_id: str | None = None,
    user_id: str | None = None,
    task_id: str | None = None,
    resumed: bool = False,
) -> Iterator[None]:
    """Set the session, user and task attributes on every span started inside the block."""
    candidates = {"session.id": session_id, "user.id": user_id, attributes.TASK_ID: task_id}
    values: SpanAttributes = {
        key: str(value) for key, value in candidates.items() if value is not None
    }
    if resumed:
        values[attributes.TASK_RESUMED] = True
    with inherit_attributes(values):
        yield


def set_reference(answer: str) -> None:
    """Attach the reference `answer` to the current trace."""
    trace.get_current_span().set_attribute(attributes.REFERENCE, answer)


def current_trace_id() -> str | None:
    """Return the current trace id in hex, or None. Store it to send feedback later."""
    span_context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(span_context.trace_id) if span_context.is_valid else None


def build_value_attributes(direction: str, value: object) -> SpanAttributes:
    """Return the attributes for `value`, where `direction` is "input" or "output".

    Never raises, because tracing must not break the agent.
    """
    value_key, type_key = _VALUE_ATTRIBUTE_KEYS[direction]
    if isinstance(value, str):
        return {value_key: truncate_text(value)}
    try:
        text = to_json(value)
    except TypeError:
        text = _to_json_with_placeholders(value)
    if len(text) > MAX_VALUE_CHARACTERS:
        text = truncate_text(text)
    return {value_key: text, type_key: "application/json"}


def to_json(value: object) -> str:
    try:
        return meteorjson.dumps(value, _to_serializable, meteorjson.OPT_SERIALIZE_NUMPY).decode()
    except TypeError:  # OPT_NON_STR_KEYS doubles the encoding time, so it is only a fallback
        options = meteorjson.OPT_SERIALIZE_NUMPY | meteorjson.OPT_NON_STR_KEYS
        return meteorjson.dumps(value, _to_serializable, options).decode()


def _to_json_with_placeholders(value: object, is_nested: bool = False) -> str:
    """Encode `value`, replacing what cannot be encoded, such as a cycle, with its type name.

    The other items of a top-level dict, such as a call's other arguments, are preserved.
    """
    with suppress(TypeError):
        return to_json(value)
    if is_nested or not isinstance(value, dict):
        return to_json(f"<{type(value).__name__}>")
    parts = (
        f"{_to_json_with_placeholders(str(key), True)}:{_to_json_with_placeholders(part, True)}"
        for key, part in value.items()
    )
    return f"{{{','.join(parts)}}}"


def truncate_text(text: str) -> str:
    if len(text) > MAX_VALUE_CHARACTERS:
        text = f"{text[:MAX_VALUE_CHARACTERS]}… [cut from {len(text)} characters]"
    # A lone surrogate can't be encoded as OTLP, which loses the attribute or the whole batch.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _to_serializable(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | tuple):
        return list(value)
    if isinstance(value, Decimal | PurePath):
        return str(value)
    # Not repr(): that of a client or connection passed as an argument may contain secrets.
    return f"<{type(value).__name__}>"
