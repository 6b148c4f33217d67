"""A device's side of a fleet."""

import logging

import click

from edgeface.cli import stopping
from edgeface.cli.options import with_gallery
from edgeface.cli.output import confirm, counted, json_option, show
from edgeface.gallery.state import Gallery
from edgeface.store import fleet

_timeout_option = click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="Give up when the indexer has been silent for this long.",
)


def _quiet_connection() -> None:
    """The command's own last line says what became of the broker."""
    logging.getLogger("edgeface.mqtt").setLevel(logging.ERROR)


@click.command()
@click.argument("token")
@_timeout_option
@json_option
@with_gallery("broker")
def join(gallery: Gallery, token: str, timeout: int, as_json: bool) -> None:
    """Pair this device, with a token from `edgeface indexer pair`. Its own people stay."""
    from edgeface.sync import joining

    _quiet_connection()
    stopping.finish_first()  # The token works only once.
    former = fleet.membership(gallery.db)
    member = joining.join(gallery, token, timeout)
    may = member.role == "enroller"
    text = f"Paired as {member.device}. People enrolled here {'go to the whole fleet' if may else 'stay local'}."
    show(as_json, {"device": member.device, "can_enroll": may}, text)
    if not joining.take_name(gallery.settings, member.device, former):
        click.echo(f'For its live events to bear that name too, set device = "{member.device}".', err=True)
    click.echo("Now run `edgeface sync`, or restart `edgeface run`.", err=True)


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_gallery()
def leave(gallery: Gallery, yes: bool) -> None:
    """Take this device out of its fleet. It keeps the people it has, and erases its outbox."""
    from edgeface.sync import joining

    if not yes:
        confirm("Leaving", "Erase this device's key and any sightings that it has not sent?")
    joining.leave(gallery)
    click.echo("Left the fleet. Revoke this device on the indexer, too.", err=True)


@click.command()
@click.option("--status", "status_only", is_flag=True, help="Only say what is waiting; do not connect.")
@_timeout_option
@json_option
@with_gallery("broker")
def sync(gallery: Gallery, status_only: bool, timeout: int, as_json: bool) -> None:
    """Catch up with the indexer, then exit. `edgeface run` does this as it goes."""
    from edgeface.sync.syncer import progress_of, sync_once

    if not status_only:
        _quiet_connection()
        sync_once(gallery, timeout)
    state = progress_of(gallery.db)
    text = (
        f"{state['device']}: {counted(state['waiting'], 'sighting')} and "
        f"{counted(state['people_waiting'], 'person', 'people')} waiting; lost unsent: {state['overflowed']} "
        f"overflowed, {state['expired']} expired; {counted(sum(state['dropped'].values()), 'message')} dropped"
    )
    show(as_json, state, text)
