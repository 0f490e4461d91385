"""Run the position probe on LLMBar's pairs, with its recorded verdicts and with a real model.

Run: python -m benchmarks.bias_lab FOLDER [PAIRS]

The real model is SmolLM2-135M-Instruct on llama.cpp, probed through `sluiceway bias`.
"""

import json
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from evals.bias import probes
from evals.bias.ranking import RankingTrial
from sluiceway_sdk.client import Client
from tests.instance import Instance
from tests.live_judging import use_scripted_judge
from tests.llama_server import run_llama_server

# Limits the duration of a single-core run to minutes.
MAX_PAIR_CHARACTERS = 500
RANKING_BY_WINNER = {"a": (0, 1), "b": (1, 0)}


def probe_recorded_verdicts(rows: list[dict]) -> None:
    for judge in rows[0]["recorded"]:
        recorded_choices = [row["recorded"][judge] for row in rows]
        rounds = [
            [
                RankingTrial(RANKING_BY_WINNER[first], RANKING_BY_WINNER[choices[f"{first}_first"]])
                for first in RANKING_BY_WINNER
            ]
            for choices in recorded_choices
            if all(choices.values())
        ]
        probe = probes.measure_position_bias("", "", rounds, "")
        effect_summaries = (
            f"{effect.name} {effect.value:.2f} ({effect.low:.2f} to {effect.high:.2f})"
            for effect in probe.effects
        )
        print(
            f"{judge}, {len(rounds)} pairs: {probe.finding}; {'; '.join(effect_summaries)}",
            flush=True,
        )


def probe_real_model(rows: list[dict], pair_count: int) -> None:
    short_rows = [
        row
        for row in rows
        if len(row["question"] + row["answer"] + row["answer_b"]) <= MAX_PAIR_CHARACTERS
    ]
    with (
        tempfile.TemporaryDirectory() as directory,
        run_llama_server() as url,
        Instance(Path(directory)) as server,
    ):
        file, key = Path(directory) / "pairs.jsonl", server.create_key("lab")
        file.write_text("\n".join(map(json.dumps, short_rows)))
        limits = {"concurrency": 1, "timeout_seconds": 300, "input_price": 0, "output_price": 0}
        judge = {"name": "smol"} | limits
        use_scripted_judge(
            server, Client(server.url, key), "lab", SimpleNamespace(url=url), **judge
        )
        options = ["--judge=smol", f"--size={pair_count}", "--probe=position", "--yes"]
        print(server.run("bias", file, *options, key=key))


if __name__ == "__main__":
    lines = (Path(sys.argv[1]) / "llmbar.jsonl").read_text("utf-8").splitlines()
    probe_recorded_verdicts([*map(json.loads, lines)])
    probe_real_model([*map(json.loads, lines)], int(sys.argv[2]) if len(sys.argv) > 2 else 10)
