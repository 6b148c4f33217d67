"""What every descriptor is given, and the distances that several of them share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np

Result = TypeVar("Result")


class Picture:
    """A uint8 (H, W, 3) BGR image that remembers the steps its descriptors have in common."""

    def __init__(self, bgr: np.ndarray) -> None:
        self.bgr = bgr
        self._steps: dict[Callable[..., Any], Any] = {}

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.bgr, cv2.COLOR_BGR2GRAY)

    def shared(self, step: Callable[["Picture"], Result]) -> Result:
        """Return step(self), computed at most once."""
        if step not in self._steps:
            self._steps[step] = step(self)
        return self._steps[step]


def chi_square(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the (N,) distances from one non-negative (D,) histogram to each of (N, D)."""
    total = rows + query
    return ((rows - query) ** 2 / np.where(total > 0, total, 1)).sum(axis=1)


def euclidean(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the (N,) distances from one (D,) vector to each of (N, D)."""
    return np.linalg.norm(rows - query, axis=1)
