"""Turning a maker's file into one that LiteRT runs, once, and keeping the result."""

import hashlib
import logging
import os
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import platformdirs

from edgeface.core.errors import ModelError
from edgeface.core.files import replacing
from edgeface.models.files import sha256
from edgeface.models.manifest import ModelEntry

_VERSION = 1  # Raise it when a converter's output changes.

log = logging.getLogger(__name__)


def runnable(model: ModelEntry, original: Path) -> Path:
    """Return the file to run. A converted one lies beside the original, or in the cache if that is read-only."""
    if not model.converter:
        return original
    folders = [original.parent, platformdirs.user_cache_path("edgeface")]
    name = partial("{}.{}.{}.{}.tflite".format, model.converter, _VERSION, model.sha256[:8])
    for folder in folders:
        for path in folder.glob(name("*")):  # Its own hash is in its name, so damage is noticed.
            if path.name == name(sha256(path)[:16]):
                return path
    log.info("Converting %s for LiteRT (once)", model.file)
    # In a process of its own, so that the daemon never holds the converter's memory.
    done = subprocess.run([sys.executable, "-P", "-m", __name__, model.converter, original], capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise model.lacking(f"Could not convert {original} ({cause}).", "Reinstall edgeface")
    folder = folders[0] if os.access(folders[0], os.W_OK) else folders[1]
    path = folder / name(hashlib.sha256(done.stdout).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path, 0o644) as scratch:
            scratch.write_bytes(done.stdout)
    except OSError as error:
        raise ModelError(
            f"Cannot save the converted {model.file} in {folder} ({error.strerror}). "
            f"Run `edgeface models --fetch` once as a user who can write to {original.parent}."
        ) from None
    return path


if __name__ == "__main__":
    sys.stdout.buffer.write(import_module(f"edgeface.models.{sys.argv[1]}").to_lite(Path(sys.argv[2]).read_bytes()))
