"""The parts of a camera's picture that count."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edgeface.core.types import Polygon

_CELLS = 256


@dataclass(frozen=True)
class Zones:
    watch: tuple[Polygon, ...] = ()  # None of them means the whole picture.
    ignore: tuple[Polygon, ...] = ()

    @cached_property
    def _mask(self) -> np.ndarray:
        mask = np.full((_CELLS, _CELLS), 0 if self.watch else 255, np.uint8)
        for polygons, value in ((self.watch, 255), (self.ignore, 0)):
            for polygon in polygons:
                cv2.fillPoly(mask, [np.round(np.array(polygon) * _CELLS).astype(np.int32)], value)
        return mask

    def mask(self, width: int, height: int) -> np.ndarray:
        """Return uint8 (height, width), 255 where the picture counts."""
        return cv2.resize(self._mask, (width, height), interpolation=cv2.INTER_NEAREST)

    def hold(self, x_share: float, y_share: float) -> bool:
        column, row = (min(max(int(share * _CELLS), 0), _CELLS - 1) for share in (x_share, y_share))
        return bool(self._mask[row, column])
