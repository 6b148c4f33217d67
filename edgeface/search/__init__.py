"""Nearest vectors, and indexing and searching photo archives. Only `cluster` imports Dask."""
