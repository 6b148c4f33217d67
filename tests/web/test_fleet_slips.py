"""Slips of the thumb at an indexer's console, in a real browser and with a real broker."""

import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from edgeface.cameras.photos import read_photo
from edgeface.core.settings import load_settings
from edgeface.core.types import Person
from edgeface.core.vectors import identity
from edgeface.gallery import care, details
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.indexer import pairing
from edgeface.store import devices, sightings
from edgeface.sync.joining import join
from edgeface.sync.syncer import sync_once
from tests.broker import Mosquitto
from tests.web.browsing import go, log_in, tap
from tools.fleet.traffic import made_up
from tools.web.rig import Served

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, engines):
    """An indexer, whose door `front` is in the group `lab`, and `back` in none."""
    folder = tmp_path_factory.mktemp("fleet")

    def gallery(name):
        return Gallery(load_settings(home=folder / name, broker=broker.url), engines("hybrid"))

    with (
        Mosquitto(folder) as broker,
        closing(Served(folder / "hub", "indexer", "run", "--broker", broker.url)) as served,
        gallery("hub") as hub,
        gallery("front") as front,
        gallery("back") as back,
    ):
        join(front, pairing.pair(hub.db, "front", groups=["lab"]), 30)
        join(back, pairing.pair(hub.db, "back"), 30)
        yield SimpleNamespace(served=served, broker=broker, hub=hub, doors=[front, back])


def card(page, device):
    return page.locator("#devices section", has=page.get_by_role("heading", name=device))


def test_limits_offer_the_groups_and_say_which_doors_keep_and_lose_a_person(page, fleet, collins):
    enroll(hub := fleet.hub, "Eileen", [collins])
    log_in(page, fleet.served, f"/people/{hub.person('Eileen').id}")  # A login leads to the page that was asked for.
    page.get_by_text("Groups and end date").click()
    page.get_by_role("checkbox", name="lab front").check()
    tap(page, "Check limits")
    expect(page.get_by_role("dialog")).to_contain_text("Named at: front.")
    expect(page.get_by_role("dialog")).to_contain_text("visits of them for good: back.")
    assert details.of(hub, hub.person("Eileen")).groups == ()
    tap(page, "Save limits")
    expect(page.locator("#photos .badge")).to_have_text("only lab")

    go(page, "Devices")
    card(page, "front").get_by_text("Groups and revoking").click()
    for typed, answer in (("Main Office", "'Main Office' cannot name"), ("yard", "for good: Eileen")):
        page.get_by_label("Groups of front").fill(typed)
        tap(card(page, "front"), "Check groups")
        expect(page.get_by_text(answer)).to_be_visible()
    tap(page, "Cancel")
    assert devices.groups_of(hub.db, "front") == ["lab"]


def test_a_new_token_and_a_tap_on_revoke_leave_a_live_door_as_it_is(page, fleet):
    log_in(page, fleet.served)
    page.get_by_label("Device name").fill("front")
    page.get_by_label("In groups").fill("yard")
    tap(page, "Pair")
    expect(page.get_by_text("front is paired already")).to_be_visible()
    card(page, "front").get_by_text("Groups and revoking").click()
    tap(card(page, "front"), "Revoke")
    tap(page, "Cancel")
    assert devices.peer(fleet.hub.db, "front") and devices.groups_of(fleet.hub.db, "front") == ["lab"]

    pairing.pair(fleet.hub.db, "shed")
    card(page, "shed").get_by_text("Groups and revoking").click()
    tap(card(page, "shed"), "Revoke")
    tap(page, "Revoke shed")

    expect(card(page, "shed")).to_be_hidden()


def test_sightings_are_found_by_a_doors_own_person_and_a_search_says_where_it_stops(page, fleet, hopper):
    engine, random = fleet.hub.engine, np.random.default_rng(0)
    face = identity(engine.encoder.encode(engine.looks(read_photo(hopper).bgr)[0]))
    local, faces = Person("a" * 16, "Grace Hopper"), np.tile(face, (101, 1))
    sightings.add(fleet.hub.db, "back", made_up(random, 101, local, engine.encoder.id, faces, now := time.time()))
    log_in(page, fleet.served, "/sightings?name=hopp&device=BACK")
    expect(page.locator(".rows .row").first).to_contain_text("Grace Hopper")

    page.get_by_label("Choose or drop a photo").set_input_files(hopper)
    tap(page, "Search")

    expect(page.locator("output")).to_contain_text("These are the 100 best, and there may be more")
    expect(page.locator("output")).to_contain_text(time.strftime(", %H:%M · back", time.localtime(now - 0.05)))


def test_receipts_and_devices_follow_by_themselves_and_tell_of_a_lost_broker(page, fleet, hopper):
    enroll(fleet.hub, "Grace", [hopper])
    log_in(page, fleet.served, f"/receipts?person_id={care.forget(fleet.hub, 'Grace').id}")
    expect(page.locator(".badge")).to_have_text("pending")
    for door in fleet.doors:
        sync_once(door, 30)
    expect(page.locator(".badge")).to_have_text("complete")
    go(page, "Devices")

    fleet.broker.kill()
    try:
        expect(page.locator("#devices .fault")).to_contain_text("The broker at 127.0.0.1")
    finally:
        fleet.broker.start()


def test_a_secret_stays_in_view_whatever_is_pressed_next(page, fleet):
    log_in(page, fleet.served, "/settings")
    if fleet.served.supervisor:  # No token would be let in there, so none is offered.
        expect(page.get_by_label("Token name")).to_have_count(0)
        return
    for _ in range(2):
        page.get_by_label("Token name").fill("script")
        tap(page, "Make a token")
        expect(page.locator(".secret")).to_be_visible()
    expect(page.locator("output .fault")).to_be_visible()
    expect(page.locator(".secret")).to_have_count(1)


def test_the_indexers_tabs_and_pages_fit_a_small_phone(page, fleet):
    page.set_viewport_size({"width": 320, "height": 568})
    log_in(page, fleet.served)
    for tab in ("Sightings", "Reports", "Receipts", "Devices"):
        go(page, tab)

    assert page.locator("header nav").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")
