"""One person's linear SVM: their photos against the cohort and their own "not me" faces."""

from importlib import import_module

import numpy as np

from edgeface.core.vectors import SAME_PICTURE_COSINE, identity, light, unit
from edgeface.matching.cohort import Cohort
from edgeface.matching.matcher import raw_outputs

_C = 1.5  # Shared out over each class. More would let the one odd photo outweigh the usual ones.
_NOT_ME_C = 0.04  # Shared out too. Much more would turn the SVM away from the owner, whom those faces resemble.
# With the noise of single photos averaged away, look-alikes too come nearer: by up to this much, past so many scenes.
_CLEARER, _FEW_SCENES = 0.02, 2
_HARD_NEGATIVES = 300  # The rest of the cohort lies too far away to change the result.
_NOT_ME_SCORE = 2.5  # Under any threshold that a rate of 1% or less gives


def warm_up(cohort: Cohort) -> None:
    """Spend the second that the first fit takes now, rather than later while holding a lock."""
    import_module("sklearn.svm")
    _ = cohort.faces


def fit_person(cohort: Cohort, photos: np.ndarray, not_me: np.ndarray | None = None) -> np.ndarray:
    """Return one row of a Matcher, float32: the SVM's unit direction, the photos' light, and a bar.

    It depends on nobody else in the gallery, so every door gets the same row in any order of enrolment.
    """
    from sklearn.svm import LinearSVC

    not_me = photos[:0] if not_me is None else not_me
    own = cohort.place(identity(photos))
    nearest = np.argpartition(cohort.faces @ own.mean(axis=0), -_HARD_NEGATIVES)[-_HARD_NEGATIVES:]
    groups = [own, cohort.faces[np.sort(nearest)], cohort.place(identity(not_me))]
    counts = [len(group) for group in groups]
    costs = np.repeat([_C / len(photos), _C / len(cohort.faces), _NOT_ME_C / max(len(not_me), 1)], counts)
    svm = LinearSVC(dual=False).fit(np.concatenate(groups), np.repeat([1, 0, 0], counts), sample_weight=costs)
    direction = unit(svm.coef_[0]).astype(np.float32)
    scenes = (1 / (identity(photos) @ identity(photos).T > SAME_PICTURE_COSINE).sum(axis=1)).sum()
    bar = cohort.bar_for(direction) + _CLEARER * max(1 - _FEW_SCENES / scenes, 0)
    row = np.concatenate([direction, unit(light(photos).sum(axis=0)), [bar]], dtype=np.float32)
    if len(not_me):
        excess = cohort.to_score(raw_outputs(cohort, row[None], not_me)).max() - _NOT_ME_SCORE
        row[-1] += max(excess, 0) / cohort.scale[0]
    return row
