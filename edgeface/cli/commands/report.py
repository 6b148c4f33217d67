"""Who came when, and who is in now."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click
import msgspec

from edgeface.cli.options import with_gallery
from edgeface.cli.output import counted, json_option, local_time, print_csv, show
from edgeface.cli.times import moment, since_option, until_option
from edgeface.core.csv_text import id_cell
from edgeface.core.errors import EdgefaceError
from edgeface.core.settings import AsciiId
from edgeface.core.types import Person, iso_time
from edgeface.gallery.state import Gallery
from edgeface.store import history, reports
from edgeface.store.reports import Attendance, Inside


@click.command()
@since_option
@until_option
@click.option("--name", help="Only this person.")
@click.option("--device", help="Only this door.")
@click.option("--in-now", is_flag=True, help="List who came by a way in, and has not left by a way out.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")
@json_option
@with_gallery()
def report(
    gallery: Gallery,
    since: str | None,
    until: str | None,
    name: str | None,
    device: str | None,
    in_now: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    """List each person's first and last sighting by local day: at this door, or on the indexer at all of them.

    \b
    Examples:
      edgeface report --since today
      edgeface report --since 2027-01-01 --until 2027-01-31 --csv > january.csv
      edgeface report --in-now
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    if in_now and (until or name or device):
        raise click.UsageError("--in-now takes only --since, which is 24h without it.")
    since_unix_s = moment("--since", since)
    if in_now:
        inside = reports.in_now(gallery.db, since_unix_s or time.time() - reports.IN_NOW_S)
        _show_inside(inside, as_csv, as_json)
    else:
        until_unix_s = moment("--until", until, day_end=True)
        if since_unix_s and until_unix_s and until_unix_s < since_unix_s:
            raise click.UsageError("--until lies before --since. Swap them, or give each its day.")
        span, device = (since_unix_s, until_unix_s), reports.device_called(gallery.db, device) if device else None
        days = reports.attendance(gallery.db, *span, device, _is_called(gallery, name) if name else None)
        _show_days(days, as_csv, as_json)
    click.echo(reports.CAVEAT, err=True)


def _is_called(gallery: Gallery, name: str) -> Callable[[Person], bool]:
    """On the indexer, it may also be someone whom only one door has enrolled."""
    person_ids = history.ids_of(gallery.db, name) or [gallery.person(name).id]  # The last refuses, with a hint.
    return lambda person: person.id in person_ids


def _show_days(days: Iterator[list[Attendance]], as_csv: bool, as_json: bool) -> None:
    """A day at a time, as a month of an office is tens of thousands of lines."""
    if as_csv:
        print_csv(Attendance._fields, (reports.as_cells(row) for rows in days for row in rows))
        return
    rows = None
    for rows in days:
        if as_json:
            sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(map(_as_record, rows)))
        else:
            show(False, {}, "\n".join([rows[0].day, *map(_as_text, rows)]))
    if not rows:
        click.echo("Nobody was named in that time.", err=True)


def _as_record(row: Attendance) -> dict[str, Any]:
    name, external_id, day, first, last, visits, person_id = row
    return {
        "name": name,
        "external_id": external_id,
        "day": day,
        "first": iso_time(first),
        "last": iso_time(last),
        "visits": visits,
        "person_id": person_id,
    }


def _as_text(row: Attendance) -> str:
    _, _, _, first, last, *_ = reports.as_cells(row)
    return f"  {first} to {last}  {counted(row.visits, 'visit'):10} {_called(row)}"


def _called(row: Attendance | Inside) -> str:
    return f"{row.name} ({row.external_id})" if row.external_id else row.name


def _show_inside(inside: Iterable[Inside], as_csv: bool, as_json: bool) -> None:
    if as_csv:
        cells = ((one.name, id_cell(one.external_id), local_time(one.since), *one[3:]) for one in inside)
        print_csv(Inside._fields, cells)
        return
    for one in inside:
        text = f"{local_time(one.since)}  {one.device}/{one.camera}  {_called(one)}"
        show(as_json, one._asdict() | {"since": iso_time(one.since)}, text)
    if not inside:
        click.echo("Nobody is known to be in.", err=True)


@click.command()
@click.argument("camera", required=False)
@click.argument("direction", metavar="[in|out|none]", type=click.Choice(["in", "out", "none"]), required=False)
@json_option
@with_gallery()
def way(gallery: Gallery, camera: str | None, direction: reports.Way | None, as_json: bool) -> None:
    """Mark a camera as a way in or out, for `edgeface report --in-now`. Alone, it lists the marks.

    \b
    Examples:
      edgeface way door in               (on a door)
      edgeface way lobby/exit out        (on the indexer: DEVICE/CAMERA)
    """
    if camera:
        if not direction:
            raise click.UsageError("Give the way as well: in, out or none.")
        device, _, name = camera.rpartition("/")
        try:
            msgspec.convert([name, device or name], list[AsciiId])
        except (msgspec.ValidationError, UnicodeError):
            raise EdgefaceError(f"{camera[:70]!r} is not a camera. Names take 1 to 64 of A-Z a-z 0-9 _ -") from None
        seen = reports.cameras(gallery.db)
        reports.mark_way(gallery.db, device, name, None if str(direction) == "none" else direction)
        gallery.record("marked the way of", target=camera)
        if (device, name) not in seen:
            click.echo(f"{camera} has seen nobody lately. Check its name, if it should have.", err=True)
    for one in (marked := reports.ways(gallery.db)):
        show(as_json, one._asdict(), f"{one.way:4} {one.device}{'/' * bool(one.device)}{one.camera}")
    if not marked:
        click.echo("No camera is marked.", err=True)
