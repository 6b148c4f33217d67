import json
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.cameras.photos import read_photo
from edgeface.core.errors import GalleryError
from edgeface.core.types import new_id
from edgeface.core.vectors import to_bytes
from edgeface.gallery import archive, care, corrections, importing, inbox, limits
from edgeface.gallery.candidates import from_photo
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.indexer import exchange, pairing
from edgeface.recognition.photos import identify
from edgeface.store import history, people, visits
from edgeface.store.records import FaceClaim, Limits, Merge, Naming, Record
from edgeface.store.visits import StoredVisit, VisitFace
from edgeface.sync import offers, replication, syncer
from edgeface.sync.joining import join, leave
from tests.support import wait_for


def named(gallery, photo):
    return identify(gallery.engine, gallery.matcher(), photo)[0].name


def standing(gallery, name):
    return replication.standings(gallery.db)[gallery.person(name).id]


def test_a_person_enrolled_at_one_door_is_named_at_the_others(fleet, faces):
    desk, front, shed = fleet.door("desk", can_enroll=True), fleet.door("front"), fleet.door("shed", profile="texture")
    enroll(desk, "Zoë Müller", faces[0][:3])

    fleet.sync(desk, front, shed)

    assert front.stored_matcher().people == [desk.person("Zoë Müller")]  # With no fitting of its own
    assert named(front, faces[0][3]) == named(shed, faces[0][0]) == "Zoë Müller"
    assert people.summaries(shed.db) == people.summaries(fleet.hub.db) == people.summaries(desk.db)


def test_changes_on_the_indexer_reach_a_door_that_was_away(fleet, faces):
    front = fleet.door("front")
    enroll(fleet.hub, "Ann", faces[0][:2])
    enroll(fleet.hub, "Bo", faces[1][:2])
    enroll(fleet.hub, "Annie", faces[0][2:4], force=True)
    fleet.sync(front)
    fleet.see(front, name="Annie")
    removed = people.faces(front.db, front.person("Bo").id)[0]

    care.merge(fleet.hub, "Annie", "Ann")
    care.remove_photo(fleet.hub, "Bo", removed.id)
    for old, new in (("Ann", "x"), ("Bo", "Ann"), ("x", "Bo")):
        care.rename(fleet.hub, old, new)
    assert pairing.listing(fleet.hub.db)[0].behind
    fleet.sync(front)

    assert fleet.listed(front) == fleet.listed(fleet.hub) == [("Ann", 1), ("Bo", 4)]
    assert removed.crop[1000:1032] not in fleet.all_bytes(front)
    assert [event.name for event in history.sightings(fleet.hub.db, history.Filter("bo"))] == ["Bo"]
    assert not pairing.listing(fleet.hub.db)[0].behind


def test_photos_that_outgrow_a_message_arrive_in_several(fleet, faces, monkeypatch):
    for module in (syncer, exchange):
        monkeypatch.setattr(module, "BATCH_BYTES", 1)
    desk, front = fleet.door("desk", can_enroll=True), fleet.door("front")
    enroll(desk, "Ann", faces[0][:4])
    enroll(desk, "Bo", faces[1][:3])

    fleet.sync(desk, front)

    assert fleet.listed(front) == [("Ann", 4), ("Bo", 3)]
    assert len(front.stored_matcher().people) == 2


def test_a_door_that_may_not_enrol_keeps_its_own_people_and_cannot_change_the_fleets(fleet, faces, caplog, tmp_path):
    front = fleet.door("front")
    enroll(fleet.hub, "Ann", faces[0][:2])
    archive.export_gallery(fleet.hub, exported := tmp_path / "gallery.jsonl")
    enroll(front, "Bo", faces[1][:2])
    fleet.sync(front)

    assert "stays local" in caplog.text and "Bo" not in caplog.text and standing(front, "Bo").local
    assert "--can-enroll" in enroll(front, "Ann", faces[0][2:3])[0].reason
    assert "--can-enroll" in importing.import_gallery(front, exported)[0].reason
    for change in (
        lambda: care.rename(front, "Ann", "Eve"),
        lambda: care.merge(front, "Bo", "Ann"),
        lambda: care.merge(front, "Ann", "Bo"),
        lambda: care.remove_photo(front, "Ann", people.faces(front.db, front.person("Ann").id)[0].id),
        lambda: limits.limit(front, front.person("Ann"), ["lab"]),
        lambda: forget(front, "Ann"),
    ):
        with pytest.raises(GalleryError, match="--can-enroll"):
            change()
    assert (fleet.listed(front), fleet.listed(fleet.hub)) == ([("Ann", 2), ("Bo", 2)], [("Ann", 2)])


def test_corrections_reach_the_fleet_only_from_a_door_that_may_enrol(fleet, faces):
    desk, front = fleet.door("desk", can_enroll=True), fleet.door("front")
    enroll(desk, "Ann", faces[0][:2])
    fleet.sync(desk, front)
    ann, look, now = desk.person("Ann").id, from_photo(desk.engine, faces[1][0]).subject, time.time()
    wrong, unknown = new_id(), new_id()
    for door in (desk, front):
        for visit, verdict, person_id in ((wrong, "recognized", ann), (unknown, "stranger", None)):
            face = VisitFace(door.engine.encoder.id, to_bytes(look.vector), look.crop)
            visits.add(door.db, StoredVisit(visit, "", "door", now, now, verdict, person_id, None, None), face)

    with pytest.raises(GalleryError, match="--can-enroll"):
        corrections.not_me(front, wrong)
    with pytest.raises(GalleryError, match="--can-enroll"):
        inbox.name_stranger(front, unknown, "Ann", force=True)
    corrections.not_me(desk, wrong)
    inbox.name_stranger(desk, unknown, "Bo")
    fleet.sync(desk, front)
    assert sorted(people.face_kinds(front.db, ann).values()) == ["not_me", "photo", "photo"]
    forget(fleet.hub, "Bo")  # His face under Ann goes too.
    fleet.sync(desk, front)

    assert look.crop[1000:1032] not in fleet.all_bytes(fleet.hub) + fleet.all_bytes(desk)
    assert sorted(people.face_kinds(front.db, ann).values()) == ["photo", "photo"]
    assert front.db.rows("SELECT id FROM visits") == [(wrong,)]  # It was never corrected there, so it is still Ann's.


def test_a_stolen_door_that_edits_its_own_role_changes_nothing(fleet, faces):
    front = fleet.door("front")
    enroll(fleet.hub, "Ann", faces[0][:2])
    enroll(fleet.hub, "Bo", faces[1][:2])
    fleet.sync(front)

    front.db.rows("UPDATE fleet SET role = 'enroller'")
    enroll(front, "Thief", faces[2][:1])
    enroll(front, "Ann", faces[2][1:2], force=True)
    forget(front, "Bo")
    fleet.sync(front)

    assert fleet.listed(fleet.hub) == [("Ann", 2), ("Bo", 2)]


def test_joining_keeps_the_local_gallery_and_shares_it_where_allowed(fleet, faces):
    desk, front = fleet.open("desk"), fleet.open("front")
    enroll(desk, "Ann", faces[0][:2])
    enroll(desk, "Bo", faces[1][:2])
    enroll(front, "Ann", faces[0][2:3])  # The same face as the fleet's Ann
    enroll(front, "Bo", faces[2][:1])  # Another than the fleet's Bo

    join(desk, pairing.pair(fleet.hub.db, "desk", can_enroll=True), 30)
    join(front, pairing.pair(fleet.hub.db, "front"), 30)
    fleet.sync(desk, front)

    assert fleet.listed(fleet.hub) == [("Ann", 2), ("Bo", 2)]
    assert fleet.listed(front) == [("Ann", 3), ("Bo", 2), ("Bo (2)", 1)]
    leave(front)
    assert care.rename(front, "Ann", "Anna").id == desk.person("Ann").id


def test_the_same_name_and_face_merge_and_other_clashes_are_flagged_alike_everywhere(fleet, faces):
    one, two = fleet.door("one", can_enroll=True), fleet.door("two", can_enroll=True)
    for name, first, second in (("Ann", faces[0][:2], faces[0][2:4]), ("Sam", faces[1][:2], faces[2][:2])):
        enroll(one, name, first)
        enroll(two, name.lower(), second)
    enroll(one, "Kim", faces[3][:4])
    enroll(two, "Kimberly", faces[3][3:7])

    fleet.sync(one, two, one)

    for gallery in (fleet.hub, one, two):
        assert fleet.listed(gallery) == [("Ann", 4), ("Kim", 4), ("Kimberly", 4), ("Sam", 2), ("sam (2)", 2)]
        assert people.summaries(gallery.db) == people.summaries(fleet.hub.db)
        assert [standing(gallery, name).clash for name in ("Ann", "Sam", "Kim")] == [None, "sam (2)", "Kimberly"]
    care.rename(two, "sam (2)", "Samantha")
    assert standing(two, "Sam").clash is None


def test_two_doors_that_merge_in_opposite_directions_end_with_one_person(fleet, faces):
    one, two = fleet.door("one", can_enroll=True), fleet.door("two", can_enroll=True)
    enroll(fleet.hub, "Ann", faces[0][:2])
    enroll(fleet.hub, "Annie", faces[0][2:3], force=True)
    fleet.sync(one, two)
    care.merge(one, "Annie", "Ann")
    care.merge(two, "Ann", "Annie")

    fleet.sync(one, two, one)

    assert [fleet.listed(gallery) for gallery in (fleet.hub, one, two)] == [[("Ann", 3)]] * 3


def test_any_door_gives_a_restored_indexer_back_its_people(fleet, faces):
    front, back = fleet.door("front"), fleet.door("back")
    restore = fleet.back_up(fleet.hub)
    enroll(fleet.hub, "Ann", faces[0][:2])
    fleet.sync(front)

    restore()
    fleet.sync(front, back)

    assert fleet.listed(fleet.hub) == fleet.listed(back) == [("Ann", 2)]


def test_crops_go_only_to_the_doors_of_a_persons_groups(fleet, faces):
    lab, front = fleet.door("lab", groups=["lab"]), fleet.door("front")
    desk = fleet.door("desk", can_enroll=True)
    enroll(desk, "Ann", faces[0][:2])
    limits.limit(desk, desk.person("Ann"), ["lab"])
    crop = people.faces(desk.db, desk.person("Ann").id)[0].crop[1000:1032]

    fleet.sync(desk, lab, front)
    assert [crop in fleet.all_bytes(door) for door in (lab, front, desk)] == [True, False, False]
    pairing.set_groups(fleet.hub.db, "front", ["lab"])
    pairing.set_groups(fleet.hub.db, "lab", [])
    fleet.sync(lab, front)

    assert [crop in fleet.all_bytes(door) for door in (lab, front)] == [False, True]


def test_a_door_with_a_full_disk_opens_and_does_not_name_an_expired_visitor(fleet, collins, hopper):
    front = fleet.door("front")
    enroll(fleet.hub, "Ann", [collins])
    enroll(fleet.hub, "Grace", [hopper])
    fleet.sync(front)
    front.db.rows("UPDATE people SET until = 1 WHERE id = ?", front.person("Ann").id)
    on_a_full_disk = ["sh", "-c", 'ulimit -f 1 && exec "$0" -m edgeface identify --json "$@"', sys.executable]

    done = subprocess.run([*on_a_full_disk, "--home", front.settings.home, collins, hopper], capture_output=True)

    assert [json.loads(line)["faces"][0]["name"] for line in done.stdout.splitlines()] == [None, "Grace"]
    assert (done.returncode, fleet.listed(front)) == (0, [("Ann", 1), ("Grace", 1)])


def test_a_crop_that_is_not_the_one_claimed_or_no_picture_is_refused(gallery):
    one, junk = "1" * 16, b"not a JPEG"
    claims = {one: FaceClaim(1, "photo", people.face_id(junk)), "2" * 16: FaceClaim(1, "photo", one)}
    record = Record(one, Naming(1, "Ann"), faces=claims)

    offers.take(gallery, record, offers.Offer(one, crops=[offers.Crop(face, junk, {}) for face in claims]), "")

    assert people.summaries(gallery.db) == []


stamps, few_ids = st.integers(0, 3), st.sampled_from(["a" * 16, "b" * 16])
some_records = st.builds(
    Record,
    st.just("0" * 16),
    st.none() | st.builds(Naming, stamps, st.sampled_from(["Ann", "Bo"]), st.just("")),
    st.none() | st.builds(Limits, stamps, st.just(()), st.sampled_from([0.0, 9.0])),
    st.dictionaries(few_ids, st.builds(FaceClaim, stamps, st.sampled_from(["photo", "removed"]), few_ids, st.just(0))),
    st.none() | st.builds(Merge, stamps, few_ids),
    st.sampled_from([0, 0, 0, 5.0]),
)


@given(some_records, some_records, some_records)
def test_records_join_to_the_same_bytes_in_any_order_and_however_often(one, two, three):
    whole = one.joined(two).joined(three)

    assert whole.encoded() == three.joined(one.joined(two)).encoded() == two.joined(three).joined(one).encoded()
    assert whole.joined(two) == whole
    assert bool(whole.erased) == any(record.erased for record in (one, two, three))


@pytest.mark.parametrize(("enrolling", "watching"), [("hybrid", "texture"), ("texture", "hybrid")])
def test_the_indexer_fits_a_newcomer_for_a_door_of_the_other_profile(fleet, enrolling, watching, hopper):
    desk, front = fleet.door("desk", can_enroll=True, profile=enrolling), fleet.door("front", profile=watching)
    fleet.see(front, photo=hopper)
    enroll(desk, "Grace", [hopper])

    fleet.sync(front, desk)
    wait_for(lambda: not people.lacking_weights(fleet.hub.db, front.engine.matcher_id))
    fleet.sync(front)

    face = front.engine.encoder.encode(front.engine.looks(read_photo(hopper).bgr)[0])
    assert front.stored_matcher().match(face).person.name == "Grace"
