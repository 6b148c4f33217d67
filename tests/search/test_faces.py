import shutil

import cv2
import numpy as np
import pytest

from edgeface.core.errors import PhotoError
from edgeface.models.manifest import manifest
from edgeface.search.searching import Searcher
from tests.support import ROOT


@pytest.fixture
def people(data):
    """Four photos each of eight people."""
    photos = (sorted(folder.iterdir())[:4] for folder in sorted((data / "lfw").iterdir()))
    return [own for own in photos if len(own) == 4][:8]


@pytest.fixture
def album(people, tmp_path):
    (tmp_path / "album").mkdir()
    for _, *others in people:
        for photo in others:
            shutil.copy(photo, tmp_path / "album")
    cv2.imwrite(tmp_path / "album" / "wall.png", np.full((200, 200, 3), 90, np.uint8))
    return tmp_path / "album"


@pytest.mark.parametrize(("profile", "least_share"), [("hybrid", 0.9), ("texture", 0.6)])
def test_a_face_finds_other_photos_of_that_person(profile, least_share, update, people, album, tmp_path):
    assert update(profile, "cedd", folder=album).indexed == 25
    searcher = Searcher(tmp_path / "index", profile)

    right = [
        match.file.name in {photo.name for photo in others}
        for query, *others in people
        for match in searcher.search(query, 3)
    ]

    assert np.mean(right) >= least_share  # Chance is one in eight.
    with pytest.raises(PhotoError, match="no face"):
        searcher.search(album / "wall.png")


def test_every_face_of_a_group_photo_is_found_with_its_box(update, people, tmp_path):
    (tmp_path / "group").mkdir()
    cv2.imwrite(tmp_path / "group" / "three.png", np.hstack([cv2.imread(own[0]) for own in people[:3]]))
    update("hybrid", folder=tmp_path / "group")
    searcher = Searcher(tmp_path / "index")

    for place, own in enumerate(people[:3]):
        (match,) = searcher.search(own[1])
        left, top, right, bottom = match.box
        assert left < 250 * place + 125 < right
        assert top < 125 < bottom


def test_an_archive_without_faces_answers_with_nothing(update, people, album, tmp_path):
    for photo in album.glob("*.jpg"):
        photo.unlink()
    update("texture", folder=album)

    assert Searcher(tmp_path / "index").search(people[0][0]) == []


def test_without_the_embedder_the_cure_names_this_commands_own_flag(cli, collins, tmp_path):
    shutil.copytree(ROOT / ".venv" / "models", tmp_path / "models", ignore=lambda *_: [manifest().embedder.file])
    (tmp_path / "album").mkdir()
    shutil.copy(collins, tmp_path / "album")
    flags = "--out", tmp_path / "index", "--descriptor", "hybrid"

    refused = cli("index", tmp_path / "album", *flags, EDGEFACE_MODELS=tmp_path / "models", EDGEFACE_DOWNLOAD_MODELS=0)

    assert refused.err.endswith(f"{tmp_path / 'models'}, or use `--descriptor texture`.\n")
