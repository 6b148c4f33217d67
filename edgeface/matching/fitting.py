"""Fitting an embedding's whitening, the cohort and the score's scale from other people's faces."""

import warnings
from dataclasses import replace

import numpy as np

from edgeface.core.vectors import SAME_PICTURE_COSINE, identity, unit
from edgeface.descriptors.pca import Pca
from edgeface.matching.cohort import Cohort
from edgeface.matching.matcher import raw_outputs
from edgeface.matching.svm import fit_person

LEAST_PEOPLE_PER_COMPONENT = 20
_MOST_COMPONENTS, _MOST_WHITENED, _MOST_DIMENSIONS = 16, 250, 128
_MOST_ENROLLED = 2000  # Further pairs would add time, not precision.
_RESTORED = 0.45
_USUAL_THRESHOLDS = np.array([4.0, 5.0])


def groups_of(people: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each person's faces, given a label for each face."""
    order = np.argsort(people, kind="stable")
    return np.split(order, np.unique(people[order], return_index=True)[1][1:])


def _evenly(people: np.ndarray) -> np.ndarray:
    """Return the indices of at most two faces a person, so that the much photographed do not outweigh the rest."""
    return np.concatenate([group[:2] for group in groups_of(people)])


def within_person_covariance(samples: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return (D, D); zero if nobody has two samples."""
    repeated = [samples[group] for group in groups_of(people) if len(group) > 1] or [samples[:1]]
    residuals = np.concatenate([group - group.mean(axis=0) for group in repeated])
    return residuals.T @ residuals / max(len(residuals) - len(repeated), 1)


def fit_whitening(embeddings: np.ndarray, people: np.ndarray, splits: tuple[int, ...]) -> Pca:
    """Whiten each kind of feature, give them equal weight, and keep the strongest directions of the whole."""
    from scipy.linalg import block_diag

    evenly = _evenly(people)
    kinds = np.split(embeddings.astype(np.float32), splits, axis=1)
    basis = block_diag(*(_whiten(kind, people, evenly) for kind in kinds))
    basis = basis @ Pca.fit(embeddings[evenly] @ basis, _MOST_DIMENSIONS).basis
    stored = (basis / abs(basis).max() * 1e3).astype(np.float16)  # Halves the file; only directions matter.
    return Pca(embeddings[evenly].mean(axis=0, keepdims=True, dtype=np.float32), stored)


def _whiten(samples: np.ndarray, people: np.ndarray, evenly: np.ndarray) -> np.ndarray:
    """Even out the spread between people, then play down what varies within one person."""
    pca = Pca.fit(samples[evenly], min(_MOST_WHITENED, len(evenly) // 4))
    used = pca.variances > 1e-3 * pca.variances[0]  # dlib's 128 outputs span only 77 directions.
    basis = pca.basis[:, used] / np.sqrt(pca.variances[used] + 0.1 * pca.variances[used].mean())
    variances, axes = np.linalg.eigh(within_person_covariance(samples @ basis, people))
    basis = basis @ (axes / np.sqrt(variances + 1.5 * variances.mean() + 1e-6))
    return basis / np.sqrt((samples[evenly] @ basis).var(axis=0).sum())


def fit_metric(vectors: np.ndarray, network_outputs: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Give back the weight that whitening took from a face's broad traits, which the network's own output keeps.

    Plain cosines are fairer without it. But where the cohort evens out crowding, it refuses the strangers
    who share a person's fine detail and nothing else.
    """
    rows = _evenly(people)
    targets = unit(network_outputs[rows] - network_outputs[rows].mean(axis=0, dtype=np.float64))
    restoring = np.linalg.lstsq(identity(vectors[rows]), targets, rcond=1e-3)[0]
    return np.linalg.cholesky((1 - _RESTORED) * np.eye(len(restoring)) + _RESTORED * restoring @ restoring.T)


def blind_to(shifts: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Return the metric under which moving a face by any of (N, D) shifts changes nothing."""
    axes = np.linalg.qr((shifts @ metric).T)[0]
    return metric - metric @ axes @ axes.T


def fit_cohort(vectors: np.ndarray, people: np.ndarray, metric: np.ndarray, same_light: tuple[float, float]) -> Cohort:
    """Fit the mixture, with a scale that `calibrate` has yet to set."""
    from sklearn.mixture import GaussianMixture

    chosen = _evenly(people)
    samples = unit(identity(vectors[chosen]) @ metric)
    for components in range(min(_MOST_COMPONENTS, len(set(people)) // 200 + 1), 0, -1):
        mixture = GaussianMixture(components, reg_covar=2e-4, max_iter=6, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # Stopping early is meant: more steps only overfit.
            members = mixture.fit_predict(samples)
        if min(len(set(people[chosen][members == k])) for k in range(components)) >= LEAST_PEOPLE_PER_COMPONENT:
            break
    factors = np.linalg.cholesky(mixture.covariances_).astype(np.float16)
    parts = metric.astype(np.float16), mixture.weights_, mixture.means_, factors, same_light, (1, 0), 0, -1
    return Cohort(*(np.asarray(part, np.float32) for part in parts))


def stranger_outputs(cohort: Cohort, vectors: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Enrol each person from up to three faces, and return the raw output of everyone else's against each."""
    groups = [group[:3] for group in groups_of(people)[:_MOST_ENROLLED]]
    rows = np.array([fit_person(cohort, vectors[group]) for group in groups])
    firsts, probes = [group[0] for group in groups], np.concatenate(groups)
    # Public sets hold some pictures twice under different names.
    copies = identity(vectors[probes]) @ identity(vectors[firsts]).T > SAME_PICTURE_COSINE
    return raw_outputs(cohort, rows, vectors[probes])[(people[probes][:, None] != people[firsts]) & ~copies]


def calibrate(cohort: Cohort, vectors: np.ndarray, people: np.ndarray) -> Cohort:
    """Set the scale on people that the cohort was not fitted to.

    Strangers' outputs have a normal tail, which is fitted where the data can show it. The scale is the line that
    meets that tail at the usual thresholds; above and below them it errs towards refusing a name.
    """
    from scipy.special import ndtri

    outputs = stranger_outputs(cohort, vectors, people)
    shown = np.geomspace(20, 1000, 8) / len(outputs)
    tail = np.polyfit(ndtri(shown), np.quantile(outputs, 1 - shown), 1)
    slope, intercept = np.polyfit(np.polyval(tail, ndtri(10**-_USUAL_THRESHOLDS)), _USUAL_THRESHOLDS, 1)
    pairs = [identity(vectors[group[:8]]) for group in groups_of(people) if len(group) > 1]
    cosines = [cosine for faces in pairs for cosine in (faces[1:] * faces[:-1]).sum(axis=1)]
    unlike = np.quantile(cosines, 0.01) if len(cosines) >= 100 else -1
    fitted = {"scale": (slope, intercept), "usual_score": outputs.mean() * slope + intercept, "unlike_cosine": unlike}
    return replace(cohort, **{name: np.array(value, np.float32) for name, value in fitted.items()})
