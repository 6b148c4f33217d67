"""`make check-home-assistant`: the real Home Assistant, with the blueprints and the automations of the docs."""

import functools
import json
import re
import shutil
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime

import cv2
import numpy as np
import pytest

from edgeface.cameras.video import VideoFile
from edgeface.core.config_file import save_zones
from edgeface.gallery.details import set_labels
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.vision.crops import to_jpeg
from tests.door.parts import TREES, Running
from tests.support import ROOT, wait_for
from tools.footage import webcam_stills
from tools.web.rig import WALL, Camera, footage

VISIT, LAST = "event.edgeface_front_visit", "sensor.edgeface_front_last_person"
STRANGER, CAMERA = "binary_sensor.edgeface_front_stranger", "binary_sensor.edgeface_front_camera_door"
SNAPSHOT, BLIND = "image.edgeface_front_snapshot", "binary_sensor.edgeface_front_blind_door"
SPOOF = "binary_sensor.edgeface_front_spoof"
ADA = "Ada Lovelace"
AS_AT_HOME = {"EDGEFACE_SNAPSHOTS": "true", "EDGEFACE_LIVENESS": "true"}


class HomeAssistant:
    def __init__(self, folder, broker, automations=None):
        self.records = []
        self._command = (
            TREES / "home-assistant/bin/python",
            ROOT / "tools/door/home_assistant.py",
            folder,
            str(broker.port),
        )
        page = (ROOT / "docs/home-assistant.md").read_text()
        documented = "\n".join(re.findall(r"```yaml\n(- alias.*?)```", page, re.DOTALL))
        (folder / "automations.yaml").write_text(json.dumps(automations) if automations else documented)
        shutil.copytree(ROOT / "blueprints", folder / "blueprints/automation/edgeface")

    @contextmanager
    def running(self):
        self.records.append({"entity": LAST, "state": None})
        with subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as self._process:
            reader = threading.Thread(
                target=lambda: [self.records.append(json.loads(line)) for line in self._process.stdout]
            )
            reader.start()
            try:
                yield
            finally:
                self._process.stdin.close()
                reader.join(60)
                self._process.kill()

    def state(self, entity):
        return next((one["state"] for one in reversed(self.records) if one.get("entity") == entity), None)

    def wait(self, entity, state):
        wait_for(lambda: self.state(entity) == state, 120)

    def calls(self, action):
        return [one for one in self.records if one.get("action") == action]

    def answer(self, action):
        print(action, file=self._process.stdin, flush=True)


@pytest.fixture
def film(data, gallery):
    """film("webcam/person04-day2") plays that clip at the door, and film() an empty one."""
    middle = (0.3, 0), (0.7, 0), (0.7, 1), (0.3, 1)  # Bystanders sit at the sides.
    save_zones(gallery.settings.home, "door", [middle], [])
    load = functools.cache(lambda name: footage(data / "video" / f"{name}.mp4"))
    grain = np.random.default_rng(0).integers(120, 160, (4, 480, 640, 3), np.uint8)
    empty = [to_jpeg(cv2.GaussianBlur(one, (0, 0), 3)) for one in grain]  # A flat picture would count as blind.
    with closing(Camera(empty)) as camera:

        def play(name=None):
            camera.frames = load(name) if name else empty

        play.camera = camera
        yield play


def expecting(hass):
    """Return a function that waits for these further notifications, and sees that no other comes."""
    told = []

    def expect(*messages):
        told.extend(messages)
        wait_for(lambda: len(hass.calls("notify.notify")) >= len(told), 90)
        time.sleep(4)
        assert [call["message"] for call in hass.calls("notify.notify")] == told

    return expect


def test_the_entities_and_the_docs_automations_through_restarts(gallery, data, broker, film, tmp_path):
    enroll(gallery, ADA, webcam_stills(data, "person04", tmp_path))
    (tmp_path / "hass").mkdir()
    expect = expecting(hass := HomeAssistant(tmp_path / "hass", broker))
    seen = "sensor.edgeface_front_ada_lovelace_last_seen"

    def edgeface(**variables):
        return Running(tmp_path, "--source", film.camera.url, "--broker", broker.url, **variables)

    def visit():
        film("webcam/person04-day2")
        expect(f"{ADA} is at the door")

    def leave():
        film()
        time.sleep(5)

    with edgeface(**AS_AT_HOME) as daemon:
        with hass.running():
            hass.wait(CAMERA, "on")
            hass.wait(STRANGER, "off")
            hass.wait(seen, "unknown")
            visit()
            assert (hass.state(LAST), hass.state(SNAPSHOT) in (None, "unknown", "unavailable")) == (ADA, False)
            assert 0 < time.time() - datetime.fromisoformat(hass.state(seen)).timestamp() < 60
            hass.answer("UNLOCK_guessed")
            leave()
            assert not hass.calls("lock.unlock")
            hass.answer(hass.calls("notify.mobile_app_adas_phone")[0]["data"]["actions"][0]["action"])
            wait_for(lambda: hass.calls("lock.unlock"))
            visit()  # She stays, so that `recognized` is the last event during the restarts.
        assert {"devices": ["edgeface front"]} in hass.records

        with hass.running():
            hass.wait(LAST, ADA)
            wait_for(lambda: hass.state(seen).startswith("20"))
            expect()
            broker.kill()
            hass.wait(LAST, "unavailable")
            broker.start()
            hass.wait(LAST, ADA)
            expect()
            daemon.process.kill()
            hass.wait(LAST, "unavailable")
            film()
            with edgeface(EDGEFACE_LIVENESS="false"):
                hass.wait(LAST, ADA)
                hass.wait(SNAPSHOT, None)
                expect()
                asked = len(hass.calls("notify.mobile_app_adas_phone"))
                visit()
                assert len(hass.calls("notify.mobile_app_adas_phone")) == asked  # Nothing says that she is live.
                leave()
                film("webcam/person10-day3")
                expect("A stranger is at the door")
                assert hass.state(STRANGER) == "on"
                forget(gallery, ADA)
                hass.wait(LAST, "unknown")
                hass.wait(seen, None)
                film.camera.close()
                hass.wait(CAMERA, "off")
                hass.wait(STRANGER, "off")

    fired = {one["state"] for one in hass.records if one.get("attributes", {}).get("event_type") == "recognized"}
    assert (len(fired), len(hass.calls("lock.unlock"))) == (3, 1)


def test_someone_forgotten_while_both_were_off_loses_their_entity(enrolled, hopper, broker, film, tmp_path):
    enroll(enrolled, "Grace", [hopper])
    (tmp_path / "hass").mkdir()
    hass, seen = HomeAssistant(tmp_path / "hass", broker), "sensor.edgeface_front_grace_last_seen"
    with Running(tmp_path, "--source", film.camera.url, "--broker", broker.url), hass.running():
        hass.wait(seen, "unknown")
    assert seen in hass.records[-1]["entities"]

    forget(enrolled, "Grace")
    with Running(tmp_path, "--source", film.camera.url, "--broker", broker.url) as daemon:
        wait_for(lambda: "is online" in daemon.log)
        with hass.running():
            hass.wait(seen, None)
            time.sleep(4)

    assert [one for one in hass.records[-1]["entities"] if one.endswith("last_seen")] == [
        "sensor.edgeface_front_zoe_muller_last_seen"
    ]


def test_the_blueprints(gallery, data, broker, film, tmp_path):
    for name, who, label in ((ADA, "person04", "Family"), ("Ben", "person01", "ignore"), ("Cy", "person06", "courier")):
        enroll(gallery, name, webcam_stills(data, who, tmp_path))
        set_labels(gallery, gallery.person(name), [label])
    (media := tmp_path / "hass/media").mkdir(parents=True)
    welcome = [{"action": "notify.notify", "data": {"message": "Welcome, {{ name }}"}}]
    inputs = {
        "greeting": {"visit": VISIT, "wanted_labels": ["family"], "greeting": welcome},
        "alert": {"visit": VISIT, "snapshot": SNAPSHOT, "console": "https://door:8080/", "media_folder": str(media)},
        "blind_camera": {"blind": [BLIND], "patience": 2},
    }
    assert inputs.keys() == {path.stem for path in (ROOT / "blueprints").iterdir()}
    uses = [{"alias": key, "use_blueprint": {"path": f"edgeface/{key}.yaml", "input": inputs[key]}} for key in inputs]
    expect = expecting(hass := HomeAssistant(tmp_path / "hass", broker, uses))
    arguments = "--source", film.camera.url, "--broker", broker.url
    with Running(tmp_path, *arguments, **AS_AT_HOME) as daemon, hass.running():

        def visit(clip, verdict=None, away_s=4):
            before, left = daemon.count(verdict), daemon.count("left")
            film(clip)
            wait_for(lambda: daemon.count(verdict) > before, 60) if verdict else time.sleep(6)
            film()
            time.sleep(away_s)
            wait_for(lambda: not verdict or daemon.count("left") > left)

        hass.wait(BLIND, "off")
        assert [hass.state(f"automation.{key}") for key in inputs] == ["on"] * 3
        time.sleep(4)
        visit("webcam/person04-day2", "recognized")
        visit("webcam/person04-day2", "recognized")
        visit("webcam/person06-day3", "recognized")
        expect(f"Welcome, {ADA}")
        assert daemon.count("recognized") == 3

        before = len(daemon.records), hass.state(SNAPSHOT)
        visit("webcam/person01-day2")
        expect()
        assert (len(daemon.records), hass.state(SNAPSHOT)) == before

        visitors = "webcam/person10-day3", "webcam/person12-day3", "webcam/person10-day3"
        for clip in visitors:
            visit(clip, "stranger")
        expect(*(f"A stranger is at camera door{more}" for more in ("", "", ", seen 2 times in 7 days")))
        strangers = [event for event in daemon.records if event["event_type"] == "stranger"]
        for clip, event, call in zip(visitors, strangers, hass.calls("notify.notify")[1:], strict=True):
            assert call["data"]["url"] == call["data"]["clickAction"] == f"https://door:8080/visits/{event['visit']}"
            picture = cv2.imread(str(media / call["data"]["image"].removeprefix("/media/local/")))
            assert min(set(visitors), key=lambda one: _distance(picture, data / "video" / f"{one}.mp4")) == clip

        visit("prints/person04-day3-still", "spoof", away_s=0)
        expect("Someone with a photo of a face is at camera door")
        assert "on" in [one["state"] for one in hass.records if one.get("entity") == SPOOF]

        covered = strangers[0] | {"event_type": "unclear", "reason": "covered", "id": "1", "times_seen": 1}
        for event in (covered | {"reason": "too small"}, covered):
            broker.subscribe().client.publish("edgeface/front/event", json.dumps(event), 1).wait_for_publish()
        expect("Someone with a covered face is at camera door")

        film.camera.frames = WALL
        expect("edgeface front Camera door sees nothing")
        film()
        expect("edgeface front Camera door sees again")
        daemon.process.kill()
        expect("edgeface front Camera door sees nothing, as edgeface is off")


def test_a_camera_that_is_blind_when_home_assistant_starts_is_reported_once(enrolled, broker, film, tmp_path):
    (tmp_path / "hass").mkdir()
    use = {"path": "edgeface/blind_camera.yaml", "input": {"blind": [BLIND], "patience": 8}}
    expect = expecting(hass := HomeAssistant(tmp_path / "hass", broker, [{"alias": "blind", "use_blueprint": use}]))
    with Running(tmp_path, "--source", film.camera.url, "--broker", broker.url):
        for _ in range(2):  # The second time, it knows the entity as it starts.
            with hass.running():
                hass.wait(LAST, "unknown")
                time.sleep(6)
                expect()
        subscriber, film.camera.frames = broker.subscribe("edgeface/front/blind/door"), WALL
        wait_for(lambda: b"ON" in subscriber.payloads("edgeface/front/blind/door"), 90)

        with hass.running():
            expect("edgeface front Camera door sees nothing")
            film()
            expect("edgeface front Camera door sees again")


def _distance(picture, clip):
    return min(cv2.norm(picture, frame.bgr, cv2.NORM_L1) for frame in VideoFile(clip).frames())
