"""One camera's frames to visits and their events."""

import math
from collections import Counter

import numpy as np

from edgeface.core.types import FaceInView, Frame, Person, PixelBox, Report, Size, Verdict
from edgeface.core.vectors import identity
from edgeface.matching import rates
from edgeface.matching.matcher import Matcher
from edgeface.recognition.displays import Displays
from edgeface.recognition.engine import Engine
from edgeface.recognition.evidence import EncodedLook
from edgeface.recognition.reporting import Reporter
from edgeface.recognition.schedule import STEP_S, landmarks_every_s, wants_encoding
from edgeface.recognition.variety import KeptLook
from edgeface.recognition.verdict import judge, standing_of
from edgeface.recognition.visit import Glance, Place, Visit
from edgeface.vision.crops import cut_crop
from edgeface.vision.encoding import Look
from edgeface.vision.geometry import box_around, to_pixels
from edgeface.vision.quality import SEEN_WELL, USABLE, flaw_of, quality_weight
from edgeface.vision.rotation import Rotation
from edgeface.vision.scanning import Scanner
from edgeface.vision.tracking import Track, Tracker
from edgeface.vision.zones import Zones

_GONE_S = 3.0  # A visit outlasts occlusions up to this long.
_BRISK = 2.5  # Face heights a second
_LEAST_GLIMPSES = 3  # Fewer, with no usable look, may not have been a face at all.


class Watcher:
    """Feed it frames in order, from one thread. `matcher` may be replaced from any thread."""

    def __init__(
        self, engine: Engine, matcher: Matcher, device: str, camera: str, liveness: bool | None = None
    ) -> None:
        """`liveness` is the camera's own setting, if it has one."""
        self.matcher = matcher
        self.look_counts: Counter[str] = Counter()  # "usable", and each reason for passing a face over
        self.rotation = Rotation(engine.finder)
        self._engine, self._reporter = engine, Reporter(device, camera, engine.encoder.id)
        self._liveness, self._displays = engine.liveness_for(liveness), Displays()
        self._tracker = Tracker(engine.finder)
        self._visits: list[Visit] = []
        self._visit_of: dict[Track, Visit] = {}
        self._status: dict[Track, str] = {}
        self._last_s = -math.inf
        self._matched_with = matcher
        self._same_texture = engine.texture_cohort.usual_cosine(rates.SAME_TRACK)
        self.set_zones(Zones())

    def set_zones(self, zones: Zones, size: Size | None = None) -> None:
        """Given the picture's size, it also lets go of the faces that are now outside them."""
        self._scanner = Scanner(self._engine.detector, zones)
        if size:
            tracks = self._tracker.tracks
            tracks[:] = [one for one in tracks if zones.hold(one.square.x / size[0], one.square.y / size[1])]

    def wants(self, monotonic_s: float) -> bool:
        """Whether a frame from this moment would be looked at, so that a source can spare converting it."""
        return monotonic_s - self._last_s >= STEP_S

    def process(self, frame: Frame) -> list[Report]:
        if not self.wants(frame.monotonic_s):
            return []
        now_s = self._last_s = frame.monotonic_s
        self._take_up_gallery()
        self._tracker.pace({track: self._landmarks_every_s(track) for track in self._visit_of})
        detections = self._scanner.scan(frame, self._tracker.tracks, self.rotation.turns)
        seen = self._tracker.follow(frame, detections)
        self.rotation.see(frame, detections, seen.values())
        self._drop_lost_tracks()
        for track, look in seen.items():
            self._observe(track, look, frame)
        # The closest match goes first, so that it is the reflection that gets no name.
        in_view = sorted(seen, key=lambda track: -match.score if (match := self._visit_of[track].standing.match) else 0)
        reports = [report for track in in_view for report in self._judge(track)]
        in_sight = self._visit_of.values()
        gone = [visit for visit in self._visits if now_s - visit.followed_s > _GONE_S and visit not in in_sight]
        return reports + [report for visit in gone for report in self._end(visit)]

    def finish(self) -> list[Report]:
        """End every visit: the file is over, or the camera is lost."""
        self._take_up_gallery()
        self._tracker = Tracker(self._engine.finder)
        self._drop_lost_tracks()
        return [report for visit in list(self._visits) for report in self._end(visit)]

    def in_view(self) -> list[FaceInView]:
        return [
            FaceInView(
                visit.last.box,
                visit.person.name if visit.person else None,
                self._status.get(track, "too small") if visit.verdict == "unclear" else visit.shown_as,
            )
            for track, visit in self._visit_of.items()
            if not track.misses
        ]

    def boxes(self) -> dict[str, PixelBox]:
        """Return where the face of each visit in sight is, by the visit's id."""
        return {visit.id: visit.last.box for track, visit in self._visit_of.items() if not track.misses}

    def _drop_lost_tracks(self) -> None:
        for track in (self._visit_of.keys() | self._status.keys()) - set(self._tracker.tracks):
            self._visit_of.pop(track, None)
            self._status.pop(track, None)

    def _take_up_gallery(self) -> None:
        if (matcher := self.matcher) is not self._matched_with:
            self._matched_with = matcher
            for visit in self._visits:
                visit.take_up(matcher)

    def _landmarks_every_s(self, track: Track) -> float:
        visit = self._visit_of[track]
        return landmarks_every_s(
            visit.evidence, visit.standing, visit.settled, track, not self._engine.encoder.embedder
        )

    def _observe(self, track: Track, look: Look | None, frame: Frame) -> None:
        box = look.face.box if look else box_around(track.square, frame.size)
        place = Place(frame.index, frame.monotonic_s, frame.unix_s, to_pixels(box))
        visit = self._visit_of.get(track) or self._glimpsed_near(track, place) or self._begin(track, place)
        if look or track.square.side < USABLE.side:
            flaw = flaw_of(look, USABLE) if look else "too small"
            self.look_counts[flaw or "usable"] += 1
            self._status[track] = flaw or "looking"
            if flaw:
                visit.evidence.flaws[flaw] += 1
            elif look:
                visit = self._weigh(track, visit, look, place)
        elif track.steady and visit.verified and visit.verified.place is visit.last:
            visit.verified = visit.verified._replace(place=place)
        visit.last = place
        visit.evidence.glimpses += track.fitted_s == frame.monotonic_s  # A thumbnail alone vouches for nothing.

    def _begin(self, track: Track, place: Place) -> Visit:
        visit = self._visit_of[track] = Visit(place, place)
        self._visits.append(visit)
        return visit

    def _glimpsed_near(self, track: Track, place: Place) -> Visit | None:
        """A far face is easily lost and found again. With no look at it yet, nothing but its place can tell that."""
        lost = [one for one in self._hidden_before(Visit(place, place)) if one.only_glimpsed]
        visit = min(lost, key=lambda one: one.last.speed_to(place), default=None)
        if not visit or visit.last.speed_to(place) > _BRISK:
            return None
        self._hand_over(visit, track)
        visit.found_again_s = place.monotonic_s
        return visit

    def _hand_over(self, visit: Visit, track: Track) -> None:
        self._visit_of = {other: own for other, own in self._visit_of.items() if own is not visit} | {track: visit}

    def _weigh(self, track: Track, visit: Visit, look: Look, place: Place) -> Visit:
        """Add a usable look to the visit that it belongs to, which may not be the track's, and return that."""
        encoder, now_s = self._engine.encoder, place.monotonic_s
        flaw, quality = flaw_of(look, SEEN_WELL), quality_weight(look)
        if flaw:
            visit.evidence.flaws[flaw] += 1
        wanted = wants_encoding(
            visit.evidence, visit.standing, visit.settled, quality, not flaw, now_s - visit.encoded_s
        )
        glance = Glance(place, look.texture, quality)
        if not wanted and encoder.embedder and visit.verified and visit.verified.like(glance, self._same_texture):
            visit.verified = glance
            return visit  # The network rests.
        vector = encoder.encode(look)
        reading = self._liveness.read(look.face) if self._liveness else None
        if not (visit.admits(reading) and visit.could_be(vector, self._matched_with)):
            visit.lose_track()
            visit = self._begin(track, place)
        visit.last, visit.verified, visit.encoded_s = place, glance, now_s
        if visit.settled:
            return visit
        evidence = visit.evidence
        evidence.add(EncodedLook(vector, quality, not flaw, look.face.square.side, now_s, reading))
        evidence.keep(KeptLook(quality, vector, cut_crop(look.face)))
        if visit.verdict == "unclear" and (earlier := self._earlier_visit(visit)):
            visit = self._resume(track, earlier)
        visit.standing = standing_of(visit.evidence, self._matched_with)
        return visit

    def _hidden_before(self, visit: Visit) -> list[Visit]:
        """Return the visits that were lost from sight before this one began, so could be the same person's."""
        followed = [other for track, other in self._visit_of.items() if not track.misses]
        return [other for other in self._visits if other.precedes(visit) and other not in followed]

    def _earlier_visit(self, visit: Visit) -> Visit | None:
        # A name is never passed on by likeness alone: `_name` resumes those once it has the name again.
        reading, hidden = visit.evidence.looks[-1].reading, self._hidden_before(visit)
        if not (unnamed := [one for one in hidden if one.evidence.looks and not one.settled and one.admits(reading)]):
            return None
        own, *others = (identity(one.evidence.mean) for one in (visit, *unnamed))
        likeness = self._engine.cohort.likeness(own, np.array(others), cautious=True)
        return unnamed[likeness.argmax()] if likeness.max() >= rates.MERGE else None

    def _resume(self, track: Track, earlier: Visit) -> Visit:
        """Continue an earlier visit in place of the track's own, which has published nothing."""
        own = self._visit_of[track]
        self._visits.remove(own)
        self._hand_over(earlier, track)
        earlier.evidence.absorb(own.evidence)
        earlier.last, earlier.verified, earlier.encoded_s = own.last, own.verified, own.encoded_s
        return earlier

    def _judge(self, track: Track) -> list[Report]:
        visit = self._visit_of[track]
        if visit.verdict == "spoof":
            self._displays.note(visit.id, visit.last, visit.pictured.id if visit.pictured else None)
        verdict = visit.verdict if visit.settled else judge(visit.evidence, visit.standing, visit.last.monotonic_s)
        if verdict in ("unclear", visit.verdict):
            return []
        if verdict == "recognized" and visit.standing.match:
            return self._name(track, visit, visit.standing.match.best)
        return self._conclude(visit, verdict)

    def _name(self, track: Track, visit: Visit, person: Person) -> list[Report]:
        namesake = next((other for other in self._visits if other.person == person), None)
        if namesake is None:
            visit.person = person
            return self._conclude(visit, "recognized")
        if visit.verdict != "unclear" or not namesake.precedes(visit):
            visit.duplicate = True
        elif namesake in self._hidden_before(visit):  # Otherwise the next search for that face tells which it is.
            self._resume(track, namesake)
        return []

    def _end(self, visit: Visit) -> list[Report]:
        self._visits.remove(visit)
        visit.close()
        if visit.verdict != "unclear":
            return self._reporter.tell(visit, "left")
        if not visit.evidence.looks and visit.evidence.glimpses < _LEAST_GLIMPSES:
            return []
        verdict = judge(visit.evidence, visit.standing, visit.last.monotonic_s, ended=True)
        unnamed: Verdict = "unclear" if visit.duplicate or verdict == "recognized" else verdict  # Too late for a name
        return self._conclude(visit, unnamed) + self._reporter.tell(visit, "left")

    def _conclude(self, visit: Visit, verdict: Verdict) -> list[Report]:
        visit.verdict = verdict
        if verdict == "spoof" and visit.standing.match:
            visit.pictured = visit.standing.match.person
        if visit.evidence.leans_to_picture:
            pictured_id = visit.pictured.id if visit.pictured else None
            visit.silent |= not visit.announced and self._displays.explain(visit.last, pictured_id)
            self._displays.note(visit.id, visit.last, pictured_id)
        elif visit.evidence.looks:
            self._displays.note_real_face(visit.last)
        return self._reporter.tell(visit, verdict)
