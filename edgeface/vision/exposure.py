"""Raising dim pictures to a usual level, as the networks were trained on well-lit photos."""

import cv2
import numpy as np

_LEVELS = np.arange(256)


def brighten(face_bgr: np.ndarray) -> np.ndarray:
    """For a cut with a face in its middle."""
    gain = _gain(face_bgr, 110, 4)
    return cv2.convertScaleAbs(face_bgr, alpha=gain) if gain > 1 else face_bgr


def lift_shadows(scene_bgr: np.ndarray) -> np.ndarray:
    """For a cut with faces anywhere. Nothing burns out, so a face under a lamp at night is still found."""
    if (gain := _gain(scene_bgr, 80, 3)) <= 1:
        return scene_bgr
    return cv2.LUT(scene_bgr, (gain * _LEVELS / (1 + (gain - 1) * _LEVELS / 255)).astype(np.uint8))


def _gain(bgr: np.ndarray, level: float, most: float) -> float:
    top, left = (length // 3 for length in bgr.shape[:2])
    return float(level / max(sum(cv2.mean(bgr[top:-top, left:-left])) / 3, level / most))
