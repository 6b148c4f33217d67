"""Motion, detection, tracking, alignment, quality and encoding."""
