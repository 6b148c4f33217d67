"""Linear maps fitted to descriptors: principal components and least-squares discriminants."""

from typing import Any, Self

import numpy as np
from scipy.linalg import solve
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd


def _one_hot(labels: np.ndarray) -> np.ndarray:
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


class LeadingComponents(TransformerMixin, BaseEstimator):
    """PCA that takes fewer components from a small folder, and projects one face in microseconds."""

    def __init__(self, components: int = 200, random_state: int = 0) -> None:
        self.components = components
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.mean_ = X.mean(axis=0)
        _, _, axes = randomized_svd(X - self.mean_, self.components, n_iter=2, random_state=self.random_state)
        self.basis_ = np.ascontiguousarray(axes.T)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.basis_


class Discriminant(TransformerMixin, BaseEstimator):
    """Reduce descriptors to one axis a person, by ridge regression on the labels 0, 1, ...

    Results have unit length, because training faces reach further along their axis than new ones do.
    """

    def __init__(self, shrinkage: float = 1) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.mean_ = X.mean(axis=0)
        self.ridge_ = Ridge(self.shrinkage, copy_X=False).fit(self._centred(X), _one_hot(y))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        axes = self.ridge_.predict(self._centred(X))
        return normalize(axes - axes.mean(axis=1, keepdims=True))

    def _centred(self, X: np.ndarray) -> np.ndarray:
        return normalize(X - self.mean_, copy=False)


class SubspaceDiscriminant(ClassifierMixin, BaseEstimator):
    """A weak learner for boosting: a weighted ridge discriminant on a few random features.

    It solves the normal equations itself, as RidgeClassifier's checks would cost more than the fit.
    """

    def __init__(self, features: int = 320, shrinkage: float = 0.1, random_state: int = 0) -> None:
        self.features = features
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        self.columns_ = np.random.default_rng(self.random_state).permutation(X.shape[1])[: self.features]
        shares = (sample_weight / sample_weight.sum()).astype(np.float32)
        chosen = X[:, self.columns_]
        self.mean_ = shares @ chosen
        centred = chosen - self.mean_
        weighted = centred.T * shares
        scatter = weighted @ centred
        scatter[np.diag_indices_from(scatter)] += self.shrinkage * scatter.diagonal().mean() + 1e-9
        self.coef_ = solve(scatter, weighted @ _one_hot(y), assume_a="pos")
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return ((X[:, self.columns_] - self.mean_) @ self.coef_).argmax(axis=1)
