"""All that a door and its indexer stored and said, under each released version and today's. See make_samples.py."""

import json
import shutil
import time
from pathlib import Path
from unittest.mock import Mock
from zipfile import ZipFile

import pytest
from werkzeug.security import check_password_hash

from edgeface.agent.checks import backups
from edgeface.agent.listeners.last_seen import LEDGER_NAME, LastSeen
from edgeface.agent.listeners.status import running_cameras
from edgeface.core.errors import StoreError
from edgeface.core.settings import load_settings
from edgeface.gallery.state import Gallery
from edgeface.gallery.undoing import take_back
from edgeface.store import access, fleet, history, people, undo, visits
from edgeface.store.database import Database
from edgeface.sync import envelope
from edgeface.sync.messages import Answer, Hello, Join, Nudge, Request
from edgeface.sync.tokens import PairingToken
from tests.fleet.conftest import Fleet
from tools.web.rig import PASSWORD

HERE = Path(__file__).parent


def each_with(name):
    folders = [folder for folder in sorted(HERE.glob("fleet-*")) if (folder / name).exists()]
    assert folders
    return pytest.mark.parametrize("sample", folders, ids=lambda folder: folder.name)


@pytest.fixture
def door(sample, home, monkeypatch):
    """A copy of the door's folder, a minute after its last visit."""
    shutil.copytree(sample / "door", home)
    with Database(home) as db:
        real_time, age_s = time.time, time.time() - max(visit.ended for visit, _ in visits.search(db))
    monkeypatch.setattr(time, "time", lambda: real_time() - age_s + 60)
    return home


def said(sample):
    return json.loads((sample / "said.json").read_text())


def names(db):
    return [person.name for person in people.summaries(db)]


@each_with("door")
def test_the_door_is_still_paired_and_delivers_its_outbox(sample, door, broker, engines, tmp_path):
    shutil.copytree(sample / "indexer", tmp_path / "indexer")
    running = Fleet(tmp_path, broker, engines)
    with running.opened:
        try:
            before = running.stored()
            running.sync(running.open(door.name))
            events = [(event.event_type, event.name) for event in history.sightings(running.hub.db)]
        finally:
            running.stop()

    assert (len(before), sorted(events)) == (2, [("recognized", "Eileen Collins")] * 2 + [("stranger", None)] * 2)


@each_with("door")
def test_the_password_and_the_token_still_open_the_console(sample, door):
    with Database(door) as db:
        token = access.token_with(db, said(sample)["api_token"])

        assert (token.name, token.role, check_password_hash(access.password_hash(db), PASSWORD)) == (
            "script",
            "admin",
            True,
        )


@each_with("said.json")
def test_the_pairing_token_and_every_message_are_read(sample, door):
    token, kinds = PairingToken.parse(said(sample)["pairing_token"]), set()
    with Database(door) as db:
        key = fleet.key(db)
    for topic, payload in said(sample)["messages"]:
        try:
            message = envelope.unwrap(key, topic, bytes.fromhex(payload), Hello | Request | Nudge | Answer)
        except envelope.Dropped:
            message = envelope.unwrap(token.secret, topic, bytes.fromhex(payload), Join | Answer)
        kinds.add(type(message).__name__.removesuffix("WithGroups"))

    assert (token.device, kinds - {"Nudge"}) == ("front", {"Join", "Joined", "Hello", "Welcome", "Request", "Reply"})


@each_with("status.json")
def test_the_status_of_a_service_that_is_still_running_is_read(sample, tmp_path, monkeypatch):
    status = json.loads((sample / "status.json").read_text()) | {"monotonic_s": time.monotonic()}
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    (tmp_path / "status.json").write_text(json.dumps(status))

    assert [(one.name, one.size, one.events["recognized"]) for one in running_cameras()] == [("door", (640, 480), 1)]

    (tmp_path / "status.json").write_text(json.dumps(status | {"format": 2}))
    with pytest.raises(StoreError, match="Restart the service"):
        running_cameras()


@each_with("door/spare-gallery.db")
def test_the_spare_holds_the_gallery(door):
    with Database(door, on_spare=True) as db:
        assert names(db) == ["Eileen Collins"]


@each_with("door/spare-gallery.db")
def test_a_stored_step_is_undone(door, engines):
    with Gallery(load_settings(), engines("hybrid")) as gallery:
        take_back(gallery, undo.newest(gallery.db)[0].id)

        assert names(gallery.db) == ["Eileen"]


@each_with(f"door/{LEDGER_NAME}")
def test_the_entity_of_someone_who_has_gone_since_is_removed(sample, gallery, home):
    (key,) = json.loads(Path(shutil.copy(sample / "door" / LEDGER_NAME, home)).read_text())["keys"]

    LastSeen(gallery, publisher := Mock()).on_gallery(gallery.matcher())

    assert json.loads(publisher.connection.publish.call_args.args[1])["cmps"] == {f"seen_{key}": {"p": "sensor"}}


@each_with("backup.zip")
def test_a_backup_is_restored_and_one_of_a_later_format_is_refused(sample, home, tmp_path):
    with ZipFile(later := Path(shutil.copy(sample / "backup.zip", tmp_path)), "a") as archive:
        assert archive.comment == b"edgeface backup 1"
        archive.comment = b"edgeface backup 2"
    with pytest.raises(StoreError, match="later version"):
        backups.restore(home, later)
    assert list(home.iterdir()) == []

    backups.restore(home, sample / "backup.zip")

    with Database(home) as db:
        assert (names(db), fleet.role(db)) == (["Eileen Collins"], "enroller")
