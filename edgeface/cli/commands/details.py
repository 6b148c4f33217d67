"""What is said of one person, and handing it to them."""

import sys
from pathlib import Path

import click

from edgeface.cli.options import PATH, RECOGNITION, with_gallery
from edgeface.cli.output import counted, json_option, local_time, show
from edgeface.cli.stopping import finish_first
from edgeface.cli.times import moment
from edgeface.core import times
from edgeface.core.names import split_list
from edgeface.core.types import iso_time
from edgeface.gallery import details, limits
from edgeface.gallery.state import Gallery
from edgeface.store import people

_clear_option = click.option("--clear", is_flag=True, help="Remove it.")


def _refuse_both(given: object, clear: bool) -> None:
    if given and clear:
        raise click.UsageError("Give a value or --clear, not both.")


@click.command("external-id")
@click.argument("name")
@click.argument("external_id", metavar="[ID]", required=False)
@_clear_option
@json_option
@with_gallery()
def set_external_id(gallery: Gallery, name: str, external_id: str | None, clear: bool, as_json: bool) -> None:
    """Set or show the id that a person has in another system. Every event of theirs carries it.

    \b
    Example:
      edgeface external-id "Ada Lovelace" 0042
    """
    _refuse_both(external_id, clear)
    person = gallery.person(name)
    if external_id or clear:
        person = details.set_external_id(gallery, person, external_id)
    show(as_json, person._asdict(), f"{person.name}: {person.external_id or 'no external id'}")


@click.command()
@click.argument("name")
@click.argument("day", metavar="[DATE]", required=False)
@_clear_option
@json_option
@with_gallery()
def consent(gallery: Gallery, name: str, day: str | None, clear: bool, as_json: bool) -> None:
    """Note or show the day on which a person agreed to be recognised.

    It is only a record. For someone who withdraws, use `forget`, or the label `ignore`.

    \b
    Example:
      edgeface consent "Ada Lovelace" today
    """
    _refuse_both(day, clear)
    person = gallery.person(name)
    if day or clear:
        details.set_consent(gallery, person, times.day(day) if day else None)
    given = details.of(gallery, person).consent
    text = f"{person.name}: {f'consent given on {given}' if given else 'no consent on record'}"
    show(as_json, person._asdict() | {"consent": given}, text)


@click.command()
@click.argument("name")
@click.argument("files", nargs=-1, type=PATH)
@click.option("--group", "groups", multiple=True, help="Only at this group's doors, in a fleet. May be repeated.")
@click.option("--every-door", is_flag=True, help="Lift the limit to groups, and keep the end.")
@click.option("--until", metavar="WHEN", help=f"{times.FORMS}, or none. 8h is from now, and a day is included.")
@json_option
@with_gallery(*RECOGNITION)
def limit(
    gallery: Gallery,
    name: str,
    files: tuple[Path, ...],
    groups: tuple[str, ...],
    every_door: bool,
    until: str | None,
    as_json: bool,
) -> None:
    """Set until when a person is named, and in a fleet where. With no option, it is everywhere and for ever.

    If you give only --until, their groups stay as they are. If you give only --group, their end does.

    With FILES they are enrolled in the same step, so that no other door ever receives their photos.

    \b
    Examples:
      edgeface limit "Ada Lovelace" --until 8h
      edgeface limit "Ada Lovelace" ada.jpg --group lab --until 2027-01-31
    """
    if groups and every_door:
        raise click.UsageError("Give --group or --every-door, not both.")
    if until is not None and until.casefold() != limits.NO_END:
        moment("--until", until)  # A slip need not wait for the photos.
    failed = False
    if files:
        gallery.matcher()  # The models load before the write lock is taken.
    finish_first()
    with gallery.db.transaction():
        is_new = not people.by_name(gallery.db, name)
        if files:
            from edgeface.gallery.enrolling import enroll

            for outcome in enroll(gallery, name, files):
                if outcome.failed:
                    failed = True
                    click.echo(f"{outcome.file}: refused: {outcome.reason}", err=True)
        person = gallery.person(name)
        listed = [one for text in groups for one in split_list(text) or [text]]
        limits.amend(gallery, person, listed if listed or every_door else None, until, is_new)
    groups, end_unix_s = (said := details.of(gallery, person)).groups, said.until
    doors = limits.doors_naming(gallery, groups)
    ending = f"until {local_time(end_unix_s)}" if end_unix_s else "for ever"
    record = person._asdict() | {"groups": groups, "until": end_unix_s and iso_time(end_unix_s), "doors": doors}
    show(as_json, record, f"{person.name} is named {_where(gallery, groups, doors)} {ending}")
    sys.exit(int(failed))


def _where(gallery: Gallery, groups: tuple[str, ...], doors: list[str] | None) -> str:
    if not groups:
        return "at every door" if gallery.hook.sets_groups() else "at this door"
    return f"at the doors of {' and '.join(groups)}" + ("" if doors is None else f" ({', '.join(doors) or 'none yet'})")


@click.command("own-data")
@click.argument("name")
@click.argument("file", type=PATH)
@json_option
@with_gallery()
def own_data(gallery: Gallery, name: str, file: Path, as_json: bool) -> None:
    """Write all that is held about a person, photos included, to one zip archive to give them.

    \b
    Example:
      edgeface own-data "Ada Lovelace" ada.zip
    """
    from edgeface.gallery.own_data import save

    counts = save(gallery, gallery.person(name), file)
    held = ", ".join(counted(count, kind.removesuffix("s")) for kind, count in counts.items())
    show(as_json, {"file": str(file), **counts}, f"Wrote {held} to {file}")
