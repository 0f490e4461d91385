"""The two OTLP signals, spans and log records: their envelopes differ only in field names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from traces.ingest_status import IngestResult, IngestStatus

TraceRequest = traces.ExportTraceServiceRequest
LogsRequest = logs.ExportLogsServiceRequest
ExportRequest = TraceRequest | LogsRequest


@dataclass(frozen=True)
class OtlpSignal:
    code: int  # stored with each chunk
    request_type: type[ExportRequest]
    response_type: type[traces.ExportTraceServiceResponse | logs.ExportLogsServiceResponse]
    resources_field: str
    scopes_field: str
    items_field: str
    stored_status: IngestStatus

    def iter_groups(self, request: ExportRequest) -> Iterator[tuple[Any, Any, Any]]:
        """Yield (resource group, scope group, items) for each scope in `request`."""
        for resource_group in getattr(request, self.resources_field):
            for scope_group in getattr(resource_group, self.scopes_field):
                yield resource_group, scope_group, getattr(scope_group, self.items_field)

    def build_response(self, result: IngestResult) -> Any:
        response = self.response_type()
        if result.rejected_count:
            setattr(response.partial_success, f"rejected_{self.items_field}", result.rejected_count)
            response.partial_success.error_message = result.error_message
        return response


SPANS = OtlpSignal(
    0,
    TraceRequest,
    traces.ExportTraceServiceResponse,
    "resource_spans",
    "scope_spans",
    "spans",
    IngestStatus.SPANS_STORED,
)
LOGS = OtlpSignal(
    1,
    LogsRequest,
    logs.ExportLogsServiceResponse,
    "resource_logs",
    "scope_logs",
    "log_records",
    IngestStatus.LOGS_STORED,
)
SIGNALS = (SPANS, LOGS)


def get_signal(request: ExportRequest) -> OtlpSignal:
    return SPANS if isinstance(request, TraceRequest) else LOGS
