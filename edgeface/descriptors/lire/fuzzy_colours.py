"""The 24 fuzzy colours of Chatzichristofis and Boutalis, which CEDD and FCTH count by texture class."""

import numpy as np

from edgeface.descriptors.lire.cells import borders, cell_sums, nearest_level
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.greys import pixels
from edgeface.descriptors.picture import Picture

COLOURS = 24
# Degrees over which red turns to orange, yellow, green, cyan, blue, magenta and red again.
_HUE_RAMPS = np.array([(5, 10), (35, 50), (70, 85), (150, 165), (195, 205), (265, 280), (315, 330)])


def colours_by_texture(
    picture: Picture, textures: np.ndarray, block: tuple[int, int], centres: np.ndarray
) -> np.ndarray:
    """Return the uint8 (classes * 24,) levels of each colour's share in each texture class.

    textures is (classes, rows, columns), each block's weight in each class; block is its (height, width)
    in pixels; centres is (classes, 8), in millionths.
    """
    _, rows, columns = textures.shape
    sums = cell_sums(picture.shared(pixels), borders(rows, block[0]), borders(columns, block[1]))
    means = (sums / (block[0] * block[1])).astype(np.uint8)
    totals = textures.reshape(len(textures), -1) @ _memberships(means.reshape(-1, 3))
    return nearest_level(totals / (totals.sum() or 1), centres[:, None] / 1e6).ravel()


@kernel
def ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


@kernel
def _hue(blue: float, green: float, red: float) -> int:
    top = max(blue, green, red)
    spread = top - min(blue, green, red)
    if spread == 0:
        return 0
    # LIRE's offsets are one degree below the usual 360, 120 and 240.
    if top == red:
        return int((359 if green < blue else 0) + 60 * (green - blue) / spread)
    if top == green:
        return int(119 + 60 * (blue - red) / spread)
    return int(239 + 60 * (red - green) / spread)


@kernel
def _memberships(bgr: np.ndarray) -> np.ndarray:
    """Turn uint8 (N, 3) into (N, 24): white, grey, black, then light, plain and dark of seven hues."""
    weights = np.zeros((len(bgr), COLOURS))
    for i in range(len(bgr)):
        blue, green, red = float(bgr[i, 0]), float(bgr[i, 1]), float(bgr[i, 2])
        value = max(blue, green, red)
        saturation = int(255 - 255 * (min(blue, green, red) / value)) if value else 0
        coloured = ramp(saturation, 10, 75)
        low, high = 1 - ramp(value, 10, 75), ramp(value, 180, 220)
        middle = 1 - low - high
        vivid, bright = ramp(saturation, 68, 188), ramp(value, 68, 188)

        hue, sector = _hue(blue, green, red), 0
        while sector < 6 and hue >= _HUE_RAMPS[sector, 1]:
            sector += 1
        turned = ramp(hue, _HUE_RAMPS[sector, 0], _HUE_RAMPS[sector, 1])
        # The ramps never overlap, so only the two hues beside one ramp can fire.
        for name, share in ((sector, 1 - turned), ((sector + 1) % 7, turned)):
            neutral, tinted = min(share, 1 - coloured), min(share, coloured)
            weights[i, 0] += min(neutral, high)
            weights[i, 1] += min(neutral, middle)
            weights[i, 2] += min(neutral, low) + min(tinted, low)
            strength = min(tinted, middle) + min(tinted, high)
            weights[i, 3 + 3 * name] = strength * min(1 - vivid, bright)
            weights[i, 4 + 3 * name] = strength * min(vivid, bright)
            weights[i, 5 + 3 * name] = strength * (min(vivid, 1 - bright) + min(1 - vivid, 1 - bright))
    return weights
