"""Flags that stand for settings, so that each means the same under every command."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from edgeface.core.settings import load_settings
from edgeface.gallery.state import Gallery

PATH = click.Path(path_type=Path, readable=False)  # A missing file is a refusal (1), not a wrong call (2).
SOURCE = click.Path(readable=False)  # Stays text, but the shell completes file names.
Command = Callable[..., Any]

_FLAGS: dict[str, dict[str, Any]] = {
    "home": {"type": PATH, "help": "The state folder."},
    "models": {"type": PATH, "help": "The models folder."},
    "profile": {
        "type": click.Choice(["hybrid", "texture"]),
        "help": "What faces are told apart by.  [default: hybrid]",
    },
    "embedder": {"type": PATH, "help": "Your own ONNX or TFLite embedder."},
    "false_name_rate": {
        "type": float,
        "metavar": "SHARE",
        "help": "The share of strangers who may get a name.  [default: 0.001]",
    },
    "device": {
        "metavar": "NAME",
        "help": "This device's name in events and topics.  [default: the host name]",
    },
    "broker": {"metavar": "URL", "help": "An MQTT broker, such as mqtt://127.0.0.1:1883."},
}
SOURCE_HELP = "picam, usb, /dev/videoN, rtsp://HOST/PATH, a camera's name in config.toml, or a video."
RECOGNITION = ("models", "profile", "embedder", "false_name_rate")


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command --home and the named flags, and pass it the merged Settings as its first argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            return command(load_settings(**{name: arguments.pop(name) for name in ("home", *names)}), **arguments)

        for name in (*reversed(names), "home"):
            click.option("--" + name.replace("_", "-"), **_FLAGS[name])(run)
        return run

    return decorate


def with_gallery(*names: str) -> Callable[[Command], Command]:
    """Like `with_settings`, but pass the open Gallery."""

    def decorate(command: Command) -> Command:
        @with_settings(*names)
        @functools.wraps(command)
        def run(settings: Any, **arguments: Any) -> Any:
            with Gallery(settings, actor="command line") as gallery:
                return command(gallery, **arguments)

        return run

    return decorate
