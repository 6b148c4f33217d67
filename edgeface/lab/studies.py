"""Each paper's own experiment, which repeats the evaluation while one thing changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_curve

from edgeface.core.errors import EdgefaceError
from edgeface.lab.dataset import Dataset, Progress
from edgeface.lab.evaluation import Protocol, evaluate, fit, milliseconds_per_face, set_people_aside, split
from edgeface.lab.methods import CLASSIFIERS, GRID_OF_PARTS
from edgeface.lab.methods.afta import STAGES, Afta
from edgeface.lab.methods.base import FaceMethod
from edgeface.lab.methods.fblcm import TextureMethod
from edgeface.lab.methods.lbp_pca import LbpPca
from edgeface.lab.metrics import Figures, curve_figures, decision_figures, mean_figures

PAPER_TRAIN_SHARES = (0.60, 0.63, 0.65, 0.68, 0.70)


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    rows: dict[str, Figures]
    curves: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # ROC, by caption


def study_of(method: FaceMethod) -> Callable[[Dataset, Protocol, Progress], Study]:
    for kind, run in ((TextureMethod, _classifiers_and_shares), (LbpPca, _parts), (Afta, _stages)):
        if isinstance(method, kind):
            return partial(run, method)
    raise EdgefaceError("Only fblcm, its baselines, lbp-pca and afta have a study. Leave out --study.")


def _naming_figures(method: FaceMethod, dataset: Dataset, protocol: Protocol) -> Figures:
    figures = mean_figures([trial.figures() for trial in evaluate(method, dataset, protocol).trials])
    return {name: figures[name] for name in ("accuracy", "precision", "recall", "f_score")}


def _classifiers_and_shares(method: FaceMethod, dataset: Dataset, protocol: Protocol, progress: Progress) -> Study:
    rows = {}
    for classifier in progress(CLASSIFIERS, "classifiers"):
        variant, photos = clone(method).set_params(classifier=classifier), dataset.afresh()
        for share in progress(PAPER_TRAIN_SHARES, "shares"):
            rows[f"{classifier}, {share:.0%}"] = _naming_figures(variant, photos, replace(protocol, train_share=share))
    return Study("By classifier and training share", rows)


def _stages(method: FaceMethod, dataset: Dataset, protocol: Protocol, progress: Progress) -> Study:
    changes: dict[str, dict[str, bool]] = {"as it stands": {}}
    for stage, title in STAGES.items():
        used = getattr(method, stage)
        changes[f"{'without' if used else 'with'} {title}"] = {stage: not used}
    changes["Gabor and AdaBoost alone"] = dict.fromkeys(STAGES, False)
    rows = {
        caption: _naming_figures(clone(method).set_params(**change), dataset.afresh(), protocol)
        for caption, change in progress(changes.items(), "variants")
    }
    return Study("What each stage adds", rows)


def _parts(method: FaceMethod, dataset: Dataset, protocol: Protocol, progress: Progress) -> Study:
    """One SVM accepts half of the people and rejects the rest. The paper tests it on its training photos."""
    study = Study("Accepting half of the people, by number of parts", {})
    for parts, grid in progress(GRID_OF_PARTS.items(), "grids"):
        variant, photos = clone(method).set_params(grid=grid), dataset.afresh()
        on_training, on_unseen = [], []
        for seed in protocol.seeds:
            random = np.random.default_rng(seed)
            train, test = split(photos.labels, protocol.train_share, random)
            welcome = np.isin(photos.labels, photos.labels[set_people_aside(train, photos.labels, random, 0.5)[0]])
            fitted = fit(variant, photos, train, welcome[train], seed)
            on_training.append((welcome[train], fitted.decision_function(photos.pick(train))))
            on_unseen.append((welcome[test], fitted.decision_function(photos.pick(test))))
        time = {"ms_per_face": milliseconds_per_face(fitted, photos)}
        for tested_on, results in (("training photos", on_training), ("unseen photos", on_unseen)):
            study.rows[f"{parts}, on {tested_on}"] = mean_figures([_gate_figures(*one) for one in results]) | time
        study.curves[str(parts)] = roc_curve(*map(np.concatenate, zip(*on_unseen, strict=True)))[:2]
    return study


def _gate_figures(welcome: np.ndarray, scores: np.ndarray) -> Figures:
    accepted = scores > 0
    return {
        "accuracy": np.mean(accepted == welcome),
        **decision_figures(far=accepted[~welcome].mean(), frr=1 - accepted[welcome].mean()),
        **curve_figures(*roc_curve(welcome, scores)[:2]),
    }
