"""Photos as people save them, turned into upright 8-bit BGR."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from edgeface.core.errors import PhotoError

MAX_PIXELS = 250_000_000  # Phones reach 200 million.
MAX_BYTES = 400 * 2**20  # An uncompressed 16-bit TIFF of 60 million pixels
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "PPM", "HEIF", "AVIF")
_ENDINGS = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".pgm", ".heic", ".heif", ".avif"}
# What systems and photo managers leave beside pictures. Photos go by content: some have no ending.
_LITTER_ENDINGS = {".db", ".ini", ".xmp", ".aae", ".json", ".txt", ".csv", ".md", ".pkl", ".clf", ".html"}
_LITTER_FOLDERS = {"@eaDir", "__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information"}

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked here instead, with a message that says what to do.
warnings.filterwarnings("ignore", module=r"PIL\.")  # Odd metadata is nothing a user can act on.


@dataclass(frozen=True, eq=False)
class Photo:
    bgr: np.ndarray  # (H, W, 3) uint8, upright
    scale: float = 1.0  # Source pixels per pixel of `bgr`


def read_source(source: Path | bytes) -> bytes:
    """Return a photo's bytes, or raise PhotoError."""
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_BYTES:
            raise PhotoError(f"the file is over the limit of {MAX_BYTES >> 20} MB; save a smaller copy")
        if isinstance(source, bytes):
            return source
        with source.open("rb") as file:
            return file.read() if source.is_file() else file.read(MAX_BYTES)  # A pipe has no size to check.
    except FileNotFoundError:
        raise PhotoError("no such file; check the path") from None
    except OSError as error:
        raise PhotoError(f"{error.strerror}; give a file that this user can read") from None


def read_photo(source: Path | bytes, enough_side: int | None = None) -> Photo:
    """Decode a file or its bytes, or raise PhotoError.

    With `enough_side`, a large photo is shrunk by a whole factor, its longer side staying at least that.
    """
    try:
        with Image.open(io.BytesIO(read_source(source)), formats=FORMATS) as image:
            return _decode(image, enough_side)
    except UnidentifiedImageError:
        raise PhotoError("not a picture; use JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF, BMP or PGM") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise PhotoError(f"the picture is damaged ({' '.join(str(error).split())}); copy it again") from None


def _decode(image: Image.Image, enough_side: int | None) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise PhotoError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels; save a smaller copy")
    if enough_side and (factor := max(width, height) // enough_side) > 1:
        image.draft(None, (max(width // factor, 1), max(height // factor, 1)))  # JPEG decodes straight to this
    ImageOps.exif_transpose(image, in_place=True)
    image = _to_rgb(image)
    if enough_side and (factor := max(image.size) // enough_side) > 1:
        image = image.reduce(factor)
    return Photo(cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR), max(width, height) / max(image.size))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # What lies under a transparent pixel was never meant to be seen.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def is_still(path: Path) -> bool:
    """By its ending alone. A GIF may move."""
    return path.suffix.lower() in _ENDINGS


def is_litter(path: Path) -> bool:
    return path.name.startswith(".") or path.name in _LITTER_FOLDERS or path.suffix.lower() in _LITTER_ENDINGS


def find_photos(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each path that is no folder as it is, and each folder's files in order, without the litter."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, subfolders, names in os.walk(path, onerror=_raise):
            subfolders[:] = sorted(name for name in subfolders if not is_litter(Path(name)))
            files = (Path(folder, name) for name in sorted(names))
            yield from (file for file in files if not is_litter(file) and file.is_file())


def _raise(error: OSError) -> None:
    """A folder that cannot be read must not pass for an empty one."""
    raise error


def photos_by_person(folder: Path) -> dict[str, list[Path]]:
    """Read a folder that holds one folder of photos per person."""
    people = sorted(path for path in folder.iterdir() if path.is_dir() and not is_litter(path))
    return {person.name: list(find_photos([person])) for person in people}
