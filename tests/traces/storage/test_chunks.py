from traces.otlp.signals import SPANS
from traces.storage.chunks import Chunk, compress_payload

# Compressed by the `zstandard` package, as the chunks in existing databases are.
STORED_PAYLOAD = bytes.fromhex("28b52ffd206ca50000680a6a126812662a64737465702001008ca97c01")


def test_chunk_compressed_by_zstandard_package_is_readable():
    request = Chunk(SPANS.code, b"", STORED_PAYLOAD).parse_request()
    assert request.resource_spans[0].scope_spans[0].spans[0].name == "step " * 20


def test_consecutive_payloads_decompress_independently():
    bodies = [b"first " * 100, b"", b"first " * 100 + b"second"]
    chunks = [Chunk(SPANS.code, b"", compress_payload(body)) for body in bodies]
    assert [chunk.decompress_payload() for chunk in chunks] == bodies
