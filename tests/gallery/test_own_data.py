import json
from datetime import date
from zipfile import ZipFile

import numpy as np
import pytest

from edgeface.core.errors import StoreError
from edgeface.gallery import care, details, own_data
from edgeface.gallery.enrolling import enroll
from edgeface.store import people, sightings, visits
from tools.fleet.traffic import made_up


def test_the_archive_holds_all_of_one_person_and_nothing_of_another(cli, gallery, collins, hopper, film, tmp_path):
    db = gallery.db
    for name, photo in (("Zoë/..", collins), ("Grace", hopper)):
        enroll(gallery, name, [photo])
        batch = made_up(np.random.default_rng(len(name)), 600, gallery.person(name))
        batch[0].picture = name.encode()
        sightings.add(db, "front", batch)
    zoe, grace = gallery.person("Zoë/.."), gallery.person("Grace")
    details.set_consent(gallery, zoe, date(2020, 2, 29))
    film()
    db.rows("DELETE FROM visit_looks")
    db.rows("INSERT INTO visit_looks SELECT id, CAST(person_id AS BLOB) FROM visits")
    people.add_face(db, zoe.id, "a" * 16, people.faces(db, grace.id)[0].crop, "not_me")

    (counts,) = cli("own-data", zoe.name, path := tmp_path / "zoe.zip", "--json").records

    assert counts == {"file": str(path), "photos": 1, "visits": 1, "looks": 1, "sightings": 600, "changes": 2}
    assert path.stat().st_mode & 0o077 == 0
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    visit, (stored, _) = json.loads(files["visits.jsonl"]), visits.search(db, zoe.id)[0]
    assert (visit["id"], visit["started"][-6:]) == (stored.id, "+00:00")
    assert json.loads(files["person.json"])["consent"] == "2020-02-29"
    assert {name: data for name, data in files.items() if name.endswith(".jpg")} == {
        "photos/00001.jpg": people.faces(db, zoe.id)[0].crop,
        visit["picture"]: visits.face_of(db, stored.id).crop,
        "looks/00001.jpg": zoe.id.encode(),
        "sightings/00001.jpg": zoe.name.encode(),
    }
    assert not any(word in data for data in files.values() for word in (b"Grace", grace.id.encode()))


def test_no_archive_or_part_of_one_is_left_where_it_would_be_overlooked(gallery, home, tmp_path):
    person = people.add_person(gallery.db, "Zoe")
    (inside := home / "requests").mkdir()
    (part := tmp_path / ".edgeface-part-killed.zip").write_bytes(b"faces")

    with pytest.raises(StoreError, match="outside it"):
        own_data.save(gallery, person, inside / "zoe.zip")
    own_data.save(gallery, person, tmp_path / "zoe.zip")

    assert (list(inside.iterdir()), part.exists()) == ([], False)


def test_a_photo_that_is_kept_only_for_an_undo_is_theirs_too(gallery, collins, tmp_path):
    enroll(gallery, "Eileen", [collins])
    (photo,) = people.faces(gallery.db, (person := gallery.person("Eileen")).id)
    care.remove_all_photos(gallery, person)

    own_data.save(gallery, person, tmp_path / "hers.zip")

    with ZipFile(tmp_path / "hers.zip") as archive:
        listed = json.loads(archive.read("photos.jsonl"))
        assert (listed["removed"], archive.read(listed["picture"])) == (True, photo.crop)
