"""Corrections, and taking them back. The faces are real, and each is encoded only once."""

import functools
import shutil
import time

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from msgspec.structs import replace

from edgeface.core.errors import GalleryError
from edgeface.gallery import candidates, care, corrections, details, inbox, limits, weights
from edgeface.gallery.enrolling import Seen, enroll
from edgeface.gallery.journal import undoable
from edgeface.gallery.state import Gallery
from edgeface.gallery.undoing import take_back
from edgeface.indexer import pairing
from edgeface.store import people, retention, undo, visits
from edgeface.vision.encoding import Encoder
from tests.gallery.visiting import crop_of, visit


@pytest.fixture(scope="module")
def faces(engines, lfw):
    """Three people's crops, six of each."""
    return [[crop_of(engines("hybrid"), photo) for photo in photos[:6]] for photos in lfw[:3]]


@pytest.fixture
def ann(gallery, faces):
    enroll(gallery, "Ann", [Seen("", crop) for crop in faces[0][:2]])
    return gallery.person("Ann")


def undo_last(gallery):
    take_back(gallery, undo.newest(gallery.db)[0].id)


def name_for(gallery, crop):
    match = gallery.matcher().match(weights.encode_crop(gallery.engine, crop))
    return match and match.person and match.person.name


def state_of(gallery):
    db = gallery.db
    everyone = {
        one.id: (one.name, people.details(db, one.id), people.faces(db, one.id)) for one in people.summaries(db)
    }
    cards = [stranger.visits for stranger in inbox.strangers(gallery)]
    return everyone, [(one, visits.looks_of(db, one.id)) for one, _ in visits.search(db)], cards, people.merges(db)


def test_undoing_restores_the_state_and_the_next_verdict(gallery, faces, tmp_path, monkeypatch):
    look_once = functools.cache(weights.look_at_crop)
    for module in (weights, candidates):
        monkeypatch.setattr(module, "look_at_crop", look_once)
    monkeypatch.setattr(Encoder, "encode", functools.cache(Encoder.encode))
    enroll(gallery, "Ann", [Seen("", faces[0][0])])
    enroll(gallery, "Bea", [Seen("", faces[1][0])])
    visit_ids = [visit(gallery, crop) for own in faces for crop in own[3:5]]
    probes, undone = np.array([weights.encode_crop(gallery.engine, crop) for own in faces for crop in own[3:]]), set()
    names, some_visit = st.sampled_from(["Ann", "Bea", "Cy"]), st.sampled_from(visit_ids)

    class Corrections(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            (home := tmp_path / "copy").mkdir()
            gallery.db.copy_to(home / gallery.db.path.name)
            self.gallery, self.earlier = Gallery(replace(gallery.settings, home=home), gallery.engine), []
            self.gallery.scales = gallery.scales

        def seen(self):
            matcher = self.gallery.matcher()
            scores = matcher.scores(probes).round(3).tolist() if matcher.people else []
            return state_of(self.gallery), matcher.people, scores

        def attempt(self, change):
            """A refusal changes nothing. "Not me" may itself undo a step, which ends what can be compared."""
            before, steps = self.seen(), undo.newest(self.gallery.db)
            try:
                change(self.gallery)
            except GalleryError:
                assert self.seen() == before
            now = undo.newest(self.gallery.db)
            if now[len(now) - len(steps) :] != steps or (now == steps and self.seen() != before):
                self.earlier.clear()
            elif now != steps:
                self.earlier.append((before, now[: len(now) - len(steps)]))

        @rule(name=names, who=st.integers(0, 2), photo=st.integers(0, 2))
        def enrol(self, name, who, photo):
            def change(gallery):
                with undoable(gallery, "enrolled", people.by_name(gallery.db, name)) as noting:
                    enroll(gallery, name, [Seen("", faces[who][photo])], force=True)
                    noting.person = people.by_name(gallery.db, name)

            self.attempt(change)

        @rule(visit_id=some_visit)
        def not_me(self, visit_id):
            self.attempt(lambda gallery: corrections.not_me(gallery, visit_id))

        @rule(visit_id=some_visit, name=names, force=st.booleans())
        def name(self, visit_id, name, force):
            self.attempt(lambda gallery: inbox.confirm(gallery, visit_id, name, force))

        @rule(visit_id=some_visit, how=st.sampled_from([inbox.dismiss, inbox.ignore]))
        def send_away(self, visit_id, how):
            self.attempt(lambda gallery: how(gallery, visit_id))

        @rule(pair=st.permutations(["Ann", "Bea"]))
        def merge(self, pair):
            self.attempt(lambda gallery: care.merge(gallery, *pair))

        @rule(old=names, new=names)
        def rename(self, old, new):
            self.attempt(lambda gallery: care.rename(gallery, old, new))

        @rule(name=names, hours=st.sampled_from([None, 1, 8]), labels=st.sampled_from([(), ("family",)]))
        def limit_and_label(self, name, hours, labels):
            until = hours and time.time() + 3600 * hours
            self.attempt(lambda gallery: limits.limit(gallery, gallery.person(name), (), until))
            self.attempt(lambda gallery: details.set_labels(gallery, gallery.person(name), labels))

        @precondition(lambda self: self.earlier)
        @rule()
        def undo(self):
            before, steps = self.earlier.pop()
            undone.update(take_back(self.gallery, step.id).action for step in steps)
            assert self.seen() == before

        def teardown(self):
            try:
                while self.earlier:
                    self.undo()
            finally:
                self.gallery.db.close()
                shutil.rmtree(self.gallery.settings.home)

    run_state_machine_as_test(Corrections, settings=settings(max_examples=16, stateful_step_count=10))

    assert undone >= {"enrolled", "said “not me” for", "named a visit as", "merged someone into", "set limits for"}


@pytest.mark.parametrize("keep_strangers", [True, False])
@pytest.mark.parametrize("by_removing_the_mark", [True, False])
def test_undoing_not_me_gives_the_visit_its_name_again(gallery, faces, ann, keep_strangers, by_removing_the_mark):
    gallery.settings = replace(gallery.settings, keep_strangers=keep_strangers)
    visit_id, before = visit(gallery, faces[0][2]), state_of(gallery)
    corrections.not_me(gallery, visit_id)
    retention.expire_visits(gallery.db, replace(gallery.settings, keep_strangers=keep_strangers), time.time())
    assert (name_for(gallery, faces[0][2]), len(inbox.strangers(gallery))) == (None, keep_strangers)

    if by_removing_the_mark:
        care.remove_photo(gallery, "Ann", people.face_id(faces[0][2]))
    else:
        undo_last(gallery)

    assert (state_of(gallery), name_for(gallery, faces[0][2]), undo.newest(gallery.db)) == (before, "Ann", [])


def test_naming_a_card_that_holds_a_not_me_face_lifts_the_mark(gallery, faces, ann):
    corrections.not_me(gallery, visit_id := visit(gallery, faces[0][2]))
    assert inbox.find(gallery, visit_id).resembles is None

    inbox.name_stranger(gallery, visit_id, "ann")

    assert set(people.face_kinds(gallery.db, ann.id).values()) == {"photo"}
    assert name_for(gallery, faces[0][3]) == "Ann"


def test_a_mark_from_another_visit_of_that_face_is_lifted_only_when_asked(gallery, faces, ann):
    corrections.not_me(gallery, marked := visit(gallery, faces[0][2]))
    inbox.dismiss(gallery, marked)
    visit_id = visit(gallery, faces[0][2] + b"\0")
    with pytest.raises(GalleryError, match="--force, which lifts the mark"):
        inbox.name_stranger(gallery, visit_id, "Ann")

    inbox.name_stranger(gallery, visit_id, "Ann", force=True)

    assert name_for(gallery, faces[0][2]) == "Ann"


@pytest.mark.parametrize("days_later", [0, 8])
def test_not_me_takes_back_a_naming_by_hand(gallery, faces, ann, days_later):
    visit_id, before = visit(gallery, faces[1][0]), state_of(gallery)
    inbox.name_stranger(gallery, visit_id, "Ann", force=True)
    undo.prune(gallery.db, time.time() + days_later * 86_400)

    assert corrections.not_me(gallery, visit_id).closest is None
    assert state_of(gallery) == before


def test_undoing_a_new_person_keeps_the_visits_that_they_had_since(gallery, faces):
    inbox.name_stranger(gallery, visit(gallery, faces[0][0]), "Ann")
    assert visits.by_id(gallery.db, visit(gallery, faces[0][0])).person_id

    undo_last(gallery)

    assert [one.verdict for one, _ in visits.search(gallery.db)] == ["stranger"] * 2
    assert not people.summaries(gallery.db)


def test_a_dismissed_face_is_erased_after_an_hour(gallery, faces):
    inbox.dismiss(gallery, visit_id := visit(gallery, faces[0][0]))
    assert not visits.face_of(gallery.db, visit_id) and visits.unnamed_faces(gallery.db)

    retention.expire_visits(gallery.db, gallery.settings, time.time() + 3601)

    assert (visits.unnamed_faces(gallery.db), undo.newest(gallery.db)) == ([], [])


def test_an_undo_waits_for_the_later_change_that_overtook_it(gallery, faces, ann):
    enroll(gallery, "Bea", [Seen("", faces[1][0])])
    for labels in (["a"], ["b"]):
        details.set_labels(gallery, ann, labels)
    care.merge(gallery, "Ann", "Bea")
    merge, second, first = (step.id for step in undo.newest(gallery.db))

    for blocked, reason, blocker in ((second, "merged into another", merge), (first, "changed again", second)):
        with pytest.raises(GalleryError, match=reason):
            take_back(gallery, blocked)
        take_back(gallery, blocker)
    with pytest.raises(GalleryError, match="undone already"):
        take_back(gallery, merge)


def test_forgetting_takes_what_an_undo_would_need(gallery, faces, ann):
    enroll(gallery, "Beatrice", [Seen("", faces[1][0])])
    care.rename(gallery, "Ann", "Annabel")
    care.merge(gallery, "Annabel", "Beatrice")

    care.forget(gallery, "Beatrice")

    assert not [word for word in (b"Annabel", b"Beatrice", ann.id.encode()) if word in gallery.db.path.read_bytes()]


def test_a_picture_of_a_face_is_neither_offered_nor_enrolled(gallery, faces, ann):
    visit_id = visit(gallery, faces[0][2], verdict="spoof")

    assert not inbox.strangers(gallery)
    with pytest.raises(GalleryError, match="never enrolled"):
        inbox.confirm(gallery, visit_id, "Ann", force=True)


@pytest.mark.slow
def test_the_commands_confirm_ignore_and_undo(cli, gallery, faces, ann):
    near, other = visit(gallery, faces[0][2], verdict="unclear"), visit(gallery, faces[1][0])
    before = state_of(gallery)

    assert f"Is this Ann? If so: edgeface confirm {near}" in cli("inbox").out
    assert cli("confirm", near).out == "Confirmed 1 visit as Ann\n"
    assert cli("inbox", "ignore", other, "--json").records[0]["labels"] == ["ignore"]
    ignoring, naming = cli("undo", "--list", "--json").records
    take_back(gallery, naming["id"])
    assert cli("undo").out == "Undone: ignored Ignored visitor\n"
    assert state_of(gallery) == before and ignoring["action"] == "ignored"


def mark(gallery, name, crop):
    with gallery.changing(person := gallery.person(name)):
        people.add_face(gallery.db, person.id, people.face_id(crop), crop, "not_me")


def is_stored(gallery, crop):
    """A crop spans pages, so one of two short pieces lies whole on one."""
    data = gallery.db.path.read_bytes()
    return crop[2000:2032] in data or crop[2100:2132] in data


@pytest.mark.parametrize("kept_by", ["a lifted mark", "a merge"])
def test_forgetting_takes_her_face_out_of_other_peoples_steps_and_leaves_the_rest(gallery, faces, ann, kept_by):
    hers, anothers = faces[1][2], faces[2][0]
    enroll(gallery, "Bea", [Seen("", crop) for crop in faces[1][:2]])
    enroll(gallery, "Annie", [Seen("", faces[0][2])], force=True)
    for name in ("Ann", "Annie"):
        for crop in (hers, anothers):
            mark(gallery, name, crop)
    if kept_by == "a merge":
        care.merge(gallery, "Annie", "Ann")
    else:
        with undoable(gallery, "named a visit as", annie := gallery.person("Annie")):
            for crop in (hers, anothers):
                people.delete_face(gallery.db, annie.id, people.face_id(crop))
    vector = people.vectors(gallery.db, ann.id, gallery.engine.encoder.id, "not_me")[people.face_id(hers)]

    care.forget(gallery, "Bea")

    assert not is_stored(gallery, hers) and vector[:32] not in gallery.db.path.read_bytes()
    undo_last(gallery)
    assert {face.crop for face in people.faces(gallery.db, gallery.person("Annie").id)} == {faces[0][2], anothers}


def test_removing_every_photo_can_be_undone_but_not_for_one_that_was_erased_since(gallery, faces, ann):
    care.remove_all_photos(gallery, ann)
    enroll(gallery, "Ann", [Seen("", faces[0][0]), Seen("", faces[0][2])])

    care.remove_photo(gallery, "Ann", people.face_id(faces[0][0]))

    assert not is_stored(gallery, faces[0][0])
    undo_last(gallery)
    assert {face.crop for face in people.faces(gallery.db, ann.id)} == {faces[0][1], faces[0][2]}


def test_photos_that_wait_for_an_undo_still_find_her_unnamed_visits(gallery, faces, ann):
    visit(gallery, faces[0][2], "stranger")
    anothers = visit(gallery, faces[1][0], "stranger")
    care.remove_all_photos(gallery, ann)

    care.forget(gallery, "Ann")

    assert [one.id for one, _ in visits.search(gallery.db)] == [anothers] and not is_stored(gallery, faces[0][0])


def test_an_indexer_drops_its_old_steps_too(gallery, faces, ann):
    pairing.become_indexer(gallery.db)
    care.remove_all_photos(gallery, ann)

    retention.expire_sightings(gallery.db, gallery.settings, time.time() + undo.KEPT_S + 1)

    assert not is_stored(gallery, faces[0][0])
