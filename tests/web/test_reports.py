import time

import pytest
from playwright.sync_api import expect

from edgeface.indexer import pairing
from edgeface.store import devices, people
from tests.fleet.test_reports import Place
from tools.web.rig import PASSWORD


@pytest.mark.parametrize("on_indexer", [False, True])
def test_the_page_lists_today_marks_a_way_in_and_gives_the_csv(page, serve, gallery, on_indexer):
    place = Place(gallery.db, on_indexer)
    if on_indexer:
        devices.put_peer(gallery.db, devices.Peer("front", bytes(32), False))
    for ago_s, person, kind in ((1, place.ann, "recognized"), (1, place.bo, "spoof"), (3e5, place.bo, "recognized")):
        place.see(time.time() - ago_s, person, kind)
    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(f"{serve('web').url}/reports")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    expect(page.locator("#report li")).to_contain_text(["=Ann 007"])
    expect(page.locator("#report li")).to_have_count(1)
    expect(page.locator("main")).to_contain_text("not an absence")
    page.locator("select[name=way]").select_option("in")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#in-now")).to_contain_text("In now: 1")
    expect(page.locator("select[name=way]")).to_have_value("in")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()

    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith("'=Ann,'007,")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_api_filters_and_pages_a_report(client, gallery):
    place = Place(gallery.db, True)
    for day in range(3):
        for person in (place.ann, place.bo):
            place.see(time.mktime((2026, 5, 1 + day, 12, 0, 0, 0, 0, -1)), person)

    def listed(query):
        return [(row["day"][-1], row["name"]) for row in client.get(f"/api/v1/report?{query}").json["items"]]

    assert listed("since=2026-05-02&until=2026-05-03&limit=2&cursor=1") == [("2", "Bö"), ("3", "=Ann")]
    assert listed("until=2026-05-01&name=BÖ") == [("1", "Bö")]
    assert (listed("since=2026-05-03&name=007"), listed("since=0001-01-01&device=back")) == ([("3", "=Ann")], [])
    assert client.get("/api/v1/report/in-now").json["code"] == "no_way_in"


def test_a_revoked_door_is_removed_from_the_list(client, gallery):
    pairing.pair(gallery.db, "front")
    devices.put_peer(gallery.db, devices.Peer("front", bytes(32), False))
    pairing.revoke(gallery.db, "front")
    assert "POST /devices/front/remove" in client.get("/devices").text

    assert [client.post("/api/v1/devices/front/remove").status_code for _ in range(2)] == [204, 400]
    assert client.get("/api/v1/devices").json == []


def test_today_lists_the_latest_hundred_and_leads_to_the_rest(client, gallery):
    place = Place(gallery.db, on_indexer=False)
    with gallery.db.transaction():
        for number in range(103):
            place.see(time.time() + number / 1000, people.add_person(gallery.db, f"Guest {number}"))

    page = client.get("/today").text

    assert (page.count("<bdi>Guest"), "Guest 102<" in page, "3 more came earlier" in page) == (100, True, True)
