"""The benchmark scenarios: those for every product, and those for Sluiceway only."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from benchmarks.ingest import loads
from benchmarks.ingest.measurements import (
    measure_grpc_ingest,
    measure_http_ingest,
    measure_read_ms,
    measure_storage,
    post_load,
)
from benchmarks.ingest.systems import BenchmarkSystem, PeerSystem, Sluiceway
from tests.instance import wait_until

SLICE_COUNT = 10
LARGE_TRACE_SPANS = 3000
SMALL_BATCH_SPANS = 10
PHOENIX_LOAD_DIVISOR = 20  # Phoenix takes minutes for a load that the others store in seconds


@dataclass(frozen=True)
class LoadPlan:
    traces: int  # per slice of the main load, which has `SLICE_COUNT` slices
    peer_seconds: float

    def get_slice(self, number: int):
        return loads.generate_load(self.traces, number)

    def get_variant(self, number: int, divisor=2, **options):
        return loads.generate_load(self.traces // divisor, 20 + number, **options)

    def get_small_batches(self):
        return self.get_variant(4, divisor=5, batch=SMALL_BATCH_SPANS)

    def generate_loads(self) -> None:
        for number in range(1, SLICE_COUNT + 5):
            self.get_slice(number)
        self.get_small_batches()

    def build_variants(self) -> dict[str, tuple[list, dict[str, str]]]:
        return {
            "GenAI dialect": (self.get_variant(1, dialect="genai"), {}),
            "JSON": (
                loads.reencode_load(self.get_variant(2), loads.convert_to_json),
                {"content_type": "application/json"},
            ),
            "gzip": (
                loads.reencode_load(self.get_variant(3), loads.compress_gzip),
                {"content_encoding": "gzip"},
            ),
            "gRPC": (self.get_variant(5), {}),
            "personal data masked": (self.get_variant(6), {}),
        }


def measure_peer(system: PeerSystem, plan: LoadPlan) -> dict:
    post_load(system, warm_up := loads.generate_load(20, 0, batch=50))
    wait_until(lambda: system.count_spans() == sum(batch.spans for batch in warm_up))
    large, small = plan.get_slice(1), plan.get_small_batches()
    if system.name == "Phoenix":
        large, small = (
            load[: max(1, len(load) // PHOENIX_LOAD_DIVISOR)] for load in (large, small)
        )
    ingest = measure_http_ingest(system, large, seconds=plan.peer_seconds)
    reads = _measure_reads(system, large[0].first_trace_id)
    return {
        "ingest": ingest | _measure_small_batches(system, small, plan.peer_seconds / 2),
        "reads": reads,
    }


def measure_sluiceway(system: Sluiceway, plan: LoadPlan) -> dict:
    with system.pause_judges():
        post_load(system, loads.generate_load(20, 0, batch=50))
        slices = [
            measure_http_ingest(system, plan.get_slice(number))
            for number in range(1, SLICE_COUNT + 1)
        ]
        trace_id = plan.get_slice(SLICE_COUNT // 2)[0].first_trace_id
        results = {
            "ingest": _combine_measurements(slices),
            "reads": _measure_reads(system, trace_id),
        }
        variants = {"first tenth": slices[0], "last tenth": slices[-1]}
        variants["after the main load"] = measure_http_ingest(
            system, plan.get_slice(SLICE_COUNT + 1)
        )
        results["ingest"] |= _measure_small_batches(system, plan.get_small_batches())
        variants |= _measure_variants(system, plan)
    count_scores = partial(system.query_scalar, "SELECT count(*) FROM evals_score")
    wait_until(count_scores, 300)
    time.sleep(5)
    initial_score_count = count_scores()
    judging = [
        measure_http_ingest(system, plan.get_slice(SLICE_COUNT + number)) for number in (2, 3)
    ]
    variants["while judges work"] = _combine_measurements(judging) | {
        "scores_meanwhile": count_scores() - initial_score_count
    }
    results["reads while judges work"] = _measure_common_reads(system, trace_id)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(post_load, system, plan.get_slice(SLICE_COUNT + 4))
        results["reads during ingest and judging"] = _measure_common_reads(
            system, trace_id, seconds=1
        )
        future.result()
    return results | {"variants": variants}


def _measure_variants(system: Sluiceway, plan: LoadPlan) -> dict:
    variants = plan.build_variants()
    grpc_load, _ = variants.pop("gRPC")
    masking_load, _ = variants.pop("personal data masked")
    results = {
        name: measure_http_ingest(system, load, **headers)
        for name, (load, headers) in variants.items()
    }
    results["gRPC"] = measure_grpc_ingest(system, grpc_load)
    captures = loads.build_capture_loads(max(1, plan.traces // 500))
    with measure_storage(system) as results["captures"]:
        for (path, content_type), load in captures.items():
            post_load(system, load, path, content_type=content_type)
    kinds = ["email", "phone", "card", "iban", "national_id", "ip_address"]
    system.http.put("/api/v1/masking", json={"kinds": kinds, "rules": []}).raise_for_status()
    results["personal data masked"] = measure_http_ingest(system, masking_load)
    system.http.put("/api/v1/masking", json={"kinds": [], "rules": []}).raise_for_status()
    return results


def _measure_small_batches(system: BenchmarkSystem, load: list, seconds=600.0) -> dict:
    measurements = measure_http_ingest(system, load, seconds=seconds)
    return {f"small_batches_{name}": value for name, value in measurements.items()}


def _combine_measurements(parts: list[dict]) -> dict:
    """Combine the measurements of `parts`. Acknowledgement times are the maximum over parts."""
    spans, seconds = (sum(part[name] for part in parts) for name in ("spans", "seconds"))
    mean_names = ("cpu_microseconds_per_span", "disk_bytes_per_span")
    return (
        {"spans": spans, "seconds": seconds, "spans_per_second": spans / seconds}
        | {name: sum(part[name] * part["spans"] for part in parts) / spans for name in mean_names}
        | {name: max(part[name] for part in parts) for name in ("ack_p50_ms", "ack_p99_ms")}
    )


def _measure_reads(system: BenchmarkSystem, trace_id: str) -> dict:
    large = loads.build_large_trace(LARGE_TRACE_SPANS)
    store_seconds = measure_http_ingest(system, large)["seconds"]
    system.database.execute("VACUUM ANALYZE")
    return _measure_common_reads(system, trace_id) | {
        "read_large_trace_ms": measure_read_ms(
            partial(system.fetch_trace, large[0].first_trace_id), LARGE_TRACE_SPANS
        ),
        "store_large_trace_ms": store_seconds * 1000,
        "spans_stored": system.count_spans(),
    }


def _measure_common_reads(system: BenchmarkSystem, trace_id: str, seconds=3.0) -> dict:
    return {
        "list_ms": measure_read_ms(system.list_newest, 50, seconds),
        "one_trace_ms": measure_read_ms(partial(system.fetch_trace, trace_id), 9, seconds),
        "rare_word_ms": measure_read_ms(system.search_rare_word, 1, seconds),
    }
