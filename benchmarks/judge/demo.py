"""Diagnose the demo's traces, whose faults are known: python -m benchmarks.judge.demo."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from evals.core.diagnosis import diagnose_failure
from evals.core.preconditions import score_metrics
from evals.core.types import JudgeInput, build_judge_input
from evals.judges.local.judge import LocalJudge
from sluiceway.demo.faults import Fault
from sluiceway.demo.traffic import simulate
from traces.trace_view import normalize_trace


def generate_judge_inputs() -> Iterator[tuple[Fault, JudgeInput]]:
    for trace in simulate(datetime.now(UTC)):
        view = normalize_trace(
            (span, resource_spans.resource, scope_spans.scope)
            for resource_spans in encode_spans(trace.spans).resource_spans
            for scope_spans in resource_spans.scope_spans
            for span in scope_spans.spans
        )
        yield trace.fault, build_judge_input(view)


def main() -> None:
    counts: dict[tuple[str, bool], Counter[str]] = {}
    for fault, judge_input in generate_judge_inputs():
        [outcomes] = score_metrics(LocalJudge(), [judge_input])
        key = (fault.diagnosis, judge_input.reference is not None)
        counts.setdefault(key, Counter())[
            diagnose_failure(judge_input, outcomes).diagnosis.value
        ] += 1
    for (injected, has_reference), diagnosis_counts in sorted(counts.items()):
        print(
            f"{injected:16} {'with' if has_reference else 'without':7} reference: "
            f"{dict(diagnosis_counts)}"
        )


if __name__ == "__main__":
    main()
