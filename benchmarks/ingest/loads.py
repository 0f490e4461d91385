"""Build the requests to send. They are generated before timing starts, and cached on disk."""

import gzip
import json
import pickle
import random
from collections import defaultdict
from collections.abc import Callable
from itertools import batched

import orjson

from benchmarks.ingest import otlp_load
from benchmarks.ingest.otlp_load import ExportBatch
from sluiceway.runtime.conda_packages import get_cache_directory
from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_expected_traces
from traces.otlp.json_format import encode_json
from traces.otlp.signals import TraceRequest

CACHE_DIRECTORY = get_cache_directory() / "benchmarks"
END_TIMESTAMP = 1_798_848_000


def generate_load(
    trace_count: int, seed: int, dialect="openinference", batch=512
) -> list[ExportBatch]:
    """Generate or load a cached load. Each `seed` covers one day, so seeds are in time order."""
    path = CACHE_DIRECTORY / f"batches-{trace_count}-{seed}-{dialect}-{batch}.pickle"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        end = END_TIMESTAMP - (40 - seed) * 86_400
        load = list(otlp_load.generate_batches(trace_count, seed, dialect, batch, days=1, end=end))
        path.with_suffix(".partial").write_bytes(pickle.dumps(load))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())


def reencode_load(load: list[ExportBatch], encode: Callable[[bytes], bytes]) -> list[ExportBatch]:
    return [batch._replace(body=encode(batch.body)) for batch in load]


def convert_to_json(body: bytes) -> bytes:
    return orjson.dumps(encode_json(TraceRequest.FromString(body)))


def compress_gzip(body: bytes) -> bytes:
    return gzip.compress(body, 1)


def build_large_trace(span_count: int) -> list[ExportBatch]:
    """Build one trace of `span_count` generated spans, all under a single root."""
    rng = random.Random(span_count)
    spans = []
    while len(spans) < span_count:
        spans += otlp_load.generate_trace(
            rng, 1, (END_TIMESTAMP - 40 * 86_400 + len(spans)) * 10**9, "openinference"
        )
    *children, root = spans[-span_count:]
    for span in children:
        span.trace_id, span.parent_span_id = root.trace_id, root.span_id
    ordered, trace_id = [*children, root], root.trace_id.hex()
    parts = list(batched(ordered, 512, strict=False))
    requests = [TraceRequest(resource_spans=[{"scope_spans": [{"spans": part}]}]) for part in parts]
    return [
        ExportBatch(request.SerializeToString(), len(part), trace_id, trace_id)
        for request, part in zip(requests, parts, strict=True)
    ]


def build_capture_loads(repeats: int) -> dict[tuple[str, str], list[ExportBatch]]:
    """Return the captured requests by path and content type, with new trace ids in each repeat."""
    rng = random.Random(0)
    loads_by_endpoint = defaultdict(list)
    for directory in CAPTURE_DIRECTORIES * repeats:
        new_ids = {
            trace["trace_id"]: rng.randbytes(16).hex() for trace in load_expected_traces(directory)
        }
        for captured_request in json.loads((directory / "requests.json").read_text()):
            body = (directory / captured_request["file"]).read_bytes()
            body = gzip.decompress(body) if captured_request["file"].endswith(".gz") else body
            for old_id, new_id in new_ids.items():
                body = body.replace(bytes.fromhex(old_id), bytes.fromhex(new_id))
                body = body.replace(old_id.encode(), new_id.encode())
            loads_by_endpoint[
                captured_request["path"], captured_request["headers"]["content-type"]
            ].append(ExportBatch(body, 0, "", ""))
    return loads_by_endpoint
