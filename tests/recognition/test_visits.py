"""What makes one visit, on scenes put together from two public-domain portraits."""

import cv2
import numpy as np
import pytest

from edgeface.cameras.photos import read_photo
from edgeface.core.types import Frame, Person
from edgeface.gallery import care, forgetting
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.gallery.weights import refit
from edgeface.matching.matcher import Matcher
from edgeface.recognition.watcher import Watcher
from edgeface.vision.zones import Zones

FPS = 10


@pytest.fixture
def scene(collins, hopper):
    """scene(owner=x, stranger=x, twin=x) has each head at that distance from the left."""
    owner, stranger = read_photo(collins).bgr[20:240, 115:335], read_photo(hopper).bgr[10:410, 60:460]
    heads = {"owner": owner, "twin": owner[:, ::-1], "stranger": stranger}

    def paint(side=220, **places):
        bgr = np.full((480, 640, 3), 140, np.uint8)
        for who, x in places.items():
            bgr[100 : 100 + side, x : x + side] = cv2.resize(heads[who], (side, side), interpolation=cv2.INTER_AREA)
        return bgr

    return paint


class Camera:
    def __init__(self, gallery):
        self.watcher, self.index, self.events = Watcher(gallery.engine, gallery.matcher(), "test", "door"), 0, []

    def show(self, bgr, seconds):
        for _ in range(round(seconds * FPS)):
            frame = Frame(bgr, self.index, self.index / FPS, self.index / FPS)
            self.events += [report.event for report in self.watcher.process(frame)]
            self.index += 1
        return self

    def story(self):
        self.events += [report.event for report in self.watcher.finish()]
        return [(event.event_type, event.name or event.reason) for event in self.events]


@pytest.fixture
def camera(gallery, collins):
    enroll(gallery, "Eileen", [collins])
    return Camera(gallery)


ONE_VISIT = [("recognized", "Eileen"), ("left", "Eileen")]


def test_standing_still_for_two_minutes_is_one_visit(camera, scene):
    assert camera.show(scene(owner=200), 120).story() == ONE_VISIT


def test_a_brief_occlusion_does_not_end_a_visit_but_a_long_absence_does(camera, scene):
    camera.show(scene(owner=50), 1).show(scene(), 2).show(scene(owner=380), 1)
    assert [event.event_type for event in camera.events] == ["recognized"]

    assert camera.show(scene(), 5).show(scene(owner=50), 1).story() == ONE_VISIT * 2


@pytest.mark.parametrize("empty_s", [3.1, 3.2, 3.3])
def test_whoever_arrives_just_after_a_search_of_the_still_picture_is_named_at_once(camera, scene, empty_s):
    arrives = camera.show(scene(), empty_s).index

    assert [event.frame for event in camera.show(scene(owner=200), 1).events] == [arrives]


def test_a_stranger_is_announced_after_two_seconds_and_once_across_an_occlusion(camera, scene):
    camera.show(scene(stranger=50), 3).show(scene(), 2).show(scene(stranger=380), 3)

    assert camera.story() == [("stranger", None), ("left", None)]
    assert 2 * FPS <= camera.events[0].frame < 3 * FPS


def test_a_stranger_who_takes_the_owners_place_does_not_take_the_name(camera, scene):
    story = camera.show(scene(owner=200), 1).show(scene(stranger=200), 4).story()

    assert story == [("recognized", "Eileen"), ("stranger", None), ("left", "Eileen"), ("left", None)]


@pytest.mark.parametrize("stood_s", [2, 3, 4])
def test_someone_who_passes_in_front_does_not_end_the_visit_of_one_who_stood_still(camera, scene, stood_s):
    camera.show(scene(owner=200), stood_s).show(scene(stranger=200), 1.5).show(scene(owner=200), 2)

    assert [event for event in camera.story() if event[1] == "Eileen"] == ONE_VISIT


def test_a_reflection_is_unclear(camera, scene):
    story = camera.show(scene(owner=50, twin=380), 4).story()

    assert sorted(story, key=str) == sorted(
        [*ONE_VISIT, ("unclear", "matches someone already in view"), ("left", None)], key=str
    )


def test_an_owner_who_waits_far_off_and_then_walks_up_is_never_a_stranger(camera, scene):
    camera.show(scene(80, owner=200), 5)
    for side in range(80, 220, 10):
        camera.show(scene(side, owner=240 - side // 2), 0.2)

    assert camera.story() == ONE_VISIT


def test_a_face_that_stays_too_small_is_unclear_with_that_reason(camera, scene):
    for step in range(20):
        camera.show(scene(80, owner=200 + 4 * step), 0.1)

    assert camera.story() == [("unclear", "too small"), ("left", None)]


@pytest.mark.parametrize(("back_at", "visits"), [(290, 1), (520, 2)])
def test_a_far_face_that_is_lost_and_found_nearby_is_one_visit(camera, scene, back_at, visits):
    for start in (200, back_at):
        for step in range(15):
            camera.show(scene(80, owner=start + 2 * step), 0.1)
        camera.show(scene(), 1.5)

    assert camera.story() == [("unclear", "too small"), ("left", None)] * visits


def test_a_face_in_an_ignored_zone_is_no_visit(camera, scene):
    camera.watcher.set_zones(Zones(ignore=(((0.5, 0), (1, 0), (1, 1), (0.5, 1)),)))

    assert camera.show(scene(owner=50, stranger=380), 4).story() == ONE_VISIT


def test_pictures_of_any_shape_may_follow_each_other(camera, scene):
    owner, random = scene(owner=200), np.random.default_rng(0)
    for height, width in (2, 2), (1, 900), (16, 3000), (1280, 90), (37, 41):
        for _ in range(4):
            camera.show(random.integers(0, 256, (height, width, 3), np.uint8), 0.2)
    camera.show(owner, 1).show(np.vstack([owner, scene()])[:, 100:500], 1)
    camera.show(cv2.resize(owner, None, fx=2, fy=2), 1).show(owner[:8, :8], 1)

    assert camera.story() == ONE_VISIT


def test_with_nobody_enrolled_a_stranger_has_no_score(gallery, scene):
    camera = Camera(gallery).show(scene(owner=200), 3)

    assert [(event.event_type, event.score) for event in camera.events] == [("stranger", None)]


def test_a_visit_follows_the_gallery_as_it_changes(camera, gallery, scene, hopper):
    camera.show(scene(owner=50, stranger=380), 3)
    enroll(gallery, "Grace", [hopper])
    camera.watcher.matcher = gallery.matcher()
    camera.show(scene(owner=50, stranger=380), 1)
    care.rename(gallery, "Grace", "Admiral")
    forgetting.forget(gallery, "Eileen")
    camera.watcher.matcher = gallery.matcher()

    story = camera.show(scene(owner=50, stranger=380), 0.1).story()

    assert story[:3] == [("recognized", "Eileen"), ("stranger", None), ("recognized", "Grace")]
    assert set(story[3:]) == {("left", None), ("left", "Admiral")}


def test_a_visit_takes_the_name_of_whom_its_person_is_merged_into(camera, gallery, scene, hopper):
    enroll(gallery, "Commander", [hopper])
    camera.watcher.matcher = gallery.matcher()
    camera.show(scene(owner=200), 1)
    care.merge(gallery, "Eileen", "Commander")
    camera.watcher.matcher = gallery.matcher()

    camera.show(scene(owner=200), 1).show(scene(), 2).show(scene(owner=380), 1)

    assert camera.story() == [("recognized", "Eileen"), ("left", "Commander")]


def test_a_forgotten_persons_visit_does_not_pass_to_their_look_alike(camera, gallery, scene):
    camera.show(scene(owner=200), 1)
    both, sister = gallery.matcher().copy(), Person("1" * 16, "Her sister")
    row = refit(gallery.db, gallery.engine, gallery.person("Eileen").id).copy()
    row[-1] += 1.5 / gallery.engine.cohort.weights.slope  # A runner-up who clears the threshold too
    both.add(sister, row)
    camera.watcher = Watcher(gallery.engine, both, "test", "door")
    camera.show(scene(owner=200), 1)
    camera.watcher.matcher = Matcher(gallery.engine.cohort, gallery.settings.false_name_rate, [sister], row[None])

    assert camera.story()[1:] == [("recognized", "Eileen"), ("left", None)]
    camera.events.clear()
    assert camera.show(scene(owner=200), 4).story()[0] == ("recognized", "Her sister")


def test_nor_does_it_when_clearer_looks_have_raised_both_their_scores(camera, gallery, scene):
    both, sister = gallery.matcher().copy(), Person("1" * 16, "Her sister")
    row = refit(gallery.db, gallery.engine, gallery.person("Eileen").id).copy()
    row[-1] += 1 / gallery.engine.cohort.weights.slope
    both.add(sister, row)
    camera.watcher = Watcher(gallery.engine, both, "test", "door")
    camera.show(scene(110, owner=200), 2).show(scene(), 1.5).show(scene(owner=380), 2)
    camera.watcher.matcher = Matcher(gallery.engine.cohort, gallery.settings.false_name_rate, [sister], row[None])

    assert camera.story() == [("recognized", "Eileen"), ("left", None)]


def test_a_clock_that_is_set_during_a_visit_does_not_lengthen_it(camera, scene):
    camera.show(scene(stranger=200), 1)
    camera.watcher.process(Frame(scene(stranger=200), 10, 2, 1e9))

    assert {report.unix_s - report.started_unix_s for report in camera.watcher.finish()} == {2}


def test_a_camera_lost_just_after_a_person_is_forgotten_does_not_name_them(camera, gallery, scene):
    camera.show(scene(owner=200), 1)
    forgetting.forget(gallery, "Eileen")
    camera.watcher.matcher = gallery.matcher()

    assert camera.story() == [("recognized", "Eileen"), ("left", None)]


def test_a_name_outlasts_the_refitting_of_its_svm(camera, gallery, scene):
    camera.show(scene(owner=200), 1)
    gallery.db.rows("UPDATE faces SET added = 1")  # Any change to a face drops the person's weights.
    for matcher in (gallery.stored_matcher(), Gallery(gallery.settings, gallery.engine).matcher()):
        camera.watcher.matcher = matcher
        camera.show(scene(owner=200), 0.5)

    assert camera.story() == ONE_VISIT


def test_the_reflection_of_a_forgotten_person_leaves_no_face_to_store(camera, gallery, scene):
    camera.show(scene(owner=50, twin=380), 2)
    forgetting.forget(gallery, "Eileen")
    camera.watcher.matcher = gallery.matcher()

    (unclear,) = [report for report in camera.watcher.finish() if report.event.event_type == "unclear"]

    assert unclear.vector is None
    assert unclear.crop is None


@pytest.mark.parametrize("alone_s", [1, 1.1])
def test_a_look_alike_who_joins_does_not_take_over_the_visit(gallery, scene, alone_s):
    camera = Camera(gallery).show(scene(owner=50), alone_s).show(scene(owner=50, twin=380), 4)

    assert camera.story() == [("stranger", None)] * 2 + [("left", None)] * 2
    assert [event.box[0] < 320 for event in camera.events] == [True, False] * 2
