"""Converting dlib's ResNet-29 face model to 8-bit ONNX: `python -m edgeface.models.dlib_to_onnx IN > OUT`.

The result takes float32 (N, 3, 150, 150) BGR from 0 to 255 and returns (N, 2176): dlib's own 128 figures,
then the map before its last block, left and right halves added. That map tells apart faces that the 128 confuse.
Only a file whose hash was checked is ever read here.
"""

import math
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgeface.models.fitted import EMBEDDER_RANGES, load_arrays
from edgeface.models.quantising import quantise

_MEAN_BGR = (104.298, 117.001, 122.782)
_BLOCKS_PER_GROUP = (3, 4, 3, 3, 1)


class _Reader:
    """dlib's serialisation, read by skipping to each record that holds weights."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def skip_past(self, tag: bytes) -> None:
        self.at = self.data.index(tag, self.at) + len(tag)

    def integer(self) -> int:
        head, start = self.data[self.at], self.at + 1
        self.at = start + (head & 15)
        return int.from_bytes(self.data[start : self.at], "little") * (-1 if head & 128 else 1)

    def tensor(self) -> np.ndarray:
        _version, *shape = (self.integer() for _ in range(5))
        values = np.frombuffer(self.data, "<f4", math.prod(shape), self.at)
        self.at += values.nbytes
        return values

    def convolution(self) -> tuple[np.ndarray, np.ndarray, int, int]:
        """Return filters, biases, stride and padding, with the affine layer that follows folded in."""
        self.skip_past(b"\x05con_4")
        values = self.tensor()
        count, rows, columns, stride, _, padding = (self.integer() for _ in range(6))
        filters, biases = values[:-count].reshape(count, -1, rows, columns), values[-count:]
        self.skip_past(b"\x07affine_")
        scales, shifts = self.tensor().reshape(2, count)
        return filters * scales[:, None, None, None], biases * scales + shifts, stride, padding


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.shapes = {"bgr": (3, 150)}  # channels and side of each value

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))  # type: ignore[arg-type]
        self.shapes[output] = self.shapes[names[0]]
        return output

    def convolve(self, value: str, filters: np.ndarray, biases: np.ndarray, stride: int, padding: int) -> str:
        side = self.shapes[value][1]
        if side == 1:  # Every tap but the middle one would fall on padding.
            filters, padding = filters[:, :, 1:2, 1:2], 0
        output = self.add("Conv", value, filters, biases, strides=[stride] * 2, pads=[padding] * 4)
        self.shapes[output] = len(filters), (side + 2 * padding - filters.shape[-1]) // stride + 1
        return output

    def pool(self, operator: str, value: str, window: int) -> str:
        channels, side = self.shapes[value]
        output = self.add(operator, value, kernel_shape=[window] * 2, strides=[2, 2])
        self.shapes[output] = channels, (side - window) // 2 + 1
        return output

    def add_padded(self, *branches: str) -> str:
        """Sum branches that are first zero-padded, at the end, to the larger shape."""
        channels, side = np.max([self.shapes[branch] for branch in branches], axis=0).tolist()
        padded = []
        for branch in branches:
            more_channels, more_side = channels - self.shapes[branch][0], side - self.shapes[branch][1]
            pads = np.array([0, 0, 0, 0, 0, more_channels, more_side, more_side], np.int64)
            padded.append(self.add("Pad", branch, pads) if pads.any() else branch)
        output = self.add("Add", *padded)
        self.shapes[output] = channels, side
        return output


def convert(data: bytes) -> onnx.ModelProto:
    reader, graph = _Reader(data), _Graph()
    filters, biases, stride, padding = reader.convolution()
    # The first layer has no padding, so colour order, mean and scale fold into it exactly.
    filters = filters[:, ::-1] / np.float32(256)
    biases = biases - filters.sum(axis=(2, 3)) @ np.array(_MEAN_BGR, np.float32)
    value = graph.pool("MaxPool", graph.add("Relu", graph.convolve("bgr", filters, biases, stride, padding)), 3)
    for group, blocks in enumerate(_BLOCKS_PER_GROUP):
        before_group = value
        for block in range(blocks):
            branch = graph.add("Relu", graph.convolve(value, *reader.convolution()))
            branch = graph.convolve(branch, *reader.convolution())
            skip = graph.pool("AveragePool", value, 2) if group and not block else value
            value = graph.add("Relu", graph.add_padded(branch, skip))
    reader.skip_past(b"\x04fc_2")
    outputs, inputs = reader.integer(), reader.integer()
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", value))
    value = graph.add("MatMul", pooled, reader.tensor().reshape(inputs, outputs))
    halves = [graph.add("Gather", before_group, np.array(columns, np.int64), axis=3) for columns in ([0, 1], [3, 2])]
    value = graph.add("Concat", value, graph.add("Flatten", graph.add("Add", *halves)), axis=1)
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("bgr", ("N", 3, 150, 150)), (value, ("N", outputs + 256 * 4 * 2)))
    ]
    body = helper.make_graph(graph.nodes, "dlib_resnet29", ports[0], ports[1], graph.constants)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


if __name__ == "__main__":
    model = convert(Path(sys.argv[1]).read_bytes())
    quantise(model.graph, load_arrays(EMBEDDER_RANGES)["ranges"])
    sys.stdout.buffer.write(model.SerializeToString())
