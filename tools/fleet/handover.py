"""How soon a person enrolled at one device is named at another, which is watching them on a live stream."""

import json
import logging
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path

import click

from edgeface.cameras.video import VideoFile
from edgeface.core.settings import load_settings
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.recognition.engine import Engine
from edgeface.store import people
from edgeface.sync.device import sync_once
from edgeface.vision.crops import to_jpeg
from tools.fleet.rig import PATIENCE_S, Process, Rig, wait_until
from tools.footage import webcam_stills

_FPS = 10


def serve(clip: Path) -> str:
    """Play the clip to and fro as MJPEG on loopback, and return its URL."""
    frames = [to_jpeg(frame.bgr) for frame in VideoFile(clip).frames()][:100]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for jpeg in cycle(frames + frames[::-1]):
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    time.sleep(1 / _FPS)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/camera"


def events(door: Process, event_type: str) -> list[dict[str, str]]:
    lines = [line for line in door.log.read_text().splitlines() if line.startswith("{") and line.endswith("}")]
    return [event for event in map(json.loads, lines) if event["event_type"] == event_type]


def one_round(rig: Rig, name: str, url: str, stills: list[Path], pause_s: float) -> tuple[float, float, float]:
    """Return the seconds from starting `edgeface sync` until the door has the person and names them, and its MB."""
    rig.pair(name)
    door = rig.spawn(name, *rig.command(name, "run", "--json", "--source", url, "--broker", rig.url))
    with rig.open("desk") as desk, rig.open(name) as watching:
        enroll(desk, "Ada", stills)
        wait_until(lambda: events(door, "stranger"))
        time.sleep(pause_s)
        start_s = time.perf_counter()
        with subprocess.Popen(rig.command("desk", "sync", "--broker", rig.url), stdout=subprocess.DEVNULL):
            wait_until(lambda: people.weights(watching.db, desk.engine.matcher_id)[0])
            arrived_s = time.perf_counter() - start_s
            wait_until(lambda: events(door, "recognized"))
            figures = arrived_s, time.perf_counter() - start_s, door.peak_mb()
        door.kill()
        forget(desk, "Ada")
        sync_once(desk, PATIENCE_S)
    return figures


@click.command()
@click.argument("data", type=Path)
@click.option("--rounds", default=5)
def main(data: Path, rounds: int) -> None:
    """The person is enrolled from one day's footage, and has stood at the door for a while on another day."""
    logging.disable()
    url = serve(data / "video" / "webcam" / "person04-day3.mp4")
    with tempfile.TemporaryDirectory() as name, Rig(Path(name), Engine.load(load_settings(home=Path(name)))) as rig:
        rig.pair("desk", can_enroll=True)
        stills = webcam_stills(data, "person04", rig.folder)
        for number in range(rounds):
            figures = one_round(rig, f"door{number}", url, stills, pause_s=1.3 * number)
            click.echo("arrived after {:.2f} s, named after {:.2f} s; the door's peak {:.0f} MB".format(*figures))


if __name__ == "__main__":
    main()
