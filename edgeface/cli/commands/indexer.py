"""Running the central indexer, and looking after its devices."""

import signal
from pathlib import Path

import click

from edgeface.cli.commands.sightings import find, sightings, strangers
from edgeface.cli.options import PATH, with_gallery
from edgeface.cli.output import confirm, counted, json_option, local_time, show
from edgeface.cli.services import console_if_on
from edgeface.core.errors import EdgefaceError, StoreError, needs_extra
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store.fleet import role


@click.group(commands=[sightings, find, strangers])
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
        from edgeface.indexer.dispatcher import Indexer

    service = Indexer(gallery)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: service.stopping.set())
    with console_if_on(gallery.settings, service.connection):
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
    from edgeface.indexer import pairing

    token = pairing.pair(gallery.db, device, can_enroll, groups, minutes)
    gallery.record("invited", target=device)
    show(as_json, {"device": device, "token": token}, token)


@indexer.command()
@click.argument("device")
@json_option
@with_gallery()
def revoke(gallery: Gallery, device: str, as_json: bool) -> None:
    """Cut a device off. Pair it again to undo this."""
    from edgeface.indexer import pairing

    pairing.revoke(gallery.db, device)
    gallery.record("revoked", target=device)
    show(as_json, {"revoked": device}, f"Revoked {device}. It keeps the people that it already has.")


@indexer.command()
@click.argument("device")
@click.argument("groups", nargs=-1)
@json_option
@with_gallery()
def group(gallery: Gallery, device: str, groups: tuple[str, ...], as_json: bool) -> None:
    """Put a device in exactly these groups. `edgeface limit` keeps a person to some groups."""
    from edgeface.indexer import pairing

    pairing.set_groups(gallery.db, device, groups)
    gallery.record("set the groups of", target=device)
    show(as_json, {"device": device, "groups": groups}, f"{device} is in {', '.join(groups) or 'no group'}")


@indexer.command()
@click.argument("device")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
@with_gallery()
def remove(gallery: Gallery, device: str, yes: bool, as_json: bool) -> None:
    """Cut a retired device off, and strike it from the list and the receipts. Its sightings stay until they expire."""
    from edgeface.indexer import pairing

    if not yes and pairing.is_known(gallery.db, device):
        confirm("Removing", f"Remove {device}? It keeps the people that it has, so wipe its card.")
    pairing.remove(gallery.db, device)
    gallery.record("removed", target=device)
    show(as_json, {"removed": device}, f"Removed {device}. It keeps the people that it has, so wipe its card.")


@indexer.command("devices")
@click.option("--check", is_flag=True, help="Exit with 1 if a paired device is offline, or the indexer is stopped.")
@json_option
@with_gallery()
def list_devices(gallery: Gallery, check: bool, as_json: bool) -> None:
    """List the devices, and who is offline or behind."""
    from edgeface.indexer import pairing

    for one in (found := pairing.listing(gallery.db)):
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
    if others := pairing.dropped_from_nobody(gallery.db):
        click.echo(f"Messages dropped that were no device's: {_causes(others)}", err=True)
    if check:
        from edgeface.indexer.checks import findings_of_fleet

        if flaw := next((one for one in findings_of_fleet(gallery.db) if one.state != "ok"), None):
            raise EdgefaceError(f"{flaw.check.capitalize()}: {flaw.detail}", code="door_down")


@indexer.command()
@click.argument("person_id", required=False)
@json_option
@with_gallery()
def receipts(gallery: Gallery, person_id: str | None, as_json: bool) -> None:
    """List erasures, and which devices have confirmed each."""
    from edgeface.store.receipts import listing

    found = listing(gallery.db, person_id and person_id.encode(errors="replace").decode())
    if person_id and not found:
        raise EdgefaceError(f"No erasure of {person_id!r} has reached this indexer. Give the id that `forget` printed.")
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
    from edgeface.agent.checks.backups import copy_database

    if role(gallery.db) != "indexer":
        cure = "Give that one with --home, or use `edgeface backup`."
        raise StoreError(f"{gallery.settings.home} is not an indexer's folder.", cure)
    copy_database(gallery.db, file)
    show(as_json, {"file": str(file)}, f"Wrote {file}. To restore, stop the indexer and run `edgeface restore`.")


def _causes(counts: dict[str, int]) -> str:
    return " + ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in counts.items())
