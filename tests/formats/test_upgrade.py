"""What the first release encoded stays in use under today's encoders. That release made the samples.

`indexer-4` has Eileen Collins enrolled, Grace Hopper in the inbox, and an unnamed sighting of each under each profile.
"""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edgeface.core.settings import load_settings
from edgeface.gallery import care
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.indexer.face_search import find, linked_strangers
from edgeface.library import Edgeface
from edgeface.recognition.calibration import own_calibration
from edgeface.store import history, visits

HERE = Path(__file__).parent


@pytest.fixture
def upgraded(home, engines):
    shutil.copytree(HERE / "indexer-4", home)
    with Gallery(load_settings(), engines("hybrid")) as gallery:
        yield gallery


def cameras(events):
    return sorted(event.camera for event in events)


def test_old_sightings_are_listed_and_found_by_photo(upgraded, hopper, collins):
    assert len(list(history.sightings(upgraded.db))) == len(linked_strangers(upgraded)) == 4
    assert cameras(found.event for found in find(upgraded, hopper)) == ["hybrid-hopper", "texture-hopper"]
    assert cameras(found.event for found in find(upgraded, collins)) == ["hybrid-collins", "texture-collins"]


def test_someone_enrolled_before_takes_their_old_sightings_along_and_nobody_elses(upgraded):
    care.forget(upgraded, "Eileen Collins")

    assert cameras(history.sightings(upgraded.db)) == ["hybrid-hopper", "texture-hopper"]
    assert len(visits.unnamed_faces(upgraded.db)) == 1


def test_someone_enrolled_afterwards_does_too_with_their_face_in_the_inbox(upgraded, hopper):
    enroll(upgraded, "Grace Hopper", [hopper])
    assert [face.encoder for face in visits.unnamed_faces(upgraded.db)] == [upgraded.engine.encoder.id]

    care.forget(upgraded, "Grace Hopper")

    assert cameras(history.sightings(upgraded.db)) == ["hybrid-collins", "texture-collins"]
    assert visits.unnamed_faces(upgraded.db) == []


@pytest.mark.parametrize("profile", ["hybrid", "texture"])
def test_an_old_index_of_faces_is_searched(cli, hopper, tmp_path, profile):
    index = shutil.copytree(HERE / "faces-index-1", tmp_path / "index")

    (found,) = cli("search", index, hopper, "--descriptor", profile, "--json").records

    assert [Path(result["file"]).name for result in found["results"]] == ["hopper.jpg", "collins.png"]


@pytest.mark.parametrize("sample", sorted(HERE.glob("calibration-*.npz")), ids=lambda path: path.name)
def test_a_calibration_for_an_own_embedder_still_names(sample, published_sface, home, tmp_path, collins, hopper, clip):
    network = onnx.load(published_sface)
    for tensor in network.graph.initializer:  # It was made for SFace with an input from -1 to 1.
        if tensor.name.startswith("scalar_op"):
            tensor.CopyFrom(numpy_helper.from_array(np.float32([tensor.name == "scalar_op2"]), tensor.name))
    onnx.save(network, embedder := tmp_path / "own.onnx")
    home.mkdir()
    shutil.copy(sample, own_calibration(load_settings(embedder=embedder)))

    with Edgeface(embedder=embedder) as door:
        door.enroll("Eileen", collins)

        assert door.identify(hopper)[0].name is None
        assert [(event.event_type, event.name) for event in door.watch(clip)][:2] == [
            ("recognized", "Eileen"),
            ("stranger", None),
        ]
