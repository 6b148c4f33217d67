"""SQLite: people, faces, visits and migrations."""
