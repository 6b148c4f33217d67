import json
import random
import shutil
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edgeface.agent.checks import backups
from edgeface.agent.checks.repair import repair
from edgeface.cameras import source_zones
from edgeface.core.errors import DamagedStore, GalleryError, StoreError
from edgeface.core.files import scratch_for
from edgeface.core.settings import load_settings
from edgeface.gallery import archive, care, importing
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.forgetting import forget
from edgeface.gallery.soundness import check_database
from edgeface.gallery.state import Gallery
from edgeface.library import Edgeface
from edgeface.store import people, salvage, spare, visits
from edgeface.store.database import FILE_NAME, Database, set_aside
from edgeface.store.sqlite_file import SqliteFile
from edgeface.store.visits import StoredVisit
from tests.support import ROOT
from tools.fleet.damage import PAGE, Importer, damages, trial

NAMES = ["Eileen Collins", "Grace Hopper"]
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)


@pytest.fixture(scope="module")
def sound(tmp_path_factory, engines, collins, hopper):
    with Gallery(load_settings(home=tmp_path_factory.mktemp("sound")), engines("hybrid")) as gallery:
        for name, photo in zip(NAMES, (collins, hopper), strict=True):
            enroll(gallery, name, [photo])
        people.set_details(gallery.db, gallery.person(NAMES[1]).id, people.Details(("navy",), "007", until=5e9))
        for number in range(100):
            visits.add(gallery.db, StoredVisit(f"{number:016x}", "a", "b", 4e9, 4e9, "stranger", None, 1.5, None), None)
        spare.keep(gallery.db)
        yield gallery


@pytest.fixture
def db_path(sound, home):
    """A copy of that folder, which nothing has open."""
    return shutil.copytree(sound.settings.home, home) / FILE_NAME


def opened(home, sound):
    return Gallery(replace(sound.settings, home=home), sound.engine)


def overwrite(path, page, junk=bytes(PAGE)):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(junk)


def root_of(sound, name):
    return sound.db.value("SELECT rootpage FROM sqlite_schema WHERE name = ?", name)


def last_page_of_crop(sound):
    (face,) = people.faces(sound.db, sound.person(NAMES[0]).id)
    return sound.db.path.read_bytes().index(face.crop[-64:]) // PAGE + 1


def everything(db):
    return [(one, people.details(db, one.id), people.faces(db, one.id)) for one in people.summaries(db)]


def all_bytes(home):
    return b"".join(path.read_bytes() for path in home.iterdir())


def test_seeded_damage_loses_nobody_beside_a_spare_and_never_gives_a_false_backup(sound):
    every, importer = damages(sound.db.path.read_bytes(), random.Random(0), 18), Importer(sound)

    assert {trial(sound, kind, damaged, True, importer)[1:] for kind, damaged in every} == {(0, False)}


def test_every_row_of_a_sound_file_is_salvaged_as_it_is(tmp_path):
    for sample in ("state-3", "state-4", "indexer-4"):
        folder = shutil.copytree(ROOT / "tests" / "formats" / sample, tmp_path / sample)
        with Database(folder) as db, SqliteFile(tmp_path / f"{sample}.db") as new:
            found = salvage.salvage(ROOT / "tests" / "formats" / sample / FILE_NAME, new)
            tables = set(db.column("SELECT name FROM sqlite_schema WHERE type = 'table'"))
            for table in tables - {"sqlite_sequence", "gallery_revision", "sightings_deleted"}:
                assert new.rows(f"SELECT * FROM {table}") == db.rows(f"SELECT * FROM {table}"), table
        assert found.incomplete == set()


@pytest.mark.parametrize("page", ["header", "faces", "visits", "people_by_name", "weights", "cut"])
def test_without_a_spare_a_bad_page_that_holds_no_face_costs_no_person_or_visit(sound, db_path, home, page):
    (home / spare.FILE_NAME).unlink()
    if page == "cut":
        with Database(home) as db:
            db.rows("CREATE TABLE padding AS SELECT zeroblob(9000)")
        db_path.write_bytes(db_path.read_bytes()[:-PAGE])
    elif page == "faces":  # Two faces fit on its root, so it is their index that goes.
        overwrite(db_path, root_of(sound, "faces_by_kind"))
    else:
        overwrite(db_path, 1 if page == "header" else root_of(sound, page))
    damaged = db_path.read_bytes()

    done = repair(home)

    with opened(home, sound) as gallery:
        assert everything(gallery.db) == everything(sound.db)
        assert (len(gallery.matcher().people), len(visits.search(gallery.db))) == (2, 100)
    assert (done.people, done.kept.read_bytes()) == (2, damaged)


def test_without_a_spare_lost_names_come_from_an_index_and_are_reported(sound, db_path, home):
    (home / spare.FILE_NAME).unlink()
    overwrite(db_path, root_of(sound, "people"))

    done = repair(home)

    assert (sorted(done.details_lost), done.damaged, done.without_photos) == (NAMES, ("people",), ())


@pytest.mark.parametrize("damage", ["empty", "missing", "people", "crop"])
def test_the_spare_gives_back_everyone_with_their_limits(sound, db_path, home, damage):
    if damage in ("empty", "missing"):
        db_path.write_bytes(b"") if damage == "empty" else db_path.unlink()
        with pytest.raises(DamagedStore, match=f"{damage}.*edgeface repair"):
            Database(home)
    else:
        overwrite(db_path, last_page_of_crop(sound) if damage == "crop" else root_of(sound, "people"))

    repair(home)

    with Database(home) as db:
        assert everything(db) == everything(sound.db)


@reusing_fixtures
@given(st.data())
def test_any_bytes_anywhere_are_repaired_into_a_sound_file(sound, tmp_path_factory, data):
    damaged = bytearray(sound.db.path.read_bytes())
    pages = st.sampled_from([1, *(root_of(sound, table) for table in ("people", "faces", "visits"))])
    for page, at, junk in data.draw(st.lists(st.tuples(pages, st.integers(0, 120), st.binary(max_size=6)), max_size=4)):
        at = (page - 1) * PAGE + (at if at < 60 or page > 1 else at + 40)
        damaged[at : at + len(junk)] = junk
    ((home := tmp_path_factory.mktemp("fuzzed")) / FILE_NAME).write_bytes(damaged)

    repair(home)

    with Database(home) as db:
        check_database(db)
        assert len(people.summaries(db)) <= 2


def test_repair_leaves_a_sound_file_alone_and_refuses_one_in_use(sound, db_path, home):
    assert (repair(home).fault, db_path.read_bytes()) == (None, sound.db.path.read_bytes())
    with Database(home):
        overwrite(db_path, root_of(sound, "visits"))
        with pytest.raises(StoreError, match="Stop it first"):
            repair(home)
    assert set_aside(home) == []


def test_forgetting_covers_the_spare_the_damaged_file_and_stale_parts(sound, db_path, home):
    overwrite(db_path, root_of(sound, "visits"))
    repair(home)
    (face,) = people.faces(sound.db, sound.person(NAMES[1]).id)
    with opened(home, sound) as gallery:
        (home / ".edgeface-part-killed00.db").write_bytes(face.crop)
        forget(gallery, NAMES[1])

    assert [trace for trace in (b"Grace", b"grace", face.crop[1000:1032]) if trace in all_bytes(home)] == []
    db_path.write_bytes(b"")
    assert repair(home).people == 1


def test_a_spare_that_is_behind_brings_back_nobody_who_was_forgotten_on_a_damaged_card(sound, db_path, home):
    with Database(home) as db:
        people.delete_person(db, sound.person(NAMES[1]).id)
    overwrite(db_path, last_page_of_crop(sound))

    assert repair(home).people == 1


def test_the_spare_is_written_only_when_the_gallery_changes_and_never_from_a_damaged_file(sound, db_path, home):
    copy = home / spare.FILE_NAME
    with opened(home, sound) as gallery:
        before = copy.read_bytes()
        visits.delete(gallery.db, ["0" * 16])
        spare.keep(gallery.db)
        assert copy.read_bytes() == before
        copy.write_bytes(b"noise" * 1000)
        care.rename(gallery, NAMES[0], "Eileen")
        spare.keep(gallery.db)
        with Database(home, on_spare=True) as held:
            assert everything(held) == everything(gallery.db)
    before = copy.read_bytes()
    overwrite(db_path, root_of(sound, "people"))

    with Database(home) as db, pytest.raises(DamagedStore):
        spare.keep(db)

    assert copy.read_bytes() == before


def test_repair_moves_over_every_look_of_a_visit_that_was_stored_in_the_spare(sound, db_path, home):
    best, other = (people.faces(sound.db, sound.person(name).id)[0].crop for name in NAMES)
    with Database(home, on_spare=True) as db:
        stranger = StoredVisit("v", "a", "b", 4e9, 4e9, "stranger", None, 1.5, None)
        visits.add(db, stranger, visits.VisitFace("hybrid-0", b"", best, (other,)))
    db_path.write_bytes(b"")

    repair(home)

    with Database(home) as db:
        assert visits.looks_of(db, "v") == [best, other]


def test_a_command_keeps_the_spare_only_if_it_changes_the_gallery(cli, db_path, home):
    (copy := home / spare.FILE_NAME).unlink()
    assert (cli("people").status, copy.exists()) == (0, False)

    cli("rename", NAMES[0], "Eileen")

    db_path.write_bytes(b"")
    repair(home)
    with Database(home) as db:
        assert [person.name for person in people.summaries(db)] == ["Eileen", NAMES[1]]


def test_the_daemon_keeps_a_spare_names_from_it_loudly_and_repair_keeps_those_visits(cli, db_path, home, clip):
    (home / spare.FILE_NAME).unlink()
    cli("run", "--source", clip)
    db_path.write_bytes(b"")

    ran, listed = cli("run", "--source", clip, "--json"), cli("people", "--json")

    assert {event["name"] for event in ran.records if event["event_type"] == "recognized"} == set(NAMES)
    assert "spare copy" in ran.err and "edgeface repair" in ran.err
    assert (listed.status, listed.out, json.loads(listed.err)["code"]) == (1, "", "damaged_store")
    assert cli("repair", "--json").records[0]["people"] == 2
    with Database(home) as db:
        assert sorted(name for _, name in visits.search(db)) == NAMES


@pytest.mark.parametrize("write", ["export", "backup", "copy"])
def test_a_damaged_crop_never_replaces_the_last_good_backup(sound, db_path, home, tmp_path, write):
    (good := tmp_path / "good").write_bytes(b"the last good backup")
    overwrite(db_path, last_page_of_crop(sound))

    with opened(home, sound) as gallery, pytest.raises(DamagedStore, match="edgeface repair"):
        if write == "export":
            archive.export_gallery(gallery, good)
        (backups.back_up if write == "backup" else backups.copy_database)(gallery.db, good)

    assert (good.read_bytes(), sorted(path.name for path in tmp_path.iterdir())) == (
        b"the last good backup",
        ["good", "home"],
    )


@pytest.mark.parametrize(
    ("damage", "taken", "listed"),
    [
        (lambda data: data[:5000] + bytes(PAGE) + data[5000 + PAGE :], NAMES[1:], NAMES[:1]),
        (lambda data: data.replace(b"}\n{", b"\0\0{", 2).replace(b"\0\0{", b"}\n{", 1), NAMES[1:], NAMES[:1]),
        (lambda data: data[:-500], NAMES[:1], NAMES[1:]),
        (lambda data: b"".join(data.splitlines(True)[:2]), NAMES[:1], ["export"]),
        (lambda data: bytes(10) + data[10:], NAMES, ["export"]),
    ],
)
def test_import_takes_every_sound_person_and_lists_the_rest(sound, gallery, tmp_path, damage, taken, listed):
    archive.export_gallery(sound, path := tmp_path / "export")
    path.write_bytes(damage(path.read_bytes()))

    results = importing.import_gallery(gallery, path)

    assert [person.name for person in people.summaries(gallery.db)] == taken
    assert [one.name for one in results if one.code == "damaged_export"] == listed


def test_what_is_no_export_or_a_newer_one_is_refused(gallery, tmp_path, hopper):
    cases = {b"": "not a whole", hopper.read_bytes(): "not a whole", b'{"edgeface_gallery":99,"people":0}': "newer"}
    for data, message in cases.items():
        (path := tmp_path / "file").write_bytes(data)
        with pytest.raises(GalleryError, match=message):
            importing.import_gallery(gallery, path)


@reusing_fixtures
@given(st.integers(0, 1200), st.binary(max_size=4))
def test_a_damaged_export_accounts_for_everyone(sound, tmp_path, place, junk):
    archive.export_gallery(sound, path := tmp_path / "gallery.jsonl")
    data = path.read_bytes()
    path.write_bytes(data[:place] + junk + data[place + 2 :])

    try:
        read = list(archive.read_archive(path))
    except GalleryError as error:
        assert "newer" in str(error)
    else:
        assert NAMES[1] in [one.name for one in read] and len(read) >= 2


def test_export_removes_stale_parts_but_not_one_in_use_or_anyone_elses_file(sound, tmp_path):
    stale = [tmp_path / name for name in (".edgeface-part-abcd1234.jsonl", ".gallery-part-abcd1234.jsonl")]
    for path in (*stale, other := tmp_path / ".thesis-part-abcd1234.txt"):
        path.write_text("faces")

    with scratch_for(tmp_path / "another") as in_use:
        in_use.write_text("faces")
        archive.export_gallery(sound, tmp_path / "gallery.jsonl")
        assert [path.exists() for path in (*stale, other, in_use)] == [False, False, True, True]


def test_a_backup_restores_everything_on_a_new_card(cli, sound, db_path, home, tmp_path):
    (home / "config.toml").write_text('device = "porch"\n')
    source_zones.save(home, "other", "usb", (), pavement := (((0, 0), (1, 0), (1, 0.2)),))
    assert cli("backup", file := tmp_path / "door.zip").status == 0
    new = tmp_path / "new"

    assert "edgeface restore" in cli("backup", file, "--home", new).err
    assert cli("restore", file, "--home", new, "--yes", "--json").records[0]["people"] == 2

    with Database(new) as db:
        assert (everything(db), len(visits.search(db))) == (everything(sound.db), 100)
    assert (load_settings(home=new).device, source_zones.unlisted_camera(new, "usb").ignore) == ("porch", pavement)


@pytest.mark.parametrize("damaged", [False, True])
def test_a_restore_names_those_whom_it_brings_back(cli, sound, db_path, home, tmp_path, damaged):
    with opened(home, sound) as gallery:
        backups.back_up(gallery.db, tmp_path / "door.zip")
        forget(gallery, NAMES[1])
    if damaged:
        db_path.write_bytes(b"")

    assert f"whom you had forgotten: {NAMES[1]}.\n" in cli("restore", tmp_path / "door.zip", "--yes").out


def test_the_library_keeps_the_spare_too(sound, db_path, home):
    with Edgeface() as door:
        door.label(NAMES[0], "ignore")
    db_path.write_bytes(b"")

    repair(home)

    with Edgeface() as door:
        assert door.people()[0].labels == ("ignore",)


def test_a_bad_backup_changes_nothing_and_writes_nowhere_else(sound, db_path, home, tmp_path):
    backups.back_up(sound.db, file := tmp_path / "door.zip")
    whole, before = file.read_bytes(), all_bytes(home)
    for data in (b"", whole[:-100], whole[:50_000] + b"noise" + whole[50_005:], sound.db.path.read_bytes()[:-PAGE]):
        file.write_bytes(data)
        with pytest.raises(StoreError, match="not a whole backup"):
            backups.restore(home, file)
    assert all_bytes(home) == before
    file.write_bytes(whole)
    with zipfile.ZipFile(file, "a") as added:
        added.writestr("../outside.pem", "x")

    backups.restore(home, file)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["door.zip", "home"]
