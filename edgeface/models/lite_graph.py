"""Writing a small convolutional network as a LiteRT file. Its XNNPACK kernels are the fastest that a Pi can install."""

from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_TYPES = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32, "int8": schema.TensorType.INT8}
_SCHEMA_VERSION = 3


class Value(NamedTuple):
    tensor: int
    shape: tuple[int, ...]  # Batch, height, width, channels


class Linear(NamedTuple):
    """A layer's weights, with the output channels first, and its bias."""

    weights: np.ndarray
    bias: np.ndarray

    def then(self, gain: np.ndarray, offset: np.ndarray) -> "Linear":
        """Fold in a scaling of the outputs."""
        return Linear((self.weights.T * gain).T, self.bias * gain + offset)


def batch_norm(
    gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gain and the offset that it amounts to."""
    gain = gamma / np.sqrt(variance + epsilon)
    return gain, beta - mean * gain


def _filled(kind: type, **fields: Any) -> Any:
    vars(made := kind()).update(fields)
    return made


class LiteGraph:
    def __init__(self, side: int) -> None:
        """The input is one side x side colour picture, as float32."""
        self._graph = _filled(schema.SubGraphT, tensors=[], operators=[], inputs=[0])
        self._buffers, self._operators = [schema.BufferT()], list[int]()
        self.input = self._value((1, side, side, 3))

    def convolve(self, x: Value, layer: Linear, stride: int = 1, padding: int = 0) -> Value:
        """The weights are (outputs, inputs, height, width). With one input each, it is depthwise."""
        outputs, inputs, kernel, _ = layer.weights.shape
        side = (x.shape[1] + 2 * padding - kernel) // stride + 1
        if padding and stride > 1:  # LiteRT's own padding would sample the other pixels.
            edges = self._constant(np.array([(0, 0), (padding, padding), (padding, padding), (0, 0)], np.int32))
            x, padding = self._run("PAD", [x, edges], (1, *[x.shape[1] + 2 * padding] * 2, x.shape[3])), 0
        options = {
            "strideW": stride,
            "strideH": stride,
            "padding": getattr(schema.Padding, "SAME" if padding else "VALID"),
        }
        if inputs == 1:
            operator, kind, axes = "DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 2, 3, 0)
            options["depthMultiplier"] = 1
        else:
            operator, kind, axes = "CONV_2D", "Conv2D", (0, 2, 3, 1)
        constants = map(self.floats, (layer.weights.transpose(axes), layer.bias))
        return self._run(operator, [x, *constants], (1, side, side, outputs), kind, **options)

    def dense(self, x: Value, layer: Linear, eight_bit: bool = False) -> Value:
        """Apply (outputs, inputs) weights at every pixel.

        In 8 bits, each pixel's inputs are rounded to a range of their own as it runs, so nothing needs calibrating.
        """
        steps = np.maximum(abs(layer.weights).max(axis=1), 1e-12) / 127
        rounded = np.round(layer.weights / steps[:, None]).astype(np.int8)
        weights = self._constant(rounded, steps) if eight_bit else self.floats(layer.weights)
        inputs, shape = [x, weights, self.floats(layer.bias)], (*x.shape[:-1], len(steps))
        return self._run("FULLY_CONNECTED", inputs, shape, "FullyConnected", keepNumDims=True)

    def prelu(self, x: Value, slopes: np.ndarray) -> Value:
        return self._run("PRELU", [x, self.floats(slopes.ravel())], x.shape)

    def add(self, x: Value, y: Value) -> Value:
        return self._run("ADD", [x, y], x.shape, "Add")

    def multiply(self, x: Value, y: Value) -> Value:
        return self._run("MUL", [x, y], x.shape, "Mul")

    def divide(self, x: Value, y: Value) -> Value:
        return self._run("DIV", [x, y], x.shape, "Div")

    def concatenate(self, parts: list[Value]) -> Value:
        """Along the channels."""
        shape = (*parts[0].shape[:3], sum(part.shape[3] for part in parts))
        return self._run("CONCATENATION", parts, shape, "Concatenation", axis=3)

    def unfold(self, x: Value) -> Value:
        """Make each pixel two by two, with a quarter of its channels each."""
        _, height, width, channels = x.shape
        return self._run("DEPTH_TO_SPACE", [x], (1, 2 * height, 2 * width, channels // 4), "DepthToSpace", blockSize=2)

    def apply(self, function: str, x: Value) -> Value:
        return self._run(function, [x], x.shape)

    def average(self, x: Value) -> Value:
        """Over all pixels."""
        axes = self._constant(np.array([1, 2], np.int32))
        return self._run("MEAN", [x, axes], (1, 1, 1, x.shape[3]), "Reducer", keepDims=True)

    def flatten(self, x: Value) -> Value:
        shape = (1, 1, 1, int(np.prod(x.shape)))
        return self._run("RESHAPE", [x, self._constant(np.array(shape, np.int32))], shape)

    def floats(self, array: np.ndarray) -> Value:
        return self._constant(array.astype(np.float32))

    def to_bytes(self, *outputs: Value) -> bytes:
        self._graph.outputs = [output.tensor for output in outputs]
        codes = [_filled(schema.OperatorCodeT, builtinCode=one, deprecatedBuiltinCode=one) for one in self._operators]
        parts = {"subgraphs": [self._graph], "buffers": self._buffers, "operatorCodes": codes}
        builder = flatbuffers.Builder()
        builder.Finish(_filled(schema.ModelT, version=_SCHEMA_VERSION, **parts).Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _value(self, shape: tuple[int, ...], **fields: Any) -> Value:
        self._graph.tensors.append(_filled(schema.TensorT, shape=list(shape), **fields))
        return Value(len(self._graph.tensors) - 1, shape)

    def _constant(self, array: np.ndarray, steps: np.ndarray | None = None) -> Value:
        self._buffers.append(_filled(schema.BufferT, data=np.frombuffer(array.tobytes(), np.uint8)))
        rounding = None
        if steps is not None:
            rounding = _filled(schema.QuantizationParametersT, scale=steps.tolist(), zeroPoint=[0] * len(steps))
        kind = _TYPES[array.dtype.name]
        return self._value(array.shape, type=kind, buffer=len(self._buffers) - 1, quantization=rounding)

    def _run(self, name: str, inputs: list[Value], shape: tuple[int, ...], kind: str = "", **options: Any) -> Value:
        if (code := getattr(schema.BuiltinOperator, name)) not in self._operators:
            self._operators.append(code)
        output = self._value(shape)
        ports = {"inputs": [one.tensor for one in inputs], "outputs": [output.tensor]}
        operator = _filled(schema.OperatorT, opcodeIndex=self._operators.index(code), **ports)
        if kind:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{kind}Options")
            operator.builtinOptions = _filled(getattr(schema, f"{kind}OptionsT"), **options)
        self._graph.operators.append(operator)
        return output
