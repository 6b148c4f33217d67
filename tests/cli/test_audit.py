"""The audit log, outside the console."""

import os
import pwd
import re

from edgeface.library import Edgeface
from edgeface.store import audit

USER = pwd.getpwuid(int(os.environ.get("SUDO_UID", os.getuid()))).pw_name
ACTIONS = ["enrolled", "enrolled", "renamed", "merged someone into"]
ACTIONS += ["exported the gallery as file", "forgot", "imported", "forgot"]


def check_log(gallery, actor):
    entries = audit.newest(gallery.db, 100)[::-1]
    assert [(entry.actor, entry.action) for entry in entries] == [(f"{actor} as {USER}", action) for action in ACTIONS]
    export = entries.pop(ACTIONS.index("exported the gallery as file"))
    assert export.person_id is None and re.fullmatch("[0-9a-f]{16}", export.target)  # A hash of the file
    assert {(entry.person_id, entry.target) for entry in entries} == {(None, audit.ERASED)}
    stored = b"".join(path.read_bytes() for path in gallery.settings.home.iterdir()).lower()
    assert [name for name in (b"collins", b"hopper", b"grace") if name in stored] == []


def test_each_change_on_the_command_line_is_logged_once_and_leaves_no_name(cli, gallery, collins, hopper, tmp_path):
    for call in (
        ("enroll", "Eileen Collins", collins),
        ("enroll", "Eileen Collins", collins),  # Changes nothing
        ("enroll", "Grace", hopper),
        ("rename", "Grace", "Eileen Collins"),  # Refused
        ("rename", "Grace", "Grace Hopper"),
        ("merge", "Grace Hopper", "Eileen Collins"),
        ("export", tmp_path / "backup"),
        ("forget", "Eileen Collins", "--yes"),
        ("import", tmp_path / "backup"),
        ("forget", "Eileen Collins", "--yes"),
    ):
        cli(*call)

    check_log(gallery, "command line")


def test_so_is_each_change_through_the_library(gallery, collins, hopper, tmp_path):
    with Edgeface() as door:
        door.enroll("Eileen Collins", collins)
        door.enroll("Grace", hopper)
        door.rename("Grace", "Grace Hopper")
        door.merge("Grace Hopper", "Eileen Collins")
        door.export_gallery(tmp_path / "backup")
        door.forget("Eileen Collins")
        assert [door.import_gallery(tmp_path / "backup")[0].photos for _ in range(2)] == [2, 0]
        door.forget("Eileen Collins")

    check_log(gallery, "library")


def test_pairing_grouping_limiting_and_revoking_are_logged(cli, gallery, collins):
    cli("indexer", "pair", "front")
    cli("indexer", "group", "nobody", "lab")  # Refused
    cli("indexer", "group", "front", "lab")
    cli("limit", "Eileen", collins, "--group", "lab")
    cli("indexer", "revoke", "front")

    entries = audit.newest(gallery.db, 100)[::-1]
    assert {entry.actor for entry in entries} == {f"command line as {USER}"}
    assert [(entry.action, entry.name or entry.target) for entry in entries] == [
        ("invited", "front"),
        ("set the groups of", "front"),
        ("enrolled", "Eileen"),
        ("set limits for", "Eileen"),
        ("revoked", "front"),
    ]


def test_under_sudo_the_log_names_whoever_typed_the_command_and_stores_only_their_number(cli, gallery):
    nobody = pwd.getpwnam("nobody")
    for name, uid in (("one", nobody.pw_uid), ("two", 4_000_000)):
        cli("web", "token", name, SUDO_UID=uid)

    actors = [entry.actor for entry in audit.newest(gallery.db, 9)]
    assert actors == ["command line as uid 4000000", "command line as nobody"]
    assert b"as nobody" not in gallery.db.path.read_bytes()
