"""A Debian tree with a real systemd as its first process. Nothing in it outlasts the check."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2

from tests.door.parts import TREES, scene
from tests.support import ROOT, wait_for

SITE = "usr/lib/python3/dist-packages"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"


class Tree:
    def __init__(self, release, scratch):
        self._lower, self._scratch, self._upper = TREES / release, scratch, scratch / "upper"
        mounts = subprocess.check_output(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], text=True)
        self._cgroup = Path(mounts.split()[0], f"edgeface-check-{os.getpid()}")
        clone = self._upper / "srv/edgeface"
        for name in ("edgeface", "models", "systemd"):
            shutil.copytree(ROOT / name, clone / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, clone)
        shutil.copytree(ROOT / ".venv/models", self._upper / "srv/models")
        if (self._lower / SITE / "picamera2").exists():
            self._add_virtual_camera()

    def _add_virtual_camera(self):
        site, frames = self._upper / SITE, self._upper / "srv/frames"
        for folder in (site / "picamera2", site / "pidng", frames):
            folder.mkdir(parents=True)
        shutil.copy(ROOT / "tools/door/virtual_camera.py", site)
        start = (self._lower / SITE / "picamera2/__init__.py").read_text()
        (site / "picamera2/__init__.py").write_text(start + "\nimport virtual_camera\n")
        for unused in ("kms", "pidng/camdefs", "pidng/core"):  # For displays and raw files; they need a compiler.
            (site / f"{unused}.py").write_text("from unittest.mock import Mock\n__getattr__ = Mock().__getattr__\n")
        cv2.imwrite(str(frames / "0.jpg"), scene("owner"))
        (config := self._upper / "usr/share/libcamera/pipeline/virtual/virtual.yaml").parent.mkdir(parents=True)
        formats = [{"width": 640, "height": 480}, {"width": 320, "height": 240}]
        config.write_text(json.dumps({"Virtual0": {"supported_formats": formats, "frames": {"path": "/srv/frames"}}}))

    def __enter__(self):
        self._cgroup.mkdir()
        boot = ROOT / "tools/door/boot-tree.sh", self._lower, self._scratch, self._cgroup
        self._process = subprocess.Popen(boot, stdin=subprocess.DEVNULL)
        try:
            children = Path(f"/proc/{self._process.pid}/task/{self._process.pid}/children")
            self._pid = wait_for(children.read_text).strip()
            wait_for(self.path("/run/systemd/journal/socket").exists)
            wait_for(lambda: Path(f"/proc/{self._pid}/comm").read_text() == "systemd\n")
            wait_for(lambda: not self.run("systemctl is-active bare.target", check=False).returncode)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        wait_for(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            Path(folder).rmdir()
        shutil.rmtree(self._scratch)

    def path(self, inside):
        return Path(f"/proc/{self._pid}/root{inside}")

    def run(self, script, check=True):
        """Run a shell line as root in the tree."""
        assert self.path("/srv/edgeface").exists()  # Never on this machine's own root
        enter = shutil.which("nsenter"), "--target", self._pid, "--mount", "--pid", "--ipc", "--uts", "--root", "--wd"
        done = subprocess.run(
            [*enter, "sh", "-c", script], env={"PATH": PATH, "LANG": "C.UTF-8"}, capture_output=True, text=True
        )
        if check and done.returncode:
            print(done.stdout, done.stderr, self.run("journalctl -n 40", False).stdout, file=sys.stderr)
        assert not (check and done.returncode), script
        return done

    def unit(self, key, service="edgeface"):
        return self.run(f"systemctl show {service} --value --property {key}").stdout.strip()
