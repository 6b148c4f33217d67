import csv
import io
import re
import time
from datetime import datetime
from typing import Any

import click

from edgeface.cli.options import with_gallery
from edgeface.cli.output import json_option, local_time, show
from edgeface.core.errors import EdgefaceError
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store.visits import StoredVisit, search

_UNIT_S = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_COLUMNS = ("visit", "time", "seconds", "device", "camera", "verdict", "name", "person_id", "score", "reason")


@click.command()
@click.option("--name", help="Only this person's.")
@click.option("--camera", help="Only at this camera.")
@click.option("--verdict", type=click.Choice(["recognized", "stranger", "unclear"]))
@click.option("--since", metavar="WHEN", help="30m, 12h, 7d or 2w ago, or 2027-01-31, or '2027-01-31 18:00'.")
@click.option("--until", metavar="WHEN", help="Likewise. A date alone includes that day.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="Only the newest so many.")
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
        click.echo(_csv([_record(*row) for row in found]), nl=False)
        return
    for visit, called in found:
        lasted, detail = f"{visit.ended - visit.started:4.0f} s", called or visit.reason or ""
        text = f"{local_time(visit.started)} {lasted}  {visit.camera}  {visit.id}  {visit.verdict:10} {detail}"
        show(as_json, _record(visit, called), text.rstrip())
    if not found:
        click.echo("No visits match.", err=True)


def moment(flag: str, text: str | None, day_end: bool = False) -> float | None:
    """Return Unix seconds. A time without a zone is local."""
    if text is None:
        return None
    if ago := re.fullmatch(r"([0-9]{1,6}) ?([mhdw])", text := text.strip()):
        return time.time() - int(ago[1]) * _UNIT_S[ago[2]]
    try:
        whole_day = day_end and re.fullmatch(r"\d{4}-\d\d-\d\d", text)
        return datetime.fromisoformat(f"{text} 23:59:59.999999" if whole_day else text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise EdgefaceError(
            f"{flag} {text!r} is not a time. Write 12h, 7d, 2027-01-31 or '2027-01-31 18:00'."
        ) from None


def _record(visit: StoredVisit, name: str | None) -> dict[str, Any]:
    when = iso_time(visit.started), round(visit.ended - visit.started, 1)
    who = visit.verdict, name, visit.person_id, visit.score, visit.reason
    return dict(zip(_COLUMNS, (visit.id, *when, visit.device, visit.camera, *who), strict=True))


def _csv(records: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([_inert(cell) for cell in record.values()] for record in records)])
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel reads UTF-8 as its local code page.


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, also after a semicolon where that is its separator."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", cell) if isinstance(cell, str) else cell
