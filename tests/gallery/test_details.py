"""Labels, external ids and consent, and two people of one name."""

from datetime import date, timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.core.errors import GalleryError
from edgeface.core.names import clean_external_id, clean_label, typed_name
from edgeface.core.settings import load_settings
from edgeface.gallery import archive, care, details, importing
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.store import people, visits
from edgeface.store.people import Details


@pytest.fixture
def both(gallery, collins, hopper):
    enroll(gallery, "Eileen", [collins])
    enroll(gallery, "Grace", [hopper])
    return gallery.person("Eileen"), gallery.person("Grace")


def refusal(call, *arguments):
    with pytest.raises(GalleryError) as caught:
        call(*arguments)
    return caught.value.code


def test_every_event_carries_labels_and_the_external_id(gallery, collins, film):
    enroll(gallery, "Eileen", [collins])
    details.set_labels(gallery, eileen := gallery.person("Eileen"), ["family", "Night shift"])
    details.set_external_id(gallery, eileen, " 0042 ")

    sent = [msgspec.json.decode(msgspec.json.encode(event)) for event in film()]

    assert {event["name"]: (event["labels"], event["external_id"]) for event in sent} == {
        "Eileen": (["family", "Night shift"], "0042"),
        None: ([], None),
    }


def test_someone_ignored_causes_no_event_or_visit(gallery, both, film):
    details.set_labels(gallery, both[0], ["IGNORE"])

    assert [event.name for event in film()] == ["Grace"]
    assert [name for _, name in visits.search(gallery.db)] == ["Grace"]


def test_a_label_is_spelled_as_it_is_in_use(gallery, both):
    details.set_labels(gallery, both[0], ["Family"])

    assert details.set_labels(gallery, both[1], ["family", "FAMILY", "adult"]).labels == ("Family", "adult")


def test_two_people_share_a_name_only_while_ids_tell_them_apart(gallery, both):
    eileen, grace = both
    details.set_external_id(gallery, eileen, "007")
    assert refusal(care.rename, gallery, "Grace", "eileen") == "name_taken"
    assert refusal(details.set_external_id, gallery, grace, "007") == "external_id_taken"
    details.set_external_id(gallery, grace, "7")

    grace = care.rename(gallery, "Grace", "Eileen")

    assert [gallery.person(one).id for one in ("007", "7", grace.id)] == [eileen.id, grace.id, grace.id]
    assert refusal(care.forget, gallery, "Eileen") == "ambiguous_name"
    assert refusal(details.set_external_id, gallery, grace, None) == "name_taken"
    assert refusal(care.merge, gallery, "7", "007") == "two_people"


def test_an_export_brings_back_details_and_namesakes(gallery, both, tmp_path):
    said = Details(("ignore",), "007", "2020-02-29", ("lab",), 4e9)
    details.change(gallery, both[0], said)
    details.set_external_id(gallery, both[1], "7")
    care.rename(gallery, "Grace", "Eileen")
    archive.export_gallery(gallery, tmp_path / "export")

    with Gallery(load_settings(home=tmp_path / "new"), gallery.engine) as new:
        assert [one.reason for one in importing.import_gallery(new, tmp_path / "export")] == [None, None]
        assert people.everyones_details(new.db) == {both[0].id: said, both[1].id: Details(external_id="7")}
        assert [one.name for one in people.summaries(new.db)] == ["Eileen", "Eileen"]


def test_a_merge_keeps_every_label_the_stricter_limits_and_the_not_me_faces(gallery, both):
    old, kept = both
    details.change(gallery, old, Details(("guest",), "007", "2020-02-29", ("lab", "hall"), 4e9))
    details.change(gallery, kept, Details(("staff",), groups=("lab", "roof"), until=5e9))
    (photo,) = people.faces(gallery.db, old.id)
    for person, face in ((old, "a" * 16), (kept, "b" * 16), (kept, photo.id)):
        people.add_face(gallery.db, person.id, face, photo.crop, "not_me")

    care.merge(gallery, "Eileen", "Grace")

    assert details.of(gallery, kept) == Details(("staff", "guest"), "007", "2020-02-29", ("lab",), 4e9)
    kinds = people.face_kinds(gallery.db, kept.id)
    assert [kinds[face] for face in ("a" * 16, "b" * 16, photo.id)] == ["not_me", "not_me", "photo"]


def test_consent_cannot_lie_ahead(gallery, both):
    assert refusal(details.set_consent, gallery, both[0], date.today() + timedelta(9)) == "bad_time"


@pytest.mark.parametrize("name", ["\u200b", "\u200d\u200c", "\u3164", "\u2800 \ufeff", "\ufe0f", "\U000e0041"])
def test_a_name_of_invisible_characters_is_refused(gallery, both, collins, name):
    assert refusal(enroll, gallery, name, [collins]) == refusal(care.rename, gallery, "Grace", name) == "bad_name"


def test_an_invisible_character_makes_no_second_person(gallery, both, collins):
    assert enroll(gallery, "\ufeffEil\u200been", [collins])[0].code == "already_enrolled"
    assert typed_name("علی\u200cقلی") == "علی\u200cقلی"


@given(st.text(st.sampled_from("a \u200b\u200d\u0301e,\n") | st.characters(), max_size=8))
@pytest.mark.parametrize("clean", [clean_label, clean_external_id, typed_name])
def test_what_is_stored_passes_the_same_check_unchanged(clean, text):
    try:
        stored = clean(text)
    except GalleryError as error:
        assert error.code.startswith("bad_")
    else:
        assert stored is None or clean(stored) == stored
