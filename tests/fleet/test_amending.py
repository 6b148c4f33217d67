"""A correction on a door reaches the indexer's sightings, and so its reports."""

import time

import numpy as np
import pytest
from msgspec.structs import replace

from edgeface.gallery import care, corrections, inbox
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.undoing import take_back
from edgeface.store import amending, history, people, reports, undo, visits
from edgeface.sync import outbox
from tests.gallery.visiting import crop_of, visit
from tools.fleet.traffic import made_up


def seen_at(door, photo):
    """Store a face's visit and its sighting, and return the visit's id."""
    stored = visits.by_id(door.db, visit(door, crop_of(door.engine, photo)))
    (one,) = made_up(np.random.default_rng(), 1, people.by_id(door.db, stored.person_id or ""), unix_s=time.time())
    outbox.add(door.db, door.settings, [replace(one, visit=stored.id, kind=stored.verdict)])
    return stored.id


def synced(fleet, door):
    """Return the indexer's sightings, and who is in its report."""
    fleet.sync(door)
    listed = [(event.event_type, event.name) for event in history.sightings(fleet.hub.db)]
    return listed, [row.name for day in reports.attendance(fleet.hub.db) for row in day]


@pytest.mark.parametrize("by_removing_the_mark", [False, True])
def test_not_me_and_its_undoing(fleet, faces, by_removing_the_mark):
    enroll(desk := fleet.door("desk", can_enroll=True), "Ann", faces[1][:3])
    visit_id = seen_at(desk, faces[1][3])
    assert (named := synced(fleet, desk)) == ([("recognized", "Ann")], ["Ann"])

    corrections.not_me(desk, visit_id)
    assert synced(fleet, desk) == ([("stranger", None)], [])

    if by_removing_the_mark:
        care.remove_photo(desk, "Ann", people.face_id(visits.face_of(desk.db, visit_id).crop))
    else:
        take_back(desk, undo.newest(desk.db)[0].id)
    seen_at(desk, faces[2][0])
    assert synced(fleet, desk) == ([*named[0], ("stranger", None)], ["Ann"])


@pytest.mark.parametrize("sent_before", [True, False])
def test_a_door_that_keeps_no_strangers_withdraws_the_sighting_until_that_is_undone(fleet, faces, sent_before):
    enroll(desk := fleet.door("desk", can_enroll=True, keep_strangers=False), "Ann", faces[1][:3])
    visit_id = seen_at(desk, faces[1][3])
    if sent_before:
        fleet.sync(desk)

    corrections.not_me(desk, visit_id)
    assert synced(fleet, desk) == ([], [])
    assert desk.db.rows("SELECT name, vector, picture FROM sightings") == [(None, b"", None)]

    take_back(desk, undo.newest(desk.db)[0].id)
    assert synced(fleet, desk) == ([("recognized", "Ann")], ["Ann"])


def test_naming_a_stranger_and_its_undoing(fleet, collins):
    visit_id = seen_at(desk := fleet.door("desk", can_enroll=True), collins)
    unnamed = synced(fleet, desk)

    inbox.name_stranger(desk, visit_id, "Ann")
    assert synced(fleet, desk) == ([("recognized", "Ann")], ["Ann"])

    take_back(desk, undo.newest(desk.db)[0].id)
    assert synced(fleet, desk) == unnamed == ([("stranger", None)], [])


def test_a_door_that_may_not_enrol_cannot_change_what_it_has_sent(fleet, collins):
    enroll(fleet.hub, "Ann", [collins])
    fleet.sync(front := fleet.door("front"))
    visit_id = seen_at(front, collins)
    named = synced(fleet, front)

    visits.assign(front.db, [visit_id], None)
    amending.follow_visits(front.db, "front", [visit_id])

    assert outbox.waiting(front.db) == 1
    assert synced(fleet, front) == named == ([("recognized", "Ann")], ["Ann"])
