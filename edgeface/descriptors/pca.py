"""Principal component analysis."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Pca:
    """One basis, or a stack of independent ones (one a block) along the leading axes."""

    mean: np.ndarray  # (..., 1, D)
    basis: np.ndarray  # (..., D, K), strongest component first
    variances: np.ndarray = field(default_factory=lambda: np.empty(0))  # (..., K), where known

    @classmethod
    def fit(cls, samples: np.ndarray, components: int) -> Self:
        """Fit to float (..., N, D) samples."""
        mean = samples.mean(axis=-2, keepdims=True)
        centred = samples - mean
        covariance = centred.swapaxes(-1, -2) @ centred / max(samples.shape[-2] - 1, 1)
        variances, basis = np.linalg.eigh(covariance)
        strongest = slice(None, -components - 1, -1)
        return cls(mean, np.ascontiguousarray(basis[..., strongest]), variances[..., strongest])

    def project(self, samples: np.ndarray) -> np.ndarray:
        """Turn (..., N, D) into (..., N, K)."""
        return (samples - self.mean) @ self.basis
