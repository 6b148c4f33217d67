"""Finding, checking, converting and running model files."""
