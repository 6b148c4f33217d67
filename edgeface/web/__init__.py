"""The web console and its JSON API. It parses, calls the gallery and the indexer, and shows the result."""
