"""The figures that sum up a test."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import auc, precision_recall_fscore_support, roc_curve

NOBODY = -1
Figures = dict[str, float]

# Each figure's name for people, in the order they are shown
TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f_score": "F-score",
    "far": "FAR",
    "frr": "FRR",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "eer": "Equal error rate",
    "auc": "Area under ROC",
}


@dataclass(frozen=True, eq=False)
class Trial:
    """The test part of one split."""

    enrolled: np.ndarray  # (C,) labels
    truth: np.ndarray  # (N,) labels, NOBODY for a stranger
    scores: np.ndarray  # (N, C), minus infinity where no face was found
    accepted: np.ndarray  # (N,) whether the best match is good enough for a name

    @property
    def named(self) -> np.ndarray:
        return np.where(self.accepted, self.enrolled[self.scores.argmax(axis=1)], NOBODY)

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the false and the true accept rates, with every photo claiming every enrolled name."""
        genuine = self.truth[:, None] == self.enrolled
        return roc_curve(genuine.ravel(), np.nan_to_num(self.scores.ravel(), neginf=-1e30))[:2]

    def figures(self) -> Figures:
        named, known = self.named, self.truth != NOBODY
        precision, recall, f_score, _ = precision_recall_fscore_support(
            self.truth, named, labels=self.enrolled, average="macro", zero_division=0
        )
        if known.all():  # With no strangers, the impostors are each photo's claims to the other names.
            far = np.mean(self.accepted & (named != self.truth)) / (len(self.enrolled) - 1)
        else:
            far = np.mean(self.accepted[~known])
        figures = {
            "accuracy": np.mean(named == self.truth),
            "precision": precision,
            "recall": recall,
            "f_score": f_score,
            **decision_figures(far, frr=np.mean(named[known] != self.truth[known])),
            **curve_figures(*self.roc()),
        }
        return {name: float(value) for name, value in figures.items()}


def decision_figures(far: float, frr: float) -> Figures:
    return {"far": far, "frr": frr, "sensitivity": 1 - frr, "specificity": 1 - far}


def curve_figures(false_accepts: np.ndarray, true_accepts: np.ndarray) -> Figures:
    equal_error = np.interp(1, false_accepts + true_accepts, false_accepts)
    return {"eer": float(equal_error), "auc": auc(false_accepts, true_accepts)}


def mean_figures(each: list[Figures]) -> Figures:
    return {name: float(np.mean([figures[name] for figures in each])) for name in each[0]}
