"""The `edgeface` command. It parses, calls the other rooms, and shows the result."""

import logging
import os
import sys
import threading

import click

from edgeface import __version__
from edgeface.cli.menu import Menu
from edgeface.core.errors import EdgefaceError


def build() -> click.Group:
    @click.group(
        cls=Menu,
        epilog="`edgeface COMMAND --help` says more.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    @click.version_option(__version__)
    def edgeface() -> None:
        """Name the people at your door, and publish it over MQTT.

        \b
        Start with:
          edgeface enroll "Ada Lovelace" ada1.jpg ada2.jpg
          edgeface run --broker mqtt://127.0.0.1
        """

    return edgeface


def main() -> None:
    # Our matrices are small: idle BLAS threads would spin for more CPU than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("edgeface").setLevel(logging.INFO)
    try:
        _run()
    except SystemExit as leaving:
        # A camera's thread that is still inside its driver would hang or abort Python's orderly exit.
        if any(thread.name.startswith("camera-") for thread in threading.enumerate()):
            if isinstance(leaving.code, str):
                click.echo(leaving.code, err=True)
            os._exit(leaving.code if isinstance(leaving.code, int) else int(bool(leaving.code)))
        raise


def _run() -> None:
    try:
        build()(prog_name="edgeface")
    except EdgefaceError as error:
        sys.exit(f"edgeface: {error}")
    except ImportError as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):  # Ctrl-C while a native library loads
            raise
        sys.exit("Aborted!")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"edgeface: {where}{error.strerror or error}. Check the path, its permissions and free space.")
