"""`make check-container`: the built images, run by buildah in a network namespace that holds nothing but this check.

It may use the Supervisor's real address and name only because they lead nowhere else from there.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests
from playwright.sync_api import expect

from edgeface.cli.container import CONSOLE_PORT, INGRESS_PORT, SUPERVISOR_ADDRESS, SUPERVISOR_HOST
from edgeface.core.settings import Settings
from edgeface.models.manifest import needed_by
from tests.broker import Mosquitto
from tests.door.parts import H264, TREES, RtspServer
from tests.support import ROOT, wait_for
from tools.door.supervisor import USER, Supervisor
from tools.footage import webcam_stills
from tools.web.rig import PASSWORD, chromium

BUILDAH = "buildah", "--root", TREES / "images", "--runroot", TREES / "images-run"
APP_ADDRESS, NEIGHBOUR, UID = "172.30.33.1", "172.30.33.2", 10001
NAME = "Zoë Müller"


@pytest.fixture(scope="module", autouse=True)
def own_network():
    assert not [name for name, state in psutil.net_if_stats().items() if state.isup], "Use `make check-container`."
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)  # A chroot shares ours.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for address in (SUPERVISOR_ADDRESS, APP_ADDRESS, NEIGHBOUR):
        subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)


def buildah(*arguments):
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


def _daemons(engine):
    with suppress(psutil.NoSuchProcess):
        return [one for one in engine.children(True) if one.cmdline()[-2:] == ["edgeface", "run"]]


class Container:
    """A new container of an image, with a volume for /data."""

    def __init__(self, image, data, **variables):
        self.config = json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]
        self._name, self._log = buildah("from", "--pull-never", image), data.with_name(f"log-{time.monotonic_ns()}")
        buildah("config", "--volume", "/data-", self._name)  # Or buildah mounts its own over ours, now and then.
        (hosts := data.with_name("hosts")).write_text(f"127.0.0.1 localhost\n{SUPERVISOR_ADDRESS} {SUPERVISOR_HOST}\n")
        mounts = f"{data}:/data", f"{hosts}:/etc/hosts"
        options = [f"--volume={one}" for one in mounts] + [f"--env={key}={value}" for key, value in variables.items()]
        self._run = *BUILDAH, "run", "--isolation=chroot", "--no-hosts", *options, self._name, "--"

    @property
    def log(self):
        return self._log.read_text()

    def run(self, *command, **options):
        """As `docker exec` does."""
        user = "0" if self.config["User"] == "root" else self.config["User"]
        enter = shutil.which("nsenter"), f"-t{self.daemon.pid}", "--mount", "--root", "--wd", "-S", user, "-G", user
        variables = {"PATH": "/usr/local/bin:/usr/bin"} | dict(one.split("=", 1) for one in self.config["Env"])
        return subprocess.run([*enter, *command], env=variables, capture_output=True, text=True, **options)

    def is_healthy(self):
        return not self.run("sh", "-c", self.config["Healthcheck"]["Test"][1]).returncode

    @contextmanager
    def running(self):
        with self._log.open("w") as log:
            engine = psutil.Popen([*self._run, *self.config["Entrypoint"]], stdout=log, stderr=log)
        try:
            wait_for(lambda: engine.poll() is not None or _daemons(engine), 60)
            (self.daemon,) = _daemons(engine)
            assert not self.is_healthy()
            wait_for(lambda: time.sleep(0.5) or engine.poll() is not None or self.is_healthy(), 180)
            assert engine.poll() is None, self.log
            yield self
            self.daemon.terminate()
            assert engine.wait(30) == 0, self.log
        finally:
            for process in engine.children(True) if engine.poll() is None else ():
                process.kill()
            Path("/dev/shm/status.json").unlink(missing_ok=True)  # An engine gives each start a new /dev/shm.
            print(self.log)
        assert [word for word in ("Traceback", NAME, RtspServer.PASSWORD, "sesame") if word in self.log] == []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        buildah("rm", self._name)


@pytest.fixture
def volume(tmp_path):
    """It holds the models as their makers give them, as the check has no network."""
    (models := tmp_path / "data/models").mkdir(parents=True)
    for entry in needed_by(Settings()):
        shutil.copy(ROOT / ".venv/models" / entry.file, models)
    return models.parent


@pytest.fixture
def stream(data, tmp_path):
    """The webcam's person04, on another day than their photos."""
    source, clip = data / "video/webcam/person04-day2.mp4", tmp_path / "visit.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *H264, "-crf", "18", clip], check=True)
    with RtspServer(tmp_path) as server:
        server.loop(clip)
        yield server


def named(subscriber):
    events = map(json.loads, subscriber.payloads("edgeface/home/event"))
    return [(event["name"], event["live"]) for event in events if event["event_type"] == "recognized"]


def test_the_image_names_a_person_and_keeps_its_gallery_over_a_restart_and_an_upgrade(
    volume, stream, broker, data, tmp_path
):
    subscriber, photos = (
        broker.subscribe(),
        [shutil.copy(one, volume) for one in webcam_stills(data, "person04", tmp_path)],
    )
    for path in (volume, *volume.rglob("*")):
        os.chown(path, UID, UID)
    console, browser = f"https://{APP_ADDRESS}:{CONSOLE_PORT}", requests.Session()
    browser.trust_env, browser.verify = False, False  # Its certificate is its own.

    with Container("edgeface", volume, EDGEFACE_BROKER=broker.url) as first:
        with first.running():
            assert set(first.daemon.uids()) == {UID} == {int(first.config["User"])}
            assert not first.run("edgeface", "enroll", NAME, *(f"/data/{Path(one).name}" for one in photos)).returncode
            assert not first.run("edgeface", "web", "password", input=PASSWORD).returncode
            wait_for(lambda: "The console is at" in first.log)
            browser.post(f"{console}/login", data={"password": PASSWORD}).raise_for_status()
            assert requests.get(f"{console}/api/v1/people", headers=USER, verify=False).status_code == 401
            with (volume / "state/config.toml").open("a") as config:
                config.write(f'[cameras.door]\nsource = "{stream.url()}"\n')
            assert wait_for(lambda: named(subscriber), 90)[0] == (NAME, True)
            first.daemon.send_signal(signal.SIGSTOP)
            wait_for(lambda: time.sleep(2) or not first.is_healthy(), 60)
            first.daemon.send_signal(signal.SIGCONT)
        subscriber.messages.clear()
        with first.running():
            assert wait_for(lambda: named(subscriber), 90)[0] == (NAME, True)

    subscriber.messages.clear()
    with Container("edgeface-next", volume, EDGEFACE_BROKER=broker.url) as upgraded, upgraded.running():
        assert wait_for(lambda: named(subscriber), 90)[0] == (NAME, True)
        assert b'"sw":"99.0"' in subscriber.payloads("homeassistant/device/edgeface_home/config")[0]


def test_the_app_starts_from_its_options_and_opens_through_ingress_alone(volume, stream, data, tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", "addons", "open sesame"], check=True)
    camera = {"name": "porch", "source": stream.url().replace(f"viewer:{stream.PASSWORD}@", ""), "user": "viewer"}
    options = {"cameras": [camera | {"password": stream.PASSWORD}], "console_users": ["ada"]}
    (volume / "options.json").write_text(json.dumps(options))
    (volume / "options.json").chmod(0o600)
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}") as broker:
        subscriber = broker.subscribe(prepare=lambda client: client.username_pw_set("addons", "open sesame"))
        mqtt = {
            "host": "127.0.0.1",
            "port": str(broker.port),
            "ssl": False,
            "username": "addons",
            "password": "open sesame",
        }
        with (
            Supervisor((APP_ADDRESS, INGRESS_PORT), SUPERVISOR_ADDRESS, 80, mqtt, volume / "api") as supervisor,
            Container("edgeface-app", volume, SUPERVISOR_TOKEN=supervisor.token, HASSIO_TOKEN=supervisor.token) as app,
            Container("edgeface-app", volume, SUPERVISOR_SOCKET="/data/api") as app_by_socket,
        ):
            with app.running(), chromium() as browser:
                assert (set(app.daemon.uids()), set(app.daemon.gids())) == ({UID}, {UID})
                assert supervisor.token not in app.daemon.environ().values()
                assert re.search(r"core file size +0 +0", Path(f"/proc/{app.daemon.pid}/limits").read_text())
                locker = "import sys; sys.exit('edgeface.core.swap' not in sys.modules)"
                assert not app.run("/opt/edgeface/bin/python", "-c", locker).returncode
                photos = [("file", one.read_bytes()) for one in webcam_stills(data, "person04", tmp_path)]
                requests.post(f"{supervisor.url}/api/v1/people", {"name": NAME}, files=photos).raise_for_status()
                assert wait_for(lambda: named(subscriber), 90)[0] == (NAME, True)
                (page := browser.new_page()).goto(supervisor.panel)
                expect(page.frame_locator("iframe").get_by_text(NAME).first).to_be_visible(timeout=30_000)

                claims = "".join(f"{key}: {value}\r\n" for key, value in USER.items())
                with socket.create_connection((APP_ADDRESS, INGRESS_PORT), 10, (NEIGHBOUR, 0)) as line:
                    line.sendall(
                        f"GET /api/v1/people HTTP/1.1\r\nHost: a\r\nX-Ingress-Path: /a\r\n{claims}\r\n".encode()
                    )
                    assert line.recv(12) == b"HTTP/1.1 403"
            subscriber.messages.clear()
            with app_by_socket.running():
                assert wait_for(lambda: named(subscriber), 90)[0] == (NAME, True)
