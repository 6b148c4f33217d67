"""What `import` does to the details of someone who is enrolled already."""

import time

import pytest
from msgspec.structs import replace

from edgeface.gallery import archive, care, details, importing
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.gallery.undoing import take_back
from edgeface.indexer import pairing
from edgeface.store import undo
from edgeface.store.people import Details


@pytest.fixture
def imported(gallery, collins, tmp_path):
    """Import Ann with some details into a gallery that has her with others. Returns the result and her details."""

    def run(here, in_file):
        with Gallery(replace(gallery.settings, home=tmp_path / "other"), gallery.engine) as other:
            for side, said in ((gallery, here), (other, in_file)):
                enroll(side, "Ann", [collins])
                details.change(side, side.person("Ann"), said)
            archive.export_gallery(other, tmp_path / "export")
        (result,) = importing.import_gallery(gallery, tmp_path / "export")
        return result, details.of(gallery, gallery.person("Ann"))

    return run


def test_she_gets_every_label_and_the_stricter_limits_until_that_is_undone(gallery, imported):
    here = Details(("family",), groups=("lab", "lobby"), until=5e9)

    result, said = imported(here, Details(("ignore", "Family"), "7", groups=("Lab",), until=4e9))

    assert said == Details(("ignore", "family"), "7", groups=("lab",), until=4e9)
    assert (result.reason, result.changed) == (None, ("labels", "external_id", "groups", "until"))
    take_back(gallery, undo.newest(gallery.db)[0].id)
    assert details.of(gallery, gallery.person("Ann")) == here


def test_a_file_without_limits_lifts_none(imported):
    result, said = imported(here := Details(("ignore",), groups=("lab",), until=4e9), Details())

    assert (said, result.changed) == (here, ())


def test_an_end_long_past_stops_her_name_but_does_not_erase_her(gallery, imported):
    _, said = imported(Details(), Details(until=1e9))
    gallery.hook.tidy()

    assert said.until == pytest.approx(time.time(), abs=60)
    assert gallery.hook.withheld() == {gallery.person("Ann").id}


@pytest.mark.parametrize("groups_here", [(), ("lobby",)])
def test_groups_that_would_leave_her_no_door_are_left_out_and_listed(gallery, imported, groups_here):
    pairing.become_indexer(gallery.db)

    result, said = imported(Details(groups=groups_here), Details(("ignore",), groups=("lab",)))

    assert (result.code, said) == ("no_such_group", Details(("ignore",), groups=groups_here))


def test_a_gallerys_own_earlier_export_brings_back_no_label_or_limit(gallery, collins, tmp_path):
    enroll(gallery, "Ann", [collins])
    ann = details.change(gallery, gallery.person("Ann"), Details(("staff",), until=4e9))
    archive.export_gallery(gallery, tmp_path / "export")
    details.change(gallery, ann, Details())

    importing.import_gallery(gallery, tmp_path / "export")

    assert details.of(gallery, ann) == Details()


def test_nor_does_it_for_someone_who_has_been_merged_since(gallery, collins, hopper, tmp_path):
    pairing.become_indexer(gallery.db)
    enroll(gallery, "Ann", [collins])
    enroll(gallery, "Guest", [hopper])
    details.change(gallery, gallery.person("Guest"), Details(("ignore",), until=4e9))
    archive.export_gallery(gallery, tmp_path / "export")
    ann = details.change(gallery, care.merge(gallery, "Guest", "Ann"), Details())

    importing.import_gallery(gallery, tmp_path / "export")

    assert details.of(gallery, ann) == Details()
