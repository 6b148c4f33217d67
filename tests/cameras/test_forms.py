"""One picture, however a camera stores it."""

import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.cameras.decoded import Decoded
from edgeface.cameras.orientation import Orientation
from edgeface.cameras.pictures import upright
from edgeface.cameras.video import VideoFile
from edgeface.core.errors import SourceError
from edgeface.core.settings import CameraSettings
from edgeface.core.types import Frame
from edgeface.gallery.enrolling import enroll, enroll_many
from edgeface.library import Edgeface
from tests.door.parts import FORMS, in_form
from tools.footage import walker_stills

RAMPS = cv2.resize(np.random.default_rng(0).integers(30, 220, (3, 4, 3), np.uint8), (100, 76))
orientations = st.builds(Orientation, st.booleans(), st.booleans(), st.booleans())


def story(path):
    with Edgeface() as door:
        return sorted((event.event_type, event.name or "") for event in door.watch(path))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_clip_gives_the_events_of_the_clean_one(gallery, collins, clip, form, tmp_path):
    enroll(gallery, "Eileen", [collins])

    path = in_form(clip, form, tmp_path)

    *_, last = VideoFile(path).frames()
    assert (last.size, last.monotonic_s) == (
        (768, 576) if form == "resized" else (640, 480),
        pytest.approx(5.9, abs=0.2),
    )
    assert story(path) == [("left", ""), ("left", "Eileen"), ("recognized", "Eileen"), ("stranger", "")]


@pytest.mark.parametrize("field", ["colorspace", "color_primaries", "color_trc"])
def test_a_frame_is_shown_whatever_its_header_says_of_its_colours(field):
    for code in range(24):
        frame = av.VideoFrame.from_ndarray(np.full((96, 64), 128, np.uint8), "yuv420p")
        setattr(frame, field, code)

        for box in ((0, 0, 64, 64), (0, 0, 16, 16)):
            assert np.ptp([130, *Decoded(frame).region(box).ravel().tolist()]) <= 2, code


def test_a_real_interlaced_clip_gives_the_events_of_its_progressive_twin(data):
    interlaced, progressive = (story(path) for path in sorted((data / "troubles" / "interlaced").glob("*.mp4")))

    assert interlaced == progressive != []


@pytest.mark.slow
def test_each_form_of_the_crowd_loses_no_more_names_than_encoding_it_again_does(gallery, data, tmp_path):
    """That alone can tip one walker under the threshold."""
    list(enroll_many(gallery, walker_stills(data, 1).items(), force=True))

    stories = {form: story(in_form(data / "video" / "door-crowd.mp4", form, tmp_path, 13)) for form in FORMS}

    names = {form: {name for _, name in events if name} for form, events in stories.items()}
    print({form: len(found) for form, found in names.items()})
    assert [form for form, found in names.items() if len(walker_stills(data, 1).keys() - found) > 1] == []


def test_the_comb_of_a_moving_edge_is_taken_out(tmp_path):
    moving = "color=black:128x64:50:d=1,geq=lum='if(lt(X,2*N+10),235,16)':cb=128:cr=128"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", moving, "-crf", "1", tmp_path / "a.mp4"], check=True)

    frames = list(VideoFile(in_form(tmp_path / "a.mp4", "interlaced", tmp_path)).frames())

    assert len(frames) == 25
    assert np.abs(np.diff(frames[10].bgr.astype(int), axis=0)).max() < 40


@given(
    st.sampled_from(["yuv420p", "yuvj420p", "yuv444p", "nv12", "yuv420p10le", "rgb24"]),
    st.sampled_from([None, Fraction(4, 3), Fraction(10, 11)]),
    orientations,
    st.tuples(st.integers(-9, 70), st.integers(-9, 70), st.integers(10, 40), st.integers(10, 40)),
)
def test_a_region_and_the_grey_plane_show_what_the_whole_picture_does(layout, aspect, orientation, place):
    stored = av.VideoFrame.from_ndarray(RAMPS, "bgr24").reformat(format=layout)
    lazy, whole = (Frame(upright(Decoded(stored, aspect), orientation), 0, 0, 0) for _ in range(2))
    box = *place[:2], place[0] + place[2], place[1] + place[3]
    x1, y1, x2, y2 = lazy.clipped(box)

    assert whole.bgr.shape[1::-1] == lazy.size
    assert cv2.absdiff(whole.bgr, cv2.resize(orientation.upright(RAMPS), lazy.size)).mean() < 4
    assert cv2.absdiff(lazy.region(box), whole.bgr[y1:y2, x1:x2]).max() <= 4
    assert cv2.absdiff(lazy.grey((20, 15)), Frame(whole.bgr, 0, 0, 0).grey((20, 15))).mean() < 3


@given(orientations, orientations)
def test_two_orientations_make_one(first, second):
    assert np.array_equal(first.then(second).upright(RAMPS), second.upright(first.upright(RAMPS)))


@given(st.sampled_from([0, 90, 180, 270]), st.booleans())
def test_a_camera_is_turned_clockwise_and_then_mirrored(rotation, mirror):
    turned = np.rot90(RAMPS, -rotation // 90)[:, :: -1 if mirror else 1]

    assert np.array_equal(
        Orientation.of_camera(CameraSettings(rotation=rotation, mirror=mirror)).upright(RAMPS), turned
    )


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "ts", "h264", "mov"])
def test_a_whole_video_is_read_to_its_end_though_its_sound_goes_on(ending, tmp_path):
    tracks = "-f", "lavfi", "-i", "testsrc=d=2:s=64x48:r=10", "-f", "lavfi", "-i", "sine=d=6", "-c:v", "libx264"
    subprocess.run(["ffmpeg", "-v", "error", *tracks, path := tmp_path / f"a.{ending}"], check=True)

    times_s = [frame.monotonic_s for frame in VideoFile(path).frames()]

    assert np.diff(times_s[1:]) == pytest.approx([0.1] * 18)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi"])
def test_a_cut_off_video_is_reported(ending, tmp_path):
    tracks = (
        "-f",
        "lavfi",
        "-i",
        "testsrc=d=9:s=160x120:r=10",
        "-f",
        "lavfi",
        "-i",
        "sine=d=9",
        "-movflags",
        "faststart",
    )
    subprocess.run(["ffmpeg", "-v", "error", *tracks, path := tmp_path / f"a.{ending}"], check=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    with pytest.raises(SourceError, match="cut off after"):
        list(VideoFile(path).frames())


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    film = "-f", "lavfi", "-i", "testsrc=d=1:s=64x48:r=5", "-metadata", b"title=caf\xe9"
    subprocess.run(["ffmpeg", "-v", "error", *film, tmp_path / "a.avi"], check=True)

    assert len(list(VideoFile(tmp_path / "a.avi").frames())) == 5
