-- One row, once this folder is an indexer's or a paired device's.
CREATE TABLE fleet (
    role TEXT NOT NULL CHECK (role IN ('indexer', 'enroller', 'door')),
    device TEXT NOT NULL,
    key BLOB NOT NULL  -- A device's encrypts its messages; the indexer's seals records.
);

-- Places in numbered streams. The tag tells a number from the same number used again after a restore.
CREATE TABLE marks (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, tag TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE counters (
    device TEXT NOT NULL,  -- Empty for this folder's own
    name TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (device, name)
) WITHOUT ROWID;

-- What the fleet agrees on about each person: see store/records.py. The last five columns repeat parts of the body.
CREATE TABLE records (
    person_id TEXT PRIMARY KEY,
    body BLOB NOT NULL,
    seal BLOB NOT NULL DEFAULT x'',  -- The last that this device had from the indexer
    name TEXT,
    clash TEXT,
    until REAL,
    merged_into TEXT,
    erased REAL
);
CREATE INDEX records_expiring ON records (until) WHERE until IS NOT NULL;
CREATE INDEX records_merged ON records (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX records_erased ON records (erased) WHERE erased IS NOT NULL;

-- On the indexer: each change to a record, in order.
CREATE TABLE changes (seq INTEGER PRIMARY KEY, tag TEXT NOT NULL, person_id TEXT NOT NULL);

-- On a device: the people whom it has yet to compare with the indexer.
CREATE TABLE due (person_id TEXT PRIMARY KEY);

-- A device's outbox, and the indexer's archive.
CREATE TABLE sightings (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    device TEXT NOT NULL,
    id TEXT NOT NULL,
    visit TEXT NOT NULL,
    camera TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    since REAL NOT NULL,  -- Unix seconds on this machine's clock, from which its age is counted
    frame INTEGER NOT NULL,
    x1 INTEGER NOT NULL,
    y1 INTEGER NOT NULL,
    x2 INTEGER NOT NULL,
    y2 INTEGER NOT NULL,
    person_id TEXT,
    name TEXT,
    score REAL,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    picture BLOB
);
-- Time comes first so that a batch changes a few pages, where random ids would change one each.
CREATE UNIQUE INDEX sightings_once ON sightings (time_ms, id, device);
CREATE INDEX sightings_by_device ON sightings (device);
CREATE INDEX sightings_by_person ON sightings (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX sightings_by_encoder ON sightings (encoder);
CREATE INDEX sightings_pictured ON sightings (seq) WHERE picture IS NOT NULL;

-- A search index in memory polls this number to learn that it holds too much.
CREATE TABLE sightings_deleted (count INTEGER NOT NULL);
INSERT INTO sightings_deleted VALUES (0);
CREATE TRIGGER sighting_deleted AFTER DELETE ON sightings BEGIN
    UPDATE sightings_deleted SET count = count + 1;
END;

-- The visits that went with an erased person, so that a restored backup loses them again.
CREATE TABLE erased_visits (
    person_id TEXT NOT NULL,
    device TEXT NOT NULL,
    visit TEXT NOT NULL,
    PRIMARY KEY (person_id, device, visit)
) WITHOUT ROWID;

-- An erased person's mean face, kept only until those who never held their photos have searched with it.
CREATE TABLE erased_templates (
    person_id TEXT NOT NULL,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (person_id, encoder)
);

-- The rest is the indexer's alone.
CREATE TABLE invitations (
    device TEXT PRIMARY KEY,
    secret BLOB NOT NULL,
    can_enroll INTEGER NOT NULL,
    expires REAL NOT NULL,
    device_public BLOB,  -- These two are set once the token has been used.
    indexer_public BLOB
);

CREATE TABLE devices (
    name TEXT PRIMARY KEY,
    key BLOB,  -- NULL once revoked
    can_enroll INTEGER NOT NULL,
    paired REAL NOT NULL,
    last_seen REAL,
    status BLOB  -- As it last reported: see sync/messages.py
);

CREATE TABLE device_groups (device TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (device, name)) WITHOUT ROWID;

CREATE TABLE confirmations (
    person_id TEXT NOT NULL,
    device TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (person_id, device)
) WITHOUT ROWID;
