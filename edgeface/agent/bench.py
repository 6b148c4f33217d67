"""This device's own figures."""

import os
import platform
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.agent.health import temperature_c
from edgeface.cameras.video import VideoFile, every
from edgeface.core.errors import SourceError
from edgeface.core.settings import Settings
from edgeface.core.types import Frame, Person
from edgeface.matching.matcher import Matcher
from edgeface.recognition.engine import Engine
from edgeface.recognition.watcher import Watcher
from edgeface.vision.geometry import Square

_REPEATS, _PEOPLE, _IDLE_S, _IDLE_FPS = 20, 100, 30, 10
_BOARD = Path("/proc/device-tree/model")


class Figure(NamedTuple):
    measure: str
    value: float
    unit: str


def machine() -> str:
    board = _BOARD.read_text().strip("\0") if _BOARD.exists() else platform.machine()
    return f"{board}, {os.cpu_count()} cores, Python {platform.python_version()}"


def measure(settings: Settings, video: Path | None) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        if not video:
            from edgeface.agent.demo import make_clip

            make_clip(video := Path(folder, "clip.avi"))
        started_s = time.monotonic()
        engine = Engine.load(settings)
        yield Figure("loading the models", time.monotonic() - started_s, "s")
        matcher = yield from _stages(engine, settings, video)
        yield from _cameras(engine, matcher, video)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield Figure("peak memory of this command", peak / (2**20 if sys.platform == "darwin" else 2**10), "MB")
    if (celsius := temperature_c()) is not None:
        yield Figure("CPU temperature", celsius, "°C")


def _stages(engine: Engine, settings: Settings, video: Path) -> Generator[Figure, None, Matcher]:
    seen = (
        (frame.bgr, looks[0]) for frame in VideoFile(video).frames(every(1.5)) if (looks := engine.looks(frame.bgr))
    )
    if not (first := next(seen, None)):
        raise SourceError(f"No face was found in {video}. Give a video in which someone walks up to the camera.")
    bgr, look = first
    whole, vector = Square(bgr.shape[1] / 2, bgr.shape[0] / 2, max(bgr.shape)), engine.encoder.encode(look)
    # Matching costs the same whatever the weights are, and these name nobody.
    people = [Person(str(number), "") for number in range(_PEOPLE)]
    matcher = Matcher(engine.cohort, settings.false_name_rate, people, np.ones((_PEOPLE, len(vector) + 1), np.float32))
    stages: dict[str, Callable[[], object]] = {
        "detecting faces": lambda: engine.detector.detect(bgr, whole),
        "finding a face's landmarks": lambda: engine.mesh.fit(bgr, look.face.square),
        "encoding a face": lambda: engine.encoder.encode(engine.encoder.look(look.face)),
        f"matching it against {_PEOPLE} people": lambda: matcher.match(vector),
    }
    for name, stage in stages.items():
        yield Figure(name, 1000 * statistics.median(_cpu_s(stage) for _ in range(_REPEATS)), "ms")
    return matcher


def _cameras(engine: Engine, matcher: Matcher, video: Path) -> Iterator[Figure]:
    busy, idle = (Watcher(engine, matcher, "bench", "bench") for _ in range(2))
    spent_s, length_s = 0.0, 0.0
    for frame in VideoFile(video).frames(busy.wants):
        spent_s, length_s = spent_s + _cpu_s(partial(busy.process, frame)), frame.monotonic_s
    yield Figure(
        "a camera with this video in view", 100 * spent_s / max(length_s, 0.1), "% of a core, without decoding"
    )
    wall = np.full_like(frame.bgr, 128)
    frames = [Frame(wall, index, index / _IDLE_FPS, 0) for index in range(_IDLE_S * _IDLE_FPS)]
    spent_s = _cpu_s(lambda: [idle.process(still) for still in frames])
    yield Figure("a camera with nobody in view", 100 * spent_s / _IDLE_S, "% of a core, without decoding")


def _cpu_s(work: Callable[[], object]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s
