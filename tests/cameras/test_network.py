"""Snapshot addresses, logins, certificates and hardware decoding, against servers on loopback."""

import subprocess
import traceback
from unittest.mock import Mock

import av
import cv2
import pytest

from edgeface.cameras import hardware, web
from edgeface.cameras.sources import open_sources
from edgeface.core.errors import SettingsError, SourceError
from edgeface.core.settings import CameraSettings, Settings
from edgeface.gallery.enrolling import enroll
from tests.door.parts import OWNER, Running, WebCamera, certificate, scene, still_clip
from tests.support import free_port, wait_for

JPEG = cv2.imencode(".jpg", scene("owner"))[1].tobytes()
LOGIN = {"user": WebCamera.USER, "password": WebCamera.PASSWORD}


def source_of(url, **settings):
    return open_sources(Settings(cameras={"door": CameraSettings(source=url, **settings)}))[0]


def first_size(url, **settings):
    return next(source_of(url, **settings).frames()).size


def refusal(url, **settings):
    with pytest.raises(SourceError) as raised:
        first_size(url, **settings)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))
    return str(raised.value)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Five seconds of H.264 in MPEG-TS."""
    return still_clip(tmp_path_factory.mktemp("film") / "film.ts", "owner").read_bytes()


def test_a_snapshot_camera_gives_one_visit_and_a_picture_that_never_changes_is_reported(gallery, collins, tmp_path):
    enroll(gallery, OWNER, [collins])
    with WebCamera(JPEG) as camera, Running(tmp_path, "--source", camera.url) as daemon:
        wait_for(lambda: "one frozen picture" in daemon.log)

        assert daemon.stop() == 0
    assert [(event["event_type"], event["name"]) for event in daemon.records] == [
        ("recognized", OWNER),
        ("left", OWNER),
    ]
    assert "offline" not in daemon.log


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
@pytest.mark.parametrize("kind", ["image/jpeg", "application/octet-stream", "video/mp2t"])
def test_either_login_is_given_only_as_it_is_asked_for(scheme, kind, film):
    with WebCamera(film if "video" in kind else JPEG, kind, scheme) as camera:
        assert first_size(camera.url, **LOGIN) == (640, 480)
        assert {login.partition(" ")[0] for login in camera.logins} == {"", scheme}
        assert "refuses the login" in refusal(camera.url, user="viewer", password="hunter2")


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("kind", ["image/jpeg", "video/mp2t"])
def test_the_machines_proxy_sees_no_face_and_no_login(kind, tls, film, tmp_path, monkeypatch):
    own = certificate(tmp_path, "own") if tls else None
    with WebCamera(film if "video" in kind else JPEG, kind, "Basic", own) as camera, WebCamera(b"") as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")

        assert (first_size(camera.url, ca_file=own and own[0], **LOGIN), proxy.received) == ((640, 480), 0)


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_nor_does_an_encrypted_stream_go_by_the_proxy(scheme, tmp_path, monkeypatch):
    with WebCamera(b"", tls=(own := certificate(tmp_path, "own"))) as camera, WebCamera(b"") as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")

        refusal(camera.url.replace("https", scheme), ca_file=own[0])

        assert (camera.received > 0, proxy.received) == (True, 0)


def test_a_busy_camera_stays_online_and_a_broken_one_does_not():
    with WebCamera(JPEG) as camera:
        frames = source_of(camera.url).frames()
        next(frames)
        camera.statuses += [503, 503]
        wait_for(lambda: next(frames) and not camera.statuses)
        next(frames)
        camera.body = JPEG[:2000]

        with pytest.raises(SourceError, match="damaged"):
            list(frames)


def test_what_is_no_camera_is_named_without_the_password_in_its_path(monkeypatch):
    with WebCamera(b'[{"error": "login failed"}]', "text/html") as camera:
        url = f"{camera.url}?password=hunter2"
        assert "a web page" in refusal(url)
        camera.statuses = [404] * 9
        assert "status 404" in refusal(url)
        camera.statuses, camera.kind, camera.body = [], "video/mp4", bytes(999)
        assert "cannot be opened" in refusal(url)
        camera.kind, camera.body = "image/jpeg", JPEG
        monkeypatch.setattr(web, "MAX_BYTES", 999)
        assert "over the limit" in refusal(url)


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "rtmp", "rtmps", "http", "https"])
def test_no_fault_of_a_dead_address_repeats_its_password(scheme):
    assert "Check its address" in refusal(f"{scheme}://viewer:hunter2@127.0.0.1:{free_port()}/a?pass=hunter2")


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "https"])
@pytest.mark.parametrize("wrong", ["unknown", "another's", "for another host"])
def test_a_wrong_certificate_is_refused_with_the_cure_before_anything_is_sent(scheme, wrong, tmp_path):
    own = certificate(tmp_path, "own", "DNS:other.example" if wrong == "for another host" else "IP:127.0.0.1")
    trusted = {"unknown": None, "another's": certificate(tmp_path, "other")[0], "for another host": own[0]}[wrong]
    with WebCamera(JPEG, tls=own) as camera:
        said = refusal(camera.url.replace("https", scheme), ca_file=trusted, **LOGIN)

    assert ("`ca_file`" in said, "`verify_certificate = false`" in said, camera.received) == (True, True, 0)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize("kind", ["image/jpeg", "video/mp2t"])
def test_a_self_signed_camera_is_read_with_its_certificate_or_an_opt_out(kind, film, tmp_path):
    with WebCamera(film if "video" in kind else JPEG, kind, "Basic", own := certificate(tmp_path, "own")) as camera:
        assert first_size(camera.url, ca_file=own[0], **LOGIN) == (640, 480)
        assert first_size(camera.url, verify_certificate=False, **LOGIN) == (640, 480)
        with pytest.raises(SettingsError, match="PEM"):
            source_of(camera.url, ca_file=own[1])


def test_a_playlists_parts_are_held_to_the_certificate_too(film, tmp_path):
    own, other = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    with WebCamera(film, tls=own) as honest, WebCamera(film, tls=other) as impostor, WebCamera(b"", tls=own) as camera:
        camera.kind = "application/vnd.apple.mpegurl"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{}.ts\n#EXT-X-ENDLIST\n"
        camera.body = playlist.format(honest.url).encode()
        assert first_size(f"{camera.url}.m3u8", ca_file=own[0]) == (640, 480)
        camera.body = playlist.format(impostor.url).encode()

        assert (bool(refusal(f"{camera.url}.m3u8", ca_file=own[0])), impostor.received) == (True, 0)


@pytest.mark.parametrize("device", ["works", "is silent", "fails"])
def test_a_hardware_decoder_is_used_until_it_fails(device, film, tmp_path, monkeypatch):
    """A second decoder on the CPU stands in for the device."""
    (path := tmp_path / "film.ts").write_bytes(film)
    monkeypatch.setitem(hardware._DECODERS, "h264", "h264")
    monkeypatch.setattr(hardware, "_given_up", set())
    with av.open(path) as container:
        decoder = hardware.HardwareDecoder(container, "rtsp://door")
        faults = {"works": decoder._device.decode, "is silent": lambda _: [], "fails": av.FFmpegError(5, "")}
        decoder._device = spy = Mock(**{"decode.side_effect": faults[device]})

        frames = [frame for packet in container.demux() for frame in decoder.decode(packet)]

        expected = {"works": (75, 76, True), "is silent": (45, 30, False), "fails": (75, 1, False)}[device]
    with av.open(path) as container:
        reopened = hardware.HardwareDecoder(container, "rtsp://door")
        assert (len(frames), spy.decode.call_count, bool(reopened._device)) == expected


def test_a_stream_of_sound_alone_is_refused(tmp_path):
    sound = subprocess.check_output(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=1", "-f", "mpegts", "-"])
    with WebCamera(sound, "video/mp2t") as camera:
        assert "no video" in refusal(camera.url)
