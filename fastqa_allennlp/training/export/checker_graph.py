"""Converting a `CheckerNetwork` to and from an int8 ONNX graph for one unpadded input, as a checker or a reranker.

The graph is built node by node. A traced one has three times the nodes, and differs between torch's versions.
"""

import math
from typing import Any

import numpy as np
import torch

from fastqa_allennlp.nn.checker import CheckerConfig, CheckerNetwork, migrate_weight_name
from fastqa_allennlp.nn.reranker import RerankerNetwork

_SCALE = ".scale"
_WORD_EMBEDDINGS = "word_embeddings.weight"
# Seven-bit weights cannot overflow the 16-bit sums of processors without VNNI.
_WEIGHT_LEVELS, _EMBEDDING_LEVELS = 63, 127


class _GraphBuilder:
    def __init__(self, network: CheckerNetwork, dither: bool) -> None:
        import onnx

        self.onnx, self.config = onnx, network.config
        self.weights = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
        self.rng = np.random.default_rng(0) if dither else None
        self.nodes: list[Any] = []
        self.initializers: dict[str, np.ndarray] = {}

    def add_node(self, operation: str, *inputs: str, outputs: int = 1, **attributes: Any) -> Any:
        names = [f"{len(self.nodes)}.{index}" for index in range(outputs)]
        self.nodes.append(self.onnx.helper.make_node(operation, inputs, names, **attributes))
        return names if outputs > 1 else names[0]

    def add_initializer(self, name: str, array: np.ndarray | None = None) -> str:
        self.initializers[name] = self.weights[name] if array is None else array
        return name

    def add_integers(self, *values: int) -> str:
        return self.add_initializer(str(values), np.array(values, np.int64))

    def quantize(self, name: str, levels: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the weight `name` as int8 within ±`levels`, and each row's scale."""
        scale = np.maximum(np.abs(self.weights[name]).max(axis=1), 1e-12) / levels
        steps = self.weights[name] / scale[:, None]
        if self.rng:
            steps += 0.999 * (self.rng.random(steps.shape, np.float32) - 0.5)
        return np.rint(steps).astype(np.int8), scale

    def add_linear(self, states: str, layer: str) -> str:
        rows, scale = self.quantize(name := f"{layer}.weight", _WEIGHT_LEVELS)
        inputs = (
            self.add_initializer(name, rows.T),
            self.add_initializer(name + _SCALE, scale),
            "",
            self.add_initializer(f"{layer}.bias"),
        )
        return self.add_node("DynamicQuantizeMatMul", states, *inputs, domain="com.microsoft")

    def add_residual_norm(self, left: str, right: str, layer: str) -> str:
        parameters = self.add_initializer(f"{layer}.weight"), self.add_initializer(f"{layer}.bias")
        return self.add_node(
            "LayerNormalization", self.add_node("Add", left, right), *parameters, epsilon=self.config.layer_norm_eps
        )

    def add_embeddings(self) -> str:
        rows, scale = self.quantize(name := _WORD_EMBEDDINGS, _EMBEDDING_LEVELS)
        words = self.add_node(
            "Cast", self.add_node("Gather", self.add_initializer(name, rows), "ids"), to=self.onnx.TensorProto.FLOAT
        )
        words = self.add_node(
            "Mul", words, self.add_node("Gather", self.add_initializer(name + _SCALE, scale[:, None]), "ids")
        )
        positions = self.add_node(
            "Slice",
            self.add_initializer("position_embeddings.weight"),
            self.add_integers(0),
            self.add_node("Shape", "ids"),
        )
        roles = self.add_node("Gather", self.add_initializer("token_type_embeddings.weight"), "roles")
        return self.add_residual_norm(self.add_node("Add", words, roles), positions, "input_norm")  # (tokens, width)

    def add_encoder_layer(self, states: str, layer: str, first_token_only: bool = False) -> str:
        heads, width = self.config.num_attention_heads, self.config.hidden_size
        projected = self.add_linear(states, f"{layer}.query_key_value")
        by_head = self.add_node("Reshape", projected, self.add_integers(-1, 3 * heads, width // heads))
        query, key, value = self.add_node("Split", self.add_node("Transpose", by_head, perm=[1, 0, 2]), outputs=3)
        if first_token_only:
            query = self.add_node("Slice", query, self.add_integers(0), self.add_integers(1), self.add_integers(1))
            states = self.add_node("Slice", states, self.add_integers(0), self.add_integers(1))
        scores = self.add_node(
            "FusedMatMul", query, key, domain="com.microsoft", transB=1, alpha=math.sqrt(heads / width)
        )
        attended = self.add_node("MatMul", self.add_node("Softmax", scores), value)  # (heads, tokens, head)
        attended = self.add_node(
            "Reshape", self.add_node("Transpose", attended, perm=[1, 0, 2]), self.add_integers(-1, width)
        )
        states = self.add_residual_norm(
            states, self.add_linear(attended, f"{layer}.attention_output"), f"{layer}.attention_norm"
        )
        intermediate = self.add_node("Gelu", self.add_linear(states, f"{layer}.intermediate"), domain="com.microsoft")
        return self.add_residual_norm(states, self.add_linear(intermediate, f"{layer}.output"), f"{layer}.output_norm")

    def add_float_linear(self, states: str, layer: str) -> str:
        weight, bias = self.add_initializer(f"{layer}.weight"), self.add_initializer(f"{layer}.bias")
        return self.add_node("Gemm", states, weight, bias, transB=1)

    def serialize(self, output: str, output_shape: list[int | str]) -> bytes:
        """Return the model with its word embeddings first, so that a bundle can store equal ones once.

        Protobuf parses concatenated messages as one, with their repeated fields joined.
        """
        onnx, helper = self.onnx, self.onnx.helper
        tensors = {name: onnx.numpy_helper.from_array(array, name) for name, array in self.initializers.items()}
        embeddings = onnx.ModelProto(graph=onnx.GraphProto(initializer=[tensors.pop(_WORD_EMBEDDINGS)]))
        inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.INT64, ["tokens"]) for name in ("ids", "roles")]
        outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, output_shape)]
        graph = helper.make_graph(self.nodes, "transformer", inputs, outputs, list(tensors.values()))
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        helper.set_model_props(model, {name: repr(size) for name, size in self.config._asdict().items()})
        return embeddings.SerializeToString() + model.SerializeToString()


def build_checker_graph(network: CheckerNetwork, dither: bool = False) -> bytes:
    """Return the graph of `network`. `dither` rounds stochastically, so that small fine-tuning updates survive."""
    builder = _GraphBuilder(network, dither)
    states = builder.add_embeddings()
    for layer in range(network.config.num_hidden_layers):
        states = builder.add_encoder_layer(states, f"layers.{layer}")
    return builder.serialize(builder.add_float_linear(states, "qa_outputs"), ["tokens", 2])


def build_reranker_graph(network: RerankerNetwork) -> bytes:
    """Return the graph of `network`. Its last layer computes only the first token."""
    builder, layer_count = _GraphBuilder(network.encoder, dither=False), len(network.encoder.layers)
    builder.weights |= {name: weight.numpy() for name, weight in network.state_dict().items()}
    states = builder.add_embeddings()
    for layer in range(layer_count):
        states = builder.add_encoder_layer(states, f"layers.{layer}", first_token_only=layer == layer_count - 1)
    pooled = builder.add_node("Tanh", builder.add_float_linear(states, "pooler"))  # (1, width)
    return builder.serialize(builder.add_float_linear(pooled, "classifier"), [1, 1])


def load_checker_network(graph: bytes) -> CheckerNetwork:
    """Return the network that `graph` computes, with dequantised weights."""
    import onnx

    model = onnx.load_from_string(graph)
    *sizes, epsilon = (row.value for row in model.metadata_props)  # by position, as format 2 has other keys
    network = CheckerNetwork(CheckerConfig._make([*map(int, sizes), float(epsilon)]))
    initializers = {
        migrate_weight_name(tensor.name): onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer
    }
    weights = {}
    for name in network.state_dict():
        weight = initializers[name] * initializers.get(name + _SCALE, np.float32(1))
        weights[name] = torch.from_numpy(weight.T if name.startswith("layers.") else weight)
    network.load_state_dict(weights)
    return network
