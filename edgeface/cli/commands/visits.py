from typing import Any

import click

from edgeface.cli.options import with_gallery
from edgeface.cli.output import json_option, local_time, print_csv, show
from edgeface.cli.times import moment, since_option, until_option
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store.visits import StoredVisit, search

_COLUMNS = ("visit", "time", "seconds", "device", "camera", "verdict", "name", "person_id", "score", "reason")


@click.command()
@click.option("--name", help="Only this person's.")
@click.option("--camera", help="Only at this camera.")
@click.option("--verdict", type=click.Choice(["recognized", "stranger", "unclear"]), help="Only with this answer.")
@since_option
@until_option
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest so many.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")
@json_option
@with_gallery()
def visits(
    gallery: Gallery,
    name: str | None,
    camera: str | None,
    verdict: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """List past visits, oldest first.

    \b
    Examples:
      edgeface visits --since 12h --verdict stranger
      edgeface visits --name "Ada Lovelace" --csv > ada.csv
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    person_id = None if name is None else gallery.person(name).id
    span = moment("--since", since), moment("--until", until, day_end=True)
    camera = camera and camera.encode(errors="replace").decode()
    found = search(gallery.db, person_id, camera, verdict, *span, limit or -1)[::-1]
    if as_csv:
        print_csv(_COLUMNS, (_record(*row).values() for row in found))
        return
    for visit, called in found:
        lasted, detail = f"{visit.ended - visit.started:4.0f} s", called or visit.reason or ""
        text = f"{local_time(visit.started)} {lasted}  {visit.camera}  {visit.id}  {visit.verdict:10} {detail}"
        show(as_json, _record(visit, called), text.rstrip())
    if not found:
        click.echo("No visits match.", err=True)


def _record(visit: StoredVisit, name: str | None) -> dict[str, Any]:
    when = iso_time(visit.started), round(visit.ended - visit.started, 1)
    who = visit.verdict, name, visit.person_id, visit.score, visit.reason
    return dict(zip(_COLUMNS, (visit.id, *when, visit.device, visit.camera, *who), strict=True))
