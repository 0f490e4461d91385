import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer

from evals.judges.local.runtime import inference, model_registry
from evals.judges.local.runtime.onnx_graph import build_distance_inputs


def run_reference_bert(model_directory, text):
    """Return the embedding of `text` from an unquantized BERT forward pass."""
    weights, config = (
        load_file(model_directory / "model.safetensors"),
        json.loads((model_directory / "config.json").read_text()),
    )
    ids = (
        Tokenizer.from_file(model_directory / "tokenizer.json")
        .compile()
        .encode(text, padding=None)
        .ids
    )

    def apply_dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_layer_norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids]
    x += weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = apply_layer_norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        shape = (len(ids), config["num_attention_heads"], -1)
        parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        query, key, value = (apply_dense(x, part).reshape(shape) for part in parts)
        attention = softmax(np.einsum("ihd,jhd->hij", query, key) / query.shape[-1] ** 0.5, -1)
        attended = np.einsum("hij,jhd->ihd", attention, value).reshape(x.shape)
        x = apply_layer_norm(
            x + apply_dense(attended, f"{layer}.attention.output.dense"),
            f"{layer}.attention.output",
        )
        intermediate = apply_dense(x, f"{layer}.intermediate.dense")
        intermediate *= (1 + erf(intermediate / 2**0.5)) / 2
        x = apply_layer_norm(
            x + apply_dense(intermediate, f"{layer}.output.dense"), f"{layer}.output"
        )
    return x.mean(axis=0) / np.linalg.norm(x.mean(axis=0))


def test_int8_graph_matches_float_model():
    text = "Parcels leave the warehouse within two working days."
    expected = run_reference_bert(model_registry.locate_model(model_registry.EMBEDDING), text)
    assert inference.embed_texts([text])[0] @ expected == pytest.approx(1, abs=0.01)


def test_distance_inputs_are_exact_nearby_and_bucketed_far_away():
    config = {"position_buckets": 256, "max_position_embeddings": 512, "num_attention_heads": 1}
    inputs = build_distance_inputs(config, batch_size=1, token_count=512)
    distances_from_first = inputs["distances"][0, 0, :, 0] + inputs["nearest"] - 256
    assert list(distances_from_first[:129]) == list(range(129))
    assert distances_from_first[-1] == 255
    assert set(np.diff(distances_from_first)) == {0, 1}
