"""Settings, errors, and the few types that pass between rooms."""
