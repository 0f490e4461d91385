"""Splits an OTLP file into its export requests.

A file is one request, or a sequence written by the Collector's file exporter: JSON lines or
length-prefixed records. The whole file, or each record, may be compressed.
"""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import meteorjson

from sluiceway_sdk.errors import SluicewayError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_REQUEST_BYTES = 64 * 2**20
GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class ExportRequest:
    location: str  # for error messages: "line 3", or "" if the file is one request
    body: bytes
    is_json: bool


def read_export_requests(file: IO[bytes]) -> Iterator[ExportRequest]:
    try:
        stream = _open_decompressed(file)
        head = stream.peek(256)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SluicewayError(
                "The file is UTF-16, as written by PowerShell's `>`. Save it as UTF-8."
            )
        # The first byte of a valid length prefix never starts JSON or a protobuf request.
        if head and head[0] < MAX_REQUEST_BYTES >> 24:
            yield from _read_records(stream)
        elif _is_json(head):
            yield from _read_json_documents(stream)
        elif head.strip():
            yield ExportRequest("", _read_remaining(stream), is_json=False)
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise SluicewayError(f"The file cannot be read to its end: {error}") from error


def _open_decompressed(file: Any) -> io.BufferedReader:
    stream = io.BufferedReader(file)
    head = stream.peek(4)
    if head.startswith(GZIP_MAGIC):
        return io.BufferedReader(gzip.GzipFile(fileobj=stream))
    if head.startswith(ZSTD_MAGIC):
        return io.BufferedReader(zstd.ZstdFile(stream))
    return stream


def _is_json(head: bytes) -> bool:
    """Return whether `head` starts JSON.

    Protobuf can also start with a line feed and a brace, but contains control bytes.
    """
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    return text.startswith((b"{", b"[")) and not re.search(rb"[\x00-\x08\x0e-\x1f]", text[:256])


def _read_records(stream: io.BufferedReader) -> Iterator[ExportRequest]:
    number = 0
    while prefix := stream.read(4):
        number += 1
        length = int.from_bytes(prefix)
        record = stream.read(min(length, MAX_REQUEST_BYTES))
        if len(prefix) < 4 or len(record) < length:
            raise SluicewayError(f"Record {number} is cut short, or this is not OTLP.")
        if body := _read_remaining(_open_decompressed(io.BytesIO(record))):
            yield ExportRequest(f"record {number}", body, _is_json(body[:256]))


def _read_json_documents(stream: io.BufferedReader) -> Iterator[ExportRequest]:
    lines = enumerate(iter(lambda: stream.readline(MAX_REQUEST_BYTES + 1), b""), 1)
    stripped = ((number, line.removeprefix(codecs.BOM_UTF8).strip()) for number, line in lines)
    non_empty = ((number, line) for number, line in stripped if line)
    number, first_line = next(non_empty)
    if not (first_line.startswith(b"{") and first_line.endswith(b"}")):
        yield from _split_json_document(first_line + b"\n" + _read_remaining(stream))
        return
    yield ExportRequest(f"line {number}", first_line, is_json=True)
    yield from (ExportRequest(f"line {number}", line, is_json=True) for number, line in non_empty)


def _split_json_document(body: bytes) -> Iterator[ExportRequest]:
    if not body.startswith(b"["):
        yield ExportRequest("", body, is_json=True)
        return
    try:
        requests = meteorjson.loads(body)
    except meteorjson.JSONDecodeError as error:
        raise SluicewayError(f"The file is not valid JSON: {error}") from error
    for number, request in enumerate(requests, 1):
        yield ExportRequest(f"item {number}", meteorjson.dumps(request), is_json=True)


def _read_remaining(stream: io.BufferedReader) -> bytes:
    body = stream.read(MAX_REQUEST_BYTES + 1)
    if len(body) > MAX_REQUEST_BYTES:
        raise SluicewayError(
            f"A request exceeds the maximum of {MAX_REQUEST_BYTES // 2**20} MiB. "
            "Split it, and save one request per line."
        )
    return body
