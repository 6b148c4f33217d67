"""What a visit's evidence amounts to. These are pure functions."""

from typing import NamedTuple

import numpy as np

from edgeface.core.types import Verdict
from edgeface.matching.matcher import Match, Matcher
from edgeface.recognition.evidence import Evidence
from edgeface.vision.liveness import shows_real

NEAR_MISS = -1.0  # A surplus over this may yet turn into a name.
STRANGER_AFTER_S, _NEAR_MISS_AFTER_S = 2.0, 6.0  # A near miss is often the owner in poor light.


class Standing(NamedTuple):
    """A visit against the gallery."""

    match: Match | None = None
    newest_agrees: bool = False  # An event's box is the newest look's, which a swap may have put on another face.

    @property
    def near(self) -> bool:
        return self.match is not None and self.match.surplus > NEAR_MISS

    @property
    def in_reach(self) -> bool:
        """Whether a much better look could still bring a name."""
        return self.match is not None and self.match.surplus > 4 * NEAR_MISS


def standing_of(evidence: Evidence, matcher: Matcher) -> Standing:
    if not evidence.looks or not matcher.people:
        return Standing()
    match, newest = map(matcher.best_of, matcher.scores(np.array([evidence.mean, evidence.looks[-1].vector])))
    return Standing(match, newest.best == match.best and newest.surplus > NEAR_MISS)


def seen_enough(evidence: Evidence, standing: Standing) -> bool:
    """To call someone a stranger takes two looks. Both must be good, unless nobody enrolled is in reach."""
    return evidence.count >= 2 and evidence.good_count >= (2 if standing.in_reach else 1)


def is_real(evidence: Evidence) -> bool | None:
    """False for a picture, and None while the looks do not tell. With liveness off, every face counts as real."""
    return shows_real(readings) if (readings := evidence.readings) else True


def judge(evidence: Evidence, standing: Standing, now_s: float, ended: bool = False) -> Verdict:
    """Return `recognized`, `stranger`, `spoof`, or `unclear` while it is none of them."""
    if not (real := is_real(evidence)):
        return "spoof" if real is False and (ended or len(evidence.looks) > 1) else "unclear"
    match = standing.match
    if match and match.surplus >= 0:
        # A visit is tested again at each look, so without a surplus a stranger would get several chances, not one.
        sure = match.person and standing.newest_agrees and match.surplus * evidence.strength >= 1
        return "recognized" if sure else "unclear"
    if not seen_enough(evidence, standing) or not evidence.nearest:
        return "unclear"
    if ended:
        return "unclear" if standing.near else "stranger"
    wait_s, since_s = _NEAR_MISS_AFTER_S if standing.near else STRANGER_AFTER_S, evidence.nearest.time_s
    return "stranger" if now_s - since_s >= wait_s and evidence.looks[-1].time_s - since_s >= wait_s / 2 else "unclear"


def why_unclear(evidence: Evidence, standing: Standing) -> str:
    if evidence.leans_to_picture:
        return "may be a picture"
    if evidence.flaws["covered"] > evidence.good_count + evidence.flaws.total() / 4:
        return "covered"
    if standing.near:
        return "close to someone enrolled, but not sure"
    return evidence.flaws.most_common(1)[0][0] if evidence.flaws.total() > evidence.good_count else "seen too briefly"
