import numpy as np
import pytest
from msgspec.structs import replace

from edgeface.gallery import archive, care, forgetting, importing, limits
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.gallery.likeness import templates_of, unpack
from edgeface.gallery.state import Gallery
from edgeface.indexer import pairing
from edgeface.indexer.face_search import find
from edgeface.matching import rates
from edgeface.store import people, receipts
from edgeface.sync.joining import join

NAME = "Wilhelmina"


@pytest.fixture
def her(faces):
    return faces[0]


def traces(gallery, *batches):
    """Return bytes that only a trace of her would hold."""
    db, person_id = gallery.db, gallery.person(NAME).id
    blobs = [face.crop[1000:1032] for face in people.faces(db, person_id)]
    blobs += people.vectors(db, person_id, gallery.engine.encoder.id).values()
    blobs += [*people.rows_of(db, person_id).values(), *templates_of(db, person_id).values()]
    blobs += [one.vector for batch in batches for one in batch]
    return [NAME.encode(), NAME.lower().encode(), *(blob[:32] for blob in blobs)]


def left(fleet, gallery, wanted):
    everything = fleet.all_bytes(gallery)
    return [trace for trace in wanted if trace in everything]


def test_a_person_forgotten_while_a_door_is_away_leaves_its_bytes_and_the_receipt_shows_it(fleet, her, faces):
    front, back = fleet.door("front"), fleet.door("back")
    unnamed = fleet.see(front, photo=her[3])
    enroll(fleet.hub, NAME, her[:3])
    fleet.sync(front, back)
    queued = fleet.see(front, 2, NAME, her[4]) + fleet.see(front, photo=her[5])
    other = fleet.see(front, photo=faces[1][0])
    wanted = traces(front, unnamed, queued)
    assert left(fleet, front, wanted[:5]) and find(fleet.hub, her[3])

    forget(fleet.hub, NAME)
    fleet.sync(back)
    (receipt,) = receipts.listing(fleet.hub.db)
    assert (list(receipt.confirmed), receipt.pending, receipt.template_held) == (["back"], ["front"], True)
    fleet.sync(front)

    (receipt,) = receipts.listing(fleet.hub.db)
    assert (sorted(receipt.confirmed), receipt.pending, receipt.template_held) == (["back", "front"], [], False)
    assert [left(fleet, gallery, wanted) for gallery in (front, back, fleet.hub)] == [[], [], []]
    assert [find(fleet.hub, photo) for photo in her[:6]] == [[]] * 6
    assert fleet.stored() == [other[0].id]


def test_a_door_that_never_had_her_photos_erases_her_too_under_its_own_profile(fleet, her):
    doors = fleet.door("front"), fleet.door("shed", profile="texture")
    seen = [fleet.see(door, photo=her[0]) for door in doors]
    enroll(fleet.hub, NAME, her[:2])
    wanted = traces(fleet.hub, *seen)

    forget(fleet.hub, NAME)
    fleet.sync(*doors)

    assert fleet.stored() == []
    assert [left(fleet, door, wanted) for door in doors] == [[], []]


def test_a_person_enrolled_and_forgotten_between_two_syncs_is_erased_from_the_other_doors(fleet, her):
    desk, front = fleet.door("desk", can_enroll=True), fleet.door("front")
    seen = fleet.see(front, photo=her[3])
    fleet.sync(front)
    enroll(desk, NAME, her[:3])
    wanted = traces(desk, seen)

    forget(desk, NAME)
    fleet.sync(desk, front)

    assert [left(fleet, gallery, wanted) for gallery in (desk, front, fleet.hub)] == [[], [], []]


def test_no_restored_backup_or_import_brings_her_back(fleet, her, tmp_path):
    front, desk = fleet.door("front"), fleet.door("desk", can_enroll=True)
    unnamed = fleet.see(front, photo=her[3])
    restore_front = fleet.back_up(front)  # From before she was enrolled
    enroll(desk, NAME, her[:3])
    fleet.sync(desk, front)
    wanted = traces(desk, unnamed, fleet.see(desk, 2, NAME, her[4]))
    fleet.sync(desk)
    archive.export_gallery(desk, exported := tmp_path / "gallery.jsonl")
    restore_desk, restore_hub = fleet.back_up(desk), fleet.back_up(fleet.hub)
    forget(fleet.hub, NAME)
    fleet.sync(front, desk)

    fleet.sync(front := restore_front())
    assert left(fleet, front, wanted) == []
    desk = restore_desk()
    restore_hub()
    fleet.sync(desk, front, desk)  # Only `front`, which may not enrol, still knows of the erasure.

    for gallery in (fleet.hub, desk, front):
        assert "forgotten" in importing.import_gallery(gallery, exported)[0].reason
        assert left(fleet, gallery, wanted) == []
    assert fleet.stored() == []


@pytest.mark.parametrize("has_models", [True, False])
def test_erasing_goes_by_the_scale_and_asks_for_more_than_finding(fleet, her, has_models, tmp_path):
    front, engine = fleet.door("front"), fleet.hub.engine
    enroll(fleet.hub, NAME, her[:1])
    (face,) = unpack([templates_of(fleet.hub.db, fleet.hub.person(NAME).id)[engine.encoder.id]])
    seen = fleet.see_near(front, face, np.linspace(0.3, 0.8, 40))
    fleet.sync(front)
    scores = engine.cohort.likeness(face, unpack([one.vector for one in seen]), cautious=True)

    with Gallery(replace(fleet.hub.settings, models=fleet.hub.settings.models if has_models else tmp_path)) as hub:
        forget(hub, NAME)

    assert fleet.stored() == sorted(one.id for one, score in zip(seen, scores, strict=True) if score < rates.ERASE)
    assert 0 < len(find(fleet.hub, her[0])) < len(fleet.stored()) < len(seen)


def test_doors_sync_while_forget_searches_and_what_they_send_of_her_goes_too(fleet, her, faces, monkeypatch):
    front = fleet.door("front")
    fleet.see(front, photo=her[3])
    enroll(fleet.hub, NAME, her[:3])
    fleet.sync(front)
    fleet.see(front, photo=her[3])
    (other,) = fleet.see(front, photo=faces[1][0])
    search, unsynced = forgetting._search, [front]

    def search_then_sync(gallery, encoder, *rest):
        found = search(gallery, encoder, *rest)
        if encoder == other.encoder and unsynced:
            fleet.sync(unsynced.pop())
        return found

    monkeypatch.setattr(forgetting, "_search", search_then_sync)
    forget(fleet.hub, NAME)

    assert fleet.stored() == [other.id]


def test_she_can_be_enrolled_anew(fleet, her):
    desk = fleet.door("desk", can_enroll=True)
    enroll(desk, NAME, her[:2])
    fleet.sync(desk)

    forget(desk, NAME)
    enroll(desk, NAME, her[:3])
    fleet.sync(desk)

    assert fleet.listed(desk) == fleet.listed(fleet.hub) == [(NAME, 3)]


@pytest.mark.parametrize("forgotten", ["Mina", NAME])
def test_forgetting_holds_against_a_merge_made_elsewhere_at_the_same_time(fleet, her, forgotten):
    desk = fleet.door("desk", can_enroll=True)
    enroll(fleet.hub, NAME, her[:2])
    enroll(fleet.hub, "Mina", her[2:3], force=True)
    fleet.sync(desk)

    care.merge(fleet.hub, "Mina", NAME)
    forget(desk, forgotten)
    fleet.sync(desk)

    assert fleet.listed(desk) == fleet.listed(fleet.hub) == []


def test_a_door_erases_its_own_persons_sightings_from_the_indexer_without_models(fleet, her, tmp_path):
    front = fleet.door("front")
    enroll(front, NAME, her[:2])
    wanted = traces(front, fleet.see(front, 2, NAME, her[3]))
    fleet.sync(front)

    with Gallery(type(front.settings)(home=front.settings.home, models=tmp_path / "none")) as bare:
        forget(bare, NAME)
    fleet.sync(front)

    assert [left(fleet, gallery, wanted) for gallery in (front, fleet.hub)] == [[], []]


def test_a_door_erases_from_the_indexer_both_names_of_a_local_person_whom_it_merged(fleet, her, faces):
    front = fleet.door("front")
    enroll(front, NAME, her[:2])
    enroll(front, "Mina", her[2:3], force=True)
    wanted = [b"Mina", *traces(front, fleet.see(front, 2, "Mina", her[3]))]
    (stranger,) = fleet.see(front, photo=her[4])
    fleet.sync(front)

    care.merge(front, "Mina", NAME)
    forget(front, NAME)
    fleet.sync(front)

    assert left(fleet, fleet.hub, wanted) == []
    assert fleet.stored() == [stranger.id]  # This door may not enrol, so a thief could be erasing their own traces.


@pytest.mark.parametrize("forgotten", ["before pairing", "before syncing", "afterwards"])
def test_a_door_with_a_new_name_erases_its_own_person_from_under_the_old_one(fleet, her, forgotten):
    front = fleet.door("front")
    enroll(front, NAME, her[:2])
    wanted = traces(front, fleet.see(front, 2, NAME, her[3]))
    (other,) = fleet.see(front)
    fleet.sync(front)

    for moment, step in {
        "before pairing": lambda: join(front, pairing.pair(fleet.hub.db, "porch"), 30),
        "before syncing": lambda: fleet.sync(front),
        "afterwards": lambda: fleet.sync(front),
    }.items():
        if moment == forgotten:
            forget(front, NAME)
        step()

    assert (left(fleet, fleet.hub, wanted), fleet.stored()) == ([], [other.id])


def test_a_receipt_names_a_revoked_door_that_never_confirmed(fleet, her):
    front = fleet.door("front", groups=["lab"])
    enroll(fleet.hub, NAME, her[:1])
    limits.limit(fleet.hub, fleet.hub.person(NAME), ["lab"])
    fleet.sync(front)
    pairing.revoke(fleet.hub.db, "front")

    forget(fleet.hub, NAME)

    (receipt,) = receipts.listing(fleet.hub.db)
    assert (receipt.pending, receipt.revoked, receipt.template_held) == ([], ["front"], False)


def test_with_her_photos_gone_her_named_sightings_find_the_unnamed_ones(fleet, her, faces):
    front = fleet.door("front")
    enroll(fleet.hub, NAME, her[:3])
    fleet.sync(front)
    hers = [fleet.see(front, name=NAME, photo=photo) for photo in her[:3]] + [fleet.see(front, photo=her[3])]
    (other,) = fleet.see(front, photo=faces[1][0])
    fleet.sync(front)
    wanted = traces(fleet.hub, *hers)
    care.erase_all_photos(fleet.hub, fleet.hub.person(NAME))
    fleet.sync(front)

    forget(fleet.hub, NAME)
    assert fleet.stored() == [other.id]
    fleet.sync(front)

    assert (left(fleet, fleet.hub, wanted), left(fleet, front, wanted)) == ([], [])
