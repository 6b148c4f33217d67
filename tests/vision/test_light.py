import cv2
import numpy as np

from edgeface.core.vectors import unit


def test_a_lamp_on_either_side_counts_as_the_same_light(engines, hopper):
    engine, bgr = engines("texture"), cv2.imread(str(hopper))
    x1, _, x2, _ = engine.looks(bgr)[0].face.box
    gain = np.interp(np.arange(bgr.shape[1]), (x1, x2), (1, 0.2))[:, None]
    lit = (bgr * gain).astype(np.uint8)

    from_left, from_right = (unit(engine.looks(one)[0].light) for one in (lit, cv2.flip(lit, 1)))

    assert from_left @ from_right > 0.9
