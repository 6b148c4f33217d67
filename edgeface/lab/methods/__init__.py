"""Face recognition methods as scikit-learn classifiers. Each loads on first use, so listing them is free."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgeface.lab.methods.base import FaceMethod

METHODS = {
    "fblcm": ("fblcm", "Fblcm"),
    "blcm": ("fblcm", "Blcm"),
    "flbp": ("fblcm", "Flbp"),
    "glcm": ("fblcm", "Glcm"),
    "bow": ("fblcm", "BagOfWords"),
    "lbp-pca": ("lbp_pca", "LbpPca"),
    "ssv": ("ssv", "Ssv"),
    "afta": ("afta", "Afta"),
    "eigenfaces": ("eigenfaces", "Eigenfaces"),
    "hybrid": ("daemon", "Hybrid"),
    "texture": ("daemon", "Texture"),
}
CLASSIFIERS = ("forest", "network", "svm")
# The LBP-PCA paper's numbers of parts, as rows and columns.
GRID_OF_PARTS = {1: (1, 1), 2: (1, 2), 4: (2, 2), 6: (3, 2), 8: (4, 2), 10: (5, 2), 12: (4, 3)}


def make_method(name: str, as_published: bool = False, **settings: Any) -> FaceMethod:
    """Return the named method unfitted, in its tuned or its published form, with `settings` changed."""
    module, class_name = METHODS[name]
    method = getattr(import_module(f"{__name__}.{module}"), class_name)
    return method().set_params(**(method.PUBLISHED if as_published else {}) | settings)
