"""The label `ignore` hides only whom it was meant to."""

import pytest

from edgeface.core.errors import GalleryError
from edgeface.gallery import care, details, inbox
from edgeface.gallery.enrolling import enroll
from edgeface.store import people
from edgeface.store.people import Details
from tests.gallery.visiting import crop_of, visit


def test_ignoring_a_face_that_may_be_someone_enrolled_is_doubted(gallery, lfw):
    enroll(gallery, "Ben", lfw[0][:1])
    card = inbox.find(gallery, visit(gallery, crop_of(gallery.engine, lfw[0][1]), "unclear"))
    assert card.resembles == gallery.person("Ben")

    with pytest.raises(GalleryError, match="may be Ben, whom ignoring it would hide too") as refusal:
        inbox.ignore(gallery, card.id)

    assert (refusal.value.code, len(people.summaries(gallery.db))) == ("matches_another", 1)
    assert inbox.ignore(gallery, card.id, force=True).ignored


def test_a_merge_that_passes_the_label_on_says_so(cli, gallery, collins, hopper):
    enroll(gallery, "Eileen", [collins])
    enroll(gallery, "Neighbour", [hopper])
    details.set_labels(gallery, gallery.person("Neighbour"), ["ignore"])

    assert "Eileen now has the label `ignore`" in cli("merge", "Neighbour", "Eileen").err


@pytest.mark.parametrize("said", [Details(("ignore",)), Details(external_id="007"), Details(until=4e9)])
def test_details_wait_for_new_photos(gallery, collins, said):
    enroll(gallery, "Eileen", [collins])
    person = details.change(gallery, gallery.person("Eileen"), said)

    care.erase_all_photos(gallery, person)

    assert people.details(gallery.db, person.id) == said
