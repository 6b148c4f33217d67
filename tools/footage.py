"""The labelled footage that tests and benchmarks share: who is enrolled from what, and who a box shows."""

import json
from pathlib import Path

import cv2

from edgeface.cameras.video import VideoFile

WEBCAM_OWNERS = ("person01", "person04", "person06")


def walker_stills(data: Path, parity: int) -> dict[str, list[Path]]:
    """Return the stills of the odd (1) or the even (0) walkers of door-crowd.mp4."""
    folders = sorted((data / "video" / "door-crowd-stills").iterdir())
    return {folder.name: sorted(folder.iterdir()) for folder in folders if int(folder.name[-2:]) % 2 == parity}


def webcam_stills(data: Path, person: str, folder: Path, frames: tuple[int, ...] = (10, 50, 90)) -> list[Path]:
    """Save three frames of the person's first day."""
    paths = []
    for frame in VideoFile(data / "video" / "webcam" / f"{person}-day1.mp4").frames():
        if frame.index in frames:
            paths.append(folder / f"{person}-{frame.index}.png")
            cv2.imwrite(str(paths[-1]), frame.bgr)
    return paths


class Walkers:
    def __init__(self, data: Path) -> None:
        labels = json.loads((data / "video" / "door-crowd.json").read_text())["people"]
        self._boxes = [(name, box) for name, own in labels.items() for box in own["boxes"] + own["reflection"]]

    def at(self, frame: int, box: tuple[int, int, int, int]) -> str | None:
        """Return whose face or reflection the box is on."""
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        near = [
            (abs(labelled - frame), abs(x1 + x2 - 2 * x) + abs(y1 + y2 - 2 * y), name)
            for name, (labelled, x1, y1, x2, y2) in self._boxes
            if abs(labelled - frame) <= 3 and x1 <= x <= x2 and y1 <= y <= y2
        ]
        return min(near)[2] if near else None
