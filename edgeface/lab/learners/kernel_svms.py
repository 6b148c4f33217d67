"""An RBF support vector machine for each person, all scored with one kernel matrix."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC


class KernelSvms(ClassifierMixin, BaseEstimator):
    """For standardised features. OneVsRestClassifier gives the same scores, but in milliseconds a face."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.rows_, self.gamma_ = np.unique(y), X, 1 / X.shape[1]
        self.weights_ = np.zeros((len(X), len(self.classes_)))
        self.intercepts_ = np.zeros(len(self.classes_))
        for column, label in enumerate(self.classes_):
            svm = SVC(gamma=self.gamma_, class_weight="balanced").fit(X, y == label)
            self.weights_[svm.support_, column] = svm.dual_coef_[0]
            self.intercepts_[column] = svm.intercept_[0]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return (N, classes): positive where that person's SVM accepts."""
        return np.exp(-self.gamma_ * cdist(X, self.rows_, "sqeuclidean")) @ self.weights_ + self.intercepts_
