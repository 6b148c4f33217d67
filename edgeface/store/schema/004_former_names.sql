-- On the indexer: the names that a device went by before. Its sightings of that time still bear them.
CREATE TABLE former_names (device TEXT NOT NULL, former TEXT NOT NULL, PRIMARY KEY (device, former)) WITHOUT ROWID;
