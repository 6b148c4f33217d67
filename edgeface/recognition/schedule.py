"""Which look to take next. Landmarks cost a little and the network more, so both rest once they have told enough."""

from edgeface.recognition.evidence import Evidence
from edgeface.recognition.verdict import STRANGER_AFTER_S, Standing, is_real, seen_enough
from edgeface.vision.quality import SEEN_WELL
from edgeface.vision.tracking import Track

STEP_S = 0.09  # Frames that come sooner than this after the last one add too little to be worth a look.
_CHECK_S, _RECHECK_S = 1.0, 10.0  # Another face may take a settled one's place, so texture and network look again.
_LONGEST_REST_S = 3.0  # Of the mesh on a steady face, and of the network on one that may yet get a name
_PATIENCE = 12  # Flawed looks, after which a face is likely to stay turned away
_BETTER = 1.6  # A look whose quality beats all before by this factor is worth encoding; squared, if nobody is near.


def landmarks_every_s(
    evidence: Evidence, standing: Standing, settled: bool, track: Track, texture_only: bool = False
) -> float:
    if settled:
        return _LONGEST_REST_S if track.steady else _CHECK_S - STEP_S / 2
    if _promising(evidence, standing):
        return STEP_S
    enough = seen_enough(evidence, standing)
    if not evidence.looks:
        return STEP_S * (2 if evidence.flaws.total() < _PATIENCE else 4)
    adding_up = texture_only and evidence.count == len(evidence.looks)  # One look's texture rules nobody out.
    if adding_up or standing.near or (evidence.good_count and not enough):
        return 2 * STEP_S
    if enough and track.steady and not standing.in_reach and not _awaits_later_look(evidence):
        return _LONGEST_REST_S
    return STEP_S * (4 if standing.in_reach or (track.square.side >= SEEN_WELL.side and not enough) else 8)


def wants_encoding(
    evidence: Evidence, standing: Standing, settled: bool, quality: float, good: bool, rested_s: float
) -> bool:
    """Whether the network could learn something from a look whose texture shows no change of face."""
    if settled:
        return rested_s >= _RECHECK_S
    if (
        _promising(evidence, standing)
        or (good and not seen_enough(evidence, standing))
        or quality > _BETTER ** (1 if standing.in_reach else 2) * evidence.crop_quality
    ):
        return True
    if _awaits_later_look(evidence) and rested_s >= STRANGER_AFTER_S / 2:
        return True
    steps = 0.5 if standing.near else 4 if standing.in_reach else 12
    return rested_s >= min(STEP_S * steps * evidence.count, _LONGEST_REST_S if standing.in_reach else _RECHECK_S)


def _awaits_later_look(evidence: Evidence) -> bool:
    """The verdict `stranger` does."""
    return bool(evidence.nearest and evidence.looks[-1].time_s - evidence.nearest.time_s < STRANGER_AFTER_S / 2)


def _promising(evidence: Evidence, standing: Standing) -> bool:
    """Whether another look or two may well bring a name, or tell a picture from a face."""
    over = standing.match is not None and standing.match.surplus > 0
    return (over or not is_real(evidence)) and evidence.count == len(evidence.looks)
