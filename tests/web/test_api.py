import io
import os
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.cameras.photos import read_photo
from edgeface.core.vectors import identity
from edgeface.gallery import details, worker
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.indexer import pairing
from edgeface.store import access, people, sightings, visits
from edgeface.store.visits import StoredVisit
from edgeface.web.api.compreface import similarity
from edgeface.web.api.paging import Timed
from tests.support import wait_for
from tools.fleet.traffic import made_up
from tools.web.rig import WALL, Camera

RECOGNITION = "/api/v1/recognition"
HOSTILE = ("<script>alert(1)</script>", '" onfocus="alert(1)', "../../etc/passwd", "Robert'); DROP TABLE people;--")
# Made-up ids would only ever reach "not found". Two calls keep to that: one erases the person, and one takes 5 s.
FUZZING = """
[parameters]
"path.person_id" = "{person_id}"
"path.visit_id" = "v"
"path.device" = "back"
"path.camera" = "door"

[[operations]]
include-operation-id = ["forget", "enroll_from_camera"]
parameters = {{ "path.person_id" = "nobody", "path.camera" = "none" }}

# These would connect to whatever address is made up.
[[operations]]
include-operation-id = ["try_broker", "set_broker", "add_camera", "change_camera"]
enabled = false
"""


def upload(photo, **fields):
    return {
        "data": {"file": (io.BytesIO(photo if isinstance(photo, bytes) else photo.read_bytes()), "a.jpg"), **fields}
    }


def workers():
    children = psutil.Process().children()  # One that has just died has no command line.
    return [one for one in children if "edgeface.web.jobs:prepare" in (one.as_dict(["cmdline"])["cmdline"] or ())]


def test_double_take_trains_recognises_and_untrains(app, gallery, key, collins, hopper):
    def call(method, path, photo=None):
        return app.test_client().open(RECOGNITION + path, method=method, headers=key, **upload(photo) if photo else {})

    added, again = (call("POST", "/faces?subject=Eileen", collins) for _ in range(2))
    assert (added.status_code, added.json["subject"], again.json) == (201, "Eileen", added.json)
    assert "matches Eileen" in call("POST", "/faces?subject=Other", collins).json["message"]

    (known,) = call("POST", "/recognize?det_prob_threshold=0.8&face_plugins=", collins).json["result"]
    (subject,), box = known["subjects"], known["box"]
    assert subject["subject"] == "Eileen" and 0.6 < subject["similarity"] <= 1
    assert box["x_min"] < 225 < box["x_max"] and box["y_min"] < 120 < box["y_max"] and 0.8 < box["probability"] <= 1
    assert [face["subjects"] for face in call("POST", "/recognize", hopper).json["result"]] == [[]]
    for path in ("/recognize", "/faces?subject=Eileen"):
        nobody = call("POST", path, WALL[0])
        assert (nobody.status_code, nobody.json["code"]) == (400, 28)
    assert call("POST", "/recognize?det_prob_threshold=2", collins).status_code == 400
    assert "not a picture" in call("POST", "/recognize", b"junk").json["message"]

    assert [call("DELETE", path).status_code for path in ("/faces", "/faces?subject=", "/faces?subject=+")] == [400] * 3
    assert [call("DELETE", "/faces?subject=eileen").json for _ in range(2)] == [{"deleted": 1}, {"deleted": 0}]
    assert people.summaries(gallery.db) == []


def test_only_an_administrator_erases_photos_for_good_through_double_takes_call(app, gallery, key, collins):
    enroll(gallery, "Eileen", [collins])
    photos, client = people.faces(gallery.db, person_id := gallery.person("Eileen").id), app.test_client()
    operator = {"x-api-key": access.add_token(gallery.db, "double-take", "operator")}
    delete = partial(client.delete, f"{RECOGNITION}/faces?subject=Eileen")

    answer = delete(headers=operator)
    assert (answer.json, people.faces(gallery.db, person_id)) == ({"deleted": 1}, [])
    assert client.post(f"/api/v1/undo/{answer.headers['X-Undo']}", headers=operator).status_code == 204
    assert people.faces(gallery.db, person_id) == photos

    details.set_labels(gallery, gallery.person("Eileen"), ["family"])
    delete(headers=operator)
    assert "X-Undo" not in delete(headers=key).headers
    assert photos[0].crop[2000:2032] not in gallery.db.path.read_bytes()


def test_double_takes_retraining_keeps_the_person_and_their_visits(client, gallery, collins):
    enroll(gallery, "Eileen", [collins])
    person, (_, _, encoder, vector) = gallery.person("Eileen"), people.everyones_vectors(gallery.db, "photo")[0]
    face = visits.VisitFace(encoder, vector, people.faces(gallery.db, person.id)[0].crop)
    visits.add(gallery.db, StoredVisit("v", "front", "door", 1e9, 1e9, "recognized", person.id, 9, None), face)

    def subjects():
        (found,) = client.post(f"{RECOGNITION}/recognize?face_plugins=undefined", **upload(collins)).json["result"]
        return [one["subject"] for one in found["subjects"]]

    assert client.delete(f"{RECOGNITION}/faces?subject=Eileen").json == {"deleted": 1}
    assert subjects() == []
    assert "no photos" in client.post("/api/v1/visits/v/not-me").json["message"]
    for path in ("/people", f"/people/{person.id}", "/api/v1/visits/v/explanation"):
        assert client.get(path).status_code == 200
    client.post(f"{RECOGNITION}/faces?subject=Eileen", **upload(collins))

    assert subjects() == ["Eileen"]
    assert [visit["person_id"] for visit in client.get("/api/v1/visits").json["items"]] == [person.id]


def test_double_take_hears_nothing_of_someone_ignored_even_after_retraining(client, gallery, collins):
    enroll(gallery, "Eileen", [collins])
    details.set_labels(gallery, gallery.person("Eileen"), ["ignore"])
    client.delete(f"{RECOGNITION}/faces?subject=Eileen")
    assert client.post(f"{RECOGNITION}/faces?subject=Eileen", **upload(collins)).status_code == 201

    assert client.post(f"{RECOGNITION}/recognize", **upload(collins)).json["code"] == 28
    assert [face["name"] for face in client.post("/api/v1/identify", **upload(collins)).json] == ["Eileen"]


def test_a_search_by_photo_marks_weak_matches_as_possible(client, gallery, collins, hopper):
    pairing.become_indexer(gallery.db)
    engine, shares = gallery.engine, np.linspace(0, 1, 60)[:, None]
    hers, other = (identity(engine.encoder.encode(engine.looks(read_photo(one).bgr)[0])) for one in (hopper, collins))
    blends = shares * hers + (1 - shares) * other
    sightings.add(gallery.db, "front", made_up(np.random.default_rng(0), 60, encoder=engine.encoder.id, faces=blends))

    found = client.post("/api/v1/search", **upload(hopper)).json

    assert {(one["possible"], one["likeness"] < 5) for one in found} == {(True, True), (False, False)}


@given(st.floats(-1, 100), st.floats(0, 10))
def test_an_accepted_name_clears_double_takes_bar_and_a_better_one_ranks_no_lower(surplus, more):
    assert 0.6 < similarity(surplus) <= similarity(surplus + more) <= 1


def test_names_stay_text_on_every_page(client, gallery, collins, home):
    enroll(gallery, "Eileen", [collins])
    person = gallery.person("Eileen")
    visits.add(gallery.db, StoredVisit("v", "front", "door", 1e9, 1e9, "recognized", person.id, 9, None), None)
    for name in HOSTILE:
        assert client.patch(f"/api/v1/people/{person.id}", json={"name": name}).status_code == 204
        assert [one["name"] for one in client.get("/api/v1/visits", query_string={"name": name}).json["items"]] == [
            name
        ]
        for path in ("/people", f"/people/{person.id}", "/visits", "/visits/v", "/inbox", "/settings"):
            page = client.get(path, query_string={"name": name, "search": name})
            assert page.status_code == 200 and page.headers["Cache-Control"] == "no-store"
            assert name not in page.text or name == "../../etc/passwd"
    assert [path.name for path in home.parent.rglob("*")] == ["home", "edgeface.db"]


def test_the_audit_log_says_who_did_it_and_loses_a_name_forgotten_elsewhere(client, key, gallery, collins, hopper):
    client.post("/api/v1/people", headers=key, **upload(collins, name="Eileen Collins"))
    client.post("/api/v1/people", **upload(hopper, name="Grace Hopper"))
    eileen, grace = gallery.person("Eileen Collins"), gallery.person("Grace Hopper")
    (photo,) = people.face_kinds(gallery.db, grace.id)
    client.post(f"/api/v1/people/{grace.id}/merge", json={"name": eileen.name})
    client.delete(f"/api/v1/people/{eileen.id}/photos/{photo}")
    assert [one[:3] for one in people.summaries(gallery.db)] == [(eileen.id, eileen.name, 1)]
    assert [(one["actor"], one["action"], one["name"]) for one in client.get("/api/v1/audit").json["items"]] == [
        ("browser at 127.0.0.1", "removed a photo of", eileen.name),
        ("browser at 127.0.0.1", "merged someone into", eileen.name),
        ("browser at 127.0.0.1", "enrolled", eileen.name),
        ("token script", "enrolled", eileen.name),
    ]
    forget(gallery, eileen.name)
    assert [one["name"] for one in client.get("/api/v1/audit").json["items"]] == [None] * 4
    assert b"collins" not in gallery.db.path.read_bytes().lower()


@given(st.lists(st.sampled_from([0.0, 1e9, 1e9 + 0.001, 1.7e9 + 1 / 3]), max_size=30), st.integers(1, 7))
def test_paging_shows_each_item_once_also_among_equal_times(times, limit):
    items, shown, cursor = sorted(enumerate(times), key=lambda item: -item[1]), [], None

    def fetch(since, until, most):
        return [item for item in items if since <= item[1] < until][:most]

    while True:
        page = Timed(limit=limit, cursor=cursor).page(fetch, lambda item: item[1])
        shown += page.items
        if not (cursor := page.next):
            break
    assert shown == items


def test_the_worker_is_replaced_if_it_dies_and_leaves_when_idle(client, collins, monkeypatch):
    assert client.post("/api/v1/identify", **upload(collins)).json[0]["name"] is None
    (first,) = workers()
    first.kill()
    wait_for(lambda: not workers())
    monkeypatch.setattr(worker, "IDLE_S", 0.05)
    client.post("/api/v1/identify", **upload(b"junk"))  # It may still meet the dying one.
    assert "not a picture" in client.post("/api/v1/identify", **upload(b"junk")).json["message"]
    wait_for(lambda: not workers())


def test_a_doors_console_cannot_make_it_an_indexer(client):
    assert [client.post("/api/v1/devices", json={"device": "back"}).status_code for _ in range(2)] == [404, 404]


@pytest.mark.parametrize("examples", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_schemathesis_finds_no_server_error(serve, gallery, key, collins, tmp_path, examples):
    enroll(gallery, "Eileen", [collins])
    pairing.pair(gallery.db, "back")
    person = gallery.person("Eileen")
    crop, vector = people.faces(gallery.db, person.id)[0].crop, people.everyones_vectors(gallery.db, "photo")[0]
    with closing(Camera()) as camera:
        served = serve("run", "--source", camera.url)
        visit = StoredVisit("v", "front", "door", 4e9, 4e9, "recognized", person.id, 9, None)
        visits.add(gallery.db, visit, visits.VisitFace(*vector[2:], crop))
        (tmp_path / "schemathesis.toml").write_text(FUZZING.format(person_id=person.id))
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/api/v1/openapi.json"),
                *("--header", f"x-api-key: {key['x-api-key']}", "--max-examples", str(examples), "--seed", "1"),
                *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
                *(("--phases", "fuzzing") if examples < 100 else ()),
            ],
            cwd=tmp_path,
            env=os.environ | {"NO_PROXY": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    print(done.stdout)
    assert done.returncode == 0 and "generated" in done.stdout, done.stderr
