"""Turning a float ResNet into an 8-bit one: a third of the time, and a quarter of the weights' memory."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_WEIGHT_STEPS = 63  # Seven bits: with eight, x86 processors without VNNI overflow and give other results.
_KEEP_SCALE = {"MaxPool", "Pad"}  # These only move values about.


def measured_values(graph: onnx.GraphProto) -> list[str]:
    """Return the values that need a range: those of the convolutional body, but for what a ReLU follows."""
    body = graph.node[: [node.op_type for node in graph.node].index("GlobalAveragePool")]
    rectified = {node.input[0] for node in body if node.op_type == "Relu"}
    return [node.output[0] for node in body if node.op_type not in _KEEP_SCALE and node.output[0] not in rectified]


def quantise(graph: onnx.GraphProto, ranges: np.ndarray) -> None:
    """Wrap each value in the quantise and dequantise pair that onnxruntime fuses into integer kernels.

    `ranges` is (N, 2): the lowest and highest of each of `measured_values` on real faces.
    """
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    steps: dict[str, tuple[float, int]] = {graph.input[0].name: (1, 0)}  # Scale and zero point
    for name, (low, high) in zip(measured_values(graph), ranges.tolist(), strict=True):
        scale = (high - min(low, 0)) / 255
        steps[name] = scale, round(-min(low, 0) / scale)

    def dequantise(name: str, scale: np.ndarray, zero: np.ndarray, **axis: int) -> str:
        constants[f"{name}.scale"], constants[f"{name}.zero"] = scale.astype(np.float32), zero
        inputs = [f"{name}.whole", f"{name}.scale", f"{name}.zero"]
        nodes.append(helper.make_node("DequantizeLinear", inputs, [f"{name}.rounded"], **axis))  # type: ignore[arg-type]
        return f"{name}.rounded"

    def round_value(name: str) -> None:
        nodes.append(helper.make_node("QuantizeLinear", [name, f"{name}.scale", f"{name}.zero"], [f"{name}.whole"]))
        dequantise(name, np.array(steps[name][0]), np.array(steps[name][1], np.uint8))

    def round_constant(name: str, scales: np.ndarray, kind: type) -> str:
        constants[f"{name}.whole"] = np.round(constants.pop(name).T / scales).T.astype(kind)
        return dequantise(name, scales, np.zeros(len(scales), kind), axis=0)

    round_value(graph.input[0].name)
    for node in graph.node:
        source = node.input[0]
        node.input[:] = [f"{name}.rounded" if name in steps else name for name in node.input]
        if node.op_type == "Conv":
            scales = abs(constants[node.input[1]]).max(axis=(1, 2, 3)) / _WEIGHT_STEPS
            node.input[1] = round_constant(node.input[1], scales, np.int8)
            node.input[2] = round_constant(node.input[2], scales * np.float32(steps[source][0]), np.int32)
        elif node.op_type in _KEEP_SCALE:
            steps[node.output[0]] = steps[source]
        nodes.append(node)
        if node.output[0] in steps:
            round_value(node.output[0])
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
