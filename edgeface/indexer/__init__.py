"""The central service, and the questions that it answers."""
