"""Settings come from flags, then EDGEFACE_* variables, then config.toml in the state folder."""

import os
import re
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import platformdirs
from msgspec import Meta, field

from edgeface.core.errors import SettingsError

Profile = Literal["hybrid", "texture"]
# It goes into topics and paths.
AsciiId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]


def _host_as_id() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0])[:64] or "edgeface"


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    home: Path = field(default_factory=lambda: platformdirs.user_data_path("edgeface"))
    models: Path = field(default_factory=lambda: platformdirs.user_cache_path("edgeface") / "models")
    download_models: bool = True
    profile: Profile = "hybrid"
    embedder: Path | None = None
    false_name_rate: Annotated[float, Meta(ge=1e-6, le=0.2)] = 0.001
    device: AsciiId = field(default_factory=_host_as_id)
    broker: str | None = None
    keep_strangers: bool = True
    visit_days: Annotated[float, Meta(ge=0, le=3650)] = 30
    sighting_days: Annotated[float, Meta(gt=0, le=3650)] = 30
    sync_pictures: bool = False


def load_settings(**flags: Any) -> Settings:
    """Merge the three sources. A flag of None was not given."""
    given = {
        name: (value, variable)
        for name in Settings.__struct_fields__
        if (value := os.environ.get(variable := f"EDGEFACE_{name.upper()}"))
    }
    given |= {name: (value, "--" + name.replace("_", "-")) for name, value in flags.items() if value is not None}
    config = _convert({name: given[name] for name in given.keys() & {"home"}}).home / "config.toml"
    stored = {name: (value, f"`{name}` in {config}") for name, value in _read(config).items()}
    return _convert(stored | given)


def settings_from(plain: dict[str, Any]) -> Settings:
    return msgspec.convert(plain, Settings, strict=False, dec_hook=lambda _, text: Path(text).expanduser())


def _read(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{config} is not valid TOML in UTF-8: {error}. Correct the file.") from None


def _convert(values: dict[str, tuple[Any, str]]) -> Settings:
    """Turn {name: (value, where it came from)} into settings; a fault names where."""
    for name, (value, origin) in values.items():
        try:
            settings_from({name: value})
        except msgspec.ValidationError as error:
            raise SettingsError(f"{origin} cannot be used: {error}. See docs/settings.md.") from None
    return settings_from({name: value for name, (value, _) in values.items()})
