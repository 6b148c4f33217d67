"""Sightings follow a visit that is corrected by hand: first on its door, and then on the indexer."""

import json
from collections.abc import Iterable

from edgeface.store.database import Database
from edgeface.store.sightings import Sighting, held

_ANSWER = "person_id, name, kind, reason, external_id, labels"


def follow_visits(db: Database, device: str, visit_ids: Iterable[str]) -> None:
    """Give a visit's answer to its last sighting, and to any with a name. New numbers have them sent again."""
    sql = """SELECT seq, visit, person_id FROM sightings INDEXED BY sightings_by_device
             WHERE device = ? AND visit IN (SELECT value FROM json_each(?)) ORDER BY time_ms"""
    found = db.rows(sql, device, json.dumps(list(visit_ids)))
    last = {visit: seq for seq, visit, _ in found}
    sql = f"""UPDATE sightings SET seq = (SELECT seq + 1 FROM sqlite_sequence WHERE name = 'sightings'), ({_ANSWER}) = (
                  SELECT person_id, name, verdict, reason, external_id, labels
                  FROM visits LEFT JOIN people ON people.id = person_id WHERE visits.id = visit)
              WHERE seq = ? AND EXISTS (
                  SELECT 1 FROM visits WHERE id = visit AND verdict != 'spoof' AND person_id IS NOT sightings.person_id)
              RETURNING seq"""
    for seq, visit, person_id in found:
        if (person_id or seq == last[visit]) and db.rows(sql, seq):
            db.rows("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'sightings'")


def take_answers(db: Database, device: str, batch: list[Sighting]) -> set[str]:
    """Amend those that are here with another person, or with none. Returns their ids."""
    sent = {one.id: one for one in batch}
    amended = [(old.seq, sent[old.id]) for old in held(db, device, batch) if old.person_id != sent[old.id].person_id]
    answers = (
        (one.person_id, one.name, one.kind, one.reason, one.external_id, json.dumps(one.labels), seq)
        for seq, one in amended
    )
    db.many(f"UPDATE sightings SET ({_ANSWER}) = (?, ?, ?, ?, ?, ?) WHERE seq = ?", answers)
    return {one.id for _, one in amended}
