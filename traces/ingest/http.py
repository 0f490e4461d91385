"""OTLP over HTTP.

The entry point for exports is `otlp_fast_path_middleware`, not the URL route: it is first in
`MIDDLEWARE` and answers every POST to `EXPORT_PATHS` before URL resolution. `traces.ingest.urls`
routes the same paths to the same handler, `handle_export`, so the route receives only the other
HTTP methods, which get 405.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress

import orjson
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2  # type: ignore[import-untyped]

from traces.ingest.admission import admit_request
from traces.ingest.pipeline import decode_and_ingest
from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.limits import MAX_BODY_BYTES, MIB
from traces.otlp.decompression import CONTENT_ENCODINGS, decompress_body
from traces.otlp.json_format import decode_json, encode_json, parse_json
from traces.otlp.protobuf import decode_protobuf
from traces.otlp.signals import LOGS, SPANS, ExportRequest, OtlpSignal

JSON, PROTOBUF = "application/json", "application/x-protobuf"
CONTENT_TYPES = (JSON, PROTOBUF, "application/protobuf")
RETRY_AFTER_SECONDS = 1
READ_TIMEOUT_SECONDS = 30
RPC_CODES_BY_HTTP_STATUS = {
    400: code_pb2.INVALID_ARGUMENT,
    401: code_pb2.UNAUTHENTICATED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    415: code_pb2.INVALID_ARGUMENT,
    503: code_pb2.UNAVAILABLE,
}
# Each path's signal. Metrics have none, because they are discarded.
EXPORT_PATHS = {
    f"{prefix}/v1/{name}": signal
    for prefix in ("", "/api/public/otel")  # Langfuse's SDKs use the second prefix
    for name, signal in {"traces": SPANS, "logs": LOGS, "metrics": None}.items()
}

RequestHandler = Callable[[HttpRequest], HttpResponse]


def otlp_fast_path_middleware(get_response: RequestHandler) -> RequestHandler:
    """Pass export POSTs directly to `handle_export`, and other requests to `get_response`.

    An export needs none of the other middleware, which would add latency to small requests.
    """

    def route_request(request: HttpRequest) -> HttpResponse:
        if request.path_info in EXPORT_PATHS and request.method == "POST":
            return handle_export(request, EXPORT_PATHS[request.path_info])
        return get_response(request)

    return route_request


@csrf_exempt
@require_POST
def handle_export(request: HttpRequest, signal: OtlpSignal | None) -> HttpResponse:
    """Ingest spans or log records. If `signal` is None, accept metrics and discard them.

    Both `otlp_fast_path_middleware` and the URL route call this handler.
    """
    body_chunks = _iter_body_chunks(request)
    try:
        with admit_request(request.META.get("HTTP_AUTHORIZATION", "")) as project:
            if signal is None:
                return _build_response(request, Empty())
            encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
            if request.content_type not in CONTENT_TYPES or encoding not in CONTENT_ENCODINGS:
                raise RequestRejected(IngestStatus.UNSUPPORTED_FORMAT)
            body = _read_body(body_chunks)

            def decode_request(result: IngestResult) -> ExportRequest:
                if request.content_type == JSON:
                    return decode_json(signal, parse_json(decompress_body(body, encoding)), result)
                return decode_protobuf(signal, decompress_body(body, encoding), result)

            result = decode_and_ingest(project, decode_request)
            return _build_response(request, signal.build_response(result))
    except RequestRejected as error:
        return _build_error_response(request, error)
    finally:
        _drain_body(body_chunks)


def _iter_body_chunks(request: HttpRequest) -> Iterator[bytes]:
    """Yield the body in chunks. Django reads a body without Content-Length as empty."""
    environ = request.META
    content_length = environ.get("CONTENT_LENGTH", "")
    if (
        not content_length
        and "HTTP_TRANSFER_ENCODING" in environ
        and "gunicorn.socket" not in environ
    ):
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, "The development server does not support chunked bodies."
        )
    if connection := environ.get("gunicorn.socket"):
        connection.settimeout(READ_TIMEOUT_SECONDS)
    stream, size = environ["wsgi.input"] if connection else request, 0
    try:
        while chunk := stream.read(4 * MIB):
            size += len(chunk)
            yield chunk
    except Exception as error:  # gunicorn's errors for a malformed body have no other common base
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, "The request body is truncated."
        ) from error
    if content_length and size < int(content_length):
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY,
            f"The request body is truncated: received {size} of {int(content_length)} bytes.",
        )


def _read_body(body_chunks: Iterator[bytes]) -> bytes:
    body = io.BytesIO()
    for chunk in body_chunks:
        body.write(chunk)
        if body.tell() > MAX_BODY_BYTES:
            raise RequestRejected(IngestStatus.BODY_TOO_LARGE)
    return body.getvalue()


def _drain_body(body_chunks: Iterator[bytes]) -> None:
    """Discard the unread body. Otherwise the client sees a reset, misses the error and retries."""
    remaining_bytes = 4 * MAX_BODY_BYTES
    with suppress(RequestRejected):
        while remaining_bytes > 0 and (chunk := next(body_chunks, None)):
            remaining_bytes -= len(chunk)


def _build_response(request: HttpRequest, message: Message, status: int = 200) -> HttpResponse:
    is_json = request.content_type == JSON
    body = orjson.dumps(encode_json(message)) if is_json else message.SerializeToString()
    headers = {"Content-Type": JSON if is_json else PROTOBUF, "Content-Length": len(body)}
    return HttpResponse(body, headers=headers, status=status)


def _build_error_response(request: HttpRequest, error: RequestRejected) -> HttpResponse:
    status = status_pb2.Status(code=RPC_CODES_BY_HTTP_STATUS[error.status], message=str(error))
    response = _build_response(request, status, error.status)
    if error.status == 503:
        response["Retry-After"] = RETRY_AFTER_SECONDS
    elif error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response
