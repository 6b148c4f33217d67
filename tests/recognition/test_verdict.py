"""Evidence, the schedule of looks and the verdict, each alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.core.types import Person
from edgeface.core.vectors import LIGHT_DIMENSIONS, identity, joined
from edgeface.matching.matcher import Match
from edgeface.recognition.evidence import EncodedLook, Evidence
from edgeface.recognition.schedule import landmarks_every_s, wants_encoding
from edgeface.recognition.verdict import Standing, judge, why_unclear
from edgeface.recognition.visit import Glance
from edgeface.vision.geometry import Square
from edgeface.vision.tracking import Track


def look(time_s=0, quality=1, good=True, side=100, face=(1, 0)):
    return EncodedLook(joined(np.array(face), np.ones(LIGHT_DIMENSIONS)), quality, good, side, time_s)


def seen(*looks):
    evidence = Evidence()
    for one in looks:
        evidence.add(one)
    return evidence


def at(surplus, lead=5, newest_agrees=True):
    return Standing(Match(Person("1", "Ada"), 5 + surplus, surplus, lead), newest_agrees)


def test_looks_are_weighted_by_quality_and_those_that_disagree_shorten_the_mean():
    assert identity(seen(look(quality=0.3), look(quality=0.1, face=(0, 1))).mean) == pytest.approx([0.75, 0.25])


def test_an_hour_of_other_looks_is_soon_outvoted():
    evidence = seen(*[look(face=(0, 1))] * 1000, *[look()] * 8)

    assert (identity(evidence.mean).tolist(), evidence.count) == ([1, 0], 1008)


@pytest.mark.parametrize(
    ("looks", "standing", "verdict"),
    [
        ([look()], at(1.1), "recognized"),
        ([look()], at(0.6), "unclear"),
        ([look(), look()], at(0.6), "recognized"),
        ([look(quality=0.04)] * 2, at(2), "unclear"),
        ([look()] * 3, at(4, lead=0.3), "unclear"),
        ([look()] * 3, at(4, newest_agrees=False), "unclear"),
    ],
)
def test_the_fewer_and_poorer_the_looks_the_more_a_name_needs(looks, standing, verdict):
    assert judge(seen(*looks), standing, 60) == verdict


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=20), st.floats(-9, -0.001), st.booleans())
def test_no_number_of_looks_gives_a_name_under_the_threshold(qualities, surplus, ended):
    assert judge(seen(*(look(quality=one) for one in qualities)), at(surplus), 60, ended) != "recognized"


def test_a_stranger_is_called_after_two_seconds_and_a_near_miss_after_six():
    evidence = seen(look(0), look(1), look(3))

    assert [judge(evidence, at(-3), now_s) for now_s in (1.9, 3)] == ["unclear", "stranger"]
    assert [judge(evidence, at(-0.5), now_s) for now_s in (3, 6)] == ["unclear", "stranger"]


def test_the_wait_starts_again_while_a_face_comes_nearer():
    assert judge(seen(look(0, side=60), look(2, side=100), look(3)), at(-3), 3) == "unclear"


def test_poor_looks_never_make_a_stranger_and_their_flaw_is_the_reason():
    evidence = seen(*(look(time_s, good=False) for time_s in range(9)))
    evidence.flaws.update(["too dark", "too dark", "blurred"])

    assert (judge(evidence, at(-3), 9, ended=True), why_unclear(evidence, at(-3))) == ("unclear", "too dark")


def test_a_promising_visit_is_looked_at_most_and_a_settled_one_least():
    evidence = seen(look(), look())
    cases = (0.2, False, True), (-3, False, True), (-6, False, False), (4, True, False), (4, True, True)

    paces = [
        landmarks_every_s(evidence, at(surplus), settled, Track(Square(0, 0, 100), 0, steady=steady))
        for surplus, settled, steady in cases
    ]

    assert paces == sorted(set(paces))


def test_one_good_look_and_a_poor_one_make_a_stranger_only_with_nobody_in_reach():
    evidence = seen(look(0, good=False), look(1))

    assert [judge(evidence, at(surplus), 1, ended=True) for surplus in (-5, -3)] == ["stranger", "unclear"]
    assert judge(seen(look()), at(-9), 1, ended=True) == "unclear"


def test_the_look_that_a_strangers_verdict_waits_for_is_taken_in_time():
    evidence = seen(look(0), look(0.1), look(0.2))
    evidence.crop_quality = 1

    assert [wants_encoding(evidence, at(-6), False, 1, True, rested_s) for rested_s in (0.5, 1)] == [False, True]


def test_good_looks_must_agree_more_than_poor_ones_for_the_network_to_rest():
    def glances(quality):
        return [Glance(None, np.array(texture), quality) for texture in ((1, 0), (0.55, 0.835))]

    assert [Glance.like(*glances(quality), 0.43) for quality in (0.07, 1)] == [True, False]


def test_a_named_face_is_encoded_again_from_time_to_time():
    assert [wants_encoding(seen(look()), at(4), True, 1, True, rested_s) for rested_s in (1, 10)] == [False, True]


def test_a_stranger_rests_the_network_until_a_much_better_look_comes():
    evidence = seen(look(), look())
    evidence.crop_quality = 0.3

    assert [wants_encoding(evidence, at(-3), False, quality, True, 0.2) for quality in (0.3, 0.6)] == [False, True]
