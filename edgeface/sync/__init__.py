"""The protocol between device and indexer, and the device's end of it. docs/protocol.md describes it."""
