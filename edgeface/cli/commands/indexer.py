"""The central indexer."""

import signal
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

from edgeface.cli.options import PATH, with_gallery
from edgeface.cli.output import counted, json_option, local_time, print_csv, save_crops, show
from edgeface.cli.services import console_if_on
from edgeface.cli.times import moment, since_option, until_option
from edgeface.core.errors import EdgefaceError, PhotoError, needs_extra
from edgeface.core.types import Event, iso_time
from edgeface.gallery.state import Gallery

_COLUMNS = ("time", "device", "camera", "event_type", "name", "person_id", "score", "id", "visit", "frame")
_save_option = click.option("--save", type=PATH, help="Write the pictures that doors sent to this folder, as ID.jpg.")


@click.group()
def indexer() -> None:
    """Keep one gallery and one history for many doors. The indexer has a state folder of its own.

    \b
    Start with:
      edgeface indexer run --broker mqtt://127.0.0.1
      edgeface indexer pair front --can-enroll
      edgeface join TOKEN --broker mqtt://HOST      (on the door)
    """


@indexer.command("run")
@with_gallery("broker", "models")
def serve(gallery: Gallery) -> None:
    """Serve the paired devices, until stopped."""
    with needs_extra("indexer"):
        from edgeface.indexer.service import Indexer

    service = Indexer(gallery)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: service.stopping.set())
    with console_if_on(gallery.settings):
        service.run()


@indexer.command()
@click.argument("device")
@click.option("--can-enroll", is_flag=True, help="Let it change the fleet's gallery.")
@click.option("--group", "groups", multiple=True, help="Put it in this group. May be repeated.")
@click.option("--minutes", type=click.IntRange(1, 43_200), default=60, show_default=True, help="The token's life.")
@json_option
@with_gallery()
def pair(gallery: Gallery, device: str, can_enroll: bool, groups: tuple[str, ...], minutes: int, as_json: bool) -> None:
    """Print a token for `edgeface join` on a device. It works once."""
    from edgeface.indexer import devices

    token = devices.pair(gallery.db, device, can_enroll, groups, minutes)
    show(as_json, {"device": device, "token": token}, token)


@indexer.command()
@click.argument("device")
@json_option
@with_gallery()
def revoke(gallery: Gallery, device: str, as_json: bool) -> None:
    """Cut a device off. Pair it again to undo this."""
    from edgeface.indexer import devices

    devices.revoke(gallery.db, device)
    show(as_json, {"revoked": device}, f"Revoked {device}. It keeps the people that it already has.")


@indexer.command()
@click.argument("device")
@click.argument("groups", nargs=-1)
@json_option
@with_gallery()
def group(gallery: Gallery, device: str, groups: tuple[str, ...], as_json: bool) -> None:
    """Put a device in exactly these groups. `edgeface limit` keeps a person to some groups."""
    from edgeface.indexer import devices

    devices.set_groups(gallery.db, device, groups)
    show(as_json, {"device": device, "groups": groups}, f"{device} is in {', '.join(groups) or 'no group'}")


@indexer.command("devices")
@json_option
@with_gallery()
def list_devices(gallery: Gallery, as_json: bool) -> None:
    """List the devices, and who is offline or behind."""
    from edgeface.indexer import devices

    for one in (found := devices.listing(gallery.db)):
        notes = [
            one.behind and "behind",
            one.last_seen and f"last seen {local_time(one.last_seen)}",
            one.can_enroll and "can enrol",
            one.groups and f"in {' and '.join(one.groups)}",
            counted(one.sightings, "sighting"),
            *(f"{count} {name}" for name in ("waiting", "overflowed", "expired") if (count := getattr(one, name))),
            one.dropped and f"dropped {_causes(one.dropped)}",
        ]
        text = f"{one.device:16} {one.state:8} {', '.join(str(note) for note in notes if note)}"
        show(as_json, one._asdict() | {"last_seen": one.last_seen and iso_time(one.last_seen)}, text)
    if not found:
        click.echo("No device is paired. Add one with `edgeface indexer pair NAME`.", err=True)
    if others := devices.dropped_from_nobody(gallery.db):
        click.echo(f"Messages dropped that were no device's: {_causes(others)}", err=True)


@indexer.command()
@click.option("--name", "--person", help="Only this person's.")
@click.option("--strangers", is_flag=True, help="Only strangers'.")
@click.option("--device", help="Only this device's.")
@since_option
@until_option
@_save_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")
@json_option
@with_gallery()
def sightings(
    gallery: Gallery, since: str | None, until: str | None, save: Path | None, as_csv: bool, as_json: bool, **only: Any
) -> None:
    """List sightings, oldest first.

    \b
    Example:
      edgeface indexer sightings --name "Ada Lovelace" --since 7d --csv > ada.csv
    """
    from edgeface.indexer import questions

    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    wanted = questions.Filter(since=moment("--since", since), until=moment("--until", until, day_end=True), **only)
    events = (_saved(gallery, event, save) for event in questions.sightings(gallery.db, wanted))
    if as_csv:
        rows = ([*(getattr(event, column) for column in _COLUMNS), *event.box] for event in events)
        print_csv((*_COLUMNS, "x1", "y1", "x2", "y2"), rows)
        return
    event = None
    for event in events:
        show(as_json, to_builtins(event), "" if as_json else _as_text(event))
    if not event:
        click.echo("No sightings match.", err=True)


@indexer.command()
@click.argument("photo", type=PATH)
@click.option("--limit", type=click.IntRange(1, 10**6), default=1000, show_default=True, help="Only the best so many.")
@click.option(
    "--likeness",
    type=click.FloatRange(3, 20),
    help="The least likeness. At 4, the default, one stranger in 10,000 is as alike; at 5, one in 100,000.",
)
@_save_option
@json_option
@with_gallery("models", "profile", "embedder")
def find(gallery: Gallery, photo: Path, limit: int, likeness: float | None, save: Path | None, as_json: bool) -> None:
    """List where and when a photo's face was seen. It takes the largest, enrolled or not; best match first."""
    from edgeface.indexer import finding

    try:
        found = finding.find(gallery, photo, limit, likeness or finding.FOUND_LIKENESS)
    except PhotoError as error:
        raise EdgefaceError(f"{photo}: {error}") from None
    for one in found:
        record = to_builtins(_saved(gallery, one.event, save)) | {"likeness": one.likeness, "possible": one.possible}
        show(as_json, record, f"{one.likeness:5.2f}  {_as_text(one.event)}{'  (possible)' * one.possible}")
    if not found:
        click.echo("No sighting is that alike. A lower --likeness finds more, and more wrong ones.", err=True)
    elif len(found) == limit:
        click.echo(f"There may be more than these {limit}: raise --limit.", err=True)


@indexer.command()
@since_option
@until_option
@json_option
@with_gallery("models", "profile", "embedder")
def strangers(gallery: Gallery, since: str | None, until: str | None, as_json: bool) -> None:
    """Link each stranger's sightings across doors. Without --since, those of the last 7 days."""
    from edgeface.indexer.finding import linked_strangers

    span = moment("--since", since or "7d"), moment("--until", until, day_end=True)
    for stranger in linked_strangers(gallery, *span):
        first, last = stranger.sightings[0], stranger.sightings[-1]
        record = stranger._asdict() | {"sightings": to_builtins(stranger.sightings)}
        text = f"{stranger.id}  {counted(len(stranger.sightings), 'sighting')} at {', '.join(stranger.devices)}"
        show(as_json, record, f"{text}, from {_local(first)} to {_local(last)}")


@indexer.command()
@click.argument("person_id", required=False)
@json_option
@with_gallery()
def receipts(gallery: Gallery, person_id: str | None, as_json: bool) -> None:
    """List erasures, and which devices have confirmed each."""
    from edgeface.indexer.receipts import listing

    found = listing(gallery.db, person_id and person_id.encode(errors="replace").decode())
    if person_id and not found:
        raise EdgefaceError(f"No erasure of {person_id!a} has reached this indexer. Give the id that `forget` printed.")
    for receipt in found:
        times = {
            "erased": iso_time(receipt.erased),
            "confirmed": {k: iso_time(v) for k, v in receipt.confirmed.items()},
        }
        parts = {
            "confirmed by": receipt.confirmed,
            "pending:": receipt.pending,
            "revoked unconfirmed:": receipt.revoked,
        }
        state = "; ".join(f"{label} {', '.join(names)}" for label, names in parts.items() if names)
        show(as_json, receipt._asdict() | times, f"{receipt.person_id}  erased {local_time(receipt.erased)}  {state}")


@indexer.command()
@click.argument("file", type=PATH)
@json_option
@with_gallery()
def backup(gallery: Gallery, file: Path, as_json: bool) -> None:
    """Copy the indexer's database to FILE, also while it runs. It holds faces and keys: keep it private."""
    from edgeface.indexer import questions

    questions.backup(gallery.db, file)
    show(
        as_json, {"file": str(file)}, f"Wrote {file}. To restore, stop the indexer and copy it over {gallery.db.path}."
    )


def _saved(gallery: Gallery, event: Event, folder: Path | None) -> Event:
    if folder:
        from edgeface.indexer.questions import picture

        if jpeg := picture(gallery.db, event):
            save_crops(folder, {event.id: jpeg})
    return event


def _causes(counts: dict[str, int]) -> str:
    return " + ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in counts.items())


def _local(event: Event) -> str:
    return local_time(datetime.fromisoformat(event.time).timestamp())


def _as_text(event: Event) -> str:
    return f"{_local(event)}  {event.device}/{event.camera}  {event.id}  {event.name or 'stranger'}"
