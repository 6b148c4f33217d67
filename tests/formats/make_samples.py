"""Makes a small fleet with any version's own command, and keeps all that it stored and said.

Usage: python -m tests.formats.make_samples FOLDER [EDGEFACE_COMMAND...]
It needs mosquitto, and the models of that version.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeface.agent.checks.demo import make_clip, portraits
from tests.broker import Mosquitto
from tools.fleet.rig import EDGEFACE, wait_until
from tools.web.rig import PASSWORD, Camera, footage


class Version:
    def __init__(self, command: list[str], work: Path, broker_url: str) -> None:
        self._command, self._work = command, work
        variables = {"EDGEFACE_BROKER": broker_url, "EDGEFACE_LIVENESS": "false", "EDGEFACE_DEVICE": "front"}
        variables |= {"EDGEFACE_SUPERVISED": "1", "NOTIFY_SOCKET": str(work / "none"), "RUNTIME_DIRECTORY": str(work)}
        self._variables = os.environ | variables

    def __call__(self, home: str, *arguments: object, typed: str = "") -> str:
        command = self._line(home, *arguments)
        return subprocess.check_output(command, env=self._variables, cwd=self._work, input=typed, text=True).strip()

    @contextmanager
    def running(self, home: str, *arguments: object) -> Iterator[None]:
        with subprocess.Popen(self._line(home, *arguments), env=self._variables, cwd=self._work) as process:
            try:
                yield
            finally:
                process.terminate()

    def _line(self, home: str, *arguments: object) -> list[str]:
        return [*self._command, *map(str, arguments), "--home", str(self._work / home)]


def make(folder: Path, command: list[str], work: Path) -> None:
    make_clip(clip := work / "clip.avi")
    folder.mkdir()
    with Mosquitto(work) as broker, closing(Camera(footage(clip))) as camera:
        edgeface, heard = Version(command, work, broker.url), broker.subscribe()
        edgeface("door", "enroll", "Eileen", portraits()[0])
        edgeface("door", "rename", "Eileen", "Eileen Collins")
        edgeface("door", "web", "password", typed=PASSWORD)
        said: dict[str, object] = {"api_token": edgeface("door", "web", "token", "script")}
        with edgeface.running("indexer", "indexer", "run"):
            said["pairing_token"] = token = edgeface("indexer", "indexer", "pair", "front", "--can-enroll")
            edgeface("door", "join", token, "--timeout", 60)
            with edgeface.running("door", "run", "--source", camera.url):
                wait_until(lambda: any(b'"stranger"' in one for one in heard.payloads("edgeface/front/event")), 0.1)
                time.sleep(2)
                shutil.copy(work / "status.json", folder)
            edgeface("door", "sync")
        edgeface("door", "run", "--source", clip)  # These sightings stay in the outbox.
        said["messages"] = [(one.topic, one.payload.hex()) for one in heard.messages if "/sync/" in one.topic]
        if "backup" in subprocess.check_output([*command, "--help"], text=True).split():
            edgeface("door", "backup", folder.absolute() / "backup.zip")
    (folder / "said.json").write_text(json.dumps(said, indent=1) + "\n")
    (work / "indexer/spare-gallery.db").unlink(missing_ok=True)  # The door's is sample enough.
    for home in ("door", "indexer"):
        shutil.copytree(work / home, folder / home, ignore=shutil.ignore_patterns("*.lock"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), sys.argv[2:] or list(EDGEFACE), Path(scratch))
