-- One row, once `edgeface web password` has run.
CREATE TABLE console_password (hash TEXT NOT NULL);

-- Only digests are kept, so a copy of this file opens no console.
CREATE TABLE console_sessions (digest BLOB PRIMARY KEY, expires REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE console_tokens (name TEXT PRIMARY KEY, digest BLOB NOT NULL UNIQUE, created REAL NOT NULL);

-- It holds ids and never a person's name, so forgetting by any route leaves nothing here to erase.
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    person_id TEXT,
    target TEXT  -- A device, camera or token
);

CREATE INDEX visits_by_verdict ON visits (verdict, started);
CREATE INDEX visits_by_camera ON visits (camera, started);
