"""One person's stay in view: the evidence gathered so far, and what it amounts to."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeface.core.types import EventType, Person, PixelBox, new_id
from edgeface.core.vectors import identity, pooled
from edgeface.matching.matcher import Match, Matcher
from edgeface.vision.crops import cut_crop
from edgeface.vision.encoding import Look
from edgeface.vision.quality import worth

# What a name needs over the threshold after 0, 1, 2 and more perfect looks; a poor look counts for part of one.
# A visit is tested again at each look, so without this a stranger would get several chances instead of one.
_SURPLUS_BY_EVIDENCE = (2.4, 1.8, 1.0, 0.55, 0.3, 0.2)
_REMEMBERED_WEIGHT = 8.0  # Older looks fade past this, so that an hour turned away does not outvote a good look.
_STRANGER_AFTER_S = 2.0
_NEAR_MISS_AFTER_S = 6.0
_NEAR_MISS = -1.0  # A surplus over this may yet turn into a name.
_SAME_TEXTURE_AS_LAST, _SAME_TEXTURE_AS_ENCODED = 0.45, 0.25
_MAYBE_SAME_FACE, _SURELY_SAME_FACE = 0.3, 0.55  # Two look-alikes on one camera lie between.
_NEARER = 1.4
_LONGEST_REST_S = 4.0


class Sighting(NamedTuple):
    frame: int
    monotonic_s: float
    unix_s: float
    box: PixelBox


@dataclass(eq=False)
class Visit:
    first: Sighting
    last: Sighting
    id: str = field(default_factory=new_id)
    verdict: EventType = "unclear"
    person: Person | None = None
    match: Match | None = None
    duplicate: bool = False  # Matches someone who was in view at the same time
    forgotten: bool = False  # A duplicate of someone since erased, so its face must not be stored
    sightings: int = 0
    flaws: Counter[str] = field(default_factory=Counter)
    looks: int = 0  # Encoded ones
    vector: np.ndarray | None = None
    crop: np.ndarray | None = None
    _total: np.ndarray | float = 0.0
    _weight: float = 0.0
    _evidence: float = 0.0
    _best_worth: float = 0.0
    _matched: np.ndarray | None = None  # The vector behind `match`, which later looks do not move once it is named
    _newest: np.ndarray | None = None
    _newest_agrees: bool = False
    _encoded_s: float = -math.inf
    _encoded_texture: np.ndarray | None = None
    _last_texture: np.ndarray | None = None
    _good_looks: int = 0
    _good_since_s: float = math.inf
    _good_side: float = 0.0

    def likeness(self, vector: np.ndarray | None) -> float:
        return 0 if vector is None or self.vector is None else float(identity(self.vector) @ identity(vector))

    def precedes(self, other: "Visit") -> bool:
        return self.last.monotonic_s < other.first.monotonic_s

    def could_be(self, vector: np.ndarray, matcher: Matcher) -> bool:
        """Whether a look on this visit's track is still of the same face. Light can change much in a second."""
        if self._newest is None:
            return True
        likeness = max(self.likeness(vector), identity(self._newest) @ identity(vector))
        if self.person and _MAYBE_SAME_FACE <= likeness < _SURELY_SAME_FACE:  # A name is too much to inherit on that.
            match = matcher.match(vector)
            return match is not None and match.best == self.person and match.surplus > _NEAR_MISS * 0.7
        return bool(likeness >= _MAYBE_SAME_FACE)

    @property
    def look_every_s(self) -> float:
        if self._settled:
            return 0.95
        if self._near_miss:
            return 0 if self._promising else 0.18
        far_or_judged = self.looks and self._good_looks != 1
        return 0.38 if far_or_judged else 0.18

    @property
    def _settled(self) -> bool:
        return self.verdict == "recognized" or self.duplicate

    @property
    def _promising(self) -> bool:
        """Whether another look or two may well bring a name."""
        return self.match is not None and self.match.surplus > 0 and self.looks < 6

    @property
    def _near_miss(self) -> bool:
        return self.match is not None and self.match.surplus > _NEAR_MISS

    def texture_changed(self, look: Look) -> bool:
        """Note the look's texture, and say whether the track may have moved to another face."""
        last, self._last_texture = self._last_texture, look.texture
        if last is None or self._encoded_texture is None:
            return True
        texture = look.texture
        return bool(
            texture @ last < _SAME_TEXTURE_AS_LAST or texture @ self._encoded_texture < _SAME_TEXTURE_AS_ENCODED
        )

    def wants(self, look: Look, good: bool, now_s: float) -> bool:
        """Whether the network could still learn something from this look."""
        if self._settled:
            return False
        if self._promising or (good and self._good_looks < 2) or worth(look) > 1.6 * self._best_worth:
            return True
        rest_s = min((0.03 if self._near_miss else 0.35) * self.looks, _LONGEST_REST_S)
        return now_s - self._encoded_s >= rest_s

    def add(self, look: Look, vector: np.ndarray, good: bool) -> None:
        weight = worth(look)
        kept = min(1, _REMEMBERED_WEIGHT / (self._weight + weight))
        self._total, self._weight = self._total * kept + vector * weight, self._weight * kept + weight
        self.vector = pooled(np.asarray(self._total))
        self.looks, self._newest = self.looks + 1, vector
        self._evidence += math.sqrt(weight)
        self._encoded_s = self.last.monotonic_s
        self._encoded_texture = self._last_texture = look.texture
        if good:
            self._good_looks += 1
            if look.face.square.side > _NEARER * self._good_side:  # Still walking up: the best is yet to come.
                self._good_since_s, self._good_side = self.last.monotonic_s, look.face.square.side
        if weight > self._best_worth:
            self._best_worth, self.crop = weight, cut_crop(look.face)

    def continue_from(self, later: "Visit") -> None:
        """Take over a later visit that turned out to be the same person's."""
        self.last, self.sightings = later.last, self.sightings + later.sightings
        self._total, self._weight = self._total + later._total, self._weight + later._weight
        self.vector = pooled(np.asarray(self._total))
        self.looks, self._evidence = self.looks + later.looks, self._evidence + later._evidence
        self._good_looks += later._good_looks
        self._good_since_s = min(self._good_since_s, later._good_since_s)
        self._good_side = max(self._good_side, later._good_side)
        self._encoded_s, self._newest = later._encoded_s, later._newest
        self._encoded_texture = self._last_texture = later._encoded_texture
        if later._best_worth > self._best_worth:
            self._best_worth, self.crop = later._best_worth, later.crop

    def match_against(self, matcher: Matcher) -> None:
        if self.vector is not None and self._newest is not None:
            self.match = match = matcher.match(self.vector)
            self._matched = self.vector
            # The event's box is the newest look's, which an unnoticed swap may have put on another face.
            newest = matcher.match(self._newest) if match and match.person else None
            self._newest_agrees = bool(match and newest and newest.best == match.best and newest.surplus > _NEAR_MISS)

    def take_up(self, matcher: Matcher, extra_surplus: float) -> None:
        """Follow a change to the gallery. A person is also missing from it for a moment while their SVM is refitted."""
        person = matcher.find(self.match.best.id) if self.match else None
        if self.verdict == "recognized":
            self.person = person or self._merged_into(matcher, extra_surplus)
        else:
            self.forgotten |= self.duplicate and not person
            self.match_against(matcher)

    def _merged_into(self, matcher: Matcher, extra_surplus: float) -> Person | None:
        """Return who has the missing person's photos now. A look-alike who has not gained on them is no heir."""
        before, vector = self.match, self._matched
        assert before and vector is not None
        again = matcher.match(vector)  # The same vector, as clearer looks raise a look-alike's score too.
        self.match_against(matcher)
        if again and again.best == self.named(extra_surplus) and again.score > before.score - before.lead / 2:
            return again.best
        self.match, self._matched = before, vector
        return None

    def named(self, extra_surplus: float) -> Person | None:
        """Return who this is, once the evidence suffices."""
        needed = extra_surplus + np.interp(self._evidence, range(len(_SURPLUS_BY_EVIDENCE)), _SURPLUS_BY_EVIDENCE)
        return self.match.person if self.match and self.match.surplus >= needed and self._newest_agrees else None

    def is_stranger(self, ended: bool) -> bool:
        """Seen well and matching nobody. A near miss gets longer, as it is often the owner in poor light."""
        if self.duplicate or self._good_looks < 2 or (self.match and self.match.surplus >= 0):
            return False
        if ended:
            return not self._near_miss
        wait_s = _NEAR_MISS_AFTER_S if self._near_miss else _STRANGER_AFTER_S
        return (
            self._encoded_s - self._good_since_s >= wait_s / 2 and self.last.monotonic_s - self._good_since_s >= wait_s
        )

    def why_unclear(self) -> str:
        if self.duplicate:
            return "matches someone already in view"
        if self._near_miss:
            return "close to someone enrolled, but not sure"
        return self.flaws.most_common(1)[0][0] if self.flaws.total() > self._good_looks else "seen too briefly"
