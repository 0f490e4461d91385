"""The router on real logprobs: two small models on llama.cpp answer questions about a passage.

Run: python -m benchmarks.guard_router FOUR_CELL_JSONL [QUESTIONS]

An answer is correct if it contains the reference. Each model answers each question once, and the
router is then run on those streams at several thresholds.
"""

import json
import sys
from pathlib import Path
from typing import Any

import httpx2
from sklearn.metrics import roc_auc_score

from sluiceway_sdk.guards import RouteFailed, Router
from tests.llama_server import run_llama_server

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")
THRESHOLDS = (0.6, 0.7, 0.8)

Chunks = list[dict[str, Any]]


def read_questions(path: Path) -> list[tuple[str, str]]:
    """Return (prompt, reference) pairs for the rows whose passages were not altered."""
    questions = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if row["lang"] == "en" and row["cause"] in ("healthy", "off_topic", "hallucination"):
            passages = [text for text in row["contexts"] if row["reference"] in text]
            if passages:
                prompt = f"{passages[0]}\n\nAnswer in one short sentence: {row['question']}"
                questions.append((prompt, row["reference"].casefold()))
    return questions


def request_completion(url: str, prompt: str) -> Chunks:
    options = {"temperature": 0, "max_tokens": 80, "logprobs": True, "top_logprobs": 1}
    body = {"messages": [{"role": "user", "content": prompt}], "stream": True, **options}
    response = httpx2.post(f"{url}/chat/completions", json=body, timeout=900, trust_env=False)
    lines = response.raise_for_status().text.splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def join_chunk_text(chunks: Chunks) -> str:
    return "".join(
        choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"]
    )


def report_model(model: str, streams: list[Chunks], references: list[str]) -> None:
    is_correct, confidences = [], []
    for chunks, reference in zip(streams, references, strict=True):
        is_correct.append(reference in join_chunk_text(chunks).casefold())
        try:
            confidences.append(Router([model], 0).run({model: chunks}.get).confidence)
        except RouteFailed:
            confidences.append(0)
    print(
        f"{model} alone: {sum(is_correct)} of {len(is_correct)} right, "
        f"{confidences.count(0)} cut off or "
        f"looping; AUC of confidence {roc_auc_score(is_correct, confidences):.2f}"
    )


def report_router(
    threshold: float, replies: dict[str, list[Chunks]], references: list[str]
) -> None:
    correct_count = wrong_count = error_count = escalation_count = 0
    for index, reference in enumerate(references):
        streams = {model: replies[model][index] for model in MODELS}
        try:
            routed = Router(MODELS, threshold).run(streams.get)
        except RouteFailed:
            error_count, escalation_count = error_count + 1, escalation_count + 1
            continue
        escalation_count += routed.model != MODELS[0]
        correct_count += reference in routed.text.casefold()
        wrong_count += reference not in routed.text.casefold()
    print(
        f"| Router at {threshold} | {correct_count} | {wrong_count} "
        f"| {error_count} | {escalation_count} |"
    )


if __name__ == "__main__":
    questions = read_questions(Path(sys.argv[1]))[: int(sys.argv[2]) if len(sys.argv) > 2 else None]
    expected = [reference for _, reference in questions]
    recorded = {}
    for name in MODELS:
        with run_llama_server(model=name) as base_url:
            recorded[name] = [request_completion(base_url, prompt) for prompt, _ in questions]
        report_model(name, recorded[name], expected)
    print("| Set-up | Right | Wrong | Raised | Calls of the larger model |")
    print("| --- | --- | --- | --- | --- |")
    for threshold in THRESHOLDS:
        report_router(threshold, recorded, expected)
