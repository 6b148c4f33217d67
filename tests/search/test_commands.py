import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from edgeface.descriptors import registry
from edgeface.search.pictures import read_picture
from edgeface.search.searching import Searcher
from tests.support import free_port


def test_describe_prints_lires_vectors_and_goes_on_after_a_bad_file(cli, shared, tmp_path):
    reference = json.loads((shared / "descriptors" / "reference.json").read_text())
    paths = [tmp_path / "gone.png", shared / "descriptors" / "images"]

    result = cli("describe", "--descriptor", "luminance_layout", *paths, "--json")

    missing, *described = result.records
    assert result.status == 1
    assert "no such file" in missing["error"]
    assert [one["vector"] for one in described] == reference["descriptors"]["luminance_layout"]["vectors"]


@pytest.mark.parametrize("name", registry.MODULES)
def test_every_descriptor_has_one_length_from_the_smallest_picture_to_the_narrowest(name, tmp_path):
    shapes = set()
    for size in [(16, 16), (40, 2000)]:
        Image.fromarray(np.random.default_rng(0).integers(0, 256, size, np.uint8)).save(tmp_path / "a.png")
        vector = registry.load(name).describe(read_picture(tmp_path / "a.png"))
        assert np.isfinite(vector).all()
        shapes.add(vector.shape)

    assert len(shapes) == 1


def test_a_large_photo_is_reduced_to_1024_pixels(tmp_path):
    Image.new("RGB", (4000, 3000), "teal").save(tmp_path / "large.jpg")

    assert read_picture(tmp_path / "large.jpg").bgr.shape == (768, 1024, 3)


def test_search_finds_an_altered_copy_and_draws_a_sheet(cli, archive, scheduler, tmp_path):
    (archive / "bad.jpg").write_text("no")
    cv2.imwrite(tmp_path / "query.png", 255 - cv2.imread(archive / "08.jpg")[:10:-1, :10:-1])
    index, sheet = tmp_path / "index", tmp_path / "sheet.png"

    indexed = cli("index", archive, "--out", index, "--scheduler", scheduler, "--json")
    found = cli("search", index, tmp_path / "query.png", archive / "bad.jpg", "--top", 3, "--sheet", sheet, "--json")

    assert (indexed.status, found.status) == (1, 1)
    assert [indexed.records[0]["file"], indexed.records[1]["indexed"]] == [str(archive / "bad.jpg"), 12]
    answer, refusal = found.records
    assert [len(answer["results"]), answer["results"][0]["file"]] == [3, str(archive / "08.jpg")]
    assert "not a picture" in refusal["error"]
    source = cv2.resize(cv2.imread(archive / "08.jpg"), (160, 160))
    assert cv2.absdiff(cv2.imread(sheet)[8:168, 176:336], source).mean() < 3


def test_a_watcher_takes_in_arrivals_and_removals_until_sigterm(archive, scheduler, faces, tmp_path):
    command = ["index", archive, "--out", tmp_path / "index", "--scheduler", scheduler, "--watch", "--json"]
    with subprocess.Popen([sys.executable, "-m", "edgeface", *command], stdout=subprocess.PIPE) as watcher:
        try:
            tallies = map(json.loads, watcher.stdout)
            assert next(tallies)["indexed"] == 12
            (archive / "new.jpg").symlink_to(faces[30])
            assert next(tallies)["indexed"] == 13
            (archive / "00.jpg").unlink()
            assert next(tallies)["removed"] == 1
        finally:
            watcher.send_signal(signal.SIGTERM)

    assert watcher.returncode == 0
    assert len(Searcher(tmp_path / "index")) == 12


def test_bad_input_gets_one_line(cli, archive, tmp_path):
    photo, nowhere = archive / "00.jpg", f"nonsense://127.0.0.1:{free_port()}"
    for cause, arguments in {
        "not an index": ["search", archive, photo],
        "cannot be a contact sheet": ["search", archive, photo, "--sheet", tmp_path / "sheet.doc"],
        "not a folder": ["index", photo, "--out", tmp_path / "index"],
        "No Dask scheduler": ["index", archive, "--out", tmp_path / "index", "--scheduler", nowhere],
    }.items():
        result = cli(*arguments)

        assert (result.status, len(result.err.splitlines())) == (1, 1), result.err
        assert cause in result.err
