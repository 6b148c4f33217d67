#!/opt/edgeface/bin/python -I
"""The image's `edgeface` command. With no arguments it starts the service, as an app if the Supervisor started it."""

import os
import pwd
import resource
import sys
from pathlib import Path

from edgeface.cli.container import SUPERVISOR_VARIABLES, ask_for_broker, prepare_app, prepare_state, repair_if_damaged
from edgeface.core.errors import EdgefaceError

DATA = Path("/data")


def give_up_root(as_app: bool) -> None:
    user = pwd.getpwnam("edgeface")
    os.chown(DATA, user.pw_uid, user.pw_gid)
    for folder in (DATA / "state", DATA / "models", Path(os.environ["CREDENTIALS_DIRECTORY"])):
        if folder.is_relative_to(DATA) or as_app:
            folder.mkdir(0o700, exist_ok=True)
            for path in (folder, *folder.rglob("*")):  # A restored backup is root's.
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    os.setgroups(list({node.stat().st_gid for node in Path("/dev").glob("video*")} - {0}))  # The host's numbers
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def main() -> None:
    os.umask(0o077)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold faces.
    arguments, app = sys.argv[1:], None
    supervisor = {name: os.environ.pop(name) for name in SUPERVISOR_VARIABLES if name in os.environ}
    if supervisor and not arguments:
        app = (DATA / "options.json").read_bytes(), ask_for_broker(supervisor)
    if os.getuid() == 0:
        give_up_root(bool(supervisor))
    if not arguments:
        prepare_state(Path(os.environ["EDGEFACE_HOME"]))
        if app:
            prepare_app(Path(os.environ["EDGEFACE_HOME"]), Path(os.environ["CREDENTIALS_DIRECTORY"]), *app)
            repair_if_damaged(Path(os.environ["EDGEFACE_HOME"]))
        os.environ["EDGEFACE_SUPERVISED"] = "1"
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Events hold names, and a container's log cannot forget a person.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "edgeface", *(arguments or ["run"])])


if __name__ == "__main__":
    try:
        main()
    except EdgefaceError as error:
        sys.exit(f"edgeface: {error}")
    except OSError as error:
        sys.exit(f"edgeface: {error.filename}: {error.strerror}. Give /data a volume that user 10001 may write to.")
