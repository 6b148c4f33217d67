import os
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace
from PIL import Image

from edgeface.core.errors import EdgefaceError, GalleryError, StoreError
from edgeface.gallery import archive, care, corrections, forgetting, importing, inbox
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.store import people, retention, visits
from edgeface.store.database import Database


def listed(gallery):
    return [(person.name, person.photos) for person in people.summaries(gallery.db)]


def verdicts(events):
    return sorted((event.event_type, event.name) for event in events)


@pytest.fixture
def two(gallery, hopper, collins):
    enroll(gallery, "Grace", [hopper])
    enroll(gallery, "Eileen", [collins])
    return gallery


@pytest.fixture
def mirrored_hopper(hopper, tmp_path):
    Image.open(hopper).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "mirrored.png")
    return tmp_path / "mirrored.png"


def test_renaming_keeps_the_id_and_is_refused_onto_an_existing_name(two):
    before = two.person("Grace")

    assert care.rename(two, "grace", "GRACE").id == before.id
    with pytest.raises(GalleryError, match="Eileen is already enrolled"):
        care.rename(two, "Grace", "eileen")
    assert [person.name for person in two.stored_matcher().people] == ["Eileen", "GRACE"]


def test_merging_joins_photos_and_visits(two, film, mirrored_hopper):
    film()
    enroll(two, "Admiral", [mirrored_hopper], force=True)

    target = care.merge(two, "Grace", "Admiral")

    assert listed(two) == [("Admiral", 2), ("Eileen", 1)]
    assert two.db.value("SELECT count(*) FROM visits WHERE person_id = ?", target.id) == 1
    assert target in two.stored_matcher().people


def test_a_photo_can_be_removed_but_not_the_last(two, mirrored_hopper):
    enroll(two, "Grace", [mirrored_hopper])
    first, second = people.faces(two.db, two.person("Grace").id)

    care.remove_photo(two, "Grace", first.id)

    assert first.crop[1000:1032] not in two.db.path.read_bytes()
    with pytest.raises(GalleryError, match="only photo"):
        care.remove_photo(two, "Grace", second.id)


def test_forgetting_leaves_no_name_vector_or_crop_in_the_state_folder(gallery, film, home, hopper, collins):
    enroll(gallery, "Eileen", [collins])
    film()  # Leaves an unnamed visit of hers
    enroll(gallery, "Grace Brewster", [hopper])
    film()
    care.rename(gallery, "Grace Brewster", "Grace Hopper")
    her, other = gallery.person("Grace Hopper").id, gallery.person("Eileen").id
    blobs = [
        row[0]
        for sql in (
            "SELECT crop FROM faces WHERE person_id != ?",
            "SELECT vector FROM vectors WHERE person_id != ?",
            "SELECT row FROM weights WHERE person_id != ?",
            "SELECT crop FROM visit_faces JOIN visits ON id = visit_id WHERE person_id IS NOT ?",
            "SELECT vector FROM visit_faces JOIN visits ON id = visit_id WHERE person_id IS NOT ?",
        )
        for row in gallery.db.rows(sql, other)
    ]
    traces = [b"Grace", b"grace", b"Brewster", her.encode(), *(blob[-64:-32] for blob in blobs)]
    assert len(blobs) == 7

    forgetting.forget(gallery, "Grace Hopper")

    everything = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert [trace for trace in traces if trace in everything] == []
    assert gallery.db.rows("SELECT person_id FROM visits") == [(other,), (other,)]


def test_forgetting_spares_other_strangers(gallery, film, hopper):
    film()
    enroll(gallery, "Grace", [hopper])

    forgetting.forget(gallery, "Grace")

    assert len(inbox.strangers(gallery)) == 1


def test_the_inbox_groups_a_strangers_visits_and_names_them_in_one_step(gallery, film, collins):
    enroll(gallery, "Eileen", [collins])
    film()
    film()
    (stranger,) = inbox.strangers(gallery)

    assert inbox.name_stranger(gallery, stranger.id, "Grace") == 2
    assert inbox.strangers(gallery) == []
    assert verdicts(film()) == [("recognized", "Eileen"), ("recognized", "Grace")]


def test_a_stranger_can_be_dismissed_and_expires_after_seven_days(gallery, film):
    film()
    inbox.dismiss(gallery, inbox.strangers(gallery)[0].id)
    assert len(inbox.strangers(gallery)) == 1

    retention.expire_visits(gallery.db, gallery.settings, time.time() + 7.1 * 86_400)

    assert (inbox.strangers(gallery), gallery.db.value("SELECT count(*) FROM visits")) == ([], 2)


def test_the_inbox_is_capped(gallery, film, monkeypatch):
    monkeypatch.setattr(retention, "MAX_UNNAMED_FACES", 1)
    film()

    assert len(visits.unnamed_faces(gallery.db)) == 1


def test_one_setting_stores_nothing_about_strangers(gallery, film, collins):
    enroll(gallery, "Eileen", [collins])
    gallery.settings = replace(gallery.settings, keep_strangers=False)

    assert verdicts(film()) == [("recognized", "Eileen"), ("stranger", None)]
    assert gallery.db.rows("SELECT verdict FROM visits") == [("recognized",)]


def test_not_me_points_to_the_photo_behind_the_match_and_stops_the_name(gallery, film, hopper, collins):
    enroll(gallery, "Eileen", [collins, hopper], force=True)  # The wrong photo that users really have
    wrong = next(event for event in film() if event.box[0] > 320)
    gallery.db.rows("UPDATE visits SET person_id = ?", gallery.person("Eileen").id)

    correction = corrections.not_me(gallery, wrong.visit)

    assert correction.closest.photo == people.face_id(hopper.read_bytes())
    assert not [event for event in film() if event.name and event.box[0] > 320]


def test_an_export_opens_whole_under_another_profile(two, engines, film, tmp_path):
    archive.export_gallery(two, path := tmp_path / "gallery.jsonl")

    with Gallery(replace(two.settings, home=tmp_path / "other"), engines("texture")) as other:
        assert [result.photos for result in importing.import_gallery(other, path)] == [1, 1]
        assert [result.photos for result in importing.import_gallery(other, path)] == [0, 0]
        assert people.summaries(other.db) == people.summaries(two.db)
        assert len(other.stored_matcher().people) == 2


def test_an_import_never_mixes_two_people_of_one_name(gallery, hopper, collins, tmp_path):
    enroll(gallery, "Sam", [hopper])
    archive.export_gallery(gallery, path := tmp_path / "gallery.jsonl")
    forgetting.forget(gallery, "Sam")
    enroll(gallery, "Sam", [collins])

    assert "someone else is enrolled as Sam" in importing.import_gallery(gallery, path)[0].reason
    assert listed(gallery) == [("Sam", 1)]


def test_a_newer_database_is_refused_untouched(home):
    with Database(home) as db:
        db.rows("PRAGMA user_version = 999")

    with pytest.raises(StoreError, match="newer edgeface"):
        Database(home)


def test_damaged_text_is_reported_with_its_cure(two):
    two.db.rows("UPDATE people SET name = CAST(x'ff' AS TEXT)")

    with pytest.raises(StoreError, match="restore a backup"):
        listed(two)


def test_a_visit_named_as_someone_just_forgotten_does_not_stay_as_a_strangers(two):
    visit = visits.StoredVisit("visit", "front", "door", 0, 0, "stranger", None, None, None)
    person = forgetting.forget(two, "Grace")

    for waiting in (visit, visit._replace(verdict="recognized", person_id=person.id)):
        visits.add(two.db, waiting, visits.VisitFace("encoder", b"vector", b"crop"))

    assert (visits.search(two.db), visits.unnamed_faces(two.db)) == ([], [])


def test_an_erasure_that_a_full_disk_cut_short_stops_nothing_and_is_finished_later(two):
    two.db.rows("INSERT INTO scrub_due DEFAULT VALUES")
    on_a_full_disk = ["sh", "-c", 'ulimit -f 1 && exec "$0" -m edgeface people', sys.executable]

    done = subprocess.run(on_a_full_disk, capture_output=True, text=True)

    assert (done.returncode, "Grace" in done.stdout, "may still be" in done.stderr) == (0, True, True)
    with Gallery(two.settings) as later:
        assert later.db.rows("SELECT id FROM scrub_due") == []


def test_an_empty_gallery_never_overwrites_a_backup(gallery, tmp_path):
    (backup := tmp_path / "backup").write_text("everyone")

    with pytest.raises(GalleryError, match="edgeface import"):
        archive.export_gallery(gallery, backup)

    assert (backup.read_text(), archive.export_gallery(gallery, tmp_path / "new")) == ("everyone", 0)


def test_an_export_goes_through_a_link_and_replaces_no_pipe(two, tmp_path):
    (link := tmp_path / "link").symlink_to("backup")
    os.mkfifo(pipe := tmp_path / "pipe")

    archive.export_gallery(two, link)
    for use in (archive.export_gallery, importing.import_gallery):
        with pytest.raises(EdgefaceError, match="pipe"):
            use(two, pipe)

    assert (link.is_symlink(), pipe.is_fifo(), len(list(archive.read_archive(tmp_path / "backup")))) == (True, True, 2)


@pytest.mark.parametrize("face_kept", [True, False])
def test_forgetting_someone_without_photos_goes_by_their_visits_and_spares_others(
    gallery, film, hopper, face_kept, caplog
):
    film()
    enroll(gallery, "Grace", [hopper])
    (named,) = (event for event in film() if event.name)
    (hers,) = (stranger.id for stranger in inbox.strangers(gallery) if len(stranger.visits) == 1)
    unnamed = {face.visit for face in visits.unnamed_faces(gallery.db)}
    care.erase_all_photos(gallery, gallery.person("Grace"))
    if not face_kept:
        visits.delete_faces(gallery.db, [named.visit])

    care.forget(gallery, "Grace")

    assert {visit.id for visit, _ in visits.search(gallery.db)} == (unnamed - {hers} if face_kept else unnamed)
    assert ("forget them again" in caplog.text) != face_kept
