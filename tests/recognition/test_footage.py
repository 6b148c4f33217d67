"""The pipeline on real footage, with default settings."""

from collections import Counter
from itertools import islice

import cv2
import numpy as np
import pytest

from edgeface.cameras.video import VideoFile
from edgeface.core.settings import load_settings
from edgeface.gallery.enrolling import enroll_many
from edgeface.gallery.state import Gallery
from edgeface.recognition.watcher import Watcher
from tools.footage import WEBCAM_OWNERS, Walkers, walker_stills, webcam_stills

STRANGERS = ["person02-day1", "person03-day1", "person10-day3", "person11-day3", "person12-day3"]
OTHER_DAYS = ["person01-day2", "person04-day2", "person04-day3", "person06-day2", "person06-day3"]


def enrolled(engine, home, stills):
    with Gallery(load_settings(home=home), engine) as gallery:
        refused = [outcome.code for outcome in enroll_many(gallery, stills.items()) if outcome.failed]
        # Texture doubts one walker's second still: it scores 0.6 where 1 is asked.
        assert refused in ([], ["unlike_their_photos"] * (engine.settings.profile == "texture"))
        return gallery.matcher()


def events_of(engine, matcher, path, liveness=None):
    watcher = Watcher(engine, matcher, "test", "door", liveness)
    reports = [report for frame in VideoFile(path).frames(watcher.wants) for report in watcher.process(frame)]
    events = [report.event for report in reports + watcher.finish()]
    for visit in {event.visit for event in events}:
        story = " ".join(event.event_type for event in events if event.visit == visit)
        assert story.removeprefix("stranger ") in ("recognized left", "left", "spoof left", "unclear left")
        assert story not in ("left", "stranger unclear left")
    return events


@pytest.fixture(scope="module")
def at_webcam(engines, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("webcam")
    stills = {person: webcam_stills(data, person, folder) for person in WEBCAM_OWNERS}
    matchers = {profile: enrolled(engines(profile), folder / profile, stills) for profile in ("hybrid", "texture")}
    return lambda clip, profile="hybrid": events_of(engines(profile), matchers[profile], data / "video" / clip)


@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.parametrize(("profile", "least_named"), [("hybrid", 11), ("texture", 11)])
def test_a_crowd_is_named_and_nobody_wrongly(engines, data, home, profile, least_named, parity):
    stills, walkers = walker_stills(data, parity), Walkers(data)

    events = events_of(engines(profile), enrolled(engines(profile), home, stills), data / "video" / "door-crowd.mp4")

    named = [(event.name, walkers.at(event.frame, event.box)) for event in events if event.event_type == "recognized"]
    left = [(event.name, walkers.at(event.frame, event.box)) for event in events if event.event_type == "left"]
    assert [(given, true) for given, true in left if given and true and given != true] == []
    counts = Counter(event.event_type for event in events)
    assert [pair for pair in named if pair[0] != pair[1]] == []
    assert len(set(named)) >= least_named
    assert counts["recognized"] + counts["stranger"] <= 30


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["hybrid", "texture"])
def test_random_galleries_of_the_crowd(engines, data, tmp_path, profile):
    stills, walkers = walker_stills(data, 0) | walker_stills(data, 1), Walkers(data)
    random, right, wrong = np.random.default_rng(0), 0, 0
    for draw in range(20):
        chosen = {str(name): stills[name] for name in random.choice(list(stills), 12, replace=False)}
        with Gallery(load_settings(home=tmp_path / str(draw)), engines(profile)) as gallery:
            list(enroll_many(gallery, chosen.items(), force=True))
            events = events_of(engines(profile), gallery.matcher(), data / "video" / "door-crowd.mp4")
        named = {
            (event.name, walkers.at(event.frame, event.box)) for event in events if event.event_type == "recognized"
        }
        right += sum(given == true for given, true in named)
        wrong += sum(given != true for given, true in named)
    print(f"{profile}, random halves of the crowd: {right} of 240 named; {wrong} wrong names for 240 strangers")
    assert right >= 230
    assert wrong == 0


@pytest.mark.parametrize("clip", OTHER_DAYS)
def test_an_owner_is_named_within_a_second_on_another_day(at_webcam, data, clip):
    events = at_webcam(f"webcam/{clip}.mp4")

    (named,) = [event for event in events if event.event_type == "recognized"]
    assert named.name == clip[:8]
    assert named.frame <= VideoFile(data / "video" / "webcam" / f"{clip}.mp4").fps
    assert [event.event_type for event in events if event.visit == named.visit] == ["recognized", "left"]


def test_a_part_of_a_face_at_a_windows_edge_is_no_visitor(at_webcam):
    events = at_webcam("webcam/person04-day3.mp4")

    assert [event.box for event in events if not event.name and event.box[3] - event.box[1] > 60] == []


@pytest.mark.parametrize("profile", ["hybrid", "texture"])
@pytest.mark.parametrize("clip", STRANGERS)
def test_a_stranger_at_the_same_webcam_is_never_named(at_webcam, clip, profile):
    kinds = {event.event_type for event in at_webcam(f"webcam/{clip}.mp4", profile)}

    assert "recognized" not in kinds
    assert "stranger" in kinds


@pytest.mark.parametrize("stranger", ["person02-day1", "person10-day3"])
def test_a_look_alike_who_takes_the_owners_place_is_a_stranger(at_webcam, data, tmp_path, stranger):
    writer = cv2.VideoWriter(str(tmp_path / "cut.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for clip in ("person04-day2", stranger):
        for frame in islice(VideoFile(data / "video" / "webcam" / f"{clip}.mp4").frames(), 15):
            writer.write(frame.bgr)
    writer.release()

    events = at_webcam(tmp_path / "cut.avi")

    assert [event.event_type for event in events if event.name and event.frame < 15] == ["recognized", "left"]
    assert [event.frame >= 15 for event in events if event.event_type == "stranger"] == [True]


@pytest.mark.parametrize("profile", ["hybrid", "texture"])
@pytest.mark.parametrize("clip", ["door-empty.mp4", "no-faces-cars.mp4"])
def test_footage_without_faces_gives_no_event(at_webcam, clip, profile):
    assert at_webcam(clip, profile) == []
