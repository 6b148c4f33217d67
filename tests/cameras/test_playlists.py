"""HLS as ffmpeg writes it, from a file server on loopback."""

import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from edgeface.cameras.address import Address
from edgeface.cameras.sources import _open_network
from edgeface.core.errors import SourceError
from edgeface.core.settings import CameraSettings

FRAMES, FRAMES_A_PART = 40, 10


@pytest.fixture
def site(tmp_path):
    asked = []

    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            file, span = tmp_path / self.path[1:], re.findall(r"\d+", self.headers["Range"] or "")
            body = file.read_bytes() if file.exists() else b""
            self.send_response(302 if self.path == "/moved" else 404 if not body else 206 if span else 200)
            self.send_header("Location", "/hls/a.m3u8")
            self.end_headers()
            self.wfile.write(body[int(span[0]) : int(span[1]) + 1] if span else body)

        def log_message(self, *_):
            pass

    def write(*options, name="a.m3u8"):
        (tmp_path / "hls").mkdir()
        film = (
            f"ffmpeg -v error -f lavfi -i testsrc=160x120:r=10 -frames:v {FRAMES} -g {FRAMES_A_PART} -pix_fmt yuv420p"
        )
        subprocess.run([*film.split(), "-hls_time", "1", *options, tmp_path / "hls" / name], check=True)

    def play(path="/hls/a.m3u8"):
        """Return how many frames came, and why no more did."""
        camera, frames = CameraSettings(source=f"http://127.0.0.1:{server.server_port}{path}"), 0
        with pytest.raises(SourceError) as raised:
            device = _open_network(Address.of("door", camera), camera)
            while device.grab():
                frames += 1
        return frames, str(raised.value)

    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield SimpleNamespace(write=write, play=play, asked=asked)
        server.shutdown()


def about(frames):
    return pytest.approx(frames - 2, abs=2)  # The decoder holds the last ones back.


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_parts_that_are_ranges_of_one_file_are_each_played_once(site, kind):
    site.write("-hls_flags", "single_file", "-hls_segment_type", kind)

    assert site.play()[0] == about(FRAMES)


def test_the_parts_of_a_playlist_that_has_moved_are_found_beside_it(site):
    site.write()

    assert site.play("/moved")[0] == about(FRAMES)


def test_a_missing_part_is_passed_over_and_if_all_are_missing_that_is_the_cause(site, tmp_path, capfd):
    site.write()
    (tmp_path / "hls/a2.ts").unlink()
    assert site.play()[0] == about(FRAMES - FRAMES_A_PART)

    for part in tmp_path.glob("hls/*.ts"):
        part.unlink()

    assert site.play() == (0, "it answers with status 404. Check the path of its address.")
    assert not capfd.readouterr().err


def test_of_several_sizes_only_the_one_that_is_watched_is_downloaded(site):
    site.write(
        *["-map", "0", "-map", "0", "-b:v", "99k", "-master_pl_name", "a.m3u8", "-var_stream_map"],
        "v:0 v:1",
        name="size%v-.m3u8",
    )

    assert site.play()[0] == about(FRAMES)
    assert ("/hls/size0-3.ts" in site.asked, "/hls/size1-3.ts" in site.asked) == (True, False)
