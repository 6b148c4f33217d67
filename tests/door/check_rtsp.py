"""`make check-rtsp` and `make check-streams`: H.264 from a real RTSP server."""

import itertools
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from edgeface.cameras.sources import open_sources
from edgeface.cameras.video import VideoFile
from edgeface.core.errors import SourceError
from edgeface.core.settings import CameraSettings, Settings
from edgeface.gallery.enrolling import enroll, enroll_many
from tests.door.parts import H264, OWNER, RtspServer, Running, certificate, in_form, scene, seconds_until, still_clip
from tests.support import free_port, wait_for
from tools.footage import walker_stills, webcam_stills

HEALTH = "edgeface/front/camera/door"
LIVE = {"EDGEFACE_LIVENESS": "true"}  # The default, wherever the footage is of real faces


class Encoder:
    """Encodes the scene of `who` as it happens, and notes when each change went in."""

    def __init__(self, server, footage=None):
        """With `footage`, that is played whenever anyone is there."""
        self.who, self.changed_s, self._footage = None, 0.0, footage and itertools.cycle(footage)
        raw = "-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "640x480", "-r", "15", "-probesize", "32", "-i", "-"
        self._pipe = server.feed(*raw, *H264, "-tune", "zerolatency", "-threads", "1").stdin
        threading.Thread(target=self._feed, daemon=True).start()

    def _feed(self):
        shown, due_s = None, time.monotonic()
        with suppress(OSError):
            while True:
                time.sleep(max((due_s := due_s + 1 / 15) - time.monotonic(), 0))
                if shown != self.who:
                    shown, self.changed_s = self.who, time.monotonic()
                self._pipe.write((next(self._footage) if shown and self._footage else scene(shown)).tobytes())
                self._pipe.flush()


def names(subscriber):
    events = [message for message in subscriber.messages if message.topic == "edgeface/front/event"]
    return [message for message in events if json.loads(message.payload)["event_type"] == "recognized"]


def test_latency_from_a_face_entering_the_encoder_to_its_name_at_a_subscriber(gallery, data, broker, tmp_path):
    enroll(gallery, OWNER, webcam_stills(data, "person04", tmp_path))
    footage = [frame.bgr for frame in VideoFile(data / "video/webcam/person04-day2.mp4").frames()]
    subscriber, delays_ms = broker.subscribe(), []
    with (
        RtspServer(tmp_path) as server,
        Running(tmp_path, "--source", server.url(), "--broker", broker.url, **LIVE) as daemon,
    ):
        encoder = Encoder(server, footage + footage[::-1])
        wait_for(lambda: b"online" in subscriber.payloads(HEALTH))
        for visit in range(1, 12):
            time.sleep(0.2 + 0.037 * visit)  # Each meets the detector's rhythm at another phase.
            encoder.who = "owner"
            wait_for(lambda: len(names(subscriber)) == visit)  # noqa: B023
            delays_ms.append(round(1000 * (names(subscriber)[-1].timestamp - encoder.changed_s)))
            encoder.who = None
            wait_for(lambda: daemon.count("left") == visit)  # noqa: B023

    print(f"\nface to name: median {statistics.median(delays_ms)} ms, of {sorted(delays_ms)}")
    assert statistics.median(delays_ms) < 200


def test_a_frozen_or_killed_server_is_reported_and_names_resume(enrolled, broker, tmp_path):
    subscriber, clip, figures = broker.subscribe(), still_clip(tmp_path / "owner.mp4", "owner"), {}
    with RtspServer(tmp_path) as server, Running(tmp_path, "--source", server.url(), "--broker", broker.url) as daemon:

        def restart():
            server.start()
            server.loop(clip)

        def replace_frozen():
            server.kill()
            restart()

        server.loop(clip)
        wait_for(lambda: names(subscriber))
        for fault, (harm, down_s, cure) in {
            "frozen briefly": (server.freeze, 0, server.thaw),
            "frozen for long": (server.freeze, 25, replace_frozen),
            "killed": (server.kill, 6, restart),
        }.items():
            named = len(names(subscriber))
            harm()
            figures[f"{fault}: offline"] = seconds_until(lambda: subscriber.payloads(HEALTH)[-1] == b"offline")
            time.sleep(down_s)
            assert (len(names(subscriber)), subscriber.payloads(HEALTH)[-1]) == (named, b"offline")
            cure()
            figures[f"{fault}: named again"] = seconds_until(lambda: len(names(subscriber)) > named)  # noqa: B023
        server.freeze()
        time.sleep(1)
        figures["stopping while it is frozen"] = seconds_until(lambda: daemon.stop() == 0)

    print("", *(f"{name} after {seconds:.1f} s" for name, seconds in figures.items()), daemon.log, sep="\n")
    assert max(figures.values()) < 10
    assert figures["stopping while it is frozen"] < 2
    assert server.PASSWORD not in daemon.log + str(daemon.records) + str(subscriber.payloads("#"))


def test_a_daemon_that_was_held_up_names_who_is_there_now_and_not_who_was(enrolled, broker, tmp_path):
    with RtspServer(tmp_path) as server, Running(tmp_path, "--source", server.url()) as daemon:
        encoder = Encoder(server)
        wait_for(lambda: "is online" in daemon.log)
        time.sleep(1)
        daemon.process.send_signal(signal.SIGSTOP)
        for encoder.who in (None, "owner", "stranger"):
            time.sleep(1.1)
        daemon.process.send_signal(signal.SIGCONT)
        wait_for(lambda: daemon.count("stranger"))

    assert not daemon.count("recognized")


def test_four_streams_on_one_core(gallery, data, broker, tmp_path):
    list(enroll_many(gallery, walker_stills(data, 1).items(), force=True))
    for name in ("crowd", "empty"):
        source, target = data / "video" / f"door-{name}.mp4", tmp_path / f"{name}.mp4"
        subprocess.run(["ffmpeg", "-v", "error", "-i", source, *H264, "-b:v", "2M", target], check=True)
    port, paths = free_port(), ("crowd", "empty1", "empty2", "empty3")
    pinned = "taskset", "-c", "0", sys.executable, "-m", "edgeface", "run", "--json", "--broker", broker.url

    def frames(fate):
        page = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        return sum(map(float, re.findall(rf'fate="{fate}"}} (\S+)', page)))

    def sample():
        fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()
        cpu_s = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
        return time.monotonic(), cpu_s, frames("received"), frames("looked at"), frames("dropped")

    with RtspServer(tmp_path) as server:
        for path in paths:
            server.loop(tmp_path / f"{path[:5]}.mp4", path)
        sources = [f"--source={server.url(path)}" for path in paths]
        with Running(tmp_path, *sources, command=pinned, EDGEFACE_METRICS_PORT=port, **LIVE) as daemon:
            wait_for(lambda: daemon.log.count("is online, at 800x600") == 4)
            time.sleep(2)
            before = sample()
            time.sleep(40)
            wall_s, *used = (after - was for after, was in zip(sample(), before, strict=True))
            peak_mb = daemon.status("VmHWM") * 1024 / 1e6

    core, received, looked_at, dropped = (amount / wall_s for amount in used)
    print(f"\n{core:.0%} of one core, {peak_mb:.0f} MB at the peak, {daemon.count('recognized')} visits named")
    print(f"frames a second: {received:.1f} decoded, {looked_at:.1f} looked at, {dropped:.1f} dropped")
    assert (core < 1, peak_mb < 250, received > 58, "offline" in daemon.log) == (True, True, True, False)
    assert daemon.count("recognized") >= 10


def test_a_stop_is_quick_with_both_camera_and_broker_frozen(enrolled, broker, tmp_path):
    with RtspServer(tmp_path) as server, Running(tmp_path, "--source", server.url(), "--broker", broker.url) as daemon:
        server.loop(still_clip(tmp_path / "owner.mp4", "owner"))
        wait_for(lambda: daemon.count("recognized"))
        server.freeze(), broker.freeze()
        time.sleep(0.5)
        stop_s = seconds_until(lambda: daemon.stop() == 0)

    print(f"\nstopped in {stop_s:.1f} s")
    assert (stop_s < 2, daemon.count("left")) == (True, 1)


@pytest.mark.parametrize("form", ["interlaced", "squeezed", "squashed"])
def test_a_stream_in_any_form_gives_the_name_and_the_size_of_the_clean_one(enrolled, form, tmp_path):
    clip = in_form(still_clip(tmp_path / "owner.mp4", "owner"), form, tmp_path)
    with RtspServer(tmp_path) as server, Running(tmp_path, "--source", server.url()) as daemon:
        server.loop(clip)

        assert wait_for(lambda: daemon.records)[0]["name"] == OWNER
        assert "is online, at 640x480" in daemon.log


def test_a_stream_that_changes_its_size_is_followed(enrolled, tmp_path):
    with RtspServer(tmp_path) as server, Running(tmp_path, "--source", server.url()) as daemon:
        wall, owner = (still_clip(tmp_path / f"{who}.mp4", who) for who in (None, "owner"))
        raw = "-preset", "veryfast", "-g", "15", "-bf", "0", "-f", "h264", "-"
        parts = [
            subprocess.check_output(["ffmpeg", "-v", "error", "-stream_loop", "1", "-i", clip, "-vf", scale, *raw])
            for clip, scale in ((wall, "scale=320:240"), (owner, "scale=720:720,setsar=4/3"))
        ]
        (tmp_path / "both.h264").write_bytes(b"".join(parts))
        server.feed("-re", "-r", "15", "-i", tmp_path / "both.h264", "-c", "copy")
        event = wait_for(lambda: daemon.records)[0]

    assert (event["name"], daemon.log.count("is online"), "at 320x240" in daemon.log) == (OWNER, 1, True)
    assert (event["box"][0] + event["box"][2]) / 2 == pytest.approx(480, abs=40)


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "rtmp"])
def test_rtmp_is_read_and_a_certificate_is_checked(scheme, tmp_path):
    own, other = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    with RtspServer(tmp_path, own) as server:
        server.loop(still_clip(tmp_path / "wall.mp4"))
        place = f"127.0.0.1:{server.ports[scheme]}/cam"
        login = (
            f"viewer:{server.PASSWORD}@{place}" if scheme == "rtsps" else f"{place}?user=viewer&pass={server.PASSWORD}"
        )

        def first_size(**settings):
            (source,) = open_sources(
                Settings(cameras={"door": CameraSettings(source=f"{scheme}://{login}", **settings)})
            )
            try:
                return next(source.frames()).size
            except SourceError as error:
                return str(error)

        wait_for(lambda: first_size(ca_file=own[0]) == (640, 480))
        assert first_size(verify_certificate=False) == (640, 480)
        for refusal in (first_size(), first_size(ca_file=other[0])) if scheme != "rtmp" else ():
            assert ("`ca_file`" in refusal, server.PASSWORD in refusal) == (True, False), refusal
