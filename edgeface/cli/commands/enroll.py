from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgeface.cli.options import PATH, RECOGNITION, SOURCE, SOURCE_HELP, with_gallery
from edgeface.cli.output import json_option, progress, show
from edgeface.core.errors import GalleryError
from edgeface.gallery.state import Gallery

if TYPE_CHECKING:
    from edgeface.core.types import Frame
    from edgeface.gallery.enrolling import Source

_FILMING_STEP_S = 0.19


@click.command()
@click.argument("name", required=False)
@click.argument("files", nargs=-1, type=PATH)
@click.option("--folder", type=PATH, help="A folder with one folder of photos per person, in place of NAME and FILES.")
@click.option("--source", type=SOURCE, help=f"Film the person, in place of FILES: {SOURCE_HELP}")
@click.option("--seconds", type=click.FloatRange(1, 20), default=8, show_default=True, help="How long to film.")
@click.option("--force", is_flag=True, help="Also take a photo that matches someone else, or not this person.")
@json_option
@with_gallery(*RECOGNITION)
def enroll(
    gallery: Gallery,
    name: str | None,
    files: tuple[Path, ...],
    folder: Path | None,
    source: str | None,
    seconds: float,
    force: bool,
    as_json: bool,
) -> None:
    """Add a person, or more photos of one, from photos, videos or a camera.

    \b
    Examples:
      edgeface enroll "Ada Lovelace" ada1.jpg ada2.heic clip.mp4
      edgeface enroll "Ada Lovelace" --source picam
      edgeface enroll --folder ~/faces
    """
    if bool(folder) == (name is not None) or sum(map(bool, (files, folder, source))) != 1:
        raise click.UsageError("Give NAME and at least one file, or NAME and --source, or --folder.")
    if name and Path(name).suffix and os.path.isfile(name):  # noqa: PTH113 (Path's can raise.)
        raise click.UsageError(f"{name} is a file. Give the person's NAME first, and then the files.")
    from edgeface.cameras.photos import find_photos
    from edgeface.gallery import enrolling, folders

    outcomes: Iterator[enrolling.Outcome]
    if folder:
        batches = folders.people_in(folder)
        reason = "it is in no person's folder; move it into one"
        loose = [enrolling.Outcome(str(file), "", False, reason) for file in folders.loose_in(folder)]
        outcomes = chain(enrolling.enroll_many(gallery, progress(batches.items(), "people"), force), loose)
    elif source:
        outcomes = iter(enrolling.enroll(gallery, name or "", [_filmed(gallery, source, seconds)], force))
    elif photos := list(find_photos(files)):
        outcomes = iter(enrolling.enroll(gallery, name or "", photos, force))
    else:
        raise GalleryError(f"{files[0]} holds no photos. Check the path.")
    failed = False
    for outcome in outcomes:
        failed |= outcome.failed
        verdict = f"enrolled as {outcome.name}" if outcome.enrolled else outcome.reason
        show(as_json, outcome._asdict(), f"{outcome.file}: {'refused: ' * outcome.failed}{verdict}")
    sys.exit(int(failed))


def _filmed(gallery: Gallery, source: str, seconds: float) -> Source:
    from edgeface.cameras.sources import open_sources
    from edgeface.cameras.video import VideoFile, every
    from edgeface.gallery.enrolling import Filmed

    opened = open_sources(gallery.settings, [source])
    if isinstance(opened, VideoFile):
        return Filmed(str(opened.path), opened.frames(every(max(_FILMING_STEP_S, opened.length_s / 120))))

    def frames() -> Iterator[Frame]:
        for count, frame in enumerate(opened[0].frames(every(_FILMING_STEP_S), seconds)):
            if not count:
                click.echo(
                    f"Filming for {seconds:g} s. Look at the camera, alone, and turn your head a little.", err=True
                )
            yield frame

    return Filmed(opened[0].label, frames())
