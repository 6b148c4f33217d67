import errno
import hashlib
import os
import threading
import traceback
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import numpy as np
import pytest
from msgspec.structs import replace

from edgeface.core.errors import ModelError
from edgeface.core.settings import load_settings
from edgeface.models import files
from edgeface.models.files import obtain
from edgeface.models.manifest import manifest
from tests.support import free_port

CONTENT = np.random.default_rng(0).bytes(200_000)
REPLIES = {"/whole": CONTENT, "/cut": CONTENT[:50_000], "/other": b"other", "/page": b"<html>", "/busy": CONTENT}
REPLIES["http://maker.invalid/net.dat"] = CONTENT  # As a proxy is asked
ASKED = []


class Maker(BaseHTTPRequestHandler):
    def do_GET(self):
        ASKED.append(self.path)
        busy = self.path == "/busy" and ASKED.count("/busy") == 1
        body = REPLIES.get(self.path, b"")
        self.send_response(503 if busy else 302 if self.path == "/moved" else 200 if body else 404)
        self.send_header("Location", "/whole")
        self.send_header("Content-Length", str(len(CONTENT if self.path == "/cut" else body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(files, "_WAITS_S", (0, 0))
    ASKED.clear()


@pytest.fixture(scope="module")
def model_at():
    with HTTPServer(("127.0.0.1", 0), Maker) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        digest = hashlib.sha256(CONTENT).hexdigest()
        entry = replace(manifest().embedder, file="net.dat", sha256=digest)
        yield lambda *paths: replace(entry, urls=[f"http://127.0.0.1:{server.server_port}{path}" for path in paths])
        server.shutdown()


def test_a_missing_model_is_downloaded_from_the_first_address_that_has_it(model_at, tmp_path):
    path = obtain(model_at("/absent", "/other", "/whole"), tmp_path / "new")

    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (CONTENT, 0o644)


@pytest.mark.parametrize("path", ["/busy", "/moved"])
def test_a_busy_server_is_asked_again_and_a_redirect_is_followed(model_at, tmp_path, path):
    assert obtain(model_at(path), tmp_path).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause", "tries"),
    [("/cut", "broke off", 2), ("/other", "SHA-256", 1), ("/page", "login page", 1), ("/absent", "status 404", 1)],
)
def test_a_failed_download_leaves_nothing_and_names_both_cures(model_at, tmp_path, path, cause, tries):
    with pytest.raises(ModelError, match=f"{cause}.*Put the file in {tmp_path}, or use `--profile texture`"):
        obtain(model_at(path), tmp_path)

    assert (list(tmp_path.iterdir()), len(ASKED)) == ([], tries)


def test_a_proxy_is_used_and_a_dead_one_is_named_without_its_password(model_at, tmp_path, monkeypatch):
    model = replace(model_at(), urls=["http://maker.invalid/net.dat"])
    monkeypatch.setenv("no_proxy", "other.invalid")
    for dead in (f"127.0.0.1:{free_port()}", "127.0.0.1:port"):
        monkeypatch.setenv("http_proxy", f"http://ada:hunter2@{dead}")
        with pytest.raises(ModelError, match="proxy does not work") as raised:
            obtain(model, tmp_path)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))
    monkeypatch.setenv("http_proxy", model_at("").urls[0])

    assert obtain(model, tmp_path).read_bytes() == CONTENT


def test_the_part_that_a_killed_download_left_is_removed(model_at, tmp_path):
    (tmp_path / ".edgeface-part-abcdefgh.dat").write_bytes(CONTENT[:99])

    path = obtain(model_at("/whole"), tmp_path)

    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_named(model_at, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))

    with pytest.raises(ModelError, match=r"\(No space left on device\)"):
        obtain(model_at("/whole"), tmp_path)


def test_the_users_own_file_is_used_without_a_download(model_at, tmp_path):
    (tmp_path / "net.dat").write_bytes(CONTENT)

    assert obtain(model_at("/absent"), tmp_path) == tmp_path / "net.dat"


def test_a_damaged_file_is_refused_and_left_alone(model_at, tmp_path):
    (tmp_path / "net.dat").write_bytes(CONTENT[:-1])

    with pytest.raises(ModelError, match="damaged"):
        obtain(model_at("/whole"), tmp_path)
    assert (tmp_path / "net.dat").stat().st_size == len(CONTENT) - 1


def test_both_mediapipe_models_come_from_one_wheel_under_the_users_pip_settings(tmp_path, monkeypatch):
    wanted = manifest().detector, manifest().mesh
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        for model in wanted:
            wheel.write(load_settings().models / model.file, model.member)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))

    obtain(wanted[0], tmp_path / "models")

    assert {path.name for path in (tmp_path / "models").iterdir()} == {model.file for model in wanted}
    with pytest.raises(ModelError, match="pip: "):
        obtain(replace(wanted[0], wheel="mediapipe==0.0.1"), tmp_path / "other")
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")
    with pytest.raises(ModelError, match="pip: no answer; check the network"):
        obtain(replace(wanted[0], wheel="mediapipe==0.0.1"), tmp_path / "other")
