"""The daemon's two profiles as classifiers: its own detector, encoder, SVMs and threshold."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.utils.validation import check_is_fitted

from edgeface.core.errors import EdgefaceError
from edgeface.core.settings import Profile, load_settings
from edgeface.core.types import Person
from edgeface.descriptors.blcm import binarise
from edgeface.descriptors.lbp import lbp_codes
from edgeface.lab.dataset import Sample
from edgeface.lab.methods.base import FaceMethod, Images, Stages
from edgeface.matching.matcher import Matcher
from edgeface.matching.svm import fit_person
from edgeface.recognition.engine import Engine
from edgeface.vision.encoding import Look
from edgeface.vision.finding import prominence


@dataclass(eq=False, repr=False, kw_only=True)
class DaemonMethod(FaceMethod):
    """Each photo stands for its most prominent face. One with no face scores minus infinity for everybody."""

    false_name_rate: float = 0.01
    random_state: int = 0  # Nothing here is random; the protocol gives every method a seed.

    PROFILE: ClassVar[Profile]

    def fit(self, X: Images, y: Any) -> Self:
        settings = load_settings(profile=self.PROFILE, false_name_rate=self.false_name_rate)
        self.engine_ = Engine.load(settings)
        self.classes_, labels = np.unique(y, return_inverse=True)
        vectors = self._vectors(X)
        if not vectors:
            raise EdgefaceError("No face was found in any training photo. Use larger or clearer photos.")
        self.matcher_ = Matcher(self.engine_.cohort, settings.false_name_rate, [])
        faces, owners = np.stack(list(vectors.values())), labels[list(vectors)]
        self.with_faces_ = np.unique(owners)
        for label in self.with_faces_:
            person = Person(id=str(label), name=str(self.classes_[label]))
            self.matcher_.add(person, fit_person(self.engine_.cohort, faces[owners == label]))
        return self

    def scores(self, X: Images) -> np.ndarray:
        check_is_fitted(self, "matcher_")
        scores = np.full((len(X), len(self.classes_)), -np.inf)
        for place, vector in self._vectors(X).items():
            scores[place, self.with_faces_] = self.matcher_.scores(vector)
        return scores

    def accepts(self, X: Images) -> np.ndarray:
        """Return whether each best match clears the daemon's threshold and its margin over the runner-up."""
        accepted = np.zeros(len(X), bool)
        for place, vector in self._vectors(X).items():
            match = self.matcher_.match(vector)
            accepted[place] = bool(match and match.person)
        return accepted

    def stages(self, image: np.ndarray) -> Stages:
        if not (look := self._look(image)):
            return []
        marked = look.face.image.copy()
        for x, y in look.face.points.round().astype(int).tolist():
            cv2.circle(marked, (x, y), max(marked.shape) // 400, (0, 255, 0), cv2.FILLED)
        return [
            ("Landmarks", marked),
            ("Frontalised", look.frontal),
            ("Laplacian, binarised", binarise(look.frontal) * np.uint8(255)),
            ("LBP codes", lbp_codes(look.frontal)),
        ]

    def _vectors(self, images: Images) -> dict[int, np.ndarray]:
        """Return the vector of each image that shows a face, by its place."""
        vectors = enumerate(self._vector(Sample.of(image)) for image in images)
        return {place: vector for place, vector in vectors if vector is not None}

    def _vector(self, sample: Sample) -> np.ndarray | None:
        def encode() -> np.ndarray | None:
            look = self._look(sample.read())
            return self.engine_.encoder.encode(look) if look else None

        return sample.kept(self.engine_.encoder.id, encode)

    def _look(self, image: np.ndarray) -> Look | None:
        looks = self.engine_.looks(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        return max(looks, key=lambda look: prominence(look.face), default=None)


class Hybrid(DaemonMethod):
    PROFILE = "hybrid"


class Texture(DaemonMethod):
    PROFILE = "texture"
