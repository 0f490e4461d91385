import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from evals.core.datasets import parse_examples
from evals.judges.local.runtime import model_registry
from sluiceway_sdk.cli import main

ROW = {
    "id": "a",
    "question": "Where is the shop?",
    "contexts": ["The shop is in Lyon.", "It opened in 1990."],
    "answer": "The shop is in Paris.",
    "reference": "Lyon",
}
CSV_ROW_TEMPLATE = "a,Where is the shop?,{},The shop is in Paris.,Lyon\n"


def run_score(text, *options):
    return CliRunner().invoke(main, ["score", "-", *options], input=text)


def run_score_in_subprocess(**environment):
    command = [sys.executable, "-m", "sluiceway_sdk", "score", "-"]
    excluded_variables = (
        model_registry.MODEL_DIRECTORY_VARIABLE,
        "ORT_DISABLE_TELEMETRY",
        "XDG_CACHE_HOME",
    )
    inherited = {
        name: value for name, value in os.environ.items() if name not in excluded_variables
    }
    return subprocess.run(
        command, input=json.dumps(ROW), env=inherited | environment, capture_output=True, text=True
    )


def test_score_prints_one_line_per_row():
    result = run_score(
        f"{json.dumps(ROW | {'cause': 'healthy'})}\n" + '{"answer": "It is in Lyon."}'
    )
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["diagnosis"]) == ("a", "hallucination")
    assert first["failed"] == ["faithfulness", "correctness"]
    assert first["faithfulness"] < 0.5 < first["context_recall"]
    assert (second["id"], second["faithfulness"], second["diagnosis"]) == (2, None, "undetermined")


def test_score_accepts_explain_and_threshold_options():
    row = json.dumps(ROW | {"reference": None})
    line = json.loads(run_score(row, "--explain", "--threshold", "faithfulness", "0").stdout)
    assert (line["diagnosis"], line["estimated"]) == ("healthy", ["context_recall"])
    assert line["cells"]["faithfulness"]["evidence"][0]["source"] == "passage 1"


@pytest.mark.parametrize(
    "text",
    [
        "id,question,contexts,answer,reference\n"
        + CSV_ROW_TEMPLATE.format('"[""The shop is in Lyon."", ""It opened in 1990.""]"'),
        "\ufeffID,user_input,retrieved_contexts,response,ground_truth\n"
        + CSV_ROW_TEMPLATE.format("\"['The shop is in Lyon.', 'It opened in 1990.']\""),
        "id,question,contexts,answer,ground_truths\n"
        + CSV_ROW_TEMPLATE.format("\"['The shop is in Lyon.'\n 'It opened in 1990.']\"")[:-5]
        + "['Lyon']",
    ],
)
def test_csv_and_ragas_columns_parse_like_json_lines(text):
    assert parse_examples(text.encode()) == parse_examples(json.dumps(ROW).encode())


def test_zero_nan_surrogate_and_object_values_are_parsed():
    row = '{"id": 0, "answer": "a\\ud83d", "reference": 0, "question": NaN, "contexts": [{"n": 1}]}'
    [example] = parse_examples(row.encode())
    judge_input = example.judge_input
    assert (example.id, judge_input.answer, judge_input.reference) == (0, "a?", "0")
    assert (judge_input.question, judge_input.contexts[0].text) == (None, '{"n": 1}')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("question,reply\nWhy?,Because.", "no column 'answer'"),
        ('{"text": "hello"}', "No row has an 'answer'"),
        (json.dumps(ROW) + '\n{"answer": ["a"]}', "Line 2: 'answer' must be text"),
        ('answer,contexts\nYes,"[\'cut off"', "Line 2: 'contexts' starts like a list"),
    ],
)
def test_invalid_file_is_rejected_before_any_output(text, message):
    result = run_score(text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


class ForbiddenHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)


@pytest.fixture
def unavailable_hub(tmp_path):
    with HTTPServer(("127.0.0.1", 0), ForbiddenHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(tmp_path / "cache")}
        server.shutdown()


def test_failed_download_prints_one_error_line(unavailable_hub):
    result = run_score_in_subprocess(**unavailable_hub)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert line.startswith("Error: Could not download the judge model")
    assert "SLUICEWAY_MODELS" in line


def test_cached_models_load_without_hub(unavailable_hub):
    model_registry.fetch_english_models()
    result = run_score_in_subprocess(HF_ENDPOINT=unavailable_hub["HF_ENDPOINT"])
    assert (json.loads(result.stdout)["diagnosis"], result.stderr) == ("hallucination", "")


def test_models_directory_loads_without_hub(unavailable_hub, tmp_path):
    models_directory = tmp_path / "models"
    empty = run_score_in_subprocess(**unavailable_hub, SLUICEWAY_MODELS=str(models_directory))
    assert "config.json is missing" in empty.stderr
    for model in model_registry.ENGLISH_MODELS:
        (models_directory / model.repository).parent.mkdir(parents=True, exist_ok=True)
        (models_directory / model.repository).symlink_to(model_registry.locate_model(model))
    home = tmp_path / "home"
    home.mkdir()
    result = run_score_in_subprocess(
        **unavailable_hub, SLUICEWAY_MODELS=str(models_directory), HOME=str(home)
    )
    assert json.loads(result.stdout)["diagnosis"] == "hallucination"
    # With its telemetry on, ONNX Runtime would keep a device id and a queue of events here.
    assert list(home.rglob("*")) == []
