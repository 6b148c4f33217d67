"""A face's texture: fuzzy LBP, LBP and BLCM in blocks of the frontalised face, reduced to one short vector.

Frontalising takes the face's shape out of the picture, so the landmarks go into the vector too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgeface.descriptors.blcm import binarise, block_blcm
from edgeface.descriptors.blocks import split_blocks
from edgeface.descriptors.flbp import block_flbp, to_uniform
from edgeface.descriptors.lbp import block_lbp
from edgeface.descriptors.pca import Pca
from edgeface.vision.geometry import cut, transform
from edgeface.vision.mesh import Face

SIDE = 96
WARP_NODES = 16  # Along each side; the warp is interpolated between them.
_GRID = (12, 12)
_CUT_SIDE = 144
_ALL_ONE_HALF_DEGREES = 45


def frontalise(face: Face, warp: np.ndarray) -> np.ndarray:
    """Return the inner face as float32 (96, 96) log brightness, each landmark moved to its usual place.

    `warp` is (nodes, 468): it gives the source position of each grid node from the landmarks.
    """
    to_image = face.square.scaled(1.2).to_image(_CUT_SIDE)
    grey = cv2.cvtColor(cut(face.image, to_image, _CUT_SIDE), cv2.COLOR_BGR2GRAY)
    points = transform(face.points, cv2.invertAffineTransform(to_image)).astype(np.float32)
    sources = cv2.resize((warp @ points).reshape(WARP_NODES, WARP_NODES, 2), (SIDE, SIDE))
    frontal = cv2.remap(grey.astype(np.float32), sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # In logarithms, differences between neighbours do not depend on how much light there is.
    return cv2.GaussianBlur(100 * cv2.log(frontal + np.float32(1 + frontal.mean() / 16)), (5, 5), 0.6)


def block_features(frontal: np.ndarray, yaw: float) -> np.ndarray:
    """Return float32 (72, 207). The halves are folded together, favouring the one that faces the camera."""
    half = SIDE // 2
    halves = np.hstack([frontal[:, :half], frontal[:, : half - 1 : -1]])
    left = min(max(0.5 + yaw / _ALL_ONE_HALF_DEGREES / 2, 0), 1)
    shares = np.array([left, 1 - left], np.float32)

    def folded(blocks: np.ndarray) -> np.ndarray:
        return (shares @ blocks.reshape(_GRID[0], 2, -1)).reshape(len(blocks) // 2, -1)

    fine = to_uniform(folded(block_flbp(halves, _GRID, fuzziness=4)))
    halved = cv2.pyrDown(halves)
    broad = to_uniform(folded(block_flbp(halved, _GRID, fuzziness=8)))
    smooth = cv2.GaussianBlur(halves, (5, 5), 0.8)
    coarse = folded(block_lbp(smooth, _GRID, radius=3))
    binary = folded(block_blcm(binarise(smooth), _GRID))
    contrast = cv2.resize(halved - cv2.GaussianBlur(halved, (0, 0), 2.5), (3 * _GRID[1], 3 * _GRID[0]))
    tones = folded(split_blocks(np.tanh(contrast / (2 * abs(contrast).mean() + np.float32(1e-6))), _GRID))
    return np.hstack([np.sqrt(fine), 0.6 * np.sqrt(broad), 0.3 * np.sqrt(coarse), 0.2 * binary, 0.3 * tones])


def shading(frontal: np.ndarray) -> np.ndarray:
    """Return the (144,) broad pattern of light and shade, its brighter side on the left.

    A face's halves are folded together, so a lamp on either side leaves the same mark on its vector.
    """
    broad = cv2.resize(frontal, _GRID, interpolation=cv2.INTER_AREA)
    left, right = np.hsplit(broad, 2)
    return (broad if left.sum() >= right.sum() else broad[:, ::-1]).ravel() - broad.mean()


@dataclass(frozen=True, eq=False)
class TextureBasis:
    """What `tools/fitting/` learns about texture."""

    warp: np.ndarray
    blocks: Pca  # One basis a block
    shape: Pca
    metric: Pca  # From both reduced: keeps what tells people apart, drops light and pose. Its strongest come last.
    light: Pca  # The ways in which shading differs between photos of one person
    aspects: Pca  # From a look's traits to a logit for each `Aspect`. It shapes no vector.

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        names = "blocks", "shape", "metric", "light", "aspects"
        return cls(arrays["warp"], *(Pca(arrays[f"{name}_mean"], arrays[f"{name}_basis"]) for name in names))

    def reduce(self, features: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """Turn one face's block features and shape into what the metric takes."""
        return np.concatenate([self.blocks.project(features[:, None]).ravel(), self.shape.project(shape)[0]])
