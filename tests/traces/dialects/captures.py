"""Load request bodies captured from real instrumentation libraries, without a server."""

import base64
import gzip
import json
from collections import defaultdict
from pathlib import Path

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

CAPTURE_DIRECTORIES = sorted(
    path.parent for path in Path(__file__).parents[1].glob("captures/*/expected.json")
)


def _encode_ids_as_base64(node):
    ids = {"traceId", "spanId", "parentSpanId"} & node.keys()
    return node | {key: base64.b64encode(bytes.fromhex(node[key])).decode() for key in ids}


def _iter_requests(directory, signal, request_type):
    for path in sorted(directory.glob(f"*.{signal}.*")):
        body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if path.suffix == ".json":
            yield ParseDict(json.loads(body, object_hook=_encode_ids_as_base64), request_type())
        else:
            yield request_type.FromString(body)


def load_capture(directory):
    """Return the capture's spans and log records, each by hex trace id."""
    spans, logs = defaultdict(list), defaultdict(list)
    for request in _iter_requests(directory, "traces", ExportTraceServiceRequest):
        for resource_group in request.resource_spans:
            for scope_group in resource_group.scope_spans:
                for span in scope_group.spans:
                    spans[span.trace_id.hex()].append(
                        (span, resource_group.resource, scope_group.scope)
                    )
    for request in _iter_requests(directory, "logs", ExportLogsServiceRequest):
        for resource_group in request.resource_logs:
            for scope_group in resource_group.scope_logs:
                for record in scope_group.log_records:
                    logs[record.trace_id.hex()].append(record)
    return spans, logs


def load_expected_traces(directory):
    return json.loads((directory / "expected.json").read_text())["traces"]
