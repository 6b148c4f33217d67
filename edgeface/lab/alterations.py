"""Ways to alter a uint8 BGR picture: the retrieval paper's six filters, and others that test the fusion."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

Alteration = Callable[[np.ndarray], np.ndarray]


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.clip(np.floor(values + 0.5), 0, 255).astype(np.uint8)


def noise(bgr: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    return _rounded(bgr + rng.normal(0, sigma, bgr.shape[:2])[..., None])


def turn(bgr: np.ndarray, quarters: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(bgr, quarters))


def tilt(bgr: np.ndarray, degrees: float) -> np.ndarray:
    height, width = bgr.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(bgr, matrix, (width, height))


def crop(bgr: np.ndarray, margins: tuple[float, ...]) -> np.ndarray:
    """Remove a share of the picture on the left, top, right and bottom."""
    height, width = bgr.shape[:2]
    left, top, right, bottom = np.rint(np.multiply(margins, [width, height] * 2)).astype(int)
    return bgr[top : height - bottom, left : width - right].copy()


def glow(bgr: np.ndarray, strength: float, radius: int) -> np.ndarray:
    halo = cv2.GaussianBlur(bgr.astype(np.float32), (2 * radius + 1,) * 2, radius / 3)
    return _rounded(bgr + strength * halo)


def invert(bgr: np.ndarray) -> np.ndarray:
    return 255 - bgr


def grey(bgr: np.ndarray) -> np.ndarray:
    return np.dstack([_rounded(bgr @ [0.114, 0.587, 0.299])] * 3)


def resize(bgr: np.ndarray, factor: float) -> np.ndarray:
    interpolation = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(bgr, None, fx=factor, fy=factor, interpolation=interpolation)


def recompress(bgr: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def paper_filters(rng: np.random.Generator) -> dict[str, Alteration]:
    """The paper does not define its filters exactly; these strengths come nearest to its scores."""
    return {
        "noise": partial(noise, sigma=12, rng=rng),
        "rotate": partial(turn, quarters=2),
        "crop": partial(crop, margins=(0.1,) * 4),
        "glow": partial(glow, strength=0.5, radius=50),
        "invert": invert,
        "grey": grey,
    }


def other_alterations(rng: np.random.Generator) -> dict[str, Alteration]:
    return {
        "noise 30": partial(noise, sigma=30, rng=rng),
        "quarter turn": partial(turn, quarters=1),
        "mirror": lambda bgr: cv2.flip(bgr, 1),
        "tilt 12": partial(tilt, degrees=12),
        "crop 4%": partial(crop, margins=(0.04,) * 4),
        "crop 18%": partial(crop, margins=(0.18,) * 4),
        "uneven crop": lambda bgr: crop(bgr, tuple(rng.uniform(0, 0.15, 4))),
        "glow 25%": partial(glow, strength=0.25, radius=20),
        "glow 80%": partial(glow, strength=0.8, radius=70),
        "resize 0.3": partial(resize, factor=0.3),
        "resize 1.7": partial(resize, factor=1.7),
        "JPEG 15": partial(recompress, quality=15),
        "four at once": lambda bgr: recompress(resize(grey(crop(bgr, (0.07,) * 4)), 0.6), 50),
    }
