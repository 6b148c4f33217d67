"""Parting a face from its background: by its contour, and by a binary partition tree."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from scipy import ndimage, sparse
from skimage.measure import label
from sklearn.base import BaseEstimator
from sklearn.cluster import ward_tree

from edgeface.descriptors.pca import Pca
from edgeface.lab.learners.dense_kmeans import dense_kmeans

_TREE_SIDE = 32  # The tree is built at this size: its cost follows the number of regions.
_MODEL_SIDE = 12
_SMALLEST_FACE = 0.2  # As a share of the picture. Smaller nodes are pruned.
_VARIANCE_FLOOR = 1e-3  # For a face class fitted to very few pictures


def outline(grey: np.ndarray) -> np.ndarray:
    """Return uint8 (H, W), 1 inside the hull of the largest contour that stands out from the border."""
    _, bright = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    border = np.concatenate([bright[0], bright[:, 0], bright[:, -1]])  # The body crosses the lower edge.
    foreground = 1 - bright if border.mean() > 0.5 else bright
    contours, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    inside = _hull(max(contours, key=cv2.contourArea), grey.shape) if contours else foreground
    return inside if inside.mean() >= _SMALLEST_FACE / 2 else np.ones_like(grey)


def enhance(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Stretch the grey values found inside the contour over the whole range."""
    darkest, brightest, _, _ = cv2.minMaxLoc(grey, inside)
    return ((grey - darkest) * (255 / max(brightest - darkest, 1))).clip(0, 255).astype(np.uint8)


class FaceSegmenter(BaseEstimator):
    """Find the node of a picture's partition tree that looks most like the training faces, and refine it."""

    def __init__(self, levels: int = 6, components: int = 10) -> None:
        self.levels = levels
        self.components = components

    def fit(self, faces: Sequence[np.ndarray]) -> Self:
        small = [_shrink(face) for face in faces]
        greys = dense_kmeans(np.reshape(small, (-1, 1)).astype(float), self.levels)
        self.level_of_grey_ = abs(np.arange(256) - greys).argmin(axis=0)
        patches = np.stack([_patch(face, outline(face)) for face in small])
        self.face_class_ = Pca.fit(patches, self.components)
        self.residual_variance_ = self._offsets(patches)[1].mean() / (_MODEL_SIDE**2 - self.components)
        return self

    def cut(self, face: np.ndarray) -> np.ndarray:
        """Return the face's box, with the background in it made flat."""
        return self.stages(face)[-1][1]

    def stages(self, face: np.ndarray) -> list[tuple[str, np.ndarray]]:
        small = _shrink(face)
        levels = self.level_of_grey_[small]
        regions = label(levels, background=-1, connectivity=2) - 1
        touching = _adjacency(regions)
        nodes = _tree_nodes(small, regions, touching)
        large = nodes[nodes @ np.bincount(regions.ravel()) >= _SMALLEST_FACE * regions.size]
        node = large[self._distances(small, large[:, regions]).argmin()]
        refined = self._refine(small, regions, touching, node)[regions].view(np.uint8)
        inside = cv2.resize(
            _hull(cv2.findNonZero(refined), small.shape), face.shape[::-1], interpolation=cv2.INTER_NEAREST
        )
        return [
            ("k-means grey levels", levels),
            ("The tree's likeliest node", node[regions]),
            ("Refined", inside * np.uint8(255)),
            ("Cut out", _boxed(np.where(inside, face, np.uint8(cv2.mean(face, inside)[0])), inside)),
        ]

    def _refine(self, small: np.ndarray, regions: np.ndarray, touching: np.ndarray, node: np.ndarray) -> np.ndarray:
        """Merge the best neighbouring region for as long as the result is more like a face."""
        while True:
            neighbours = np.flatnonzero(touching[node].any(axis=0) & ~node)
            options = np.vstack([node, node | (neighbours[:, None] == np.arange(len(node)))])
            best = self._distances(small, options[:, regions]).argmin()
            if best == 0:
                return node
            node = options[best]

    def _offsets(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each patch's place in the face space, and its squared distance from that space."""
        inside = self.face_class_.project(patches)
        return inside, ((patches - self.face_class_.mean) ** 2).sum(axis=1) - (inside**2).sum(axis=1)

    def _distances(self, small: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return the Mahalanobis distance of each mask's box from the Gaussian face class."""
        # Masks with one box must tie exactly, so each box is measured once.
        boxes = [cv2.boundingRect(mask) for mask in np.ascontiguousarray(masks).view(np.uint8)]
        mask_of_box = dict(zip(boxes, masks, strict=True))
        inside, residual = self._offsets(np.stack([_patch(small, mask) for mask in mask_of_box.values()]))
        distances = (inside**2 / (self.face_class_.variances + _VARIANCE_FLOOR)).sum(axis=1)
        distances += residual / (self.residual_variance_ + _VARIANCE_FLOOR)
        distance_of_box = dict(zip(mask_of_box, distances, strict=True))
        return np.array([distance_of_box[box] for box in boxes])


def _shrink(face: np.ndarray) -> np.ndarray:
    return cv2.resize(face, (_TREE_SIDE, _TREE_SIDE), interpolation=cv2.INTER_AREA)


def _hull(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), cv2.convexHull(points), 1)


def _boxed(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return grey[top : top + height, left : left + width]


def _patch(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    patch = cv2.resize(_boxed(grey, mask), (_MODEL_SIDE, _MODEL_SIDE), interpolation=cv2.INTER_AREA)
    mean, deviation = cv2.meanStdDev(patch)
    return (patch.ravel() - mean.item()) / (deviation.item() + 1)


def _adjacency(regions: np.ndarray) -> np.ndarray:
    touching = np.zeros((regions.max() + 1,) * 2, bool)
    touching[regions[1:], regions[:-1]] = touching[regions[:, 1:], regions[:, :-1]] = True
    return touching | touching.T


def _tree_nodes(grey: np.ndarray, regions: np.ndarray, touching: np.ndarray) -> np.ndarray:
    """Merge touching regions, the most alike first. Returns bool (nodes, regions): what each node holds."""
    nodes = list(np.eye(len(touching), dtype=bool))
    if len(nodes) > 1:
        means = ndimage.mean(grey, regions, np.arange(len(nodes)))
        for one, other in ward_tree(means[:, None], connectivity=sparse.lil_matrix(touching))[0]:
            nodes.append(nodes[one] | nodes[other])
    return np.array(nodes)
