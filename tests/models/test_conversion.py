import shutil

import cv2
import pytest

from edgeface.cameras.photos import read_photo
from edgeface.core.settings import load_settings
from edgeface.core.vectors import unit
from edgeface.models.conversion import runnable
from edgeface.models.loading import Model, load_embedder, load_model
from edgeface.models.manifest import manifest
from edgeface.models.runtimes import LiteNetwork
from edgeface.vision.encoding import embed
from edgeface.vision.geometry import Square, apart


def test_sface_in_8_bits_agrees_with_the_makers_network(engines, published_sface, hopper):
    (look,) = engines("hybrid").looks(read_photo(hopper).bgr)
    exact = load_embedder(load_settings(embedder=published_sface, embedder_mean=0, embedder_std=1))

    assert unit(embed(engines("hybrid").encoder.embedder, look.face)) @ unit(embed(exact, look.face)) > 0.997


@pytest.mark.parametrize("wrong", [{}, {"embedder_mean": 0, "embedder_std": 1, "embedder_channels": "BGR"}])
def test_an_own_embedders_scaling_and_channels_are_heeded(engines, published_sface, hopper, wrong):
    (look,) = engines("hybrid").looks(read_photo(hopper).bgr)
    other = load_embedder(load_settings(embedder=published_sface, **wrong))

    assert unit(embed(engines("hybrid").encoder.embedder, look.face)) @ unit(embed(other, look.face)) < 0.99


def test_the_detector_of_any_shape_gives_its_makers_answers(collins):
    settings, entry = load_settings(), manifest().detector
    makers, ours = Model(LiteNetwork(settings.models / entry.file), entry.input), load_model(entry, settings)
    bgr = cv2.resize(read_photo(collins).bgr, (192, 192), interpolation=cv2.INTER_AREA)
    ours(bgr[:160])  # It has had another shape meanwhile.

    for theirs, own in zip(makers(bgr), ours(bgr), strict=True):
        assert own.ravel() == pytest.approx(theirs.ravel(), abs=0.01)


@pytest.mark.parametrize("sixths", [(6, 4), (3, 6), (4, 3), (3, 3)])
def test_a_face_lies_at_the_same_place_in_a_window_of_any_shape(engines, collins, sixths):
    detector, bgr = engines("texture").detector, read_photo(collins).bgr
    region = Square(250, 150, 600)

    whole = detector.detect(bgr, region)[0].square
    part = detector.detect(bgr, region, shares=(sixths[0] / 6, sixths[1] / 6))[0].square

    assert apart(whole, part) < 0.06
    assert part.side == pytest.approx(whole.side, rel=0.15)


def test_a_damaged_conversion_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    entry = manifest().embedder
    original = tmp_path / entry.file
    shutil.copy(load_settings().models / entry.file, original)
    sound = (converted := runnable(entry, original)).read_bytes()
    converted.write_bytes(sound[:-1])

    assert runnable(entry, original).read_bytes() == sound
