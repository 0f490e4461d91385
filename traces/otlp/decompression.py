"""Decompress a request body, stopping as soon as the output exceeds `MAX_BODY_BYTES`."""

import gzip
import io
import zlib
from compression import zstd

from traces.ingest_status import IngestStatus, RequestRejected
from traces.limits import MAX_BODY_BYTES, MIB

CONTENT_ENCODINGS = ("", "identity", "gzip", "x-gzip", "deflate", "zstd")


def decompress_body(body: bytes, encoding: str) -> bytes:
    """Decompress `body`, which may have several gzip members or zstd frames.

    Raise `RequestRejected` if it is truncated, invalid or too large.
    """
    try:
        match encoding:
            case "gzip" | "x-gzip":
                return _read_with_limit(gzip.GzipFile(fileobj=io.BytesIO(body)))
            case "zstd":
                return _read_with_limit(zstd.ZstdFile(io.BytesIO(body)))
            case "deflate":
                return _decompress_deflate(body)
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise RequestRejected(
            IngestStatus.UNREADABLE_BODY, f"The body is truncated or is not valid {encoding} data."
        ) from error
    return body


def _read_with_limit(stream: io.BufferedIOBase) -> bytes:
    decompressed = io.BytesIO()
    while chunk := stream.read(MIB):
        decompressed.write(chunk)
        if decompressed.tell() > MAX_BODY_BYTES:
            raise RequestRejected(IngestStatus.BODY_TOO_LARGE)
    return decompressed.getvalue()


def _decompress_deflate(body: bytes) -> bytes:
    decompressor = zlib.decompressobj()
    decompressed = decompressor.decompress(body, MAX_BODY_BYTES + 1)
    if len(decompressed) > MAX_BODY_BYTES:
        raise RequestRejected(IngestStatus.BODY_TOO_LARGE)
    if not decompressor.eof:
        raise EOFError
    return decompressed
