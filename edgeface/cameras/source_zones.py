"""The zones of a camera that `--source` names and config.toml does not. A table there would be another camera's."""

import hashlib
import logging
import os
import re
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from edgeface.cameras.source import DEFAULT_CAMERA
from edgeface.core.config_file import checked_zones, save_zones
from edgeface.core.files import replacing
from edgeface.core.settings import CameraSettings, load_settings
from edgeface.core.types import Polygon

FILE_NAME = "source-zones.json"

log = logging.getLogger(__name__)


class _SavedZones(msgspec.Struct):
    format: Literal[1] = 1
    sources: dict[str, dict[str, list[Polygon]]] = {}  # By a digest, as an address may hold a secret


def is_for(table: CameraSettings, source: str) -> bool:
    """Whether a table of config.toml describes this source."""
    return table.source in ("auto", source) or os.path.abspath(table.source) == os.path.abspath(source)  # noqa: PTH100


def unlisted_camera(home: Path, source: str) -> CameraSettings:
    return replace(msgspec.convert(_load(home).sources.get(_key(source), {}), CameraSettings), source=source)


def save(home: Path, name: str, source: str, watch: tuple[Polygon, ...], ignore: tuple[Polygon, ...]) -> None:
    """Save them in the camera's own table of config.toml, or else beside it."""
    tables = load_settings(home=home).cameras or {DEFAULT_CAMERA: CameraSettings()}
    if name in tables and is_for(tables[name], source):
        save_zones(home, name, watch, ignore)
        return
    (saved := _load(home)).sources[_key(source)] = checked_zones(watch, ignore)
    with replacing(home / FILE_NAME) as scratch:
        scratch.write_bytes(msgspec.json.encode(saved))


def _load(home: Path) -> _SavedZones:
    try:
        saved = msgspec.json.decode((home / FILE_NAME).read_bytes(), type=_SavedZones)
        msgspec.convert(saved.sources, dict[str, CameraSettings])
    except (FileNotFoundError, NotADirectoryError):
        return _SavedZones()
    except (OSError, ValueError, RecursionError):
        log.warning("%s cannot be read, so its zones are not used. Draw them again.", home / FILE_NAME)
        return _SavedZones()
    return saved


def _key(source: str) -> str:
    return hashlib.sha256(os.fsencode(re.sub(r"//[^/]*@", "//", source.strip()))).hexdigest()[:16]
