"""The commands that `edgeface.cli.menu` lists.

A module loads for its commands' `--help` and for completion, so each imports heavy libraries inside its function.
"""
