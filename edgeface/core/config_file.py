"""Writing config.toml: the commented example, and changes that keep the user's own comments."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from edgeface.core.errors import SettingsError
from edgeface.core.files import replacing
from edgeface.core.settings import CONFIG_NAME, CameraSettings, config_text
from edgeface.core.types import Polygon

EXAMPLE = Path(__file__).with_name(CONFIG_NAME)


def write_example(home: Path) -> bool:
    """Return False, and change nothing, if there is a config.toml already."""
    if (config := home / CONFIG_NAME).exists():
        return False
    home.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(config) as scratch:
        scratch.write_bytes(EXAMPLE.read_bytes())
    return True


def save_zones(home: Path, camera: str, watch: Sequence[Polygon], ignore: Sequence[Polygon]) -> None:
    import tomlkit

    zones = msgspec.json.decode(msgspec.json.encode({"watch": watch, "ignore": ignore}))
    try:
        msgspec.convert(zones, CameraSettings)
    except msgspec.ValidationError as error:
        raise SettingsError(f"The zones cannot be used: {error}. Give each 3 to 100 corners from 0 to 1.") from None
    config = home / CONFIG_NAME
    try:
        document = tomlkit.parse(config_text(config))
        document.setdefault("cameras", tomlkit.table(is_super_table=True)).setdefault(camera, {}).update(zones)
    except (ValueError, AttributeError):
        raise SettingsError(f"{config} has a mistake, so no zones were saved. Run `edgeface config`.") from None
    with replacing(config) as scratch:
        scratch.write_text(tomlkit.dumps(document), "utf-8")
