"""The nearest neighbour classifier, with a graded score for every person."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.extmath import row_norms


class NearestNeighbour(ClassifierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        order = np.argsort(y, kind="stable")
        self.classes_, self.starts_ = np.unique(y[order], return_index=True)
        self.rows_ = X[order]
        self.squared_norms_ = row_norms(self.rows_, squared=True)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return minus the Euclidean distance to each class's nearest row, (N, classes)."""
        squared = row_norms(X, squared=True)[:, None] - 2 * X @ self.rows_.T + self.squared_norms_
        return -np.sqrt(np.minimum.reduceat(squared, self.starts_, axis=1).clip(0))
