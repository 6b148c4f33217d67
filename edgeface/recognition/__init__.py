"""A photo to its names; frames to visits and verdicts. No storage, no network."""
