"""`make check-systemd`: the installer, the units and picamera2, in Debian trees under a real systemd."""

import json
import re
import shutil
import subprocess
import tomllib
from contextlib import closing
from urllib.request import urlopen

import pytest
import requests

from tests.broker import Mosquitto
from tests.door.parts import OWNER, MjpegCamera, seconds_until
from tests.door.tree import Tree
from tests.fleet.test_released import RELEASE
from tests.support import ROOT, free_port, wait_for
from tools.web.rig import PASSWORD, Camera, footage

INSTALL = "/srv/edgeface/systemd/install.sh --models /srv/models"
INDEXER, AT_INDEXER = "edgeface-indexer", "--home /var/lib/edgeface-indexer"
HEALTH = "edgeface/front/camera/door"


@pytest.fixture(scope="module", params=["trixie", "bookworm"])
def tree(request, tmp_path_factory, collins):
    with Tree(request.param, tmp_path_factory.mktemp("tree")) as booted:
        booted.release = request.param
        booted.run("mount -t tmpfs -o size=40m tmpfs /tmp")  # Too small for the wheels, as on a Zero 2 W
        print(f"\n{request.param}: installed in {seconds_until(lambda: booted.run(INSTALL), 900):.0f} s")
        booted.run("useradd --create-home pi && chmod 700 /home/pi")
        shutil.copy(collins, booted.path("/home/pi/me.png"))
        booted.run(f"cd /home/pi && edgeface enroll '{OWNER}' me.png")
        yield booted


@pytest.fixture
def subscriber(tree, tmp_path):
    """Subscribed to a broker whose password the service has only as a credential."""
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", "front", "open sesame"], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}") as broker:
        tree.run("systemctl stop edgeface; echo 'open sesame' >/etc/edgeface/credentials/broker_password")
        configure(tree, f'device = "front"\nbroker = "{broker.url}"\nbroker_user = "front"\n', "w")
        yield broker.subscribe(prepare=lambda client: client.username_pw_set("front", "open sesame"))


def configure(tree, text, mode="a", service="edgeface"):
    with tree.path(f"/var/lib/{service}/config.toml").open(mode) as config:
        anew = mode == "w" and service == "edgeface"
        config.write("liveness = false\n" * anew + text)  # The cameras here show a portrait.


def exposure_of(tree, service):
    return float(re.search(r"level for .*: ([\d.]+)", tree.run(f"systemd-analyze security {service}").stdout)[1])


def named(subscriber):
    events = map(json.loads, subscriber.payloads("edgeface/front/event"))
    return [event["name"] for event in events if event["event_type"] == "recognized"]


def test_it_comes_up_with_no_settings_beside_the_systems_numpy_and_is_hardened(tree):
    numpy = "-c 'import numpy; print(numpy.__file__, numpy.__version__)'"
    exposure = exposure_of(tree, "edgeface")
    print(f"exposure {exposure}; {(used := tree.run(f'/opt/edgeface/current/bin/python {numpy}').stdout)}", end="")
    print(tree.run("du -sh /opt/edgeface").stdout, end="")

    assert (tree.unit("ActiveState"), tree.unit("NRestarts"), tree.unit("UnitFileState")) == ("active", "0", "enabled")
    assert used == tree.run(f"/usr/bin/python3 {numpy}").stdout
    assert tree.run("command -v cc gcc", check=False).stdout == ""
    assert exposure <= 2.5
    pins = set(tree.run("cat /opt/edgeface/current/constraints.txt").stdout.split())
    installed = tree.run("/opt/edgeface/current/bin/pip freeze --local --exclude edgeface").stdout
    assert set(re.sub(r"[_.](?=\S*==)", "-", installed.lower()).split()) <= pins


def test_a_new_user_sets_the_password_and_gets_a_name_with_no_restart(tree, data, broker, tmp_path):
    subscriber, port, started = broker.subscribe(), free_port(), tree.path("/var/lib/edgeface/config.toml").read_text()
    assert tomllib.loads(started) == {"web_port": 8080, "web_address": "0.0.0.0"}
    assert "opens as soon as it can" in tree.run("journalctl -u edgeface").stdout
    # The tree shares this machine's network, so the console is moved to loopback before it opens.
    tree.path("/var/lib/edgeface/config.toml").write_text(f'web_port = {port}\ndevice = "front"\n')
    tree.run("systemctl restart edgeface")
    pid = tree.unit("MainPID")
    tree.run(f"echo '{PASSWORD}' | edgeface web password")
    wait_for(lambda: "The console is at" in tree.run("journalctl -u edgeface").stdout)
    requests.post(f"http://127.0.0.1:{port}/login", {"password": PASSWORD}).raise_for_status()

    with closing(Camera(footage(data / "video/webcam/person04-day2.mp4"))) as camera:
        configure(tree, f'broker = "{broker.url}"\n[cameras.door]\nsource = "{camera.url}"\n')
        wait_for(lambda: b"online" in subscriber.payloads(HEALTH))
        assert "camera door: enrolled" in tree.run("edgeface enroll Ada --source auto --seconds 3").stdout
        assert wait_for(lambda: named(subscriber)) == ["Ada"]

    assert (tree.unit("MainPID"), b'"live":true' in subscriber.payloads("+/+/event")[-1]) == (pid, True)
    tree.run("edgeface forget Ada --yes")


def test_every_process_of_the_installation_locks_its_memory_once_the_limit_is_lifted(tree):
    """A container cannot lift the limit, so the process is told that it has been; root may lock regardless."""
    lifted = "import resource, site; resource.getrlimit = lambda _: (resource.RLIM_INFINITY,) * 2; site.main()"
    status = tree.run(f"/opt/edgeface/current/bin/python -S -c \"{lifted}; print(open('/proc/self/status').read())\"")

    assert int(re.search(r"VmLck:\s*(\d+)", status.stdout)[1]) > 0
    assert tree.unit("LimitMEMLOCK") == tree.unit("LimitMEMLOCK", INDEXER) == "infinity"


def test_picamera2_names_a_face_in_true_colours_and_recovers_from_a_stall(tree, subscriber):
    if tree.release != "trixie":
        pytest.skip("Bookworm's libcamera has no virtual camera")
    tree.run("cd /srv && timeout --preserve-status 12 edgeface demo --source picam --annotate seen.png")
    corner = "import cv2; print(cv2.imread('/srv/seen.png')[20, 20].tolist())"
    blue, green, red = json.loads(tree.run(f'/opt/edgeface/current/bin/python -c "{corner}"').stdout)
    assert (blue < 30, green < 30, red > 225) == (True, True, True)
    tree.run("systemctl start edgeface")
    assert wait_for(lambda: named(subscriber)) == [OWNER]

    tree.run("touch /srv/stall")
    offline_s = seconds_until(lambda: subscriber.payloads(HEALTH)[-1] == b"offline")
    tree.run("sleep 10; rm /srv/stall")
    before = len(named(subscriber))
    back_s = seconds_until(lambda: len(named(subscriber)) > before and subscriber.payloads(HEALTH)[-1] == b"online")

    print(f"red is {red, green, blue}; a stall was reported after {offline_s:.1f} s, and over after {back_s:.1f} s")
    assert tree.unit("NRestarts") == "0"
    assert "ribbon cable" in tree.run("journalctl -u edgeface").stdout
    print(f"stopped in {(stop_s := seconds_until(lambda: tree.run('systemctl stop edgeface'))):.2f} s")
    assert (stop_s < 2, tree.unit("Result")) == (True, "success")


def test_picamera2_leaks_nothing_while_its_camera_is_in_use(tree):
    if tree.release != "trixie":
        pytest.skip("Bookworm's libcamera has no virtual camera")
    configure(tree, '[cameras.one]\nsource = "picam"\n[cameras.other]\nsource = "picam"\n', "w")
    tree.run("systemctl restart edgeface")
    wait_for(lambda: "Stop whatever has it" in tree.run("journalctl -u edgeface").stdout)
    pipes = f"sleep 6; ls -l /proc/{tree.unit('MainPID')}/fd | grep -c pipe"  # Time for three more attempts

    assert tree.run(pipes).stdout == tree.run(pipes).stdout


def test_a_frozen_frame_loop_is_restarted_and_a_stop_is_quick(tree, subscriber):
    with MjpegCamera("owner") as camera:
        configure(tree, f'[cameras.door]\nsource = "{camera.url}"\n')
        tree.run("systemctl start edgeface")
        assert wait_for(lambda: named(subscriber)) == [OWNER]
        findings = {
            one["check"]: one["state"]
            for one in map(json.loads, tree.run("edgeface doctor --json").stdout.splitlines())
        }
        assert (findings["broker"], findings["camera door"], findings["faces door"]) == ("ok", "ok", "ok")

        # The frame loop blocks on opening a pipe that nobody reads, while every other thread runs on.
        wait_for(lambda: not tree.run("mkfifo -m 666 /run/edgeface/status.part", check=False).returncode)
        restart_s = seconds_until(lambda: len(named(subscriber)) == 2)
        camera.frozen = True
        stop_s = seconds_until(lambda: tree.run("systemctl stop edgeface"))

    print(f"named again {restart_s:.0f} s after the freeze; stopped in {stop_s:.2f} s")
    journal = tree.run("journalctl").stdout
    assert ("Watchdog timeout" in journal, "sesame" in journal, OWNER in journal) == (True, False, False)
    assert (stop_s < 2, tree.unit("Result"), tree.unit("ExecMainStatus")) == (True, "success", "0")
    assert wait_for(lambda: subscriber.payloads("edgeface/front/status")[-1] == b"offline")


def test_the_indexer_serves_a_door_and_its_console_and_outlasts_a_crash(tree, subscriber):
    tree.run(f"{INSTALL} --extras all && systemctl stop edgeface")
    tree.run("edgeface index /home/pi --out /srv/index --workers 1")
    assert "me.png" in tree.run("edgeface search /srv/index /home/pi/me.png").stdout
    login, port = tree.path("/var/lib/edgeface/config.toml").read_text(), free_port()
    configure(tree, f"{login}web_port = {port}\n", "w", INDEXER)
    tree.run("cd /etc/edgeface && cp credentials/* indexer-credentials")
    tree.run("echo 'a long pass phrase' >/etc/edgeface/indexer-credentials/web_password")
    tree.run(f"systemctl enable --now {INDEXER}")
    tree.run(f"edgeface join $(edgeface indexer pair front --can-enroll {AT_INDEXER})")

    with MjpegCamera("owner") as camera:
        configure(tree, f'[cameras.door]\nsource = "{camera.url}"\n')
        tree.run("systemctl start edgeface")
        wait_for(lambda: OWNER in tree.run(f"edgeface indexer sightings {AT_INDEXER}").stdout, 60)
    assert OWNER in tree.run(f"edgeface indexer find /home/pi/me.png {AT_INDEXER}").stdout
    assert urlopen(f"http://127.0.0.1:{port}/login").status == 200
    assert tree.unit("NRestarts", INDEXER) == "0"

    tree.run(f"systemctl kill --signal KILL {INDEXER}")
    tree.run(f"edgeface forget '{OWNER}' --yes")  # The indexer then rewrites its database, inside its sandbox.
    erased = f"! grep -q '{OWNER}' /var/lib/{INDEXER}/edgeface.db"
    wait_for(lambda: not tree.run(erased, check=False).returncode, 60)
    assert tree.unit("NRestarts", INDEXER) == "1"

    stop_s = seconds_until(lambda: tree.run(f"systemctl stop {INDEXER}"))
    print(f"the indexer's exposure is {exposure_of(tree, INDEXER)}; it stopped in {stop_s:.2f} s")
    assert (stop_s < 2, tree.unit("Result", INDEXER), exposure_of(tree, INDEXER) <= 2.5) == (True, "success", True)
    journal = tree.run(f"journalctl -u {INDEXER}").stdout
    assert [word for word in ("Traceback", "sesame", OWNER) if word in journal] == [], journal

    # On a machine that is only an indexer, an upgrade must leave the door off.
    tree.run(f"systemctl disable --now edgeface && systemctl start {INDEXER} && {INSTALL}")
    assert (tree.unit("ActiveState"), tree.unit("ActiveState", INDEXER)) == ("inactive", "active")
    tree.run(f"edgeface leave --yes && edgeface enroll '{OWNER}' /home/pi/me.png && systemctl enable edgeface")


def test_upgrading_and_removing_keep_the_gallery_until_a_purge(tree):
    configure(tree, 'device = "kept"\n', "w")
    tree.run("systemctl restart edgeface")
    before = tree.unit("MainPID")

    assert tree.run(f"PIP_NO_INDEX=1 {INSTALL}", check=False).returncode == 1
    assert (tree.unit("MainPID"), tree.run("ls -d /opt/edgeface/venv-*").stdout.count("\n")) == (before, 1)
    detection = "/srv/edgeface/edgeface/vision/detection.py"
    tree.run(f"cp {detection} /srv/sound.py && echo 'Detector.detect = lambda *_, **__: []' >>{detection}")
    blind = tree.run(f"{INSTALL} --extras indexer", check=False)
    tree.run(f"cp /srv/sound.py {detection}")
    assert (blind.returncode, "did not name" in blind.stderr, tree.unit("MainPID")) == (1, True, before)
    tree.run(f"{INSTALL} --extras indexer")
    assert (tree.unit("MainPID") != before, tree.run("ls -d /opt/edgeface/venv-*").stdout.count("\n")) == (True, 1)
    assert (OWNER in tree.run("edgeface people").stdout, '"kept"' in tree.run("edgeface config").stdout) == (True, True)

    tree.run("/opt/edgeface/uninstall.sh")
    assert (tree.unit("LoadState"), tree.path("/opt/edgeface").exists()) == ("not-found", False)
    assert (tree.unit("LoadState", INDEXER), tree.unit("ActiveState", INDEXER)) == ("not-found", "inactive")
    assert tree.path("/var/lib/edgeface/edgeface.db").exists()
    tree.run("/srv/edgeface/systemd/uninstall.sh --purge")
    assert tree.run("ls -d /var/lib/edgeface* /etc/edgeface; id edgeface", check=False).stdout == ""


def test_the_first_release_is_upgraded_as_the_changelog_says(tree, broker):
    """That release's own embedder is not at hand, so it has the profile that needs none."""
    tree.run("/srv/edgeface/systemd/uninstall.sh --purge && mkdir /srv/released")
    code = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
    subprocess.run(["tar", "-xC", tree.path("/srv/released")], input=code, check=True)
    tree.run("TMPDIR=/var/tmp EDGEFACE_PROFILE=texture /srv/released/systemd/install.sh --models /srv/models")
    tree.run(f"edgeface enroll '{OWNER}' /home/pi/me.png")
    subscriber, config = broker.subscribe(), tree.path("/var/lib/edgeface/config.toml")
    with MjpegCamera("owner") as camera:
        text = f'profile = "texture"\ndevice = "front"\nbroker = "{broker.url}"\n'
        config.write_text(text := f'{text}[cameras.door]\nsource = "{camera.url}"\n')
        tree.run("systemctl restart edgeface")
        assert wait_for(lambda: named(subscriber)) == [OWNER]
        camera.who = None

        tree.run(INSTALL)

        assert (config.read_text(), tree.unit("ActiveState"), tree.unit("NRestarts")) == (text, "active", "0")
        assert ("0.1.0" in tree.run("edgeface --version").stdout, OWNER in tree.run("edgeface visits").stdout) == (
            False,
            True,
        )
        configure(tree, text, "w")
        tree.run("systemctl restart edgeface")
        camera.who = "owner"
        wait_for(lambda: named(subscriber) == [OWNER] * 2)
