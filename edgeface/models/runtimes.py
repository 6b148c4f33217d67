"""Running a network on one thread. More threads would finish sooner but cost more CPU in all."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from edgeface.models.memory import frugal_loading

_redirecting = threading.Lock()  # A second thread would save the redirection, and restore that for good.


class Network(Protocol):
    input_shape: tuple[int, ...]  # Without the batch axis

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """Run on one input, which is cast to float32. Returns the outputs. Safe from any thread."""


@contextmanager
def _without_native_stderr() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no switch for that."""
    sys.stderr.flush()
    with _redirecting, Path(os.devnull).open("wb") as nowhere:
        saved = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


class _Interpreter:
    def __init__(self, path: Path, shape: tuple[int, ...] | None = None) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with _without_native_stderr():
            self._lite = Interpreter(model_path=str(path), num_threads=1)
            self.port = self._lite.get_input_details()[0]
            self._reshape(shape or tuple(self.port["shape"][1:].tolist()))
        self._input = self._lite.tensor(self.port["index"])
        self._outputs = [port["index"] for port in self._lite.get_output_details()]

    def _reshape(self, shape: tuple[int, ...]) -> None:
        self._lite.resize_tensor_input(self.port["index"], (1, *shape))
        self._lite.allocate_tensors()
        self.shape = shape

    def run(self, image: np.ndarray) -> list[np.ndarray]:
        if image.shape != self.shape:
            self._reshape(image.shape)
        self._input()[0] = image
        self._lite.invoke()
        return [self._lite.get_tensor(index) for index in self._outputs]


class LiteNetwork:
    """The detector takes pictures of any shape. A change costs a third of a run, so small ones run apart."""

    def __init__(self, path: Path) -> None:
        self._path, self._usual, self._lock = path, _Interpreter(path), threading.Lock()
        self._small: _Interpreter | None = None
        port, self.input_shape = self._usual.port, self._usual.shape
        if port["dtype"] != np.float32 or port["shape"][0] != 1:  # Writing to its tensor would take either silently.
            raise ValueError(f"its input is {port['shape'].tolist()} of {port['dtype'].__name__}")

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            if 2 * image.size > math.prod(self.input_shape):
                return self._usual.run(image)
            if not self._small:
                with frugal_loading():
                    self._small = _Interpreter(self._path, image.shape)
            return self._small.run(image)


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_cpu_mem_arena = False  # It would hold on to 6 MB, and gains no time.
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        port = self._session.get_inputs()[0]
        self.input_shape, self._input = tuple(port.shape[1:]), port.name

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {self._input: np.ascontiguousarray(image[None], np.float32)})
