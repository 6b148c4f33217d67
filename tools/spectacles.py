"""Drawing spectacles on a face.

Photo collections hold far fewer wearers than an office does, and the network finds wearers alike.
Without these the cohort would not know how common that likeness is.
"""

import cv2
import numpy as np

from edgeface.vision.mesh import Face

_EYES = ([33, 133], [362, 263])
_BRIDGE, _TEMPLES = 168, (127, 356)
_SHIFT = 4  # Bits of sub-pixel precision for drawing


def with_spectacles(face: Face, random: np.random.Generator) -> np.ndarray:
    """Return a copy of the face's picture with spectacles of a random shape, strength and colour."""
    image, points = face.image.copy(), face.points @ (1, 1j)
    eyes = [points[corners].mean() for corners in _EYES]
    across = eyes[1] - eyes[0]  # As a complex number: both the scale and the tilt
    circle, squareness = np.exp(1j * np.linspace(0, 2 * np.pi, 33)), 2 / random.uniform(2.3, 5)
    shape = np.sign(circle.real) * abs(circle.real) ** squareness * random.uniform(0.37, 0.43)
    shape = shape + 1j * np.sign(circle.imag) * abs(circle.imag) ** squareness * random.uniform(0.19, 0.32)
    drop, shrink, haze = random.uniform(0, 0.12), random.uniform(0.88, 1), random.uniform(-0.1, 0.15)
    lenses = [eye + across * (shape + 1j * drop + 0.03 * side) for eye, side in zip(eyes, (-1, 1), strict=True)]
    for eye, lens in zip(eyes, lenses, strict=True):
        through = cv2.warpAffine(image, cv2.getRotationMatrix2D((eye.real, eye.imag), 0, shrink), image.shape[1::-1])
        mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [_fixed(lens)], 255, shift=_SHIFT)
        cv2.copyTo(cv2.convertScaleAbs(through, alpha=1 - abs(haze), beta=max(haze, 0) * 255), mask, image)
    rims = [lens[16:] for lens in lenses] if random.random() < 0.2 else lenses  # Half-rims have only the top.
    bridge = np.array([lenses[0][30], points[_BRIDGE] + across * 1j * drop, lenses[1][18]])
    arms = [np.array([lenses[0][18], points[_TEMPLES[0]]]), np.array([lenses[1][30], points[_TEMPLES[1]]])]
    colour = random.choice([20, 45, 90, 170]) * random.uniform(0.8, 1.2, 3)
    width = abs(across) * random.uniform(0.015, 0.07)
    lines = [_fixed(line) for line in (*rims, bridge, *arms)]
    framed = cv2.polylines(image.copy(), lines, False, colour.tolist(), max(round(width), 1), cv2.LINE_AA, _SHIFT)
    opacity = min(width, random.uniform(0.7, 1))
    return cv2.addWeighted(framed, opacity, image, 1 - opacity, 0)


def _fixed(line: np.ndarray) -> np.ndarray:
    return np.round(np.column_stack([line.real, line.imag]) * 2**_SHIFT).astype(np.int32)
