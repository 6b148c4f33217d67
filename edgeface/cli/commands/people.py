"""Looking after the gallery."""

import sys
from pathlib import Path
from typing import Any

import click

from edgeface.cli.options import PATH, RECOGNITION, with_gallery
from edgeface.cli.output import (
    NOBODY_ENROLLED,
    confirm,
    counted,
    json_option,
    local_time,
    progress,
    save_crops,
    show,
    with_code_if_any,
)
from edgeface.cli.stopping import exit_after_batch, finish_first, until_stopped
from edgeface.core.names import split_list
from edgeface.core.types import iso_time
from edgeface.gallery import care, details
from edgeface.gallery.state import Gallery
from edgeface.store import browsing
from edgeface.store import people as stored
from edgeface.store.fleet import role
from edgeface.sync import replication


@click.command()
@json_option
@with_gallery()
def people(gallery: Gallery, as_json: bool) -> None:
    """List who is enrolled."""
    with gallery.db.transaction(writing=False):
        everyone, standings = stored.summaries(gallery.db), replication.standings(gallery.db)
    for person in everyone:
        record, notes = _standing(standings[person.id])
        notes = [*([f"external id {person.external_id}"] if person.external_id else []), *person.labels, *notes]
        show(
            as_json,
            person._asdict() | record,
            f"{person.name} ({', '.join([counted(person.photos, 'photo'), *notes])})",
        )
    if not everyone:
        click.echo(NOBODY_ENROLLED, err=True)


def _standing(standing: replication.PlaceInFleet) -> tuple[dict[str, Any], list[str]]:
    """Return what is out of the ordinary, as fields and as words."""
    local, groups, until, clash = standing
    words = {
        "local": local and "only on this device",
        "groups": groups and f"only at {' and '.join(groups)}",
        "until": until and f"until {local_time(until)}",
        "clash": clash and f"clashes with {clash}: merge or rename them",
    }
    fields = standing._asdict() | {"until": until and iso_time(until)}
    return {key: value for key, value in fields.items() if value}, [str(note) for note in words.values() if note]


@click.command()
@click.argument("name")
@click.option("--save", type=PATH, help="Write each face to this folder as ID.jpg, to look at.")
@json_option
@with_gallery()
def photos(gallery: Gallery, name: str, save: Path | None, as_json: bool) -> None:
    """List a person's photos and "not me" faces.

    \b
    Example:
      edgeface photos "Ada Lovelace" --save ada
    """
    faces = stored.faces(gallery.db, gallery.person(name).id)
    for face in faces:
        record = {"id": face.id, "kind": face.kind, "added": iso_time(face.added)}
        show(as_json, record, f"{face.id}  {local_time(face.added)}  {face.kind.replace('_', ' ')}")
    if save:
        save_crops(save, {face.id: face.crop for face in faces})


@click.command()
@click.argument("name")
@click.argument("labels", nargs=-1, metavar="[LABEL]...")
@click.option("--clear", is_flag=True, help="Remove all their labels.")
@json_option
@with_gallery()
def label(gallery: Gallery, name: str, labels: tuple[str, ...], clear: bool, as_json: bool) -> None:
    """Set a person's labels, in place of those they have. Every event of theirs carries them.

    Someone labelled `ignore` causes no event, visit or sighting. With no LABEL, this shows their labels.

    \b
    Example:
      edgeface label "Ada Lovelace" family adult
    """
    if labels and clear:
        raise click.UsageError("Give labels or --clear, not both.")
    person = gallery.person(name)
    if labels or clear:
        finish_first()
        was_ignored = person.ignored
        person = details.set_labels(gallery, person, (one for text in labels for one in split_list(text) or [text]))
        if was_ignored and not person.ignored:
            click.echo(f"{person.name} is no longer ignored. If that was a slip, run `edgeface undo`.", err=True)
    show(as_json, person._asdict(), f"{person.name}: {', '.join(person.labels) or 'no labels'}")


@click.command("remove-photo")
@click.argument("name")
@click.argument("photo_id")
@json_option
@with_gallery(*RECOGNITION)
def remove_photo(gallery: Gallery, name: str, photo_id: str, as_json: bool) -> None:
    """Erase one of a person's photos. `edgeface photos NAME` lists the ids.

    \b
    Example:
      edgeface remove-photo "Ada Lovelace" 3f2a9c1b7d4e8a60
    """
    finish_first()
    care.remove_photo(gallery, name, photo_id)
    show(as_json, {"removed": photo_id}, f"Removed {photo_id}")


@click.command()
@click.argument("old")
@click.argument("new")
@json_option
@with_gallery()
def rename(gallery: Gallery, old: str, new: str, as_json: bool) -> None:
    """Change a person's name. Their id and visits stay.

    \b
    Example:
      edgeface rename Ada "Ada Lovelace"
    """
    finish_first()
    person = care.rename(gallery, old, new)
    show(as_json, person._asdict(), f"Renamed to {person.name}")


@click.command()
@click.argument("source", metavar="OLD")
@click.argument("target", metavar="KEPT")
@json_option
@with_gallery(*RECOGNITION)
def merge(gallery: Gallery, source: str, target: str, as_json: bool) -> None:
    """Join two entries of one person: the photos and visits of OLD go to KEPT. `edgeface undo` parts them.

    \b
    Example:
      edgeface merge Ada "Ada Lovelace"
    """
    from edgeface.gallery.near_misses import look_different

    old, kept = gallery.person(source), gallery.person(target)
    doubted, before = look_different(gallery, old, kept), details.of(gallery, kept)
    finish_first()
    person = care.merge(gallery, source, target)
    if doubted:
        click.echo("Their photos look like two different people. If they are, run `edgeface undo`.", err=True)
    if person.ignored and not kept.ignored:
        click.echo(f"{person.name} now has the label `ignore`, and causes no event. See `edgeface label`.", err=True)
    if (now := details.of(gallery, person)).until != before.until or now.groups != before.groups:
        _, words = _standing(replication.PlaceInFleet(groups=now.groups, until=now.until))
        click.echo(f"{person.name} is now named {', '.join(words)}. See `edgeface limit`.", err=True)
    show(as_json, person._asdict(), f"Merged into {person.name}")


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
@with_gallery()
def forget(gallery: Gallery, name: str, yes: bool, as_json: bool) -> None:
    """Erase a person for good: photos, visits, and unnamed faces that match them.

    \b
    Example:
      edgeface forget "Ada Lovelace"
    """
    person = gallery.person(name)
    gallery.check(person)
    if not yes:
        what = _what_goes(gallery, person.id) if sys.stdin.isatty() else ""
        confirm("Forgetting", f"Erase {person.name} for good, with {what}?")
    finish_first()
    care.forget(gallery, person.id)
    show(as_json, person._asdict(), f"Forgot {person.name}")
    if role(gallery.db) == "indexer":
        from edgeface.store import receipts

        pending = receipts.listing(gallery.db, person.id)[0].pending
        click.echo(
            f"Yet to confirm: {', '.join(pending) or 'no device'}. See `edgeface indexer receipts {person.id}`.",
            err=True,
        )
    elif replication.leads(gallery.db):
        click.echo(
            f"The fleet hears of it at the next sync. See `edgeface indexer receipts {person.id}` there.", err=True
        )


def _what_goes(gallery: Gallery, person_id: str) -> str:
    from edgeface.gallery.forgetting import plan

    kept, erasure = browsing.kept_of(gallery.db, person_id), plan(gallery, person_id)
    counts = {
        "visit": kept.visits,
        "sighting": kept.sightings,
        "unnamed visit": len(erasure.unnamed_visits),
        "unnamed sighting": len(set(erasure.unnamed_sightings)),
    }
    return ", ".join(["their photos", *(counted(count, thing) for thing, count in counts.items() if count)])


@click.command()
@click.argument("file", type=PATH)
@json_option
@with_gallery()
def export(gallery: Gallery, file: Path, as_json: bool) -> None:
    """Write the whole gallery to one file. It holds faces: keep it private.

    \b
    Example:
      edgeface export gallery.jsonl
    """
    from edgeface.gallery import archive

    finish_first()
    count = archive.export_gallery(gallery, file)
    show(as_json, {"file": str(file), "people": count}, f"Wrote {counted(count, 'person', 'people')} to {file}")


@click.command("import")
@click.argument("file", type=PATH)
@json_option
@with_gallery(*RECOGNITION)
def import_(gallery: Gallery, file: Path, as_json: bool) -> None:
    """Add the people of an exported file. Nobody is replaced.

    Someone who is enrolled already gains its photos and labels, and the stricter of the two limits.

    \b
    Example:
      edgeface import gallery.jsonl
    """
    from edgeface.gallery import importing

    finish_first()
    results = importing.import_gallery(gallery, file, lambda records: until_stopped(progress(records, "people")))
    for result in results:
        news = [counted(result.photos, "new photo")] if result.photos or not result.reason else []
        if result.changed:
            news.append(f"took the file's {', '.join(result.changed).replace('_', ' ')}")
        text = "; ".join([*news, f"left out: {result.reason}"] if result.reason else news)
        show(as_json, with_code_if_any(result, "changed"), f"{result.name}: {text}")
    exit_after_batch(any(result.reason for result in results))
