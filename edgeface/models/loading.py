"""A model that is ready to run on pictures: one of the manifest's, or the user's own embedder."""

from pathlib import Path

import cv2
import numpy as np

from edgeface.core.errors import ModelError
from edgeface.core.settings import Settings
from edgeface.models.conversion import runnable
from edgeface.models.files import obtain, sha256
from edgeface.models.manifest import Input, ModelEntry, manifest
from edgeface.models.runtimes import LiteNetwork, Network, OnnxNetwork


class Model:
    def __init__(self, network: Network, wanted: Input) -> None:
        self.input = wanted
        self._network = network

    def __call__(self, bgr: np.ndarray) -> list[np.ndarray]:
        """Run on a uint8 (side, side, 3) picture. The detector takes other shapes too."""
        levels, gain = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) if self.input.channels == "RGB" else bgr, 1 / self.input.std
        image = cv2.addWeighted(levels, gain, levels, 0, -self.input.mean * gain, dtype=cv2.CV_32F)  # The quickest way
        return self._network(image.transpose(2, 0, 1) if self._network.input_shape[0] == 3 else image)


def load_model(entry: ModelEntry, settings: Settings) -> Model:
    path = runnable(entry, obtain(entry, settings.models, settings.download_models))
    return Model(_network(path), entry.input)


def embedder_entry(settings: Settings) -> ModelEntry:
    """Describe the embedder of `hybrid`: the manifest's, or the user's own, which is aligned in the same way."""
    if not (path := settings.embedder):
        return manifest().embedder
    scaling = settings.embedder_channels, settings.embedder_mean, settings.embedder_std
    return ModelEntry(path.name, sha256(path), "", Input(112, *scaling, manifest().embedder.input.alignment))


def load_embedder(settings: Settings) -> Model | None:
    """Return the profile's embedder; `texture` has none."""
    if settings.profile == "texture":
        return None
    if not (path := settings.embedder):
        return load_model(manifest().embedder, settings)
    wanted = embedder_entry(settings).input
    cure = "Give an ONNX or TFLite file that takes one 112x112 colour image as float32."
    try:
        network = _network(path)
        if network.input_shape not in ((3, 112, 112), (112, 112, 3)):
            raise ValueError(f"its input is {network.input_shape}")
        network(np.zeros(network.input_shape, np.float32))
    except Exception as error:  # onnxruntime's errors share no other base.
        raise ModelError(f"{path} cannot be used as an embedder ({' '.join(str(error).split())}). {cure}") from None
    return Model(network, wanted)


def _network(path: Path) -> Network:
    return LiteNetwork(path) if path.suffix.lower() == ".tflite" else OnnxNetwork(path)
