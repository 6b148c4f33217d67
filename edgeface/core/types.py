"""The few types that pass between rooms."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

if TYPE_CHECKING:
    import numpy as np

PixelBox = tuple[int, int, int, int]  # x1, y1, x2, y2 in upright source pixels
Polygon = tuple[tuple[float, float], ...]  # Corners as shares of the upright frame's width and height
EventType = Literal["recognized", "stranger", "unclear", "left"]


def new_id() -> str:
    return secrets.token_hex(8)


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds")


class Person(NamedTuple):
    id: str
    name: str


@dataclass(frozen=True, eq=False)
class Frame:
    bgr: np.ndarray  # (H, W, 3) uint8, upright. Shared: copy it to draw.
    index: int
    monotonic_s: float  # Every wait is measured on this, as a Pi's wall clock can jump.
    unix_s: float
    small_grey: np.ndarray | None = None  # The same view, where the camera makes one at no cost


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    event_type: EventType
    id: str
    visit: str
    device: str
    camera: str
    time: str
    frame: int
    box: PixelBox
    name: str | None
    person_id: str | None
    score: float | None
    reason: str | None = None  # Only on `unclear`


@dataclass(frozen=True, eq=False)
class Report:
    """An event with the evidence behind it, which is never published with it."""

    event: Event
    verdict: EventType  # What the visit has come to so far; never `left`
    started_unix_s: float
    unix_s: float
    encoder: str
    vector: np.ndarray | None  # The mean of the visit's looks, if it had any
    crop: np.ndarray | None  # BGR of its best look, as `vision.crops.cut_crop` makes it


class FaceInView(NamedTuple):
    box: PixelBox
    name: str | None
    status: str  # "recognized", "stranger", "looking", or why the face is being passed over
