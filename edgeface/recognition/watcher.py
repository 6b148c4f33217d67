"""One camera's frames to visits and their events."""

import math
from collections import Counter

from edgeface.core.types import Event, EventType, FaceInView, Frame, Person, Report, iso_time, new_id
from edgeface.matching.matcher import Matcher
from edgeface.recognition.engine import Engine
from edgeface.recognition.visit import Sighting, Visit
from edgeface.vision.encoding import Look
from edgeface.vision.geometry import box_around, to_pixels
from edgeface.vision.mesh import Face
from edgeface.vision.quality import SEEN_WELL, USABLE, flaw_of, worth
from edgeface.vision.scanning import Scanner
from edgeface.vision.tracking import Track, Tracker
from edgeface.vision.zones import Zones

_STEP_S = 0.09  # Frames that come sooner than this after the last one add too little to be worth a look.
_GONE_S = 3.0  # A visit outlasts occlusions up to this long.
_LEAST_SIGHTINGS = 3  # Fewer, with no usable look, may not have been a face at all.
_RETURNING_COSINE = 0.55
_WORTH_TWO_VIEWS = 0.3


class Watcher:
    """Feed it frames in order, from one thread. `matcher` may be replaced from any thread."""

    def __init__(self, engine: Engine, matcher: Matcher, device: str, camera: str) -> None:
        self.matcher = matcher
        self.look_counts: Counter[str] = Counter()  # "usable", and each reason for passing a face over
        self._engine, self._device, self._camera = engine, device, camera
        self._tracker = Tracker(engine.mesh)
        self._visits: list[Visit] = []
        self._visit_of: dict[Track, Visit] = {}
        self._status: dict[Track, str] = {}
        self._last_s = -math.inf
        self._matched_with = matcher
        self.set_zones(Zones())

    def set_zones(self, zones: Zones) -> None:
        self._scanner = Scanner(self._engine.detector, zones)

    def wants(self, monotonic_s: float) -> bool:
        """Whether a frame from this moment would be looked at, so that a source can spare converting it."""
        return monotonic_s - self._last_s >= _STEP_S

    def process(self, frame: Frame) -> list[Report]:
        if not self.wants(frame.monotonic_s):
            return []
        now_s = self._last_s = frame.monotonic_s
        self._take_up_gallery()
        seen = self._tracker.follow(frame, self._scanner.scan(frame, self._tracker.tracks))
        self._drop_lost_tracks()
        for track, face in seen.items():
            self._observe(track, face, frame)
        # The closest match goes first, so that it is the reflection that gets no name.
        in_view = sorted(seen, key=lambda track: -match.score if (match := self._visit_of[track].match) else 0)
        reports = [report for track in in_view for report in self._judge(track)]
        in_sight = self._visit_of.values()
        gone = [visit for visit in self._visits if now_s - visit.last.monotonic_s > _GONE_S and visit not in in_sight]
        return reports + [report for visit in gone for report in self._end(visit)]

    def finish(self) -> list[Report]:
        """End every visit: the file is over, or the camera is lost."""
        self._take_up_gallery()
        self._tracker.tracks.clear()
        self._drop_lost_tracks()
        return [report for visit in list(self._visits) for report in self._end(visit)]

    def in_view(self) -> list[FaceInView]:
        return [
            FaceInView(
                visit.last.box,
                visit.person.name if visit.person else None,
                self._status.get(track, "too small") if visit.verdict == "unclear" else visit.verdict,
            )
            for track, visit in self._visit_of.items()
            if not track.misses
        ]

    def _drop_lost_tracks(self) -> None:
        for track in self._visit_of.keys() - set(self._tracker.tracks):
            del self._visit_of[track]
            self._status.pop(track, None)

    def _take_up_gallery(self) -> None:
        if (matcher := self.matcher) is not self._matched_with:
            self._matched_with = matcher
            for visit in self._visits:
                visit.take_up(matcher, self._engine.same_camera_surplus)

    def _observe(self, track: Track, face: Face | None, frame: Frame) -> None:
        box = face.box if face else box_around(track.square, frame.bgr.shape)
        sighting = Sighting(frame.index, frame.monotonic_s, frame.unix_s, to_pixels(box))
        visit = self._visit_of.get(track) or self._begin(track, sighting)
        if face or track.square.side < USABLE.side:
            look = face and self._engine.encoder.look(face)
            flaw = flaw_of(look, USABLE) if look else "too small"
            self.look_counts[flaw or "usable"] += 1
            self._status[track] = flaw or "looking"
            if flaw:
                visit.flaws[flaw] += 1
            elif look:
                visit = self._weigh(track, visit, look, sighting)
            track.fit_every_s = max(visit.look_every_s, 2 * _STEP_S if flaw else 0)
        visit.last = sighting
        visit.sightings += track.fitted_s == frame.monotonic_s  # A thumbnail alone vouches for nothing.

    def _begin(self, track: Track, sighting: Sighting) -> Visit:
        visit = self._visit_of[track] = Visit(sighting, sighting)
        self._visits.append(visit)
        return visit

    def _weigh(self, track: Track, visit: Visit, look: Look, sighting: Sighting) -> Visit:
        """Add a usable look to the visit that it belongs to, which may not be the track's, and return that."""
        encoder, flaw = self._engine.encoder, flaw_of(look, SEEN_WELL)
        if flaw:
            visit.flaws[flaw] += 1
        changed = visit.texture_changed(look)
        if encoder.embedder and not changed and not visit.wants(look, not flaw, sighting.monotonic_s):
            return visit  # The network rests.
        # A visit pools several looks, so each needs fewer views, and one that will count for little needs only one.
        vector = encoder.encode(look, views=2 if worth(look) >= _WORTH_TWO_VIEWS else 1)
        if not visit.could_be(vector, self._matched_with):
            visit = self._begin(track, sighting)  # The track has slipped to another face.
        visit.last = sighting
        visit.add(look, vector, not flaw)
        if visit.verdict == "unclear" and (earlier := self._earlier_visit(visit)):
            visit = self._resume(track, earlier)
        if visit.verdict != "recognized":
            visit.match_against(self._matched_with)
        return visit

    def _hidden_before(self, visit: Visit) -> list[Visit]:
        """Return the visits that were lost from sight before this one began, so could be the same person's."""
        followed = [other for track, other in self._visit_of.items() if not track.misses]
        return [other for other in self._visits if other.precedes(visit) and other not in followed]

    def _earlier_visit(self, visit: Visit) -> Visit | None:
        # A name is never passed on by likeness alone: `_judge` resumes those once it has the name again.
        unnamed = [other for other in self._hidden_before(visit) if other.verdict != "recognized"]
        best = max(unnamed, key=lambda other: other.likeness(visit.vector), default=None)
        return best if best and best.likeness(visit.vector) >= _RETURNING_COSINE else None

    def _resume(self, track: Track, earlier: Visit) -> Visit:
        """Continue an earlier visit in place of the track's own, which has published nothing."""
        own = self._visit_of[track]
        self._visits.remove(own)
        for other in [other for other, visit in self._visit_of.items() if visit is earlier]:
            self._tracker.tracks.remove(other)
        self._drop_lost_tracks()
        earlier.continue_from(own)
        self._visit_of[track] = earlier
        return earlier

    def _judge(self, track: Track) -> list[Report]:
        visit = self._visit_of[track]
        if visit.verdict == "recognized" or visit.duplicate:
            return []
        if person := visit.named(self._engine.same_camera_surplus):
            return self._name(track, visit, person)
        if visit.verdict == "unclear" and visit.is_stranger(ended=False):
            return [self._conclude(visit, "stranger")]
        return []

    def _name(self, track: Track, visit: Visit, person: Person) -> list[Report]:
        namesake = next((other for other in self._visits if other.person == person), None)
        if namesake is None:
            visit.person = person
            return [self._conclude(visit, "recognized")]
        if visit.verdict != "unclear" or not namesake.precedes(visit):
            visit.duplicate = True
        elif namesake in self._hidden_before(visit):  # Otherwise the next search for that face tells which it is.
            self._resume(track, namesake)
        return []

    def _end(self, visit: Visit) -> list[Report]:
        self._visits.remove(visit)
        if visit.verdict != "unclear":
            return [self._report(visit, "left")]
        if not visit.looks and visit.sightings < _LEAST_SIGHTINGS:
            return []
        verdict: EventType = "stranger" if visit.is_stranger(ended=True) else "unclear"
        return [self._conclude(visit, verdict), self._report(visit, "left")]

    def _conclude(self, visit: Visit, verdict: EventType) -> Report:
        visit.verdict = verdict
        return self._report(visit, verdict)

    def _report(self, visit: Visit, event_type: EventType) -> Report:
        person, seen = visit.person, visit.last
        event = Event(
            event_type=event_type,
            id=new_id(),
            visit=visit.id,
            device=self._device,
            camera=self._camera,
            time=iso_time(seen.unix_s),
            frame=seen.frame,
            box=seen.box,
            name=person.name if person else None,
            person_id=person.id if person else None,
            score=round(visit.match.score, 2) if visit.match else None,
            reason=visit.why_unclear() if event_type == "unclear" else None,
        )
        vector, crop = (None, None) if visit.forgotten else (visit.vector, visit.crop)
        started_unix_s = seen.unix_s - (seen.monotonic_s - visit.first.monotonic_s)  # The clock may have jumped.
        return Report(event, visit.verdict, started_unix_s, seen.unix_s, self._engine.encoder.id, vector, crop)
