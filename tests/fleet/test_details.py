"""Labels, external ids and consent through a fleet."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date

import msgspec
import pytest

from edgeface.core.errors import GalleryError
from edgeface.core.settings import load_settings
from edgeface.gallery import care, details, limits
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.indexer.exchange import Exchange
from edgeface.store import access, devices, people
from edgeface.store.people import Details
from edgeface.store.records import Labelling, Limits, Naming, Record
from edgeface.sync.messages import Request, Status
from edgeface.sync.replication import standings
from tests.support import ROOT


def test_changes_to_different_fields_on_two_devices_both_reach_every_door(fleet, collins):
    desk, front = fleet.open("desk"), fleet.door("front")
    enroll(desk, "Ann", [collins])
    details.set_consent(desk, ann := desk.person("Ann"), date(2020, 2, 29))
    desk = fleet.door("desk", can_enroll=True)
    fleet.sync(desk, front)

    details.set_labels(desk, ann, ["staff"])
    details.set_external_id(fleet.hub, ann, "0042")
    fleet.sync(desk, front)

    for gallery in (fleet.hub, desk, front):
        assert details.of(gallery, ann) == Details(("staff",), "0042", "2020-02-29")
    assert front.stored_matcher().find(ann.id) == (ann.id, "Ann", ("staff",), "0042")


def test_namesakes_with_ids_keep_their_name_on_every_door(fleet, collins, hopper):
    desk, front = fleet.door("desk", can_enroll=True), fleet.door("front")
    for gallery, photo, external_id in ((fleet.hub, collins, "1"), (desk, hopper, "2")):
        enroll(gallery, "Ann", [photo])
        details.set_external_id(gallery, gallery.person("Ann"), external_id)

    fleet.sync(desk, front)

    for gallery in (fleet.hub, desk, front):
        assert [(one.name, one.external_id) for one in people.summaries(gallery.db)] == [("Ann", "1"), ("Ann", "2")]

    care.forget(fleet.hub, "1")
    fleet.sync(front)
    assert front.person("Ann").external_id == "2"


def test_one_person_enrolled_on_two_devices_keeps_what_each_said(fleet, faces):
    desk = fleet.door("desk", can_enroll=True)
    for gallery, photos, said in ((fleet.hub, faces[1][:3], Details(("a",))), (desk, faces[1][3:6], Details((), "1"))):
        enroll(gallery, "Ann", photos)
        details.change(gallery, gallery.person("Ann"), said)

    fleet.sync(desk)

    assert list(people.everyones_details(desk.db).values()) == [Details(("a",), "1")]


def test_a_group_in_another_letter_case_from_a_desk_still_reaches_its_door(fleet, collins):
    desk, bench, front = fleet.door("desk", can_enroll=True), fleet.door("bench", groups=["lab"]), fleet.door("front")
    enroll(desk, "Ann", [collins])
    limits.limit(desk, desk.person("Ann"), ["Lab"])

    fleet.sync(desk, bench, front)

    assert [fleet.listed(door) for door in (bench, front)] == [[("Ann", 1)], []]


def test_a_desk_learns_the_doors_groups_and_refuses_a_misspelled_one(fleet, collins):
    desk, _ = fleet.door("desk", can_enroll=True), fleet.door("bench", groups=["lab"])
    enroll(desk, "Ann", [collins])
    fleet.sync(desk)
    stored = desk.db.path.read_bytes()
    fleet.sync(desk)

    with pytest.raises(GalleryError, match="Choose from lab"):
        limits.limit(desk, desk.person("Ann"), ["labs"])

    assert [limits.doors_naming(desk, groups) for groups in ([], ["lab"])] == [["bench", "desk"], ["bench"]]
    assert desk.db.path.read_bytes() == stored


def test_a_desk_of_the_first_release_gets_a_reply_of_the_form_that_it_knows(fleet):
    fleet.door("desk", can_enroll=True)
    request = Request(b"", time.time(), msgspec.convert([False, 0, 0, 0, 0], Status))

    reply = Exchange(fleet.hub, devices.peer(fleet.hub.db, "desk"), request).reply(b"", b"")

    tag, *fields = msgspec.to_builtins(reply)
    assert (tag, len(fields)) == ("Reply", 7)


def test_one_external_id_given_out_on_two_devices_is_shown_as_a_clash(fleet, collins, hopper):
    desk = fleet.door("desk", can_enroll=True)
    for gallery, name, photo in ((fleet.hub, "Ann", collins), (desk, "Grace", hopper)):
        enroll(gallery, name, [photo])
        details.set_external_id(gallery, gallery.person(name), "1")

    fleet.sync(desk)

    assert sorted(one.clash for one in standings(fleet.hub.db).values()) == ["Ann", "Grace"]


def test_the_first_releases_limits_and_tokens_hold_after_the_upgrade(home):
    shutil.copytree(ROOT / "tests" / "formats" / "indexer-4", home)
    with closing(sqlite3.connect(home / "edgeface.db")) as old, old:
        ((person_id, name),) = old.execute("SELECT id, name FROM people")
        record = Record(person_id, Naming(0, name), Limits(1, ("lab",), 4e9))
        sql = "INSERT OR REPLACE INTO records (person_id, body, name, until) VALUES (?, ?, ?, 4e9)"
        old.execute(sql, (person_id, record.encoded(), name))
        old.execute("INSERT INTO console_tokens VALUES ('script', x'00', 0)")

    with Gallery(load_settings()) as gallery:
        assert details.of(gallery, gallery.person(name.upper())) == Details(groups=("lab",), until=4e9)
        assert access.tokens(gallery.db) == [("script", 0, "admin")]


def test_a_record_without_the_newer_claims_has_the_bytes_that_were_sealed():
    record = Record("a" * 16, Naming(1, "Ann"))

    assert record.encoded() == msgspec.msgpack.encode(["a" * 16, [1, "Ann", ""], None, {}, None, 0.0])
    assert len(record.joined(Record(record.id, labelling=Labelling(2, ("x",)))).encoded()) > len(record.encoded())


def test_a_doors_own_person_keeps_their_details_there_on_joining_the_fleets(fleet, collins, hopper):
    front, own = fleet.open("front"), Details(("ignore",), "7", until=1e9)
    for gallery in (fleet.hub, front):
        enroll(gallery, "Ann", [collins])
    enroll(fleet.hub, "Anna", [hopper])
    details.change(front, front.person("Ann"), own._replace(until=4e9))
    ann = details.set_labels(fleet.hub, fleet.hub.person("Ann"), ["staff"])
    fleet.sync(front := fleet.door("front"))
    assert details.of(front, ann) == Details(("ignore", "staff"), "7", until=4e9)

    people.set_details(front.db, ann.id, details.of(front, ann)._replace(until=own.until))  # Time has passed.
    details.set_labels(fleet.hub, ann, [])
    fleet.sync(front)
    front.hook.tidy()
    assert (details.of(front, ann), front.hook.withheld()) == (own, {ann.id})

    anna = care.merge(fleet.hub, "Ann", "Anna")
    fleet.sync(front)
    assert (details.of(front, anna), details.of(fleet.hub, anna)) == (own, Details())

    with pytest.raises(GalleryError, match="belongs to the fleet"):
        details.set_labels(front, anna, ["family"])
    details.set_labels(front, anna, [])
    limits.limit(front, anna)
    assert details.of(front, anna) == Details(external_id="7")
