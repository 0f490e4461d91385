"""Compares the CPU time of the SDK's decorators with a bare span that has the same attributes.

Run: python -m benchmarks.sdk_overhead

The bare span's attributes are precomputed, unless its row says otherwise. Nothing is exported.
"""

import json
import time
import timeit
from collections.abc import Callable
from statistics import median

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

import sluiceway_sdk as sluiceway
from sluiceway_sdk.export import get_or_create_provider

CALLS_PER_ROUND = 1000
ROUND_COUNT = 21
PASSAGE = "You can return unused items within 30 days of delivery for a full refund. " * 6
ORDER = {"order_id": "T-1017", "item": "Ridge boots", "total_usd": 149, "status": "delivered"}


class LastSpanProcessor(SpanProcessor):
    span: ReadableSpan

    def on_end(self, span: ReadableSpan) -> None:
        self.span = span


def compare_overhead(
    name: str,
    decorate: Callable[..., Callable[[str], object]],
    result: object,
    bare_span_encodes: bool = False,
) -> None:
    def get_result(query: str) -> object:
        return result

    decorated, tracer = decorate(get_result), trace.get_tracer("bare")
    decorated("Can I still return order T-1017?")
    attributes = dict(last_span_processor.span.attributes or {})

    def call_with_bare_span(query: str) -> object:
        if bare_span_encodes:
            attributes["output.value"] = json.dumps(result)
        with tracer.start_as_current_span("work", attributes=attributes):
            return get_result(query)

    def measure_microseconds(function: Callable[[str], object]) -> float:
        timer = timeit.Timer(lambda: function("Can I return it?"), timer=time.process_time)
        return timer.timeit(CALLS_PER_ROUND) / CALLS_PER_ROUND * 1e6

    rounds = [
        (measure_microseconds(call_with_bare_span), measure_microseconds(decorated))
        for _ in range(ROUND_COUNT)
    ]
    bare_time, decorated_time = map(median, zip(*rounds, strict=True))
    print(
        f"| {name} | {bare_time:.1f} µs | {decorated_time:.1f} µs "
        f"| {decorated_time / bare_time:.2f} |"
    )


if __name__ == "__main__":
    last_span_processor = LastSpanProcessor()
    get_or_create_provider().add_span_processor(last_span_processor)
    documents = [{"id": f"article-{n}", "text": PASSAGE, "score": 0.5} for n in range(50)]
    print("| Decorator | Bare span | Decorated | Ratio |\n| --- | --- | --- | --- |")
    compare_overhead("`@agent`, a short answer", sluiceway.agent, PASSAGE)
    compare_overhead("`@tool`, one record", sluiceway.tool, ORDER)
    compare_overhead("`@tool`, 100 records", sluiceway.tool, [ORDER] * 100)
    compare_overhead("`@tool`, 1,000 records", sluiceway.tool, [ORDER] * 1000)
    compare_overhead(
        "100 records, the bare span calling `json.dumps`", sluiceway.tool, [ORDER] * 100, True
    )
    compare_overhead("`@retriever`, 5 passages", sluiceway.retriever, documents[:5])
    compare_overhead("`@retriever`, 50 passages", sluiceway.retriever, documents)
