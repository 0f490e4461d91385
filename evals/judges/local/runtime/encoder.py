"""Run a text encoder on the CPU, in batches of similar length."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import onnxruntime
from safetensors import safe_open
from tokenizers import Encoding, Tokenizer, Truncation

from evals.judges.local.runtime.onnx_graph import (
    FloatArray,
    apply_layer_norm,
    build_distance_inputs,
    build_encoder,
)

EncoderInput = str | tuple[str, str]

MAX_TOKENS = 512
_TOKENS_PER_BATCH = 384
_MAX_PADDING_RATIO = 1.1


class EncoderOutput(NamedTuple):
    """Hidden states by layer and token. `second_segment` selects the second text of a pair."""

    layers: FloatArray
    second_segment: slice


class Encoder:
    def __init__(self, model_directory: Path, inner_layers: Sequence[int] = ()) -> None:
        self.config = json.loads((model_directory / "config.json").read_text())
        self._tensors = cast(
            Any, safe_open(model_directory / "model.safetensors", "np")
        )  # untyped methods
        names = self._tensors.keys()
        self._tensor_names = {
            name.removeprefix("deberta.").removeprefix("bert."): name for name in names
        }
        self._word_embeddings = self._tensors.get_slice(
            self._tensor_names["embeddings.word_embeddings.weight"]
        )
        # Cached, because the weights outside the ONNX graph are needed for every text.
        self.load_weight = cache(self._read_tensor)
        self._tokenizer = Tokenizer.from_file(model_directory / "tokenizer.json").compile()
        options = onnxruntime.SessionOptions()
        # Judging scales by worker processes; more threads would compete with the web server.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            build_encoder(self.config, self._read_tensor, inner_layers),
            options,
            providers=["CPUExecutionProvider"],
            # The fused operator is several times slower than the separate operators.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        # The session keeps a second copy of the weights, in case its provider is changed.
        self._session._model_bytes = None

    def _read_tensor(self, name: str) -> FloatArray:
        return np.asarray(self._tensors.get_tensor(self._tensor_names[name]), np.float32)

    def apply_dense(self, x: FloatArray, name: str) -> FloatArray:
        # Not `@`: BLAS would start a thread on every core for this small product.
        product: FloatArray = np.einsum("...i,oi->...o", x, self.load_weight(f"{name}.weight"))
        return product + self.load_weight(f"{name}.bias")

    def encode(self, texts: Sequence[EncoderInput]) -> Iterator[tuple[int, EncoderOutput]]:
        """Yield each text's index and hidden states, shortest first."""
        encodings = [
            # Tokenize a literal "[SEP]" in the input as ordinary text, not as the separator.
            self._tokenizer.encode(
                text, encode_special_tokens=True, padding=None, truncation=Truncation(MAX_TOKENS)
            )
            for text in texts
        ]
        for batch in _batch_by_length([len(encoding) for encoding in encodings]):
            states = self._run_batch([encodings[index] for index in batch])
            for index, layers in zip(batch, states, strict=True):
                length, second_length = len(encodings[index]), sum(encodings[index].type_ids)
                yield (
                    index,
                    EncoderOutput(layers[:, :length], slice(length - second_length, length - 1)),
                )

    def _run_batch(self, encodings: Sequence[Encoding]) -> FloatArray:
        shape = (len(encodings), max(map(len, encodings)))
        embedded = np.zeros((*shape, self.config["hidden_size"]), np.float32)
        mask = np.zeros(shape, np.int32)
        for row, encoding in enumerate(encodings):
            embedded[row, : len(encoding)] = self._embed_tokens(encoding)
            mask[row, : len(encoding)] = 1
        inputs = {"embedded": embedded, "mask": mask}
        if self.config.get("relative_attention"):
            inputs |= build_distance_inputs(self.config, *shape)
        return np.stack(self._session.run(None, inputs), axis=1)

    def _embed_tokens(self, encoding: Encoding) -> FloatArray:
        x = np.concatenate(
            [self._word_embeddings[id_ : id_ + 1] for id_ in encoding.ids], dtype=np.float32
        )
        if not self.config.get("relative_attention"):
            x += self.load_weight("embeddings.position_embeddings.weight")[: len(x)]
            x += self.load_weight("embeddings.token_type_embeddings.weight")[encoding.type_ids]
        return apply_layer_norm(x, self.load_weight, "embeddings", self.config)


def _batch_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        is_full = lengths[index] * (len(batch) + 1) > _TOKENS_PER_BATCH
        if batch and (is_full or lengths[index] > lengths[batch[0]] * _MAX_PADDING_RATIO):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
