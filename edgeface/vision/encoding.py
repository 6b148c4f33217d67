"""From a face's landmarks to its vector. The two profiles differ only in whether there is an embedder."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edgeface.core.vectors import joined, unit
from edgeface.descriptors.pca import Pca
from edgeface.models.embedders import Embedder
from edgeface.vision.exposure import brighten
from edgeface.vision.geometry import cut, similarity
from edgeface.vision.mesh import Face
from edgeface.vision.texture import TextureBasis, block_features, frontalise, shading

TEXTURE_SHARE = 0.14  # Of a hybrid cosine. More helps on one camera and day, and harms across them.
ALL_VIEWS = 4
_HYBRID_TEXTURE = 48  # Its strongest dimensions, which come last; more would take a person over 1 kB.


@dataclass(frozen=True, eq=False)
class Look:
    """One aligned face. Each step is taken when first asked for, and only once."""

    face: Face
    basis: TextureBasis

    @cached_property
    def frontal(self) -> np.ndarray:
        return frontalise(self.face, self.basis.warp)

    @cached_property
    def texture(self) -> np.ndarray:
        return unit(self.basis.encode(block_features(self.frontal, self.face.yaw)))

    @cached_property
    def brightness(self) -> float:
        return math.exp(cv2.mean(self.frontal)[0] / 100)

    @cached_property
    def sharpness(self) -> float:
        """The strength of detail the size of an eyelid, in per cent of local brightness."""
        return cv2.meanStdDev(cv2.Laplacian(cv2.pyrDown(self.frontal)[4:-4, 8:-8], -1))[1].item()

    @cached_property
    def fineness(self) -> float:
        """The strength of detail half that size, against it. Usually 0.35 for 40 real pixels, however enlarged."""
        return cv2.meanStdDev(cv2.Laplacian(self.frontal[8:-8, 16:-16], -1))[1].item() / self.sharpness

    @cached_property
    def light(self) -> np.ndarray:
        return self.basis.light.project(shading(self.frontal))[0]


def chip_for(embedder: Embedder, face: Face, view: int = 0) -> np.ndarray:
    mesh_points, targets, mirrored = embedder.views[view]
    chip = brighten(cut(face.image, similarity(targets, face.points[mesh_points].mean(axis=1)), embedder.side))
    return cv2.flip(chip, 1) if mirrored else chip


def embed(embedder: Embedder, face: Face, views: int = ALL_VIEWS) -> np.ndarray:
    """Return the mean over the embedder's first few views."""
    return np.mean([embedder.embed(chip_for(embedder, face, view)) for view in range(views)], axis=0)


def fuse(texture: np.ndarray, light: np.ndarray, whitened_embedding: np.ndarray | None) -> np.ndarray:
    """Join the parts of one vector, or of a stack of them."""
    if whitened_embedding is None:
        return joined(texture, light)
    parts = [
        unit(whitened_embedding) * (1 - TEXTURE_SHARE) ** 0.5,
        unit(texture[..., -_HYBRID_TEXTURE:]) * TEXTURE_SHARE**0.5,
    ]
    return joined(np.concatenate(parts, axis=-1), light)


@dataclass(frozen=True, eq=False)
class Encoder:
    id: str  # Vectors may be compared only if this is the same.
    basis: TextureBasis
    embedder: Embedder | None
    whitening: Pca | None

    def look(self, face: Face) -> Look:
        return Look(face, self.basis)

    def encode(self, look: Look, views: int = ALL_VIEWS) -> np.ndarray:
        whitened = None
        if self.embedder and self.whitening:
            whitened = self.whitening.project(embed(self.embedder, look.face, views))[0]
        return fuse(look.texture, look.light, whitened)
