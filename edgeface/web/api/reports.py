"""Who came when, and who is in now."""

import time
from collections.abc import Iterator
from datetime import date, datetime
from io import BytesIO
from itertools import chain, islice
from typing import Annotated, Literal

from msgspec import Meta, Struct

from edgeface.core.csv_text import write_csv
from edgeface.core.names import name_key
from edgeface.core.settings import AsciiId
from edgeface.core.types import Person, iso_time
from edgeface.store import reports
from edgeface.store.reports import Attendance
from edgeface.web.api.paging import Counted, Page, unix_s_of
from edgeface.web.operations import Body, Csv, operation
from edgeface.web.site import record, site


class ReportQuery(Counted, kw_only=True):
    since: date | None = None  # Without it, the day of `until`, or else today
    until: date | None = None  # That day is included.
    name: Annotated[str, Meta(max_length=100)] | None = None  # A part of a name, or an external id
    device: str | None = None


class ReportRow(Struct):
    name: str
    external_id: str | None
    day: str
    first: str
    last: str
    visits: int
    person_id: str


class PersonIn(Struct):
    name: str
    external_id: str | None
    since: str
    device: str
    camera: str
    person_id: str


class CameraWay(Body, kw_only=True):
    device: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{0,64}\Z")] = ""  # Only on the indexer
    camera: AsciiId
    way: Literal["in", "out", "none"]


def _rows(query: ReportQuery) -> Iterator[Attendance]:
    since = unix_s_of(query.since or query.until or date.today(), datetime.min.time())
    until = unix_s_of(query.until, datetime.max.time()) if query.until else None
    text = (query.name or "").strip()
    part = text and name_key(text)

    def is_meant(person: Person) -> bool:
        return person.external_id == text or part in name_key(person.name)

    return chain.from_iterable(reports.attendance(site.db, since, until, query.device, is_meant if text else None))


@operation("GET", "/report", "viewer")
def get_report(query: ReportQuery) -> Page[ReportRow]:
    """List each person's first and last sighting by local day. A missed face is not an absence."""
    page = query.page(lambda limit, offset: list(islice(_rows(query), offset, offset + limit)))
    rows = [ReportRow(*row[:3], iso_time(row.first), iso_time(row.last), *row[5:]) for row in page.items]
    return Page(rows, page.next)


@operation("GET", "/report.csv", "viewer")
def download_report(query: ReportQuery) -> Csv:
    """Return all of that report for a spreadsheet, with local times of day."""
    write_csv(file := BytesIO(), Attendance._fields, map(reports.as_cells, _rows(query)))
    file.seek(0)
    return Csv(file, f"report-{query.since or query.until or date.today()}.csv")


@operation("GET", "/report/in-now", "viewer")
def list_people_in() -> list[PersonIn]:
    """List those who came by a way in during the last 24 hours, and have not left by a way out."""
    inside = reports.in_now(site.db, time.time() - reports.IN_NOW_S)
    return [PersonIn(*one[:2], iso_time(one.since), *one[3:]) for one in inside]


@operation("GET", "/ways", "viewer")
def list_ways() -> list[CameraWay]:
    """List the cameras, and which of them are ways in and out."""
    marked = {(one.device, one.camera): one.way for one in reports.ways(site.db)}
    every = sorted({*reports.cameras(site.db), *(("", name) for name in site.cameras)})
    return [CameraWay(device=device, camera=name, way=marked.get((device, name), "none")) for device, name in every]


@operation("PUT", "/ways", "admin")
def mark_way(body: CameraWay) -> None:
    """Mark a camera as a way in or out. It also applies to earlier sightings."""
    reports.mark_way(site.db, body.device, body.camera, None if body.way == "none" else body.way)
    record("marked the way of", target=f"{body.device}/{body.camera}".lstrip("/"))
