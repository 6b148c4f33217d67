"""edgeface beside OpenCV's YuNet and SFace, on the same clips and photos in one run: `make benchmark`."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import click
import numpy as np

from edgeface.cameras.video import VideoFile, every
from edgeface.core.settings import load_settings
from edgeface.core.types import Frame
from edgeface.gallery.state import Gallery
from edgeface.recognition.calibrating import TEST, part_of
from edgeface.recognition.watcher import Watcher
from tools.benchmarks.peer_opencv import Peer, name_for
from tools.benchmarks.processes import edgeface
from tools.footage import WEBCAM_OWNERS, Walkers, walker_stills, webcam_stills

CLIPS = {"door-crowd.mp4": "door", "webcam/person04-day3.mp4": "webcam", "door-empty.mp4": "door"}
_STEP_S = 0.099  # Ten frames a second, for both sides
_LEAST_S = 60  # A short clip of the empty door is repeated, so that the first look at it does not dominate.

PeerGallery = dict[str, np.ndarray]


def cpu_s(work: Callable[[Frame], object], frames: Iterable[Frame]) -> float:
    started_s = time.process_time()
    for frame in frames:
        work(frame)
    return time.process_time() - started_s


def peer_gallery(peer: Peer, stills: Mapping[str, list[Path]]) -> PeerGallery:
    found = {name: [one for one in map(peer.subject, photos) if one is not None] for name, photos in stills.items()}
    return {name: np.array(vectors) for name, vectors in found.items() if vectors}


def decoded(video: VideoFile, start_s: float) -> tuple[list[Frame], float]:
    """Return ten frames a second as BGR, and the CPU that took."""
    frames, due = list[Frame](), every(_STEP_S)
    wanted = video.frames(lambda time_s: time_s >= start_s - 1e-3 and due(time_s))
    return frames, cpu_s(lambda one: frames.append(Frame(one.bgr, one.index, one.monotonic_s, 0)), wanted)


def on_clip(clip: Path, home: Path, peer: Peer, gallery: PeerGallery, repeats: int) -> None:
    """Both sides get the same BGR arrays. Each run starts a frame later, as our work depends on which frames we see."""
    video, times = VideoFile(clip), dict[str, list[float]]()
    loops = round(_LEAST_S / video.length_s) if "empty" in clip.name else 1
    for run in range(repeats):
        frames, decoding = decoded(VideoFile(clip), run / video.fps)
        looped = [
            Frame(one.bgr, one.index, one.monotonic_s + n * video.length_s, 0) for n in range(loops) for one in frames
        ]
        spent_s = cpu_s(lambda one: [name_for(vector, gallery) for _, vector in peer.faces(one.bgr)], frames)
        times.setdefault("YuNet and SFace", []).append(spent_s)
        for profile, liveness in (("hybrid", True), ("hybrid", False), ("texture", True)):
            with Gallery(load_settings(home=home, profile=profile)) as ours:
                watcher = Watcher(ours.engine, ours.matcher(), "bench", "door", liveness)
                label = profile + ", liveness off" * (not liveness)
                times.setdefault(label, []).append(cpu_s(watcher.process, looped) / loops)
    print(f"\n{clip.name}: ms of CPU a second of footage; decoding takes {1000 * decoding / video.length_s:.1f} more")
    theirs = statistics.fmean(times["YuNet and SFace"])
    for label, spent_s in ((label, statistics.fmean(own)) for label, own in times.items()):
        ratios = f"{theirs / spent_s:.1f} times less; with decoding {(theirs + decoding) / (spent_s + decoding):.1f}"
        print(f"  {label:22}{1000 * spent_s / video.length_s:7.1f}  {ratios}")
    peaks = (edgeface(home, "run", "--source", clip, "--profile", one).peak_mb for one in ("hybrid", "texture"))
    print("  peak resident MB of `run`: hybrid {:.0f}, texture {:.0f}".format(*peaks))


def peer_on_footage(data: Path, peer: Peer, galleries: Mapping[str, PeerGallery]) -> None:
    def names(clip: Path, place: str) -> Iterable[tuple[Frame, np.ndarray, str]]:
        for frame in VideoFile(clip).frames(every(_STEP_S if place == "door" else 0.5)):
            for box, vector in peer.faces(frame.bgr):
                if name := name_for(vector, galleries[place]):
                    yield frame, box, name

    walkers, video = Walkers(data), data / "video"
    pairs = {
        (name, walkers.at(frame.index, (x, y, x + width, y + height)))
        for frame, (x, y, width, height), name in names(video / "door-crowd.mp4", "door")
    }
    wrong = {true for given, true in pairs if true and given != true}
    print(
        f"\nThe peer names {sum(one == other for one, other in pairs)} of 12 walkers, and misnames {len(wrong)} of 24"
    )
    for kind in ("webcam", "prints"):
        given = {
            clip.stem[:8] + str(n): {one[2] for one in names(clip, "webcam")}
            for n, clip in enumerate((video / kind).iterdir())
        }
        own = [clip[:8] in called for clip, called in given.items() if clip[:8] in WEBCAM_OWNERS]
        others = [bool(called) for clip, called in given.items() if clip[:8] not in WEBCAM_OWNERS]
        print(f"  {kind}: names {sum(own)} of {len(own)} owners' clips, and {sum(others)} of {len(others)} strangers'")


def on_photos(lfw: Path, work: Path, peer: Peer) -> None:
    """The first 100 people of the test part with four photos are enrolled from three. All else is a probe."""
    people = {one.name: sorted(one.iterdir()) for one in sorted(lfw.iterdir()) if part_of(one.name) == TEST}
    stills = {name: photos[:3] for name, photos in people.items() if len(photos) > 3}
    stills = dict(list(stills.items())[:100])
    for name, photos in stills.items():
        (work / "faces" / name).mkdir(parents=True)
        for photo in photos:
            shutil.copy(photo, work / "faces" / name)
    print(f"\nEnrolling 100 people: {edgeface(work / 'lfw', 'enroll', '--folder', work / 'faces').wall_s:.1f} s")
    probes = [photo for name, photos in people.items() for photo in photos[3 * (name in stills) :]]
    ours, gallery, started_s = (
        edgeface(work / "lfw", "identify", *probes),
        peer_gallery(peer, stills),
        time.process_time(),
    )
    theirs = [{name_for(vector, gallery)} if (vector := peer.subject(one)) is not None else set() for one in probes]
    sides = {"YuNet and SFace": (time.process_time() - started_s, theirs)}
    sides["hybrid"] = (
        ours.cpu_s,
        [{face["name"] for face in one.get("faces", ()) if _central(face["box"])} for one in ours.records],
    )
    for label, (spent_s, given) in sides.items():
        pairs = [(one.parent.name, names) for one, names in zip(probes, given, strict=True)]
        named = statistics.fmean(person in names for person, names in pairs if person in stills)
        wrong = statistics.fmean(any(names) for person, names in pairs if person not in stills)
        print(
            f"  {label:16} {1000 * spent_s / len(probes):5.1f} ms a photo; {named:.1%} named, {wrong:.2%} of strangers"
        )


def _central(box: list[int]) -> bool:
    return box[0] < 125 < box[2] and box[1] < 125 < box[3]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", default=3, help="How many runs each figure is the mean of.")
@click.option("--only", type=click.Choice(["clips", "footage", "photos"]))
def main(data: Path, repeats: int, only: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, peer = Path(folder), Peer(load_settings().models)
        stills = {
            "door": walker_stills(data, 1),
            "webcam": {one: webcam_stills(data, one, work) for one in WEBCAM_OWNERS},
        }
        galleries = {place: peer_gallery(peer, own) for place, own in stills.items()}
        if only in (None, "clips"):
            for place, own in stills.items():
                for name, photos in own.items():
                    edgeface(work / place, "enroll", name, *photos)
            for clip, place in CLIPS.items():
                on_clip(data / "video" / clip, work / place, peer, galleries[place], repeats)
        if only in (None, "footage"):
            peer_on_footage(data, peer, galleries)
        if only in (None, "photos"):
            on_photos(data / "lfw", work, peer)


if __name__ == "__main__":
    main()
