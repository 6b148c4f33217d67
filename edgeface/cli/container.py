"""What the container does before `edgeface run`: its first settings, and those of a Home Assistant app."""

import json
import socket
import sys
import time
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import msgspec

from edgeface.core.config_file import save_changes, write_example
from edgeface.core.errors import EdgefaceError, SettingsError
from edgeface.core.settings import AsciiId, CameraSettings, Settings

SUPERVISOR_HOST, SUPERVISOR_ADDRESS = "supervisor", "172.30.32.2"  # Both are fixed by Home Assistant.
SUPERVISOR_VARIABLES = "SUPERVISOR_SOCKET", "SUPERVISOR_TOKEN", "HASSIO_TOKEN"  # Any of them marks an app.
CONSOLE_PORT, INGRESS_PORT = 8080, 8099
_TRIES, _RETRY_S, _TIMEOUT_S, _MAX_BYTES = 5, 2, 10, 2**16


class _NamedCamera(msgspec.Struct):
    name: AsciiId


class _Options(msgspec.Struct):
    cameras: list[_NamedCamera] = []
    console_users: list[str] = []


class _Mqtt(msgspec.Struct):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None


class _Reply(msgspec.Struct):
    data: _Mqtt


def prepare_state(home: Path) -> None:
    """A container's host name changes whenever it is made anew, so it cannot be the device's."""
    if write_example(home):
        save_changes(home, {("device",): "home", ("web_port",): CONSOLE_PORT, ("web_address",): "0.0.0.0"})


def prepare_app(home: Path, credentials: Path, options: bytes, service: bytes) -> None:
    """The options and the broker become credentials: they come before config.toml, and none outlives its option."""
    values, users = _read_options(options)
    values |= {"web_port": INGRESS_PORT, "web_ingress": SUPERVISOR_ADDRESS}
    if mqtt := _read_service(service):
        values |= {"broker_user": mqtt.username, "broker_password": mqtt.password}
        values["broker"] = f"{'mqtts' if mqtt.ssl else 'mqtt'}://{mqtt.host}:{mqtt.port}"
    for file in credentials.iterdir():
        file.unlink()
    for key, value in values.items():
        if value not in (None, ""):
            (credentials / key).write_text(value if isinstance(value, str) else json.dumps(value), "utf-8")
    save_changes(home, {("web_ingress_users",): users or None})
    if not users:
        print('Nobody may open the console yet. Add yourself to "Console users" under Configuration.', file=sys.stderr)


def repair_if_damaged(home: Path) -> None:
    """An app has no terminal for `edgeface repair`, so each start does it. The log gets no names."""
    from edgeface.agent.checks.repair import repair
    from edgeface.store import database, spare

    if not any((home / name).exists() for name in (database.FILE_NAME, spare.FILE_NAME)):
        return
    try:
        done = repair(home)
    except (EdgefaceError, OSError) as error:  # `run` may still name people from the spare.
        print(f"The database could not be checked or repaired. {error}", file=sys.stderr)
        return
    if done.fault:
        lost = f" Some of these may be lost: {', '.join(done.damaged)}." * bool(done.damaged)
        cure = "Look through People in the console, and make a backup: a disk that has failed once will fail again."
        print(f"Repaired the database ({done.fault}).{lost} {cure}", file=sys.stderr)


def _read_options(options: bytes) -> tuple[dict[str, Any], list[str]]:
    try:
        checked, plain = msgspec.json.decode(options, type=_Options), msgspec.json.decode(options)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"The app's options cannot be used: {error}. Correct them under Configuration.") from None
    names = [camera.name for camera in checked.cameras]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SettingsError(f"Two cameras in the app's options are called {twice}. Give each its own name.")
    values = {key: value for key, value in plain.items() if key in Settings.__struct_fields__ and key != "cameras"}
    for name, camera in zip(names, plain.get("cameras", ()), strict=True):
        values |= {f"cameras.{name}.{key}": camera[key] for key in camera.keys() & CameraSettings.__struct_fields__}
    return values, checked.console_users


def ask_for_broker(variables: Mapping[str, str], host: str = SUPERVISOR_HOST) -> bytes:
    """Return the Supervisor's MQTT service unparsed, or nothing. Only root may open its socket, which replaces TCP."""
    path, token = variables.get("SUPERVISOR_SOCKET"), variables.get("SUPERVISOR_TOKEN", "")
    for attempt in range(_TRIES):
        time.sleep(_RETRY_S * bool(attempt))
        connection = HTTPConnection(host, timeout=_TIMEOUT_S)
        try:
            if path:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(_TIMEOUT_S)
                connection.sock.connect(path)
            connection.request("GET", "/services/mqtt", headers={} if path else {"Authorization": f"Bearer {token}"})
            if (response := connection.getresponse()).status == 200:
                return response.read(_MAX_BYTES)
            if response.status < 500:
                break
        except (OSError, HTTPException, ValueError):
            continue
        finally:
            connection.close()
    return b""


def _read_service(service: bytes) -> _Mqtt | None:
    try:
        return msgspec.json.decode(service, type=_Reply, strict=False).data
    except (ValueError, RecursionError):
        print(
            "The Supervisor offers no MQTT broker. Start the Mosquitto app and restart this one, "
            "or set a broker in the console.",
            file=sys.stderr,
        )
        return None
