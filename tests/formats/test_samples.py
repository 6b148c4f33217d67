"""What earlier versions stored must open whole.

The samples come from NASA's portrait of Eileen Collins and the US Navy's of Grace Hopper, both in the public domain.
"""

import io
import json
import shutil
import tomllib
from pathlib import Path
from zipfile import ZipFile

import msgspec
import pytest

from edgeface import __version__
from edgeface.cameras import source_zones
from edgeface.core.settings import CameraSettings, Settings, load_settings
from edgeface.gallery import archive, importing, own_data
from edgeface.gallery.enrolling import enroll
from edgeface.library import Edgeface
from edgeface.models import fitted
from edgeface.search import catalogue
from edgeface.store import visits
from edgeface.store.database import Database

HERE = Path(__file__).parent


def samples(pattern):
    return pytest.mark.parametrize("sample", sorted(HERE.glob(pattern)), ids=lambda path: path.name)


def test_each_current_format_has_a_sample(gallery):
    current = (
        f"state-{gallery.db.value('PRAGMA user_version')}",
        f"gallery-{archive.FORMAT}.jsonl",
        f"index-{catalogue.FORMAT}",
        f"fleet-{gallery.db.value('PRAGMA user_version')}",
        f"calibration-{fitted.FORMAT}.npz",
        f"person-{own_data.FORMAT}.zip",
        f"config-{__version__.rpartition('.')[0]}.toml",
    )

    assert [name for name in current if not (HERE / name).exists()] == []


@samples("state-*")
@pytest.mark.parametrize("profile", ["hybrid", "texture"])
def test_a_state_folder_keeps_its_people_and_visits(sample, profile, home, collins, hopper):
    shutil.copytree(sample, home)

    with Edgeface(profile=profile) as door, Database(home) as db:
        assert [door.identify(photo)[0].name for photo in (collins, hopper)] == ["Eileen Collins", None]
        assert {(visit.verdict, name) for visit, name in visits.search(db)} == {
            ("recognized", "Eileen Collins"),
            ("stranger", None),
        }


@samples("gallery-*.jsonl")
def test_an_export_imports(sample, gallery):
    assert importing.import_gallery(gallery, sample) == [("Eileen Collins", 1, None, None, ())]


@samples("index-*")
def test_an_index_is_searched(sample, cli, hopper, tmp_path):
    (found,) = cli("search", shutil.copytree(sample, tmp_path / "index"), hopper, "--json").records

    assert [Path(result["file"]).name for result in found["results"]] == ["hopper.jpg", "collins.jpg"]


def test_the_zones_of_a_source_are_kept():
    assert source_zones.unlisted_camera(HERE / "state-10", "usb:1").watch == (((0, 0), (1, 0), (1, 1)),)


def test_zones_of_a_later_format_are_not_taken_for_todays(tmp_path, caplog):
    text = (HERE / "state-10" / source_zones.FILE_NAME).read_text()
    (tmp_path / source_zones.FILE_NAME).write_text(text.replace('"format":1', '"format":2'))

    assert (source_zones.unlisted_camera(tmp_path, "usb:1").watch, "cannot be read" in caplog.text) == ((), True)


@samples("config-*.toml")
def test_every_key_of_a_config_file_keeps_its_value(sample, home, monkeypatch):
    home.mkdir()
    shutil.copy(sample, home / "config.toml")
    for name in ("EDGEFACE_MODELS", "EDGEFACE_LIVENESS"):
        monkeypatch.delenv(name)

    loaded = json.loads(msgspec.json.encode(load_settings(), enc_hook=str))

    written = tomllib.loads(sample.read_text())
    camera = written.pop("cameras")["door"]
    assert {key: loaded[key] for key in written} == written
    assert {key: loaded["cameras"]["door"][key] for key in camera} == camera


def test_the_newest_config_file_has_every_key():
    written = tomllib.loads(max(HERE.glob("config-*.toml")).read_text())

    assert {"home", *written} == set(Settings.__struct_fields__)
    assert set(written["cameras"]["door"]) == set(CameraSettings.__struct_fields__)


def test_a_persons_archive_still_has_the_files_and_fields_that_its_readers_know(gallery, collins):
    def shape(file):
        with ZipFile(file) as held:
            person, photo = (json.loads(held.read(name)) for name in ("person.json", "photos.jsonl"))
            return {*held.namelist(), *person.items() & {("edgeface_person", 1)}, *person, *photo}

    enroll(gallery, "Eileen Collins", [collins])
    own_data.write(gallery, gallery.person("Eileen Collins"), today := io.BytesIO())

    assert shape(HERE / "person-1.zip") <= shape(today)
