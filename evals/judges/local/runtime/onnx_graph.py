"""Build an int8 ONNX graph from the safetensors weights of a BERT or DeBERTa-v3 encoder.

Hugging Face serves these models for PyTorch only. Building the graph here avoids PyTorch, and
allows one quantization scale per token, so a score does not depend on the rest of its batch.
The graph starts after the embedding lookup, which `encoder` does on the memory-mapped table.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

FloatArray = NDArray[np.float32]
WeightLoader = Callable[[str], FloatArray]

_CONTRIB_DOMAIN = "com.microsoft"
# Seven bits: without VNNI instructions, x86 overflows when it sums products of 8-bit values.
_WEIGHT_RANGE = 63
_ACTIVATION_RANGE = 127
_BLOCK_SIZE = 64
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / _BLOCK_SIZE**0.5


class _GraphBuilder:
    def __init__(self, config: Mapping[str, Any], load_weight: WeightLoader) -> None:
        self.config = config
        self.load_weight = load_weight
        self.head_count: int = config["num_attention_heads"]
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        # Filled in place, since each `make_` helper would copy hundreds of megabytes.
        self.model = ModelProto(ir_version=9, opset_import=opsets, graph=GraphProto(name="encoder"))
        self.nodes, self.constants = self.model.graph.node, self.model.graph.initializer

    def add_node(
        self, op_type: str, *inputs: str, domain: str | None = None, **attributes: Any
    ) -> str:
        output = f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], domain=domain, **attributes))
        return output

    def add_constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add_int64_constant(self, *values: int) -> str:
        return self.add_constant(values, np.int64)

    def add_quantization(self, x: str) -> tuple[str, str]:
        """Add nodes that quantize `x`. Return the uint8 activations and the per-token scales."""
        peak = self.add_node("ReduceMax", self.add_node("Abs", x), axes=[-1])
        peak = self.add_node("Add", peak, self.add_constant(1e-6))
        scaled = self.add_node("Div", x, peak)
        scale, zero_point = (
            self.add_constant(1 / _ACTIVATION_RANGE),
            self.add_constant(128, np.uint8),
        )
        return self.add_node("QuantizeLinear", scaled, scale, zero_point), peak

    def add_rotated_matmul(self, x: str, name: str) -> str:
        """Add a quantized matrix product for inputs whose outliers would round the rest to zero.

        A Hadamard rotation of both inputs and weights spreads the outliers and keeps the product.
        """
        blocks = self.add_node("Reshape", x, self.add_int64_constant(-1, _BLOCK_SIZE))
        rotated = self.add_node("MatMul", blocks, self.add_constant(_ROTATION))
        matrix = self.load_weight(f"{name}.weight")
        matrix = (matrix.reshape(-1, _BLOCK_SIZE) @ _ROTATION).reshape(matrix.shape)
        return self.add_quantized_matmul(
            self.add_quantization(self.add_node("Reshape", rotated, self.add_node("Shape", x))),
            matrix,
        )

    def add_quantized_matmul(self, quantized: tuple[str, str], matrix: FloatArray) -> str:
        row_scales = np.maximum(np.abs(matrix).max(axis=1), 1e-9) / _WEIGHT_RANGE
        unscaled = self.add_node(
            "MatMulIntegerToFloat",
            quantized[0],
            self.add_constant(np.rint(matrix / row_scales[:, None]).astype(np.int8).T, np.int8),
            self.add_constant(1 / _ACTIVATION_RANGE),
            self.add_constant(row_scales),
            self.add_constant(128, np.uint8),
            domain=_CONTRIB_DOMAIN,
        )
        return self.add_node("Mul", unscaled, quantized[1])

    def add_bias_constant(self, name: str) -> str:
        return self.add_constant(self.load_weight(f"{name}.bias"))

    def add_output_block(self, x: str, residual: str, name: str) -> str:
        dense = self.add_node("Add", self.add_rotated_matmul(x, f"{name}.dense"), residual)
        return self.add_node(
            "LayerNormalization",
            self.add_node("Add", dense, self.add_bias_constant(f"{name}.dense")),
            self.add_constant(self.load_weight(f"{name}.LayerNorm.weight")),
            self.add_bias_constant(f"{name}.LayerNorm"),
            epsilon=self.config["layer_norm_eps"],
        )

    def add_layer(self, x: str, name: str) -> str:
        attended = self.add_attention(x, f"{name}.attention.self")
        x = self.add_output_block(attended, x, f"{name}.attention.output")
        intermediate = self.add_quantized_matmul(
            self.add_quantization(x), self.load_weight(f"{name}.intermediate.dense.weight")
        )
        intermediate = self.add_node(
            "BiasGelu",
            intermediate,
            self.add_bias_constant(f"{name}.intermediate.dense"),
            domain=_CONTRIB_DOMAIN,
        )
        return self.add_output_block(intermediate, x, f"{name}.output")

    def add_attention(self, x: str, name: str) -> str:
        is_relative = self.config.get("relative_attention", False)
        parts = [f"{name}.{part}{'_proj' * is_relative}" for part in ("query", "key", "value")]
        quantized = self.add_quantization(x)
        query, key, value = (
            self.add_node(
                "Add",
                self.add_quantized_matmul(quantized, self.load_weight(f"{part}.weight")),
                self.add_bias_constant(part),
            )
            for part in parts
        )
        scale = (self.config["hidden_size"] / self.head_count * (3 if is_relative else 1)) ** -0.5
        bias = ""
        if is_relative:
            to_position = self.add_position_scores(query, parts[1], scale, "distances")
            from_position = self.add_position_scores(key, parts[0], scale, "reverse_distances")
            from_position = self.add_node("Transpose", from_position, perm=[0, 1, 3, 2])
            bias = self.add_node("Add", to_position, from_position)
        inputs = (query, key, value, "", "mask", bias)
        return self.add_node(
            "MultiHeadAttention",
            *inputs,
            domain=_CONTRIB_DOMAIN,
            num_heads=self.head_count,
            scale=scale,
        )

    def add_position_scores(
        self, content: str, projection: str, scale: float, distances: str
    ) -> str:
        """Add DeBERTa's attention scores between token content and relative positions."""
        positions = apply_layer_norm(
            self.load_weight("encoder.rel_embeddings.weight"),
            self.load_weight,
            "encoder",
            self.config,
        )
        projected = positions @ self.load_weight(f"{projection}.weight").T
        projected = (projected + self.load_weight(f"{projection}.bias")) * scale
        table = self.add_constant(
            projected.reshape(len(positions), self.head_count, -1).transpose(1, 2, 0)
        )
        table_slice = self.add_node(
            "Slice", table, "nearest", "farthest", self.add_int64_constant(2)
        )
        by_head = self.add_node(
            "Reshape", content, self.add_int64_constant(0, 0, self.head_count, -1)
        )
        scores = self.add_node(
            "MatMul", self.add_node("Transpose", by_head, perm=[0, 2, 1, 3]), table_slice
        )
        return self.add_node("GatherElements", scores, distances, axis=3)


def apply_layer_norm(
    x: FloatArray, load_weight: WeightLoader, name: str, config: Mapping[str, Any]
) -> FloatArray:
    centered = x - x.mean(axis=-1, keepdims=True)
    std = np.sqrt((centered**2).mean(axis=-1, keepdims=True) + config["layer_norm_eps"])
    scaled: FloatArray = centered / std * load_weight(f"{name}.LayerNorm.weight")
    return scaled + load_weight(f"{name}.LayerNorm.bias")


def build_encoder(
    config: Mapping[str, Any], load_weight: WeightLoader, inner_layers: Sequence[int]
) -> bytes:
    """Return a serialized model from token embeddings to the inner and last layers' states."""
    graph = _GraphBuilder(config, load_weight)
    layers = ["embedded"]
    for layer_index in range(config["num_hidden_layers"]):
        layers.append(graph.add_layer(layers[-1], f"encoder.layer.{layer_index}"))
    make_value_info = helper.make_tensor_value_info
    state_shape = ["batch", "tokens", config["hidden_size"]]
    inputs = [
        make_value_info("embedded", TensorProto.FLOAT, state_shape),
        make_value_info("mask", TensorProto.INT32, ["batch", "tokens"]),
    ]
    if config.get("relative_attention"):
        pair_shape: list[str | int] = ["batch", graph.head_count, "tokens", "tokens"]
        inputs += [
            make_value_info(n, TensorProto.INT32, pair_shape)
            for n in ("distances", "reverse_distances")
        ]
        inputs += [make_value_info(n, TensorProto.INT64, [1]) for n in ("nearest", "farthest")]
    graph.model.graph.input.extend(inputs)
    graph.model.graph.output.extend(
        make_value_info(layers[layer_index], TensorProto.FLOAT, state_shape)
        for layer_index in (*inner_layers, -1)
    )
    serialized: bytes = graph.model.SerializeToString()
    return serialized


def build_distance_inputs(
    config: Mapping[str, Any], batch_size: int, token_count: int
) -> dict[str, NDArray[Any]]:
    """Map each token pair to a row of DeBERTa's position table: exact nearby, else logarithmic."""
    bucket_count = config["position_buckets"]
    max_exact_offset = bucket_count // 2
    offsets = np.arange(1 - token_count, token_count)
    log_ratio = np.log(np.maximum(np.abs(offsets), max_exact_offset) / max_exact_offset)
    log_buckets = np.ceil(
        log_ratio
        / np.log((config["max_position_embeddings"] - 1) / max_exact_offset)
        * (max_exact_offset - 1)
    )
    bucketed = np.where(
        np.abs(offsets) <= max_exact_offset,
        offsets,
        np.sign(offsets) * (log_buckets + max_exact_offset),
    )
    rows = np.clip(bucketed + bucket_count, 0, 2 * bucket_count - 1).astype(np.int32)
    token_indexes = np.arange(token_count)
    distances = (rows - rows[0])[token_indexes[:, None] - token_indexes + token_count - 1]
    shape = (batch_size, config["num_attention_heads"], token_count, token_count)
    return {
        "distances": np.ascontiguousarray(np.broadcast_to(distances, shape)),
        "reverse_distances": np.ascontiguousarray(np.broadcast_to(distances.T, shape)),
        "nearest": np.array([rows[0]], np.int64),
        "farthest": np.array([rows[-1] + 1], np.int64),
    }
