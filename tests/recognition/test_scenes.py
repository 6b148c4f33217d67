"""The event contract, on random scenes: crowds, look-alikes, edges, slow cameras and frames that change size."""

from collections import defaultdict

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeface.cameras.photos import read_photo
from edgeface.core.types import Frame
from edgeface.gallery.enrolling import enroll
from edgeface.recognition.watcher import Watcher

STORIES = (["recognized", "left"], ["stranger", "left"], ["stranger", "recognized", "left"], ["unclear", "left"])
SIZES = [(480, 640)] * 6 + [(640, 360), (240, 320), (200, 3000), (2, 900), (1, 1)]

heads = st.tuples(
    st.sampled_from(["owner", "stranger"]),
    st.sampled_from([-70, 0, 210, 420, 520]),  # From the left
    st.sampled_from([0, 240, -50]),  # From the top
    st.sampled_from([220, 150, 80]),
    st.sampled_from([0, 25, -40]),  # Pixels a frame
)
shots = st.tuples(st.sampled_from(SIZES), st.lists(heads, max_size=5), st.integers(1, 5), st.booleans())


@pytest.fixture
def film(gallery, collins, hopper):
    """Return the events of some shots, each a frame size, its heads, a length and whether nobody is known."""
    pictures = {"owner": read_photo(collins).bgr[20:240, 115:335], "stranger": read_photo(hopper).bgr[10:410, 60:460]}
    nobody = gallery.matcher()
    enroll(gallery, "Eileen", [collins])

    def watch(script, step_s):
        watcher, events, index = Watcher(gallery.engine, nobody, "test", "door"), [], 0
        for size, cast, length, unknown in script:
            watcher.matcher = nobody if unknown else gallery.matcher()
            for step in range(length):
                bgr = np.full((*size, 3), 140, np.uint8)
                for who, x, y, side, speed in cast:
                    scale = side / len(pictures[who])
                    place = np.array([[scale, 0, x + speed * step], [0, scale, y]])
                    cv2.warpAffine(pictures[who], place, size[::-1], bgr, borderMode=cv2.BORDER_TRANSPARENT)
                events += [report.event for report in watcher.process(Frame(bgr, index, index * step_s, 0))]
                assert sum(bool(face.name) for face in watcher.in_view()) <= (not unknown)
                index += 1
        return events + [report.event for report in watcher.finish()]

    return watch


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(shots, min_size=2, max_size=6), st.sampled_from([0.1, 0.2, 0.5, 1]))
def test_any_scene_keeps_the_event_contract(film, script, step_s):
    events, stories = film(script, step_s), defaultdict(list)
    sizes = [size for size, _, length, _ in script for _ in range(length)]

    for event in events:
        stories[event.visit].append(event.event_type)
        (x1, y1, x2, y2), (height, width) = event.box, sizes[event.frame]
        assert 0 <= x1 <= x2 <= width
        assert 0 <= y1 <= y2 <= height
    assert [story for story in stories.values() if story not in STORIES] == []
    assert [(event.event_type, event.frame, event.box, event.name, event.score) for event in events] == [
        (event.event_type, event.frame, event.box, event.name, event.score) for event in film(script, step_s)
    ]
