"""Naming strangers, and correcting a wrong name."""

from pathlib import Path

import click

from edgeface.cli.options import PATH, RECOGNITION, with_gallery, with_settings
from edgeface.cli.output import counted, json_option, local_time, save_crops, show
from edgeface.cli.stopping import finish_first
from edgeface.core.settings import Settings
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store import visits


@click.group(invoke_without_command=True)
@click.option("--save", type=PATH, help="Write each stranger's face to this folder as ID.jpg, to look at.")
@json_option
@with_settings()
def inbox(settings: Settings, save: Path | None, as_json: bool) -> None:
    """List the strangers of the last 7 days, and name or dismiss them.

    \b
    Example:
      edgeface inbox --save strangers
      edgeface inbox name 3f2a9c1b7d4e8a60 "Ada Lovelace"
    """
    context = click.get_current_context()
    if context.invoked_subcommand:  # Flags may also come before it.
        context.default_map = {context.invoked_subcommand: {"home": settings.home, "as_json": as_json}}
        return
    from edgeface.gallery.inbox import strangers

    gallery = context.with_resource(Gallery(settings))
    for stranger in (found := strangers(gallery)):
        times = {"first_seen": iso_time(stranger.first_seen), "last_seen": iso_time(stranger.last_seen)}
        text = f"{stranger.id}  {counted(len(stranger.visits), 'visit')}, last {local_time(stranger.last_seen)}"
        show(as_json, stranger._asdict() | times, text)
        if save and (face := visits.face_of(gallery.db, stranger.visits[0])):
            save_crops(save, {stranger.id: face.crop})
    if not found:
        click.echo("The inbox is empty.", err=True)


@inbox.command()
@click.argument("stranger_id")
@click.argument("name")
@click.option("--force", is_flag=True, help="Also if the face matches someone else, or not this person.")
@json_option
@with_gallery(*RECOGNITION)
def name(gallery: Gallery, stranger_id: str, name: str, force: bool, as_json: bool) -> None:
    """Enrol a stranger, as a new person or a known one."""
    from edgeface.gallery.inbox import name_stranger

    finish_first()
    count = name_stranger(gallery, stranger_id, name, force)
    person = gallery.person(name)
    show(
        as_json,
        person._asdict() | {"visits": count},
        f"Enrolled as {person.name}, with {counted(count, 'visit')}",
    )


@inbox.command()
@click.argument("stranger_id")
@json_option
@with_gallery()
def dismiss(gallery: Gallery, stranger_id: str, as_json: bool) -> None:
    """Drop a stranger's faces from the inbox."""
    from edgeface.gallery import inbox as strangers

    finish_first()
    strangers.dismiss(gallery, stranger_id)
    show(as_json, {"dismissed": stranger_id}, f"Dismissed {stranger_id}")


@click.command("not-me")
@click.argument("visit_id")
@json_option
@with_gallery(*RECOGNITION)
def not_me(gallery: Gallery, visit_id: str, as_json: bool) -> None:
    """Say that a visit got the wrong name, so that this face no longer gets it.

    \b
    Example:
      edgeface visits --name "Ada Lovelace" --since 1h
      edgeface not-me 3f2a9c1b7d4e8a60
    """
    from edgeface.gallery import corrections

    finish_first()
    person, closest = corrections.not_me(gallery, visit_id.encode(errors="replace").decode())
    text = (
        f"That face now counts against {person.name}. It was closest to their photo {closest.photo}; "
        "if that photo is wrong or poor, drop it with `edgeface remove-photo`."
    )
    show(as_json, {"name": person.name, "person_id": person.id, "closest_photo": closest.photo}, text)
