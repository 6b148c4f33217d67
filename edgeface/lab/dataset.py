"""A folder per person, read as labelled samples."""

import hashlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import cv2
import numpy as np

from edgeface.cameras.photos import photos_by_person, read_photo
from edgeface.core.errors import EdgefaceError, PhotoError

MAX_PHOTOS = 6000
MAX_PEOPLE = 1000
ENOUGH_SIDE = 640

Kept = TypeVar("Kept")
# Wraps a loop to show how far it is: (items, unit) -> items.
Progress = Callable[[Iterable[Any], str], Iterable[Any]]


def quietly(items: Iterable[Any], unit: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True, eq=False)
class Sample:
    """A photo that is read only when needed, and keeps what was computed from it alone for the next split."""

    read: Callable[[], np.ndarray]
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, image: Self | np.ndarray) -> Self:
        if not isinstance(image, np.ndarray):
            return image
        if image.dtype != np.uint8 or not image.size or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise ValueError(f"an image is uint8 (H, W) or BGR (H, W, 3), not {image.dtype} {image.shape}")
        return cls(lambda: image)

    def kept(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]


@dataclass(frozen=True, eq=False)
class Dataset:
    people: list[str]
    samples: list[Sample]
    labels: np.ndarray  # Each sample's place in `people`
    left_out: dict[Path, str]  # With the reason

    def pick(self, places: np.ndarray) -> list[Sample]:
        return [self.samples[place] for place in places]

    def afresh(self) -> Self:
        """Return the same photos without what was kept, so that it can be freed."""
        return replace(self, samples=[Sample(sample.read) for sample in self.samples])


def read_dataset(
    folder: Path,
    *,
    min_photos: int = 2,
    resolution: int | None = None,
    binary: bool = False,
    progress: Progress = quietly,
) -> Dataset:
    """Leave out repeated and unreadable files, then people with too few photos; refuse if too few remain.

    `resolution` shrinks each photo's longer side to that many pixels; `binary` leaves only black and white.
    """
    if not folder.is_dir():
        raise EdgefaceError(f"{folder} is not a folder. Give one that holds a folder of photos per person.")
    found = photos_by_person(folder)
    candidates = [files for files in found.values() if len(files) >= min_photos]
    _check_size(folder, [len(files) for files in candidates])
    left_out = _unusable([file for files in candidates for file in files], progress)
    remaining = {name: [file for file in files if file not in left_out] for name, files in found.items()}
    usable = {name: files for name, files in remaining.items() if len(files) >= min_photos}
    if len(usable) < 2:
        counts = [len(files) for files in remaining.values() if files]
        raise EdgefaceError(f"{folder} cannot be evaluated: {_why_too_few(counts, min_photos)}.")
    too_few = (file for name, files in remaining.items() if name not in usable for file in files)
    left_out |= dict.fromkeys(too_few, f"this person has fewer than {min_photos} usable photos")
    return Dataset(
        people=list(usable),
        samples=[Sample(partial(_read, file, resolution, binary)) for own in usable.values() for file in own],
        labels=np.repeat(np.arange(len(usable)), [len(files) for files in usable.values()]),
        left_out=left_out,
    )


def _check_size(folder: Path, counts: list[int]) -> None:
    if len(counts) > MAX_PEOPLE or sum(counts) > MAX_PHOTOS:
        raise EdgefaceError(
            f"{folder} holds {sum(counts):,} photos of {len(counts):,} people, and the limits are "
            f"{MAX_PHOTOS:,} and {MAX_PEOPLE:,}. Evaluate a part of it, or raise --min-photos."
        )


def _unusable(files: list[Path], progress: Progress) -> dict[Path, str]:
    first_with: dict[bytes, Path] = {}
    reasons = {}
    for file in progress(files, "photos"):
        try:
            read_photo(file, ENOUGH_SIDE)
        except PhotoError as error:
            reasons[file] = str(error)
            continue
        with file.open("rb") as content:
            first = first_with.setdefault(hashlib.file_digest(content, "sha256").digest(), file)
        if first != file:
            reasons[file] = f"the same bytes as {first}"
    return reasons


def _why_too_few(counts: list[int], min_photos: int) -> str:
    if not counts:
        return "it has no folders with readable images. Put each person's photos in a folder of their own"
    if len(counts) == 1:
        return "it holds one person, so every answer would be right. Add a folder for someone else"
    if min_photos > 2:
        return f"fewer than two people have {min_photos} usable photos. Lower --min-photos"
    who = "each person has" if max(counts) == 1 else "everyone but one person has"
    return (
        f"{who} only one photo (identical files count once). "
        "Give at least two people two photos each: one to train on and one to test"
    )


def _read(file: Path, resolution: int | None, binary: bool) -> np.ndarray:
    image = read_photo(file, ENOUGH_SIDE).bgr
    height, width = image.shape[:2]
    if resolution and (scale := resolution / max(height, width)) < 1:
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if binary:
        _, two_levels = cv2.threshold(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0, 255, cv2.THRESH_OTSU)
        image = cv2.cvtColor(two_levels, cv2.COLOR_GRAY2BGR)
    return image
