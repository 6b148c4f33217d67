"""Backing up a state folder, and getting it back."""

from contextlib import suppress
from pathlib import Path

import click

from edgeface.cli.options import PATH, with_gallery, with_settings
from edgeface.cli.output import confirm, counted, json_option, show
from edgeface.cli.stopping import finish_first
from edgeface.core.errors import StoreError
from edgeface.core.settings import Settings
from edgeface.gallery.state import Gallery
from edgeface.store import people, spare
from edgeface.store.database import FILE_NAME, Database

_UNTIL_ERASURE = "It holds faces, so the next erasure deletes it. To keep it, move it elsewhere."


@click.command()
@json_option
@with_settings()
def repair(settings: Settings, as_json: bool) -> None:
    """Save what can be read of a damaged database, and keep the damaged file. A sound one is left alone.

    Stop edgeface first. What is lost of the gallery comes from its spare copy, and in a fleet from the next
    sync.
    """
    from edgeface.agent.checks.repair import repair

    finish_first()
    done = repair(settings.home)
    everyone = counted(done.people, "person", "people")
    lines = [
        f"Repaired the database ({done.fault}). It holds {everyone}." if done.fault else f"It is sound: {everyone}.",
        done.damaged and f"Some of these may be lost: {', '.join(done.damaged)}.",
        done.damaged and done.from_spare and "The spare copy gave back what it held of the gallery.",
        done.without_photos and f"Enrol these again, who have no photo left: {', '.join(done.without_photos)}.",
        done.details_lost and f"Check the spelling, labels and limits of: {', '.join(done.details_lost)}.",
        done.kept and f"The damaged file is {done.kept}. {_UNTIL_ERASURE}",
        done.fault and "A card that has failed once will fail again: run `edgeface backup FILE`, and replace it.",
    ]
    record = done._asdict() | {"kept": done.kept and str(done.kept)}
    show(as_json, record, "\n".join(str(line) for line in lines if line))


@click.command()
@click.argument("file", type=PATH)
@json_option
@with_gallery()
def backup(gallery: Gallery, file: Path, as_json: bool) -> None:
    """Write everything to one file: people, visits, logins, pairing and settings. It holds faces and passwords.

    \b
    Example:
      edgeface backup /media/stick/door.zip
    """
    from edgeface.agent.checks.backups import back_up

    finish_first()
    names = back_up(gallery.db, file)
    text = f"Wrote {file}, with {', '.join(names)}. `edgeface restore` reads it."
    show(as_json, {"file": str(file), "holds": names}, text)


@click.command()
@click.argument("file", type=PATH)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
@with_settings()
def restore(settings: Settings, file: Path, yes: bool, as_json: bool) -> None:
    """Put back what `edgeface backup` wrote, in place of what is here. Stop edgeface first.

    \b
    Example:
      edgeface restore /media/stick/door.zip
    """
    from edgeface.agent.checks.backups import restore

    if not yes and (settings.home / FILE_NAME).exists():
        confirm("Restoring", f"Replace the database and the settings in {settings.home}?")
    finish_first()
    before = _enrolled(settings.home)
    count, kept = restore(settings.home, file)
    back = [name for one, name in (_enrolled(settings.home) or {}).items() if before is not None and one not in before]
    lines = [
        f"Restored {counted(count, 'person', 'people')}.",
        back and f"These are back. Forget again any whom you had forgotten: {', '.join(back)}.",
        kept and f"The database that was here is {kept}. {_UNTIL_ERASURE}",
    ]
    record = {"people": count, "kept": kept and str(kept), "back": back}
    show(as_json, record, "\n".join(str(line) for line in lines if line))


def _enrolled(home: Path) -> dict[str, str] | None:
    """Return the names by id, from the spare copy if the database cannot be read."""
    for on_spare, name in ((False, FILE_NAME), (True, spare.FILE_NAME)):
        if (home / name).exists():
            with suppress(StoreError), Database(home, on_spare) as db:
                return {person.id: person.name for person in people.summaries(db)}
    return None
