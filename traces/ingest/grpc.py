"""OTLP over gRPC."""

import signal as signals
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
from django.db import close_old_connections

from sluiceway.common.errors import InputError
from traces.ingest.admission import admit_request
from traces.ingest.pipeline import decode_and_ingest
from traces.ingest_status import RequestRejected
from traces.limits import MAX_BACKLOG, MAX_BODY_BYTES
from traces.otlp.protobuf import decode_protobuf
from traces.otlp.signals import LOGS, SPANS, OtlpSignal

SERVICES = {"trace.v1.TraceService": SPANS, "logs.v1.LogsService": LOGS}
GRPC_CODES_BY_HTTP_STATUS = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}
SHUTDOWN_GRACE_SECONDS = 3


def run_grpc_server(host: str, port: int) -> None:
    server, _ = start_grpc_server(host, port)
    for signal_number in (signals.SIGINT, signals.SIGTERM):
        signals.signal(signal_number, lambda *_: server.stop(SHUTDOWN_GRACE_SECONDS))
    server.wait_for_termination()


def start_grpc_server(host: str, port: int) -> tuple[grpc.Server, int]:
    """Start the server, and return it with the port that it bound."""
    server = grpc.server(
        # The four extra threads reject requests while the backlog is full.
        ThreadPoolExecutor(MAX_BACKLOG + 4),
        handlers=[
            grpc.method_handlers_generic_handler(
                f"opentelemetry.proto.collector.{service}",
                {"Export": grpc.unary_unary_rpc_method_handler(partial(_handle_export, signal))},
            )
            for service, signal in (SERVICES | {"metrics.v1.MetricsService": None}).items()
        ],
        # By default gRPC sets SO_REUSEPORT, and would silently share a port that is in use.
        options=[("grpc.max_receive_message_length", MAX_BODY_BYTES), ("grpc.so_reuseport", 0)],
    )
    try:
        port = server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    except RuntimeError as error:
        raise InputError(f"Could not listen for gRPC on {host}, port {port}.") from error
    server.start()
    return server, port


def _handle_export(signal: OtlpSignal | None, body: bytes, context: grpc.ServicerContext) -> bytes:
    close_old_connections()
    try:
        with admit_request(
            str(dict(context.invocation_metadata()).get("authorization", ""))
        ) as project:
            if signal is None:
                return b""
            result = decode_and_ingest(project, partial(decode_protobuf, signal, body))
            return bytes(signal.build_response(result).SerializeToString())
    except RequestRejected as error:
        context.abort(GRPC_CODES_BY_HTTP_STATUS[error.status], str(error))
