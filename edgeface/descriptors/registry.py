"""The one list of whole-image descriptors. Each loads on first use, so listing them costs nothing."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    import numpy as np

    from edgeface.descriptors.picture import Picture


class Descriptor(Protocol):
    """What a descriptor's module offers."""

    def describe(self, picture: Picture) -> np.ndarray:
        """Return the (D,) vector."""

    def distance(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the (N,) distances from one (D,) vector to each of (N, D); 0 is identical."""


TEXTURE = ("blcm", "flbp", "gabor_bank", "glcm", "lbp", "ssv")
LIRE = (
    "cedd", "fcth", "jcd", "hashing_cedd", "color_histogram", "color_layout", "edge_histogram", "gabor",
    "joint_histogram", "luminance_layout", "opponent_histogram", "phog", "tamura",
)  # fmt: skip
MODULES = {name: name for name in TEXTURE} | {name: f"lire.{name}" for name in LIRE}


def load(name: str) -> Descriptor:
    return cast(Descriptor, import_module(f"edgeface.descriptors.{MODULES[name]}"))
