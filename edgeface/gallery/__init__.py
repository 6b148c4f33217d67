"""Enrolling, correcting and forgetting: what the CLI, the web page and sync all call."""
