"""The stored form of a face: an upright square JPEG from which any encoder can start again."""

import io

import cv2
import numpy as np

from edgeface.vision.geometry import Square, cut
from edgeface.vision.mesh import Face, Mesh

SIDE = 224
_MARGIN = 1.75
_JPEG_QUALITY = 92


def cut_crop(face: Face) -> np.ndarray:
    return cut(face.image, face.square.scaled(_MARGIN).to_image(SIDE), SIDE)


def to_jpeg(bgr: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def from_jpeg(crop: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(crop, np.uint8), cv2.IMREAD_COLOR)


def is_crop(data: bytes) -> bool:
    """Check a crop that came from elsewhere, its size before anything is decoded."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            if image.size != (SIDE, SIDE):
                return False
            image.load()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return from_jpeg(data) is not None


def face_in_crop(mesh: Mesh, crop_bgr: np.ndarray) -> Face:
    middle = (SIDE - 1) / 2
    return mesh.fit(crop_bgr, Square(middle, middle, SIDE / _MARGIN))
