import cv2

from edgeface.vision.quality import worth


def test_enlarging_a_small_face_adds_little_worth(engines, hopper):
    engine, sharp = engines("texture"), cv2.imread(str(hopper))
    small = cv2.resize(sharp, None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA)

    real, enlarged = (engine.looks(bgr)[0] for bgr in (sharp, cv2.resize(small, sharp.shape[1::-1])))

    assert min(real.face.square.side, enlarged.face.square.side) > 120
    assert worth(real) > 0.7
    assert worth(enlarged) < 0.25
