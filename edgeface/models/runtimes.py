"""Running a network on one thread. More threads would finish sooner but cost more CPU in all."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h


class Network(Protocol):
    input_shape: tuple[int, ...]  # Without the batch axis

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """Run on one input, which is cast to float32. Returns the outputs. Safe from any thread."""


@contextmanager
def _without_native_stderr() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no switch for that."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _returning_freed_memory() -> Iterator[None]:
    """Loading copies the weights several times, and glibc would keep 40 MB of those copies for good."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 128 * 2**10)
    try:
        yield
    finally:  # Frames should come from the heap again: mapping each afresh costs a page fault every 4 kB.
        mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)


class LiteNetwork:
    def __init__(self, path: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with _without_native_stderr():
            self._interpreter = Interpreter(model_path=str(path), num_threads=1)
            self._interpreter.allocate_tensors()
        port = self._interpreter.get_input_details()[0]
        self.input_shape = tuple(port["shape"][1:].tolist())
        self._input = self._interpreter.tensor(port["index"])
        self._outputs = [port["index"] for port in self._interpreter.get_output_details()]
        self._lock = threading.Lock()

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            self._input()[0] = image
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index) for index in self._outputs]


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        with _returning_freed_memory():
            self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        port = self._session.get_inputs()[0]
        self.input_shape, self._input = tuple(port.shape[1:]), port.name

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {self._input: np.ascontiguousarray(image[None], np.float32)})
