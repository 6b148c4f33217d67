"""The loaded models of one profile. Cameras and threads share one engine."""

import hashlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from edgeface.core.errors import ModelError
from edgeface.core.settings import Settings
from edgeface.descriptors.pca import Pca
from edgeface.matching.cohort import Cohort
from edgeface.models.embedders import Embedder, load_embedder
from edgeface.models.files import SHIPPED, manifest, obtain, sha256
from edgeface.models.fitted import TEXTURE_BASIS, load_arrays, save_arrays
from edgeface.models.memory import frugal_loading
from edgeface.models.runtimes import LiteNetwork
from edgeface.vision.detection import Detector
from edgeface.vision.encoding import Encoder, Look
from edgeface.vision.finding import find_faces
from edgeface.vision.mesh import Mesh
from edgeface.vision.texture import TextureBasis

# Raise this when a change to the code alters vectors or SVM rows: galleries then encode themselves again.
_RECIPE = b"5"


@dataclass(frozen=True, eq=False)
class Networks:
    embedder: Embedder | None
    detector: Detector
    mesh: Mesh

    @classmethod
    def load(cls, settings: Settings) -> Self:
        cv2.setNumThreads(1)  # On pictures this small, handing work to threads costs more than it saves.
        embedder = load_embedder(settings)  # First, so that its passing peak of memory comes on top of little.
        detector, mesh = (
            LiteNetwork(obtain(model, settings.models, settings.download_models))
            for model in (manifest().detector, manifest().mesh)
        )
        return cls(embedder, Detector(detector), Mesh(mesh))


@dataclass(frozen=True, eq=False)
class Engine:
    detector: Detector
    mesh: Mesh
    encoder: Encoder
    cohort: Cohort
    matcher_id: str  # Stored SVM rows hold only for the same one.

    @classmethod
    @frugal_loading()
    def load(cls, settings: Settings) -> Self:
        networks = Networks.load(settings)
        path = own_calibration(settings, networks.embedder)
        if not path.exists():
            if networks.embedder and settings.embedder:
                raise ModelError(
                    f"{settings.embedder} is not calibrated, so it names nobody. "
                    "Run `edgeface calibrate DIR` on a folder of other people's faces."
                )
            path = SHIPPED / f"{settings.profile}.npz"
        arrays = load_arrays(path)
        recipe, whitening = _RECIPE + sha256(TEXTURE_BASIS).encode(), None
        if networks.embedder:
            whitening = Pca(arrays.pop("whitening_mean"), arrays.pop("whitening_basis"))
            recipe += networks.embedder.digest.encode() + whitening.basis.tobytes()
        encoder_id = f"{settings.profile}-{hashlib.sha256(recipe).hexdigest()[:8]}"
        encoder = Encoder(encoder_id, load_texture_basis(), networks.embedder, whitening)
        return cls(networks.detector, networks.mesh, encoder, Cohort(**arrays), f"{encoder_id}-{sha256(path)[:8]}")

    @property
    def same_camera_surplus(self) -> float:
        """What to add to the threshold, as texture alone finds two people on one camera more alike than photos do."""
        return 0 if self.encoder.embedder else 0.75

    def looks(self, bgr: np.ndarray) -> list[Look]:
        """Return a look at each face in a still picture, largest first."""
        return [self.encoder.look(face) for face in find_faces(self.detector, self.mesh, bgr)]


def load_texture_basis() -> TextureBasis:
    return TextureBasis.from_arrays(load_arrays(TEXTURE_BASIS))


def own_calibration(settings: Settings, embedder: Embedder | None) -> Path:
    """Return where `edgeface calibrate` keeps its result, which takes the place of the shipped one."""
    return settings.home / f"calibration-{embedder.digest[:16] if embedder else 'texture'}.npz"


def save_calibration(path: Path, cohort: Cohort, whitening: Pca | None) -> None:
    arrays = {field.name: getattr(cohort, field.name) for field in fields(cohort)}
    arrays |= {name: arrays[name].astype(np.float16) for name in ("metric", "factors")}
    if whitening:
        arrays |= {"whitening_mean": whitening.mean, "whitening_basis": whitening.basis}
    save_arrays(path, arrays)
