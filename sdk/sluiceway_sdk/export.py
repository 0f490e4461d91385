"""Send spans and feedback to a Sluiceway server, from background threads."""

import atexit
import logging
import math
import multiprocessing.util
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import httpx2
from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.re import parse_env_headers

from sluiceway_sdk.spans import SpanAttributes, current_trace_id, inherited_attributes

FLUSH_IDLE_TIMEOUT_SECONDS = 2.0
MAX_QUEUE_SIZE = 16_384
MAX_REQUEST_CHARACTERS = 4_000_000

logger = logging.getLogger("sluiceway_sdk")
_processor: "_ExportProcessor | None" = None
_init_lock = threading.Lock()


def init(
    *,
    url: str | None = None,
    api_key: str | None = None,
    service: str | None = None,
    release: str | None = None,
    environment: str | None = None,
) -> None:
    """Send this process's spans to Sluiceway. Later calls do nothing.

    Reuses the global tracer provider if there is one. Arguments default to SLUICEWAY_URL,
    SLUICEWAY_API_KEY, OTEL_SERVICE_NAME, SLUICEWAY_RELEASE and SLUICEWAY_ENVIRONMENT.
    """
    global _processor
    url = url or os.environ.get("SLUICEWAY_URL")
    api_key = api_key or os.environ.get("SLUICEWAY_API_KEY")
    if not url or not api_key:
        logger.warning("Set SLUICEWAY_URL and SLUICEWAY_API_KEY: no traces are sent without them.")
        return
    candidates = {
        "service.name": service,
        "service.version": release or os.environ.get("SLUICEWAY_RELEASE"),
        "deployment.environment.name": environment or os.environ.get("SLUICEWAY_ENVIRONMENT"),
    }
    resource_attributes: SpanAttributes = {key: value for key, value in candidates.items() if value}
    with _init_lock:
        if _processor is None:
            provider = get_or_create_provider(resource_attributes)
            _processor = _ExportProcessor(url.rstrip("/"), api_key.strip(), resource_attributes)
            provider.add_span_processor(_processor)
            _register_exit_flush(_processor)
            multiprocessing.util.register_after_fork(_processor, _register_exit_flush)
            if parent := os.environ.get("TRACEPARENT"):  # set by `sluiceway gate --command`
                context.attach(TraceContextTextMapPropagator().extract({"traceparent": parent}))


def _register_exit_flush(processor: "_ExportProcessor") -> None:
    # An existing provider may have been created with shutdown_on_exit=False.
    atexit.register(processor.shutdown)
    # multiprocessing's child processes exit without running atexit handlers.
    multiprocessing.util.Finalize(None, processor.shutdown, exitpriority=-1)


def get_or_create_provider(resource_attributes: SpanAttributes | None = None) -> TracerProvider:
    """Return the global tracer provider, installing one if there is none."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        # Messages and passages flatten to more than the 128 attributes allowed by default.
        limits = SpanLimits(max_span_attributes=4096)
        trace.set_tracer_provider(
            TracerProvider(resource=Resource.create(resource_attributes), span_limits=limits)
        )
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        raise TypeError(
            f"The global tracer provider is a {type(provider).__name__}, which does not support "
            "span processors. Install OpenTelemetry's TracerProvider, or call init() earlier."
        )
    return provider


def flush() -> bool:
    """Send queued spans and feedback, and return whether the server accepted all of them.

    A serverless function must call this before it returns.
    """
    return _processor is None or _processor.force_flush()


def send_feedback(
    value: bool | float, *, trace_id: str | None = None, name: str = "thumbs", comment: str = ""
) -> None:
    """Queue user feedback: thumbs up (True), thumbs down (False) or a score from 0 to 1.

    `trace_id` defaults to the current trace. The call does not block.
    """
    if not math.isfinite(value) or not 0 <= value <= 1:
        raise ValueError(f"value must be True, False or a number from 0 to 1; got {value!r}.")
    if _processor is None:
        return
    trace_id = trace_id or current_trace_id()
    if trace_id is None:
        logger.warning("Feedback was dropped: there is no current trace, and no trace_id.")
        return
    _processor.worker.send_feedback(
        {"trace_id": trace_id, "name": name, "value": float(value), "comment": comment}
    )


class _ExportStatus:
    """Tracks the time of the last successful request and the number of failed requests."""

    def __init__(self) -> None:
        self.last_success_time = 0.0
        self.failure_count = 0

    def record_result(self, succeeded: bool) -> None:
        if succeeded:
            self.last_success_time = time.monotonic()
        else:
            self.failure_count += 1

    def wait_for_event(self, event: threading.Event) -> bool:
        """Wait for `event`. Return False after `FLUSH_IDLE_TIMEOUT_SECONDS` without a success."""
        start_time = time.monotonic()
        while (
            remaining_seconds := max(start_time, self.last_success_time)
            + FLUSH_IDLE_TIMEOUT_SECONDS
            - time.monotonic()
        ) > 0:
            if event.wait(remaining_seconds):
                return True
        return False


def _run_now_and_after_fork(start: Callable[[], None]) -> None:
    """Call `start` now, and again in each forked child process.

    A child inherits none of its parent's threads, and must not share its connections.
    """
    start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start)


class _SizeLimitedExporter(SpanExporter):
    def __init__(self, url: str, headers: dict[str, str], status: _ExportStatus) -> None:
        self.url, self.status = f"{url}/v1/traces", status
        # Blank the headers set in these variables, which may hold another backend's API key.
        variables = ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS")
        configured_headers = ",".join(os.environ.get(variable, "") for variable in variables)
        self.headers = (
            dict.fromkeys(parse_env_headers(configured_headers, liberal=True), "") | headers
        )
        _run_now_and_after_fork(self._create_exporter)

    def _create_exporter(self) -> None:
        self.otlp_exporter = OTLPSpanExporter(
            self.url, headers=self.headers, compression=Compression.Gzip
        )

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        overall_result = SpanExportResult.SUCCESS
        for batch in _split_by_size(spans):
            result = self.otlp_exporter.export(batch)
            self.status.record_result(result is SpanExportResult.SUCCESS)
            overall_result = overall_result if result is SpanExportResult.SUCCESS else result
        return overall_result

    def shutdown(self) -> None:
        self.otlp_exporter.shutdown()  # type: ignore[no-untyped-call]


def _split_by_size(spans: Sequence[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    """Split `spans` into batches of about `MAX_REQUEST_CHARACTERS` at most.

    OpenTelemetry batches by count only, and drops the whole of an oversized batch.
    """
    batch: list[ReadableSpan] = []
    batch_size = 0
    for span in spans:
        mappings = (span.attributes, *(event.attributes for event in span.events))
        values = (value for mapping in mappings if mapping for value in mapping.values())
        span_size = sum(len(value) for value in values if isinstance(value, str | bytes))
        if batch and batch_size + span_size > MAX_REQUEST_CHARACTERS:
            yield batch
            batch, batch_size = [], 0
        batch.append(span)
        batch_size += span_size
    yield batch


class _BackgroundWorker:
    """A thread that posts feedback and runs flushes.

    It starts eagerly, because Python may not allow new threads during interpreter shutdown.
    """

    def __init__(self, url: str, headers: dict[str, str], status: _ExportStatus) -> None:
        self.url, self.headers, self.status = f"{url}/api/v1/feedback", headers, status
        _run_now_and_after_fork(self._start_thread)

    def _start_thread(self) -> None:
        # Created on first use: loading certificates takes tens of milliseconds.
        self.client: httpx2.Client | None = None
        self.tasks: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        threading.Thread(target=self._run_tasks, daemon=True, name="sluiceway").start()

    def _run_tasks(self) -> None:
        while True:
            task = self.tasks.get()
            try:
                task()
            except Exception as error:
                self.status.record_result(False)
                logger.warning("Could not send feedback or spans to Sluiceway: %s", error)

    def send_feedback(self, body: dict[str, object]) -> None:
        if self.tasks.qsize() < MAX_QUEUE_SIZE:
            self.tasks.put(partial(self._post_feedback, body))
        else:
            logger.warning("Feedback was dropped: the queue is full (%d items).", MAX_QUEUE_SIZE)

    def _post_feedback(self, body: dict[str, object]) -> None:
        self.client = self.client or httpx2.Client(headers=self.headers, timeout=10)
        self.client.post(self.url, json=body).raise_for_status()
        self.status.record_result(True)


class _ExportProcessor(BatchSpanProcessor):
    def __init__(self, url: str, api_key: str, resource_attributes: SpanAttributes) -> None:
        headers = {"authorization": f"Bearer {api_key}"}
        self.resource_attributes = resource_attributes
        self.status = _ExportStatus()
        self.worker = _BackgroundWorker(url, headers, self.status)
        self.is_closed = False
        super().__init__(
            _SizeLimitedExporter(url, headers, self.status),
            max_queue_size=MAX_QUEUE_SIZE,
            schedule_delay_millis=1000,
        )

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        # Add the session and task to other libraries' spans too. An existing provider has its
        # own resource, so the release and environment are also set on each local root span.
        values = inherited_attributes.get()
        if span.parent is None or span.parent.is_remote:
            values = {**self.resource_attributes, **values}
        if values:
            existing = span.attributes or {}
            for key, value in values.items():
                if key not in existing:
                    span.set_attribute(key, value)

    def force_flush(self, timeout_millis: int | None = None) -> bool:
        failure_count, flushed = self.status.failure_count, threading.Event()
        self.worker.tasks.put(super().force_flush)
        self.worker.tasks.put(flushed.set)
        return self.status.wait_for_event(flushed) and self.status.failure_count == failure_count

    def shutdown(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        if self.force_flush():
            super().shutdown()  # type: ignore[no-untyped-call]
        else:
            logger.warning("Could not flush to Sluiceway before exit; queued spans are lost.")
