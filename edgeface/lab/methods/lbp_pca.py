"""LBP, PCA, and for each person an SVM that accepts or rejects."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.lbp import block_lbp, lbp_codes
from edgeface.lab.learners.kernel_svms import KernelSvms
from edgeface.lab.learners.linear import LeadingComponents
from edgeface.lab.methods import GRID_OF_PARTS
from edgeface.lab.methods.base import PaperMethod, Stages


@dataclass(eq=False, repr=False, kw_only=True)
class LbpPca(PaperMethod):
    side: int = 96
    shift: int = 4
    grid: Grid = (8, 8)
    radius: int = 3
    blur: float = 0.7
    mean_eigenvalue: bool = False  # One number a part, where the tuned form has a histogram
    components: int = 300

    PUBLISHED: ClassVar[dict[str, Any]] = {
        "side": 120,  # Every one of the paper's grids divides it.
        "shift": 0,
        "grid": GRID_OF_PARTS[10],
        "radius": 1,
        "blur": 0,
        "mean_eigenvalue": True,
    }

    def _smooth(self, face: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(face.astype(np.float32), (0, 0), self.blur) if self.blur else face

    def _describe(self, face: np.ndarray) -> np.ndarray:
        if self.mean_eigenvalue:
            return mean_eigenvalues(lbp_codes(self._smooth(face), self.radius), self.grid)
        return np.sqrt(block_lbp(self._smooth(face), self.grid, self.radius)).ravel()

    def _make_learner(self) -> Pipeline:
        if self.mean_eigenvalue:
            return make_pipeline(StandardScaler(), KernelSvms())
        return make_pipeline(
            LeadingComponents(self.components, self.random_state), LinearSVC(random_state=self.random_state)
        )

    def _stages(self, face: np.ndarray) -> Stages:
        codes = lbp_codes(self._smooth(face), self.radius)
        if self.mean_eigenvalue:
            parts = ("Each part's mean eigenvalue", self._describe(face).reshape(self.grid))
        else:
            parts = ("A row for each part's histogram", self._describe(face).reshape(np.prod(self.grid), -1))
        return [(f"LBP codes, radius {self.radius}", codes), parts]


def mean_eigenvalues(image: np.ndarray, grid: Grid) -> np.ndarray:
    """Return, for each part, the mean eigenvalue of the covariance between its columns.

    Eigenvalues sum to the trace, so this is the columns' mean variance, and needs no decomposition.
    """
    parts = split_blocks(image, grid)
    return parts.reshape(len(parts), image.shape[0] // grid[0], -1).var(axis=1, ddof=1).mean(axis=1)
