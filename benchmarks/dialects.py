"""Measure the CPU time per span to summarize a trace and to read all of it, for each dialect.

Run from the repository's root: python -m benchmarks.dialects
"""

import time
from collections import defaultdict

from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_capture
from traces.trace_view import normalize_trace

ROUNDS, REPEATS = 7, 50


def read_all_content(spans, logs):
    view = normalize_trace(spans, logs)
    return view.to_dict(), [(span.input_messages, span.output_messages) for span in view.spans]


def measure_microseconds_per_span(read, traces):
    best_seconds = float("inf")
    for _ in range(ROUNDS):
        start_time = time.process_time()
        for spans, logs in traces * REPEATS:
            read(spans, logs)
        best_seconds = min(best_seconds, time.process_time() - start_time)
    return best_seconds / REPEATS / sum(len(spans) for spans, _ in traces) * 1e6


def main():
    by_library = defaultdict(list)
    for directory in CAPTURE_DIRECTORIES:
        spans, logs = load_capture(directory)
        by_library[directory.name.rpartition("-")[0]] += [(spans[key], logs[key]) for key in spans]
    print(f"{'capture':30} {'summary, µs':>12} {'everything, µs':>15}")
    for library, traces in by_library.items():
        summary_time, full_time = (
            measure_microseconds_per_span(read, traces)
            for read in (normalize_trace, read_all_content)
        )
        print(f"{library:30} {summary_time:12.1f} {full_time:15.1f}")


if __name__ == "__main__":
    main()
