"""Who changed what. The names of people and of system users are looked up when it is read, and never stored."""

import os
import pwd
import re
import time
from contextlib import suppress
from typing import NamedTuple

from edgeface.store.database import Database

MAX_ENTRIES = 10_000
ERASED = "someone now erased"


class Entry(NamedTuple):
    seq: int
    time: float
    actor: str
    action: str
    person_id: str | None
    target: str | None
    name: str | None


def system_actor(means: str) -> str:
    """Return who is behind this process. Under sudo, that is whoever typed the command."""
    before_sudo = os.environ.get("SUDO_UID", "")
    return f"{means} as uid {before_sudo if re.fullmatch('[0-9]{1,10}', before_sudo) else os.getuid()}"


def _with_user_name(entry: Entry) -> Entry:
    means, _, uid = entry.actor.partition(" as uid ")
    with suppress(KeyError, ValueError, OverflowError):
        return entry._replace(actor=f"{means} as {pwd.getpwuid(int(uid)).pw_name}")
    return entry


def add(db: Database, actor: str, action: str, person_id: str | None = None, target: str | None = None) -> None:
    sql = "INSERT INTO audit (time, actor, action, person_id, target) VALUES (?, ?, ?, ?, ?) RETURNING seq"
    with db.transaction():
        seq = db.value(sql, time.time(), actor, action, person_id, target)
        db.rows("DELETE FROM audit WHERE seq <= ?", seq - MAX_ENTRIES)


def unlink(db: Database, person_id: str) -> None:
    """Even the id goes, as events that were published tie it to the name."""
    db.rows("UPDATE audit SET person_id = NULL, target = ? WHERE person_id = ?", ERASED, person_id)


def has(db: Database, action: str, target: str) -> bool:
    return bool(db.value("SELECT 1 FROM audit WHERE (action, target) = (?, ?)", action, target))


def newest(db: Database, limit: int, offset: int = 0) -> list[Entry]:
    sql = """SELECT seq, time, actor, action, person_id, target, name FROM audit LEFT JOIN people ON id = person_id
             ORDER BY seq DESC LIMIT ? OFFSET ?"""
    return [_with_user_name(entry) for entry in db.rows_as(Entry, sql, limit, offset)]
