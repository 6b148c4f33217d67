"""SQLite: people, faces, visits, sightings, the fleet's records, and migrations."""
