"""`SpanView`: one span, read through the dialects whose attributes it has.

Ingest builds one for every span, so only `kind` is computed eagerly.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from sluiceway_sdk.text import NUL_REPLACEMENT, sanitize_text
from traces.dialects import KNOWN_KEYS, build_read_plan
from traces.dialects.attributes import (
    EMPTY_VALUES,
    convert_attributes,
    convert_value,
    decode_json_container,
    is_truncated_json,
    parse_token_count,
    to_text,
)
from traces.dialects.base import EVENTS_KEY, Sources
from traces.dialects.genai import DETAIL_EVENTS
from traces.dialects.messages import (
    get_final_reply,
    get_last_text,
    parse_arguments,
    parse_content,
    parse_messages,
    parse_tool_result,
)
from traces.dialects.payloads import parse_passages, parse_usage, reconcile_usage
from traces.dialects.types import ChatMessage, Passage, SpanEvent, SpanKind, TokenUsage, ToolCall

RETRIEVAL_KINDS = (SpanKind.RETRIEVER, SpanKind.RERANKER)
_NO_PARENT = ("", "0" * 16)
_ERROR = Status.STATUS_CODE_ERROR


class SpanView:
    # Set by `normalize_trace` on the one span that is billed for each model call.
    cost_usd: float | None = None

    def __init__(
        self,
        proto: Span,
        resource: Resource,
        scope: InstrumentationScope,
        logs: Sequence[LogRecord] = (),
    ) -> None:
        self.proto = proto
        self.resource_proto = resource
        self.scope = scope
        self._logs = logs
        self.span_id = proto.span_id.hex()
        parent_id = proto.parent_span_id.hex()
        self.parent_id = None if parent_id in _NO_PARENT else parent_id
        end = proto.end_time_unix_nano
        self.start_ns = start = proto.start_time_unix_nano or end
        self.end_ns = end if end > start else start
        self.values: dict[str, AnyValue] = {pair.key: pair.value for pair in proto.attributes[:]}
        if logs or proto.events:
            self._merge_detail_events()
            keys = KNOWN_KEYS.intersection(self.values) | {EVENTS_KEY}
        else:
            keys = KNOWN_KEYS.intersection(self.values)
        self.sources, self.labels = build_read_plan(keys)
        self.kind: SpanKind = self.read_first_source(self.sources.kind) or SpanKind.OTHER

    def __repr__(self) -> str:
        return f"<SpanView {self.kind} {self.name!r} {self.span_id}>"

    def _merge_detail_events(self) -> None:
        details = [event.attributes for event in self.proto.events if event.name in DETAIL_EVENTS]
        details += [
            log.attributes for log in self._logs if _get_log_event_name(log) in DETAIL_EVENTS
        ]
        for attributes in details:
            for pair in attributes:
                self.values.setdefault(pair.key, pair.value)

    def get(self, key: str) -> Any:
        """Return the value of the attribute `key`, or None."""
        value = self.values.get(key)
        return None if value is None else convert_value(value)

    def read_first_source(self, sources: Sources) -> Any:
        """Return the first non-empty value from `sources`, a field of `self.sources`."""
        for source in sources:
            value = (
                convert_value(self.values[source]) if isinstance(source, str) else source.read(self)
            )
            if value not in EMPTY_VALUES:
                return value
        return None

    @property
    def name(self) -> str:
        return to_text(self.read_first_source(self.sources.name)) or sanitize_text(self.proto.name)

    @property
    def duration_ms(self) -> float:
        return (self.end_ns - self.start_ns) / 1e6

    @property
    def error(self) -> bool:
        return self.proto.status.code == _ERROR or bool(self.read_first_source(self.sources.failed))

    @property
    def error_message(self) -> str | None:
        if not self.error:
            return None
        for event in reversed(self.events):
            if event.name == "exception":
                parts = (event.attributes.get(f"exception.{key}") for key in ("type", "message"))
                if message := ": ".join(str(part) for part in parts if part):
                    return message
        return sanitize_text(self.proto.status.message) or to_text(self.get("error.type"))

    @property
    def dropped_attributes(self) -> int:
        return self.proto.dropped_attributes_count

    @property
    def dropped_events(self) -> int:
        return self.proto.dropped_events_count

    @cached_property
    def attributes(self) -> dict[str, Any]:
        if self._logs or self.proto.events:  # `values` may then include event attributes
            return convert_attributes(self.proto.attributes)
        return {
            key.replace("\0", NUL_REPLACEMENT): convert_value(value)
            for key, value in self.values.items()
        }

    @cached_property
    def resource(self) -> dict[str, Any]:
        return convert_attributes(self.resource_proto.attributes)

    @cached_property
    def events(self) -> list[SpanEvent]:
        if not self._logs and not self.proto.events:
            return []
        events = [
            SpanEvent(
                sanitize_text(event.name),
                event.time_unix_nano,
                convert_attributes(event.attributes),
            )
            for event in self.proto.events
        ]
        return events + sorted(map(_build_log_event, self._logs), key=lambda event: event.time_ns)

    @cached_property
    def input(self) -> str | None:
        """The raw input or, if there is none, the last user message."""
        return to_text(self.read_first_source(self.sources.input)) or get_last_text(
            self.input_messages, "user"
        )

    @cached_property
    def output(self) -> str | None:
        return to_text(self.read_first_source(self.sources.output)) or get_final_reply(
            self.output_messages
        )

    @cached_property
    def input_messages(self) -> list[ChatMessage]:
        messages = self._parse_messages(self.sources.input_messages, self.sources.input, "user")
        system = self.read_first_source(self.sources.system)
        if system is None or (messages and messages[0].role == "system"):
            return messages
        return parse_content(decode_json_container(system), "system") + messages

    @cached_property
    def output_messages(self) -> list[ChatMessage]:
        return self._parse_messages(self.sources.output_messages, self.sources.output, "assistant")

    def _parse_messages(
        self, message_sources: Sources, payload_sources: Sources, role: str
    ) -> list[ChatMessage]:
        conversation = self.read_first_source(message_sources)
        if messages := parse_messages(conversation, role):
            return messages
        if type(decode_json_container(conversation)) is str and not is_truncated_json(conversation):
            return [ChatMessage(role, conversation)]
        if self.kind not in (SpanKind.LLM, SpanKind.AGENT, SpanKind.CHAIN):
            return []
        value = self.read_first_source(payload_sources)
        messages = parse_messages(value, role)
        if not messages and self.kind is SpanKind.LLM and value and not is_truncated_json(value):
            return [ChatMessage(role, to_text(value) or "")]
        return messages

    @cached_property
    def model(self) -> str | None:
        """The response model or, if there is none, the requested model."""
        return to_text(
            self.read_first_source(self.sources.model)
            or self.read_first_source(self.sources.requested_model)
        )

    @property
    def provider(self) -> str | None:
        return to_text(self.read_first_source(self.sources.provider))

    @cached_property
    def usage(self) -> TokenUsage | None:
        """The token counts that this span reports. An agent span reports the sum of its calls."""
        sources, read = self.sources, self.read_first_source
        if sources.usage and (usage := parse_usage(read(sources.usage))):
            return usage
        counts = (
            sources.input_tokens,
            sources.output_tokens,
            sources.total_tokens,
            sources.cache_read_tokens,
            sources.cache_write_tokens,
            sources.reasoning_tokens,
        )
        return reconcile_usage(
            *[parse_token_count(read(count)) if count else None for count in counts]
        )

    @cached_property
    def passages(self) -> list[Passage] | None:
        """A retriever's or reranker's results; None for other spans, or if not captured."""
        if self.kind not in RETRIEVAL_KINDS:
            return None
        documents = self.read_first_source(self.sources.documents)
        if documents is None:
            documents = self.read_first_source(self.sources.output)
        return parse_passages(documents, self.span_id)

    @cached_property
    def tool_name(self) -> str:
        name = to_text(self.read_first_source(self.sources.tool_name))
        return name or self.name.removeprefix("execute_tool ")

    @cached_property
    def tool_call(self) -> ToolCall | None:
        if self.kind is not SpanKind.TOOL:
            return None
        arguments = parse_arguments(self.read_first_source(self.sources.input))
        result = parse_tool_result(self.read_first_source(self.sources.output))
        if arguments is None:
            requests = (
                request for message in self.input_messages for request in message.tool_requests
            )
            arguments = next((request.arguments for request in requests), None)
        return ToolCall(
            name=self.tool_name,
            arguments=arguments,
            result=get_last_text(self.output_messages, "tool") if result is None else result,
            error=self.error,
            span_id=self.span_id,
            start_ns=self.start_ns,
            end_ns=self.end_ns,
            error_message=self.error_message,
        )


def _get_log_event_name(log: LogRecord) -> str:
    event_names = (pair.value.string_value for pair in log.attributes if pair.key == "event.name")
    return sanitize_text(log.event_name or next(event_names, "") or "log")


def _build_log_event(log: LogRecord) -> SpanEvent:
    attributes = convert_attributes(log.attributes)
    body = decode_json_container(convert_value(log.body))
    if type(body) is dict:
        attributes |= body
    elif body is not None:
        attributes["body"] = body
    return SpanEvent(
        _get_log_event_name(log), log.time_unix_nano or log.observed_time_unix_nano, attributes
    )
