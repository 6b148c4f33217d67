"""Every click command defined in a module here joins the `edgeface` command.

All of them load for `--help`, so each imports heavy libraries inside its function.
"""
