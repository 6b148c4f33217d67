"""`make check-home-assistant`: the real Home Assistant, with the automations of docs/home-assistant.md."""

import json
import re
import subprocess
import threading
import time
from contextlib import contextmanager

from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from tests.door.parts import TREES, Running
from tests.support import ROOT, wait_for

VISIT, LAST = "event.edgeface_front_visit", "sensor.edgeface_front_last_person"
STRANGER, CAMERA = "binary_sensor.edgeface_front_stranger", "binary_sensor.edgeface_front_camera_door"
SNAPSHOT = "image.edgeface_front_snapshot"
ADA = "Ada Lovelace"


class HomeAssistant:
    def __init__(self, folder, broker):
        self.records = []
        self._command = (
            TREES / "home-assistant/bin/python",
            ROOT / "tools/door/home_assistant.py",
            folder,
            str(broker.port),
        )
        page = (ROOT / "docs/home-assistant.md").read_text()
        (folder / "automations.yaml").write_text("\n".join(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)))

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


def test_home_assistant(gallery, collins, broker, camera, tmp_path):
    enroll(gallery, ADA, [collins])
    (tmp_path / "hass").mkdir()
    hass, told = HomeAssistant(tmp_path / "hass", broker), []

    def edgeface(**variables):
        return Running(tmp_path, "--source", camera.url, "--broker", broker.url, **variables)

    def expect(*messages):
        told.extend(messages)
        wait_for(lambda: len(hass.calls("notify.notify")) >= len(told), 60)
        time.sleep(4)  # For anything that should not come
        assert [call["message"] for call in hass.calls("notify.notify")] == told

    def visit():
        camera.who = "owner"
        expect(f"{ADA} is at the door")

    def leave():
        camera.who = None
        time.sleep(5)

    with edgeface(EDGEFACE_SNAPSHOTS="true") as daemon:
        with hass.running():
            hass.wait(CAMERA, "on")
            hass.wait(STRANGER, "off")
            visit()
            assert (hass.state(LAST), hass.state(SNAPSHOT) in (None, "unknown", "unavailable")) == (ADA, False)
            hass.answer("UNLOCK_guessed")
            leave()
            assert not hass.calls("lock.unlock")
            hass.answer(hass.calls("notify.mobile_app_adas_phone")[0]["data"]["actions"][0]["action"])
            wait_for(lambda: hass.calls("lock.unlock"))
            visit()  # She stays, so that `recognized` is the last event during the restarts.
        assert {"devices": ["edgeface front"]} in hass.records

        with hass.running():
            hass.wait(LAST, ADA)
            expect()
            broker.kill()
            hass.wait(LAST, "unavailable")
            broker.start()
            hass.wait(LAST, ADA)
            expect()
            daemon.process.kill()
            hass.wait(LAST, "unavailable")
            camera.who = None
            with edgeface():
                hass.wait(LAST, ADA)
                hass.wait(SNAPSHOT, None)
                expect()
                visit()
                leave()
                camera.who = "stranger"
                expect("A stranger is at the door")
                assert hass.state(STRANGER) == "on"
                forget(gallery, ADA)
                hass.wait(LAST, "unknown")
                camera.down = True
                hass.wait(CAMERA, "off")
                hass.wait(STRANGER, "off")
                expect("The front door's camera is offline")

    fired = {one["state"] for one in hass.records if one.get("attributes", {}).get("event_type") == "recognized"}
    assert (len(fired), len(hass.calls("lock.unlock"))) == (3, 1)
