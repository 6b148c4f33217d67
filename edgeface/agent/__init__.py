"""The daemon, and what looks after it."""
