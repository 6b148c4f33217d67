"""The neural embedders: dlib's ResNet, or the user's own with the common ArcFace input."""

import hashlib
import logging
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import platformdirs

from edgeface.core.errors import ModelError
from edgeface.core.files import replacing
from edgeface.core.settings import Settings
from edgeface.models.files import manifest, obtain, sha256
from edgeface.models.fitted import EMBEDDER_RANGES
from edgeface.models.runtimes import LiteNetwork, Network, OnnxNetwork
from edgeface.models.views import ARCFACE_VIEWS, DLIB_VIEWS, View

log = logging.getLogger(__name__)

_CONVERTED = "dlib_resnet29.{recipe}.{digest}.onnx"


@dataclass(frozen=True, eq=False)
class Embedder:
    digest: str  # SHA-256 of the maker's file
    network: Network
    side: int
    views: tuple[View, ...]  # The best single one first
    splits: tuple[int, ...] = ()  # Where the output passes from one kind of feature to another
    takes_bgr_bytes: bool = False  # Otherwise RGB from -1 to 1

    def embed(self, chip_bgr: np.ndarray) -> np.ndarray:
        image = chip_bgr if self.takes_bgr_bytes else chip_bgr[..., ::-1] / np.float32(127.5) - np.float32(1)
        channels_first = self.network.input_shape[0] == 3
        return self.network(image.transpose(2, 0, 1) if channels_first else image)[0].ravel()


def load_embedder(settings: Settings) -> Embedder | None:
    """Return the profile's embedder; `texture` has none."""
    if settings.profile == "texture":
        return None
    if settings.embedder:
        return _load_own(settings.embedder)
    model = manifest().embedder
    return dlib_embedder(OnnxNetwork(converted(obtain(model, settings.models, settings.download_models))))


def dlib_embedder(network: Network) -> Embedder:
    return Embedder(manifest().embedder.sha256, network, 150, DLIB_VIEWS, (128,), takes_bgr_bytes=True)


def _load_own(path: Path) -> Embedder:
    digest = sha256(path)
    cure = "Give an ONNX or TFLite file that takes one 112x112 colour image as float32."
    try:
        network: Network = (LiteNetwork if path.suffix.lower() == ".tflite" else OnnxNetwork)(path)
        if network.input_shape not in ((3, 112, 112), (112, 112, 3)):
            raise ValueError(f"its input is {network.input_shape}")
        network(np.zeros(network.input_shape, np.float32))
    except Exception as error:  # onnxruntime's errors share no other base.
        raise ModelError(f"{path} cannot be used as an embedder ({' '.join(str(error).split())}). {cure}") from None
    return Embedder(digest, network, 112, ARCFACE_VIEWS)


def converted(original: Path) -> Path:
    """Return the ONNX form of dlib's file, made on first use: beside it, or in the cache if that is read-only."""
    folders = [original.parent, platformdirs.user_cache_path("edgeface")]
    name = partial(_CONVERTED.format, recipe=sha256(EMBEDDER_RANGES)[:8])
    for folder in folders:
        for path in folder.glob(name(digest="*")):  # Its own hash is in its name, so damage is noticed.
            if path.name == name(digest=sha256(path)[:16]):
                return path
    log.info("Converting the embedder to ONNX (once)")
    # In a process of its own, so that the daemon never holds the converter's memory.
    done = subprocess.run([sys.executable, "-P", "-m", "edgeface.models.dlib_to_onnx", original], capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"Could not convert {original} ({cause}). Reinstall edgeface, or use `--profile texture`.")
    folder = folders[0] if os.access(folders[0], os.W_OK) else folders[1]
    path = folder / name(digest=hashlib.sha256(done.stdout).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path, 0o644) as scratch:
            scratch.write_bytes(done.stdout)
    except OSError as error:
        raise ModelError(
            f"Cannot save the converted embedder in {folder} ({error.strerror}). "
            f"Run `edgeface models --fetch` once as a user who can write to {original.parent}."
        ) from None
    return path
