"""Guests, groups, and the one way to write a time."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.core import times
from edgeface.core.errors import EdgefaceError
from edgeface.gallery import details, limits
from edgeface.gallery.enrolling import enroll
from edgeface.indexer import pairing
from edgeface.library import Edgeface
from edgeface.store import people, records, retention


@pytest.fixture
def ann(gallery, collins):
    enroll(gallery, "Ann", [collins])
    return gallery.person("Ann")


SPELLINGS = (
    "2027-01-31|2027/1/31|20270131|31.01.2027|31. 1. 2027|31/01/2027|1/31/2027|31-01-2027|31 Jan 2027|31-Jan-27|"
    "January 31st, 2027|Sunday, 31 January 2027|2027-01-31T23:30:00-08:00|1/31/2027 12:00:00 AM"
)


@pytest.mark.parametrize("text", SPELLINGS.split("|"))
def test_a_day_is_read_however_it_is_spelled(text):
    assert times.day(text) == date(2027, 1, 31)


@pytest.mark.parametrize("text", ["", " ", "soon", "46000", "27/01/31", "2027-02-30", "25:00", "13:00 pm", "8", "5ms"])
def test_what_is_no_time_is_refused_with_the_forms(text):
    with pytest.raises(times.TimeError, match="Write 8h, 3d, today"):
        times.moment(text)


def test_a_date_that_reads_two_ways_needs_another_that_shows_the_order():
    with pytest.raises(times.TimeError, match="could be 2027-01-02 or 2027-02-01"):
        times.day("01/02/2027", times.order_shown_by(["31/01/2027", "1/31/2027"]))

    assert times.day("01/02/2027", times.order_shown_by(["01/02/2027", "31/01/2027"])) == date(2027, 2, 1)
    assert times.day("01/02/2027", times.order_shown_by(["1/31/2027 0:00"])) == date(2027, 1, 2)


def test_spans_and_days_count_from_now():
    midnight, now = datetime.combine(date.today(), datetime.min.time()), time.time()

    assert times.moment("8h") == pytest.approx(now - 8 * 3600, abs=5)
    assert times.moment("2 Weeks", ahead=True) == pytest.approx(now + 14 * 86_400, abs=5)
    assert times.moment("yesterday") == (midnight - timedelta(1)).timestamp()
    assert times.moment("today", day_end=True) == pytest.approx((midnight + timedelta(1)).timestamp(), abs=0.001)
    assert times.moment("6:30 pm", day_end=True) == midnight.replace(hour=18, minute=30).timestamp()
    assert times.moment("tomorrow 09:00") == (midnight + timedelta(1, hours=9)).timestamp()
    assert times.moment("2027-01-31T18:00Z") == datetime(2027, 1, 31, 18, tzinfo=UTC).timestamp()


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0129-/.:, tzhd+²", "2027", "0001", "9999", "jan", "pm", "today"])).map("".join))
def test_any_text_is_read_or_refused(text):
    for read, kind in ((times.moment, float), (times.day, date)):
        try:
            assert isinstance(read(text), kind)
        except times.TimeError as error:
            assert "Write" in str(error)


def test_a_lone_doors_guest_loses_their_name_on_time_and_can_be_let_in_again(cli, ann, collins, monkeypatch):
    (answer,) = cli("limit", "Ann", "--until", "8h", "--json").records
    end_unix_s = datetime.fromisoformat(answer["until"]).timestamp()
    assert end_unix_s == pytest.approx(time.time() + 8 * 3600, abs=120)

    with Edgeface() as door:
        assert door.identify(collins)[0].name == "Ann"
        monkeypatch.setattr(time, "time", lambda: end_unix_s + 1)
        assert door.identify(collins)[0].name is None
        door.limit("Ann", until=timedelta(days=9) + date.today())
        assert door.identify(collins)[0].name == "Ann"


def test_a_group_is_spelled_as_the_doors_have_it_and_the_doors_are_named(cli, gallery, ann):
    for device, groups in {"bench": ["lab"], "front": ["main-office"], "back": []}.items():
        pairing.pair(gallery.db, device, False, groups)

    (answer,) = cli("limit", "Ann", "--group", "Lab", "--group", "Main Office", "--json").records

    assert (answer["groups"], answer["doors"]) == (["lab", "main-office"], ["bench", "front"])


@pytest.mark.parametrize(
    ("groups", "until", "words"),
    [(["labs"], None, "Choose from lab."), ([], 1e9, "has passed"), ([], 0, "has passed"), (["a/b"], None, "A-Z")],
)
def test_a_slip_that_would_have_doors_erase_someone_changes_nothing(gallery, ann, groups, until, words):
    pairing.pair(gallery.db, "bench", False, ["lab"])

    with pytest.raises(EdgefaceError, match=words):
        limits.limit(gallery, ann, groups, until)

    assert details.of(gallery, ann)[-2:] == ((), None)


def test_a_lone_door_has_no_groups(gallery, ann):
    with pytest.raises(EdgefaceError, match="for a fleet's doors"):
        limits.limit(gallery, ann, ["lab"])


def test_setting_one_limit_keeps_the_other(cli, gallery, collins):
    enroll(gallery, "Cy", [collins], force=True)
    pairing.pair(gallery.db, "bench", groups=["lab"])
    limits.limit(gallery, cy := gallery.person("Cy"), ["lab"], 4e9)

    def after(*flags):
        (answer,) = cli("limit", "Cy", *flags, "--json").records
        return answer["groups"], answer["until"] and answer["until"][:4]

    assert after("--until", "2090-06-01") == after("--group", "lab") == (["lab"], "2090")
    assert after("--every-door") == ([], "2090")
    with Edgeface() as door:
        door.limit("Cy", groups="lab")
        door.limit("Cy", until="none")
        assert people.details(gallery.db, cy.id) == people.Details(groups=("lab",))
        door.limit("Cy")
    assert people.details(gallery.db, cy.id) == people.Details()


def test_merging_in_a_guest_of_long_ago_ends_the_stay_aloud_and_erases_nobody(cli, gallery, ann, hopper):
    enroll(gallery, "Guest", [hopper])
    pairing.become_indexer(gallery.db)  # Only an indexer keeps a guest for so long.
    details.change(gallery, gallery.person("Guest"), people.Details(until=1e9))

    assert "Ann is now named until" in cli("merge", "Guest", "Ann").err

    assert not retention.is_past_guest(gallery.db, records.get(gallery.db, ann.id))
    assert details.of(gallery, ann).until == pytest.approx(time.time(), abs=120)
