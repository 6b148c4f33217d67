"""Sightings follow a visit that is corrected by hand: first on its door, and then on the indexer.

A door that keeps no strangers withdraws a sighting that loses its name. It becomes a `stranger` with no face, as no
other sighting is, and the indexer deletes its copy.
"""

import json
from collections.abc import Iterable

from edgeface.store.database import Database
from edgeface.store.sightings import Sighting, delete_numbered, held

WITHDRAWN = "(kind IS 'stranger' AND vector = x'')"
_ANSWER = "person_id, name, kind, reason, external_id, labels"


def follow_visits(db: Database, device: str, visit_ids: Iterable[str], keep_strangers: bool = True) -> None:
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
    withdraw = """UPDATE sightings SET kind = 'stranger', reason = NULL, vector = x'', picture = NULL
                  WHERE seq = ? AND person_id IS NULL"""
    for seq, visit, person_id in found:
        if (person_id or seq == last[visit]) and (new_seq := db.value(sql, seq)):
            db.rows("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'sightings'")
            if not keep_strangers:
                db.rows(withdraw, new_seq)


def take_answers(db: Database, device: str, batch: list[Sighting]) -> set[str]:
    """Amend those that are here with another person, or with none. Returns their ids, and the withdrawn ones'."""
    sent = {one.id: one for one in batch}
    withdrawn = [one for one in batch if one.kind == "stranger" and not one.vector]
    if withdrawn:
        delete_numbered(db, [old.seq for old in held(db, device, withdrawn)])
    amended = [(old.seq, sent[old.id]) for old in held(db, device, batch) if old.person_id != sent[old.id].person_id]
    answers = (
        (one.person_id, one.name, one.kind, one.reason, one.external_id, json.dumps(one.labels), seq)
        for seq, one in amended
    )
    db.many(f"UPDATE sightings SET ({_ANSWER}) = (?, ?, ?, ?, ?, ?) WHERE seq = ?", answers)
    return {one.id for _, one in amended} | {one.id for one in withdrawn}
