"""The broker connection and live events."""
