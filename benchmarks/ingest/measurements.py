"""Time a load until it is stored and queryable, and a read until its last byte is received."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from benchmarks.ingest import otlp_load
from benchmarks.ingest.otlp_load import ExportBatch
from benchmarks.ingest.systems import BenchmarkSystem, Sluiceway

CONNECTION_COUNT = 4
Measurements = dict[str, float]


@contextmanager
def measure_storage(system: BenchmarkSystem) -> Iterator[Measurements]:
    """Measure the spans stored during the block. The block sets `spans` if it knows the count."""
    measurements: Measurements = {}
    initial_spans, initial_bytes = system.count_spans(), system.get_database_bytes()
    initial_cpu, start_time = system.get_cpu_seconds(), time.monotonic()
    yield measurements
    # The end time is the start of the first query that sees every row.
    while True:
        end_time, cpu_used = time.monotonic(), system.get_cpu_seconds() - initial_cpu
        stored_count = system.count_spans() - initial_spans
        if stored_count >= measurements.get("spans", 0):
            break
        assert end_time - start_time < 900, (
            f"{system.name} stored {stored_count} of {measurements['spans']} spans"
        )
        time.sleep(0.25)
    assert stored_count == measurements.setdefault("spans", stored_count), (
        f"{system.name} stored {stored_count} spans"
    )
    measurements["seconds"] = end_time - start_time
    measurements["spans_per_second"] = stored_count / measurements["seconds"]
    measurements["cpu_microseconds_per_span"] = cpu_used / stored_count * 1e6
    measurements["disk_bytes_per_span"] = (
        system.get_database_bytes() - initial_bytes
    ) / stored_count


def post_load(
    system: BenchmarkSystem,
    load: list[ExportBatch],
    path="/v1/traces",
    seconds=600.0,
    **headers: str,
):
    headers = system.headers | {name.replace("_", "-"): value for name, value in headers.items()}
    send_result = otlp_load.send_batches(
        system.url + path, load, CONNECTION_COUNT, headers, seconds
    )
    assert send_result["spans_sent"] == send_result["spans_acknowledged"], send_result
    assert send_result["responses"].keys() <= {"200", "503"}, send_result
    return send_result


def measure_http_ingest(
    system: BenchmarkSystem, load: list[ExportBatch], seconds=600.0, **headers: str
) -> Measurements:
    with measure_storage(system) as measurements:
        send_result = post_load(system, load, seconds=seconds, **headers)
        measurements["spans"] = send_result["spans_acknowledged"]
    return measurements | {name: send_result[name] for name in ("ack_p50_ms", "ack_p99_ms")}


def measure_grpc_ingest(system: Sluiceway, load: list[ExportBatch]) -> Measurements:
    def send_batch(batch: ExportBatch) -> float:
        start_time = time.monotonic()
        export(batch.body, metadata=list(system.headers.items()))
        return (time.monotonic() - start_time) * 1000

    with grpc.insecure_channel(system.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        export(b"", metadata=list(system.headers.items()))
        with measure_storage(system) as measurements, ThreadPoolExecutor(CONNECTION_COUNT) as pool:
            ack_times_ms = sorted(pool.map(send_batch, load))
            measurements["spans"] = sum(batch.spans for batch in load)
    return measurements | {
        f"ack_p{percentile}_ms": ack_times_ms[len(ack_times_ms) * percentile // 100]
        for percentile in (50, 99)
    }


def measure_read_ms(read: Callable, min_count: int, seconds=3.0, max_samples=200) -> float:
    """Return the median warm latency. `read` returns a response and a result-counting function."""
    response, count_results = read()
    assert response.is_success, response.text[:500]
    assert count_results(response.json()) >= min_count, response.text[:500]
    durations: list[float] = []
    while len(durations) < 3 or (sum(durations) < seconds and len(durations) < max_samples):
        start_time = time.perf_counter()
        read()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations) * 1000
