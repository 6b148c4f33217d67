"""One face's stay in view."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeface.core.types import Person, PixelBox, Verdict, new_id
from edgeface.core.vectors import identity
from edgeface.matching import rates
from edgeface.matching.matcher import Matcher
from edgeface.recognition.evidence import Evidence
from edgeface.recognition.verdict import NEAR_MISS, Standing, is_real, standing_of
from edgeface.vision.liveness import LivenessReading, shows_real
from edgeface.vision.quality import SEEN_WELL

_SLIP_S = 2.0


class Place(NamedTuple):
    """Where and when a face was in view."""

    frame: int
    monotonic_s: float
    unix_s: float
    box: PixelBox

    def speed_to(self, later: "Place") -> float:
        """How fast a face would have had to move, in its own heights a second. Growing counts as moving."""
        height = max(min(one.box[3] - one.box[1] for one in (self, later)), 1)
        elapsed_s = min(
            max(later.monotonic_s - self.monotonic_s, 0.5), 1
        )  # Boxes jitter, and nobody is sought far off.
        return math.dist(self.box, later.box) / math.sqrt(2) / height / elapsed_s


class Glance(NamedTuple):
    """What a usable look tells without the network."""

    place: Place
    texture: np.ndarray
    quality: float

    def like(self, other: "Glance", least_cosine: float) -> bool:
        """`least_cosine` is for the poorest looks. Good ones agree more, whether or not they are of one face."""
        return bool(self.texture @ other.texture >= least_cosine * (1 + min(self.quality, other.quality) / 2))


@dataclass(eq=False)
class Visit:
    first: Place
    last: Place
    id: str = field(default_factory=new_id)
    evidence: Evidence = field(default_factory=Evidence)
    standing: Standing = field(default_factory=Standing)
    verdict: Verdict = "unclear"  # As published so far
    person: Person | None = None
    pictured: Person | None = None  # Whom a `spoof` resembles
    duplicate: bool = False  # Matches someone who was in view at the same time
    forgotten: bool = False  # Matches someone since erased, so its face must not be stored
    silent: bool = False  # Its verdict is kept back.
    announced: bool = False  # An event of it has been published.
    found_again_s: float = -math.inf  # By its place alone, so that before then it may have been another face
    slipped_s: float = -math.inf  # When it was last followed by a track that turned out to be on another face
    encoded_s: float = -math.inf
    verified: Glance | None = None  # The last usable look, at the last place where the face had not changed since

    @property
    def settled(self) -> bool:
        """From then on its evidence stays as it is, so that no other face can creep into it."""
        return self.verdict in ("recognized", "spoof") or self.duplicate

    @property
    def only_glimpsed(self) -> bool:
        """It has had no usable look, and was last seen far off."""
        return not self.evidence.looks and self.last.box[3] - self.last.box[1] < SEEN_WELL.side

    @property
    def shown_as(self) -> Verdict:
        """One that has lost its name, by a correction or an erasure, is a stranger's."""
        return "stranger" if self.verdict == "recognized" and not self.person else self.verdict

    @property
    def followed_s(self) -> float:
        """Until then it may have been in view. The last look at a still face can be seconds older."""
        return max(self.last.monotonic_s, self.slipped_s)

    def lose_track(self) -> None:
        """Its track has slipped to another face, at some time since the last usable look."""
        self.slipped_s, self.last = self.last.monotonic_s, self.verified.place if self.verified else self.last

    def precedes(self, other: "Visit") -> bool:
        return self.last.monotonic_s < max(other.first.monotonic_s, other.found_again_s)

    def close(self) -> None:
        """As a face goes out of sight, its track may slip to another. A name is not to be left on that one."""
        if self.person and self.verified and self.last.monotonic_s - self.verified.place.monotonic_s < _SLIP_S:
            (x1, y1, x2, y2), last = self.verified.place.box, self.last.box
            if not (2 * x1 <= last[0] + last[2] <= 2 * x2 and 2 * y1 <= last[1] + last[3] <= 2 * y2):
                self.last = self.verified.place

    def admits(self, reading: LivenessReading | None) -> bool:
        """False where a real face plainly takes the place of a picture, or the reverse."""
        return not (reading and self.evidence.looks) or {shows_real([reading]), is_real(self.evidence)} != {True, False}

    def could_be(self, vector: np.ndarray, matcher: Matcher) -> bool:
        """Whether a look on this visit's track is still of the same face. To keep a name, it must show more."""
        if not self.evidence.looks:
            return True
        likeness = matcher.cohort.likeness(identity(vector), self.evidence.identities, cautious=self.settled).max()
        if likeness >= (rates.JOIN if self.settled else rates.SAME_TRACK):
            return True
        match = matcher.match(vector) if self.person else None
        return match is not None and match.best == self.person and match.surplus > NEAR_MISS / 2

    def take_up(self, matcher: Matcher) -> None:
        """Follow a change to the gallery. A person is also missing from it for a moment while their SVM is refitted."""
        if not (self.settled and self.standing.match):
            self.standing = standing_of(self.evidence, matcher)
        elif self.verdict == "spoof":
            shown = self.standing.match.person
            self.pictured = shown and matcher.find(shown.id)
            self.forgotten = bool(shown and not self.pictured)
        elif self.duplicate:
            self.forgotten = not matcher.find(self.standing.match.best.id)
        else:
            self.person = None if self.id in matcher.disowned else matcher.find(self.standing.match.best.id)
