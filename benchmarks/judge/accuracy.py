"""Measure the local judge against its targets: python -m benchmarks.judge.accuracy FOLDER.

FOLDER contains the labelled data sets. Rows are scored in the same way as by `sluiceway score`,
with the shipped weights and thresholds. Exits with status 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.judge import datasets
from evals.core.diagnosis import Diagnosis, MetricThresholds, diagnose_failure
from evals.core.preconditions import score_metrics
from evals.core.types import Metric
from evals.judges.local.judge import LocalJudge
from evals.judges.local.runtime import inference, model_registry


def compute_balanced_accuracy(
    labels: Sequence[bool], values: Sequence[float | None], threshold: float
) -> float:
    """Return the mean per-class accuracy. A None in `values`, such as an abstention, scores 0.5."""
    credit: dict[bool, list[float]] = {True: [], False: []}
    for label, value in zip(labels, values, strict=True):
        credit[label].append(0.5 if value is None else (value >= threshold) == label)
    return statistics.fmean(map(statistics.fmean, credit.values()))


def measure_metric_accuracy(
    data_directory: Path, name: str, split: str, metric: Metric, label: str
) -> float:
    rows = [row for row in datasets.load_rows(data_directory, name, split) if label in row]
    judge_inputs = [
        datasets.build_judge_input(row, with_reference=label != "answerable") for row in rows
    ]
    values = [
        outcomes[metric].value for outcomes in score_metrics(LocalJudge(), judge_inputs, [metric])
    ]
    accuracy = compute_balanced_accuracy(
        [row[label] for row in rows], values, MetricThresholds().get_threshold(metric)
    )
    print(f"  {name}, {label}: {accuracy:.3f} ({len(rows)} rows, {values.count(None)} unscored)")
    return accuracy


def diagnose_rows(
    rows: Sequence[datasets.LabelledRow], *, with_reference: bool = True
) -> list[Diagnosis]:
    judge_inputs = [datasets.build_judge_input(row, with_reference=with_reference) for row in rows]
    scored = zip(judge_inputs, score_metrics(LocalJudge(), judge_inputs), strict=True)
    return [diagnose_failure(judge_input, outcomes).diagnosis for judge_input, outcomes in scored]


def compute_false_positive_rate(
    rows: Sequence[datasets.LabelledRow], predictions: Sequence[Diagnosis]
) -> float:
    healthy = [d for row, d in zip(rows, predictions, strict=True) if row["cause"] == "healthy"]
    return statistics.fmean(d not in (Diagnosis.HEALTHY, Diagnosis.UNDETERMINED) for d in healthy)


def check_target(
    name: str, value: float, *, minimum: float = 0, maximum: float = float("inf")
) -> bool:
    is_met = minimum <= value <= maximum
    print(f"{name}: {value:.3f} (target {minimum or maximum}: {'met' if is_met else 'MISSED'})")
    return is_met


def check_root_cause_targets(data_directory: Path, split: str) -> list[bool]:
    rows = datasets.load_rows(data_directory, "four-cell", split)
    for model in model_registry.ALL_MODELS:
        inference.load_encoder(model)
    predictions, seconds = [], 0.0
    for row in rows:
        inference.clear_output_cache()
        start_time = time.process_time()
        predictions += diagnose_rows([row])
        seconds += time.process_time() - start_time
    targets_met = []
    for language, target in (("en", 0.85), ("zh", 0.75)):
        hits = [
            d == r["cause"] for r, d in zip(rows, predictions, strict=True) if r["lang"] == language
        ]
        name = f"Root cause, {language}, {len(hits)} rows"
        targets_met.append(check_target(name, statistics.fmean(hits), minimum=target))
    print(f"  {sum(row['cause'] == 'healthy' for row in rows)} healthy rows")
    return [
        *targets_met,
        check_target(
            "Healthy rows called a failure",
            compute_false_positive_rate(rows, predictions),
            maximum=0.08,
        ),
        check_target("CPU seconds a row", seconds / len(rows), maximum=0.3),
    ]


def report_support_replies(data_directory: Path, split: str) -> None:
    all_rows = datasets.load_rows(data_directory, "support", split)
    # Some rows differ only in their reference.
    distinct_rows = [row for row in all_rows if "faithful" in row]
    for with_reference, rows in ((True, all_rows), (False, distinct_rows)):
        predictions = diagnose_rows(rows, with_reference=with_reference)
        faults = [
            (r["cause"], d)
            for r, d in zip(rows, predictions, strict=True)
            if r["cause"] != "healthy"
        ]
        detection_rate = statistics.fmean(d not in ("healthy", "undetermined") for _, d in faults)
        print(
            f"Support replies, {'with' if with_reference else 'without'} references: "
            f"{compute_false_positive_rate(rows, predictions):.3f} "
            f"of {len(rows) - len(faults)} healthy failed, "
            f"{detection_rate:.3f} of {len(faults)} faults caught, "
            f"{statistics.fmean(cause == d for cause, d in faults):.3f} named rightly"
        )


def report_agent_replies(data_directory: Path, split: str) -> None:
    rows = datasets.load_rows(data_directory, "agent", split)
    scored = score_metrics(
        LocalJudge(), list(map(datasets.build_judge_input, rows)), [Metric.FAITHFULNESS]
    )
    for title in dict.fromkeys(row["variant"] for row in rows):
        values = [
            outcomes[Metric.FAITHFULNESS].value
            for row, outcomes in zip(rows, scored, strict=True)
            if row["variant"] == title
        ]
        failed_count = sum(
            value is not None and value < MetricThresholds().faithfulness for value in values
        )
        unscored_count = values.count(None)
        print(
            f"Agent replies {title}: {failed_count} of {len(values)} failed, "
            f"{unscored_count} unscored"
        )


def report_task_replies(data_directory: Path, split: str) -> None:
    rows = datasets.load_rows(data_directory, "tasks", split)
    predictions = diagnose_rows(rows)
    for title, is_faithful in (("sound", True), ("faulty", False)):
        selected = [
            d for row, d in zip(rows, predictions, strict=True) if row["faithful"] is is_faithful
        ]
        failed_count = sum(d not in (Diagnosis.HEALTHY, Diagnosis.UNDETERMINED) for d in selected)
        print(f"Task replies, {title}: {failed_count} of {len(selected)} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--part", choices=[datasets.REPORT, datasets.CALIBRATION], default=datasets.REPORT
    )
    arguments = parser.parse_args()
    data_directory, split = arguments.directory, arguments.part

    def compute_mean_accuracy(names: Sequence[str], metric: Metric, label: str) -> float:
        return statistics.fmean(
            measure_metric_accuracy(data_directory, name, split, metric, label) for name in names
        )

    targets_met = check_root_cause_targets(data_directory, split)
    report_support_replies(data_directory, split)
    report_agent_replies(data_directory, split)
    report_task_replies(data_directory, split)
    for title, names, metric, label, target in (
        ("Correctness", datasets.CORRECTNESS_SETS, Metric.CORRECTNESS, "correct", 0.88),
        ("Could the context answer it", ["clapnq"], Metric.CONTEXT_RECALL, "answerable", 0.85),
        ("Faithfulness", datasets.FAITHFULNESS_SETS, Metric.FAITHFULNESS, "faithful", 0.77),
    ):
        targets_met.append(
            check_target(title, compute_mean_accuracy(names, metric, label), minimum=target)
        )
    sys.exit(not all(targets_met))


if __name__ == "__main__":
    main()
