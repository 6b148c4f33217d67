"""BlazeFace, rewritten to take a picture of any shape, so that a search costs only as much as the area searched.

Its maker's file takes 192x192 alone, although it holds only convolutions. At that size, both give the same answers.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from edgeface.models.lite_graph import Linear, LiteGraph, Value

_Op = schema.BuiltinOperator


def to_lite(original: bytes) -> bytes:
    """The outputs are (1, rows, columns, 16) for boxes and points, and (1, rows, columns, 1) for logits."""
    model = schema.ModelT.InitFromPackedBuf(original, 0)
    graph, lite = model.subgraphs[0], LiteGraph(192)
    # The weights are stored sparse and in 16 bits. One run unpacks them.
    run = Interpreter(
        model_content=original,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    run.allocate_tensors()
    run.invoke()
    values = {graph.inputs[0]: lite.input}
    for operator in (one for one in graph.operators if one.inputs[0] in values):
        x, options = values[operator.inputs[0]], operator.builtinOptions
        match code := model.operatorCodes[operator.opcodeIndex].deprecatedBuiltinCode:
            case _Op.CONV_2D | _Op.DEPTHWISE_CONV_2D:
                weights, bias = map(run.get_tensor, operator.inputs[1:])
                weights = weights.transpose((0, 3, 1, 2) if code == _Op.CONV_2D else (3, 0, 1, 2))
                x = lite.convolve(x, Linear(weights, bias), options.strideW, weights.shape[2] // 2)  # Does PAD's work
            case _Op.ADD:
                x = lite.add(x, values[operator.inputs[1]])
            case _Op.RESIZE_BILINEAR:
                x = _doubled(lite, x)
            case _Op.DEPTH_TO_SPACE:
                x = lite.unfold(x)
        rectified = getattr(options, "fusedActivationFunction", None) == schema.ActivationFunctionType.RELU
        values[operator.outputs[0]] = lite.apply("RELU", x) if rectified else x
    return lite.to_bytes(*(values[output] for output in graph.outputs))


def _doubled(lite: LiteGraph, x: Value) -> Value:
    """Enlarge bilinearly. LiteRT's own operator needs to know the size, and a convolution does not."""
    taps = np.array([(0.25, 0.75, 0), (0, 0.75, 0.25)])
    kernels = np.einsum("ay,bx->abyx", taps, taps).reshape(4, 1, 3, 3)

    def spread(planes: Value) -> Value:
        layer = Linear(kernels.repeat(count := planes.shape[3], axis=0), np.zeros(4 * count))
        return lite.unfold(lite.convolve(lite.concatenate([planes] * 4), layer, padding=1))

    # At the edges, some taps fall on padding. Dividing by those that did not comes to repeating the edge.
    ones = lite.convolve(x, Linear(np.zeros((1, x.shape[3], 1, 1)), np.ones(1)))
    return lite.divide(spread(x), spread(ones))
