import csv
import io
import json
import random
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edgeface.core.csv_text import id_cell
from edgeface.core.errors import EdgefaceError
from edgeface.core.types import Person, iso_time, new_id
from edgeface.indexer import pairing
from edgeface.store import people, reports, sightings, visits
from edgeface.store.database import Database
from edgeface.store.visits import StoredVisit
from tools.fleet.traffic import made_up

# A week with a change of the clocks in it. In Santiago the hour after midnight is the one that is skipped.
WEEKS = {"Europe/Berlin": "2026-03-26", "America/New_York": "2026-10-29", "America/Santiago": "2026-09-03"}


class Place:
    """A door's visits or an indexer's sightings, behind one way to add to them."""

    def __init__(self, db, on_indexer):
        self.db, self.on_indexer = db, on_indexer
        self.ann, self.bo = people.add_person(db, "=Ann", None, "007"), people.add_person(db, "Bö")
        if on_indexer:
            pairing.pair(db, "front")

    def see(self, unix_s, person, kind="recognized", live=None, device="front", camera="door", visit=None):
        named, visit = person if kind == "recognized" else None, visit or new_id()
        if self.on_indexer:
            (one,) = made_up(np.random.default_rng(), 1, named)
            one = replace(one, time_ms=round(unix_s * 1000), kind=kind, live=live, camera=camera, visit=visit)
            sightings.add(self.db, device, [replace(one, external_id=named and named.external_id)])
        else:
            answer = kind, named and named.id, 5, None, live, person.id if kind == "spoof" else None
            visits.add(self.db, StoredVisit(visit, device, camera, unix_s, unix_s + 3, *answer), None)


@pytest.fixture(params=["door", "indexer"])
def place(request, home):
    with Database(home) as db:
        yield Place(db, request.param == "indexer")


@pytest.mark.parametrize("zone", WEEKS)
def test_a_made_up_week_equals_one_worked_out_independently(place, cli, zone):
    chance, local = random.Random(zone), ZoneInfo(zone)
    start_s = datetime.fromisoformat(WEEKS[zone]).replace(tzinfo=local).timestamp()
    everyone = [place.ann, place.bo, *[Person(new_id(), "Local Cy", (), "C-3")] * place.on_indexer]
    hours = [start_s + 3600 * hour + off_s for hour in range(-2, 7 * 24 + 3) for off_s in (-0.001, 0)]
    expected = defaultdict(list)
    with place.db.transaction():
        for unix_s in hours + [round(chance.uniform(hours[0], hours[-1]), 3) for _ in range(300)]:
            person, kind = chance.choice(everyone), chance.choice(["recognized"] * 6 + ["spoof", "unclear", "stranger"])
            place.see(unix_s, person, kind, False if kind == "spoof" else chance.choice([True, None]))
            day = datetime.fromtimestamp(unix_s, local).date()
            if kind == "recognized" and 0 <= (day - datetime.fromisoformat(WEEKS[zone]).date()).days < 7:
                when = datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds")
                expected[day.isoformat(), person.name, person.external_id].append(when)

    days = sorted({day for day, *_ in expected})
    result = cli("report", "--json", "--since", days[0], "--until", days[-1], TZ=zone)

    columns = ("day", "name", "external_id", "first", "last", "visits")
    assert [tuple(row[column] for column in columns) for row in result.records] == [
        (*key, min(times), max(times), len(times)) for key, times in sorted(expected.items())
    ]
    assert (len(days), "not an absence" in result.err) == (7, True)


def test_a_name_that_turns_out_to_be_a_pictures_is_no_presence(place):
    reports.mark_way(place.db, "front" * place.on_indexer, "door", "in")
    place.see(now := time.time(), place.ann, visit=(visit := new_id()))
    place.see(now + 1, place.ann, "spoof", False, visit=visit)
    place.see(now, place.bo, "unclear")

    assert (list(reports.attendance(place.db)), reports.in_now(place.db, 0)) == ([], [])


def test_someone_ignored_is_in_no_report_and_is_not_left_inside(place):
    reports.mark_way(place.db, "front" * place.on_indexer, "door", "in")
    for person in (place.ann, place.bo):
        place.see(time.time(), person)
    people.set_details(place.db, place.bo.id, people.Details(("neighbour", "ignore")))

    (came,) = reports.attendance(place.db)
    assert [[one.name for one in rows] for rows in (came, reports.in_now(place.db, 0))] == [["=Ann"], ["=Ann"]]


def test_a_report_can_be_of_one_person_or_one_door_and_bears_present_names(place):
    place.see(now := time.time(), place.ann)
    place.see(now, place.bo, device="back")
    people.set_name(place.db, place.bo.id, "Bo")

    def names(**only):
        return [row.name for rows in reports.attendance(place.db, **only) for row in rows]

    assert (names(), names(device="back")) == (["=Ann", "Bo"], ["Bo"])
    assert names(wanted=lambda person: person.id == place.ann.id) == ["=Ann"]


def test_who_is_in_now_goes_by_their_last_sighting_at_a_marked_camera(place):
    with pytest.raises(EdgefaceError, match="No camera is marked"):
        reports.in_now(place.db, 0)
    for camera, way in (("entry", "in"), ("exit", "out"), ("hall", "out"), ("hall", None)):
        reports.mark_way(place.db, "front" * place.on_indexer, camera, way)
    for unix_s, person, camera in ((10, "ann", "exit"), (20, "ann", "entry"), (30, "ann", "hall"), (15, "bo", "entry")):
        place.see(unix_s, getattr(place, person), camera=camera)
    assert [one.name for one in reports.in_now(place.db, 16)] == ["=Ann"]

    place.see(25, place.bo, camera="exit")

    assert reports.in_now(place.db, 0) == [("=Ann", "007", 20, "front", "entry", place.ann.id)]


def test_the_commands_mark_a_way_and_write_for_a_spreadsheet(place, cli):
    place.see(noon := time.mktime((*time.localtime()[:3], 0, 0, 1, 0, 0, -1)), place.ann)
    right, wrong = ("front/door", "door") if place.on_indexer else ("door", "front/door")

    assert json.loads(cli("way", wrong, "in", "--json").err)["code"] == "no_such_device"
    assert cli("way", right, "in").out == f"in   {right}\n"

    assert cli("report", "--in-now", "--json").records[0]["external_id"] == "007"
    text = cli("report", "--since", "today", "--csv").out
    (row,) = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    day = time.strftime("%Y-%m-%d", time.localtime(noon))
    assert (text[0], *row.values()) == ("\ufeff", "'=Ann", "'007", day, "00:00:01", "00:00:01", "1", place.ann.id)


def test_only_an_id_that_a_spreadsheet_would_change_is_marked_as_text():
    plain, changed = ["0", "42", "E-007", "12ab", None], ["007", "1E5", "3-12", "1.50", "1234567890123456"]

    assert [*map(id_cell, plain + changed)] == plain + [f"'{one}" for one in changed]


@given(st.integers(0, 4 * 10**12))
def test_a_time_is_written_as_the_standard_library_writes_it(ms):
    when = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)

    assert iso_time(ms / 1000) == when.isoformat(timespec="milliseconds")


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns"])
def test_times_of_day_are_right_where_clocks_differ_or_change_by_part_of_an_hour(zone, monkeypatch):
    moments = [1_775_314_800 + 433.7 * step for step in range(-200, 200)]  # Round Lord Howe's change of April 2026
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        shown = [reports.as_cells(reports.Attendance("", None, "", one, one, 1, ""))[3] for one in moments]
    time.tzset()

    assert shown == [f"{datetime.fromtimestamp(int(one), ZoneInfo(zone)):%H:%M:%S}" for one in moments]


def test_a_report_can_be_of_someone_whom_only_one_door_knows(cli, home):
    with Database(home) as db:
        place = Place(db, on_indexer=True)
        for person in (place.ann, Person(new_id(), "Local Cy")):
            place.see(1.8e9, person)

    assert [row["name"] for row in cli("report", "--name", "local cy", "--json").records] == ["Local Cy"]
    assert "Nobody called" in cli("report", "--name", "Di").err


def test_a_slip_in_a_filter_never_reads_as_nobody_having_come(place, cli):
    place.see(1.8e9, place.ann)

    assert [row["name"] for row in cli("report", "--device", "Front", "--json").records] == ["=Ann"]
    assert "Choose from front." in cli("report", "--device", "frnt").err
    assert cli("report", "--since", "today", "--until", "yesterday").status == 2
