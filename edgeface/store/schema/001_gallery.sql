CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE  -- The name as it is compared: see core/names.py
);

-- Crops are the gallery's truth. Vectors and weights can always be made from them again.
CREATE TABLE faces (
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    id TEXT NOT NULL,  -- A hash of the source, so that the same photo is stored once
    kind TEXT NOT NULL CHECK (kind IN ('photo', 'not_me')),
    added REAL NOT NULL,
    crop BLOB NOT NULL,
    PRIMARY KEY (person_id, id)
);
CREATE INDEX faces_by_kind ON faces (person_id, kind);

CREATE TABLE vectors (
    person_id TEXT NOT NULL,
    face_id TEXT NOT NULL,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (person_id, face_id, encoder),
    FOREIGN KEY (person_id, face_id) REFERENCES faces ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE weights (
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    matcher TEXT NOT NULL,
    row BLOB NOT NULL,
    PRIMARY KEY (person_id, matcher)
);

-- A running daemon polls this number to learn of any change.
CREATE TABLE gallery_revision (number INTEGER NOT NULL);
INSERT INTO gallery_revision VALUES (0);

CREATE TRIGGER face_added AFTER INSERT ON faces BEGIN
    DELETE FROM weights WHERE person_id = new.person_id;
    UPDATE gallery_revision SET number = number + 1;
END;
CREATE TRIGGER face_moved AFTER UPDATE ON faces BEGIN
    DELETE FROM weights WHERE person_id IN (old.person_id, new.person_id);
    UPDATE gallery_revision SET number = number + 1;
END;
CREATE TRIGGER face_removed AFTER DELETE ON faces BEGIN
    DELETE FROM weights WHERE person_id = old.person_id;
    UPDATE gallery_revision SET number = number + 1;
END;
CREATE TRIGGER person_changed AFTER UPDATE ON people BEGIN
    UPDATE gallery_revision SET number = number + 1;
END;
CREATE TRIGGER weights_fitted AFTER INSERT ON weights BEGIN
    UPDATE gallery_revision SET number = number + 1;
END;

CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    device TEXT NOT NULL,
    camera TEXT NOT NULL,
    started REAL NOT NULL,  -- Unix seconds
    ended REAL NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('recognized', 'stranger', 'unclear')),
    person_id TEXT REFERENCES people ON DELETE CASCADE,
    score REAL,
    reason TEXT
);
CREATE INDEX visits_by_time ON visits (started);
CREATE INDEX visits_by_person ON visits (person_id, started);

-- A visit's best look. Those of `stranger` visits are the inbox.
CREATE TABLE visit_faces (
    visit_id TEXT PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    crop BLOB NOT NULL
);

-- A row stands here from a deletion until the file has been rewritten without its bytes.
CREATE TABLE scrub_due (id INTEGER PRIMARY KEY AUTOINCREMENT);
