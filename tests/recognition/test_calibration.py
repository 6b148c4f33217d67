"""A user's own embedder: here a real network behind the ArcFace input."""

import numpy as np
import onnx
import pytest
from onnx import compose, numpy_helper, parser

from edgeface.core.settings import load_settings
from edgeface.models.embedders import converted
from edgeface.models.files import SHIPPED, manifest
from edgeface.models.fitted import FORMAT

ADAPTER = """<ir_version: 8, opset_import: ["": 13]>
adapter (float[1, 3, 112, 112] rgb) => (float[1, 3, 150, 150] adapted) {
    flipped = Gather<axis = 1>(rgb, order)
    scaled = Mul(flipped, half)
    shifted = Add(scaled, half)
    padded = Pad<mode = "edge">(shifted, pads)
    adapted = Resize<mode = "linear">(padded, , , size)
}"""


@pytest.fixture(scope="module")
def own_embedder(tmp_path_factory):
    adapter = parser.parse_model(ADAPTER)
    constants = {"order": [2, 1, 0], "half": np.float32(127.5), "size": [1, 3, 150, 150], "pads": [0, 0, 0, 2] * 2}
    adapter.graph.initializer.extend(
        numpy_helper.from_array(np.array(value), name) for name, value in constants.items()
    )
    network = onnx.load(converted(load_settings().models / manifest().embedder.file))
    onnx.save(
        compose.merge_models(adapter, network, [("adapted", "bgr")]),
        path := tmp_path_factory.mktemp("own") / "own.onnx",
    )
    return path


def test_an_own_embedder_names_nobody_until_it_is_calibrated(cli, data, own_embedder, collins, hopper, tmp_path):
    own = {"EDGEFACE_EMBEDDER": own_embedder, "EDGEFACE_FALSE_NAME_RATE": 0.01}
    (faces := tmp_path / "faces").mkdir()
    for person in sorted((data / "lfw").iterdir())[:320]:
        (faces / f"{person.name}.jpg").symlink_to(min(person.iterdir()))
    cli("enroll", "Eileen", collins)

    refused, too_few = cli("identify", collins, **own), cli("calibrate", faces, EDGEFACE_EMBEDDER=own_embedder)
    (result,) = cli("calibrate", faces, "--json", **own).records
    found = cli("identify", collins, hopper, "--json", **own).records

    assert (refused.status, "edgeface calibrate" in refused.err) == (1, True)
    assert (too_few.status, "at least 409 different people" in too_few.err) == (1, True)
    assert result["held_out_rate"] < 0.02
    assert [one["faces"][0]["name"] for one in found] == ["Eileen", None]


def test_a_file_that_is_no_embedder_is_refused(cli, collins):
    mesh = load_settings().models / manifest().mesh.file

    for path in (collins, mesh):
        result = cli("identify", collins, "--embedder", path)
        assert (result.status, "112x112" in result.err, result.err.count("\n")) == (1, True, 1)


@pytest.mark.parametrize("version", [FORMAT - 1, FORMAT + 1])
def test_a_calibration_of_another_format_is_refused_with_its_cure(cli, home, collins, version):
    home.mkdir()
    with np.load(SHIPPED / "texture.npz") as shipped:
        np.savez(path := home / "calibration-texture.npz", **dict(shipped) | {"format": version})

    result = cli("identify", collins, "--profile", "texture")

    assert (result.status, result.err.count("\n")) == (1, 1)
    assert f"{path} is from another version of edgeface. Run `edgeface calibrate` again" in result.err
