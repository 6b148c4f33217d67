"""The daemon, and its demonstration."""

from __future__ import annotations

import signal
import tempfile
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from edgeface.cli.options import PATH, RECOGNITION, with_gallery, with_settings
from edgeface.cli.output import json_option, show
from edgeface.cli.services import extra_listeners
from edgeface.core.errors import EdgefaceError, ModelError
from edgeface.core.settings import Settings
from edgeface.core.types import Event
from edgeface.gallery.state import Gallery

if TYPE_CHECKING:
    from edgeface.agent.daemon import Daemon
    from edgeface.agent.listener import Listener


@click.command()
@click.option("--source", required=True, help="A video file.")
@click.option("--annotate", type=PATH, help="Save the video with boxes and names here (.mp4 or .avi).")
@json_option
@with_gallery(*RECOGNITION, "device", "broker")
def run(gallery: Gallery, source: str, annotate: Path | None, as_json: bool) -> None:
    """Watch, name, and publish events.

    \b
    Example:
      edgeface run --source door.mp4 --broker mqtt://127.0.0.1:1883
    """
    from edgeface.agent.daemon import Daemon
    from edgeface.agent.recorder import Recorder
    from edgeface.cameras.video import VideoFile
    from edgeface.mqtt.address import Broker

    settings = gallery.settings
    broker = Broker.parse(settings.broker) if settings.broker else None
    video = VideoFile(Path(source))
    listeners: list[Listener] = [Recorder(settings), *extra_listeners(gallery)]
    if broker:
        from edgeface.agent.publisher import Publisher

        listeners.insert(0, Publisher(settings, broker, from_file=True))
    if annotate:
        from edgeface.agent.annotation import AnnotatedVideo

        if annotate.resolve() == video.path.resolve():
            raise EdgefaceError(f"--annotate would overwrite {annotate}. Give another name.")
        listeners.append(AnnotatedVideo(annotate, video.fps))
    _print_events(Daemon(gallery, video, listeners), as_json)


@click.command()
@click.option("--source", help="Your own camera or video, in place of the made-up clip.")
@click.option("--annotate", type=PATH, default="edgeface-demo.jpg", show_default=True, help="Where the picture goes.")
@json_option
@with_settings("models", "profile")
def demo(settings: Settings, source: str | None, annotate: Path, as_json: bool) -> None:
    """See it work, with no camera, broker or photos. Your own gallery is not touched."""
    from edgeface.agent import demo as made_up
    from edgeface.agent.annotation import save_picture
    from edgeface.agent.daemon import Daemon
    from edgeface.cameras.video import VideoFile
    from edgeface.gallery.enrolling import enroll
    from edgeface.models.embedders import load_embedder

    portrait, _ = made_up.portraits()
    with tempfile.TemporaryDirectory() as folder:
        settings = msgspec.structs.replace(settings, home=Path(folder), embedder=None, device="demo")
        try:
            load_embedder(settings)
        except ModelError as error:
            click.echo(f"{error}\nWithout the embedder, the demo shows the texture profile.", err=True)
            settings = msgspec.structs.replace(settings, profile="texture")
        with Gallery(settings) as gallery:
            enroll(gallery, made_up.ENROLLED_NAME, [portrait])
            click.echo(f"Enrolled {made_up.ENROLLED_NAME} from one public-domain portrait.", err=True)
            if not source:
                made_up.make_clip(Path(source := f"{folder}/clip.avi"))
                click.echo("The clip is made up: that portrait and one of someone else slide in.", err=True)
            picture = made_up.BestPicture()
            _print_events(Daemon(gallery, VideoFile(Path(source)), [picture]), as_json)
    if picture.bgr is not None:
        save_picture(annotate, picture.bgr)
        click.echo(f"Saved a picture as {annotate}", err=True)


def _print_events(daemon: Daemon, as_json: bool) -> None:
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: daemon.stopping.set())
    for event in daemon.events():
        show(as_json, msgspec.to_builtins(event), _as_text(event))


def _as_text(event: Event) -> str:
    clock = datetime.fromisoformat(event.time).astimezone().strftime("%H:%M:%S")
    detail = event.name or event.reason or ""
    return f"{clock}  {event.camera}  frame {event.frame:<5} {event.event_type:10} {detail}".rstrip()
