"""The `edgeface` command. It parses, calls the other rooms, and shows the result.

Even click is imported late, inside `main`: Ctrl-C during an import up here would show a traceback.
"""

import os

TYPE_CHECKING = False  # Importing `typing` takes milliseconds too.
if TYPE_CHECKING:
    import click


def build() -> "click.Group":
    from edgeface.cli.menu import edgeface

    return edgeface


def main() -> None:
    try:
        from edgeface.cli import stopping

        stopping.stop_at_once()
        # Our matrices are small: idle BLAS threads would spin for more CPU than they save.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        _log_to_stderr()
        build()(prog_name="edgeface")
    except BaseException as cause:
        from edgeface.cli.leaving import leave

        leave(cause)


def _log_to_stderr() -> None:
    import logging

    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("edgeface").setLevel(logging.INFO)
