import sys
from pathlib import Path

import click

from edgeface.cli.options import PATH, RECOGNITION, with_gallery
from edgeface.cli.output import json_option, progress, show
from edgeface.core.errors import GalleryError
from edgeface.gallery.state import Gallery


@click.command()
@click.argument("name", required=False)
@click.argument("files", nargs=-1, type=PATH)
@click.option("--folder", type=PATH, help="A folder with one folder of photos per person, in place of NAME and FILES.")
@click.option("--force", is_flag=True, help="Also take a photo that matches someone else, or not this person.")
@json_option
@with_gallery(*RECOGNITION)
def enroll(
    gallery: Gallery,
    name: str | None,
    files: tuple[Path, ...],
    folder: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Add a person, or more photos of one, from photos or videos.

    \b
    Examples:
      edgeface enroll "Ada Lovelace" ada1.jpg ada2.heic clip.mp4
      edgeface enroll --folder ~/faces
    """
    if bool(folder) == (name is not None) or (name is not None and not files):
        raise click.UsageError("Give either NAME and at least one file, or --folder.")
    from edgeface.cameras.photos import find_photos
    from edgeface.gallery import enrolling, folders

    if folder:
        batches = folders.people_in(folder)
        outcomes = enrolling.enroll_many(gallery, progress(batches.items(), "people"), force)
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
