"""Simulate the audit on public datasets, whose human labels give the true pass rate.

Run: python -m benchmarks.audit_labelled FOLDER

FOLDER is the dataset directory. Each dataset's rows are repeated to about 4,000 verdicts, of which
the audit's sampler selects 5%. The local judge runs only on each dataset's held-out split.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.audit_simulation import (
    SimulationResult,
    VerdictPopulation,
    print_results,
    simulate_audits,
)
from benchmarks.judge import datasets
from evals.core.preconditions import score_requests
from evals.core.types import Metric
from evals.judges.local.judge import LocalJudge

VERDICT_COUNT, SAMPLING_RATE, REPEATS = 4000, 0.05, 2000

LabelledScores = list[tuple[float, bool]]


def load_recorded_verdicts(data_directory: Path) -> Iterator[tuple[str, LabelledScores]]:
    def load_rows(name: str) -> list[datasets.LabelledRow]:
        return [
            *map(json.loads, (data_directory / f"{name}.jsonl").read_text("utf-8").splitlines())
        ]

    for judge in ("gpt-4", "bem"):
        recorded_rows = [row for row in load_rows("nq301") if row["recorded"][judge] is not None]
        yield (
            f"nq301, {judge}",
            [(float(row["recorded"][judge]), row["correct"]) for row in recorded_rows],
        )
    for judge in ("GPT-4", "ChatGPT"):
        choices = [
            (row["recorded"][judge]["a_first"], row["better"]) for row in load_rows("llmbar")
        ]
        yield (
            f"llmbar, {judge}",
            [(float(choice == "a"), better == "a") for choice, better in choices if choice],
        )


def compute_local_verdicts(data_directory: Path) -> Iterator[tuple[str, LabelledScores]]:
    metrics = dict.fromkeys(datasets.CORRECTNESS_SETS, (Metric.CORRECTNESS, "correct"))
    metrics |= dict.fromkeys(datasets.FAITHFULNESS_SETS, (Metric.FAITHFULNESS, "faithful"))
    for name, (metric, label) in metrics.items():
        rows = datasets.load_rows(data_directory, name, datasets.REPORT)
        raw_scores = score_requests(
            LocalJudge(), [(metric, datasets.build_judge_input(row)) for row in rows]
        )
        pairs = zip(raw_scores, rows, strict=True)
        yield (
            f"{name}, local",
            [
                (raw_score.value, row[label])
                for raw_score, row in pairs
                if raw_score.value is not None
            ],
        )


def simulate_datasets(data_directory: Path) -> Iterator[tuple[str, SimulationResult]]:
    for source in (load_recorded_verdicts, compute_local_verdicts):
        for title, labelled_scores in source(data_directory):
            rng = np.random.default_rng(2027)
            scores, truth = rng.permutation(
                labelled_scores * round(VERDICT_COUNT / len(labelled_scores))
            ).T
            population = VerdictPopulation.from_scores(
                scores.tolist(), (truth == 1).tolist(), 0.5, SAMPLING_RATE
            )
            yield f"{title}, k {population.kappa:.2f}", simulate_audits(population, rng, REPEATS)


if __name__ == "__main__":
    print_results(simulate_datasets(Path(sys.argv[1])))
