"""`edgeface describe`."""

import sys
from pathlib import Path

import click

from edgeface.cli.options import PATH, photos_in
from edgeface.cli.output import json_option, progress, show
from edgeface.core.errors import PhotoError, needs_extra
from edgeface.descriptors import registry


@click.command()
@click.option(
    "--descriptor",
    required=True,
    type=click.Choice(list(registry.MODULES)),
    metavar="NAME",
    help=f"One of {', '.join(registry.MODULES)}.",
)
@click.argument("paths", metavar="FILE_OR_DIR...", nargs=-1, required=True, type=PATH)
@json_option
def describe(descriptor: str, paths: tuple[Path, ...], as_json: bool) -> None:
    """Print a descriptor of each whole image, with no face detection.

    \b
    Example:
      edgeface describe --descriptor flbp face.png --json
    """
    from edgeface.search.pictures import read_picture

    with needs_extra("search" if descriptor in registry.LIRE else "lab"):
        method = registry.load(descriptor)
    failed = False
    for file in progress(photos_in(paths), "photos"):
        try:
            vector = method.describe(read_picture(file)).tolist()
        except PhotoError as error:
            failed = True
            show(as_json, {"file": str(file), "error": str(error)}, f"{file}: {error}")
        else:
            text = "" if as_json else f"{file}: {' '.join(f'{value:g}' for value in vector)}"
            show(as_json, {"file": str(file), "vector": vector}, text)
    sys.exit(int(failed))
